"""Calls that run a tool through its manager, and so miss the server's boundary."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Edit,
    Failure,
    Program,
    Replace,
    copy,
    expectations_around,
    function_of,
    handlers_around,
    keyword,
    module_of,
    parent,
    remembered,
    resolved,
)

from .. import sdk
from ..usage.evidence import is_from_v1
from ..usage.handlers import tools_run_by
from ..usage.servers import servers
from .error_boundary import left_to_boundary
from .expected_text import is_expected_in
from .lost_text import hidden_failures, is_protocol_error

TOOL = "mcp.server.fastmcp.tools.base.Tool"


@remembered
def calls_that_lose_text(program: Program) -> dict[ast.Call, list[Edit]]:
    """Those whose callers read a message that only the boundary shows, each with its fix if it has one."""
    if not program.mentioning("_tool_manager"):
        return {}
    left = {failure for server in servers(program) for failure in left_to_boundary(program, server, "tool")}
    left = {failure for failure in left if not is_protocol_error(program, failure)}
    if not left:
        return {}
    found = {}
    for call in (*program.method_calls(sdk.TOOL_MANAGER, "call_tool"), *program.method_calls(TOOL, "run")):
        if is_from_v1(program, call) and _reads_text(program, call, left):
            found[call] = _through_the_server(program, call)
    return found


def _reads_text(program: Program, call: ast.Call, left: set[Failure]) -> bool:
    if not module_of(call).is_test:
        return any(handler.name for handler in handlers_around(call)) and bool(_possible(program, call, left))
    function = function_of(call)
    sites: list[ast.AST] = [call]
    if function and not function.name.startswith("test"):
        sites += [reference for reference, _ in program.references(function)]
    guarded = (site for site in sites if any(expectations_around(site)) or any(handlers_around(site)))
    tests = [test for test in map(function_of, guarded) if test]
    possible = _possible(program, call, left) if tests else set()
    return any(is_expected_in(program, failure, test) for test in tests for failure in possible)


def _possible(program: Program, call: ast.Call, left: set[Failure]) -> set[Failure]:
    tools = tools_run_by(program, call)
    if not tools:
        return left
    functions = tuple(function for tool in tools for function in tool.functions)
    return left.intersection(hidden_failures(program, "tool", functions))


def _through_the_server(program: Program, call: ast.Call) -> list[Edit]:
    """The server's method gives another kind of result, so it only serves where that is dropped."""
    manager = getattr(call.func, "value", None)
    is_dropped = isinstance(parent(resolved(program, call)), ast.Expr)
    if not isinstance(manager, ast.Attribute) or manager.attr != "_tool_manager" or not is_dropped:
        return []
    return [] if keyword(call, "convert_result") else [Replace(manager, copy(manager.value))]
