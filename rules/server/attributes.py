"""Private and read-only attributes of the high-level server."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    InsertBefore,
    Program,
    Rename,
    Replace,
    copy,
    is_load,
    is_plain,
    keyword,
    rule,
    unpacked,
)

from .. import sdk
from ..usage.doubles import given_to_doubles
from ..usage.evidence import Access, accesses, renamed_member
from ..usage.http_usage import http_usages
from ..usage.samples import SERVER
from ..usage.servers import servers, servers_of

NOW_PROPERTIES = ("version", "title", "description", "middleware", "extensions")


@rule(
    "private-lowlevel",
    before=SERVER + 'mcp._mcp_server.version = "1.0"',
    after='mcp._lowlevel_server.version = "1.0"',
    covers={sdk.SERVER: ["_mcp_server", "_session_manager", "_event_store", "_retry_interval"]},
    on_both="inner-server",
    symptoms=[r"no attribute '_mcp_server'"],
)
def private_lowlevel(program: Program) -> Iterator[Finding]:
    """The server's private attributes changed: `_mcp_server` is now `_lowlevel_server`."""
    if not program.uses_of(sdk.SERVER):
        return
    reads = list(renamed_member(program, sdk.SERVER, "_mcp_server", "_lowlevel_server", exclusive=True))
    yield from reads
    # On v2 a context has a `_mcp_server`, so a double follows only code that is seen to change.
    doubles = given_to_doubles(program, "_mcp_server") if reads else ()
    for given in doubles:
        message = "This test double has `_mcp_server`, but the code it stands in for reads `_lowlevel_server` on v2."
        edits: list[Edit] = [Rename(given, "_mcp_server", "_lowlevel_server")]
        yield Finding(given, message, "Rename it.", edits, safe=all(read.safe for read in reads))
    for access in accesses(program, "_session_manager", sdk.SERVER):
        edits = []
        if isinstance(access.node, ast.Attribute):
            edits = [Replace(access.node, f"{copy(access.receiver)}._lowlevel_server._session_manager")]
        yield access.finding("`_session_manager` moved to the low-level server.", "Use `session_manager`.", edits)
    for name in ("event_store", "retry_interval"):
        configured = {known.node for usage in http_usages(program) for known in usage.accesses.get(name, ())}
        for access in accesses(program, f"_{name}", sdk.SERVER):
            if access.node not in configured:
                edits = [Replace(access.node, "None")] if _is_never_set(program, access, name) else []
                yield access.finding(
                    f"`_{name}` does not exist on v2.", "Use the value that you pass to the app.", edits
                )


def _is_never_set(program: Program, access: Access, name: str) -> bool:
    if not isinstance(access.node, ast.Attribute) or not is_load(access.node) or not is_plain(access.receiver):
        return False
    owners = servers_of(program, access.receiver)
    if not owners or program.stores(f"_{name}"):
        return False
    return not any(keyword(call, name) or unpacked(call) for server in owners for call in server.constructions)


@rule(
    "readonly-properties",
    before=SERVER + 'mcp.version = "1.0"',
    after='mcp = MCPServer("tides", version="1.0")',
    on_both="same",
)
def readonly_properties(program: Program) -> Iterator[Finding]:
    """`version`, `title`, `description` and `middleware` are now read-only properties of the server.

    On v1 assigning one only stored a value that the SDK never looked at. In a subclass, the fix declares the
    attribute on the class, which keeps it that way.
    """
    if not servers(program):
        return
    for name in NOW_PROPERTIES:
        for store in program.stores(name):
            if program.is_member(store, sdk.SERVER):
                advice = f"Pass `{name}=` to the constructor, or use another name."
                yield Finding(store, f"On v2 `{name}` cannot be assigned.", advice, _declaring(program, store))


def _declaring(program: Program, store: ast.Attribute) -> list[Edit]:
    classes = [server.classes[0] for server in servers_of(program, store.value) if server.classes]
    if store.attr == "middleware" or len(classes) != 1:
        return []
    first = next((member for member in classes[0].body if not isinstance(member, ast.Expr)), None)
    return [InsertBefore(first, f"{store.attr} = None\n")] if first else []
