"""The high-level server, as v1 has it."""

from collections.abc import Callable
from logging import getLogger
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any

import uvicorn
from pydantic import TypeAdapter

from .compat import (
    CHANGES,
    COMPLETIONS,
    CURRENT_REQUEST,
    HTTP_SETTINGS,
    LOWLEVEL_INSIDE,
    PROMPTS,
    RESOURCE_READS,
    TOOL_CALLS,
    TOOL_ERRORS,
    _Dynamic,
    _errors,
    _HighLevel,
    _McpError,
    _server,
)
from .compat_lowlevel import _Server
from .compat_requests import (
    _changes,
    _is_own,
    _request_ctx,
    _tool_failure,
    _tool_output,
    _tool_result,
    _track_request,
)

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


def _loopback_only() -> _Dynamic:
    hosts = ["127.0.0.1:*", "localhost:*", "[::1]:*"]
    settings = resolve_name("mcp.server.transport_security.TransportSecuritySettings")
    return settings(allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts])


class _FastMCP(_HighLevel):
    """The server of v2, with what this project uses of v1's."""

    def __init__(self, name: str | None = None, instructions: str | None = None, **options: _Dynamic) -> None:
        if HTTP_SETTINGS:
            http = {key: options.pop(key, default) for key, default in _HTTP_DEFAULTS.items()}
            for key, default in _HTTP_DEFAULTS.items():
                if isinstance(default, int) and isinstance(http[key], str):
                    http[key] = TypeAdapter(type(default)).validate_python(http[key])
            if http["transport_security"] is None and http["host"] in ("127.0.0.1", "localhost", "::1"):
                http["transport_security"] = _loopback_only()
        if CHANGES:
            options["subscriptions"] = _changes
        super().__init__(name or "FastMCP", instructions=instructions, **options)
        if HTTP_SETTINGS:
            self._event_store = http.pop("event_store")
            self._retry_interval = http.pop("retry_interval")
            self.settings: Any = SimpleNamespace(**vars(self.settings), **http)
        if CURRENT_REQUEST:
            self.middleware.append(_track_request)
        if LOWLEVEL_INSIDE:
            self._mcp_server: Any = self._lowlevel_server
            self._mcp_server.__class__ = _Server
            self._mcp_server.list_handlers()

    def __class_getitem__(cls, _parameters: object) -> type:
        return cls

    if HTTP_SETTINGS:

        def _http_options(self, *names: str) -> dict[str, Any]:
            common = ("host", "transport_security", "max_request_body_size")
            return {name: getattr(self.settings, name) for name in (*common, *names)}

        def sse_app(self) -> _Dynamic:
            """Build the app for SSE from the settings."""
            return super().sse_app(**self._http_options("sse_path", "message_path"))

        def streamable_http_app(self) -> _Dynamic:
            """Build the app for Streamable HTTP from the settings."""
            session = ("stateless_http", "session_idle_timeout", "max_sessions")
            return super().streamable_http_app(
                event_store=self._event_store,
                retry_interval=self._retry_interval,
                **self._http_options("streamable_http_path", "json_response", *session),
            )

        async def _serve(self, app: _Dynamic) -> None:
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

        def get_context(self) -> _Dynamic:
            """Give the context of the request that is being handled."""
            request = _request_ctx.get(None)
            return _server.Context(request_context=request, mcp_server=self, subscriptions=self._subscriptions)

    if TOOL_CALLS:

        async def _handle_call_tool(self, _ctx: object, params: _Dynamic) -> _Dynamic:
            # As on v1, requests bypass a method that is replaced on the object.
            call_tool = type(self).call_tool
            try:
                return _tool_result(await call_tool(self, params.name, params.arguments or {}))
            except _server.exceptions.UnexpectedToolError as error:
                getLogger(__name__).exception("Tool %r failed", params.name)
                return _tool_failure(error)
            except Exception as error:
                getLogger(__name__).debug("A tool failed", exc_info=True)
                return _tool_failure(error)

    if TOOL_ERRORS:

        async def call_tool(self, name: str, arguments: dict[str, Any], context: object = None) -> _Dynamic:
            """Run a tool, and show the project's own errors."""
            errors = _server.exceptions
            if TOOL_CALLS:
                context = context or self.get_context()
            try:
                if TOOL_CALLS:
                    return _tool_output(await super().call_tool(name, arguments, context))
                return await super().call_tool(name, arguments, context)
            except _errors.UrlElicitationRequiredError:
                raise
            except (errors.UnexpectedToolError, _McpError) as error:
                cause = error if isinstance(error, _McpError) else error.__cause__
                if cause is not error and not _is_own(cause):
                    raise
                message = f"Error executing tool {name}: {cause}"
                raise errors.ToolError(message) from cause

    if RESOURCE_READS:

        async def read_resource(self, uri: object, context: object = None) -> _Dynamic:
            """Read a resource, and show the project's own errors."""
            if CURRENT_REQUEST:
                context = context or self.get_context()
            try:
                return await super().read_resource(uri, context)
            except _server.exceptions.UnexpectedResourceError as error:
                if not _is_own(error.__cause__):
                    raise
                message = f"{error}: {error.__cause__}"
                raise _server.exceptions.ResourceError(message) from error.__cause__

    if PROMPTS:

        async def _handle_get_prompt(self, ctx: _Dynamic, params: _Dynamic) -> _Dynamic:
            try:
                return await super()._handle_get_prompt(ctx, params)
            except ValueError as error:
                if not _is_own(error.__cause__):
                    raise
                raise _McpError(0, str(error)) from error

        async def get_prompt(
            self, name: str, arguments: dict[str, Any] | None = None, context: object = None
        ) -> _Dynamic:
            """Render a prompt, and show the project's own errors."""
            if CURRENT_REQUEST:
                context = context or self.get_context()
            try:
                return await super().get_prompt(name, arguments, context)
            except ValueError as error:
                # The SDK wraps a prompt's exception twice.
                cause = error.__cause__ and error.__cause__.__cause__
                if not _is_own(cause):
                    raise
                message = f"{error}: {cause}"
                raise ValueError(message) from cause

    if COMPLETIONS:

        def completion(self) -> Callable[[Any], Any]:
            """Register the handler, and show the project's own errors."""
            register = super().completion()

            def decorator(function: _Dynamic) -> _Dynamic:
                async def complete(*arguments: object) -> _Dynamic:
                    try:
                        return await function(*arguments)
                    except Exception as error:
                        if isinstance(error, _McpError) or not _is_own(error):
                            raise
                        raise _McpError(0, str(error)) from error

                register(complete)
                return function

            return decorator
