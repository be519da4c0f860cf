"""What it takes to make one place work on both majors."""

from __future__ import annotations

import ast

from mcp_migrate.api import Edit, Program, Replace, call_taking, copy, last_name

from .compat_module import compat_name
from .needs import Need

Steps = list[Edit | Need]
"""Empty if the place needs nothing more. Where no spelling serves both majors, there is None in their place."""


def is_call_of(node: ast.AST | None, function: str) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) == function


def wrapped(program: Program, function: str, node: ast.AST) -> Steps:
    """Pass the value through a function of the compat module, once."""
    if is_call_of(node, function) or is_call_of(call_taking(node), function):
        return []
    return [Replace(node, f"{compat_name(program, function, node)}({copy(node)})")]
