"""For tests that hand an in-memory connection around, and need the session itself."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from typing import Any

from mcp import Client, ClientSession
from mcp.server import MCPServer, Server


@asynccontextmanager
async def connected_session(
    server: Server[Any] | MCPServer[Any], **options: Any
) -> AsyncGenerator[ClientSession, None]:
    """An in-memory session. Legacy mode lets the server ask questions back."""
    async with Client(server, mode="legacy", **options) as client:
        yield client.session


@asynccontextmanager
async def in_memory_session(server: Server[Any] | MCPServer[Any]) -> AsyncGenerator[ClientSession, None]:
    """A session with the server. Legacy mode lets the server ask back."""
    async with Client(server, mode="legacy") as client:
        yield client.session
