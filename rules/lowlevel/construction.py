"""Building, annotating and running the low-level server."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Finding,
    History,
    Program,
    RemoveItem,
    Replace,
    Severity,
    ancestors,
    argument,
    copy,
    is_none,
    item_of,
    last_name,
    module_of,
    parent,
    rule,
)

from .. import sdk
from ..usage.arguments import beyond_the_name, bind, may_be_none, positionals_to_keywords
from ..usage.constructors import constructor_calls
from ..usage.registrations import has_lowlevel_server

IMPORT = "from mcp.server import Server\n\n"


@rule(
    "lowlevel-ctor",
    before=IMPORT + 'server = Server("tides", "1.0")',
    after='server = Server("tides", version="1.0")',
    proves_v1=True,
    on_both="lowlevel",
)
def lowlevel_ctor(program: Program) -> Iterator[Finding]:
    """The low-level server takes only its name by position, and its version cannot be None."""
    for call in constructor_calls(program, sdk.LOWLEVEL):
        if second := beyond_the_name(call):
            edits = positionals_to_keywords(call, sdk.LOWLEVEL, keep=1)
            yield Finding(second, "On v2 only the name is positional.", "Pass the rest by keyword.", edits)
        version = bind(call, sdk.LOWLEVEL).get("version")
        if version and may_be_none(program, version):
            edit = Replace(version, '""' if is_none(version) else f'{copy(version)} or ""')
            yield Finding(version, "On v2 a version of None fails when a client connects.", 'Pass "" instead.', [edit])


@rule(
    "lowlevel-generics",
    before=IMPORT + "server: Server[dict, object]",
    after="server: Server[dict]",
    on_both="lowlevel",
)
def lowlevel_generics(program: Program) -> Iterator[Finding]:
    """`Server` lost its second type argument."""
    for generic in map(parent, program.uses_of(sdk.LOWLEVEL)):
        if isinstance(generic, ast.Subscript) and isinstance(generic.slice, ast.Tuple) and len(generic.slice.elts) == 2:
            yield Finding(
                generic,
                "On v2 `Server` takes one type argument.",
                "Drop the second.",
                [RemoveItem(generic.slice.elts[1])],
            )


@rule(
    "run-stateless",
    before=IMPORT + "async def serve(server: Server):\n    await server.run(read, write, options, stateless=False)",
    after="await server.run(read, write, options)",
    covers={sdk.LOWLEVEL: ["stateless"]},
    on_both="keywords",
)
def run_stateless(program: Program) -> Iterator[Finding]:
    """`Server.run` no longer takes `stateless`.

    The fix drops it if it is false, or the connection lasts, as over stdio or SSE, whose clients open with the
    handshake anyway. A transport that is made for each request needs `StreamableHTTPSessionManager`.
    """
    advice = "Remove it. To serve statelessly, use `StreamableHTTPSessionManager(stateless=True)`."
    for call, given in _stateless_runs(program):
        can_go = _is_false(program, given) or _is_on_a_lasting_connection(call)
        yield Finding(given, "On v2 `run` has no `stateless`.", advice, [RemoveItem(item_of(given))] if can_go else [])


@rule(
    "stateless-handshake",
    before="from mcp.server.stdio import stdio_server\n"
    + IMPORT
    + "async def serve(server: Server):\n    async with stdio_server() as (read, write):\n"
    "        await server.run(read, write, options, stateless=True)",
    after="await server.run(read, write, options)",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def stateless_handshake(program: Program) -> Iterator[Finding]:
    """Without `stateless`, a client of 2025 that skips the handshake is refused. The SDKs' clients never skip it."""
    for call, given in _stateless_runs(program):
        if not _is_false(program, given) and _is_on_a_lasting_connection(call):
            message = "On v2 a client of 2025 must open this connection with `initialize`, even if this is true."
            yield Finding(call, message, "Serve clients that skip it with `StreamableHTTPSessionManager`.")


def _stateless_runs(program: Program) -> list[tuple[ast.Call, ast.expr]]:
    if not has_lowlevel_server(program):
        return []
    runs = [(call, argument(call, "stateless", 4)) for call in program.method_calls(sdk.LOWLEVEL, "run")]
    return [(call, given) for call, given in runs if given]


def _is_false(program: Program, given: ast.expr) -> bool:
    return program.constants(given) == {False}


def _is_on_a_lasting_connection(run: ast.Call) -> bool:
    for outer in ancestors(run):
        if not isinstance(outer, ast.AsyncWith):
            continue
        opened = [item.context_expr.func for item in outer.items if isinstance(item.context_expr, ast.Call)]
        if any(last_name(opener) in ("stdio_server", "connect_sse") for opener in opened):
            return True
    return False


@rule(
    "capability-experimental",
    before='from mcp.types import InitializeResult\n\ndef has(result: InitializeResult):\n    return result.capabilities.experimental.get("x")',
    after='return (result.capabilities.experimental or {}).get("x")',
    history=History.FROM_V1,
    on_both="same",
)
def capability_experimental(program: Program) -> Iterator[Finding]:
    """A server's `capabilities.experimental` is now None where it was `{}`."""
    message = "A v2 server leaves `experimental` out of its capabilities, where v1 sent `{}`."
    for access in program.members("mcp.types.ServerCapabilities", "experimental"):
        holder = parent(access)
        is_compared = isinstance(holder, ast.Compare) and not isinstance(holder.ops[0], ast.Is | ast.IsNot)
        if is_compared or isinstance(holder, ast.Attribute | ast.Subscript):
            yield Finding(access, message, "Write `(... or {})`.", [Replace(access, f"({copy(access)} or {{}})")])
    if not any(module_of(text).is_test for text in program.strings("experimental")):
        return
    for call in program.method_calls(sdk.LOWLEVEL, "create_initialization_options"):
        if not argument(call, "experimental_capabilities", 1):
            edits = [AddItem(call, "experimental_capabilities={}")]
            yield Finding(call, f"{message} The tests look at it.", "Pass `experimental_capabilities={}`.", edits)
