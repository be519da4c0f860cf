"""Calling and overriding the server's own methods."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    FunctionNode,
    History,
    Program,
    Replace,
    argument,
    assigned_targets,
    call_of,
    call_taking,
    copy,
    fresh_name,
    function_of,
    helper,
    imported,
    is_plain,
    is_super,
    keyword,
    last_name,
    onward,
    operand,
    own_nodes,
    parent,
    reach,
    reaching,
    resolved,
    rule,
    unpacked,
)

from .. import sdk
from ..usage.common_names import ANY, CONTEXT
from ..usage.early_releases import STRUCTURED_SINCE, runs_before
from ..usage.handlers import context_parameter, handlers
from ..usage.http_usage import METHODS
from ..usage.samples import SERVER
from ..usage.servers import servers, servers_of
from ..usage.tracking import tracking
from .get_context import GET_CONTEXT

TAKE_CONTEXT = {"call_tool": 2, "read_resource": 1, "get_prompt": 2}
TOOL_OUTPUT = helper(
    "tool_output",
    f'''
    def tool_output(result: {ANY}) -> {ANY}:
        """A tool's content, paired with its structured content if it has any."""
        if result.is_error:
            return result
        if result.structured_content is None:
            return result.content
        return result.content, result.structured_content
    ''',
)


RESULT = imported("mcp.types", "CallToolResult")
TOOL_RESULT = helper(
    "tool_result",
    f'''
    def tool_result(output: {ANY}) -> {RESULT}:
        """The result for content, structured content, or a pair of both."""
        if isinstance(output, {RESULT}):
            return output
        if isinstance(output, dict):
            text = {imported("json")}.dumps(output, indent=2)
            output = [{imported("mcp.types", "TextContent")}(type="text", text=text)], output
        content, structured = output if isinstance(output, tuple) else (output, None)
        return {RESULT}(content=list(content), structured_content=structured)
    ''',
)


def _in_override(call: ast.Call) -> bool:
    return getattr(function_of(call), "name", "") == last_name(call.func) and is_super(
        getattr(call.func, "value", call)
    )


def _expects_old_shape(program: Program, result: ast.expr) -> bool:
    """False only if all that happens to the result works on a `CallToolResult`."""
    for use in onward(program, result):
        holder, taker = parent(use), call_taking(use)
        if taker and last_name(taker.func).startswith(("tool_output", "tool_result")):
            return False
        handed_on = len(onward(program, use)) > 1 or (
            assigned_targets(use) and all(isinstance(each, ast.Name) for each in assigned_targets(use))
        )
        tested = isinstance(holder, ast.Compare) and isinstance(holder.ops[0], ast.Is | ast.IsNot)
        passed_through = (
            isinstance(holder, ast.Return)
            and getattr(function_of(holder), "name", "") == "call_tool"
            and isinstance(parent(function_of(holder) or holder), ast.ClassDef)
        )
        if not (handed_on or tested or passed_through or isinstance(holder, ast.Attribute | ast.Expr | ast.Assert)):
            return True
    return False


def _has_no_schema(program: Program, call: ast.Call) -> bool:
    name = argument(call, "name", 0)
    wanted = (program.constants(name) if name else None) or {None}
    tools = [
        function
        for each in handlers(program)
        for function in each.functions
        if each.kind == "tool" and not keyword(each.registration, "name") and getattr(function, "name", "") in wanted
    ]
    return len(tools) == len(wanted) and not any(getattr(each, "returns", None) for each in tools)


@rule(
    "direct-call-tool",
    before=SERVER
    + '@mcp.tool()\ndef tide():\n    return "high"\n\nasync def first():\n    return (await mcp.call_tool("tide", {}))[0].text',
    after='async def first():\n    return (await mcp.call_tool("tide", {})).content[0].text',
    history=History.FROM_V1,
)
def direct_call_tool(program: Program) -> Iterator[Finding]:
    """`await server.call_tool(...)` returns a `CallToolResult`.

    It was a list of content, or a pair of content and structured content if the tool had an output schema.
    """
    made = [
        call
        for access in program.attributes("call_tool")
        if (call := call_of(access))
        and (program.is_instance(access.value, sdk.SERVER) or program.is_member(access, sdk.SERVER))
    ]
    converted = [
        each
        for cls, name in ((sdk.TOOL_MANAGER, "call_tool"), ("mcp.server.fastmcp.tools.base.Tool", "run"))
        for each in (program.method_calls(cls, name) if program.mentioning("convert_result") else ())
        if (given := keyword(each, "convert_result")) and program.constants(given.value) != {False}
    ]
    converted += program.method_calls("mcp.server.fastmcp.utilities.func_metadata.FuncMetadata", "convert_result")
    for call in (*made, *converted):
        result = resolved(program, call)
        is_ready = (result is not call or last_name(call.func) == "convert_result") and all(
            program.constants(each.value) == {True} for each in call.keywords if each.arg == "convert_result"
        )
        if not _expects_old_shape(program, result):
            continue
        message = "On v2 this returns a `CallToolResult`, not a list or a pair."
        code = (
            f"{operand(result)}.content"
            if _has_no_schema(program, call) or runs_before(program, call, STRUCTURED_SINCE)
            else f"{TOOL_OUTPUT}({copy(result)})"
        )
        yield Finding(
            call,
            message,
            "Use its `.content` and `.structured_content`.",
            [Replace(result, code)] * is_ready,
        )


@rule(
    "nested-call-context",
    before="from mcp.server.fastmcp import Context\n"
    + SERVER
    + '@mcp.tool()\nasync def again(ctx: Context):\n    await mcp.call_tool("again", {})',
    after='await mcp.call_tool("again", {}, context=ctx)',
    history=History.FROM_V1,
)
def nested_call_context(program: Program) -> Iterator[Finding]:
    """A handler that is called through the server, from another handler, no longer inherits the request.

    Its `ctx` raises when it is used, unless the caller passes its own.
    """
    nested = [
        call
        for name, position in TAKE_CONTEXT.items()
        for call in program.method_calls(sdk.SERVER, name)
        if not argument(call, "context", position) and not unpacked(call) and not _in_override(call)
    ]
    functions = [function for each in handlers(program) for function in each.functions] if nested else []
    if not any(context_parameter(program, each) for each in functions) and not program.members(
        sdk.SERVER, "get_context"
    ):
        return
    in_request = set(reach(program, *functions))
    for call in nested:
        if (function := function_of(call)) and function in in_request and isinstance(call.func, ast.Attribute):
            own, server = context_parameter(program, function), call.func.value
            edits: list[Edit] = [AddItem(call, f"context={own.arg}")] if own else []
            if not own and is_plain(server):
                edits = [
                    AddItem(call, f"context={GET_CONTEXT}({copy(server)})"),
                    *tracking(program, servers_of(program, server)),
                ]
            yield Finding(
                call, "On v2 the handler that this runs gets a context without a request.", "Pass `context=ctx`.", edits
            )


@rule(
    "manager-context",
    before=SERVER + 'async def test():\n    await mcp._tool_manager.call_tool("tide", {})',
    after='await mcp._tool_manager.call_tool("tide", {}, context=None)',
)
def manager_context(program: Program) -> Iterator[Finding]:
    """The managers, tools, prompts and templates now require `context`, and prompts their `arguments`. Both used to default to None."""
    has_managers = program.uses_of(sdk.SERVER) or any(map(program.mentioning, ("fastmcp", "mcpserver")))
    for cls, name, required in _now_required() if has_managers else ():
        for call in (each for each in program.method_calls(cls, name) if not unpacked(each)):
            if missing := [each for each, position in required.items() if not argument(call, each, position)]:
                given = ", ".join(f"{each}=None" for each in missing)
                message = f"On v2 `{name}` requires {' and '.join(f'`{each}`' for each in missing)}."
                yield Finding(call, message, f"Pass `{given}`.", [AddItem(call, f"{each}=None") for each in missing])


@cache
def _now_required() -> list[tuple[str, str, dict[str, int]]]:
    """Class, method, and the position of each parameter that lost its default."""
    found = []
    for cls, description in sdk.facts("v1")["classes"].items():
        for name, old in description["members"].items() if ".fastmcp." in cls else ():
            new = sdk.v2().signature(cls, name)
            if new and (
                lost := [each for each in new["required"] if each in old["parameters"] and each not in old["required"]]
            ):
                found.append((cls, name, {each: list(new["parameters"]).index(each) for each in lost}))
    return found


@rule(
    "override-signature",
    before="from mcp.server.fastmcp import FastMCP\n\nclass Audited(FastMCP):\n    async def call_tool(self, name, arguments):\n        return await super().call_tool(name, arguments)",
    after="async def call_tool(self, name, arguments, context: Context | None = None):\n    return await super().call_tool(name, arguments, context=context)",
)
def override_signature(program: Program) -> Iterator[Finding]:
    """v2 passes more arguments to methods that subclasses override.

    `call_tool`, `read_resource` and `get_prompt` get the context, and the HTTP methods get their settings.
    An override with the old signature fails every request.
    """
    for server in servers(program):
        for name, position in TAKE_CONTEXT.items():
            for method in server.overrides(name):
                if len(method.args.args) <= position + 1 and not method.args.vararg:
                    yield Finding(
                        method,
                        "v2 passes the context to this method too.",
                        "Take `context=None`, and pass it on.",
                        _with_context(program, method),
                    )
        for method in (each for name in METHODS for each in server.overrides(name)):
            if not method.args.kwarg and not method.args.kwonlyargs:
                options = fresh_name("options", method.body[0])
                edits = [
                    AddItem(method, f"**{options}: {ANY}"),
                    *(AddItem(each, f"**{options}") for each in _super_calls(method)),
                ]
                yield Finding(
                    method,
                    "v2 passes the HTTP settings to this method.",
                    "Take `**options`, and pass them on.",
                    edits if _super_calls(method) else edits[:1],
                )


def _super_calls(method: FunctionNode) -> list[ast.Call]:
    return [each for each in ast.walk(method) if isinstance(each, ast.Call) and _in_override(each)]


def _with_context(program: Program, method: FunctionNode) -> list[Edit]:
    name = fresh_name("context", method.body[0])
    edits: list[Edit] = [AddItem(method, f"{name}: {CONTEXT} | None = None", before=method.args.kwarg)]
    edits += [AddItem(each, f"context={name}") for each in _super_calls(method)]
    if method.name == "call_tool":
        edits += [Replace(each, f"{TOOL_RESULT}({copy(each)})") for each in _own_results(program, method)]
        edits += [Replace(method.returns, ANY)] if method.returns else []
    return [] if method.args.kwonlyargs else edits


def _own_results(program: Program, method: FunctionNode) -> list[ast.expr]:
    """What an override of `call_tool` returns in v1's shapes, rather than passing on the SDK's result."""
    results = (resolved(program, each) for each in _super_calls(method))
    passed_on = onward(program, *(each for each in results if not _expects_old_shape(program, each)))
    returned = (each.value for each in own_nodes(method) if isinstance(each, ast.Return) and each.value)
    return [
        each
        for each in returned
        if each not in passed_on or len(reaching(each) if isinstance(each, ast.Name) else "") > 1
    ]
