"""What a value is tested against."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import Display, Program, assigned_value, call_taking, last_name, parent, walk


def compared_with(program: Program, value: ast.expr) -> Iterator[ast.expr]:
    """The other side of a comparison, the cases of a `match`, and the keys of a table that it is looked up in."""
    holder, call = parent(value), call_taking(value)
    if isinstance(holder, ast.Match):
        patterns = (pattern for case in holder.cases for pattern in walk(case.pattern))
        yield from (pattern.value for pattern in patterns if isinstance(pattern, ast.MatchValue))
    elif isinstance(holder, ast.Compare):
        for other in (holder.left, *holder.comparators):
            if other is not value:
                yield from _members(program, other) or [other]
    elif isinstance(holder, ast.Subscript) and holder.slice is value:
        yield from _members(program, holder.value)
    elif call and isinstance(call.func, ast.Attribute) and call.func.attr == "get" and call.args[:1] == [value]:
        yield from _members(program, call.func.value)


def _members(program: Program, container: ast.expr) -> list[ast.expr]:
    found: list[ast.expr] = []
    for value in program.values(container):
        if isinstance(value, Display) and isinstance(value.node, ast.Dict):
            found += filter(None, value.node.keys)
        elif isinstance(value, Display):
            found += getattr(value.node, "elts", ())
    if found:
        return found
    for made in map(assigned_value, program.definitions(container)):
        if isinstance(made, ast.Call) and made.args and last_name(made.func) in ("frozenset", "set"):
            found += getattr(made.args[0], "elts", ())
    return found
