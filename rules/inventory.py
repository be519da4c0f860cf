"""What a project uses of the SDK, for `report`. Its tests do not count."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from mcp_migrate.api import (
    Callable,
    Checkpoint,
    Inventory,
    NodeT,
    Origin,
    Program,
    Project,
    Requirement,
    argument,
    assigned_value,
    keyword,
    last_name,
    module_of,
    own_nodes,
    parent,
    reach,
    string_of,
)

from . import sdk
from .usage.declared import INSTALLING, declarations, effective
from .usage.handlers import handlers
from .usage.http_usage import Serving, servings
from .usage.public_types import exposing
from .usage.registrations import METHODS, registrations
from .usage.servers import servers

STDIO, SSE, HTTP, WEBSOCKET, AT_RUN_TIME = "stdio", "SSE", "Streamable HTTP", "WebSocket", "chosen at run time"
TRANSPORT_NAMES = {"stdio": STDIO, "sse": SSE, "streamable-http": HTTP}
SERVING_METHODS = {
    "run_stdio_async": STDIO,
    "run_sse_async": SSE,
    "sse_app": SSE,
    "run_streamable_http_async": HTTP,
    "streamable_http_app": HTTP,
}
APP_PARTS = {
    "mcp.server.sse.SseServerTransport": SSE,
    "mcp.server.streamable_http.StreamableHTTPServerTransport": HTTP,
    sdk.SESSION_MANAGER: HTTP,
}
SERVER_TRANSPORTS = {
    "mcp.server.stdio.stdio_server": STDIO,
    "mcp.server.websocket.websocket_server": WEBSOCKET,
    **APP_PARTS,
}
CLIENT_TRANSPORTS = {
    "mcp.client.stdio.stdio_client": STDIO,
    "mcp.client.sse.sse_client": SSE,
    "mcp.client.streamable_http.streamable_http_client": HTTP,
    "mcp.client.streamable_http.streamablehttp_client": HTTP,
    "mcp.client.websocket.websocket_client": WEBSOCKET,
}
CLIENTS = (sdk.CLIENT_SESSION, "mcp.client.session_group.ClientSessionGroup", "mcp.client.client.Client")
OAUTH = {
    "mcp.server.auth.settings.AuthSettings": "server",
    "mcp.server.auth.provider.TokenVerifier": "server",
    "mcp.server.auth.provider.OAuthAuthorizationServerProvider": "authorization server",
    "mcp.client.auth.oauth2.OAuthClientProvider": "client",
    "mcp.client.auth.extensions.client_credentials.ClientCredentialsOAuthProvider": "client",
    "mcp.client.auth.extensions.client_credentials.PrivateKeyJWTOAuthProvider": "client",
    "mcp.client.auth.extensions.client_credentials.RFC7523OAuthClientProvider": "client",
}
ASKERS = (sdk.CONTEXT, sdk.SERVER_SESSION, "mcp.shared.session.BaseSession")
BACK_CHANNEL = {
    "tools_that_elicit": ("elicit", "elicit_form", "elicit_url"),
    "tools_that_sample": ("create_message",),
    "tools_that_list_roots": ("list_roots",),
}

STICKY = Checkpoint(
    "sticky routing",
    "Clients of the 2025 protocol keep a session in one process, so several workers or replicas still need sticky routing for them.",
)
HOST = Checkpoint(
    "Host checks",
    "With the default `host`, any Host header but localhost is refused with 421. Behind a proxy, list the public name in `transport_security=`.",
)
BODY = Checkpoint(
    "body limits",
    "Requests over 4 MiB are refused with 413 (since 1.29). Set `max_request_body_size=` if tools take large arguments.",
)
LIFESPAN = Checkpoint(
    "lifespan",
    "Over Streamable HTTP v2 enters it once, not once per session, so what it yields is shared by all clients.",
)
MOUNTED = Checkpoint(
    "mounted app",
    "An app that is mounted in another does not run its own lifespan: the outer one has to enter `session_manager.run()`.",
)
MODERN_CLIENTS = Checkpoint(
    "requests to the client",
    "Eliciting, sampling and listing roots raise `NoBackChannelError` for clients of the 2026 protocol, which v2 accepts.",
)


def take_inventory(program: Program, project: Project) -> Inventory:
    return _Stocktaking(program, project).inventory()


class _Stocktaking:
    def __init__(self, program: Program, project: Project) -> None:
        self.program = program
        self.project = project
        self.servers = [server for server in servers(program) if self.owns(server.site)]
        by_access = {serving.access: serving for _, serving in servings(program) if self.owns(serving.access)}
        self.servings = list(by_access.values())
        self.apps = [serving.access for serving in self.servings if serving.access.attr.endswith("_app")]
        self.lowlevel = self.made_of(sdk.LOWLEVEL)
        self.lowlevel_apps = self.own(program.method_calls(sdk.LOWLEVEL, "streamable_http_app"))
        self.constructions = [call for server in self.servers for call in server.constructions]
        self.constructions += [made for made in self.lowlevel if isinstance(made, ast.Call)]

    def owns(self, node: ast.AST) -> bool:
        module = module_of(node)
        return module.root == self.project.root and not module.is_test

    def own(self, nodes: Iterable[NodeT]) -> list[NodeT]:
        return list(filter(self.owns, nodes))

    def used(self, labels: dict[str, str]) -> set[str]:
        return {label for symbol, label in labels.items() if self.own(self.program.uses_of(symbol))}

    def made_of(self, cls: str) -> list[ast.Call | ast.ClassDef]:
        return self.own([*self.program.calls_to(cls), *self.program.subclasses(cls)])

    def inventory(self) -> Inventory:
        counts = self.counts()
        serves = self.server_transports()
        features = {
            "server_transports": sorted(serves),
            "client_transports": sorted(self.used(CLIENT_TRANSPORTS)),
            "oauth": sorted(self.used(OAUTH)),
        }
        checkpoints = list(self.http_checkpoints(serves))
        if any(counts[label] for label in BACK_CHANNEL):
            checkpoints.append(MODERN_CLIENTS)
        exposed = exposing(self.program, self.project, is_application=bool(serves))
        return Inventory(counts, features, checkpoints, _requirements(self.project), exposed)

    def counts(self) -> dict[str, int]:
        counts = {"servers": len(self.servers) + len(self.lowlevel), "tools": 0, "resources": 0, "prompts": 0}
        tools: list[Callable] = []
        for handler in handlers(self.program):
            if handler.kind == "completion" or not self.owns(handler.registration):
                continue
            counts[f"{handler.kind}s"] += max(len(handler.functions), 1)
            if handler.kind == "tool":
                tools += handler.functions
        counts["lowlevel_handlers"] = 0
        for kind, functions in self.lowlevel_handlers():
            counts["lowlevel_handlers"] += 1
            if kind == "call_tool":
                tools += functions
        counts["clients"] = sum(len(self.made_of(cls)) for cls in CLIENTS)
        assembled = self.own(call for part in APP_PARTS for call in self.program.calls_to(part))
        counts["mounted_apps"] = len(self.apps) + len(self.lowlevel_apps) + len(assembled)
        for label, methods in BACK_CHANNEL.items():
            counts[label] = self.count_reaching(tools, methods)
        return counts

    def server_transports(self) -> set[str]:
        found = self.used(SERVER_TRANSPORTS)
        for serving in self.servings:
            found |= self.transports_of(serving)
        if self.lowlevel_apps:
            found.add(HTTP)
        return found

    def http_checkpoints(self, serves: set[str]) -> Iterator[Checkpoint]:
        if serves & {SSE, AT_RUN_TIME} or (HTTP in serves and not self.is_stateless()):
            yield STICKY
        if serves & {SSE, HTTP, AT_RUN_TIME}:
            if self.servings or self.lowlevel_apps:
                yield HOST
            yield BODY
        if serves & {HTTP, AT_RUN_TIME} and any(keyword(call, "lifespan") for call in self.constructions):
            yield LIFESPAN
        if self.lowlevel_apps or any(app.attr == "streamable_http_app" for app in self.apps):
            yield MOUNTED

    def lowlevel_handlers(self) -> Iterator[tuple[str, list[Callable]]]:
        program = self.program
        for registration in registrations(program):
            if self.owns(registration.access.node):
                yield registration.kind, registration.functions
        for name in ("add_request_handler", "add_notification_handler"):
            for call in self.own(program.method_calls(sdk.LOWLEVEL, name)):
                is_tool = string_of(argument(call, "method", 0)) == METHODS["call_tool"].name
                handler = argument(call, "handler", 2)
                functions = program.functions(handler) if handler else []
                yield "call_tool" if is_tool else name, functions
        for table in ("request_handlers", "notification_handlers"):
            for entry in map(parent, self.own(program.members(sdk.LOWLEVEL, table))):
                if isinstance(entry, ast.Subscript) and (value := assigned_value(entry)):
                    yield table, program.functions(value)
        for call in self.constructions:
            for given in call.keywords:
                if given.arg and given.arg.startswith("on_"):
                    yield given.arg.removeprefix("on_"), program.functions(given.value)

    def transports_of(self, serving: Serving) -> set[str]:
        call = serving.call
        if serving.access.attr != "run":
            return {SERVING_METHODS[serving.access.attr]}
        if call and not call.args and not call.keywords:
            return {STDIO}
        given = call and argument(call, "transport", 0)
        names = self.program.constants(given) if given else None
        if not names:
            return {AT_RUN_TIME}
        return {TRANSPORT_NAMES.get(str(name), AT_RUN_TIME) for name in names}

    def is_stateless(self) -> bool:
        calls = [*self.constructions, *(serving.call for serving in self.servings), *self.lowlevel_apps]
        calls += self.own(self.program.calls_to(sdk.SESSION_MANAGER))
        flags = [argument(call, name) for call in filter(None, calls) for name in ("stateless_http", "stateless")]
        stated = [self.program.constants(flag) == {True} for flag in flags if flag]
        return len(stated) >= max(len(self.servers) + len(self.lowlevel), 1) and all(stated)

    def count_reaching(self, tools: list[Callable], methods: tuple[str, ...]) -> int:
        requests = {access for name in methods for access in self.program.attributes(name) if self.asks(access.value)}
        if not requests:
            return 0
        count = 0
        for tool in dict.fromkeys(tools):
            bodies = (own_nodes(function) for function in reach(self.program, tool))
            if not all(map(requests.isdisjoint, bodies)):
                count += 1
        return count

    def asks(self, receiver: ast.expr) -> bool:
        if self.program.is_instance(receiver, *ASKERS):
            return True
        return self.program.is_unknown(receiver) and last_name(receiver) in ("ctx", "context", "session")


def _requirements(project: Project) -> list[Requirement]:
    found = []
    for declared in declarations(project, sdk.PACKAGE, *INSTALLING):
        if versions := effective(project, declared):
            newest = Origin.V2 if versions.admits_major(2) else Origin.V1
            found.append(Requirement(declared.manifest.file.path, declared.text, newest))
    return found
