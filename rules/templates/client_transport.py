"""For Streamable HTTP connections that cannot be written out where they are made."""

from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from typing import Any, TypeAlias

import httpx2
from mcp.client.streamable_http import streamable_http_client

DURATION: TypeAlias = float
STREAMS: TypeAlias = tuple[Any, ...]
EVENT_LIMIT = 0
TAKES_TIMEDELTA = True
WITH_SESSION_ID = True


def seconds(timeout: timedelta | float | None) -> float | None:
    """A timeout as the SDK takes it."""
    return timeout.total_seconds() if isinstance(timeout, timedelta) else timeout


@asynccontextmanager
async def streams_with_session_id(
    url: str, *, http_client: httpx2.AsyncClient | None = None, terminate_on_close: bool = True
) -> AsyncGenerator[tuple[Any, Any, Callable[[], str | None]], None]:
    """A connection's two streams, and a function that gives its session id."""
    session_id: str | None = None

    async def remember(response: httpx2.Response) -> None:
        nonlocal session_id
        session_id = response.headers.get("mcp-session-id", session_id)

    async with AsyncExitStack() as stack:
        if http_client is None:
            http_client = httpx2.AsyncClient(timeout=httpx2.Timeout(30, read=300))
            await stack.enter_async_context(http_client)
        http_client.event_hooks["response"].append(remember)
        stack.callback(http_client.event_hooks["response"].remove, remember)
        transport = streamable_http_client(
            url, http_client=http_client, terminate_on_close=terminate_on_close, max_sse_event_size=EVENT_LIMIT
        )
        read, write = await stack.enter_async_context(transport)
        yield read, write, lambda: session_id


@asynccontextmanager
async def streamablehttp_client(
    url: str,
    headers: dict[str, str] | None = None,
    timeout: DURATION = 30,
    sse_read_timeout: DURATION = 300,
    terminate_on_close: bool = True,
    httpx_client_factory: Callable[..., httpx2.AsyncClient] = httpx2.AsyncClient,
    auth: httpx2.Auth | None = None,
) -> AsyncGenerator[STREAMS, None]:
    """Connect over Streamable HTTP, and close the client afterwards."""
    if TAKES_TIMEDELTA:
        timeouts = httpx2.Timeout(seconds(timeout), read=seconds(sse_read_timeout))
    else:
        timeouts = httpx2.Timeout(timeout, read=sse_read_timeout)
    client = httpx_client_factory(headers=headers, timeout=timeouts, auth=auth)
    if WITH_SESSION_ID:
        transport = streams_with_session_id(url, http_client=client, terminate_on_close=terminate_on_close)
        async with client, transport as streams:
            yield streams
    else:
        connection = streamable_http_client(
            url, http_client=client, terminate_on_close=terminate_on_close, max_sse_event_size=EVENT_LIMIT
        )
        async with client, connection as (read, write):
            yield read, write
