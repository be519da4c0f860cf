"""The uses of `request_handlers` and `notification_handlers`, sorted by what they do."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import (
    Program,
    assigned_targets,
    bindings,
    call_of,
    is_load,
    is_none,
    is_plain,
    nodes_in,
    occurrences,
    parent,
    remembered,
    statement_of,
    uses,
    walk,
)

from .. import sdk
from ..usage.evidence import Access, accesses
from ..usage.registrations import METHODS, Endpoint

ENDPOINTS = {
    f"mcp.types.{endpoint.request}": endpoint
    for endpoint in (
        *METHODS.values(),
        Endpoint("ping", "RequestParams", "PingRequest"),
        Endpoint("notifications/initialized", "NotificationParams", "InitializedNotification"),
        Endpoint("notifications/roots/list_changed", "NotificationParams", "RootsListChangedNotification"),
        Endpoint("notifications/cancelled", "CancelledNotificationParams", "CancelledNotification"),
    )
}
FILLED = ("{}", "{} is not None", "len({})", "len({}) > 0", "len({}) >= 1", "len({}) != 0")


class Use(NamedTuple):
    action: str
    """One of "store", "index", "get", "contains" and "filled", which asserts that there are handlers."""
    node: ast.expr
    key: ast.expr
    endpoint: Endpoint | None
    """None if the key is not one known class."""


class Table(NamedTuple):
    access: Access
    kind: str
    """Either "request" or "notification"."""
    alias: ast.stmt | None
    """`table = server.request_handlers`."""
    uses: list[Use] | None
    """None if the table is used as a whole."""


@remembered
def tables(program: Program) -> list[Table]:
    found = []
    for kind in ("request", "notification"):
        for access in accesses(program, f"{kind}_handlers", sdk.LOWLEVEL, exclusive=True):
            reads = variable_reads(program, access.node) if _names_one_server(access.receiver) else None
            alias = parent(access.node) if reads else None
            used = [_use(program, read) for read in reads or [access.node]]
            if kind == "request" and (claim := _claim_to_be_filled(access.node)):
                used = [Use("filled", claim, access.node, None)]
            known = [use for use in used if use]
            found.append(
                Table(access, kind, alias if isinstance(alias, ast.stmt) else None, known if all(used) else None)
            )
    return found


def _claim_to_be_filled(table: ast.expr) -> ast.expr | None:
    """The test of `assert len(table) > 0` and the like."""
    statement = statement_of(table)
    if not isinstance(statement, ast.Assert):
        return None
    claim = ast.unparse(statement.test).replace(ast.unparse(table), "{}")
    return statement.test if claim in FILLED else None


def _names_one_server(receiver: ast.expr) -> bool:
    names = nodes_in(receiver, ast.Name)
    return is_plain(receiver) and all(len(bindings(name.id, name)) <= 1 for name in names)


def variable_reads(program: Program, value: ast.expr) -> list[ast.expr] | None:
    """The reads of the variable that is given this value, if it holds no other and no other file takes it."""
    targets = assigned_targets(value)
    if not isinstance(parent(value), ast.Assign | ast.AnnAssign) or len(targets) != 1:
        return None
    target = targets[0]
    if not isinstance(target, ast.Name):
        return None
    reads: list[ast.expr] = [*uses(target.id, target)]
    return reads if len(occurrences(program, target.id, target)) == len(reads) + 1 else None


def _use(program: Program, table: ast.expr) -> Use | None:
    holder = parent(table)
    if isinstance(holder, ast.Subscript) and holder.value is table:
        if is_load(holder):
            return _keyed(program, "index", holder, holder.slice)
        statement = parent(holder)
        if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
            return _keyed(program, "store", holder, holder.slice)
    if isinstance(holder, ast.Attribute) and holder.attr in ("get", "keys"):
        call = call_of(holder)
        if call and holder.attr == "keys":
            return _use(program, call)
        if call and call.args and all(map(is_none, call.args[1:])):
            return _keyed(program, "get", call, call.args[0])
    if (
        isinstance(holder, ast.Compare)
        and holder.comparators == [table]
        and isinstance(holder.ops[0], ast.In | ast.NotIn)
    ):
        return _keyed(program, "contains", holder, holder.left)
    return None


def _keyed(program: Program, action: str, node: ast.expr, key: ast.expr) -> Use | None:
    names = program.symbols(key)
    is_named = len(names) == len(program.values(key)) == 1 and all(map(_is_import, _roots(key)))
    endpoint = ENDPOINTS.get(min(names)) if is_named else None
    if endpoint is None and (action == "store" or isinstance(key, ast.JoinedStr) or program.seen_constants(key)):
        return None
    return Use(action, node, key, endpoint)


def _roots(key: ast.expr) -> list[ast.AST]:
    return [binding for name in walk(key) if isinstance(name, ast.Name) for binding in bindings(name.id, name)]


def _is_import(binding: ast.AST) -> bool:
    """A parameter is only seen to be one class."""
    return isinstance(binding, ast.alias)


def table_uses(program: Program, *actions: str) -> list[Use]:
    return [use for table in tables(program) for use in table.uses or () if use.action in actions]


def is_looked_up(program: Program, endpoint: Endpoint) -> bool:
    """Whether the project may take this handler from the table and call it, and so sees what it raises."""
    if any(table.uses is None for table in tables(program)):
        return True
    return any(use.endpoint in (endpoint, None) for use in table_uses(program, "index", "get"))
