"""The generated facts about both majors, and the canonical names that rules use.

A canonical name is that of the v1 definition, also for v2's twin: `SERVER` is both `FastMCP` and `MCPServer`.
"""

from __future__ import annotations

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from mcp_migrate.api import Library

PACKAGE = "mcp"

SERVER = "mcp.server.fastmcp.server.FastMCP"
SETTINGS = "mcp.server.fastmcp.server.Settings"
CONTEXT = "mcp.server.fastmcp.server.Context"
TOOL_ERROR = "mcp.server.fastmcp.exceptions.ToolError"
RESOURCE_ERROR = "mcp.server.fastmcp.exceptions.ResourceError"
TOOL_MANAGER = "mcp.server.fastmcp.tools.tool_manager.ToolManager"
LOWLEVEL = "mcp.server.lowlevel.server.Server"
REQUEST_CONTEXT = "mcp.shared.context.RequestContext"
SERVER_SESSION = "mcp.server.session.ServerSession"
CLIENT_SESSION = "mcp.client.session.ClientSession"
MCP_ERROR = "mcp.shared.exceptions.McpError"
ERROR_DATA = "mcp.types.ErrorData"
URL = "pydantic.AnyUrl"
SESSION_MANAGER = "mcp.server.streamable_http_manager.StreamableHTTPSessionManager"
INITIALIZATION_OPTIONS = "mcp.server.models.InitializationOptions"
LIST_METHODS = ("list_tools", "list_resources", "list_resource_templates", "list_prompts")
LOG_METHODS = ("log", "debug", "info", "warning", "error")
HTTP_TRANSPORTS = (
    "mcp.client.sse.sse_client",
    "mcp.client.streamable_http.streamablehttp_client",
    "mcp.client.streamable_http.streamable_http_client",
)

DECORATOR_ARGUMENTS: dict[str, list[Any]] = {
    "read_resource": [URL],
    "subscribe_resource": [URL],
    "unsubscribe_resource": [URL],
    "call_tool": ["builtins.str", ["builtins.dict", "builtins.str", None]],
    "completion": [
        ["union", "mcp.types.PromptReference", "mcp.types.ResourceTemplateReference"],
        "mcp.types.CompletionArgument",
        ["union", "mcp.types.CompletionContext", "None"],
    ],
}


@cache
def facts(major: str) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(Path(__file__).with_name(f"{major}.json").read_bytes())
    for cls in (CONTEXT, REQUEST_CONTEXT):  # The SDK leaves these unannotated, or generic.
        found["classes"][cls]["members"]["session"] = SERVER_SESSION
    if major == "v2":  # Private, but it is what the fix for `_mcp_server` writes.
        found["classes"][SERVER]["members"]["_lowlevel_server"] = LOWLEVEL
    if major == "v1":  # Its annotation leaves out the pair and the whole result.
        call_tool = found["classes"][SERVER]["members"]["call_tool"]
        content, structured = call_tool["returns"][1:]
        call_tool["returns"] = ["union", content, ["builtins.tuple", content, structured], "mcp.types.CallToolResult"]
    return found


@cache
def v1() -> Library:
    return Library(PACKAGE, facts("v1"))


@cache
def v2() -> Library:
    return Library(PACKAGE, facts("v2"))


@cache
def library() -> Library:
    both = Library(PACKAGE, facts("v1"), facts("v2"))
    both.decorators = {(LOWLEVEL, name): types for name, types in DECORATOR_ARGUMENTS.items()}
    both.decorators[SERVER, "completion"] = DECORATOR_ARGUMENTS["completion"]
    both.yielded_by[REQUEST_CONTEXT, "lifespan_context"] = "lifespan"
    both.telltales = {"request_context": CONTEXT, "client_params": SERVER_SESSION, "lifespan_context": REQUEST_CONTEXT}
    both.chained = ("httpx",)
    both.callbacks = {
        f"{each}_callback": f"mcp.client.session.{each.title()}FnT" for each in ("sampling", "elicitation")
    }
    return both


def exists(release: Library, path: str) -> bool:
    """Whether `path`, a module or a name in one, can be imported."""
    module, _, name = path.rpartition(".")
    return release.is_module(path) or release.export(module, name) is not None


@cache
def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


@cache
def renamed_fields() -> dict[str, list[str]]:
    """Each camelCase field, with the classes that have it in snake_case on v2."""
    found: dict[str, list[str]] = {}
    for cls, description in facts("v1")["classes"].items():
        for field in description.get("fields", ()):
            if not field.islower() and v2().has_member(cls, snake_case(field)):
                found.setdefault(field, []).append(cls)
    return found


def is_protocol_type(cls: object) -> bool:
    return isinstance(cls, str) and cls.startswith("mcp.types.")
