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
    dominates,
    function_of,
    is_load,
    is_super,
    keyword,
    last_name,
    module_of,
    named_base,
    onward,
    parent,
    remembered,
    scope_of,
    starts_at,
    string_of,
    walk,
)

from .. import sdk
from .arguments import bind
from .early_releases import runs_before
from .evidence import Access, accesses, is_from_v1
from .http_transports import SSE, STDIO, STREAMABLE, transports_of
from .mappings import unpacked_keywords
from .servers import Server, servers, servers_of

SETTINGS = {
    "host": '"127.0.0.1"',
    "port": "8000",
    "sse_path": '"/sse"',
    "message_path": '"/messages/"',
    "streamable_http_path": '"/mcp"',
    "json_response": "False",
    "stateless_http": "False",
    "event_store": "None",
    "retry_interval": "None",
    "max_request_body_size": "4 * 1024 * 1024",
    "session_idle_timeout": "30 * 60",
    "max_sessions": "10_000",
    "transport_security": "None",
}
"""With the code of each default."""
RUNNERS = {SSE: "run_sse_async", STREAMABLE: "run_streamable_http_async"}
METHODS = (*RUNNERS.values(), "sse_app", "streamable_http_app")
TRANSPORT_OF = dict(zip(METHODS, (SSE, STREAMABLE, SSE, STREAMABLE), strict=True), run_stdio_async=STDIO)
LOOPBACK = ("127.0.0.1", "localhost", "::1")
LOOPBACK_DEFAULT_SINCE = "1.9.1"
HOST_CHECK_SINCE = "1.23"


class Serving(NamedTuple):
    """A place that starts the server or builds its app."""

    access: ast.Attribute
    transports: tuple[str, ...]
    certain: bool
    """Whether its receiver is known to be a server."""

    @property
    def call(self) -> ast.Call | None:
        return call_of(self.access)

    @property
    def is_http(self) -> bool:
        return any(transport != STDIO for transport in self.transports)

    @property
    def listens(self) -> bool:
        """False if it builds an app for another web server."""
        return self.access.attr.startswith("run")

    @property
    def methods(self) -> list[str]:
        """The HTTP methods that it can end in."""
        return [self._method(transport) for transport in self.transports if transport != STDIO]

    def accepts(self, name: str, transport: str) -> bool:
        signature = transport != STDIO and sdk.v2().signature(sdk.SERVER, self._method(transport))
        return bool(signature and name in signature["parameters"])

    def _method(self, transport: str) -> str:
        return RUNNERS[transport] if self.access.attr == "run" else self.access.attr


@dataclass(eq=False)
class HttpUsage:
    """The HTTP settings of a server, or of several that stand in for one another."""

    servers: list[Server]
    given: dict[str, list[ast.expr]] = field(default_factory=dict)
    """The settings that are written out in constructor calls."""
    unpacked: dict[str | None, list[ast.AST]] = field(default_factory=dict)
    """Those that reach a constructor in a mapping. The key None holds the places where names cannot be seen."""
    accesses: dict[str, list[Access]] = field(default_factory=dict)
    servings: list[Serving] = field(default_factory=list)
    listens_everywhere: bool = False
    """Whether it runs on the default host of a release where that was `0.0.0.0`."""

    @property
    def names(self) -> list[str]:
        used = {*self.given, *self.unpacked, *self.accesses}
        if self.listens_everywhere:
            used.add("host")
        return [name for name in SETTINGS if name in used]

    @property
    def constructions(self) -> list[ast.Call]:
        return list(dict.fromkeys(call for server in self.servers for call in server.constructions))

    @property
    def is_test(self) -> bool:
        return all(module_of(server.site).is_test for server in self.servers)

    def sets(self, name: str) -> bool:
        return name in self.given or name in self.unpacked or bool(self.writes(name))

    def writes(self, name: str) -> list[ast.expr]:
        return [access.node for access in self.accesses.get(name, ()) if not is_load(access.node)]

    def reads(self, name: str) -> list[ast.expr]:
        return [access.node for access in self.accesses.get(name, ()) if is_load(access.node)]


