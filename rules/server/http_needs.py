"""What all kinds of variable for a setting share: where one is needed, its name, and its first value."""

from __future__ import annotations

import ast
from collections.abc import Callable
from itertools import combinations, count
from typing import NamedTuple

from mcp_migrate.api import (
    FUNCTIONS,
    Edit,
    FunctionNode,
    InsertBefore,
    Program,
    ancestors,
    assigned_targets,
    bindings,
    block_of,
    excludes,
    function_of,
    imported,
    is_within,
    module_of,
    parent,
    scope_of,
    statement_of,
    uses,
)

from ..usage.syntax import LOOPS
from .http_sources import NotMovable, Sources

GLOBAL = "global "


class Place(NamedTuple):
    """Where a setting is read, assigned or passed on."""

    node: ast.expr | ast.stmt
    server: ast.expr | None
    """The expression that means the server there."""


class Variable(NamedTuple):
    edits: list[Edit]
    spelt_at: Callable[[Place], str | None]
    """None where it is out of reach."""


class Need(NamedTuple):
    name: str
    default: str
    sources: Sources
    places: list[Place]
    """With the writes."""
    writes: list[ast.expr]


def merged(edits: list[Edit]) -> list[Edit]:
    """With one insertion before each statement, and one `global` in each function."""
    inserted: dict[ast.stmt, list[str]] = {}
    for edit in dict.fromkeys(edits):
        if isinstance(edit, InsertBefore):
            inserted.setdefault(edit.node, []).append(edit.code)
    result: list[Edit] = [edit for edit in edits if not isinstance(edit, InsertBefore)]
    for statement, lines in inserted.items():
        names = [line.removeprefix(GLOBAL) for line in lines if line.startswith(GLOBAL)]
        lines = [line for line in lines if not line.startswith(GLOBAL)]
        if names:
            lines.insert(0, GLOBAL + ", ".join(names))
        if isinstance(statement, (*FUNCTIONS, ast.ClassDef)) and not function_of(statement):
            lines.append("\n")
        result.append(InsertBefore(statement, "\n".join(lines)))
    return result


def assignments(target: str, need: Need) -> list[Edit]:
    """Before each constructor call, unless the setting is assigned straight after it."""
    edits: list[Edit] = []
    for call, source in need.sources.items():
        statement = statement_of(call)
        if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return):
            raise NotMovable("the server is built inside a larger statement")
        if source.node or source.is_local or not _is_overwritten(statement, need):
            left = target if function_of(call) else declared(target, need.name, source.code)
            edits.append(InsertBefore(statement, f"{left} = {source.code}"))
    return edits


def _is_overwritten(construction: ast.stmt, need: Need) -> bool:
    block = block_of(construction)
    for statement in block[block.index(construction) + 1 :]:
        if not isinstance(statement, ast.Assign) or ".settings." not in ast.unparse(statement.targets[0]):
            return False
        touching = [place.node for place in need.places if is_within(place.node, statement)]
        if touching:
            return touching == statement.targets
    return False


def declared(target: str, setting: str, initial: str) -> str:
    """A type checker cannot infer a variable's type from None."""
    if initial != "None":
        return target
    types = {
        "event_store": imported("mcp.server.streamable_http", "EventStore"),
        "transport_security": imported("mcp.server.transport_security", "TransportSecuritySettings"),
    }
    return f"{target}: {types.get(setting, 'int')} | None"


def free_name(wanted: str, scopes: list[ast.AST]) -> str:
    """A name that these scopes do not use yet."""
    prefix = "HTTP_" if wanted.isupper() else "http_"
    for number in count():
        name = {0: wanted, 1: prefix + wanted}.get(number, f"{wanted}_{number}")
        if not any(_has_name(scope, name) for scope in scopes):
            break
    return name


def _has_name(scope: ast.AST, name: str) -> bool:
    module = module_of(scope)
    return any(is_within(node, scope) for node in (*module.names.get(name, ()), *module.definitions.get(name, ())))


def is_one_at_a_time(calls: list[ast.Call]) -> bool:
    """Whether the server that was built last is the only one in use."""
    if any(isinstance(outer, LOOPS) for call in calls for outer in ancestors(call)):
        return False
    for first, second in combinations(calls, 2):
        if function_of(first) is not function_of(second) and _stays_in_function(first) and _stays_in_function(second):
            continue
        targets = [list(map(ast.dump, assigned_targets(call))) for call in (first, second)]
        if not excludes(first, second) and (not targets[0] or targets[0] != targets[1]):
            return False
    return True


def _stays_in_function(call: ast.Call) -> bool:
    """Whether the function only uses the methods and attributes of what the call gives it."""
    function = function_of(call)
    mentions: list[ast.expr] = [] if assigned_targets(call) else [call]
    for target in assigned_targets(call):
        if not isinstance(target, ast.Name) or any(
            scope_of(found) is not function for found in bindings(target.id, target)
        ):
            return False
        mentions += uses(target.id, target)
    return bool(function) and all(isinstance(parent(mention), ast.Attribute) for mention in mentions)


def is_built_once(program: Program, calls: list[ast.Call], seen: tuple[FunctionNode, ...] = ()) -> bool:
    """Whether the project has one of these servers at a time, so that a global can stand for it."""
    if not is_one_at_a_time(calls):
        return False
    for function in filter(None, map(function_of, calls)):
        if function in seen:
            return False
        callers = [found.call for found in program.invocations(function) if not module_of(found.call).is_test]
        if not is_built_once(program, callers, (*seen, function)):
            return False
    return True
