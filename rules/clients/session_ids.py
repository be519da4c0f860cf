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
    is_none,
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
from .callees import calls_through
from .connections import NEW, OLD

INDEXES = ast.Constant | ast.UnaryOp | ast.Slice


class Third(NamedTuple):
    node: ast.expr
    """The last target of an unpacking, or a subscript."""
    connections: list[ast.Call]


@remembered
def all_connections(program: Program) -> list[ast.Call]:
    """The calls of the Streamable HTTP client, under either name."""
    handed_on = [call for name in (OLD, NEW) for use in program.uses_of(name) for call in calls_through(program, use)]
    return list(dict.fromkeys([*program.calls_to(OLD), *program.calls_to(NEW), *handed_on]))


@remembered
def third_values(program: Program) -> list[Third]:
    connections = all_connections(program)
    if not connections:
        return []
    found = []
    for module in dict.fromkeys([*client_modules(program), *map(module_of, connections)]):
        targets: list[ast.Tuple | ast.List] = [*module.nodes(ast.Tuple), *module.nodes(ast.List)]
        for target in targets:
            if not is_load(target) and (len(target.elts) == 3 or _counts_from_the_end(target)):
                found.append(Third(target.elts[-1], _makers(program, target, connections)))
        for index in module.nodes(ast.Subscript):
            if isinstance(index.slice, INDEXES) and ast.unparse(index.slice) in ("2", "-1", ":-1"):
                found.append(Third(index, _makers(program, index.value, connections)))
    return [third for third in found if third.connections]


def _counts_from_the_end(target: ast.AST | None) -> bool:
    """As in `*streams, _`, which would lose a stream if there were only two values."""
    return isinstance(target, ast.Tuple | ast.List) and len(target.elts) == 2 and type(target.elts[0]) is ast.Starred


def _makers(program: Program, streams: ast.expr, connections: list[ast.Call]) -> list[ast.Call]:
    values = program.origins_of_kind(streams, _may_be_streams)
    sites = {value.site for value in values if isinstance(value, Row)}
    source = streams if is_load(streams) else _source(streams)
    return [call for call in connections if call in sites or source in streams_of(program, call)]


def _source(target: ast.expr) -> ast.AST | None:
    return target if isinstance(parent(target), ast.withitem) else assigned_value(target)


@remembered
def streams_of(program: Program, connection: ast.Call) -> list[ast.expr]:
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
    uses_of_all = [use for use in streams_of(program, call) if is_load(use) and not assigned_targets(use)]
    picking = [use for use in uses_of_all if not _ignores_items(use)]
    return bool(picking) and all(map(_takes_only_streams, picking))


def _ignores_items(values: ast.expr) -> bool:
    """It asks whether there is a connection, or is meant for another object that has the same name."""
    holder, call = parent(values), call_taking(values)
    if isinstance(holder, ast.Attribute):
        return not hasattr(tuple, holder.attr)
    if isinstance(holder, ast.Compare):
        return all(map(is_none, holder.comparators))
    if call:
        return last_name(call.func) == "hasattr"
    return isinstance(holder, ast.UnaryOp) or getattr(holder, "test", None) is values


def _takes_only_streams(values: ast.expr) -> bool:
    index = parent(values)
    return isinstance(index, ast.Subscript) and ast.unparse(index.slice) in ("0", "1", ":2", "0:2")


def _is_read(program: Program, third: ast.expr) -> bool:
    if _counts_from_the_end(parent(third)):
        return True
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
