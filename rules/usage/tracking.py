"""Making a high-level server remember the request that it is handling."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Callable,
    Edit,
    Object,
    Program,
    Replace,
    argument,
    call_taking,
    copy,
    keyword,
    last_name,
    module_of,
    nodes_in,
    onward,
    parameters,
    remembered,
    walk,
)

from .. import sdk
from .arguments import add_keyword
from .current_request import track_request
from .http_usage import servings
from .servers import Server

IN_MEMORY = (
    "mcp.shared.memory.create_connected_server_and_client_session",
    "mcp.client.client.Client",
    "fastmcp.Client",
)


def tracking(program: Program, owners: list[Server]) -> list[Edit]:
    """Install the middleware that remembers the current request."""
    constructions = [call for server in owners for call in server.constructions if _may_get_requests(program, call)]
    return [_track(call) for call in constructions if _reaches_sdk(program, call) and not _is_tracked(program, call)]


@remembered
def _may_get_requests(program: Program, construction: ast.Call) -> bool:
    """Many tests build a server only to take the tools out of it. No middleware runs there."""
    if not module_of(construction).is_test or not program.is_instance(construction, sdk.SERVER):
        return True
    for server in _served(program):
        sites = [value.site for value in program.origins(server) if isinstance(value, Object)]
        is_traced = bool(sites) and all(isinstance(site, ast.Call) for site in sites)
        if construction in sites or (module_of(server).is_test and not is_traced):
            return True
    takers = filter(None, map(call_taking, onward(program, construction)))
    return any(not program.functions(call.func) and last_name(call.func) != "isinstance" for call in takers)


@remembered
def _served(program: Program) -> list[ast.expr]:
    """The expressions whose server is started, or connected to in memory."""
    found = [serving.access.value for _, serving in servings(program)]
    found += [access.value for name in ("_mcp_server", "_lowlevel_server") for access in program.attributes(name)]
    for name in IN_MEMORY:
        found += filter(None, (argument(call, "server", 0) for call in program.calls_to(name)))
    return list(dict.fromkeys(found))


def _is_tracked(program: Program, construction: ast.Call) -> bool:
    """Whether one of its middlewares puts the request's context into a context variable."""
    given = keyword(construction, "middleware")
    names = nodes_in(given, ast.Name, ast.Attribute) if given else []
    return any(_shares_request(program, function) for name in names for function in program.functions(name))


def _shares_request(program: Program, middleware: Callable) -> bool:
    context = [parameter.arg for parameter in parameters(middleware)[:1]]
    for call in walk(middleware):
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute) or call.func.attr != "set":
            continue
        is_variable = program.is_instance(call.func.value, "contextvars.ContextVar")
        if is_variable and list(map(last_name, call.args)) == context:
            return True
    return False


def _reaches_sdk(program: Program, construction: ast.Call) -> bool:
    """A subclass's `__init__` and its callers can both be constructions; the middleware goes to the inner one."""
    return not any(program.defines(program.classes_of(value), "__init__") for value in program.values(construction))


def _track(construction: ast.Call) -> Edit:
    if given := keyword(construction, "middleware"):
        return Replace(given.value, f"[*{copy(given.value)}, {track_request()}]")
    return add_keyword(construction, f"middleware=[{track_request()}]")
