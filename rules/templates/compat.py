"""What a project that runs on both majors takes from its compat module. It keeps the names and shapes of v1."""

from __future__ import annotations

import base64
import json
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256
from importlib import import_module
from importlib.metadata import version
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any, get_args
from unittest.mock import ANY

import jsonschema
import uvicorn
from pydantic import AnyUrl, BaseModel, TypeAdapter
from pydantic.alias_generators import to_snake

# What the project needs. Each decides the branches that test it.
HTTP_SETTINGS = CURRENT_REQUEST = TOOL_CALLS = RESOURCE_READS = PROMPTS = COMPLETIONS = LOWLEVEL_INSIDE = ANY
QUESTIONS = PROGRESS = CHANGES = SESSION_PROXY = CHECKS_INPUT = ANY
LIST_TOOLS = CALL_TOOL = LIST_RESOURCES = LIST_RESOURCE_TEMPLATES = READ_RESOURCE = LIST_PROMPTS = GET_PROMPT = ANY
SUBSCRIBE_RESOURCE = UNSUBSCRIBE_RESOURCE = SET_LOGGING_LEVEL = COMPLETION = PROGRESS_NOTIFICATION = ANY
OWN_ERRORS: tuple[str, ...] = ANY

MCP_V2 = not version("mcp").startswith("1.")


def _pick(v1: str, v2: Any) -> Any:
    """Choose for the installed SDK. A string is a dotted name to import."""
    chosen = v2 if MCP_V2 else v1
    return resolve_name(chosen) if isinstance(chosen, str) else chosen


def sdk_path(v1: str, v2: str) -> str:
    """Choose the dotted name that the installed SDK has."""
    return v2 if MCP_V2 else v1


_types: Any = import_module("mcp.types")
_errors: Any = import_module("mcp.shared.exceptions")
_McpError: Any = _pick("mcp.McpError", "mcp.MCPError")
_server: Any = _pick("mcp.server.fastmcp", "mcp.server.mcpserver")
_HighLevel: Any = _pick("mcp.server.FastMCP", "mcp.server.MCPServer")
_LowLevel: Any = import_module("mcp.server").Server
sdk_httpx: Any = _pick("httpx", "httpx2")
REQUEST_TIMEOUT = -32001 if MCP_V2 else 408
_RENAMED = {"fastmcp": "mcp_server", "_fastmcp": "_mcp_server"}
_REQUIRED: Any = object()


def field_name(name: str) -> str:
    """Spell a field of v1 as the installed SDK does."""
    return _RENAMED.get(name) or to_snake(name) if MCP_V2 else name


def sdk_field(value: Any, name: str, default: Any = _REQUIRED) -> Any:
    """Read a field by its name on v1."""
    if MCP_V2 and isinstance(value, BaseModel) and not hasattr(value, name):
        if name == "root":
            return value
        name = field_name(name)
    return getattr(value, name) if default is _REQUIRED else getattr(value, name, default)


def has_field(value: Any, name: str) -> bool:
    """Test for a field by its name on v1."""
    missing = object()
    return sdk_field(value, name, missing) is not missing


def set_field(value: Any, name: str, new: Any) -> None:
    """Assign a field by its name on v1."""
    is_renamed = isinstance(value, BaseModel) and not hasattr(value, name)
    setattr(value, field_name(name) if is_renamed else name, new)


def sdk_meta(meta: Any) -> Any:
    """Give a request's `meta` the attributes that it has on v1."""
    if not isinstance(meta, dict):
        return meta
    extra = {key: value for key, value in meta.items() if key != "progress_token"}
    return _Meta(progressToken=meta.get("progress_token"), **extra)


class _Meta(BaseModel, extra="allow"):
    progressToken: str | int | None = None


def sdk_union(union: Any) -> Any:
    """Make one of the unions of messages callable and parsable, as its class is on v1."""
    return _Union(union) if MCP_V2 else union


