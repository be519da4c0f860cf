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
    block,
    call_of,
    copy,
    default_of,
    fresh_name,
    function_of,
    helper,
    imported,
    is_plain,
    is_super,
    module_of,
    parameters,
    parent,
    rule,
)

from .. import sdk
from ..usage.common_names import ANY, CONTEXT
from ..usage.current_request import REQUEST_CTX
from ..usage.evidence import accesses
from ..usage.handlers import context_parameter, only_the_server_calls, registrations_of
from ..usage.samples import IMPORT
from ..usage.servers import extend, servers_of
from ..usage.tracking import tracking

GET_CONTEXT = helper(
    "get_context",
    f'''
    def get_context(server: {imported("mcp.server.mcpserver", "MCPServer")}[{ANY}]) -> {CONTEXT}[{ANY}, {ANY}]:
        """The context of the request that is being handled."""
        return {CONTEXT}(request_context={REQUEST_CTX}.get(None), mcp_server=server)
    ''',
)
AS_METHOD = block(f"""
    def get_context(self) -> {CONTEXT}[{ANY}, {ANY}]:
        return {CONTEXT}(request_context={REQUEST_CTX}.get(None), mcp_server=self)
""")


@rule(
    "get-context",
    before=IMPORT + 'mcp = FastMCP("tides")\n\n@mcp.tool()\ndef who() -> str:\n    return mcp.get_context().request_id',
    after='mcp = MCPServer("tides")\n\n@mcp.tool()\ndef who(ctx: Context) -> str:\n    return ctx.request_id',
    covers={sdk.SERVER: ["get_context"]},
)
def get_context(program: Program) -> Iterator[Finding]:
    """`server.get_context()` is gone.

    A handler that only the server calls gets a `Context` parameter. Helpers, static resources and handlers
    with direct callers keep their signatures: a middleware stores the request in a context variable for them.
    """
    found = [
        each
        for each in accesses(program, "get_context", sdk.SERVER)
        if not any(s.overrides("get_context") for s in servers_of(program, each.receiver))
    ]
    # Tests that patch the method, and code that hands it on, need it to stay a method.
    patched = any(
        text.endswith(".get_context")
        for module in program.mentioning("get_context")
        if module.is_test
        for text in module.strings
    )
    as_method = patched or any(not call_of(each.node) or module_of(each.node).is_test for each in found)
    for access in found:
        call, owners = call_of(access.node), servers_of(program, access.receiver)
        function = function_of(access.node)
        if (
            call
            and function
            and not as_method
            and is_plain(access.receiver)
            and _can_receive_context(program, function)
        ):
            edits = _use_parameter(program, function, call)
        elif not owners:
            edits = []
        elif call and not as_method:
            edits = [Replace(call, f"{GET_CONTEXT}({'self' if is_super(access.receiver) else copy(access.receiver)})")]
            edits += tracking(program, owners)
        else:
            edits = [edit for server in owners for edit in extend(program, server, AS_METHOD)]
            edits += tracking(program, owners)
        yield access.finding(
            "`get_context()` does not exist on v2.",
            "Take a `ctx: Context` parameter in the handler, and pass it on.",
            edits,
        )


def _can_receive_context(program: Program, function: FunctionNode) -> bool:
    registered = registrations_of(program).get(function, [])
    injected = all(
        each.kind in ("tool", "prompt") or any("{" in uri for uri in each.uri(program)) for each in registered
    )
    return (
        injected
        and only_the_server_calls(program, function)
        and not function.args.vararg
        and not function.args.posonlyargs
    )


def _use_parameter(program: Program, function: FunctionNode, call: ast.Call) -> list[Edit]:
    existing = context_parameter(program, function)
    holders = [target for each in ast.walk(function) if _is_get_context(each) for target in assigned_targets(each)]
    sole = [
        each
        for each in holders
        if isinstance(each, ast.Name) and bindings(each.id, each) == [each] and function_of(each) is function
    ]
    name = existing.arg if existing else sole[0].id if sole else fresh_name("ctx", function.body[0])
    edits: list[Edit] = []
    if not existing:
        defaulted = next((each for each in function.args.args if default_of(function, each)), None)
        last = parameters(function)[-1] if function.args.kwonlyargs else None
        edits.append(
            AddItem(
                function, f"{name}: {CONTEXT}", before=function.args.kwarg if last else defaulted or function.args.kwarg
            )
        )
    statement = parent(call)
    if (
        statement
        and [getattr(each, "id", "") for each in assigned_targets(call)] == [name]
        and isinstance(statement, ast.stmt)
    ):
        return [*edits, Remove(statement)]
    return [*edits, Replace(call, name)]


def _is_get_context(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Call)
        and isinstance(node.func, ast.Attribute)
        and node.func.attr == "get_context"
        and not node.args
    )
