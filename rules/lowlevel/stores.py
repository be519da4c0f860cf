"""Functions of a whole request that the project puts into the table. They become handlers `(ctx, params)`."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    AddItem,
    Edit,
    FunctionNode,
    InsertAfter,
    Program,
    Remove,
    Replace,
    assigned_value,
    bindings,
    block_of,
    call_of,
    call_taking,
    copy,
    fresh_name,
    imported,
    is_load,
    last_name,
    parent,
    remembered,
    scope_of,
    statement_of,
    uses,
)

from ..usage.registrations import Endpoint
from . import errors
from .adapters import definition
from .current import context_reads
from .lookups import Use, is_looked_up, table_uses, variable_reads
from .shapes import returns
from .signatures import (
    adding,
    from_request,
    gap_at,
    has_plain_parameters,
    in_loop,
    new_head,
    parameter_for,
    references_to,
    type_,
)


@remembered
def stored_functions(program: Program) -> dict[ast.AST, FunctionNode]:
    """By the store's target: the functions that go nowhere else, so that their signature can change."""
    found: dict[ast.AST, FunctionNode] = {}
    for store in table_uses(program, "store"):
        value = assigned_value(store.node)
        candidates = bindings(value.id, value) if isinstance(value, ast.Name) else []
        function = candidates[0] if len(candidates) == 1 else None
        if not isinstance(function, ast.AsyncFunctionDef) or function.decorator_list:
            continue
        if not has_plain_parameters(function) or len(function.args.args) != 1:
            continue
        if all(place is value or _is_marking(place) for place in references_to(program, function)):
            found[store.node] = function
    return found


def _is_marking(place: ast.AST) -> bool:
    """`wrapper.installed = True`."""
    holder, call = parent(place), call_taking(place)
    if call:
        return last_name(call.func) == "setattr" and call.args[0] is place
    return isinstance(holder, ast.Attribute) and not is_load(holder)


@remembered
def forwarded_calls(program: Program) -> dict[ast.AST | None, FunctionNode]:
    """The calls by which such a function hands its own request to a handler from the table."""
    found: dict[ast.AST | None, FunctionNode] = {}
    functions = list(stored_functions(program).values())
    for lookup in table_uses(program, "index", "get"):
        for read in variable_reads(program, lookup.node) or ():
            call, function = call_of(read), scope_of(read)
            if not call or call.keywords or not isinstance(function, ast.AsyncFunctionDef) or function not in functions:
                continue
            if [ast.unparse(given) for given in call.args] == [function.args.args[0].arg]:
                found[call] = function
    return found


def store_edits(program: Program, store: Use, server: str) -> list[Edit] | None:
    statement, value, endpoint = statement_of(store.node), assigned_value(store.node), store.endpoint
    if value is None or endpoint is None:
        return None
    function = stored_functions(program).get(store.node)
    failing = _failing(program, store, endpoint, value)
    boundary = "\n" + errors.boundary(server, failing.classes) if failing.classes else ""
    if function:
        registering = Replace(statement, adding(server, endpoint, function.name) + boundary)
        return [registering, *_as_handler(program, function, endpoint), *failing.edits]
    if in_loop(statement) or isinstance(scope_of(statement), ast.ClassDef):
        return None
    gap, suffix = gap_at(statement), endpoint.name.replace("/", "_").lower()
    # A store may be undone further down, so each one gets names of its own.
    earlier = [other for other in table_uses(program, "store") if scope_of(other.node) is scope_of(statement)]
    number = [other.node for other in earlier if other.endpoint == endpoint].index(store.node)
    suffix += f"_{number + 1}" if number else ""
    name, callee, code = fresh_name(f"on_{suffix}", statement), copy(value), gap
    if not isinstance(value, ast.Name) or len(bindings(value.id, value)) > 1 or value.id in ("params", "_ctx"):
        callee = fresh_name(f"answer_{suffix}", statement)
        code = f"{callee} = {copy(value)}\n{gap}"
    result = "None" if endpoint.name.startswith("notifications/") else imported("mcp.server.context", "HandlerResult")
    code += definition(name, endpoint, result, f"return await {callee}({type_(endpoint.request)}(params=params))")
    return [InsertAfter(statement, f"{code}\n{gap}{adding(server, endpoint, name)}{boundary}"), Remove(statement)]


def _failing(program: Program, store: Use, endpoint: Endpoint, value: ast.expr) -> errors.Failing:
    if endpoint.name.startswith("notifications/"):
        return errors.Failing([], [])
    may_rewrite = store.node in stored_functions(program) and not is_looked_up(program, endpoint)
    return errors.failing(program, program.functions(value), store.node, may_rewrite)


def _as_handler(program: Program, function: FunctionNode, endpoint: Endpoint) -> list[Edit]:
    calls = [
        call for call, owner in forwarded_calls(program).items() if owner is function and isinstance(call, ast.Call)
    ]
    ctx = parameter_for(function, "ctx", context_reads(program, function), needed=bool(calls))
    params = from_request(function, endpoint, [call.args[0] for call in calls])
    edits = [*new_head(function, endpoint, ctx.name, params.name), *ctx.edits, *params.edits]
    for call in calls:
        edits += [Replace(call.func, f"{copy(call.func)}.handler"), AddItem(call, ctx.name, before=call.args[0])]
    for statement in returns(function):
        edits += _returning_directly(program, statement)
    return edits


def _returning_directly(program: Program, statement: ast.Return) -> list[Edit]:
    """For `result = ...` and then `return ServerResult(result)`, whose wrapper goes, so that the variable can too."""
    wrapped, block = statement.value, block_of(statement)
    if not isinstance(wrapped, ast.Call) or program.symbols(wrapped.func) != {"mcp.types.ServerResult"}:
        return []
    before = block[block.index(statement) - 1]
    if not isinstance(before, ast.Assign) or not isinstance(before.targets[0], ast.Name):
        return []
    if len(before.targets) > 1 or uses(before.targets[0].id, before) != wrapped.args:
        return []
    return [Replace(before, f"return {copy(before.value)}"), Remove(statement)]