class _Union:
    def __init__(self, union: Any) -> None:
        adapter: TypeAdapter[Any] = TypeAdapter(union)
        self.model_validate = adapter.validate_python
        self.model_validate_json = adapter.validate_json

    def __call__(self, root: Any) -> Any:
        return root


def error_args(error: Any) -> tuple[Any, ...]:
    """Turn an `ErrorData` into the arguments of the SDK's exception."""
    return (error.code, error.message, error.data) if MCP_V2 else (error,)


def mcp_error(error: Any) -> Any:
    """Make the SDK's exception from an `ErrorData`."""
    return _McpError(*error_args(error))


def sdk_timeout(timeout: timedelta | float | None) -> Any:
    """Convert a timeout to what the installed SDK takes."""
    return _seconds(timeout) if MCP_V2 else timeout


def _seconds(timeout: timedelta | float | None) -> float | None:
    return timeout.total_seconds() if isinstance(timeout, timedelta) else timeout


def from_cursor(cursor: str | None) -> dict[str, Any]:
    """Give the keyword by which a session asks for the page at a cursor."""
    if not MCP_V2:
        return {"cursor": cursor}
    return {"params": None if cursor is None else _types.PaginatedRequestParams(cursor=cursor)}


def server_capabilities(session: Any) -> Any:
    """Give what the server offered to this session."""
    if hasattr(session, "get_server_capabilities"):
        return session.get_server_capabilities()
    return session.server_capabilities


def sdk_callback(callback: Callable[[], Awaitable[Any]]) -> Any:
    """Adapt an OAuth callback that returns the code and the state."""

    async def with_result() -> Any:
        code, state = await callback()
        return resolve_name("mcp.client.auth.AuthorizationCodeResult")(code=code, state=state)

    return with_result if MCP_V2 else callback


@asynccontextmanager
async def _streamable_http_client(
    url: str, *, http_client: Any = None, terminate_on_close: bool = True
) -> AsyncGenerator[tuple[Any, Any, Callable[[], str | None]], None]:
    session_id: str | None = None

    async def remember(response: Any) -> None:
        nonlocal session_id
        session_id = response.headers.get("mcp-session-id", session_id)

    connect = resolve_name("mcp.client.streamable_http.streamable_http_client")
    async with AsyncExitStack() as stack:
        if http_client is None:
            http_client = await stack.enter_async_context(
                sdk_httpx.AsyncClient(timeout=sdk_httpx.Timeout(30, read=300))
            )
        http_client.event_hooks["response"].append(remember)
        stack.callback(http_client.event_hooks["response"].remove, remember)
        options = {"terminate_on_close": terminate_on_close, "max_sse_event_size": 64 * 1024 * 1024}
        read, write = await stack.enter_async_context(connect(url, http_client=http_client, **options))
        yield read, write, lambda: session_id


@asynccontextmanager
async def _streamablehttp_client(
    url: str,
    headers: dict[str, str] | None = None,
    timeout: float | timedelta = 30,
    sse_read_timeout: float | timedelta = 300,
    **options: Any,
) -> AsyncGenerator[tuple[Any, Any, Callable[[], str | None]], None]:
    make_client = options.pop("httpx_client_factory", sdk_httpx.AsyncClient)
    timeouts = sdk_httpx.Timeout(_seconds(timeout), read=_seconds(sse_read_timeout))
    async with (
        make_client(headers=headers, timeout=timeouts, auth=options.pop("auth", None)) as client,
        _streamable_http_client(url, http_client=client, **options) as streams,
    ):
        yield streams


@asynccontextmanager
async def _create_connected_server_and_client_session(
    server: Any, read_timeout_seconds: timedelta | None = None, **options: Any
) -> AsyncGenerator[Any, None]:
    seconds = _seconds(read_timeout_seconds)
    async with resolve_name("mcp.Client")(server, mode="legacy", read_timeout_seconds=seconds, **options) as client:
        yield client.session


