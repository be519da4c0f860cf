"""Private and read-only attributes of the high-level server."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import Finding, InsertBefore, Program, Rename, Replace, is_load, is_plain, rule

from .. import sdk
from ..usage.evidence import accesses, renamed_member
from ..usage.http_usage import http_usages
from ..usage.samples import SERVER
from ..usage.servers import servers, servers_of

NOW_PROPERTIES = ("version", "title", "description", "middleware", "extensions")


@rule(
    "private-lowlevel",
    before=SERVER + 'mcp._mcp_server.version = "1.0"',
    after='mcp._lowlevel_server.version = "1.0"',
    covers={sdk.SERVER: ["_mcp_server", "_session_manager", "_event_store", "_retry_interval"]},
)
def private_lowlevel(program: Program) -> Iterator[Finding]:
    """The server's private attributes changed: `_mcp_server` is now `_lowlevel_server`."""
    if not program.uses_of(sdk.SERVER):
        return
    yield from renamed_member(program, sdk.SERVER, "_mcp_server", "_lowlevel_server", exclusive=True)
    for access in accesses(program, "_session_manager", sdk.SERVER):
        edits = [Rename(access.node, "_session_manager", "_lowlevel_server._session_manager")] * isinstance(
            access.node, ast.Attribute
        )
        yield access.finding("`_session_manager` moved to the low-level server.", "Use `session_manager`.", edits)
    for name in ("event_store", "retry_interval"):
        configured = {each.node for usage in http_usages(program) for each in usage.accesses.get(name, ())}
        for access in accesses(program, f"_{name}", sdk.SERVER):
            if access.node not in configured:
                never_given = (
                    is_load(access.node) and is_plain(access.receiver) and bool(servers_of(program, access.receiver))
                )
                yield access.finding(
                    f"`_{name}` does not exist on v2.",
                    "Use the value that you pass to the app.",
                    [Replace(access.node, "None")] * never_given,
                )


@rule("readonly-properties", before=SERVER + 'mcp.version = "1.0"', after='mcp = MCPServer("tides", version="1.0")')
def readonly_properties(program: Program) -> Iterator[Finding]:
    """`version`, `title`, `description` and `middleware` are now read-only properties of the server.

    On v1 assigning one only stored a value that the SDK never looked at. In a subclass, the fix declares the
    attribute on the class, which keeps it that way.
    """
    for name in NOW_PROPERTIES if servers(program) else ():
        for store in (each for each in program.stores(name) if program.is_member(each, sdk.SERVER)):
            cls = next((each for server in servers_of(program, store.value) for each in server.classes[:1]), None)
            first = next((each for each in cls.body if not isinstance(each, ast.Expr)), None) if cls else None
            edits = [InsertBefore(first, f"{name} = None\n")] if first and name != "middleware" else []
            yield Finding(
                store,
                f"On v2 `{name}` cannot be assigned.",
                f"Pass `{name}=` to the constructor, or use another name.",
                edits,
            )
