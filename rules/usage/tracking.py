"""Making a high-level server remember the request that it is handling."""

from __future__ import annotations

import ast

from mcp_migrate.api import AddItem, Callable, Edit, Program, Replace, copy, keyword, last_name, parameters

from .current_request import TRACK_REQUEST
from .servers import Server


def tracking(program: Program, owners: list[Server]) -> list[Edit]:
    """Install the middleware that remembers the current request."""
    constructions = (construction for server in owners for construction in server.constructions)
    return [_track(call) for call in constructions if _reaches_sdk(program, call) and not _is_tracked(program, call)]


def _is_tracked(program: Program, construction: ast.Call) -> bool:
    """Whether one of its middlewares puts the request's context into a context variable."""
    given = keyword(construction, "middleware")
    names = [node for node in ast.walk(given) if isinstance(node, ast.Name | ast.Attribute)] if given else []
    return any(_shares_request(program, function) for name in names for function in program.functions(name))


def _shares_request(program: Program, middleware: Callable) -> bool:
    context = [parameter.arg for parameter in parameters(middleware)[:1]]
    for call in ast.walk(middleware):
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute) or call.func.attr != "set":
            continue
        is_variable = program.is_instance(call.func.value, "contextvars.ContextVar")
        if is_variable and list(map(last_name, call.args)) == context:
            return True
    return False


def _reaches_sdk(program: Program, construction: ast.Call) -> bool:
    """A subclass's `__init__` and its callers can both be constructions; the middleware goes to the inner one."""
    return not any(program.defines(program.classes_of(each), "__init__") for each in program.values(construction))


def _track(construction: ast.Call) -> Edit:
    if given := keyword(construction, "middleware"):
        return Replace(given.value, f"[*{copy(given.value)}, {TRACK_REQUEST}]")
    return AddItem(
        construction,
        f"middleware=[{TRACK_REQUEST}]",
        before=next((k for k in construction.keywords if not k.arg), None),
    )
