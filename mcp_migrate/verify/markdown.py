"""A report as the description of a pull request: what was changed, what is left, and what was proved."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from mcp_migrate.output.stream import counted, visible
from mcp_migrate.report.assessment import code
from mcp_migrate.verify import wording
from mcp_migrate.verify.records import Port, Problem, Report
from mcp_migrate.verify.sides import NEW_ON_V1

MOST_ROWS = 50
"""A description has a limit on its length."""
MOST_FILES = 3
PLAIN = re.compile(r"""(?:`[^`]+`(?!`)|[^\W_]|(?<=[^\W_])_(?=[^\W_])|[ ,;()'"-]|[.:](?= |$)|(?<=\d)\.)*""")


def as_markdown(report: Report) -> Iterator[str]:
    goal = "Run on v1 and v2" if NEW_ON_V1 in report.sides else "Move to v2"
    yield from (f"## {goal} of the MCP Python SDK", "", f"**{wording.verdict_line(report)}**")
    yield from ("", "### What `mcp-migrate fix` changed", "", *_changed(report.port))
    yield from ("", "### What is left", "", *_left(report))
    yield from ("", "### What was proved", "", *_proved(report))


def _changed(port: Port) -> Iterator[str]:
    if not port.fixed:
        yield "Nothing."
        return
    rows = []
    for fixed in port.fixed:
        files = (
            ", ".join(map(_code, fixed.files)) if len(fixed.files) <= MOST_FILES else counted(len(fixed.files), "file")
        )
        rows.append([f"`{fixed.rule}`", fixed.summary, str(fixed.places), files])
    yield from _table(["Rule", "Why", "Places", "In"], rows)
    if port.edited_otherwise:
        files = wording.some_of([*map(_code, port.edited_otherwise)])
        yield from ("", f"That is what `fix` makes of the old side. The new side differs from it in {files}.")


def _left(report: Report) -> Iterator[str]:
    left = sorted(report.port.left, key=lambda finding: finding.severity)
    if not left:
        yield "`mcp-migrate check` finds no error and no warning."
    for finding in left[:MOST_ROWS]:
        place = _code(f"{finding.path}:{finding.line}")
        yield f"- [ ] {place}, {finding.severity} `{finding.rule}`: {_sentence(finding.message)}"
    if len(left) > MOST_ROWS:
        yield f"- [ ] {len(left) - MOST_ROWS} more, which `mcp-migrate check` lists."
    if report.differences:
        rows = [
            [*map(_code, (wording.heading(found), *wording.values(found))), " ".join(wording.remarks(found))]
            for found in report.differences
        ]
        yield from ("", "The servers differ:", "", *_table(["What", "Old", "New", "Why"], rows))
    for heading, first, names in wording.lost_by_error(report):
        yield from ("", " ".join([f"{heading}: {_code(first.error)}", *wording.see_rule(first.rule)]), "")
        yield from (f"- {_code(name)}" for name in names)
    for problem in report.problems:
        yield from _problem(problem)


def _problem(problem: Problem) -> Iterator[str]:
    sentences = map(_sentence, filter(None, [problem.message, problem.advice]))
    yield from ("", " ".join([*sentences, *wording.see_rule(problem.rule)]))
    if problem.log:
        yield from ("", *(f"    {visible(line)}" for line in wording.log_lines(problem)))


def _proved(report: Report) -> Iterator[str]:
    for name, side in report.sides.items():
        command = f", started with {_code(side.command)}" if side.command else ""
        yield f"- **{wording.SIDES[name]}:** {_code(wording.side_line(side))}{command}"
    if report.tests:
        yield f"- **Tests:** {_code(report.tests.command)}"
    yield from (f"- {line}" for line in wording.compared_lines(report))
    yield from (f"- {_sentence(line)}" for line in wording.gap_lines(report))
    if report.sdk_differences:
        yield from ("", f"{wording.SDK_HEADING}:", "", *(f"- {line}" for line in wording.sdk_lines(report)))


def _table(headings: list[str], rows: list[list[str]]) -> Iterator[str]:
    yield from map(_row, [headings, ["---"] * len(headings), *rows[:MOST_ROWS]])
    if len(rows) > MOST_ROWS:
        yield from ("", f"And {len(rows) - MOST_ROWS} more, which `--output-format json` lists.")


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _code(text: str) -> str:
    """Only in a code span is nothing taken for a link, a mention or HTML."""
    return code(visible(text))


def _sentence(text: str) -> str:
    """Ours, but it may quote the project. Unless it is plain words and code spans, all of it becomes code."""
    if PLAIN.fullmatch(text):
        return visible(text)
    return _code(text.replace("`", "'"))
