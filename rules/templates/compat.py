"""The start of a project's compat module. It and the `compat_*` templates are linked into one file."""

from importlib import import_module
from importlib.metadata import version
from pkgutil import resolve_name
from typing import Any
from unittest.mock import ANY

# The features. Each decides the branches that test it.
ALL_ERRORS = CHANGES = CLIENT_ID = COMPLETIONS = CONTEXT_SERVER = CURRENT_REQUEST = HANDLER_TABLES = ANY
HTTP_SETTINGS = LOWLEVEL_INSIDE = PROGRESS = PROMPTS = QUESTIONS = RESOURCE_READS = ROOT = ANY
SESSION_PROXY = STATUS_ERRORS = TOOL_CALLS = TOOL_ERRORS = ANY
LIST_TOOLS = CALL_TOOL = LIST_RESOURCES = LIST_RESOURCE_TEMPLATES = READ_RESOURCE = LIST_PROMPTS = GET_PROMPT = ANY
SUBSCRIBE_RESOURCE = UNSUBSCRIBE_RESOURCE = SET_LOGGING_LEVEL = COMPLETION = PROGRESS_NOTIFICATION = ANY
OWN_ERRORS: tuple[str, ...] = ANY

MCP_V2 = not version("mcp").startswith("1.")
# What the SDK gives or takes, where no one annotation holds on both majors.
_Dynamic = Any


def _pick(v1: str, v2: object) -> _Dynamic:
    """Choose for the installed SDK. A string is a dotted name to import."""
    chosen = v2 if MCP_V2 else v1
    return resolve_name(chosen) if isinstance(chosen, str) else chosen


def sdk_path(v1: str, v2: str) -> str:
    """Choose the name that the installed SDK has."""
    return v2 if MCP_V2 else v1


def on_v1(**keywords: object) -> dict[str, Any]:
    """Give keywords that only v1 takes."""
    return {} if MCP_V2 else keywords


def on_v2(**keywords: object) -> dict[str, Any]:
    """Give keywords that only v2 takes."""
    return keywords if MCP_V2 else {}


_types: Any = import_module("mcp.types")
_errors: Any = import_module("mcp.shared.exceptions")
_McpError: Any = _pick("mcp.McpError", "mcp.MCPError")
_server: Any = _pick("mcp.server.fastmcp", "mcp.server.mcpserver")
_HighLevel: Any = _pick("mcp.server.FastMCP", "mcp.server.MCPServer")
_LowLevel: Any = import_module("mcp.server").Server
_httpx: Any = _pick("httpx", "httpx2")
REQUEST_TIMEOUT = -32001 if MCP_V2 else 408
SESSION_LOST = -32600 if MCP_V2 else 32600
