"""What a value is tested against."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import Display, Program, assigned_value, call_taking, last_name, parent


def compared_with(program: Program, value: ast.expr) -> Iterator[ast.expr]:
    """The other side of a comparison, the cases of a `match`, and the keys of a table that it is looked up in."""
    holder, call = parent(value), call_taking(value)
    if isinstance(holder, ast.Match):
        patterns = (each for case in holder.cases for each in ast.walk(case.pattern))
        yield from (each.value for each in patterns if isinstance(each, ast.MatchValue))
    elif isinstance(holder, ast.Compare):
        for other in (each for each in (holder.left, *holder.comparators) if each is not value):
            yield from _members(program, other) or [other]
    elif isinstance(holder, ast.Subscript) and holder.slice is value:
        yield from _members(program, holder.value)
    elif call and isinstance(call.func, ast.Attribute) and last_name(call.func) == "get" and call.args[:1] == [value]:
        yield from _members(program, call.func.value)


def _members(program: Program, container: ast.expr) -> list[ast.expr]:
    displays = (each.node for each in program.values(container) if isinstance(each, Display))
    found = [each for node in displays for each in getattr(node, "keys", getattr(node, "elts", ())) if each]
    made = (each for each in map(assigned_value, program.definitions(container)) if isinstance(each, ast.Call))
    frozen = (each.args[0] for each in made if each.args and last_name(each.func) in ("frozenset", "set"))
    return found or [each for node in frozen for each in getattr(node, "elts", ())]
