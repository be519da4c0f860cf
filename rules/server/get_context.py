"""`get_context()` is gone: the context now only arrives as a parameter."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    FunctionNode,
    Program,
    Remove,
    Replace,
    assigned_targets,
    bindings,
    call_of,
    copy,
    default_of,
    fresh_name,
    function_of,
    is_plain,
    is_super,
    parent,
    rule,
    walk,
)

from .. import sdk
from ..templates import template
from ..usage.evidence import Access
from ..usage.handlers import context_parameter, only_the_server_calls, registrations_of
from ..usage.samples import IMPORT
from ..usage.servers import servers_of
from ..usage.tracking import tracking
from .context_types import context_type
from .get_context_uses import must_stay_a_method, uses_of_get_context


@rule(
    "get-context",
    before=IMPORT
    + 'mcp = FastMCP("tides")\n\n@mcp.tool()\nasync def who() -> str:\n    return mcp.get_context().request_id',
    after='mcp = MCPServer("tides")\n\n@mcp.tool()\nasync def who(ctx: Context) -> str:\n    return ctx.request_id',
    covers={sdk.SERVER: ["get_context"]},
    on_both="current-request",
    symptoms=[r"'MCPServer' object has no attribute 'get_context'"],
)
def get_context(program: Program) -> Iterator[Finding]:
    """`server.get_context()` is gone.

    A handler that only the server calls gets a `Context` parameter. Helpers, static resources and handlers
    with direct callers keep their signatures: a middleware stores the request in a context variable for them.
    """
    for access in uses_of_get_context(program):
        advice = "Take a `ctx: Context` parameter in the handler, and pass it on."
        yield access.finding("`get_context()` does not exist on v2.", advice, _edits(program, access))


def _edits(program: Program, access: Access) -> list[Edit]:
    call, function = call_of(access.node), function_of(access.node)
    owners = servers_of(program, access.receiver)
    if must_stay_a_method(program) or not call:
        from .error_boundary import with_boundary

        edits = [edit for server in owners for edit in with_boundary(program, server)]
        return edits + tracking(program, owners)
    if function and is_plain(access.receiver) and _can_receive_context(program, function):
        return _use_parameter(program, function, call)
    if not owners:
        return []
    return [Replace(call, ambient_context(access.receiver)), *tracking(program, owners)]


def ambient_context(server: ast.expr) -> str:
    """Code for the context of the current request. The server needs `tracking`."""
    function = template("ambient_context").helper("get_context")
    return f"{function}({'self' if is_super(server) else copy(server)})"


def _can_receive_context(program: Program, function: FunctionNode) -> bool:
    if function.args.vararg or function.args.posonlyargs:
        return False
    for handler in registrations_of(program).get(function, []):
        if handler.kind not in ("tool", "prompt") and not any("{" in uri for uri in handler.uri(program)):
            return False
    return only_the_server_calls(program, function)


def _use_parameter(program: Program, function: FunctionNode, call: ast.Call) -> list[Edit]:
    existing = context_parameter(program, function)
    name = existing.arg if existing else _name_for_context(function)
    edits: list[Edit] = []
    if not existing:
        edits.append(AddItem(function, f"{name}: {context_type(function)}", before=_first_optional(function)))
    statement = parent(call)
    if isinstance(statement, ast.stmt) and [getattr(target, "id", "") for target in assigned_targets(call)] == [name]:
        return [*edits, Remove(statement)]
    return [*edits, Replace(call, name)]


def _name_for_context(function: FunctionNode) -> str:
    """That of a variable which holds nothing else, or a new one."""
    for call in filter(_is_get_context, walk(function)):
        for target in assigned_targets(call):
            if not isinstance(target, ast.Name) or function_of(target) is not function:
                continue
            if bindings(target.id, target) == [target]:
                return target.id
    return fresh_name("ctx", function.body[0])


def _first_optional(function: FunctionNode) -> ast.arg | None:
    """The parameter before which a new required one goes."""
    if function.args.kwonlyargs:
        return function.args.kwarg
    optional = (parameter for parameter in function.args.args if default_of(function, parameter))
    return next(optional, function.args.kwarg)


def _is_get_context(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Call)
        and isinstance(node.func, ast.Attribute)
        and node.func.attr == "get_context"
        and not node.args
    )
