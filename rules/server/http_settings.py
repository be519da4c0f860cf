"""Host, port and the other HTTP settings moved from the constructor to the methods that serve."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    History,
    Program,
    Remove,
    RemoveItem,
    Severity,
    invocation_of,
    is_load,
    item_of,
    keyword,
    parent,
    remembered,
    rule,
)

from .. import sdk
from ..usage.evidence import accesses
from ..usage.http_usage import LOOPBACK, SETTINGS, HttpUsage, http_usages
from ..usage.samples import IMPORT
from ..usage.servers import constructions, servers
from .http_arguments import pass_as_arguments
from .http_subclass import explicit_no_security, keep_on_server

ADVICE = "Pass it to `run()`, `sse_app()` or `streamable_http_app()`, whichever accepts it."


@remembered
def _fixes(program: Program) -> list[tuple[HttpUsage, list[Edit]]]:
    usages = http_usages(program)
    moves = [pass_as_arguments(program, each) for each in usages]
    if None in moves:
        moves = [keep_on_server(program, each, usages) for each in usages]
    return [(usage, [*(edits or ()), *explicit_no_security(usage)]) for usage, edits in zip(usages, moves, strict=True)]


@rule(
    "ctor-transport",
    before=IMPORT + 'mcp = FastMCP("tides", host="0.0.0.0", port=9000)\nmcp.run("streamable-http")',
    after='mcp = MCPServer("tides")\nmcp.run("streamable-http", host="0.0.0.0", port=9000)',
    covers={sdk.SERVER: SETTINGS},
)
def ctor_transport(program: Program) -> Iterator[Finding]:
    """HTTP settings moved from the server's constructor to `run()` and the app methods.

    Each call gets the settings that it accepts. That includes `host` for a mounted app, since it decides
    whether the Host header is checked. Where the values cannot reach every such call, as with a factory or
    `**kwargs`, a small subclass keeps them on the server instead.
    """
    for usage, edits in _fixes(program):
        places = {name: item_of(found[0]) for name, found in usage.given.items()} | {
            name or "**": found[0] for name, found in usage.unpacked.items()
        }
        if places:
            names = (
                ", ".join(f"`{name}`" for name in places if name != "**") or "the HTTP settings that this may involve"
            )
            yield Finding(next(iter(places.values())), f"The v2 constructor does not take {names}.", ADVICE, edits)


@rule(
    "settings-fields",
    before=IMPORT + 'mcp = FastMCP("tides")\nmcp.settings.port = 9000\nmcp.run("sse")',
    after='mcp = MCPServer("tides")\nmcp.run("sse", port=9000)',
    covers={sdk.SETTINGS: SETTINGS},
)
def settings_fields(program: Program) -> Iterator[Finding]:
    """`server.settings` no longer has the HTTP settings.

    Reading one raises AttributeError, and assigning one raises ValueError.
    """
    for usage, edits in _fixes(program):
        for name, found in usage.accesses.items():
            yield from (Finding(each.node, f"`settings.{name}` does not exist on v2.", ADVICE, edits) for each in found)
    for name in (
        SETTINGS
        if not servers(program)
        and (program.uses_of(sdk.SERVER) or program.uses_of(sdk.SETTINGS) or program.uses_of(sdk.CONTEXT))
        else ()
    ):
        for access in accesses(program, name, sdk.SETTINGS):
            yield access.finding(f"`settings.{name}` does not exist on v2.", ADVICE)


@rule(
    "settings-host-rebinding",
    before=IMPORT + 'mcp = FastMCP("tides")\nmcp.settings.host = "0.0.0.0"\nmcp.run("sse")',
    after='mcp.run("sse", host="0.0.0.0", transport_security=TransportSecuritySettings(allowed_hosts=[...]))',
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def settings_host_rebinding(program: Program) -> Iterator[Finding]:
    """A host that was set after construction left Host checking on, for loopback names only.

    On v2 the same host would turn the check off. The fix for `settings-fields` keeps it on, so the server
    still refuses other Host headers. Add the names that it is reached by.
    """
    for usage in http_usages(program):
        for write in (
            usage.writes("host")
            if not {"host", "transport_security"} & {*usage.given} and "transport_security" not in usage.accesses
            else ()
        ):
            hosts = program.constants(statement.value) if isinstance(statement := parent(write), ast.Assign) else None
            if hosts and not hosts <= set(LOOPBACK):
                message = "The server listens on this host but, as on v1, only accepts loopback Host headers."
                yield Finding(write, message, "If other machines connect, add their names to `allowed_hosts`.")


@rule(
    "mount-path",
    before=IMPORT + 'mcp = FastMCP("tides")\napp = mcp.sse_app("/")',
    after='mcp = MCPServer("tides")\napp = mcp.sse_app()',
    covers={sdk.SERVER: ["mount_path"], sdk.SETTINGS: ["mount_path"]},
)
def mount_path(program: Program) -> Iterator[Finding]:
    """`mount_path` is gone.

    `"/"` and `None` are dropped. Any other prefix has to come from a Starlette `Mount` or from `root_path`,
    which v2 puts before the message endpoint by itself.
    """
    message, advice = (
        "v2 has no `mount_path`.",
        "Remove it, and mount the app under that prefix with Starlette's `Mount`.",
    )
    values = [given.value for call in constructions(program) if (given := keyword(call, "mount_path"))]
    for method, position in (("run", 1), ("sse_app", 0), ("run_sse_async", 0)):
        for access in program.members(sdk.SERVER, method) if method != "run" or servers(program) else ():
            if (made := invocation_of(access)) and (value := made.argument("mount_path", position)):
                values.append(value)
    for value in values:
        is_default = (program.constants(value) or {0}) <= {"/", "", None}
        yield Finding(value, message, advice, [RemoveItem(item_of(value))] * is_default)
    for found in accesses(program, "mount_path", sdk.SETTINGS):
        statement = parent(found.node)
        resets = (
            not is_load(found.node)
            and isinstance(statement, ast.Assign)
            and program.constants(statement.value) == {"/"}
        )
        yield found.finding(message, advice, [Remove(statement)] if resets and statement else [])
