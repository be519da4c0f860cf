"""The functions that a project registers as tools, resources, prompts and completions."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.api import (
    Callable,
    Program,
    argument,
    call_of,
    call_taking,
    last_name,
    module_of,
    parameters,
    reach,
    remembered,
)

from .. import sdk
from .references import imports_module
from .servers import Server, servers, servers_of, within_reach
from .syntax import decorated_by

KINDS = ("tool", "resource", "prompt", "completion")
WRAPPED_BY = {
    "mcp.server.fastmcp.tools.base.Tool": "tool",
    "mcp.server.fastmcp.prompts.base.Prompt": "prompt",
    "mcp.server.fastmcp.resources.types.FunctionResource": "resource",
}


class Handler(NamedTuple):
    kind: str
    registration: ast.Call
    """`server.tool()` or `server.add_tool(...)`."""
    given: ast.expr | None
    """The function as an argument; None where the registration is its decorator."""
    functions: list[Callable]
    """Empty if the model cannot tell which they are."""
    servers: list[Server]

    def uri(self, program: Program) -> set[str]:
        given = argument(self.registration, "uri", 0)
        if self.kind != "resource" or not given:
            return set()
        return {text for text in program.constants(given) or () if isinstance(text, str)}


@remembered
def handlers(program: Program) -> list[Handler]:
    if not program.uses_of(sdk.SERVER):
        return []
    found = [handler for kind in KINDS for handler in _decorated(program, kind)]
    return [*found, *_added(program), *_wrapped(program)]


def _added(program: Program) -> Iterator[Handler]:
    for access in program.attributes("add_tool"):
        if not _is_server(program, access.value) and not program.is_instance(access.value, sdk.TOOL_MANAGER):
            continue
        call = call_of(access)
        if call and (given := argument(call, "fn", 0)):
            yield Handler("tool", call, given, program.functions(given), servers_of(program, access.value))


def _wrapped(program: Program) -> Iterator[Handler]:
    """`Tool.from_function(function)` and its kin."""
    for cls, kind in WRAPPED_BY.items():
        makers = [
            call_of(maker) for maker in program.attributes("from_function") if cls in program.symbols(maker.value)
        ]
        if kind == "resource":
            makers += program.calls_to(cls)
        for call in filter(None, makers):
            if given := argument(call, "fn", 0):
                owners = within_reach(program, servers_of(program, call), module_of(call))
                yield Handler(kind, call, given, program.functions(given), owners)


def _is_server(program: Program, receiver: ast.expr) -> bool:
    """An unknown receiver counts where the project has a server of the SDK and none of the standalone package."""
    if program.is_instance(receiver, sdk.SERVER):
        return True
    return program.is_unknown(receiver) and bool(servers(program)) and not imports_module(program, "fastmcp")


def _decorated(program: Program, kind: str) -> Iterator[Handler]:
    for access in program.attributes(kind):
        call = call_of(access)
        if not call:
            continue
        # It may be handed to another decorator, as in `@wrapping(server.tool())`.
        decorated = decorated_by(call_taking(call) or call)
        applied = call_of(call)
        if not _is_server(program, access.value):
            continue
        if not decorated and not applied and not program.is_instance(access.value, sdk.SERVER):
            continue
        owners = servers_of(program, access.value)
        if decorated:
            yield Handler(kind, call, None, [decorated], owners)
        elif applied and applied.args:
            yield Handler(kind, call, applied.args[0], program.functions(applied.args[0]), owners)
        else:
            yield Handler(kind, call, call, [], owners)


@remembered
def registrations_of(program: Program) -> dict[Callable, list[Handler]]:
    found: dict[Callable, list[Handler]] = {}
    for handler in handlers(program):
        for function in handler.functions:
            found.setdefault(function, []).append(handler)
    return found


def handlers_of(program: Program, server: Server, kind: str) -> list[Handler]:
    return _by_server(program).get((server, kind), [])


@remembered
def _by_server(program: Program) -> dict[tuple[Server, str], list[Handler]]:
    found: dict[tuple[Server, str], list[Handler]] = {}
    for handler in handlers(program):
        for server in handler.servers:
            found.setdefault((server, handler.kind), []).append(handler)
    return found


def only_the_server_calls(program: Program, function: Callable) -> bool:
    """Whether its signature can change: nothing but its registrations refers to it, and nothing wraps it."""
    registered = registrations_of(program).get(function, [])
    registrations = {handler.registration for handler in registered}
    if not registered or not registrations.issuperset(getattr(function, "decorator_list", ())):
        return False
    given = [handler.given for handler in registered]
    return all(reference in given for reference, _ in program.references(function))


def context_parameter(program: Program, function: Callable) -> ast.arg | None:
    for parameter in parameters(function):
        if parameter.annotation and program.is_instance(parameter, sdk.CONTEXT):
            return parameter
    return None


def reached_by_handlers(program: Program) -> list[Callable]:
    return reach(program, *(function for handler in handlers(program) for function in handler.functions))


def tools_run_by(program: Program, call: ast.Call) -> list[Handler]:
    """For `call_tool(name, ...)`. Empty unless all of them are known."""
    name = argument(call, "name", 0) if last_name(call.func) == "call_tool" else None
    return tools_named(program, name) if name else []


def tools_named(program: Program, name: ast.expr) -> list[Handler]:
    """The tools that this expression can name. Empty unless all of them are known."""
    names = program.constants(name) or set()
    known = _tools_by_name(program)
    if not names.issubset(known):
        return []
    return [tool for text in sorted(map(str, names)) for tool in known[text]]


@remembered
def _tools_by_name(program: Program) -> dict[object, list[Handler]]:
    found: dict[object, list[Handler]] = {}
    for handler in handlers(program):
        if handler.kind != "tool":
            continue
        is_given_first = handler.given in handler.registration.args[:1]
        given = argument(handler.registration, "name", int(is_given_first))
        if given:
            for name in program.constants(given) or ():
                found.setdefault(name, []).append(handler)
            continue
        for function in handler.functions:
            found.setdefault(getattr(function, "name", ""), []).append(handler._replace(functions=[function]))
    return found
