"""Putting a helper subclass in the place of one of the SDK's classes."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Edit,
    ExtendHelper,
    Helper,
    Program,
    Replace,
    enclosing,
    last_name,
    markers,
    named_base,
    occurrences,
    parent,
)


def use_subclass(program: Program, base: ast.expr, subclass: str, *members: str) -> list[Edit]:
    """Write `subclass`, which gains these members, for `base`. Tests that patch the class there follow."""
    name = Helper.decode(markers(subclass, "h")[0]).name
    edits: list[Edit] = [Replace(base, subclass), *(ExtendHelper(base, subclass, each) for each in members)]
    if cls := enclosing(base, ast.ClassDef):
        upward = (each for each in ast.walk(cls) if isinstance(each, ast.Call) and named_base(each) is base)
        edits += [Replace(each.func.value, subclass) for each in upward if isinstance(each.func, ast.Attribute)]
    for text in patches_of(program, base):
        edits.append(Replace(text, '"{}"'.format(".".join([*str(text.value).split(".")[:-1], name]))))
    return edits


def patches_of(program: Program, callee: ast.expr) -> list[ast.Constant]:
    """The strings by which tests replace the class that a call names."""
    is_called = isinstance(parent(callee), ast.Call)
    named = callee.value if isinstance(callee, ast.Subscript) else callee
    places = occurrences(program, named.id, named) if is_called and isinstance(named, ast.Name) else []
    texts = (each for each in places if isinstance(each, ast.Constant) and isinstance(parent(each), ast.Call))
    return [each for each in texts if str(each.value).rpartition(".")[2] == last_name(named)]
