"""Helpers that give code far from a handler the request it runs in, which v1 kept in a context variable."""

from mcp_migrate.rewrite.code import helper, imported

from .common_names import ANY

_CONTEXT = f"{imported('mcp.server', 'ServerRequestContext')}[{ANY}, {ANY}]"
_VARIABLE = imported("contextvars", "ContextVar")

REQUEST_CTX = helper("request_ctx", f'request_ctx: {_VARIABLE}[{_CONTEXT}] = {_VARIABLE}("request_ctx")', shared=True)
TRACK_REQUEST = helper(
    "track_request",
    f'''
    async def track_request(ctx: {_CONTEXT}, call_next: {imported("mcp.server.context", "CallNext")}) -> {ANY}:
        """Middleware that shares the request with all that a handler calls."""
        token = {REQUEST_CTX}.set(ctx)
        try:
            return await call_next(ctx)
        finally:
            {REQUEST_CTX}.reset(token)
    ''',
)
