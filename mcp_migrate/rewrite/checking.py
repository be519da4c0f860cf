"""The checks that rewriting and formatting changed nothing that they were not asked to."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from mcp_migrate.model.module import Module, ancestors
from mcp_migrate.rewrite.job import Job
from mcp_migrate.rewrite.pieces import PIECES, block_under, own_span, whole_span
from mcp_migrate.rewrite.splice import Clash
from mcp_migrate.text import syntax
from mcp_migrate.text.source import BadInput, SourceFile, Span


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


def is_same_code(path: Path, text: str, other: str) -> bool:
    """Whether they have one syntax tree. Of `other`, only what differs is parsed."""
    if text == other:
        return True
    try:
        return all(_dump(path, ours) == _dump(path, theirs) for ours, theirs in _differences(path, text, other))
    except BadInput:
        return False


def _differences(path: Path, text: str, other: str) -> Iterator[tuple[str, str]]:
    """The runs of top-level statements that the other text lacks, each with what it has in their place."""
    start = other_start = 0
    for statement_start, statement_end in _top_level(path, text):
        statement = text[statement_start:statement_end]
        expected_end = other_start + statement_end - start
        # Layout seldom doubles a text's length. A statement that is missed only makes the run longer.
        found = other.find(statement, other_start, expected_end + statement_start - start)
        if found < 0 or (found > other_start and other[found - 1] not in "\r\n"):
            continue
        if start < statement_start or other_start < found:
            yield text[start:statement_start], other[other_start:found]
        start, other_start = statement_end, found + len(statement)
    if text[start:] != other[other_start:]:
        yield text[start:], other[other_start:]


def _top_level(path: Path, text: str) -> list[tuple[int, int]]:
    """The lines of each statement, with the blank lines and comments above it. The last is left out."""
    line_starts = SourceFile(path, text).line_starts
    tree, _ = syntax.parse(path, text)
    last_lines = {statement.end_lineno or 0 for statement in tree.body}
    ends = [line_starts[line] for line in sorted(last_lines)[:-1]]
    return list(pairwise([0, *ends]))


def _dump(path: Path, code: str) -> str:
    tree, _ = syntax.parse(path, code)
    return ast.dump(tree)