class _NeverSent:
    """A message handler of v2 is given no requests."""

    def __class_getitem__(cls, _parameters: Any) -> Any:
        return cls


_request_ctx: ContextVar[Any] = ContextVar("request_ctx")


async def _track_request(ctx: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
    """Share the request with all that its handler calls."""
    if SESSION_PROXY:
        ctx = replace(ctx, session=_Session(ctx))
    token = _request_ctx.set(ctx)
    if QUESTIONS:
        try:
            return await call_next(ctx)
        except _InputNeeded as needed:
            return needed.args[0]
        finally:
            _request_ctx.reset(token)
    else:
        try:
            return await call_next(ctx)
        finally:
            _request_ctx.reset(token)


class _InputNeeded(BaseException):
    """Ends a round of questions. It is no `Exception`, so that no fallback takes it for a refusal."""


_changes: Any = resolve_name("mcp.server.subscriptions.InMemorySubscriptionBus")() if MCP_V2 else None


class _Session:
    """A request's session, whose calls also reach clients of the 2026-07-28 protocol."""

    def __init__(self, ctx: Any) -> None:
        self._ctx = ctx
        self._is_modern = ctx.protocol_version >= "2026"
        if QUESTIONS:
            self._answers: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ctx.session, name)

    if QUESTIONS:

        def _answer_to(self, request: Any, capability: str) -> Any:
            """Find the answer to exactly this request. Without one, the handler ends and is run again."""
            if getattr(self.client_capabilities, capability, None) is None:
                raise _McpError(_types.METHOD_NOT_FOUND, f"{capability.capitalize()} not supported")
            params = self._ctx.params or {}
            known = json.loads(params.get("requestState") or "{}") | (params.get("inputResponses") or {})
            key = f"{len(self._answers)}-{sha256(request.model_dump_json().encode()).hexdigest()}"
            if key not in known:
                state = json.dumps(self._answers) if self._answers else None
                raise _InputNeeded(_types.InputRequiredResult(input_requests={key: request}, request_state=state))
            self._answers[key] = known[key]
            return known[key]

        async def elicit_form(self, message: str, requested_schema: Any = None, *more: Any, **options: Any) -> Any:
            """Ask the user."""
            schema = options.pop("requestedSchema", requested_schema)
            if not self._is_modern:
                return await self._ctx.session.elicit_form(message, schema, *more, **options)
            request = _types.ElicitRequest(params={"message": message, "requestedSchema": schema})
            return _types.ElicitResult.model_validate(self._answer_to(request, "elicitation"))

        elicit = elicit_form

        async def create_message(self, messages: list[Any], **options: Any) -> Any:
            """Ask the client's model."""
            if not self._is_modern:
                return await self._ctx.session.create_message(messages, **options)
            request = _types.CreateMessageRequest(params={"messages": messages, **options})
            return _types.CreateMessageResult.model_validate(self._answer_to(request, "sampling"))

        async def list_roots(self) -> Any:
            """Ask for the client's roots."""
            if not self._is_modern:
                return await self._ctx.session.list_roots()
            return _types.ListRootsResult.model_validate(self._answer_to(_types.ListRootsRequest(), "roots"))

    if PROGRESS:

        async def send_progress_notification(self, *given: Any, **options: Any) -> None:
            """Report progress on the stream of the request."""
            options.setdefault("related_request_id", self._ctx.request_id)
            await self._ctx.session.send_progress_notification(*given, **options)

    if CHANGES:

        async def _publish(self, event: str, *details: str) -> None:
            await _changes.publish(resolve_name(f"mcp.server.subscriptions.{event}")(*details))

        async def send_tool_list_changed(self) -> None:
            """Tell clients of either protocol."""
            await self._ctx.session.send_tool_list_changed()
            await self._publish("ToolsListChanged")

        async def send_prompt_list_changed(self) -> None:
            """Tell clients of either protocol."""
            await self._ctx.session.send_prompt_list_changed()
            await self._publish("PromptsListChanged")

        async def send_resource_list_changed(self) -> None:
            """Tell clients of either protocol."""
            await self._ctx.session.send_resource_list_changed()
            await self._publish("ResourcesListChanged")

        async def send_resource_updated(self, uri: Any) -> None:
            """Tell clients of either protocol."""
            await self._ctx.session.send_resource_updated(uri)
            await self._publish("ResourceUpdated", str(uri))


