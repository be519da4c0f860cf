"""The SDK's helpers for tests."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import Collection, Finding, Program, helper, imported, rule

from ..usage.arguments import positionals_to_keywords
from ..usage.common_names import ANY
from ..usage.moving import adopt_helper, broken_references
from .timeouts import CONNECTED

CONNECT = helper(
    "create_connected_server_and_client_session",
    f'''
    @{imported("contextlib", "asynccontextmanager")}
    async def create_connected_server_and_client_session(server: {ANY}, **options: {ANY}) -> {imported("collections.abc", "AsyncGenerator")}[{imported("mcp", "ClientSession")}, None]:
        """An in-memory session. Legacy mode lets the server ask questions back."""
        async with {imported("mcp", "Client")}(server, mode="legacy", **options) as client:
            yield client.session
    ''',
)


@rule(
    "connected-session",
    before="from mcp.shared.memory import create_connected_server_and_client_session\n\nasync def test():\n    async with create_connected_server_and_client_session(server) as session: ...",
    after='async with Client(server, mode="legacy") as client:\n    session = client.session',
)
def connected_session(program: Program) -> Iterator[Finding]:
    """`create_connected_server_and_client_session` is gone; `Client` connects to a server in memory.

    The fix defines the function over `Client` in legacy mode, so the tests themselves stay as they are.
    """
    by_keyword = [
        edit for call in program.calls_to(CONNECTED) for edit in positionals_to_keywords(call, CONNECTED, keep=1)
    ]
    for reference in broken_references(program, "connected-session"):
        edits = adopt_helper(program, reference, CONNECT)
        yield Finding(
            reference.node,
            "This helper does not exist on v2.",
            'Use `Client(server, mode="legacy")` and its `.session`.',
            edits and [*edits, *by_keyword],
        )


@rule(
    "memory-streams",
    before="from mcp.shared.memory import create_client_server_memory_streams\n\nasync def test():\n    async with create_client_server_memory_streams() as (client, server):\n        client[1].send_nowait(message)",
    after="await client[1].send(message)",
)
def memory_streams(program: Program) -> Iterator[Finding]:
    """The SDK's streams no longer have `send_nowait`, `receive_nowait` and `statistics`."""
    for access in (
        each for name in ("send_nowait", "receive_nowait", "statistics") for each in program.attributes(name)
    ):
        streams = (
            each
            for each in program.origins(access.value)
            if isinstance(each, Collection) and "memoryobject" in each.kind
        )
        if any(
            getattr(item, "cls", "") == "mcp.shared.message.SessionMessage"
            and isinstance(getattr(item, "site", None), ast.Call)
            for each in streams
            for item in each.items
        ):
            yield Finding(access, f"On v2 the SDK's streams have no `{access.attr}`.", "Await `send` or `receive`.")
