"""The report for a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.output.stream import Stream, visible
from mcp_migrate.report import outline
from mcp_migrate.report.assessment import Advice, Assessment

ADVICE_STYLES = {Advice.MIGRATE: "bold green", Advice.DONE: "bold green", Advice.PIN: "bold red"}


def render(assessments: list[Assessment], out: Stream) -> Iterator[str]:
    for assessment in assessments:
        yield from _project(assessment, out)
    # Last, where the eye is when the output has scrolled by.
    if len(assessments) > 1:
        yield from _table(assessments, out)


def _project(assessment: Assessment, out: Stream) -> Iterator[str]:
    yield out.paint(visible(assessment.name), "bold")
    facts = outline.facts(assessment)
    width = max(len(label) for label, _ in facts) + 2
    for label, text in facts:
        yield out.prose(text, indent=" " * (width + 2), first=f"  {out.paint(label.ljust(width), 'dim')}")
    heading = f"Recommendation: {out.paint(assessment.advice.value, _style(assessment))}"
    for title, items in [*outline.sections(assessment), (heading, assessment.reasons)]:
        yield from ("", f"  {out.paint(title, 'bold')}")
        yield from (out.prose(item, "    ", "  - ") for item in items)
    yield ""


def _table(assessments: list[Assessment], out: Stream) -> Iterator[str]:
    rows = [[visible(cell) for cell in outline.row(assessment)] for assessment in assessments]
    widths = [max(map(len, column)) for column in zip(outline.COLUMNS, *rows, strict=True)]
    if out.width:
        widths[0] = max(min(widths[0], out.width - sum(widths[1:]) - 2 * len(widths[1:])), len(outline.COLUMNS[0]))
    styles = ["bold", *map(_style, assessments)]
    for (name, *cells, advice), style in zip([list(outline.COLUMNS), *rows], styles, strict=True):
        name = name if len(name) <= widths[0] else f"...{name[3 - widths[0] :]}"
        padded = "".join(cell.ljust(width + 2) for cell, width in zip([name, *cells], widths, strict=False))
        is_header = style == "bold"
        yield out.paint(padded, style if is_header else "") + out.paint(advice, style)


def _style(assessment: Assessment) -> str:
    return ADVICE_STYLES.get(assessment.advice, "bold yellow")
