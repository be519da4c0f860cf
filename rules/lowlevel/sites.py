"""Where the v2 handler for each use of a decorator will stand, and what it is called."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import (
    FunctionNode,
    Program,
    bindings,
    call_of,
    fresh_name,
    is_plain,
    is_super,
    parent,
    remembered,
    scope_of,
    starts_at,
    walk,
)

from ..usage.registrations import Registration, registrations
from .results import LISTINGS, RESULTS, arguments_for, request_parameter
from .shapes import returns, shapes
from .signatures import has_plain_parameters, in_loop, references_to

ADAPTER_NAMES = {"ctx", "_ctx", "params", "_params", "error", "listing", "output", "uri", "list", "str"}
"""The names that an adapter binds or needs."""


class Site(NamedTuple):
    registration: Registration
    statement: ast.stmt
    """The decorated function, or `server.get_prompt()(function)`."""
    function: str
    """The code for the project's function there."""
    handler: str
    owned: FunctionNode | None
    """The function, if only the server calls it, so that its signature can change."""

    @property
    def is_in_place(self) -> bool:
        return self.function == self.handler


@remembered
def sites(program: Program) -> dict[ast.AST, Site]:
    """By the node that names the decorator. Uses that have none get a decorator of the project's own."""
    found: dict[ast.AST, Site] = {}
    taken: set[tuple[ast.AST, str]] = set()

    def new_name(wanted: str, at: ast.AST) -> str:
        name, number = fresh_name(wanted, at), 1
        while (scope_of(at), name) in taken:
            number += 1
            name = fresh_name(f"{wanted}_{number}", at)
        taken.add((scope_of(at), name))
        return name

    for registration in sorted(registrations(program), key=lambda use: starts_at(use.access.node)):
        statement = _statement(program, registration)
        if statement is None:
            continue
        kind, function, owned = registration.kind, registration.decorated, _owned(program, registration)
        if function is None:
            name = ast.unparse(_given(registration) or statement)
        elif not _needs_new_name(function):
            name = function.name
        elif len(function.decorator_list) == 1 and not references_to(program, function):
            name = new_name(kind, function)
        else:
            continue
        in_place = owned is not None and _can_be_the_handler(program, registration, owned)
        handler = name if in_place else new_name(f"on_{kind}", statement)
        found[registration.access.node] = Site(registration, statement, name, handler, owned)
    return found


def _given(registration: Registration) -> ast.expr | None:
    applied = call_of(registration.call) if registration.call else None
    return applied.args[0] if applied and len(applied.args) == 1 else None


def _statement(program: Program, registration: Registration) -> ast.stmt | None:
    """The statement that a handler can follow, reading the server and the function later, by their names."""
    call, function, given = registration.call, registration.decorated, _given(registration)
    if call is None or any(option.arg != "validate_input" for option in call.keywords):
        return None
    read = [option.value for option in call.keywords]
    if not is_super(registration.access.receiver):
        read.append(registration.access.receiver)
    statement: ast.AST | None = function
    if function:
        outer = function.decorator_list[: function.decorator_list.index(call)]
        if not all(any(other.call is decorator for other in registrations(program)) for decorator in outer):
            return None
    elif given:
        read.append(given)
        statement = parent(parent(given) or given)
    if not isinstance(statement, ast.Expr | ast.FunctionDef | ast.AsyncFunctionDef):
        return None
    if in_loop(statement) or isinstance(scope_of(statement), ast.ClassDef):
        return None
    return statement if all(map(_is_stable, read)) else None


def _is_stable(code: ast.expr) -> bool:
    """Whether an adapter that evaluates it later still gets the same object."""
    for name in walk(code):
        if not isinstance(name, ast.Name):
            continue
        later = [binding for binding in bindings(name.id, name) if starts_at(binding) > starts_at(name)]
        if name.id in ADAPTER_NAMES or (later and len(bindings(name.id, name)) > 1):
            return False
    return is_plain(code)


def _needs_new_name(function: FunctionNode) -> bool:
    return function.name in {"_", *ADAPTER_NAMES} or len(bindings(function.name, function)) > 1


def _owned(program: Program, registration: Registration) -> FunctionNode | None:
    function = registration.decorated
    if not isinstance(function, ast.AsyncFunctionDef) or len(function.decorator_list) > 1:
        return None
    return function if has_plain_parameters(function) and not references_to(program, function) else None


def _can_be_the_handler(program: Program, registration: Registration, function: FunctionNode) -> bool:
    """A tool function never is: its whole body would have to move into a `try`."""
    kind = registration.kind
    expected = 1 if request_parameter(program, function, kind) else len(arguments_for(program, [registration]))
    if kind == "call_tool" or len(function.args.args) != expected:
        return False
    if kind in LISTINGS:
        return shapes(program, [registration]) in ({"items"}, {"result"})
    if kind == "read_resource":
        return all(statement.value for statement in returns(function))
    return kind in RESULTS or not any(statement.value for statement in returns(function))
