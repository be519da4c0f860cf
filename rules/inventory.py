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
    body_of,
    keyword,
    last_name,
    module_of,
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
        self.program, self.project = program, project
        self.servers = [each for each in servers(program) if self.owns(each.site)]
        self.servings = list({each.access: each for _, each in servings(program) if self.owns(each.access)}.values())
        self.lowlevel = self.own([*program.calls_to(sdk.LOWLEVEL), *program.subclasses(sdk.LOWLEVEL)])
        self.constructions = [call for each in self.servers for call in each.constructions]
        self.constructions += (each for each in self.lowlevel if isinstance(each, ast.Call))
        self.lowlevel_apps = self.own(program.method_calls(sdk.LOWLEVEL, "streamable_http_app"))

    def owns(self, node: ast.AST) -> bool:
        module = module_of(node)
        return module.root == self.project.root and not module.is_test

    def own(self, nodes: Iterable[NodeT]) -> list[NodeT]:
        return list(filter(self.owns, nodes))

    def used(self, labels: dict[str, str]) -> set[str]:
        return {label for symbol, label in labels.items() if self.own(self.program.uses_of(symbol))}

    def inventory(self) -> Inventory:
        program = self.program
        registered = [each for each in handlers(program) if self.owns(each.registration)]
        tools = [function for each in registered if each.kind == "tool" for function in each.functions]
        lowlevel_handlers = list(self.lowlevel_handlers())
        tools += (function for name, functions in lowlevel_handlers if name == "call_tool" for function in functions)
        apps = [each for each in self.servings if each.access.attr.endswith("_app")]
        counts = {
            "servers": len(self.servers) + len(self.lowlevel),
            **{
                f"{kind}s": sum(max(len(each.functions), 1) for each in registered if each.kind == kind)
                for kind in ("tool", "resource", "prompt")
            },
            "lowlevel_handlers": len(lowlevel_handlers),
            "clients": sum(len(self.own([*program.calls_to(each), *program.subclasses(each)])) for each in CLIENTS),
            "mounted_apps": len(apps)
            + len(self.lowlevel_apps)
            + sum(len(self.own(program.calls_to(each))) for each in APP_PARTS),
            **{label: self.count_reaching(tools, methods) for label, methods in BACK_CHANNEL.items()},
        }
        serves = self.used(SERVER_TRANSPORTS).union(
            *map(self.transports_of, self.servings), [HTTP] * bool(self.lowlevel_apps)
        )
        connects = self.used(CLIENT_TRANSPORTS)
        concerns = {
            STICKY: serves & {SSE, AT_RUN_TIME} or (HTTP in serves and not self.is_stateless()),
            HOST: serves & {SSE, HTTP, AT_RUN_TIME} and (self.servings or self.lowlevel_apps),
            BODY: serves & {SSE, HTTP, AT_RUN_TIME},
            LIFESPAN: serves & {HTTP, AT_RUN_TIME} and any(keyword(each, "lifespan") for each in self.constructions),
            MOUNTED: self.lowlevel_apps or any(each.access.attr == "streamable_http_app" for each in apps),
            MODERN_CLIENTS: any(counts[label] for label in BACK_CHANNEL),
        }
        return Inventory(
            counts,
            {
                "server_transports": sorted(serves),
                "client_transports": sorted(connects),
                "oauth": sorted(self.used(OAUTH)),
            },
            [point for point, applies in concerns.items() if applies],
            _requirements(self.project),
            exposing(program, self.project, is_application=bool(serves)),
        )

    def lowlevel_handlers(self) -> Iterator[tuple[str, list[Callable]]]:
        program = self.program
        yield from ((each.kind, each.functions) for each in registrations(program) if self.owns(each.access.node))
        for name in ("add_request_handler", "add_notification_handler"):
            for call in self.own(program.method_calls(sdk.LOWLEVEL, name)):
                kind = "call_tool" if string_of(argument(call, "method", 0)) == METHODS["call_tool"].name else name
                yield kind, program.functions(handler) if (handler := argument(call, "handler", 2)) else []
        for table in ("request_handlers", "notification_handlers"):
            entries = map(parent, self.own(program.members(sdk.LOWLEVEL, table)))
            for value in (assigned_value(each) for each in entries if isinstance(each, ast.Subscript)):
                yield from [(table, program.functions(value))] if value else ()
        for given in (each for call in self.constructions for each in call.keywords):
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
        return {TRANSPORT_NAMES.get(str(each), AT_RUN_TIME) for each in names or [None]}

    def is_stateless(self) -> bool:
        calls = [*self.constructions, *(each.call for each in self.servings), *self.lowlevel_apps]
        calls += self.own(self.program.calls_to(sdk.SESSION_MANAGER))
        flags = [argument(call, name) for call in filter(None, calls) for name in ("stateless_http", "stateless")]
        stated = [self.program.constants(each) == {True} for each in flags if each]
        return len(stated) >= max(len(self.servers) + len(self.lowlevel), 1) and all(stated)

    def count_reaching(self, tools: list[Callable], methods: tuple[str, ...]) -> int:
        program = self.program
        requests = {
            access
            for name in methods
            for access in program.attributes(name)
            if program.is_instance(access.value, *ASKERS)
            or (program.is_unknown(access.value) and last_name(access.value) in ("ctx", "context", "session"))
        }
        return sum(
            any(not requests.isdisjoint(body_of(program, each)) for each in reach(program, tool))
            for tool in (dict.fromkeys(tools) if requests else ())
        )


def _requirements(project: Project) -> list[Requirement]:
    return [
        Requirement(each.manifest.file.path, each.text, Origin.V2 if versions.admits_major(2) else Origin.V1)
        for each in declarations(project, sdk.PACKAGE, *INSTALLING)
        if (versions := effective(project, each))
    ]
