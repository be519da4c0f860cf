"""Where whole statements go in and come out, with the blank lines and comments around them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from mcp_migrate.edits import InsertAfter, InsertBefore
from mcp_migrate.model.module import Module, parent
from mcp_migrate.model.nodes import block_of, statement_of
from mcp_migrate.rewrite.pieces import PIECES, own_span, piece_of, start_of, whole_span
from mcp_migrate.rewrite.splice import Patch, Rank, fixed
from mcp_migrate.rewrite.style import Style
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import SourceFile
from mcp_migrate.text.tokens import COMMENT, STRING

TOKEN = regex(f"{STRING}|{COMMENT}")
PRAGMA = regex(r"#\s*(type:|ty:|noqa|pyright:|pylint:|pragma)")
LOOK_AROUND = 200
"""Characters enough to hold the blank lines beside a statement."""


def _opens_line(file: SourceFile, offset: int) -> bool:
    return not file.text[file.line_start(offset) : offset].strip()


def _closes_line(file: SourceFile, offset: int) -> bool:
    return file.text[offset : file.line_end(offset)].strip(" \t;")[:1] in ("", "#")


def indent_of(module: Module, style: Style, piece: ast.AST) -> str:
    """What it has, or would have on a line of its own."""
    start = start_of(module, piece)
    if not _opens_line(module.file, start):
        start = start_of(module, block_of(piece)[0])
    if _opens_line(module.file, start):
        return module.file.indent_at(start)
    holder = parent(piece)
    assert holder
    return indent_of(module, style, holder) + style.step


def _gap_before(file: SourceFile, start: int) -> int:
    """Where the spaces and the semicolon before a statement begin."""
    line_start = file.line_start(start)
    return line_start + len(file.text[line_start:start].rstrip(" \t;"))


def separation(module: Module, style: Style, statements: list[ast.AST]) -> Iterator[Patch]:
    """Give each statement beside these a line of its own, for `if x: a` and `a; b`."""
    blocks = {id(block): block for block in map(block_of, statements)}
    for block in blocks.values():
        for statement in block:
            start = start_of(module, statement) if statement.col_offset else 0
            if not _opens_line(module.file, start):
                gap = style.newline + indent_of(module, style, statement)
                yield fixed(_gap_before(module.file, start), start, gap, Rank.TEXT)


def insertion(
    module: Module, style: Style, edit: InsertBefore | InsertAfter, render: Callable[[str, ast.AST], str]
) -> Patch:
    """Line breaks around the code ask for that many blank lines, counting those that are there."""
    file, newline = module.file, style.newline
    indent = indent_of(module, style, edit.node)
    code = edit.code.strip("\n")
    above = len(edit.code) - len(edit.code.lstrip("\n"))
    below = len(edit.code) - len(edit.code.rstrip("\n"))
    _, start, end = whole_span(module, edit.node)
    if isinstance(edit, InsertBefore):
        if not _opens_line(file, start):
            gap = _gap_before(file, start)
            return Patch(gap, gap, lambda: newline + indent + render(code, edit.node))
        at = file.line_start(start)
        if edit.node is not module.tree.body[0] and not code.startswith("#"):
            at = _start_of_comments_above(file, at)
        if above:
            above = max(above - _blank_lines(file.text[max(at - LOOK_AROUND, 0) : at][::-1]) + 1, 0)
        rank: int = Rank.REPLACE
    else:
        if not _closes_line(file, end):
            return Patch(end, end, lambda: newline + indent + render(code, edit.node), Rank.OVERRIDE)
        at = file.next_line(end)
        if at == file.line_end(end):
            above += 1  # The file's last line has no break.
        following = file.text[at : at + LOOK_AROUND]
        below = max(below - _blank_lines(following), 0) if following.strip() else 0
        rank = Rank.OVERRIDE - 1 - len(indent)  # What ends an inner block comes first.
    return Patch(at, at, lambda: newline * above + indent + render(code, edit.node) + newline * (below + 1), rank)


def _start_of_comments_above(file: SourceFile, line_start: int) -> int:
    while line_start and file.line_at(line_start - 1).lstrip().startswith("#"):
        line_start = file.line_start(line_start - 1)
    return line_start


def _blank_lines(text: str) -> int:
    leading = text[: len(text) - len(text.lstrip())]
    return leading.count("\n") or leading.count("\r")


def removal(module: Module, piece: ast.AST, empties_block: bool) -> Patch:
    """A comment at the end of the line stays, unless it only instructs a tool about that line."""
    file, start, end = whole_span(module, piece)
    if empties_block and not isinstance(parent(piece), ast.Module):
        return fixed(start, end, "pass")
    if not _opens_line(file, start) or not _closes_line(file, end):
        return fixed(_gap_before(file, start), end, "")
    comment = file.text[end : file.line_end(end)].strip(" \t;")
    if comment and not PRAGMA.match(comment):
        return fixed(start, file.line_end(end), comment)
    first = file.line_start(start)
    if isinstance(piece, ast.If) and _stands_apart(file, first, end):
        first = file.line_start(first - len(file.newline))
    return fixed(first, file.next_line(end), "")


def _stands_apart(file: SourceFile, start: int, end: int) -> bool:
    """Whether there are blank lines on both sides."""
    above, below = start - len(file.newline), file.next_line(end)
    return above > 0 and not file.line_at(above).strip() and not file.line_at(below).strip()


def rescued_comments(
    module: Module, changed: set[ast.AST], dropped: set[ast.AST], before: str, draft: str
) -> list[InsertBefore]:
    """The comments inside code that an edit drops move above its statement.

    `before` is the text with only its comments reworded, and `draft` has all the edits.
    """
    text = module.file.text
    spans = {piece: own_span(module, piece) for piece in changed}
    spans |= {piece: whole_span(module, piece) for piece in dropped if isinstance(piece, PIECES)}
    found: dict[int, InsertBefore] = {}
    for piece, (_, start, end) in spans.items():
        if "#" not in text[start:end]:
            continue
        for token in TOKEN.finditer(text, start, end):
            comment = token[0].rstrip()
            if comment.startswith("#") and not PRAGMA.match(comment) and draft.count(comment) < before.count(comment):
                found[token.start()] = InsertBefore(statement_of(piece_of(piece)), comment)
    return [found[offset] for offset in sorted(found)]
