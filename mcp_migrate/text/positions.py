"""Where nodes stand in a file's text. `ast` counts columns in bytes, and misplaces some nodes."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from mcp_migrate.text import syntax
from mcp_migrate.text.source import SourceFile


class Positions:
    def __init__(self, file: SourceFile, parsed_text: str) -> None:
        self.file, self.parsed_text = file, parsed_text
        self.placed: dict[ast.AST, tuple[int, int]] = {}
        """The nodes whose own numbers are of no use: those in f-strings and in quoted annotations."""

    def offsets(self, node: Any) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, line: int, byte_column: int) -> int:
        start = self.file.line_starts[line - 1]
        return start + _characters(self.parsed_text[start : start + byte_column], byte_column)

    def place(self, expression: ast.AST, parsed: ast.AST, text: str, start: int) -> None:
        """Give the nodes of `expression` the positions that `parsed`, its twin, has in `text` at `start`."""
        lines = f"({text})".splitlines(keepends=True)

        def offset(line: int, column: int) -> int:
            return start - 1 + sum(map(len, lines[: line - 1])) + _characters(lines[line - 1], column)

        twin: Any
        for node, twin in zip(ast.walk(expression), ast.walk(parsed), strict=True):
            if hasattr(twin, "lineno"):
                self.placed[node] = offset(twin.lineno, twin.col_offset), offset(twin.end_lineno, twin.end_col_offset)

    def place_fields(self, fstring: ast.JoinedStr) -> None:
        """Before 3.12, `ast` misplaces expressions inside f-strings: find each again in the text."""
        cursor, end = self.offsets(fstring)
        text = self.parsed_text
        for field in _fields(fstring):
            wanted = ast.dump(field)
            starts = (cursor + m.end() for m in re.finditer(r"\{\{|\{", text[cursor:end]) if m.group() == "{")
            ranges = ((a, a + m.start()) for a in starts for m in re.finditer(r"[}!:=]", text[a:end]))
            for first, last in ranges:
                parsed = syntax.parse_expression(text[first:last])
                if parsed and ast.dump(parsed) == wanted:
                    self.place(field, parsed, text[first:last], first)
                    cursor = last
                    break


def _fields(fstring: ast.JoinedStr) -> Iterator[ast.expr]:
    for part in fstring.values:
        if isinstance(part, ast.FormattedValue):
            yield part.value
            if isinstance(part.format_spec, ast.JoinedStr):
                yield from _fields(part.format_spec)


def _characters(text: str, byte_count: int) -> int:
    return byte_count if text.isascii() else len(text.encode()[:byte_count].decode(errors="ignore"))
