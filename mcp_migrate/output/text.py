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
    for diagnostic in view.listed:
        number = str(diagnostic.line)
        margin = " " * (len(number) + 2)
        before, marked, after = _excerpt(diagnostic, (out.width or LONGEST_EXCERPT) - len(margin) - 3)
        carets = out.paint("^" * max(_cells(marked), 1), SEVERITY_STYLES[diagnostic.severity.value])
        yield f"{_heading(diagnostic, out)} {out.paint(f'({_brief_remedy(diagnostic)})', REMEDY_STYLES[diagnostic.fix])}"
        yield out.prose(diagnostic.message, "  ")
        yield f"  {out.paint(f'{number} |', 'blue')} {before}{marked}{after}"
        yield f"{margin} {out.paint('|', 'blue')} {' ' * _cells(before)}{carets}"
        remarks = [diagnostic.advice]
        if diagnostic.withheld_because:
            remarks.append(f"Withheld: {diagnostic.withheld_because}.")
        for text in filter(None, remarks):
            yield out.prose(text, indent=f"{margin}   ", first=f"{margin} {out.paint('=', 'blue')} ")
        yield ""


def concise(view: View, out: Stream) -> Iterator[str]:
    for diagnostic in view.listed:
        fixability = out.paint(f"({visible(remedy(diagnostic))})", REMEDY_STYLES[diagnostic.fix])
        yield f"{_heading(diagnostic, out)} {visible(diagnostic.message)} {fixability}"


def statistics(view: View, out: Stream) -> Iterator[str]:
    rows = count_by_rule(view)
    width = max((len(rule) for rule, *_ in rows), default=0)
    for rule, severity, count, fixable in rows:
        yield f"{count:5}  {out.paint(f'{severity:7}', SEVERITY_STYLES[severity])}  {rule:{width}}  {fixable} fixable"


def count_by_rule(view: View) -> list[tuple[str, str, int, int]]:
    """Rule, severity, findings and safe fixes; the most frequent first."""
    counts = Counter((diagnostic.rule, diagnostic.severity.value) for diagnostic in view.diagnostics)
    fixable = Counter(
        (diagnostic.rule, diagnostic.severity.value) for diagnostic in view.diagnostics if diagnostic.fix is Fix.SAFE
    )
    return [(*key, counts[key], fixable[key]) for key in sorted(counts, key=lambda key: (-counts[key], key))]


def _heading(diagnostic: Diagnostic, out: Stream) -> str:
    place = out.paint(f"{visible(shown(diagnostic.path))}:{diagnostic.line}:{diagnostic.column}:", "bold")
    return f"{place} {out.paint(diagnostic.severity.value, SEVERITY_STYLES[diagnostic.severity.value])} [{diagnostic.rule}]"


def _brief_remedy(diagnostic: Diagnostic) -> str:
    return remedy(diagnostic).partition(":")[0]


def _excerpt(diagnostic: Diagnostic, room: int) -> tuple[str, str, str]:
    """The line before, in and after the finding, cut to fit."""
    start = diagnostic.column - 1
    end = diagnostic.end_column - 1 if diagnostic.end_line == diagnostic.line else len(diagnostic.source)
    parts = (
        diagnostic.source[:start].lstrip("\ufeff \t"),
        diagnostic.source[start:end],
        diagnostic.source[end:].rstrip(),
    )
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
    printing = [character for character in text if not unicodedata.combining(character)]
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in printing)
