"""`# mcp-migrate: ignore[rule-id]`: at the end of a line, above a line, or at the top of a file."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.engine.comments import directives, stands_alone
from mcp_migrate.engine.rule_ids import names_rule
from mcp_migrate.model.module import span
from mcp_migrate.model.nodes import statement_of
from mcp_migrate.model.remembering import remembered
from mcp_migrate.text.source import SourceFile, Span
from mcp_migrate.workspace.program import Program

UNUSED_RULE = "unused-suppression"
IGNORE = r"#[ \t]*mcp-migrate:[ \t]*(?!todo\b)(?:ignore\[([^\]\r\n]*)\]|[a-z][\w-]*)"
BLANKS_AND_COMMENTS = r"(?:[\s\ufeff]|#[^\r\n]*)*"


class Suppression(NamedTuple):
    place: Span
    rule: str
    """Empty if the comment is malformed."""
    lines: range

    @property
    def key(self) -> tuple[Path, int, str]:
        """The same for every reading of the file, as a script is both a module and a manifest."""
        return self.place.file.path, self.place.start, self.rule


class Suppressions:
    """The comments of one analysis, and which of them have met a finding."""

    def __init__(self) -> None:
        self._by_file: dict[SourceFile, list[Suppression]] = {}
        self._used: set[tuple[Path, int, str]] = set()

    def in_file(self, file: SourceFile) -> list[Suppression]:
        if file not in self._by_file:
            self._by_file[file] = list(_read(file))
        return self._by_file[file]

    def silence(self, rule: str, at: ast.AST | Span, file: SourceFile) -> bool:
        candidates = [comment for comment in self.in_file(file) if names_rule([comment.rule], rule)]
        lines = _lines_for(at) if candidates else ()
        matching = [comment.key for comment in candidates if any(line in comment.lines for line in lines)]
        self._used.update(matching)
        return bool(matching)

    def is_used(self, suppression: Suppression) -> bool:
        return suppression.key in self._used


@remembered
def suppressions(program: Program) -> Suppressions:
    return Suppressions()


def _read(file: SourceFile) -> Iterator[Suppression]:
    for match in directives(file, IGNORE):
        lines = _reach(file, match.start())
        for rule in (match[1] or "").replace(",", " ").split() or [""]:
            yield Suppression(Span(file, *match.span()), rule, lines)


def _reach(file: SourceFile, comment: int) -> range:
    start = comment
    if stands_alone(file, comment):
        start = _next_code(file, comment)
        if start == _next_code(file, 0):
            return range(len(file.line_starts) + 1)
    end = start
    while file.line_at(end).endswith("\\") and file.line_end(end) < len(file.text):
        end = file.next_line(end)
    while True:
        above = file.line_start(start) - len(file.newline)
        if above <= 0 or not file.line_at(above).endswith("\\"):
            break
        start = above
    return range(file.position(start)[0], file.position(end)[0] + 1)


def _next_code(file: SourceFile, offset: int) -> int:
    skipped = re.compile(BLANKS_AND_COMMENTS).match(file.text, offset)
    return skipped.end() if skipped else offset


def _lines_for(at: ast.AST | Span) -> set[int]:
    """Its own line, and the first and last of its statement, where a formatter or a fix may move the comment."""
    if isinstance(at, Span):
        return {at.file.position(at.start)[0]}
    if isinstance(at, ast.Module):
        return {1}
    statement = statement_of(at)
    file, start, end = span(statement)
    if isinstance(getattr(statement, "body", None), list) or isinstance(statement, ast.Match):
        end = start
    return {file.position(offset)[0] for offset in (span(at).start, start, end)}
