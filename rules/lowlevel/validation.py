"""Tool handlers that were written for v2 by hand, and so check no arguments."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Callable,
    Edit,
    Finding,
    Program,
    Severity,
    bindings,
    last_name,
    module_of,
    own_nodes,
    parameters,
    reach,
    regex,
    rule,
    takes_self,
    unpacked,
)

from ..templates import template
from ..usage.registrations import served
from .construction import IMPORT

CHECKS = regex(r"validate|Validator$|^iter_errors$|^is_valid$|^parse_obj$")
SCHEMA_WORDS = ("properties", "required", "model_json_schema")


@rule(
    "lowlevel-validation",
    before=IMPORT + 'SCHEMA = {"type": "object", "required": ["port"]}\n\n'
    'async def list_tools(ctx, params):\n    return ListToolsResult(tools=[Tool(name="tide", input_schema=SCHEMA)])\n\n'
    "async def call_tool(ctx, params):\n    return tide(**params.arguments)\n\n"
    'server = Server("tides", version="1", on_list_tools=list_tools, on_call_tool=call_tool)',
    after="try:\n    check_arguments(params, await list_tools(ctx, None))\nexcept ValueError as invalid:\n"
    '    return CallToolResult(content=[TextContent(type="text", text=str(invalid))], is_error=True)',
    severity=Severity.WARNING,
)
def lowlevel_validation(program: Program) -> Iterator[Finding]:
    """v2's low-level server does not check a tool's arguments against its input schema, as v1 did from 1.10 on.

    A missing argument or one of the wrong type reaches the handler, where `"false"` counts as true. This is reported
    for a handler that reads the arguments, if nothing that it calls validates or hands them to another server.
    """
    handlers = [handler for handler in served(program) if handler.method == "tools/call"]
    if not handlers or not _declares_schemas(program):
        return
    for function in dict.fromkeys(function for handler in handlers for function in handler.functions):
        if module_of(function).is_test or not _takes_unchecked_arguments(program, function):
            continue
        message = "On v2 nothing checks these arguments against the tool's input schema, as v1 did."
        advice = "Validate them with `jsonschema.validate` or a pydantic model."
        yield Finding(parameters(function)[-1], message, advice, _checking(program, function), safe=False)


def _declares_schemas(program: Program) -> bool:
    if not any(handler.method == "tools/list" for handler in served(program)):
        return False
    return any(not module.is_test for word in SCHEMA_WORDS for module in program.mentioning(word))


def _takes_unchecked_arguments(program: Program, function: Callable) -> bool:
    nodes = [node for reached in reach(program, function) for node in own_nodes(reached)]
    if not parameters(function) or not any(last_name(node) == "arguments" for node in nodes):
        return False
    return not any(_may_check(program, node) for node in nodes if isinstance(node, ast.Call))


def _may_check(program: Program, call: ast.Call) -> bool:
    name = last_name(call.func)
    # The project's own `validate_path` checks one value. It is followed like any other call.
    if not program.functions(call.func) and (name == "call_tool" or CHECKS.search(name)):
        return True
    is_model = any("pydantic.BaseModel" in program.classes_of(value) for value in program.values(call))
    return bool(unpacked(call)) and (is_model or "model" in name.lower())


def _checking(program: Program, function: Callable) -> list[Edit]:
    """Only where the handler can call the one function that lists the tools by its name."""
    from .signatures import at_the_start, reads_of, type_

    listers = [lister for other in served(program) if other.method == "tools/list" for lister in other.functions]
    if not isinstance(function, ast.AsyncFunctionDef) or takes_self(function) or len(parameters(function)) != 2:
        return []
    if len(listers) != 1 or not isinstance(listers[0], ast.AsyncFunctionDef):
        return []
    if bindings(listers[0].name, function.body[0]) != listers or bindings("invalid", function.body[0]):
        return []
    ctx, params = parameters(function)
    given = f"{type_('PaginatedRequestParams')}()" if any(map(reads_of, parameters(listers[0])[1:])) else "None"
    listing = f"await {listers[0].name}({ctx.arg}, {given})"
    return at_the_start(function, [template("lowlevel").body("checking", PARAMS=params.arg, LISTING=listing)])
