"""Where a project connects to a server over HTTP."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    FUNCTIONS,
    Module,
    Program,
    argument,
    call_taking,
    dotted_strings,
    function_of,
    module_of,
    regex,
    remembered,
    statement_of,
    walk,
)

from .. import sdk

SSE, OLD, NEW = sdk.HTTP_TRANSPORTS
EVENT_LIMIT = "64 * 1024 * 1024"
CHECKS_CALLS = regex(r"^assert_.*(with|call|calls|await|awaits)$|_args|mock_calls|side_effect")
CLIENT = "mcp.client.client.Client"


@remembered
def probed_connections(program: Program) -> list[ast.Call]:
    """The calls of a transport that was looked up by its name, which show in their `http_client=`."""
    if all(module_of(text).is_test for text in program.strings("streamable_http_client")):
        return []
    calls = [call_taking(given.value) for given in program.keywords("http_client")]
    probing = {module_of(text) for text in program.strings("streamable_http_client")}
    return [call for call in calls if call and module_of(call) in probing and _callee_is_open(program, call)]


def _callee_is_open(program: Program, call: ast.Call) -> bool:
    if call in program.calls_to(NEW):
        return False
    return NEW in program.symbols(call.func) or program.is_unknown(call.func)


@remembered
def http_connections(program: Program) -> set[ast.AST]:
    found: set[ast.AST] = {use for name in sdk.HTTP_TRANSPORTS for use in program.uses_of(name)}
    found.update(call.func for call in probed_connections(program))
    found.update(call.func for call in program.calls_to(CLIENT) if _may_take_url(program, call))
    return found


def _may_take_url(program: Program, call: ast.Call) -> bool:
    server = argument(call, "server", 0)
    if not server or isinstance(server, ast.Call) or module_of(call).is_test:
        return False
    return not program.is_instance(server, sdk.SERVER, sdk.LOWLEVEL, "mcp.client.stdio.StdioServerParameters")


def connects_over_http(program: Program, module: Module) -> bool:
    """Whether this file can be concerned. What only tests connect to does not concern the product."""
    return any(module.is_test or not module_of(use).is_test for use in http_connections(program))


@remembered
def patches_of(program: Program, name: str) -> list[ast.Constant]:
    """The strings by which tests replace a function."""
    found: list[ast.Constant] = []
    for module in program.mentioning(name):
        if module.is_test:
            found += module.strings.get(name, ())
            found += [text for text in dotted_strings(module, name) if str(text.value).endswith(f".{name}")]
    return found


def minds_arguments(target: ast.Constant) -> bool:
    """Whether the test that patches a function may notice a change in its arguments."""
    patch, test = call_taking(target), statement_of(target)
    if not isinstance(test, FUNCTIONS):
        test = function_of(target) or test
    if not patch or not isinstance(test, FUNCTIONS) or not test.name.startswith("test"):
        return True
    if patch.args[-1:] != [target] or any(given.arg != "return_value" for given in patch.keywords):
        return True
    return any(isinstance(node, ast.Attribute) and CHECKS_CALLS.search(node.attr) for node in walk(test))
