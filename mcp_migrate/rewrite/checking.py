"""The check that a rewrite changed nothing that it was not asked to."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.model.module import Module, ancestors
from mcp_migrate.rewrite.slices import PIECES, block_under, own_span, whole_span
from mcp_migrate.rewrite.splice import Clash, Patch
from mcp_migrate.text.source import Span


def require_untouched(
    module: Module,
    edited: list[ast.AST],
    changed: set[ast.AST],
    dropped: set[ast.AST],
    text_patches: list[Patch],
    new_text: str,
) -> None:
    """Each statement without an edit has to be in the new text, with its old bytes and in its old order."""
    cursor = 0
    holders = {holder for node in edited for holder in ancestors(node)}
    for kept in _untouched(module, module.tree, changed, dropped, holders):
        if any(patch.start < kept.end and kept.start < patch.end for patch in text_patches):
            continue
        start = new_text.find(kept.text, cursor)
        if start < 0:
            line, _ = module.file.position(kept.start)
            raise Clash(f"the statement at line {line} changed, although it has no edit")
        cursor = start + len(kept.text)


def _untouched(
    module: Module, node: ast.AST, changed: set[ast.AST], dropped: set[ast.AST], holders: set[ast.AST]
) -> Iterator[Span]:
    for piece in ast.iter_child_nodes(node):
        if not isinstance(piece, PIECES) or piece in dropped:
            continue
        if piece not in changed and (piece not in holders or not block_under(piece)):
            yield whole_span(module, piece)
            continue
        if piece not in changed:
            yield own_span(module, piece)
        yield from _untouched(module, piece, changed, dropped, holders)
