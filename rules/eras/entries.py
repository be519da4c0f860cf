"""The functions with which a server of either kind starts on a request."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.api import Callable, Object, Program, argument, call_of, module_of, parent, remembered

from .. import sdk
from ..usage.constructors import constructor_calls
from ..usage.handlers import handlers
from ..usage.registrations import METHODS, registrations
from ..usage.servers import Server, instantiations, servers

HIGH_LEVEL = {
    "tool": "tools/call",
    "resource": "resources/read",
    "prompt": "prompts/get",
    "completion": "completion/complete",
}


class Entry(NamedTuple):
    method: str
    """As the protocol names it."""
    function: Callable
    registration: ast.AST
    servers: tuple[ast.Call, ...]
    """The calls that may make its server."""


@remembered
def entries(program: Program) -> list[Entry]:
    found = [*_high_level(program), *_low_level(program)]
    return [entry for entry in found if not module_of(entry.registration).is_test]


def _high_level(program: Program) -> Iterator[Entry]:
    for handler in handlers(program):
        made = tuple(call for server in handler.servers for call in _makers(program, server))
        for function in handler.functions:
            yield Entry(HIGH_LEVEL[handler.kind], function, handler.registration, made)


def _makers(program: Program, server: Server) -> list[ast.Call]:
    if isinstance(server.site, ast.Call):
        calls = [server.site]
    else:
        calls = [call for cls in server.classes for call in program.constructions(cls)]
    return [call for call in calls if not module_of(call).is_test]


def _low_level(program: Program) -> Iterator[Entry]:
    for registration in registrations(program):
        made = _made_by(program, registration.access.receiver)
        for function in registration.functions:
            yield Entry(METHODS[registration.kind].name, function, registration.call or function, made)
    for name in ("add_request_handler", "add_notification_handler"):
        for access in program.attributes(name):
            call = call_of(access)
            if not call:
                continue
            method, given = argument(call, "method", 0), argument(call, "handler", 2)
            if not method or not given:
                continue
            for function in program.functions(given):
                for text in program.seen_constants(method):
                    yield Entry(str(text), function, call, _made_by(program, access.value))
    for call in constructor_calls(program, sdk.LOWLEVEL):
        for keyword in call.keywords:
            if endpoint := METHODS.get((keyword.arg or "").removeprefix("on_")):
                for function in program.functions(keyword.value):
                    yield Entry(endpoint.name, function, keyword, (call,))


def _made_by(program: Program, server: ast.expr) -> tuple[ast.Call, ...]:
    """If it cannot be traced, any server of the project may be meant."""
    known = all_servers(program)
    sites = {value.site for value in program.origins(server) if isinstance(value, Object)}
    return tuple(call for call in known if call in sites) or known


@remembered
def all_servers(program: Program) -> tuple[ast.Call, ...]:
    low = instantiations(program, sdk.LOWLEVEL)
    high = [call for server in servers(program) for call in _makers(program, server)]
    return tuple(call for call in (*low, *high) if not module_of(call).is_test)


def variable_of(server: ast.Call) -> tuple[ast.stmt, ast.expr] | None:
    """The statement that keeps a new server, and where it keeps it."""
    statement = parent(server)
    if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name | ast.Attribute):
        return statement, statement.targets[0]
    if isinstance(statement, ast.AnnAssign):
        return statement, statement.target
    return None
