"""For code that cannot be given a `Context` parameter."""

from typing import Any

from mcp.server.mcpserver import Context, MCPServer

from .current_request import request_ctx


def get_context(server: MCPServer[Any]) -> Context[Any, Any]:
    """Return the context of the request that is being handled."""
    return Context(request_context=request_ctx.get(None), mcp_server=server)
