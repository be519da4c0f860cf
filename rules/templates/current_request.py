"""For code far from a handler that needs the request it runs in, which v1 kept in a context variable."""

from contextvars import ContextVar
from typing import Any

from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult

request_ctx: ContextVar[ServerRequestContext[Any, Any]] = ContextVar("request_ctx")  # shared


async def track_request(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """Share the request with all that a handler calls."""
    token = request_ctx.set(ctx)
    try:
        return await call_next(ctx)
    finally:
        request_ctx.reset(token)


def tracking_requests(server: Server[Any]) -> Server[Any]:
    """Give a server that has no variable the middleware."""
    server.middleware.append(track_request)
    return server
