"""The names of the SDK that a compat module passes on, and what each is on v2."""

from __future__ import annotations

from .. import sdk
from ..sdk.destinations import destination

HTTP = "mcp.client.streamable_http"
STAND_INS = {
    sdk.SERVER: "_FastMCP",
    sdk.LOWLEVEL: "_Server",
    f"{HTTP}.streamablehttp_client": "_streamablehttp_client",
    f"{HTTP}.streamable_http_client": "_streamable_http_client",
    "mcp.shared.memory.create_connected_server_and_client_session": "_create_connected_server_and_client_session",
    "mcp.server.lowlevel.server.request_ctx": "_request_ctx",
    "mcp.shared.progress.progress": "_progress",
    "mcp.shared.progress.ProgressContext": "_ProgressContext",
    "mcp.shared.version.SUPPORTED_PROTOCOL_VERSIONS": "_HANDSHAKE_VERSIONS",
    "mcp.shared.session.RequestResponder": "_NeverSent",
}
"""By canonical name: the definition in the template that does its work on v2."""
TWINS = {
    "mcp.types.LATEST_PROTOCOL_VERSION": "mcp.types.version.LATEST_HANDSHAKE_VERSION",
    sdk.REQUEST_CONTEXT: "mcp.server.ServerRequestContext",
}


def canonical(path: str) -> str:
    module, _, name = path.rpartition(".")
    return sdk.v1().export(module, name) or path


def stand_in(path: str) -> str:
    return STAND_INS.get(canonical(path), "")


def twin(path: str) -> str:
    """Its dotted name on v2, if that is one that v1 does not have."""
    if path.startswith("httpx."):
        return path.replace("httpx", "httpx2", 1)
    if canonical(path) in TWINS:
        return TWINS[canonical(path)]
    moved = destination(path)
    if not moved or not moved.path or not sdk.exists(sdk.v1(), path):
        return ""
    is_renamed = path.rpartition(".")[2] != moved.path.rpartition(".")[2]  # v1 may mean something else by the new name.
    return moved.path if is_renamed or not works_on_both(moved.path) else ""


def works_on_both(path: str) -> bool:
    if not sdk.v1().owns(path):
        return path.partition(".")[0] != "httpx2"
    return sdk.exists(sdk.v1(), path) and sdk.exists(sdk.v2(), path)
