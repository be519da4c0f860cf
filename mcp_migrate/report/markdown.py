"""The report for a pull request or a job summary."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mcp_migrate.output.problems import problem_texts
from mcp_migrate.output.stream import visible
from mcp_migrate.output.view import View
from mcp_migrate.report import outline
from mcp_migrate.report.assessment import Assessment, code

CODE_SPAN = "((?<!`)`[^`]+`(?!`))"


def render(assessments: list[Assessment], view: View) -> Iterator[str]:
    yield "# Moving to v2 of the MCP Python SDK"
    if len(assessments) > 1:
        yield from ("", _row(outline.COLUMNS), _row(("---",) * len(outline.COLUMNS)))
        yield from (_row((code(name), *cells)) for name, *cells in map(outline.row, assessments))
    if problems := problem_texts(view):
        yield from _list("## Problems", [code(text) for _, text in problems])
    elif not assessments:
        yield from ("", "Nothing here uses the MCP SDK.")
    for assessment in assessments:
        yield from ("", f"## {_inert(code(assessment.name))}", "")
        yield from (f"- **{label}:** {_inert(text)}" for label, text in outline.facts(assessment))
        for title, items in [
            (f"Recommendation: {assessment.advice.value}", assessment.reasons),
            *outline.sections(assessment),
        ]:
            yield from _list(f"### {title}", items)


def _list(heading: str, items: list[str]) -> Iterator[str]:
    yield from ("", heading, "")
    yield from (f"- {_inert(item)}" for item in items)


def _row(cells: tuple[str, ...]) -> str:
    return "| {} |".format(" | ".join(_inert(cell).replace("|", "\\|") for cell in cells))


def _inert(text: str) -> str:
    """Code spans stay, and nothing else is markup."""
    parts = re.split(CODE_SPAN, visible(text))
    return "".join(
        part if index % 2 else re.sub(r"[\\`*_\[\]<>&~$#@]", r"\\\g<0>", part) for index, part in enumerate(parts)
    )
