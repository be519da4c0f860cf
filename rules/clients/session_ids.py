"""Who takes the third value of a Streamable HTTP connection, the function that gave its session id."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import (
    Collection,
    Object,
    Program,
    Row,
    Value,
    assigned_targets,
    assigned_value,
    call_of,
    call_taking,
    conditions,
    is_load,
    last_name,
    module_of,
    onward,
    parent,
    reaching,
    remembered,
    uses,
    walk,
)

from ..usage.client_code import client_modules
from .connections import NEW, OLD


class Third(NamedTuple):
    node: ast.expr
    """The last target of an unpacking, or a subscript."""
    connections: list[ast.Call]


@remembered
def third_values(program: Program) -> list[Third]:
    connections = [*program.calls_to(OLD), *program.calls_to(NEW)]
    if not connections:
        return []
    found = []
    for module in {*client_modules(program), *map(module_of, connections)}:
        targets: list[ast.Tuple | ast.List] = [*module.nodes(ast.Tuple), *module.nodes(ast.List)]
        for target in targets:
            if len(target.elts) == 3 and not is_load(target):
                found.append(Third(target.elts[2], _makers(program, target, connections)))
        for index in module.nodes(ast.Subscript):
            if isinstance(index.slice, ast.Constant | ast.UnaryOp) and ast.unparse(index.slice) in ("2", "-1"):
                found.append(Third(index, _makers(program, index.value, connections)))
    return [third for third in found if third.connections]


def _makers(program: Program, streams: ast.expr, connections: list[ast.Call]) -> list[ast.Call]:
    values = program.origins_of_kind(streams, _may_be_streams)
    sites = {value.site for value in values if isinstance(value, Row)}
    source = streams if is_load(streams) else _source(streams)
    return [call for call in connections if call in sites or source in _streams_of(program, call)]


def _source(target: ast.expr) -> ast.AST | None:
    return target if isinstance(parent(target), ast.withitem) else assigned_value(target)


@remembered
def _streams_of(program: Program, connection: ast.Call) -> list[ast.expr]:
    """Where its values go. Followed forward, they are also found behind the abstract method of a base class."""
    found: list[ast.expr] = []
    for manager in onward(program, connection):
        holder, taker = parent(manager), call_taking(manager)
        if taker and last_name(taker.func) == "enter_async_context":
            found += onward(program, taker)
        elif holder and last_name(holder) == "__aenter__" and (entering := call_of(holder)):
            found += onward(program, entering)
        elif isinstance(holder, ast.withitem) and holder.optional_vars:
            target = holder.optional_vars
            reads = [use for use in uses(last_name(target), target) if target in reaching(use)]
            found += [target, *onward(program, *reads)]
    return found


def _may_be_streams(value: Value) -> bool:
    """Or what an annotation of them gives, which may be another library's alias."""
    if isinstance(value, Object):
        return isinstance(value.cls, str) and not value.cls.startswith("builtins.")
    if isinstance(value, Collection):
        return value.kind not in ("list", "dict", "set", "view")
    return isinstance(value, Row)


def gives_id(program: Program, call: ast.Call) -> bool:
    """Whether the session id of this connection is really used."""
    return any(call in third.connections and _is_read(program, third.node) for third in third_values(program))


def is_taken_apart(program: Program, call: ast.Call) -> bool:
    """Whether code is seen to pick from the values of this connection, so that it shows which it needs."""
    if any(call in third.connections for third in third_values(program)):
        return True
    uses_of_all = [use for use in _streams_of(program, call) if is_load(use) and not assigned_targets(use)]
    return bool(uses_of_all) and all(map(_takes_only_streams, uses_of_all))


def _takes_only_streams(values: ast.expr) -> bool:
    index = parent(values)
    return isinstance(index, ast.Subscript) and ast.unparse(index.slice) in ("0", "1", ":2", "0:2")


def _is_read(program: Program, third: ast.expr) -> bool:
    target = third.value if isinstance(third, ast.Starred) else third
    if isinstance(target, ast.Name):
        return any(target in reaching(use) for use in uses(target.id, target))
    if isinstance(target, ast.Attribute):
        return any(map(is_load, program.attributes(target.attr)))
    return True


def copes_with_two(third: ast.expr) -> bool:
    """Whether the code takes any number of values, or has looked at how many there are."""
    if isinstance(third, ast.Starred):
        return True
    streams = third.value if isinstance(third, ast.Subscript) else assigned_value(parent(third) or third)
    if not streams:
        return False
    calls = [node for test, _ in conditions(third) for node in walk(test) if isinstance(node, ast.Call)]
    counted = [given for call in calls if last_name(call.func) == "len" for given in call.args]
    return ast.dump(streams) in map(ast.dump, counted)
