"""Where the statements and clauses of a file stand, which are rewritten one by one."""

from __future__ import annotations

import ast
from typing import Any

from mcp_migrate.model.module import Module, ancestors, parent
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import Span
from mcp_migrate.text.tokens import COMMENT, STRING

PIECES = (ast.stmt, ast.ExceptHandler, ast.match_case)
"""What is parsed on its own: a statement, or a clause."""
COLON = regex(f"{STRING}|{COMMENT}|(:)")
CASE = regex(rf"{COMMENT}|\b(case)\b")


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