def keeps_settings(server: Server) -> bool:
    """Whether a subclass has replaced `settings` with an object of its own."""
    nodes = (node for cls in server.classes for node in walk(cls))
    named = (node for node in nodes if isinstance(node, ast.Attribute) and node.attr == "settings")
    return any(not is_load(node) and isinstance(parent(node), ast.Assign | ast.AnnAssign) for node in named)


def owners_of_settings(program: Program, settings: ast.expr) -> list[Server]:
    found = []
    for value in program.values(settings):
        if isinstance(value, Object) and isinstance(value.site, ast.Attribute):
            found += servers_of(program, value.site.value)
    return list(dict.fromkeys(found)) or servers_of(program, settings)


@remembered
def http_usages(program: Program) -> list[HttpUsage]:
    """One for each server that has any of the settings. Servers that one call can serve share theirs."""
    usages = _groups(program)
    if not usages:
        return []
    for usage in dict.fromkeys(usages.values()):
        _read_constructions(program, usage)
    for name, access, owners in _setting_accesses(program):
        for usage in _usages_among(usages, owners):
            if access.node not in [known.node for known in usage.accesses.get(name, ())]:
                usage.accesses.setdefault(name, []).append(access)
    for use in _wholesale_uses(program):
        for usage in _usages_among(usages, owners_of_settings(program, use)):
            if is_from_v1(program, use):
                usage.unpacked.setdefault(None, []).append(use)
    for name in ("event_store", "retry_interval"):
        for access in accesses(program, f"_{name}", sdk.SERVER):
            for usage in _usages_among(usages, servers_of(program, access.receiver)):
                if name in usage.names or not is_load(access.node):
                    usage.accesses.setdefault(name, []).append(access)
    return [usage for usage in dict.fromkeys(usages.values()) if usage.names or usage.unpacked]


def _groups(program: Program) -> dict[Server, HttpUsage]:
    """A test's own server never joins one of the project's."""
    usages = {server: HttpUsage([server]) for server in servers(program) if not keeps_settings(server)}
    if not usages:
        return {}
    first_served: dict[tuple[Serving, bool], Server] = {}
    for server, serving in servings(program):
        if server not in usages:
            continue
        usage = usages[server]
        if serving.is_http:
            usage = usages[first_served.setdefault((serving, module_of(server.site).is_test), server)]
        if usage is not usages[server]:
            joining = usages[server]
            usage.servers += joining.servers
            usage.servings += [other for other in joining.servings if other not in usage.servings]
            usages.update(dict.fromkeys(joining.servers, usage))
        if serving not in usage.servings:
            usage.servings.append(serving)
    return usages


def _usages_among(usages: dict[Server, HttpUsage], owners: list[Server]) -> list[HttpUsage]:
    return list(dict.fromkeys(usages[server] for server in owners if server in usages))


def _read_constructions(program: Program, usage: HttpUsage) -> None:
    for server in usage.servers:
        for preset in server.presets:
            if preset.arg in SETTINGS:
                usage.given.setdefault(preset.arg, []).append(preset.value)
            elif not preset.arg:
                usage.unpacked.setdefault(None, []).append(preset)
    written = {given for call in usage.constructions for given in call.keywords}
    for call in usage.constructions:
        for name, value in bind(call, sdk.SERVER).items():
            if name in SETTINGS and not _is_taken_by_subclass(program, usage, call, name):
                usage.given.setdefault(name, []).append(value)
        for key, places in unpacked_keywords(program, call).items():
            unwritten = [place for place in places if place not in written]
            is_setting = key in SETTINGS and not _is_popped(program, call, key or "")
            if unwritten and (is_setting or (key is None and is_from_v1(program, call))):
                usage.unpacked.setdefault(key, []).extend(unwritten)
    site = usage.servers[0].site
    if is_from_v1(program, site) and any(serving.is_http and serving.listens for serving in usage.servings):
        usage.listens_everywhere = runs_before(program, site, LOOPBACK_DEFAULT_SINCE)


