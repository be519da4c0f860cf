"""Which outside code a value of unknown type came from."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from mcp_migrate.model.module import parent
from mcp_migrate.model.nodes import FUNCTIONS, assigned_value, is_load, own_nodes
from mcp_migrate.model.values import Function, Object, Symbol

if TYPE_CHECKING:
    from mcp_migrate.model.model import Model

MAX_PLACES = 150


def makers(model: Model, node: ast.AST) -> set[str]:
    """The outside classes and functions at the start of the chains of calls and attributes that lead to it."""
    found: set[str] = set()
    pending = [node]
    for place in pending:
        if len(pending) > MAX_PLACES:
            break
        values = model.values(place)
        named = {value.path or value.name for value in values if isinstance(value, Symbol)}
        named |= {value.cls for value in values if isinstance(value, Object) and isinstance(value.cls, str)}
        found |= named
        if not named or place is node:
            pending += [source for source in _earlier(model, place) if source not in pending]
    return found


def _earlier(model: Model, node: ast.AST) -> list[ast.AST]:
    if isinstance(node, (ast.Name, ast.Attribute)) and not is_load(node):
        return _stored(node)
    if isinstance(node, ast.Name):
        return [binding for binding in model.definitions(node) if not isinstance(binding, ast.alias)]
    if isinstance(node, ast.Attribute):
        receivers = model.values(node.value)
        if any(isinstance(value, Object) and isinstance(value.cls, ast.ClassDef) for value in receivers):
            return [store for store in model.stores(node.attr) if receivers & model.values(store.value)]
        return [node.value]
    if isinstance(node, (ast.Await, ast.Subscript, ast.NamedExpr)):
        return [node.value]
    if isinstance(node, ast.Call):
        own = [callee.node for callee in model.values(node.func) if isinstance(callee, Function)]
        returns = (step for function in own for step in own_nodes(function) if isinstance(step, ast.Return))
        return [step.value for step in returns if step.value] or [node.func]
    if isinstance(node, ast.arg) and isinstance(function := parent(parent(node) or node), FUNCTIONS):
        given = (invocation.argument_for(function, node) for invocation in model.invocations(function))
        return [value for value in given if value]
    return []


def _stored(target: ast.expr) -> list[ast.AST]:
    holder = parent(target)
    if isinstance(holder, (ast.For, ast.AsyncFor, ast.comprehension)):
        return [holder.iter]
    if isinstance(holder, ast.withitem):
        return [holder.context_expr]
    if isinstance(holder, ast.Tuple):
        return _stored(holder)
    value = assigned_value(target)
    return [value] if value else []