def _is_own(error: BaseException | None) -> bool:
    """Whether this project raises such errors for the client to read. v2 hides the text of all others."""
    return any(cls.__name__ in OWN_ERRORS for cls in type(error).__mro__)


def _tool_failure(error: Exception) -> Any:
    """Make the result that tells the model of a failed call."""
    if isinstance(error, _errors.UrlElicitationRequiredError):
        raise error
    return _types.CallToolResult(content=[_types.TextContent(type="text", text=str(error))], is_error=True)


def _tool_result(output: Any) -> Any:
    """Make the result for content, structured content, or a pair of both."""
    if isinstance(output, _types.Result):
        return output
    if isinstance(output, dict):
        output = [_types.TextContent(type="text", text=json.dumps(output, indent=2))], output
    content, structured = output if isinstance(output, tuple) and len(output) == 2 else (output, None)
    if not hasattr(content, "__iter__"):
        message = f"Unexpected return type from tool: {type(output).__name__}"
        raise TypeError(message)
    return _types.CallToolResult(content=list(content), structured_content=structured)


def _validate(kind: str, value: Any, schema: dict[str, Any]) -> None:
    try:
        jsonschema.validate(value, schema)
    except jsonschema.ValidationError as invalid:
        message = f"{kind} validation error: {invalid.message}"
        raise ValueError(message) from invalid


def _contents(uri: Any, item: Any) -> Any:
    data = getattr(item, "content", item)
    mime_type = getattr(item, "mime_type", None)
    common = {"uri": str(uri), "_meta": getattr(item, "meta", None)}
    if isinstance(data, str):
        return _types.TextResourceContents(text=data, mime_type=mime_type or "text/plain", **common)
    blob = base64.b64encode(data).decode()
    return _types.BlobResourceContents(blob=blob, mime_type=mime_type or "application/octet-stream", **common)


class _Handlers(dict[Any, Any]):
    """Functions of a whole request or notification, by its class. Storing one registers it."""

    def __init__(self, register: Callable[..., None]) -> None:
        super().__init__()
        self._register = register

    def __setitem__(self, kind: Any, function: Any) -> None:
        async def handle(_ctx: Any, params: Any) -> Any:
            try:
                return await self[kind](kind(params=params))
            except _McpError:
                raise
            except Exception as error:
                raise _McpError(0, str(error)) from error

        super().__setitem__(kind, function)
        params = kind.model_fields["params"].annotation
        self._register(kind.model_fields["method"].default, (get_args(params) or [params])[0], handle)

    def adopt(self, kind: Any, entry: Any) -> None:
        """List a handler that the SDK has registered."""

        async def call(request: Any) -> Any:
            ctx = _request_ctx.get(None)
            return await entry.handler(ctx, getattr(request, "params", None) or entry.params_type())

        super().__setitem__(kind, call)


