"""For code far from a handler that needs the request it runs in, which v1 kept in a context variable."""

from contextvars import ContextVar
from typing import Any

from mcp.server import ServerRequestContext
from mcp.server.context import CallNext

request_ctx: ContextVar[ServerRequestContext[Any, Any]] = ContextVar("request_ctx")  # shared


async def track_request(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> Any:
    """Middleware that shares the request with all that a handler calls."""
    token = request_ctx.set(ctx)
    try:
        return await call_next(ctx)
    finally:
        request_ctx.reset(token)
