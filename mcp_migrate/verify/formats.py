"""A report for a terminal, as Markdown and as JSON. What a server said stays text in each."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from itertools import zip_longest

from mcp_migrate.output.stream import Stream, visible
from mcp_migrate.report.assessment import code
from mcp_migrate.verify import wording
from mcp_migrate.verify.records import ABSENT, Difference, Json, Report, Verdict

COLOURS = {Verdict.SAME: "bold green", Verdict.DIFFERS: "bold red", Verdict.FAILED: "bold yellow"}
SDK_HEADING = "Made by the SDK alone, and not counted"
NARROWEST_FOR_COLUMNS = 70


def as_text(report: Report, out: Stream) -> Iterator[str]:
    for name, side in (("Old", report.old), ("New", report.new)):
        yield out.prose(f"{wording.side_line(side)}: `{side.command}`", "     ", out.paint(f"{name}: ", "bold"))
    for difference in report.differences:
        yield from ("", out.paint(visible(wording.heading(difference)), "bold"))
        yield from _side_by_side(difference, out)
        yield from (out.prose(each, "  ") for each in _remarks(difference.rule, difference.reason))
    for problem in report.problems:
        yield from ("", out.prose(problem.message + " Its last log lines:" * bool(problem.log), style="bold"))
        yield from (f"  {out.paint('|', 'dim')} {visible(line)}" for line in problem.log)
        yield from (out.prose(each, "  ") for each in _remarks(problem.rule))
    if report.sdk_differences:
        yield from ("", out.paint(f"{SDK_HEADING}:", "bold"))
        yield from (out.prose(each, "    ", "  ") for each in wording.sdk_lines(report))
    yield from ("", out.prose(wording.verdict_line(report), style=COLOURS[report.verdict]))
    yield from (out.prose(each, "    ", "  ") for each in (*wording.coverage_lines(report), *report.notes))


def _remarks(rule: str, reason: str = "") -> list[str]:
    return [f"{reason}."] * bool(reason) + [f"See `mcp-migrate explain {rule}`."] * bool(rule)


def _side_by_side(difference: Difference, out: Stream) -> Iterator[str]:
    """One above the other where there is no room, or where a program may want to search them."""
    old, new = map(visible, wording.values(difference))
    if (out.width or 0) < NARROWEST_FOR_COLUMNS:
        yield from (f"  old: {out.paint(old, 'red')}", f"  new: {out.paint(new, 'green')}")
        return
    room = ((out.width or 0) - 5) // 2
    columns = (textwrap.wrap(each, room, subsequent_indent="     ") for each in (f"old: {old}", f"new: {new}"))
    for left, right in zip_longest(*columns, fillvalue=""):
        yield f"  {out.paint(left.ljust(room), 'red')} {out.paint('|', 'dim')} {out.paint(right, 'green')}"


def as_markdown(report: Report) -> Iterator[str]:
    yield from (f"### {wording.verdict_line(report)}", "")
    for name, side in (("Old", report.old), ("New", report.new)):
        yield f"- **{name}:** {_code(wording.side_line(side))}, started with {_code(side.command)}"
    names_tools = len(coverage := wording.coverage_lines(report)) > 1 and "call" in report.compared
    yield from (f"- {_code(each) if index and names_tools else each}" for index, each in enumerate(coverage))
    yield from (f"- {_code(each)}" for each in report.notes)
    if report.differences:
        yield from ("", "| What | Old | New | Why |", "| --- | --- | --- | --- |")
    for each in report.differences:
        cells = [
            *map(_code, (wording.heading(each), *wording.values(each))),
            " ".join(_remarks(each.rule, each.reason)),
        ]
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
    for problem in report.problems:
        yield from ("", " ".join([_code(problem.message.replace("`", "'")), *_remarks(problem.rule)]))
        if problem.log:
            yield from ("", *(f"    {visible(line)}" for line in problem.log))
    if report.sdk_differences:
        yield from ("", f"{SDK_HEADING}:", "", *(f"- {each}" for each in wording.sdk_lines(report)))


def _code(text: str) -> str:
    """Only in a code span is nothing taken for a link, a mention or HTML."""
    return code(visible(text))


def as_json(report: Report) -> str:
    document = {
        "verdict": report.verdict.value,
        "old": asdict(report.old),
        "new": asdict(report.new),
        "differences": [*map(_entry, report.differences)],
        "sdk_differences": [*map(_entry, report.sdk_differences)],
        "problems": [{**each._asdict(), "rule": each.rule or None} for each in report.problems],
        "compared": dict(sorted(report.compared.items())),
        "tools_called": report.tools_called,
        "tools_not_called": report.tools_not_called,
        "notes": [*wording.coverage_lines(report)[1:], *report.notes],
    }
    return json.dumps(document, indent=2) + "\n"


def _entry(difference: Difference) -> dict[str, Json]:
    sides = {"old": difference.old, "new": difference.new}
    return {
        **difference.subject._asdict(),
        "path": difference.path,
        **{name: value for name, value in sides.items() if value is not ABSENT},
        "rule": difference.rule or None,
        "reason": difference.reason or None,
    }
