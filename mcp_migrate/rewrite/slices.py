"""Parsing one statement of a file with libcst, and writing it back.

libcst parses eight times as slowly as `ast`, so it is given only what changes: of a compound statement, the header.
"""

from __future__ import annotations

import ast
import re
from typing import Any

import libcst as cst

from mcp_migrate.rewrite.counterparts import Route, follow, with_part
from mcp_migrate.rewrite.pieces import block_under


class Slice:
    """Code at some indentation, inside as little as makes it a module."""

    def __init__(self, code: str, indent: str, newline: str, piece: ast.AST | None = None, ending: str = "") -> None:
        """`piece` is what the code stands for. `ending` completes a header."""
        # libcst does not keep a bare CR.
        self._has_bare_returns = newline == "\r"
        if self._has_bare_returns:
            code, ending, newline = code.replace("\r", "\n"), ending.replace("\r", "\n"), "\n"
        lines = []
        self._route: Route = ("body", 0)
        if not piece or (block_under(piece) and not ending):
            # libcst takes the first block's indentation for its default, which has to be the same wherever blocks go.
            lines = ["if 1:", " pass"]
            self._route = ("body", 1)
        if isinstance(piece, ast.match_case):
            lines.append("match 1:")
            self._route += ("cases", 0)
        elif indent:
            lines.append("if 1:")
            self._route += ("body", "body", 0)
        if isinstance(piece, ast.ExceptHandler):
            lines.append(f"{indent}try: pass")
            self._route += ("handlers", 0)
        elif isinstance(piece, ast.If) and re.match(r"elif\b", code):
            lines.append(f"{indent}if 1: pass")
            self._route += ("orelse",)
        self._before = newline.join([*lines, indent])
        self._after = ending + newline
        self.module = cst.parse_module(self._before + code + self._after)
        if isinstance(follow(self.module, self._route), cst.SimpleStatementLine):
            self._route += ("body", 0)

    @property
    def node(self) -> Any:
        return follow(self.module, self._route)

    @property
    def statements(self) -> list[cst.BaseStatement]:
        first = self._route[:5] if self._route[2:4] == ("body", "body") else self._route[:2]
        return list(follow(self.module, first[:-1])[first[-1] :])

    def code_with(self, node: cst.CSTNode) -> str:
        return self.code_of(with_part(self.module, self._route, node))

    def code_of(self, module: cst.Module) -> str:
        code = module.code.removeprefix(self._before).removesuffix(self._after)
        return code.replace("\n", "\r") if self._has_bare_returns else code


def ending_for(piece: ast.AST, indent: str, newline: str) -> str:
    if isinstance(piece, ast.Match):
        return f"{newline}{indent} case _: pass"
    return " pass" if block_under(piece) else ""
