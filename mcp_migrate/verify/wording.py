"""What a report says, whatever its format. Everything that a server said is redacted here."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import replace

from mcp_migrate.output.stream import counted, listed
from mcp_migrate.verify.compare import with_text
from mcp_migrate.verify.records import ABSENT, Description, Difference, Json, Report, Verdict
from mcp_migrate.verify.redaction import Redactor

COUNTED = {"tool": "tool", "prompt": "prompt", "resource": "resource", "template": "template"}
CALLED = {"call": "tool call", "get": "rendered prompt", "read": "resource read"}
LONGEST_VALUE = 1200
LONGEST_LOG_LINE = 400
LEAD_IN = 200


def redacted(report: Report, hide: Redactor) -> Report:
    def value(data: Json) -> Json:
        if isinstance(data, dict):
            return {hide(key): value(each) for key, each in data.items()}
        if isinstance(data, list):
            return [value(each) for each in data]
        is_hidden_number = type(data) in (int, float) and hide(str(data)) != str(data)
        return with_text(str(data) if is_hidden_number else data, hide)

    def difference(each: Difference) -> Difference:
        subject = each.subject._replace(name=hide(each.subject.name))
        path = tuple(with_text([*each.path], hide))
        return each._replace(subject=subject, path=path, old=value(each.old), new=value(each.new))

    return replace(
        report,
        old=replace(report.old, command=hide(report.old.command)),
        new=replace(report.new, command=hide(report.new.command)),
        differences=[*map(difference, report.differences)],
        sdk_differences=[*map(difference, report.sdk_differences)],
        problems=[
            each._replace(message=hide(each.message), log=[_cut(hide(line), LONGEST_LOG_LINE) for line in each.log])
            for each in report.problems
        ],
        tools_called=value(report.tools_called),
        tools_not_called=value(report.tools_not_called),
        notes=value(report.notes),
    )


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + " ..."


def side_line(side: Description) -> str:
    return ", ".join(filter(None, [side.source, side.sdk and f"mcp {side.sdk}", side.transport]))


def path_of(difference: Difference) -> str:
    return "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in difference.path).lstrip(".")


def heading(difference: Difference) -> str:
    return ": ".join(filter(None, [_cut(str(difference.subject), LEAD_IN), path_of(difference)]))


def values(difference: Difference) -> tuple[str, str]:
    """Long ones are cut to the part where they start to differ."""
    old, new = ("(absent)" if each is ABSENT else json.dumps(each, ensure_ascii=False) for each in difference[2:4])
    shared = next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    start = max(shared - LEAD_IN, 0) if max(len(old), len(new)) > LONGEST_VALUE else 0
    lead = "... " * bool(start)
    return lead + _cut(old[start:], LONGEST_VALUE), lead + _cut(new[start:], LONGEST_VALUE)


def sdk_lines(report: Report) -> list[str]:
    reasons = Counter(each.reason for each in report.sdk_differences)
    return [f"{reason} ({counted(number, 'place')})." for reason, number in reasons.items()]


def verdict_line(report: Report) -> str:
    if report.verdict is Verdict.SAME:
        return "Same: the new server answered as the old one did."
    if report.verdict is Verdict.FAILED:
        return "Not verified: the servers could not be compared."
    found = [counted(len(report.differences), "difference")] * bool(report.differences)
    return f"Differs: {listed([*found, *['a server that fails'] * bool(report.problems)])}."


def coverage_lines(report: Report) -> list[str]:
    """What the verdict rests on, and what it does not cover."""
    if not report.compared:
        return []
    kinds = {**COUNTED, **{kind: noun for kind, noun in CALLED.items() if kind in report.compared}}
    counts = [counted(report.compared.get(kind, 0), noun) for kind, noun in kinds.items()]
    lines = [f"Compared {listed(['identity', 'instructions', 'transport', *counts])}."]
    if "call" not in report.compared:
        lines.append(
            "No tool was called, so results and error text were not compared. Use --calls FILE or --call-read-only."
        )
    elif names := report.tools_not_called:
        more = [f"{len(names) - 10} more"] * (len(names) > 10)
        lines.append(f"Not called: {listed([*names[:10], *more])}.")
    return lines
