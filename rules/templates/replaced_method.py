"""For a method that is replaced on the server object, which v1's requests never went through."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp.server.mcpserver import Context


def for_direct_calls(method: Callable[..., Awaitable[Any]], replacement: Callable[..., Awaitable[Any]]) -> Any:
    """Keep requests, which end in their context, going to the original."""

    async def call(*args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[-1], Context):
            return await method(*args, **kwargs)
        return await replacement(*args, **kwargs)

    return call