def _is_taken_by_subclass(program: Program, usage: HttpUsage, call: ast.Call, name: str) -> bool:
    """The usage may also have servers of other classes."""
    own = (other for server in usage.servers if call in server.constructions for other in server.constructions)
    upward = [other for other in own if other is not call and last_name(other.func) == "__init__"]
    return any(_is_popped(program, other, name) for other in upward)


def _is_popped(program: Program, call: ast.Call, key: str) -> bool:
    """Whether the key is taken out of the call's mapping on every path to it."""
    mappings = [ast.dump(given.value) for given in call.keywords if not given.arg]
    for text in program.strings(key):
        taking = call_taking(text)
        if not taking or not isinstance(taking.func, ast.Attribute) or taking.func.attr != "pop":
            continue
        is_before = scope_of(text) is scope_of(call) and starts_at(text) < starts_at(call) and dominates(text, call)
        if is_before and ast.dump(taking.func.value) in mappings:
            return True
    return False


def _setting_accesses(program: Program) -> Iterator[tuple[str, Access, list[Server]]]:
    if not accesses(program, "settings", sdk.SERVER):
        return
    for name in SETTINGS:
        for access in accesses(program, name, sdk.SETTINGS):
            yield name, access, owners_of_settings(program, access.receiver)


def _wholesale_uses(program: Program) -> Iterator[ast.expr]:
    """Where settings are reached by a computed name, or all at once."""
    for use in onward(program, *program.members(sdk.SERVER, "settings")):
        call = call_taking(use)
        if (call and _takes_any_field(call)) or last_name(parent(use)).startswith(("model_", "__dict")):
            yield use


def _takes_any_field(call: ast.Call) -> bool:
    if last_name(call.func) in ("getattr", "setattr", "hasattr"):
        return not any(map(string_of, call.args[1:2]))
    return last_name(call.func) in ("vars", "dict")


@remembered
def servings(program: Program) -> list[tuple[Server, Serving]]:
    found = []
    for name in ("run", *TRANSPORT_OF):
        for access in program.attributes(name):
            if not is_load(access) or isinstance(parent(access), ast.Attribute):
                continue  # It is replaced or inspected, as a mock is.
            known = program.is_member(access, sdk.SERVER) or program.is_instance(access.value, sdk.SERVER)
            if known or _looks_like_serving(program, access):
                transports = transports_of(program, call_of(access)) if name == "run" else [TRANSPORT_OF[name]]
                serving = Serving(access, tuple(transports), known)
                found += [(server, serving) for server in servers_of(program, access.value)]
    return found


def _looks_like_serving(program: Program, access: ast.Attribute) -> bool:
    if access.attr == "run":
        call = call_of(access)
        if not call or not (keyword(call, "transport") or string_of(argument(call, "transport", 0)) in RUNNERS):
            return False
    return program.is_unknown(access.value) and not is_super(access.value)


def is_passed_up(serving: Serving) -> bool:
    """Whether an override of an HTTP method calls the SDK's own there."""
    method, call = function_of(serving.access), serving.call
    if not method or not call or method.name != serving.access.attr or method.name == "run":
        return False
    return is_super(serving.access.value) or bool(named_base(call))


def http_servings(program: Program, method: str = "") -> list[ast.AST]:
    found = (serving.access for _, serving in servings(program) if any(method in name for name in serving.methods))
    return [place for place in (*found, *program.calls_to(sdk.SESSION_MANAGER)) if not module_of(place).is_test]


def transports_seen(program: Program, construction: ast.Call) -> set[str]:
    """Those over which the server that this call makes may be served. Empty if nothing is seen to serve it."""
    found: set[str] = set()
    for _, serving in servings(program):
        receivers = (value for value in program.origins(serving.access.value) if isinstance(value, Object))
        makers = {receiver.site for receiver in receivers if isinstance(receiver.site, ast.Call)}
        if not makers or construction in makers:
            found.update(serving.transports)
    return found
