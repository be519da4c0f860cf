"""Findings for people: the formats `full` and `concise`, and `--statistics`."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterator

from mcp_migrate.contract.findings import Diagnostic, Fix
from mcp_migrate.output.places import shown
from mcp_migrate.output.stream import SEVERITY_STYLES, Stream, visible
from mcp_migrate.output.view import View, remedy

LONGEST_EXCERPT = 200
REMEDY_STYLES = {Fix.SAFE: "green", Fix.UNSAFE: "yellow", Fix.WITHHELD: "yellow", Fix.NONE: "dim"}


def full(view: View, out: Stream) -> Iterator[str]:
    for each in view.listed:
        number = str(each.line)
        margin = " " * (len(number) + 2)
        before, marked, after = _excerpt(each, (out.width or LONGEST_EXCERPT) - len(margin) - 3)
        carets = out.paint("^" * max(_cells(marked), 1), SEVERITY_STYLES[each.severity.value])
        yield f"{_heading(each, out)} {out.paint(f'({_brief_remedy(each)})', REMEDY_STYLES[each.fix])}"
        yield out.prose(each.message, "  ")
        yield f"  {out.paint(f'{number} |', 'blue')} {before}{marked}{after}"
        yield f"{margin} {out.paint('|', 'blue')} {' ' * _cells(before)}{carets}"
        for text in (each.advice, each.withheld_because and f"Withheld: {each.withheld_because}."):
            if text:
                yield out.prose(text, f"{margin}   ", f"{margin} {out.paint('=', 'blue')} ")
        yield ""


def concise(view: View, out: Stream) -> Iterator[str]:
    for each in view.listed:
        yield f"{_heading(each, out)} {visible(each.message)} {out.paint(f'({visible(remedy(each))})', REMEDY_STYLES[each.fix])}"


def statistics(view: View, out: Stream) -> Iterator[str]:
    rows = count_by_rule(view)
    width = max((len(rule) for rule, *_ in rows), default=0)
    for rule, severity, count, fixable in rows:
        yield f"{count:5}  {out.paint(f'{severity:7}', SEVERITY_STYLES[severity])}  {rule:{width}}  {fixable} fixable"


def count_by_rule(view: View) -> list[tuple[str, str, int, int]]:
    """Rule, severity, findings and safe fixes; the most frequent first."""
    counts = Counter((each.rule, each.severity.value) for each in view.diagnostics)
    fixable = Counter((each.rule, each.severity.value) for each in view.diagnostics if each.fix is Fix.SAFE)
    return [(*key, counts[key], fixable[key]) for key in sorted(counts, key=lambda key: (-counts[key], key))]


def _heading(each: Diagnostic, out: Stream) -> str:
    place = out.paint(f"{visible(shown(each.path))}:{each.line}:{each.column}:", "bold")
    return f"{place} {out.paint(each.severity.value, SEVERITY_STYLES[each.severity.value])} [{each.rule}]"


def _brief_remedy(each: Diagnostic) -> str:
    return remedy(each).partition(":")[0]


def _excerpt(each: Diagnostic, room: int) -> tuple[str, str, str]:
    """The line before, in and after the finding, cut to fit."""
    start, end = each.column - 1, each.end_column - 1 if each.end_line == each.line else len(each.source)
    parts = each.source[:start].lstrip("\ufeff \t"), each.source[start:end], each.source[end:].rstrip()
    before, marked, after = (visible(part.replace("\t", " ")) for part in parts)
    room = max(room, 30)
    if len(before) + len(marked) > room - 3 and len(before) > room // 3:
        before = "..." + before[3 - room // 3 :]
    if len(before) + len(marked) + len(after) <= room:
        return before, marked, after
    rest = (marked + after)[: room - len(before) - 3]
    return before, rest[: len(marked)], rest[len(marked) :] + "..."


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
