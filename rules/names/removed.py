"""Modules and names with no counterpart on v2. These need a person."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.api import Finding, Program, keyword, rule

from .. import sdk
from ..sdk.destinations import BY_PATTERN
from ..usage.evidence import accesses
from ..usage.moving import findings

HAD_TASKS = (sdk.LOWLEVEL, sdk.CLIENT_SESSION, sdk.SERVER_SESSION, sdk.REQUEST_CONTEXT)


@rule(
    "websocket",
    before="from mcp.client.websocket import websocket_client",
    after="from mcp.client.streamable_http import streamable_http_client",
    symptoms=[r"No module named 'mcp\.(client|server)\.websocket'"],
)
def websocket(program: Program) -> Iterator[Finding]:
    """The WebSocket transport is gone.

    Client and server both have to change, so this cannot be rewritten on one side.
    """
    return findings(program, "websocket")


@rule(
    "tasks-removed",
    before="from mcp.server.experimental.task_context import ServerTaskContext",
    after="await ctx.report_progress(done, total)",
    covers={holder: ["experimental"] for holder in HAD_TASKS},
)
def tasks_removed(program: Program) -> Iterator[Finding]:
    """The experimental tasks API is gone.

    `capabilities.experimental` is unrelated, and stays.
    """
    yield from findings(program, "tasks-removed")
    advice = BY_PATTERN[r"\.experimental\b"].advice
    for call in program.calls_to(sdk.REQUEST_CONTEXT):
        if given := keyword(call, "experimental"):
            yield Finding(given, "On v2 this no longer takes `experimental`.", advice)
    for access in accesses(program, "experimental", *HAD_TASKS):
        yield access.finding("`.experimental` does not exist on v2.", advice)


@rule(
    "fastmcp-validation-error",
    before="from mcp.server.fastmcp.exceptions import ValidationError",
    after="from mcp.server.mcpserver.exceptions import ToolError",
)
def fastmcp_validation_error(program: Program) -> Iterator[Finding]:
    """The high-level server's own `ValidationError` is gone."""
    return findings(program, "fastmcp-validation-error")


@rule(
    "rfc7523-provider",
    before="from mcp.client.auth.extensions.client_credentials import RFC7523OAuthClientProvider",
    after="from mcp.client.auth.extensions.client_credentials import PrivateKeyJWTOAuthProvider",
)
def rfc7523_provider(program: Program) -> Iterator[Finding]:
    """`RFC7523OAuthClientProvider` and `JWTParameters` are gone; the successor depends on the flow."""
    return findings(program, "rfc7523-provider")


@rule(
    "old-1x-names",
    before="from mcp.client.auth import OAuthContext",
    after="from mcp.client.auth.oauth2 import OAuthContext",
    on_both="name",
)
def old_1x_names(program: Program) -> Iterator[Finding]:
    """Some names of early 1.x releases were gone by 1.30 already.

    Those with a new home are moved there.
    """
    return findings(program, "old-1x-names")


@rule(
    "removed-internals",
    before="from mcp.shared.session import BaseSession",
    after="from mcp import ClientSession",
    on_both="name",
)
def removed_internals(program: Program) -> Iterator[Finding]:
    """A name of v1 that v2 has in no form."""
    return findings(program, "removed-internals")


@rule("unknown-name", before="from mcp.server import Sever", after="from mcp.server import Server")
def unknown_name(program: Program) -> Iterator[Finding]:
    """A name that neither 1.30 nor v2 has."""
    return findings(program, "unknown-name")
