"""Calls that go through a variable, which may hold more than one function."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    NONE,
    Class,
    Finding,
    Function,
    Program,
    Symbol,
    Value,
    call_of,
    function_of,
    indirect_calls,
    is_mock,
    last_name,
    onward,
    parent,
    remembered,
)

from ..usage.shims import in_import_fallback


def may_call_another(program: Program, call: ast.Call, *names: str) -> bool:
    """Whether it can call anything but these and their subclasses, so that its arguments have to stay."""
    if last_name(call.func) == "__init__":
        return False
    values = program.values(call.func) - NONE
    return not all(_is_one_of(program, value, names) or _is_stand_in(value) for value in values)


def _is_one_of(program: Program, value: Value, names: tuple[str, ...]) -> bool:
    if isinstance(value, Class):
        return not set(names).isdisjoint(program.lineage(value.node))
    return isinstance(value, Symbol) and not set(names).isdisjoint([value.name, *program.lineage(value.name)])


def _is_stand_in(value: Value) -> bool:
    """A test's mock, or what is defined in case the SDK is missing."""
    return is_mock(value) or (isinstance(value, Function | Class) and in_import_fallback(value.node))


def for_a_person(finding: Finding) -> Finding:
    """The finding without its edits, for arguments that another callee gets too."""
    return Finding(finding.at, finding.message, "This does not always call the SDK: tell the cases apart.")


@remembered
def calls_through(program: Program, function: ast.expr) -> list[ast.Call]:
    """The call of this expression, or those of the variables, partials and tables that it gets into."""
    calls = filter(None, map(call_of, _places(program, function)))
    return list(dict.fromkeys([*calls, *indirect_calls(program, function)]))


def is_only_called(program: Program, function: ast.expr) -> bool:
    """Whether `calls_through` has all its calls, since it is never handed to code that is out of sight."""
    places = _places(program, function)
    return bool(calls_through(program, function)) and all(_stays_in_sight(program, place) for place in places)


def _places(program: Program, function: ast.expr) -> list[ast.expr]:
    return [function] if call_of(function) else onward(program, function)


def _stays_in_sight(program: Program, place: ast.expr) -> bool:
    holder = parent(place)
    if call_of(place) or isinstance(holder, ast.IfExp | ast.BoolOp | ast.Compare):
        return True
    if not function_of(place):
        return False  # Other modules can import it.
    return len(onward(program, place)) > 1
