"""Changing an identifier, or a word in a string."""

from __future__ import annotations

import ast
import re
from typing import Any

import libcst as cst

from mcp_migrate.edits import Rename
from mcp_migrate.edits.code import literal
from mcp_migrate.rewrite.counterparts import Route, follow, with_part
from mcp_migrate.rewrite.splice import Clash

STRINGS = (cst.SimpleString, cst.ConcatenatedString, cst.FormattedString, cst.TemplatedString)
TEXTS = (cst.SimpleString, cst.FormattedStringText, cst.TemplatedStringText)


def renamed(node: Any, renames: list[Rename]) -> Any:
    new_names = {rename.old: rename.new for rename in renames}
    if isinstance(node, STRINGS):
        return _reworded(node, new_names, renames[0].node)
    if isinstance(node, cst.ImportFrom):
        model: Any = cst.parse_statement(f"from {renames[0].new} import name")
        return node.with_changes(module=model.body[0].module, relative=model.body[0].relative)
    if isinstance(node, cst.Attribute) and node.attr.value in new_names:
        *between, last = new_names[node.attr.value].split(".")
        receiver = node.value
        for name in between:
            receiver = cst.Attribute(receiver, cst.Name(name))
        return node.with_changes(value=receiver, attr=cst.Name(last))
    routes = [route for route in _identifiers(node) if follow(node, route) in new_names]
    if not routes:
        raise Clash(f"{renames[0].old} is not written out there")
    for route in routes:
        node = with_part(node, route, new_names[follow(node, route)])
    return node


def _identifiers(node: Any) -> list[Route]:
    if isinstance(node, cst.Name):
        return [("value",)]
    if isinstance(node, cst.Arg):
        return [("keyword", "value")]
    if isinstance(node, cst.Global | cst.Nonlocal):
        return [("names", number, "name", "value") for number in range(len(node.names))]
    if isinstance(node, cst.MatchClass):
        return [("kwds", number, "key", "value") for number in range(len(node.kwds))]
    if isinstance(node, cst.ExceptHandler | cst.ExceptStarHandler):
        return [("name", "name", "value")]
    return [("name", "value")] if hasattr(node, "name") else []


class _Reworder(cst.CSTTransformer):
    def __init__(self, new_words: dict[str, str]) -> None:
        super().__init__()
        longest_first = "|".join(map(re.escape, sorted(new_words, key=len, reverse=True)))
        self._old_words = re.compile(rf"(?:(?<!\w)|(?<=\\[nrt]))(?:{longest_first})(?!\w)")
        self._new_words = new_words
        self.count = 0

    def reworded(self, text: str) -> str:
        text, count = self._old_words.subn(lambda word: self._new_words[word[0]], text)
        self.count += count
        return text

    def on_visit(self, node: cst.CSTNode) -> bool:
        return isinstance(node, STRINGS)

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(updated_node, TEXTS):
            return updated_node.with_changes(value=self.reworded(updated_node.value))
        return updated_node


def _reworded(text: cst.BaseExpression, new_words: dict[str, str], written: ast.AST) -> Any:
    reworder = _Reworder(new_words)
    changed = text.visit(reworder)
    if reworder.count:
        return changed
    if not isinstance(text, cst.SimpleString | cst.ConcatenatedString) or not isinstance(written, ast.Constant):
        raise Clash(f"{min(new_words)} is not written out there")
    # The word is spelt with escapes, or runs over two pieces.
    return cst.SimpleString(literal(reworder.reworded(str(written.value))), text.lpar, text.rpar)
