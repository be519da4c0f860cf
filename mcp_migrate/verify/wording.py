"""What a report says, whatever its format."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

from mcp_migrate.output.stream import counted, listed
from mcp_migrate.verify.compare import shared_length
from mcp_migrate.verify.options import DEFAULT, LEGACY
from mcp_migrate.verify.records import ABSENT, Description, Difference, LostTest, Problem, Report, SuiteResult, Verdict
from mcp_migrate.verify.sides import NEW, NEW_ON_V1, OLD

SIDES = {OLD: "Old", NEW: "New", NEW_ON_V1: "New, on v1"}
CLIENTS = {LEGACY: "a 2025 client", DEFAULT: "a client in default mode"}
SDK_HEADING = "Made by the SDK alone, and not counted"
MOST_NAMES = 10
COUNTED = {"tool": "tool", "prompt": "prompt", "resource": "resource", "template": "template"}
CALLED = {"call": "tool call", "get": "rendered prompt", "read": "resource read"}
LONGEST_VALUE = 1200
LONGEST_LOG_LINE = 400
LEAD_IN = 200


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + " ..."


def log_lines(problem: Problem) -> list[str]:
    return [_cut(line, LONGEST_LOG_LINE) for line in problem.log]


def some_of(names: list[str]) -> str:
    if len(names) <= MOST_NAMES:
        return listed(names)
    return listed([*names[:MOST_NAMES], f"{len(names) - MOST_NAMES} more"])


def see_rule(rule: str) -> list[str]:
    return [f"See `mcp-migrate explain {rule}`."] if rule else []


def remarks(difference: Difference) -> list[str]:
    reasons = [f"{difference.reason}."] if difference.reason else []
    return [*reasons, *see_rule(difference.rule)]


def lost_by_error(report: Report) -> Iterator[tuple[str, LostTest, list[str]]]:
    """Tests that are lost in the same way: a heading, the first of them, and the names of all."""
    groups = defaultdict(list)
    for test in report.lost_tests:
        groups[test.side, test.error, test.rule].append(test)
    for tests in groups.values():
        where = " on v1" if tests[0].side == NEW_ON_V1 else ""
        first = tests[0]._replace(error=_cut(tests[0].error, LONGEST_LOG_LINE))
        yield f"Lost {counted(len(tests), 'test')}{where}", first, [test.name for test in tests]


def side_line(side: Description) -> str:
    return ", ".join(filter(None, [side.source, side.sdk and f"mcp {side.sdk}", side.transport]))


def path_of(difference: Difference) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in difference.path).lstrip(".")


def heading(difference: Difference) -> str:
    where = ": ".join(filter(None, [_cut(str(difference.subject), LEAD_IN), path_of(difference)]))
    return f"{where} (on v1)" if difference.side == NEW_ON_V1 else where


def values(difference: Difference) -> tuple[str, str]:
    """Long ones are cut to the part where they start to differ."""
    old, new = _as_text(difference.old), _as_text(difference.new)
    start = shared_length(old, new) - LEAD_IN
    if start > 0 and max(len(old), len(new)) > LONGEST_VALUE:
        return "... " + _cut(old[start:], LONGEST_VALUE), "... " + _cut(new[start:], LONGEST_VALUE)
    return _cut(old, LONGEST_VALUE), _cut(new, LONGEST_VALUE)


def _as_text(value: object) -> str:
    return "(absent)" if value is ABSENT else json.dumps(value, ensure_ascii=False)


def sdk_lines(report: Report) -> list[str]:
    reasons = Counter(difference.reason for difference in report.sdk_differences)
    return [f"{reason} ({counted(number, 'place')})." for reason, number in reasons.items()]


def verdict_line(report: Report) -> str:
    if report.verdict is Verdict.FAILED:
        return (
            "Not verified in full."
            if report.compared or report.tests
            else "Not verified: the sides could not be compared."
        )
    found = []
    if report.verdict is Verdict.SAME:
        if report.compared:
            found.append("the new server answered as the old one did")
        if report.tests:
            found.append("every test that passed before still passes")
        return f"Same: {', and '.join(found)}."
    if report.differences:
        found.append(counted(len(report.differences), "difference"))
    if report.lost_tests:
        found.append(counted(len({test.name for test in report.lost_tests}), "lost test"))
    if any(problem.blames_port for problem in report.problems):
        found.append("a side that fails")
    return f"Differs: {listed(found)}."


def compared_lines(report: Report) -> Iterator[str]:
    """What the verdict rests on. These hold none of the project's own text."""
    if report.compared:
        kinds = {**COUNTED, **{kind: noun for kind, noun in CALLED.items() if kind in report.compared}}
        counts = [counted(report.compared.get(kind, 0), noun) for kind, noun in kinds.items()]
        clients = listed([CLIENTS[client] for client in report.clients])
        yield f"Compared {listed(['identity', 'instructions', 'transport', *counts])}, for {clients}."
    if report.compared and report.times_called:
        yield f"Each call was made {report.times_called} times. Its questions, progress and change notifications were compared too."
    if report.tests:
        yield _tests_line(report.tests)


def _tests_line(tests: SuiteResult) -> str:
    if tests.is_one_test:
        return "The test command does not run pytest, so only its exit code was compared."
    kept = tests.passed_before - len({test.name for test in tests.lost})
    line = f"Tests that passed before and still do: {kept} of {tests.passed_before}."
    return f"{line} Not counted: {tests.failed_before} that failed before." if tests.failed_before else line


def gap_lines(report: Report) -> Iterator[str]:
    """What it does not cover."""
    if report.compared and "call" not in report.compared:
        yield "No tool was called, so results and error text were not compared. Use --calls FILE or --call-read-only."
    elif report.tools_not_called:
        yield f"Not called: {some_of(report.tools_not_called)}."
    if report.tests and report.tests.varying:
        yield f"Not counted, since they vary on the old side: {some_of(report.tests.varying)}."
    if report.tests and not report.sides[OLD].command and report.has_server:
        yield "No server was started. To compare it too, add --calls FILE, --call-read-only or its command."
    yield from report.notes


def left_line(report: Report) -> list[str]:
    errors = {(left.path, left.line) for left in report.port.left if left.severity == "error"}
    if not errors:
        return []
    return [f"`mcp-migrate check` finds errors in {counted(len(errors), 'place')} of the new side."]
