"""The check that a rewrite changed nothing that it was not asked to."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.model.module import Module, ancestors
from mcp_migrate.rewrite.job import Job
from mcp_migrate.rewrite.pieces import PIECES, block_under, own_span, whole_span
from mcp_migrate.rewrite.splice import Clash
from mcp_migrate.text.source import Span


def require_untouched(job: Job, changed: set[ast.AST], dropped: set[ast.AST], new_text: str) -> None:
    """Each statement without an edit has to be in the new text, with its old bytes and in its old order."""
    module, cursor = job.module, 0
    holders = {holder for edit in (*job.edits, *job.import_edits) for holder in ancestors(edit.node)}
    for kept in _untouched(module, module.tree, changed, dropped, holders):
        if any(start < kept.end and kept.start < end for start, end, _ in job.text_edits):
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
