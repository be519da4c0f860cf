"""Which messages that a project raises on purpose v2 would hide from each of its servers' clients."""

from __future__ import annotations

import ast
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.api import (
    FUNCTIONS,
    Callable,
    Failure,
    Program,
    body_of,
    call_of,
    catches_all,
    escaping,
    function_of,
    handlers_around,
    implicitly_run,
    is_dynamic,
    last_name,
    module_of,
    raised_classes,
    reach,
    remembered,
    steps_of,
    unguarded_reach,
)

from .. import sdk
from ..usage.evidence import is_from_v1
from ..usage.handlers import KINDS, handlers_of
from ..usage.questions import requests_to_client
from ..usage.servers import Server, servers

SHOWN_AS_THEY_ARE = {
    "tool": {sdk.TOOL_ERROR, sdk.RESOURCE_ERROR, "mcp.shared.exceptions.UrlElicitationRequiredError"},
    "resource": {sdk.RESOURCE_ERROR, sdk.MCP_ERROR},
    "prompt": {sdk.MCP_ERROR},
    "completion": {sdk.MCP_ERROR},
}
RESOURCE_CLASSES = (
    "mcp.server.fastmcp.resources.base.Resource",
    *(f"mcp.server.fastmcp.resources.types.{each}Resource" for each in ("Text", "Binary", "File", "Function", "Http")),
)
OVERRIDDEN = {"tool": "call_tool", "resource": "read_resource", "prompt": "get_prompt", "completion": "completion"}


class Loss(NamedTuple):
    """The messages that one server's handlers of one kind would lose. Those known to be reached come first."""

    server: Server
    kind: str
    failures: list[Failure]


@remembered
def losses(program: Program) -> list[Loss]:
    found = []
    for server in servers(program) if program.mentioning("raise") or program.mentioning("assert") else ():
        for kind in (each for each in KINDS if not has_boundary(server, each)):
            groups = (_hidden(program, kind, each) for each in _entry_points(program, server, kind))
            if failures := list(dict.fromkeys(chain.from_iterable(groups))):
                found.append(Loss(server, kind, failures))
    return found


@remembered
def lost(program: Program, *kinds: str) -> set[Failure]:
    """Of all servers together."""
    return set[Failure]().union(*(each.failures for each in losses(program) if each.kind in kinds))


@remembered
def protocol_errors(program: Program) -> set[Failure]:
    return {each for each in lost(program, *KINDS) if sdk.MCP_ERROR in raised_classes(program, each)}


def session_calls(program: Program, server: Server) -> list[ast.Attribute]:
    """Requests that its tools make to their client or to other servers, whose failures arrive as MCPError."""
    makes_requests = program.mentioning("ClientSession") or requests_to_client(program)
    if not makes_requests or has_boundary(server, "tool"):
        return []
    return [each for group in _entry_points(program, server, "tool") for each in _session_calls_from(program, group)]


@remembered
def has_session_calls(program: Program) -> bool:
    return any(session_calls(program, each) for each in servers(program))


def has_boundary(server: Server, kind: str) -> bool:
    overrides = server.overrides(OVERRIDDEN[kind])
    raised = (
        last_name(getattr(each.exc, "func", None))
        for method in overrides
        for each in ast.walk(method)
        if isinstance(each, ast.Raise)
    )
    return any(name.endswith(("ToolError", "ResourceError", "MCPError")) for name in raised)


@remembered
def _entry_points(program: Program, server: Server, kind: str) -> list[tuple[Callable, ...]]:
    """Where a registration or a call cannot be followed, any function that raises could be behind it."""
    own, folder = handlers_of(program, server, kind), None
    if not is_from_v1(program, server.site):  # A finding is then only a warning, which needs a closer tie.
        module = module_of(server.site)
        own = [each for each in own if each.servers == [server] and not module.is_test]
        folder = program.imports.top_package(module) or module.path.parent
    found = tuple(function for each in own for function in each.functions)
    found += _own_resources(program) if kind == "resource" and not module_of(server.site).is_test else ()
    opaque = any(not each.functions and not module_of(each.registration).is_test for each in own)
    reached = unguarded_reach(program, *found)
    if opaque or any(is_dynamic(program, node) for each in reached for node in steps_of(program, each)):
        return [found, _raising_functions(program, folder)]
    return [found, tuple(implicitly_run(program, reached))] if folder is None else [found]


@remembered
def _own_resources(program: Program) -> tuple[Callable, ...]:
    """The `read` methods of the project's resource classes."""
    classes = [each for base in RESOURCE_CLASSES for each in program.subclasses(base)]
    return tuple(each for each in program.bindings_in(classes, "read") if isinstance(each, FUNCTIONS))


@remembered
def _raising_functions(program: Program, folder: Path | None) -> tuple[Callable, ...]:
    sources = (module for module in program.mentioning("raise") if not module.is_test)
    sources = (module for module in sources if not folder or module.path.is_relative_to(folder))
    raising = (function_of(each) for module in sources for each in module.nodes(ast.Raise))
    return tuple(program.in_order(each for each in raising if each and each.name not in ("main", "__init__")))


@remembered
def _hidden(program: Program, kind: str, functions: tuple[Callable, ...]) -> list[Failure]:
    return program.in_order(
        each
        for each in escaping(program, *functions)
        if _has_text(program, each)
        and SHOWN_AS_THEY_ARE[kind].isdisjoint(raised_classes(program, each))
        and not (isinstance(each, ast.Assert) and module_of(each).is_test)
    )


def _has_text(program: Program, failure: Failure) -> bool:
    if isinstance(failure, ast.Assert):
        return failure.msg is not None
    own_class = any(isinstance(each, ast.ClassDef) for each in raised_classes(program, failure))
    bare = (
        not failure.exc.args and not failure.exc.keywords
        if isinstance(failure.exc, ast.Call)
        else bool(program.symbols(failure.exc or failure))
    )
    return (own_class or not bare) and "builtins.SystemExit" not in raised_classes(program, failure)


@remembered
def _session_calls_from(program: Program, functions: tuple[Callable, ...]) -> list[ast.Attribute]:
    to_client, has_client = requests_to_client(program), program.mentioning("ClientSession")
    nodes = (each for function in reach(program, *functions) for each in body_of(program, function))
    requests = (
        each
        for each in nodes
        if isinstance(each, ast.Attribute)
        and (call := call_of(each))
        and (call in to_client or (has_client and program.is_instance(each.value, sdk.CLIENT_SESSION)))
    )
    return [each for each in requests if not any(catches_all(program, handler) for handler in handlers_around(each))]
