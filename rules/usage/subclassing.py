"""Putting a helper subclass in the place of one of the SDK's classes."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Edit,
    Program,
    Replace,
    enclosing,
    last_name,
    literal,
    named_base,
    occurrences,
    parent,
    walk,
)


def replace_class(program: Program, base: ast.expr, code: str, name: str) -> list[Edit]:
    """Write `code`, which refers to a class of this name, for `base`. Tests that patch the class there follow."""
    edits: list[Edit] = [Replace(base, code)]
    if cls := enclosing(base, ast.ClassDef):
        upward = (node for node in walk(cls) if isinstance(node, ast.Call) and named_base(node) is base)
        edits += [Replace(call.func.value, code) for call in upward if isinstance(call.func, ast.Attribute)]
    for text in patches_of(program, base):
        holder = str(text.value).rpartition(".")[0]
        edits.append(Replace(text, literal(f"{holder}.{name}" if holder else name)))
    return edits


def patches_of(program: Program, callee: ast.expr) -> list[ast.Constant]:
    """The strings by which tests replace the class that a call names."""
    is_called = isinstance(parent(callee), ast.Call)
    named = callee.value if isinstance(callee, ast.Subscript) else callee
    places = occurrences(program, named.id, named) if is_called and isinstance(named, ast.Name) else []
    texts = (place for place in places if isinstance(place, ast.Constant) and isinstance(parent(place), ast.Call))
    return [place for place in texts if str(place.value).rpartition(".")[2] == last_name(named)]
