"""Small questions about syntax that rules of several subjects ask."""

from __future__ import annotations

import ast

from mcp_migrate.api import FUNCTIONS, FunctionNode, parent, reaching, uses, walk

LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def first_statement(function: FunctionNode) -> ast.stmt:
    """The one after the docstring, or the docstring if there is no other."""
    if ast.get_docstring(function) is not None and len(function.body) > 1:
        return function.body[1]
    return function.body[0]


def decorated_by(decorator: ast.expr) -> FunctionNode | None:
    holder = parent(decorator)
    return holder if isinstance(holder, FUNCTIONS) and decorator in holder.decorator_list else None


def type_arguments(generic: ast.Subscript) -> list[ast.expr]:
    return generic.slice.elts if isinstance(generic.slice, ast.Tuple) else [generic.slice]


def reads_of_item(variable: ast.Name) -> list[ast.expr]:
    """The reads of a loop's variable that get its value from that loop."""
    return [read for read in uses(variable.id, variable) if variable in reaching(read)]


def has_alias(code: ast.AST) -> bool:
    """Whether it gives one of pydantic's fields another name on the wire."""
    return any(isinstance(node, ast.keyword) and "alias" in (node.arg or "") for node in walk(code))
