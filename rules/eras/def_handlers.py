"""The handlers that v2 runs on worker threads."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    FUNCTIONS,
    Callable,
    Program,
    call_taking,
    function_of,
    own_nodes,
    remembered,
    walk,
    wrappers,
)

from ..usage.handlers import Handler, handlers


@remembered
def plain_functions(program: Program) -> list[tuple[Handler, Callable]]:
    """The handlers that v2 would send to a thread."""
    found: list[tuple[Handler, Callable]] = []
    for handler in handlers(program):
        if handler.kind == "completion" or is_wrapped_for_loop(program, handler):
            continue
        for function in handler.functions:
            if isinstance(function, ast.AsyncFunctionDef):
                continue
            if not _keep_to_loop(program, wrappers(program, function)):
                found.append((handler, function))
    return found


def is_wrapped_for_loop(program: Program, handler: Handler) -> bool:
    """`add_tool(wrapping(function))` or `@wrapping(server.tool())`."""
    wrapping = call_taking(handler.registration) or handler.given
    if not isinstance(wrapping, ast.Call):
        return False
    if any("async" in name.rpartition(".")[2] for name in program.symbols(wrapping.func)):
        return True
    makers = program.functions(wrapping.func)
    if wrapping is not handler.given:
        calls = (node for maker in makers for node in walk(maker) if isinstance(node, ast.Call))
        called = [function for call in calls for function in program.functions(call.func)]
        makers = [*makers, *(function for function in called if not function_of(function))]
    inner = (node for maker in makers for node in walk(maker) if node is not maker)
    return _keep_to_loop(program, [node for node in inner if isinstance(node, FUNCTIONS)])


def _keep_to_loop(program: Program, inner: list[Callable]) -> bool:
    """Whether one of these wrappers runs on the loop. A decorator with one of each kind picks the `def` for a `def`."""
    plain = {function_of(wrapper) for wrapper in inner if isinstance(wrapper, ast.FunctionDef) and wrapper.args.kwarg}
    if any(isinstance(wrapper, ast.AsyncFunctionDef) and function_of(wrapper) not in plain for wrapper in inner):
        return True
    calls = (node for wrapper in inner for node in own_nodes(wrapper) if isinstance(node, ast.Call))
    return any("anyio.from_thread.run_sync" in program.symbols(call.func) for call in calls)
