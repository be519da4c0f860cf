"""Calling the server's own methods, and those of its managers."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    History,
    Program,
    argument,
    function_of,
    is_plain,
    remembered,
    rule,
    unpacked,
)

from .. import sdk
from ..usage.common_names import CONTEXT
from ..usage.handlers import Handler, context_parameter, handlers, reached_by_handlers, tools_run_by
from ..usage.samples import SERVER
from ..usage.servers import servers_of
from ..usage.tracking import tracking
from .get_context import ambient_context
from .overrides import TAKE_CONTEXT, is_super_call
from .result_edits import rewrites


@rule(
    "direct-call-tool",
    before=SERVER
    + '@mcp.tool()\ndef tide():\n    return "high"\n\nasync def first():\n    return (await mcp.call_tool("tide", {}))[0].text',
    after='async def first():\n    return (await mcp.call_tool("tide", {})).content[0].text',
    history=History.FROM_V1,
    on_both="tool-calls",
    symptoms=[r"'CallToolResult' (object is not subscriptable|has no len)"],
)
def direct_call_tool(program: Program) -> Iterator[Finding]:
    """`await server.call_tool(...)` returns a `CallToolResult`.

    It was a list of content, or a pair of content and structured content if the tool had an output schema.
    """
    message = "On v2 this returns a `CallToolResult`, not a list or a pair."
    advice = "Use its `.content` and `.structured_content`."
    for flow, edits, _ in rewrites(program):
        if not flow.old_uses:
            continue
        more = f" The same goes for {len(flow.calls) - 1} more." if len(flow.calls) > 1 else ""
        yield Finding(flow.calls[0], message + more, advice, edits)


@rule(
    "nested-call-context",
    before="from mcp.server.fastmcp import Context\n"
    + SERVER
    + '@mcp.tool()\nasync def again(ctx: Context):\n    await mcp.call_tool("again", {})',
    after='await mcp.call_tool("again", {}, context=ctx)',
    history=History.FROM_V1,
    on_both="nested-call",
)
def nested_call_context(program: Program) -> Iterator[Finding]:
    """A handler that is called through the server, from another handler, no longer inherits the request.

    Its `ctx` raises when it is used, unless the caller passes its own.
    """
    for name, position in TAKE_CONTEXT.items():
        for call in program.method_calls(sdk.SERVER, name):
            if argument(call, "context", position) or unpacked(call) or is_super_call(call):
                continue
            if _may_use_context(program, call) and function_of(call) in _run_in_requests(program):
                message = "On v2 the handler that this runs gets a context without a request."
                yield Finding(call, message, "Pass `context=ctx`.", _passing_context(program, call))


@remembered
def _run_in_requests(program: Program) -> set[ast.AST]:
    return set(reached_by_handlers(program))


def _may_use_context(program: Program, call: ast.Call) -> bool:
    """Whether the handler that the call runs may look at its context."""
    tools = tools_run_by(program, call)
    if not tools:
        return _any_takes_context(program)
    return bool(program.members(sdk.SERVER, "get_context")) or any(_takes_context(program, tool) for tool in tools)


@remembered
def _any_takes_context(program: Program) -> bool:
    if program.members(sdk.SERVER, "get_context"):
        return True
    return any(_takes_context(program, handler) for handler in handlers(program))


def _takes_context(program: Program, handler: Handler) -> bool:
    if not handler.functions:
        return bool(program.uses_of(sdk.CONTEXT))
    return any(context_parameter(program, function) for function in handler.functions)


def _passing_context(program: Program, call: ast.Call) -> list[Edit]:
    function = function_of(call)
    if own := function and context_parameter(program, function):
        return [AddItem(call, f"context={own.arg}")]
    server = getattr(call.func, "value", None)
    if not server or not is_plain(server):
        return []
    return [AddItem(call, f"context={ambient_context(server)}"), *tracking(program, servers_of(program, server))]


@rule(
    "manager-context",
    before=SERVER + 'async def test():\n    await mcp._tool_manager.call_tool("tide", {})',
    after='await mcp._tool_manager.call_tool("tide", {}, context=Context())',
    on_both="no-context",
)
def manager_context(program: Program) -> Iterator[Finding]:
    """The managers, tools, prompts and templates now require `context`, and prompts their `arguments`.

    Both used to default to None. A handler that takes a context still gets that; for the others the fix passes an
    empty `Context`, as v2's types ask.
    """
    if not program.uses_of(sdk.SERVER) and not any(map(program.mentioning, ("fastmcp", "mcpserver"))):
        return
    for cls, name, required in _now_required():
        for call in program.method_calls(cls, name):
            from .past_the_server import calls_that_lose_text

            missing = [parameter for parameter, position in required.items() if not argument(call, parameter, position)]
            if not missing or unpacked(call) or calls_that_lose_text(program).get(call):
                continue
            listed = " and ".join(f"`{parameter}`" for parameter in missing)
            as_on_v1 = ", ".join(f"{parameter}=None" for parameter in missing)
            edits = [AddItem(call, f"{parameter}={_default(program, call, parameter)}") for parameter in missing]
            yield Finding(call, f"On v2 `{name}` requires {listed}.", f"Pass `{as_on_v1}`.", edits)


def _default(program: Program, call: ast.Call, parameter: str) -> str:
    if parameter != "context" or (program.uses_of(sdk.CONTEXT) and not handlers(program)):
        return "None"
    return "None" if _may_use_context(program, call) else f"{CONTEXT}()"


@cache
def _now_required() -> list[tuple[str, str, dict[str, int]]]:
    """Class, method, and the position of each parameter that lost its default."""
    found = []
    for cls, description in sdk.facts("v1")["classes"].items():
        if ".fastmcp." not in cls:
            continue
        for name, old in description["members"].items():
            new = sdk.v2().signature(cls, name)
            if not new:
                continue
            positions = {
                parameter: list(new["parameters"]).index(parameter)
                for parameter in new["required"]
                if parameter in old["parameters"] and parameter not in old["required"]
            }
            if positions:
                found.append((cls, name, positions))
    return found
