"""Inserting and removing whole lines of code."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator

from mcp_migrate.edits import InsertAfter, InsertBefore, NodeEdit, Remove, RemoveItem, Replace
from mcp_migrate.model.module import Module, parent
from mcp_migrate.model.nodes import block_of, statement_of
from mcp_migrate.rewrite.splice import Patch, Rank, fixed
from mcp_migrate.rewrite.style import Style
from mcp_migrate.text.tokens import COMMENT, STRING

TOKEN = re.compile(f"{STRING}|{COMMENT}")
PRAGMA = re.compile(r"#\s*(type:|ty:|noqa|pyright:|pylint:|pragma)")


def _start(module: Module, statement: ast.AST) -> int:
    decorators = getattr(statement, "decorator_list", None)
    start = module.span(decorators[0] if decorators else statement).start
    return module.file.text.rindex("@", 0, start) if decorators else start


def _opens_line(module: Module, offset: int) -> bool:
    return not module.file.text[module.file.line_start(offset) : offset].strip()


def _closes_line(module: Module, offset: int) -> bool:
    return module.file.text[offset : module.file.line_end(offset)].strip(" \t;")[:1] in ("", "#")


def indent_of(module: Module, style: Style, statement: ast.stmt) -> str:
    first = _start(module, block_of(statement)[0])
    if _opens_line(module, first):
        return module.file.indent_at(first)
    holder = parent(statement)
    return module.file.indent_at(module.span(holder).start if isinstance(holder, ast.stmt) else first) + style.step


def separation(module: Module, style: Style, nodes: list[ast.AST]) -> Iterator[Patch]:
    """Give each statement beside these a line of its own, for `if x: a` and `a; b`."""
    blocks = {id(block): block for block in (block_of(node) for node in nodes if isinstance(node, ast.stmt))}
    for statement in (each for block in blocks.values() for each in block if each.col_offset):
        start = _start(module, statement)
        if not _opens_line(module, start):
            gap = len(module.file.text[:start].rstrip(" \t;"))
            yield fixed(gap, start, style.newline + indent_of(module, style, statement))


def insertion(module: Module, edit: InsertBefore | InsertAfter, indent: str, expand: Callable[[str], str]) -> Patch:
    """Line breaks around the code ask for that many blank lines, counting those that are there."""
    file, newline, code = module.file, module.file.newline, edit.code.strip("\n")
    above, below = len(edit.code) - len(edit.code.lstrip("\n")), len(edit.code) - len(edit.code.rstrip("\n"))
    start, end = _start(module, edit.node), module.span(edit.node).end
    if isinstance(edit, InsertBefore):
        if not _opens_line(module, start):
            return Patch(start, start, lambda: expand(code) + newline + indent)
        at = file.line_start(start)
        while (
            at
            and file.line_at(at - 1).lstrip().startswith("#")
            and edit.node is not module.tree.body[0]
            and code[0] != "#"
        ):
            at = file.line_start(at - len(newline))
        above = max(above - _blank_lines(file.text[:at][-200:][::-1]) + 1, 0) if above else 0
    else:
        if not _closes_line(module, end):
            return Patch(end, end, lambda: newline + indent + expand(code))
        at = file.next_line(end)
        above += at == file.line_end(end)
        below = max(below - _blank_lines(file.text[at : at + 200]), 0) if file.text[at:].strip() else 0
    rank = Rank.REPLACE if isinstance(edit, InsertBefore) else -len(indent) - 2
    return Patch(at, at, lambda: newline * above + indent + expand(code) + newline * (below + 1), rank)


def _blank_lines(text: str) -> int:
    leading = text[: len(text) - len(text.lstrip())]
    return leading.count("\n") or leading.count("\r")


def removal(module: Module, node: ast.AST, keep_block: bool) -> Iterator[Patch]:
    """A comment at the end of the line stays, unless it only instructs a tool about that line."""
    file, (_, start, end) = module.file, module.span(node)
    start = file.text.rindex("@", 0, start) if not isinstance(node, ast.stmt) else _start(module, node)
    if (keep_block and not isinstance(parent(node), ast.Module)) or not (
        _opens_line(module, start) and _closes_line(module, end)
    ):
        yield fixed(start, end, "pass")
        return
    comment = file.text[end : file.line_end(end)].strip(" \t;")
    if comment and not PRAGMA.match(comment):
        yield fixed(start, file.line_end(end), comment)
    else:
        yield fixed(file.line_start(start), file.next_line(end), "")


def rescued_comments(module: Module, edits: list[NodeEdit], draft: str) -> list[InsertBefore]:
    """The comments inside code that an edit drops move above its statement. `draft` is the text with the edits made."""
    found: dict[int, InsertBefore] = {}
    for edit in (each for each in edits if isinstance(each, Replace | Remove | RemoveItem)):
        file, start, end = module.span(edit.node)
        for token in TOKEN.finditer(file.text, start, end) if file.text.find("#", start, end) >= 0 else ():
            comment = token[0].rstrip()
            is_import = isinstance(edit.node, ast.Import | ast.ImportFrom)
            if (
                comment[0] == "#"
                and not PRAGMA.match(comment)
                and (is_import or draft.count(comment) < file.text.count(comment))
            ):
                found[token.start()] = InsertBefore(statement_of(edit.node), comment)
    return [found[offset] for offset in sorted(found)]
