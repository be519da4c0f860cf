"""Helpers that give code far from a handler the request it runs in."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Callable,
    Program,
    assigned_value,
    call_of,
    last_name,
    onward,
    own_nodes,
    parameters,
    parent,
    string_of,
)

from ..templates import template


def request_ctx() -> str:
    return template("current_request").helper("request_ctx")


def track_request() -> str:
    return template("current_request").helper("track_request")


def is_tracker(program: Program, middleware: ast.expr) -> bool:
    """Whether it is a function that puts its request into the variable that `request_ctx` defines."""
    return any(_sets_the_variable(program, function) for function in program.functions(middleware))


def _sets_the_variable(program: Program, function: Callable) -> bool:
    names = [parameter.arg for parameter in parameters(function)]
    for node in own_nodes(function):
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute) or node.func.attr != "set":
            continue
        if [last_name(given) for given in node.args] != names[:1]:
            continue
        for binding in program.definitions(node.func.value):
            made = assigned_value(binding)
            if isinstance(made, ast.Call) and made.args and string_of(made.args[0]) == "request_ctx":
                return True
    return False


def is_tracked(program: Program, construction: ast.Call) -> bool:
    """Whether this low-level server gets the middleware already."""
    for use in onward(program, construction):
        chain = parent(use)
        method = parent(chain) if isinstance(chain, ast.Attribute) and chain.attr == "middleware" else None
        call = call_of(method) if method else None
        if call and any(is_tracker(program, given) for given in call.args):
            return True
    return False
