"""Clients, as v1 has them."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from http import HTTPStatus
from pkgutil import resolve_name
from typing import Any

from .compat import (
    MCP_V2,
    STATUS_ERRORS,
    _Dynamic,
    _httpx,
    _types,
)
from .compat_values import (
    _seconds,
)


def from_cursor(cursor: str | None) -> dict[str, Any]:
    """Give the keyword by which a session asks for the page at a cursor."""
    if not MCP_V2:
        return {"cursor": cursor}
    return {"params": None if cursor is None else _types.PaginatedRequestParams(cursor=cursor)}


def server_capabilities(session: _Dynamic) -> _Dynamic:
    """Give what the server offered to this session."""
    if hasattr(session, "get_server_capabilities"):
        return session.get_server_capabilities()
    return session.server_capabilities


def sdk_callback(callback: Callable[[], Awaitable[Any]]) -> Callable[[], Any]:
    """Adapt an OAuth callback that returns the code and the state."""

    async def with_result() -> object:
        code, state = await callback()
        return resolve_name("mcp.client.auth.AuthorizationCodeResult")(code=code, state=state)

    return with_result if MCP_V2 else callback


class _RaisingClient:
    """Ends the connection at a failed status, which v2 would not pass on."""

    def __init__(self, client: _Dynamic) -> None:
        self._client = client

    def __getattr__(self, name: str) -> object:
        return getattr(self._client, name)

    async def send(self, request: _Dynamic, **options: object) -> object:
        """Unlike a response hook, this lets authentication answer a 401."""
        response = await self._client.send(request, **options)
        is_lost_session = response.status_code == HTTPStatus.NOT_FOUND
        if request.method == "POST" and response.is_error and not is_lost_session:
            await response.aclose()
            response.raise_for_status()
        return response


@asynccontextmanager
async def _streamable_http_client(
    url: str, *, http_client: _Dynamic = None, terminate_on_close: bool = True
) -> AsyncGenerator[tuple[Any, Any, Callable[[], str | None]]]:
    session_id: str | None = None

    async def remember(response: _Dynamic) -> None:
        nonlocal session_id
        session_id = response.headers.get("mcp-session-id", session_id)

    connect = resolve_name("mcp.client.streamable_http.streamable_http_client")
    async with AsyncExitStack() as stack:
        if http_client is None:
            http_client = await stack.enter_async_context(_httpx.AsyncClient(timeout=_httpx.Timeout(30, read=300)))
        http_client.event_hooks["response"].append(remember)
        stack.callback(http_client.event_hooks["response"].remove, remember)
        if STATUS_ERRORS:
            http_client = _RaisingClient(http_client)
        options = {"terminate_on_close": terminate_on_close, "max_sse_event_size": 64 * 1024 * 1024}
        read, write = await stack.enter_async_context(connect(url, http_client=http_client, **options))
        yield read, write, lambda: session_id


@asynccontextmanager
async def _streamablehttp_client(
    url: str, headers: dict[str, str] | None = None, *more: object, **options: _Dynamic
) -> AsyncGenerator[tuple[Any, Any, Callable[[], str | None]]]:
    options.update(zip(("timeout", "sse_read_timeout", "terminate_on_close"), more, strict=False))
    make_client = options.pop("httpx_client_factory", _httpx.AsyncClient)
    read_timeout = _seconds(options.pop("sse_read_timeout", 300))
    timeouts = _httpx.Timeout(_seconds(options.pop("timeout", 30)), read=read_timeout)
    async with (
        make_client(headers=headers, timeout=timeouts, auth=options.pop("auth", None)) as client,
        _streamable_http_client(url, http_client=client, **options) as streams,
    ):
        yield streams


@asynccontextmanager
async def _create_connected_server_and_client_session(
    server: _Dynamic, read_timeout_seconds: timedelta | None = None, *more: object, **options: _Dynamic
) -> AsyncGenerator[Any]:
    callbacks = ("sampling_callback", "list_roots_callback", "logging_callback")
    others = ("message_handler", "client_info", "raise_exceptions", "elicitation_callback")
    options.update(zip((*callbacks, *others), more, strict=False))
    seconds = _seconds(read_timeout_seconds)
    async with resolve_name("mcp.Client")(server, mode="legacy", read_timeout_seconds=seconds, **options) as client:
        yield client.session


_HANDSHAKE_VERSIONS = list(resolve_name("mcp.types.version.HANDSHAKE_PROTOCOL_VERSIONS")) if MCP_V2 else []


class _NeverSent:
    """A message handler of v2 is given no requests."""

    def __class_getitem__(cls, _parameters: object) -> type:
        return cls
