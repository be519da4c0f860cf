"""Building, annotating and running the low-level server."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    History,
    Program,
    RemoveItem,
    Replace,
    argument,
    copy,
    helper,
    imported,
    is_none,
    item_of,
    module_of,
    operand,
    parent,
    rule,
)

from .. import sdk
from ..usage.arguments import beyond_the_name, bind, constructor_calls, may_be_none, positionals_to_keywords
from ..usage.common_names import ANY
from .adapters import SERVER

RUN_SERVER = helper(
    "run_server",
    f'''
    async def run_server(
        server: {SERVER},
        read_stream: {ANY},
        write_stream: {ANY},
        initialization_options: {imported("mcp.server", "InitializationOptions")},
        raise_exceptions: bool = False,
        stateless: bool = False,
    ) -> None:
        """Like `server.run`; if `stateless`, requests need no handshake first."""
        if not stateless:
            return await server.run(read_stream, write_stream, initialization_options, raise_exceptions)
        dispatcher: {ANY} = {imported("mcp.shared.jsonrpc_dispatcher", "JSONRPCDispatcher")}(read_stream, write_stream, raise_handler_exceptions=raise_exceptions, inline_methods=frozenset({{"initialize"}}))
        connection = {imported("mcp.server.connection", "Connection")}.for_loop(dispatcher)
        connection.initialized.set()
        async with server.lifespan(server) as state:
            await {imported("mcp.server.runner", "serve_connection")}(server, dispatcher, connection=connection, lifespan_state=state, init_options=initialization_options)
    ''',
)
IMPORT = "from mcp.server import Server\n\n"


@rule(
    "lowlevel-ctor",
    before=IMPORT + 'server = Server("tides", "1.0")',
    after='server = Server("tides", version="1.0")',
    proves_v1=True,
)
def lowlevel_ctor(program: Program) -> Iterator[Finding]:
    """The low-level server takes only its name by position, and its version cannot be None."""
    for call in constructor_calls(program, sdk.LOWLEVEL):
        if second := beyond_the_name(call):
            edits = positionals_to_keywords(call, sdk.LOWLEVEL, keep=1)
            yield Finding(second, "On v2 only the name is positional.", "Pass the rest by keyword.", edits)
        version = bind(call, sdk.LOWLEVEL).get("version")
        if version and may_be_none(program, version):
            edit = Replace(version, '""' if is_none(version) else f'{operand(version)} or ""')
            yield Finding(version, "On v2 a version of None fails when a client connects.", 'Pass "" instead.', [edit])


@rule("lowlevel-generics", before=IMPORT + "server: Server[dict, object]", after="server: Server[dict]")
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
)
def run_stateless(program: Program) -> Iterator[Finding]:
    """`Server.run` no longer takes `stateless`.

    A false one is dropped. Otherwise a helper serves the connection as one that needs no handshake.
    """
    for call in (
        program.method_calls(sdk.LOWLEVEL, "run")
        if program.uses_of(sdk.LOWLEVEL) or program.mentioning("_mcp_server")
        else ()
    ):
        if given := argument(call, "stateless", 4):
            edits: list[Edit] = [RemoveItem(item_of(given))]
            if program.constants(given) != {False} and isinstance(call.func, ast.Attribute):
                first = next(iter([*call.args, *call.keywords]))
                edits = [Replace(call.func, RUN_SERVER), AddItem(call, copy(call.func.value), before=first)]
            yield Finding(
                given,
                "On v2 `run` has no `stateless`.",
                "Remove it. To serve statelessly, use `StreamableHTTPSessionManager(stateless=True)`.",
                edits,
            )


@rule(
    "capability-experimental",
    before='from mcp.types import InitializeResult\n\ndef has(result: InitializeResult):\n    return result.capabilities.experimental.get("x")',
    after='return (result.capabilities.experimental or {}).get("x")',
    history=History.FROM_V1,
)
def capability_experimental(program: Program) -> Iterator[Finding]:
    """A server's `capabilities.experimental` is now None where it was `{}`."""
    message = "A v2 server leaves `experimental` out of its capabilities, where v1 sent `{}`."
    for access in program.members("mcp.types.ServerCapabilities", "experimental"):
        holder = parent(access)
        if isinstance(holder, ast.Attribute | ast.Subscript) or (
            isinstance(holder, ast.Compare) and not isinstance(holder.ops[0], ast.Is | ast.IsNot)
        ):
            yield Finding(access, message, "Write `(... or {})`.", [Replace(access, f"({operand(access)} or {{}})")])
    observed = any(module_of(each).is_test for each in program.strings("experimental"))
    for call in program.method_calls(sdk.LOWLEVEL, "create_initialization_options") if observed else ():
        if not argument(call, "experimental_capabilities", 1):
            yield Finding(
                call,
                f"{message} The tests look at it.",
                "Pass `experimental_capabilities={}`.",
                [AddItem(call, "experimental_capabilities={}")],
            )
