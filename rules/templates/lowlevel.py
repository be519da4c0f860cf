"""The work that v1's low-level decorators did, and that v2 leaves to the handler."""

# jsonschema ships no types, some functions are only the start of a body, and the fix decides each test of a flag.
# mypy: disable-error-code="import-untyped, return"
# ruff: noqa: B018, RET505, SIM102

import base64
import json
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import jsonschema
from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult, ServerMiddleware
from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.lowlevel.server import HandlerEntry
from mcp.shared.exceptions import MCPError, UrlElicitationRequiredError
from mcp.types import (
    INTERNAL_ERROR,
    BlobResourceContents,
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    PaginatedRequestParams,
    ReadResourceResult,
    TextContent,
    TextResourceContents,
    Tool,
)
from mcp.types.version import LATEST_HANDSHAKE_VERSION
from pydantic import ValidationError

from .current_request import request_ctx

# What a fix fills in.
ALWAYS = CHECKS_INPUT = CHECKS_OUTPUT = ELICITS_URLS = LOGS = TRACKED = True
DICT = PAIR = RESULT = True
VALIDATE_INPUT = True
ADAPTER: Any = None
OUTPUT: Any = None
PARAMS = CallToolRequestParams(name="")
Data = Iterable[ReadResourceContents]
ITEMS: Data = []
LISTING = LISTED = ListToolsResult(tools=[])
WRAPPED = CallToolResult(content=[])


async def tool_call(params: CallToolRequestParams) -> CallToolResult:
    try:
        if CHECKS_OUTPUT:
            listing = LISTING
        if CHECKS_INPUT:
            if ALWAYS:
                check_arguments(params, LISTED)
            if not ALWAYS:
                if VALIDATE_INPUT:
                    check_arguments(params, LISTED)
        if CHECKS_OUTPUT:
            output = OUTPUT
            if RESULT:
                if isinstance(output, CallToolResult):
                    return output
            return checked_output(params, listing, WRAPPED)
        else:
            return WRAPPED
    except Exception as error:
        if ELICITS_URLS:
            if isinstance(error, UrlElicitationRequiredError):
                raise
        if LOGS:
            logging.getLogger(__name__).debug("A tool failed", exc_info=True)
        return CallToolResult(content=[TextContent(type="text", text=str(error))], is_error=True)


def checking() -> CallToolResult | None:
    try:
        check_arguments(PARAMS, LISTING)
    except ValueError as invalid:
        return CallToolResult(content=[TextContent(type="text", text=str(invalid))], is_error=True)


def check_arguments(params: CallToolRequestParams, listing: ListToolsResult) -> None:
    """Refuse arguments that do not match the tool's input schema."""
    schemas = {tool.name: tool.input_schema for tool in listing.tools}
    try:
        jsonschema.validate(params.arguments or {}, schemas.get(params.name, {}))
    except jsonschema.ValidationError as error:
        message = f"Input validation error: {error.message}"
        raise ValueError(message) from error


def checked_output(params: CallToolRequestParams, listing: ListToolsResult, result: CallToolResult) -> CallToolResult:
    """Refuse a result that does not match the tool's output schema."""
    schema = {tool.name: tool.output_schema for tool in listing.tools}.get(params.name)
    if schema is None:
        return result
    if result.structured_content is None:
        message = "outputSchema defined but no structured output returned"
        raise ValueError(f"Output validation error: {message}")
    try:
        jsonschema.validate(result.structured_content, schema)
    except jsonschema.ValidationError as error:
        message = f"Output validation error: {error.message}"
        raise ValueError(message) from error
    return result


def tool_result(output: object) -> CallToolResult:
    """Turn what a tool returned into its result."""
    if RESULT:
        if isinstance(output, CallToolResult):
            return output
    if PAIR:
        match output:
            case tuple((content, structured)):
                return CallToolResult(content=list(content), structured_content=structured)
    if DICT:
        if isinstance(output, dict):
            text = TextContent(type="text", text=json.dumps(output, indent=2))
            return CallToolResult(content=[text], structured_content=output)
    if isinstance(output, Iterable):
        return CallToolResult(content=list(output))
    message = f"Unexpected return type from tool: {type(output).__name__}"
    raise TypeError(message)


def text_resource(uri: str, text: str) -> ReadResourceResult:
    """Make the contents of a resource that is plain text."""
    return ReadResourceResult(contents=[TextResourceContents(uri=uri, text=text, mime_type="text/plain")])


def resource_result(uri: str, data: Data) -> ReadResourceResult:
    """Turn what was read into the contents of a resource."""
    contents: list[TextResourceContents | BlobResourceContents] = []
    for item in ITEMS:
        if isinstance(item.content, str):
            kind = item.mime_type or "text/plain"
            contents.append(TextResourceContents(uri=uri, text=item.content, mime_type=kind, _meta=item.meta))
        else:
            kind = item.mime_type or "application/octet-stream"
            blob = base64.b64encode(item.content).decode()
            contents.append(BlobResourceContents(uri=uri, blob=blob, mime_type=kind, _meta=item.meta))
    return ReadResourceResult(contents=contents)


async def listed_tools(server: Server[Any], ctx: ServerRequestContext[Any]) -> ListToolsResult:
    """Ask the server's own handler for its tools."""
    entry = server.get_request_handler("tools/list")
    listing = await entry.handler(ctx, PaginatedRequestParams()) if entry else None
    return listing if isinstance(listing, ListToolsResult) else ListToolsResult(tools=[])


seen_tools: WeakKeyDictionary[Server[Any], dict[str, Tool]] = WeakKeyDictionary()  # shared


def remember_tools(server: Server[Any], listing: ListToolsResult) -> ListToolsResult:
    """Keep the listed tools, so that a call need not list them again."""
    seen_tools.setdefault(server, {}).update({tool.name: tool for tool in listing.tools})
    return listing


async def known_tools(server: Server[Any], ctx: ServerRequestContext[Any], name: str) -> ListToolsResult:
    """Give the tool as it was last listed, or else a fresh list."""
    if name in seen_tools.get(server, {}):
        return ListToolsResult(tools=[seen_tools[server][name]])
    return await listed_tools(server, ctx)


def show_errors(*classes: type[Exception]) -> ServerMiddleware[Any]:
    """Send the client the text of these exceptions, which the SDK hides."""

    async def middleware(ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        try:
            return await call_next(ctx)
        except (MCPError, ValidationError):
            raise
        except classes as error:
            raise MCPError(INTERNAL_ERROR, str(error)) from error

    return middleware


async def call_handler(entry: HandlerEntry[Any] | None, request: object) -> Any:
    """Run a registered handler on a request, without a client."""
    if entry is None:
        message = "The server has no handler for this request"
        raise KeyError(message)
    no_session: Any = None
    ctx: ServerRequestContext[Any] = ServerRequestContext(
        session=no_session,
        lifespan_context={},
        protocol_version=LATEST_HANDSHAKE_VERSION,
        method=getattr(request, "method", ""),
    )
    if TRACKED:
        ctx = request_ctx.get(ctx)
    return await entry.handler(ctx, getattr(request, "params", None) or entry.params_type())


Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])


def register(server: Server[Any]) -> Callable[[Handler], Handler]:
    """Make a decorator that serves a function."""

    def decorate(function: Handler) -> Handler:
        ADAPTER
        return function

    return decorate


def register_checked(server: Server[Any], *, validate_input: bool = True) -> Callable[[Handler], Handler]:
    """Make a decorator that serves a function."""

    def decorate(function: Handler) -> Handler:
        ADAPTER
        return function

    return decorate
