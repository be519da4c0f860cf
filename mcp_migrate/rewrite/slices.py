"""Parsing one statement of a file with libcst, and writing it back.

libcst parses eight times as slowly as `ast`, so it is given only what changes: of a compound statement, the header.
"""

from __future__ import annotations

import ast
import re
from typing import Any

import libcst as cst

from mcp_migrate.model.module import Module, ancestors, parent
from mcp_migrate.rewrite.counterparts import Route, follow, with_part
from mcp_migrate.text.source import Span
from mcp_migrate.text.tokens import COMMENT, STRING

PIECES = (ast.stmt, ast.ExceptHandler, ast.match_case)
"""What is parsed on its own: a statement, or a clause."""
COLON = re.compile(f"{STRING}|{COMMENT}|(:)")
CASE = re.compile(rf"{COMMENT}|\b(case)\b")


class Slice:
    """Code at some indentation, inside as little as makes it a module."""

    def __init__(self, code: str, indent: str, newline: str, piece: ast.AST | None = None, ending: str = "") -> None:
        """`piece` is what the code stands for. `ending` completes a header."""
        # libcst does not keep a bare CR.
        self._has_bare_returns = newline == "\r"
        if self._has_bare_returns:
            code, ending, newline = code.replace("\r", "\n"), ending.replace("\r", "\n"), "\n"
        # libcst takes the first block's indentation for its default, which has to be the same in every slice.
        lines = ["if 1:", " pass"]
        self._route: Route = ("body", 1)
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


def piece_of(node: ast.AST) -> ast.AST:
    return next(each for each in (node, *ancestors(node)) if isinstance(each, PIECES))


def start_of(module: Module, piece: ast.AST) -> int:
    """Its decorators are part of it."""
    text = module.file.text
    if isinstance(piece, ast.match_case):
        return _case_keyword(module, piece)
    decorators = getattr(piece, "decorator_list", None)
    if not decorators:
        return module.span(piece).start
    start = module.span(decorators[0]).start
    while not module.file.line_at(start).lstrip().startswith("@"):
        start = module.file.line_start(start) - 1
    return text.index("@", module.file.line_start(start))


def whole_span(module: Module, piece: ast.AST) -> Span:
    last = piece.body[-1] if isinstance(piece, ast.match_case) else piece
    return Span(module.file, start_of(module, piece), module.span(last).end)


def own_span(module: Module, piece: ast.AST) -> Span:
    """A simple statement, or a header up to its colon."""
    block = block_under(piece)
    if not block:
        return module.span(piece)
    start = start_of(module, piece)
    ends = [module.span(part).end for part in _header_parts(piece)]
    tokens = COLON.finditer(module.file.text, max(ends, default=start), start_of(module, block[0]))
    colons = [token.end() for token in tokens if token[1]]
    return Span(module.file, start, colons[-1])


def block_under(piece: ast.AST) -> list[Any]:
    return piece.cases if isinstance(piece, ast.Match) else getattr(piece, "body", [])


def ending_for(piece: ast.AST, indent: str, newline: str) -> str:
    if isinstance(piece, ast.Match):
        return f"{newline}{indent} case _: pass"
    return " pass" if block_under(piece) else ""


def _header_parts(node: ast.AST) -> list[ast.AST]:
    """Its children that have a position, without its blocks."""
    parts: list[ast.AST] = []
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, PIECES):
            parts += [child] if hasattr(child, "lineno") else _header_parts(child)
    return parts


def _case_keyword(module: Module, case: ast.match_case) -> int:
    statement = parent(case)
    assert isinstance(statement, ast.Match)
    position = statement.cases.index(case)
    previous = statement.cases[position - 1].body[-1] if position else statement.subject
    tokens = CASE.finditer(module.file.text, module.span(previous).end)
    return next(token.start() for token in tokens if token[1])