class _Server(_LowLevel):
    """The low-level server of v2, with the decorators of v1."""

    def __init__(self, name: str, *given: Any, **options: Any) -> None:
        options.update(zip(("version", "instructions", "website_url", "icons", "lifespan"), given, strict=False))
        options["version"] = options.get("version") or ""
        if CHANGES:
            options["on_subscriptions_listen"] = resolve_name("mcp.server.subscriptions.ListenHandler")(_changes)
        super().__init__(name, **options)
        self.middleware.append(_track_request)
        self.list_handlers()

    def __class_getitem__(cls, _parameters: Any) -> Any:
        return cls

    def list_handlers(self) -> None:
        """Fill the tables of v1 with what is registered."""
        self._tools: dict[str, Any] = {}
        self.request_handlers = _Handlers(self.add_request_handler)
        self.notification_handlers = _Handlers(self.add_notification_handler)
        for kind in get_args(_types.ClientRequest):
            if entry := self.get_request_handler(kind.model_fields["method"].default):
                self.request_handlers.adopt(kind, entry)

    @property
    def request_context(self) -> Any:
        """The request that is being handled. Outside one this raises `LookupError`."""
        return _request_ctx.get()

    def _decorator(self, kind: Any, answer: Callable[[Any, Any], Awaitable[Any]]) -> Callable[[Any], Any]:
        def register(function: Any) -> Any:
            async def handle(request: Any) -> Any:
                return await answer(function, request)

            is_notification = issubclass(kind, _types.Notification)
            (self.notification_handlers if is_notification else self.request_handlers)[kind] = handle
            return function

        return register

    def _listing(self, kind: Any, result: Any, field: str) -> Callable[[Any], Any]:
        async def answer(function: Any, request: Any) -> Any:
            hints = getattr(function, "__annotations__", {})
            takers = [name for name, hint in hints.items() if kind.__name__ in str(hint) and name != "return"]
            listed = await function(**dict.fromkeys(takers, request))
            page = listed if isinstance(listed, result) else result(**{field: listed})
            if field == "tools":
                earlier = self._tools if page is listed else {}
                self._tools = earlier | {tool.name: tool for tool in page.tools}
            return page

        return self._decorator(kind, answer)

    if LIST_TOOLS:

        def list_tools(self) -> Callable[[Any], Any]:
            """Register the handler of tools/list."""
            return self._listing(_types.ListToolsRequest, _types.ListToolsResult, "tools")

    if LIST_RESOURCES:

        def list_resources(self) -> Callable[[Any], Any]:
            """Register the handler of resources/list."""
            return self._listing(_types.ListResourcesRequest, _types.ListResourcesResult, "resources")

    if LIST_RESOURCE_TEMPLATES:

        def list_resource_templates(self) -> Callable[[Any], Any]:
            """Register the handler of resources/templates/list."""
            kind, result = _types.ListResourceTemplatesRequest, _types.ListResourceTemplatesResult
            return self._listing(kind, result, "resource_templates")

    if LIST_PROMPTS:

        def list_prompts(self) -> Callable[[Any], Any]:
            """Register the handler of prompts/list."""
            return self._listing(_types.ListPromptsRequest, _types.ListPromptsResult, "prompts")

    if CALL_TOOL:

        async def _find_tool(self, name: str) -> Any:
            if name not in self._tools and _types.ListToolsRequest in self.request_handlers:
                await self.request_handlers[_types.ListToolsRequest](None)
            return self._tools.get(name)

        def call_tool(self, *, validate_input: bool = CHECKS_INPUT) -> Callable[[Any], Any]:
            """Register the handler of tools/call."""

            async def answer(function: Any, request: Any) -> Any:
                try:
                    name, arguments = request.params.name, request.params.arguments or {}
                    tool = await self._find_tool(name)
                    if tool and validate_input:
                        _validate("Input", arguments, tool.input_schema)
                    output = await function(name, arguments)
                    result = _tool_result(output)
                    if tool and tool.output_schema is not None and result is not output:
                        _validate("Output", result.structured_content, tool.output_schema)
                except Exception as error:
                    return _tool_failure(error)
                return result

            return self._decorator(_types.CallToolRequest, answer)

    if READ_RESOURCE:

        def read_resource(self) -> Callable[[Any], Any]:
            """Register the handler of resources/read."""

            async def answer(function: Any, request: Any) -> Any:
                uri = AnyUrl(request.params.uri)
                data = await function(uri)
                items = [data] if isinstance(data, str | bytes) else data
                return _types.ReadResourceResult(contents=[_contents(uri, item) for item in items])

            return self._decorator(_types.ReadResourceRequest, answer)

    if GET_PROMPT:

        def get_prompt(self) -> Callable[[Any], Any]:
            """Register the handler of prompts/get."""

            async def answer(function: Any, request: Any) -> Any:
                return await function(request.params.name, request.params.arguments)

            return self._decorator(_types.GetPromptRequest, answer)

    if SUBSCRIBE_RESOURCE:

        def subscribe_resource(self) -> Callable[[Any], Any]:
            """Register the handler of resources/subscribe."""
            return self._decorator(_types.SubscribeRequest, _with_uri)

    if UNSUBSCRIBE_RESOURCE:

        def unsubscribe_resource(self) -> Callable[[Any], Any]:
            """Register the handler of resources/unsubscribe."""
            return self._decorator(_types.UnsubscribeRequest, _with_uri)

    if SET_LOGGING_LEVEL:

        def set_logging_level(self) -> Callable[[Any], Any]:
            """Register the handler of logging/setLevel."""

            async def answer(function: Any, request: Any) -> Any:
                await function(request.params.level)
                return _types.EmptyResult()

            return self._decorator(_types.SetLevelRequest, answer)

    if COMPLETION:

        def completion(self) -> Callable[[Any], Any]:
            """Register the handler of completion/complete."""

            async def answer(function: Any, request: Any) -> Any:
                found = await function(request.params.ref, request.params.argument, request.params.context)
                return _types.CompleteResult(completion=found or _types.Completion(values=[]))

            return self._decorator(_types.CompleteRequest, answer)

    if PROGRESS_NOTIFICATION:

        def progress_notification(self) -> Callable[[Any], Any]:
            """Register the handler of notifications/progress."""

            async def answer(function: Any, notification: Any) -> None:
                params = notification.params
                await function(params.progress_token, params.progress, params.total, params.message)

            return self._decorator(_types.ProgressNotification, answer)


