"""Where each module and name of v1 went."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from mcp_migrate.api import imported

from .. import sdk


class Destination(NamedTuple):
    rule: str
    path: str = ""
    """The new dotted path, if there is one."""
    code: str = ""
    """Or the expression that stands in for it."""
    advice: str = ""
    """Or what a person has to do."""


RENAMED = {
    "FastMCP": ("MCPServer", "fastmcp-class"),
    "FastMCPError": ("MCPServerError", "fastmcp-error"),
    "McpError": ("MCPError", "mcp-error-name"),
}
UNIONS = [f"{side}{kind}" for side in ("Client", "Server") for kind in ("Request", "Notification", "Result")]
TASK_STATES = ("working", "input_required", "completed", "failed", "cancelled")
TASK_MODES = ("forbidden", "optional", "required")

BY_DEFINITION = {
    "mcp.types.Content": Destination("type-aliases", "mcp.types.ContentBlock"),
    "mcp.types.ResourceReference": Destination("type-aliases", "mcp.types.ResourceTemplateReference"),
    "mcp.types.Cursor": Destination("type-aliases", code="str"),
    "mcp.types.AnyFunction": Destination(
        "type-aliases", code=f"{imported('collections.abc', 'Callable')}[..., {imported('typing', 'Any')}]"
    ),
    **{f"mcp.types.{name}Type": Destination("type-aliases", f"mcp.types.{name}") for name in UNIONS},
    **{f"mcp.types.TASK_{mode.upper()}": Destination("task-constants", code=f'"{mode}"') for mode in TASK_MODES},
    **{
        f"mcp.types.TASK_STATUS_{state.upper()}": Destination("task-constants", code=f'"{state}"')
        for state in TASK_STATES
    },
    "mcp.types.TaskExecutionMode": Destination(
        "task-constants", code=f'{imported("typing", "Literal")}["forbidden", "optional", "required"]'
    ),
    "mcp.shared.version.SUPPORTED_PROTOCOL_VERSIONS": Destination(
        "moved-names", code=f"list({imported('mcp.types.version', 'HANDSHAKE_PROTOCOL_VERSIONS')})"
    ),
    "mcp.types.LATEST_PROTOCOL_VERSION": Destination("moved-names", "mcp.types.version.LATEST_HANDSHAKE_VERSION"),
    "mcp.shared.session.ProgressFnT": Destination("moved-names", "mcp.shared.dispatcher.ProgressFnT"),
    "mcp.shared.session.RequestId": Destination("moved-names", "mcp.types.RequestId"),
    "mcp.shared.context.LifespanContextT": Destination("moved-names", "mcp.server.context.LifespanContextT"),
    "mcp.shared.context.RequestT": Destination("moved-names", "mcp.server.context.RequestT"),
    "mcp.server.lowlevel.server.RequestT": Destination("moved-names", "mcp.server.context.RequestT"),
    "mcp.server.fastmcp.server.StreamableHTTPASGIApp": Destination(
        "moved-names", "mcp.server.streamable_http_manager.StreamableHTTPASGIApp"
    ),
    "mcp.client.streamable_http.MCP_PROTOCOL_VERSION": Destination(
        "moved-names", "mcp.shared.inbound.MCP_PROTOCOL_VERSION_HEADER"
    ),
    "mcp.client.streamable_http.GetSessionIdCallback": Destination(
        "moved-names", code=f"{imported('collections.abc', 'Callable')}[[], str | None]"
    ),
    "mcp.client.streamable_http.CONTENT_TYPE": Destination("moved-names", code='"content-type"'),
    "mcp.client.streamable_http.ACCEPT": Destination("moved-names", code='"accept"'),
    "mcp.client.streamable_http.JSON": Destination("moved-names", code='"application/json"'),
    "mcp.client.streamable_http.SSE": Destination("moved-names", code='"text/event-stream"'),
    "mcp.server.lowlevel.server.StructuredContent": Destination(
        "type-aliases", code=f"dict[str, {imported('typing', 'Any')}]"
    ),
    "mcp.server.lowlevel.server.UnstructuredContent": Destination(
        "type-aliases", code=f"{imported('collections.abc', 'Iterable')}[{imported('mcp.types', 'ContentBlock')}]"
    ),
    "mcp.server.fastmcp.exceptions.ValidationError": Destination(
        "fastmcp-validation-error", advice="v1 never raised it. Use `ToolError`, or a class of your own."
    ),
}
BY_PATTERN = {
    r"\.experimental\b": Destination(
        "tasks-removed", advice="Tasks left the protocol. Run the work in the tool and report progress, or stay on v1."
    ),
    r"\.websocket\b": Destination("websocket", advice="Move both peers to Streamable HTTP, or stay on v1."),
    r"\.(RFC7523OAuthClientProvider|JWTParameters)$": Destination(
        "rfc7523-provider",
        advice="For client credentials use `PrivateKeyJWTOAuthProvider`; for a JWT bearer grant, the identity assertion provider.",
    ),
    r"\.AnyUrlModel$": Destination("auth-handler-models", advice="Use `pydantic.TypeAdapter(AnyUrl)`."),
    r"\.terminate_windows_process$": Destination("process-tree", advice="Use `terminate_windows_process_tree`."),
}
GONE_BEFORE_1_30 = {
    "mcp.client.stdio.win32": "mcp.os.win32.utilities",
    "mcp.server.fastmcp.prompts.prompt_manager": "mcp.server.mcpserver.prompts.manager",
    "mcp.server.streaming_asgi_transport": "",
    "mcp.server.streamable_http.MAXIMUM_MESSAGE_SIZE": "",
    "mcp.server.stdio_server": "mcp.server.stdio.stdio_server",
    "mcp.server.ServerSession": "mcp.server.session.ServerSession",
    "mcp.server.types": "mcp.types",
    "mcp.client.auth.OAuthContext": "mcp.client.auth.oauth2.OAuthContext",
}
OWN_RULE = {
    "mcp.client.streamable_http.streamablehttp_client": "streamablehttp-client",
    "mcp.shared.memory.create_connected_server_and_client_session": "connected-session",
    "mcp.server.lowlevel.server.request_ctx": "lowlevel-request-context",
    "mcp.server.request_ctx": "lowlevel-request-context",
    "mcp.shared.session.RequestResponder": "message-handler",
    "mcp.shared.progress.progress": "progress-module",
    "mcp.shared.progress.ProgressContext": "progress-module",
    sdk.REQUEST_CONTEXT: "request-context-type",
    "mcp.server.RequestContext": "request-context-type",
}
"""Names whose replacement depends on how they are used."""
V2_SPELLINGS = {sdk.CONTEXT: "mcp.server.mcpserver.Context", sdk.SERVER: "mcp.server.MCPServer"}
REMOVED = Destination(
    "removed-internals", advice="It has no twin. Replace it with code of your own, or with the public API."
)
UNKNOWN = Destination(
    "unknown-name", advice="Neither 1.30 nor v2 has it. Check the spelling, and the release it came from."
)


def on_v2(path: str) -> str:
    """The path with the renames that hold everywhere."""
    module, _, name = re.sub(r"^mcp\.server\.fastmcp\b", "mcp.server.mcpserver", path).rpartition(".")
    return f"{module}.{RENAMED[name][0] if name in RENAMED else name}"


@cache
def destination(path: str) -> Destination | None:
    """None if the path works on v2."""
    if sdk.exists(sdk.v2(), path) or "._v" in path or path.startswith("mcp.cli.") or path.endswith("__"):
        return None
    module, _, name = path.rpartition(".")
    home = sdk.v1().export(module, name) or path
    if home in OWN_RULE:
        return Destination(OWN_RULE[home])
    if sdk.exists(sdk.v2(), on_v2(path)):
        return Destination(RENAMED[name][1] if name in RENAMED else "fastmcp-module", on_v2(path))
    if home in BY_DEFINITION:
        return BY_DEFINITION[home]
    for pattern, found in BY_PATTERN.items():
        if re.search(pattern, path) or re.search(pattern, home):
            return found
    for old, new in GONE_BEFORE_1_30.items():
        if f"{path}.".startswith(f"{old}."):
            return _of_early_name(path.replace(old, new))
    if not sdk.exists(sdk.v1(), path):
        return UNKNOWN
    if home == path:
        return REMOVED
    return _of_incidental_import(home)


def _of_early_name(moved: str) -> Destination:
    if sdk.exists(sdk.v2(), moved):
        return Destination("old-1x-names", moved)
    return REMOVED._replace(rule="old-1x-names")


def _of_incidental_import(home: str) -> Destination:
    """For a name that a module of v1 had only because it imported it from `home`."""
    if sdk.v1().owns(home):
        defined_at = V2_SPELLINGS.get(home) or on_v2(home)
        works = sdk.exists(sdk.v2(), defined_at)
    else:
        defined_at = home
        works = not home.startswith(("httpx", "pydantic_settings"))  # v2 no longer installs those.
    return Destination("incidental-imports", defined_at) if works else REMOVED
