"""`request_handlers` and `notification_handlers`, which held functions of a whole request, by its class."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    Program,
    Remove,
    Rename,
    Replace,
    block_of,
    copy,
    last_name,
    rule,
    statement_of,
)

from .. import sdk
from ..usage.constructors import constructor_calls
from ..usage.doubles import given_to_doubles
from ..usage.evidence import supplied_by_project
from ..usage.registrations import is_probe, registrations
from .construction import IMPORT
from .lookups import Table, Use, tables


@rule(
    "handler-dicts",
    before="from mcp.types import EmptyResult, PingRequest\n"
    + IMPORT
    + 'server = Server("tides", version="1")\n\nasync def ping(request):\n    return EmptyResult()\n\n'
    "server.request_handlers[PingRequest] = ping",
    after="async def ping(_ctx: ServerRequestContext[Any], _params: RequestParams):\n    return EmptyResult()\n\n"
    'server.add_request_handler("ping", RequestParams, ping)',
    proves_v1=True,
    covers={sdk.LOWLEVEL: ["request_handlers", "notification_handlers"]},
    on_both="lowlevel",
    symptoms=[r"no attribute '(request|notification)_handlers'"],
)
def handler_dicts(program: Program) -> Iterator[Finding]:
    """`request_handlers` and `notification_handlers` are gone.

    Handlers are now keyed by method name and take `(ctx, params)`. Storing, fetching and testing for one are
    rewritten. Code that walks, copies or empties the whole table has no counterpart, and needs a person.
    """
    found = [(table, _table_edits(program, table)) for table in tables(program)]
    # A wrapper and the lookup of the handler that it wraps only work if both change.
    if any(edits is None and table.uses for table, edits in found):
        found = [(table, None) for table, _ in found]
    for table, edits in found:
        kind = table.kind
        advice = f"Use `add_{kind}_handler` and `get_{kind}_handler`, with the name of the method."
        yield table.access.finding(f"`{kind}_handlers` does not exist on v2.", advice, edits or [])
    for kind in ("request", "notification"):
        yield from _faked_tables(program, kind)


def _faked_tables(program: Program, kind: str) -> Iterator[Finding]:
    name = f"{kind}_handlers"
    for given in given_to_doubles(program, name):
        if not program.project_of(given).came_from_v1 or supplied_by_project(program, name):
            continue
        if any(table.kind == kind for table in tables(program)) or program.mentioning(f"get_{kind}_handler"):
            message = f"This test double has `{name}`, which the code that it stands in for cannot use on v2."
            yield Finding(given, message, f"Use a real `Server`, and register with `add_{kind}_handler`.")


def _table_edits(program: Program, table: Table) -> list[Edit] | None:
    if is_probe(table.access):
        return [Rename(table.access.node, f"{table.kind}_handlers", f"get_{table.kind}_handler")]
    if table.uses is None:
        return None
    edits: list[Edit] = [Remove(table.alias)] if table.alias else []
    for use in table.uses:
        more = _use_edits(program, table, use)
        if more is None:
            return None
        edits += more
    return edits


def _use_edits(program: Program, table: Table, use: Use) -> list[Edit] | None:
    from .entries import lookup_edits
    from .stores import store_edits

    server = copy(table.access.receiver)
    if use.action == "store":
        return store_edits(program, use, server)
    if use.action == "filled":
        return [Replace(use.node, f'{server}.get_request_handler("{_surely_served(program)}") is not None')]
    entry = f"{server}.get_{table.kind}_handler({_method(use)})"
    if isinstance(use.node, ast.Compare):
        test = "is not None" if isinstance(use.node.ops[0], ast.In) else "is None"
        return [Replace(use.node, f"{entry} {test}")]
    return lookup_edits(program, use, entry)


def _surely_served(program: Program) -> str:
    """A method that the project's only server gets as it is built. Every server has "ping"."""
    built = constructor_calls(program, sdk.LOWLEVEL)
    if len(built) != 1:
        return "ping"
    for registration in registrations(program):
        if registration.kind == "list_tools" and registration.decorated in block_of(statement_of(built[0])):
            return "tools/list"
    return "ping"


def _method(use: Use) -> str:
    if use.endpoint:
        return f'"{use.endpoint.name}"'
    if isinstance(use.key, ast.Call) and last_name(use.key.func) == "type" and len(use.key.args) == 1:
        return f"{copy(use.key.args[0])}.method"
    return f'{copy(use.key)}.model_fields["method"].default'
