"""Where the items of a comma-separated list stand: arguments, parameters, elements, imports, `with` items."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from mcp_migrate.model.module import parent, span
from mcp_migrate.model.nodes import FUNCTIONS, default_of, parameters
from mcp_migrate.text.tokens import COMMENT


class Item(NamedTuple):
    start: int
    end: int
    node: ast.AST | None


class Region(NamedTuple):
    start: int
    """Where the items' text begins, after the opening bracket if there is one."""
    end: int
    items: list[Item]
    bracketed: bool


def find(text: str, pattern: str, start: int, end: int) -> list[re.Match[str]]:
    """Matches outside comments, in a stretch of code that holds no string."""
    return [m for m in re.compile(f"{COMMENT}|{pattern}").finditer(text, start, end) if not m.group().startswith("#")]


def container_of(item: ast.AST) -> ast.AST:
    holder = parent(item)
    return (parent(holder) if isinstance(holder, ast.arguments) else holder) or item


def region_of(node: ast.AST) -> Region:
    file, start, end = span(node)
    text = file.text
    if isinstance(node, ast.Call):
        items = sorted(_item(each) for each in (*node.args, *node.keywords))
        if items and items[0].end == end:  # A lone generator shares the call's parentheses.
            return Region(items[0].start + 1, end - 1, [Item(items[0].start + 1, end - 1, items[0].node)], True)
        return Region(find(text, r"\(", span(node.func).end, end)[0].end(), end - 1, items, True)
    if isinstance(node, FUNCTIONS):
        return _parameters(node, text, start)
    if isinstance(node, ast.With | ast.AsyncWith):
        items = [Item(span(i.context_expr).start, span(i.optional_vars or i.context_expr).end, i) for i in node.items]
        opening = find(text, r"\bwith\b[ \t]*", start, items[0].start)[0].end()
        return _maybe_bracketed(text, opening, find(text, ":", items[-1].end, end)[0].start(), items)
    if isinstance(node, ast.Import | ast.ImportFrom):
        items = [_item(each) for each in node.names]
        return _maybe_bracketed(text, find(text, r"\bimport\b[ \t]*", start, items[0].start)[0].end(), end, items)
    if isinstance(node, ast.Dict):
        items, cursor = [], start
        for key, value in zip(node.keys, node.values, strict=True):
            first = span(key).start if key else find(text, r"\*\*", cursor, span(value).start)[0].start()
            items.append(Item(first, cursor := span(value).end, value))
        return Region(start + 1, end - 1, _balanced(text, items), True)
    assert isinstance(node, ast.List | ast.Set | ast.Tuple)
    items = [_item(each) for each in node.elts]
    bracketed = not items or (items[0].start > start and items[-1].end < end)
    return Region(start + bracketed, end - bracketed, items, bracketed)


def _item(node: ast.AST) -> Item:
    return Item(*span(node)[1:], node)


def _maybe_bracketed(text: str, start: int, end: int, items: list[Item]) -> Region:
    end = start + len(text[start:end].rstrip())
    bracketed = text[start] == "(" and text[end - 1] == ")" and start < items[0].start and items[-1].end < end
    return Region(start + bracketed, end - bracketed, items, bracketed)


def _balanced(text: str, items: list[Item]) -> list[Item]:
    """Extend each `key: (value)` or `name=(value)` over the parentheses that its value's node leaves out."""
    found = []
    for item in items:
        value_start = span(item.node).start if item.node else item.start
        opened = len(re.findall(r"\(", re.split(r"[:=]", text[item.start : value_start])[-1]))
        end = item.end
        for _ in range(opened):
            end = find(text, r"\)", end, len(text))[0].end()
        found.append(item._replace(end=end))
    return found


def _parameters(function: ast.FunctionDef | ast.AsyncFunctionDef, text: str, start: int) -> Region:
    starred = [each for each in (function.args.vararg, function.args.kwarg) if each]
    body_start = span(function.body[0]).start
    cursor = opening = find(text, r"\(", start, body_start)[0].end()
    items: list[Item] = []
    for parameter in [*sorted([*parameters(function), *starred], key=lambda each: span(each).start), None]:
        stop = span(parameter).start if parameter else find(text, r"\)", cursor, body_start)[0].start()
        marks = [Item(*mark.span(), None) for mark in find(text, r"\*+|/", cursor, stop)]
        first = marks.pop().start if parameter in starred else stop
        items += marks
        if parameter:
            default = default_of(function, parameter)
            cursor = span(default or parameter).end
            for _ in find(text, r"\(", span(parameter).end, span(default).start) if default else ():
                cursor = find(text, r"\)", cursor, body_start)[0].end()
            items.append(Item(first, cursor, parameter))
    return Region(opening, stop, items, True)
