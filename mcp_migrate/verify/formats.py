"""A report for a terminal, and as JSON. What the project's code said stays text in each."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from itertools import zip_longest

from mcp_migrate.output.stream import Stream, visible
from mcp_migrate.verify import wording
from mcp_migrate.verify.records import ABSENT, Difference, Json, LostTest, Problem, Report, SuiteResult, Verdict

COLOURS = {Verdict.SAME: "bold green", Verdict.DIFFERS: "bold red", Verdict.FAILED: "bold yellow"}
NARROWEST_FOR_COLUMNS = 70


def as_text(report: Report, out: Stream) -> Iterator[str]:
    for name, side in report.sides.items():
        command = f": `{side.command}`" if side.command else ""
        yield out.prose(wording.side_line(side) + command, "     ", out.paint(f"{wording.SIDES[name]}: ", "bold"))
    for difference in report.differences:
        yield from ("", out.paint(visible(wording.heading(difference)), "bold"))
        yield from _side_by_side(difference, out)
        yield from (out.prose(remark, "  ") for remark in wording.remarks(difference))
    for heading, first, names in wording.lost_by_error(report):
        yield from ("", out.paint(visible(f"{heading}: {first.error}"), "bold"))
        yield from (f"  {visible(name)}" for name in names)
        yield from (out.prose(remark, "  ") for remark in wording.see_rule(first.rule))
    for problem in report.problems:
        yield from _problem(problem, out)
    if report.sdk_differences:
        yield from ("", out.paint(f"{wording.SDK_HEADING}:", "bold"))
        yield from (out.prose(line, "    ", "  ") for line in wording.sdk_lines(report))
    yield from ("", out.prose(wording.verdict_line(report), style=COLOURS[report.verdict]))
    for line in (*wording.compared_lines(report), *wording.gap_lines(report), *wording.left_line(report)):
        yield out.prose(line, "    ", "  ")


def _problem(problem: Problem, out: Stream) -> Iterator[str]:
    lead_in = " Its last log lines:" if problem.log else ""
    yield from ("", out.prose(problem.message + lead_in, style="bold"))
    yield from (f"  {out.paint('|', 'dim')} {visible(line)}" for line in wording.log_lines(problem))
    if problem.advice:
        yield out.prose(problem.advice, "  ")
    yield from (out.prose(remark, "  ") for remark in wording.see_rule(problem.rule))


def _side_by_side(difference: Difference, out: Stream) -> Iterator[str]:
    """One above the other where there is no room, or where a program may want to search them."""
    old, new = map(visible, wording.values(difference))
    if (out.width or 0) < NARROWEST_FOR_COLUMNS:
        yield from (f"  old: {out.paint(old, 'red')}", f"  new: {out.paint(new, 'green')}")
        return
    room = ((out.width or 0) - 5) // 2
    columns = (textwrap.wrap(text, room, subsequent_indent="     ") for text in (f"old: {old}", f"new: {new}"))
    for left, right in zip_longest(*columns, fillvalue=""):
        yield f"  {out.paint(left.ljust(room), 'red')} {out.paint('|', 'dim')} {out.paint(right, 'green')}"


def as_json(report: Report) -> str:
    document = {
        "verdict": report.verdict.value,
        **{name: asdict(side) for name, side in report.sides.items()},
        "differences": [*map(_entry, report.differences)],
        "sdk_differences": [*map(_entry, report.sdk_differences)],
        "problems": [*map(_with_null_rule, report.problems)],
        "compared": dict(sorted(report.compared.items())),
        "clients": report.clients,
        "times_called": report.times_called,
        "tools_called": report.tools_called,
        "tools_not_called": report.tools_not_called,
        "tests": report.tests and _tests(report.tests),
        "fixed": [fixed._asdict() for fixed in report.port.fixed],
        "left": [left._asdict() for left in report.port.left],
        "notes": [*wording.gap_lines(report), *wording.left_line(report)],
    }
    return json.dumps(document, indent=2) + "\n"


def _with_null_rule(record: Problem | LostTest) -> dict[str, Json]:
    return {**record._asdict(), "rule": record.rule or None}


def _tests(tests: SuiteResult) -> dict[str, Json]:
    return {
        "command": tests.command,
        "passed_before": tests.passed_before,
        "failed_before": tests.failed_before,
        "varying": tests.varying,
        "lost": [*map(_with_null_rule, tests.lost)],
    }


def _entry(difference: Difference) -> dict[str, Json]:
    sides = {"old": difference.old, "new": difference.new}
    return {
        **difference.subject._asdict(),
        "path": difference.path,
        **{name: value for name, value in sides.items() if value is not ABSENT},
        "rule": difference.rule or None,
        "reason": difference.reason or None,
        "side": difference.side,
        "clients": difference.clients,
    }
