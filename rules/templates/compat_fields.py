"""Typed reads of the fields that projects use most. Each is named `get_` and the field's name on v2."""

from typing import Any, cast

from mcp.types import Implementation, ResourceTemplate

from .compat_values import sdk_field

# Stands for None. A checker cannot narrow a call as it does an attribute.
_MaybeNone = Any


def get_is_error(result: object) -> bool:
    """Tell whether the call of a tool failed."""
    return cast("bool", sdk_field(result, "isError"))


def get_structured_content(result: object) -> dict[str, Any] | _MaybeNone:
    """Give a result's structured content."""
    return cast("dict[str, Any] | _MaybeNone", sdk_field(result, "structuredContent"))


def get_input_schema(tool: object) -> dict[str, Any]:
    """Give the schema of a tool's arguments."""
    return cast("dict[str, Any]", sdk_field(tool, "inputSchema"))


def get_output_schema(tool: object) -> dict[str, Any] | _MaybeNone:
    """Give the schema of a tool's structured content."""
    return cast("dict[str, Any] | _MaybeNone", sdk_field(tool, "outputSchema"))


def get_next_cursor(page: object) -> str | _MaybeNone:
    """Give the cursor of the next page."""
    return cast("str | _MaybeNone", sdk_field(page, "nextCursor"))


def get_mime_type(content: object) -> str | _MaybeNone:
    """Give the media type."""
    return cast("str | _MaybeNone", sdk_field(content, "mimeType"))


def get_uri_template(template: object) -> str:
    """Give the pattern of a template's URIs."""
    return cast("str", sdk_field(template, "uriTemplate"))


def get_resource_templates(page: object) -> list[ResourceTemplate]:
    """Give the templates on a page."""
    return cast("list[ResourceTemplate]", sdk_field(page, "resourceTemplates"))


def get_server_info(result: object) -> Implementation:
    """Give the server's name and version."""
    return cast("Implementation", sdk_field(result, "serverInfo"))


def get_client_info(params: object) -> Implementation:
    """Give the client's name and version."""
    return cast("Implementation", sdk_field(params, "clientInfo"))


def get_read_only_hint(hints: object) -> bool | _MaybeNone:
    """Tell whether a tool only reads."""
    return cast("bool | _MaybeNone", sdk_field(hints, "readOnlyHint"))


def get_destructive_hint(hints: object) -> bool | _MaybeNone:
    """Tell whether a tool may destroy data."""
    return cast("bool | _MaybeNone", sdk_field(hints, "destructiveHint"))


def get_idempotent_hint(hints: object) -> bool | _MaybeNone:
    """Tell whether a tool may be called again."""
    return cast("bool | _MaybeNone", sdk_field(hints, "idempotentHint"))


def get_open_world_hint(hints: object) -> bool | _MaybeNone:
    """Tell whether a tool reaches outside."""
    return cast("bool | _MaybeNone", sdk_field(hints, "openWorldHint"))


def get_max_tokens(params: object) -> int:
    """Give the limit of a request for sampling."""
    return cast("int", sdk_field(params, "maxTokens"))


def get_system_prompt(params: object) -> str | _MaybeNone:
    """Give the system prompt of a request for sampling."""
    return cast("str | _MaybeNone", sdk_field(params, "systemPrompt"))
