"""How a project configures and serves HTTP: the settings that left the constructor, and the calls that take them now."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_migrate.api import (
    Object,
    Program,
    argument,
    call_of,
    call_taking,
    imported,
    is_load,
    is_super,
    last_name,
    module_of,
    onward,
    parent,
    remembered,
    string_of,
)

from .. import sdk
from .arguments import bind, unpacked_keywords
from .common_names import ANY
from .evidence import Access, accesses, is_from_v1
from .servers import Server, servers, servers_of

SECURITY = imported("mcp.server.transport_security", "TransportSecuritySettings")


class Setting(NamedTuple):
    type: str
    default: str


SETTINGS = {
    "host": Setting("str", '"127.0.0.1"'),
    "port": Setting("int", "8000"),
    "sse_path": Setting("str", '"/sse"'),
    "message_path": Setting("str", '"/messages/"'),
    "streamable_http_path": Setting("str", '"/mcp"'),
    "json_response": Setting("bool", "False"),
    "stateless_http": Setting("bool", "False"),
    "event_store": Setting(ANY, "None"),
    "retry_interval": Setting("int | None", "None"),
    "max_request_body_size": Setting("int", "4 * 1024 * 1024"),
    "session_idle_timeout": Setting("float | None", "30 * 60"),
    "max_sessions": Setting("int | None", "10_000"),
    "transport_security": Setting(f"{SECURITY} | None", "None"),
}
RUNNERS = {"sse": "run_sse_async", "streamable-http": "run_streamable_http_async"}
METHODS = (*RUNNERS.values(), "sse_app", "streamable_http_app")
LOOPBACK = ("127.0.0.1", "localhost", "::1")
LOOPBACK_LISTS = (
    'allowed_hosts=["127.0.0.1:*", "localhost:*", "[::1]:*"], '
    'allowed_origins=["http://127.0.0.1:*", "http://localhost:*", "http://[::1]:*"]'
)


def accepted_by(method: str) -> list[str]:
    signature = sdk.v2().signature(sdk.SERVER, method)
    return [name for name in SETTINGS if signature and name in signature["parameters"]]


class Serving(NamedTuple):
    """A place that starts the server or builds its app."""

    access: ast.Attribute
    methods: list[str]
    """The HTTP methods that it can end in. None of them, for stdio."""
    certain: bool
    """Whether it serves this server and no other."""

    @property
    def call(self) -> ast.Call | None:
        return call_of(self.access)


@dataclass
class HttpUsage:
    server: Server
    given: dict[str, list[ast.expr]] = field(default_factory=dict)
    """The settings that are written out in constructor calls."""
    unpacked: dict[str | None, list[ast.AST]] = field(default_factory=dict)
    accesses: dict[str, list[Access]] = field(default_factory=dict)
    servings: list[Serving] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        used = {*self.given, *self.unpacked, *self.accesses}
        return [name for name in SETTINGS if name in used or None in used]

    def writes(self, name: str) -> list[ast.expr]:
        return [each.node for each in self.accesses.get(name, ()) if not is_load(each.node)]


def keeps_settings(server: Server) -> bool:
    """Whether a subclass has replaced `settings` with its own, as the helper subclass does."""
    stores = (each for cls in server.classes for each in ast.walk(cls) if isinstance(each, ast.Attribute))
    return any(
        each.attr == "settings" and not is_load(each) and isinstance(parent(each), ast.Assign | ast.AnnAssign)
        for each in stores
    )


def owners_of_settings(program: Program, settings: ast.expr) -> list[Server]:
    reads = [
        each.site
        for each in program.values(settings)
        if isinstance(each, Object) and isinstance(each.site, ast.Attribute)
    ]
    found = [server for each in reads for server in servers_of(program, each.value)]
    return list(dict.fromkeys(found)) or servers_of(program, settings)


@remembered
def http_usages(program: Program) -> list[HttpUsage]:
    """One for each server that has any of the settings."""
    usages = {server: HttpUsage(server) for server in servers(program) if not keeps_settings(server)}
    for server, usage in usages.items():
        usage.unpacked.update({each.arg: [each] for each in server.presets if each.arg in SETTINGS or not each.arg})
        for call in server.constructions:
            for name, value in bind(call, sdk.SERVER).items():
                if name in SETTINGS:
                    usage.given.setdefault(name, []).append(value)
            for key, places in unpacked_keywords(program, call).items():
                if key in SETTINGS or (key is None and is_from_v1(program, call)):
                    usage.unpacked.setdefault(key, []).extend(places)
    for name in SETTINGS if usages and accesses(program, "settings", sdk.SERVER) else ():
        for access in accesses(program, name, sdk.SETTINGS):
            for server in owners_of_settings(program, access.receiver):
                if server in usages:
                    usages[server].accesses.setdefault(name, []).append(access)
    for use in _wholesale_uses(program) if usages else ():
        for server in owners_of_settings(program, use):
            if server in usages and is_from_v1(program, use):
                usages[server].unpacked.setdefault(None, []).append(use)
    for name in ("event_store", "retry_interval"):
        for access in accesses(program, f"_{name}", sdk.SERVER):
            for server in servers_of(program, access.receiver):
                if server in usages and (name in usages[server].names or not is_load(access.node)):
                    usages[server].accesses.setdefault(name, []).append(access)
    configured = {server: usage for server, usage in usages.items() if usage.names}
    for server, serving in servings(program) if configured else ():
        if server in configured:
            configured[server].servings.append(serving)
    return list(configured.values())


def _wholesale_uses(program: Program) -> Iterator[ast.expr]:
    """Where settings are reached by a computed name, or all at once."""
    for use in onward(program, *program.members(sdk.SERVER, "settings")):
        call, holder = call_taking(use), parent(use)
        by_name = (
            call
            and last_name(call.func) in ("getattr", "setattr", "hasattr")
            and not string_of(call.args[1 % len(call.args)])
        )
        if (
            by_name
            or (call and last_name(call.func) in ("vars", "dict"))
            or last_name(holder).startswith(("model_", "__dict"))
        ):
            yield use


@remembered
def servings(program: Program) -> list[tuple[Server, Serving]]:
    found = []
    for name in ("run", "run_stdio_async", *METHODS):
        for access in program.attributes(name):
            call = call_of(access)
            known = program.is_member(access, sdk.SERVER) or program.is_instance(access.value, sdk.SERVER)
            looks_like_it = name != "run" or (call and any(each.arg == "transport" for each in call.keywords))
            if known or (looks_like_it and program.is_unknown(access.value) and not is_super(access.value)):
                candidates = servers_of(program, access.value)
                serving = Serving(access, _methods(program, name, call), known and len(candidates) == 1)
                found += [(server, serving) for server in candidates]
    return found


def _methods(program: Program, name: str, call: ast.Call | None) -> list[str]:
    if name != "run":
        return [name] if name in METHODS else []
    if call and not call.args and not call.keywords:
        return []
    transport = call and argument(call, "transport", 0)
    possible = program.constants(transport) if transport else None
    return [method for key, method in RUNNERS.items() if possible is None or key in possible]


def http_servings(program: Program, method: str = "") -> list[ast.AST]:
    found = (each.access for _, each in servings(program) if any(method in name for name in each.methods))
    return [each for each in (*found, *program.calls_to(sdk.SESSION_MANAGER)) if not module_of(each).is_test]