async def _with_uri(function: Any, request: Any) -> Any:
    await function(AnyUrl(request.params.uri))
    return _types.EmptyResult()


_HTTP_DEFAULTS: dict[str, Any] = {
    "host": "127.0.0.1",
    "port": 8000,
    "sse_path": "/sse",
    "message_path": "/messages/",
    "streamable_http_path": "/mcp",
    "json_response": False,
    "stateless_http": False,
    "event_store": None,
    "retry_interval": None,
    "max_request_body_size": 4 * 1024 * 1024,
    "session_idle_timeout": 30 * 60,
    "max_sessions": 10_000,
    "transport_security": None,
}


def _loopback_only() -> Any:
    hosts = ["127.0.0.1:*", "localhost:*", "[::1]:*"]
    settings = resolve_name("mcp.server.transport_security.TransportSecuritySettings")
    return settings(allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts])


class _FastMCP(_HighLevel):
    """The server of v2, with what this project uses of v1's."""

    def __init__(self, name: str | None = None, instructions: str | None = None, **options: Any) -> None:
        if HTTP_SETTINGS:
            http = {key: options.pop(key, default) for key, default in _HTTP_DEFAULTS.items()}
            if http["transport_security"] is None and http["host"] in ("127.0.0.1", "localhost", "::1"):
                http["transport_security"] = _loopback_only()
        if CHANGES:
            options["subscriptions"] = _changes
        super().__init__(name or "FastMCP", instructions=instructions, **options)
        if HTTP_SETTINGS:
            self.settings: Any = SimpleNamespace(**vars(self.settings), **http)
        if CURRENT_REQUEST:
            self.middleware.append(_track_request)
        if LOWLEVEL_INSIDE:
            self._mcp_server: Any = self._lowlevel_server
            self._mcp_server.__class__ = _Server
            self._mcp_server.list_handlers()

    def __class_getitem__(cls, _parameters: Any) -> Any:
        return cls

    if HTTP_SETTINGS:

        def _http_options(self, *names: str) -> dict[str, Any]:
            common = ("host", "transport_security", "max_request_body_size")
            return {name: getattr(self.settings, name) for name in (*common, *names)}

        def sse_app(self) -> Any:
            """Build the app for SSE from the settings."""
            return super().sse_app(**self._http_options("sse_path", "message_path"))

        def streamable_http_app(self) -> Any:
            """Build the app for Streamable HTTP from the settings."""
            session = ("stateless_http", "event_store", "retry_interval", "session_idle_timeout", "max_sessions")
            return super().streamable_http_app(**self._http_options("streamable_http_path", "json_response", *session))

        async def _serve(self, app: Any) -> None:
            settings = self.settings
            config = uvicorn.Config(app, host=settings.host, port=settings.port, log_level=settings.log_level.lower())
            await uvicorn.Server(config).serve()

        async def run_sse_async(self) -> None:
            """Serve over SSE."""
            await self._serve(self.sse_app())

        async def run_streamable_http_async(self) -> None:
            """Serve over Streamable HTTP."""
            await self._serve(self.streamable_http_app())

    if CURRENT_REQUEST:

        def get_context(self) -> Any:
            """Give the context of the request that is being handled."""
            request = _request_ctx.get(None)
            return _server.Context(request_context=request, mcp_server=self, subscriptions=self._subscriptions)

    if TOOL_CALLS:

        async def _handle_call_tool(self, _ctx: Any, params: Any) -> Any:
            try:
                return _tool_result(await self.call_tool(params.name, params.arguments or {}))
            except Exception as error:
                return _tool_failure(error)

        async def call_tool(self, name: str, arguments: dict[str, Any]) -> Any:
            """Run a tool, and give its content, paired with its structured content if it has any."""
            errors = _server.exceptions
            try:
                result = await super().call_tool(name, arguments, self.get_context())
            except _errors.UrlElicitationRequiredError:
                raise
            except (errors.UnexpectedToolError, _McpError) as error:
                cause = error if isinstance(error, _McpError) else error.__cause__
                if cause is not error and not _is_own(cause):
                    raise
                message = f"Error executing tool {name}: {cause}"
                raise errors.ToolError(message) from cause
            if not isinstance(result, _types.CallToolResult) or result.is_error or result.meta:
                return result
            return result.content if result.structured_content is None else (result.content, result.structured_content)

    if RESOURCE_READS:

        async def read_resource(self, uri: Any, context: Any = None) -> Any:
            """Read a resource, and let the project's own errors be seen."""
            try:
                return await super().read_resource(uri, context or self.get_context())
            except _server.exceptions.UnexpectedResourceError as error:
                if not _is_own(error.__cause__):
                    raise
                message = f"{error}: {error.__cause__}"
                raise _server.exceptions.ResourceError(message) from error.__cause__

    if PROMPTS:

        async def _handle_get_prompt(self, ctx: Any, params: Any) -> Any:
            try:
                return await super()._handle_get_prompt(ctx, params)
            except ValueError as error:
                cause: BaseException | None = error
                while cause and type(cause) is ValueError and str(cause).startswith("Error rendering prompt"):
                    cause = cause.__cause__
                if not _is_own(cause):
                    raise
                raise _McpError(0, f"Error rendering prompt {params.name}: {cause}") from cause

        async def get_prompt(self, name: str, arguments: dict[str, Any] | None = None, context: Any = None) -> Any:
            """Render a prompt in the current request."""
            return await super().get_prompt(name, arguments, context or self.get_context())

    if COMPLETIONS:

        def completion(self) -> Callable[[Any], Any]:
            """Register the handler of completions, and let the project's own errors be seen."""
            register = super().completion()

            def decorator(function: Any) -> Any:
                async def complete(*arguments: Any) -> Any:
                    try:
                        return await function(*arguments)
                    except Exception as error:
                        if isinstance(error, _McpError) or not _is_own(error):
                            raise
                        raise _McpError(0, str(error)) from error

                register(complete)
                return function

            return decorator
