"""Following a value forward, to the places that use it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.model.invocations import Invocation
from mcp_migrate.model.linking import walk
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import last_name, parent
from mcp_migrate.model.nodes import (
    Callable,
    assigned_targets,
    call_of,
    call_taking,
    default_of,
    function_of,
    is_load,
    parameters,
)
from mcp_migrate.model.scopes import reaching, uses
from mcp_migrate.model.standard import SAME_AS_ARGUMENT
from mcp_migrate.model.values import Class, Function, informative


def onward(model: Model, *sources: ast.expr) -> list[ast.expr]:
    """These expressions, and all that get their value through variables, attributes, arguments and returns."""
    found = list(dict.fromkeys(sources))
    seen = set(found)
    for node in found:
        fresh = [each for each in _next(model, node) if each not in seen]
        seen.update(fresh)
        found += fresh
    return found


def indirect_calls(model: Model, callee: ast.expr) -> list[ast.Call]:
    """Where a class or method is called after it was handed to a function or put into a table."""
    if call_of(callee):
        return []
    found, wanted = [callee], informative(model.values(callee))
    for node in found:
        found += [each for each in (*_next(model, node), *_through_containers(model, node)) if each not in found]
    calls = (call_of(each) for each in found if wanted & model.values(each))
    return list(filter(None, calls))


def _through_containers(model: Model, node: ast.expr) -> Iterator[ast.expr]:
    """What holds the value, and what may be taken out of it."""
    holder = parent(node)
    if isinstance(holder, (ast.Dict, ast.List, ast.Tuple)) or (
        isinstance(holder, ast.Subscript) and holder.value is node
    ):
        yield holder
    elif isinstance(holder, ast.Attribute) and holder.attr in ("get", "items", "values"):
        yield from filter(None, [call_of(holder)])
    elif isinstance(holder, (ast.For, ast.comprehension)):
        yield from (each for target in walk(holder.target) for each in _reads(model, target))


def resolved(model: Model, call: ast.expr) -> ast.expr:
    """The `await` or `asyncio.run(...)` around a call, which has the call's result as its value."""
    holder = parent(call)
    if isinstance(holder, ast.Await):
        return resolved(model, holder)
    runs = isinstance(holder, ast.Call) and holder.args[:1] == [call]
    if (
        isinstance(holder, ast.Call)
        and runs
        and (last_name(holder.func) == "run_until_complete" or model.symbols(holder.func) & SAME_AS_ARGUMENT)
    ):
        return resolved(model, holder)
    return call


def _reads(model: Model, target: ast.AST) -> list[ast.expr]:
    if isinstance(target, (ast.Name, ast.arg)):
        name = target.id if isinstance(target, ast.Name) else target.arg
        return [each for each in uses(name, target) if target in reaching(each)]
    if isinstance(target, ast.Attribute):
        stored = model.flow.assigned(target)
        return [each for each in model.attributes(target.attr) if is_load(each) and stored & model.values(each)]
    return []


def _next(model: Model, node: ast.expr) -> Iterator[ast.expr]:
    holder = parent(node)
    for target in assigned_targets(node):
        yield from _reads(model, target)
    if isinstance(holder, (ast.BoolOp, ast.NamedExpr)) or (isinstance(holder, ast.IfExp) and node is not holder.test):
        yield holder
    elif (result := resolved(model, node)) is not node:
        yield result
    elif isinstance(holder, ast.Return) and (function := function_of(holder)):
        for reference, _ in model.references(function):
            yield call_of(reference) or reference
    elif isinstance(holder, ast.arguments) and isinstance(owner := parent(holder), Callable):
        yield from (use for each in parameters(owner) if default_of(owner, each) is node for use in _reads(model, each))
    elif call := call_taking(node):
        for callee in _functions_called(model, call):
            for parameter in parameters(callee.node):
                if Invocation(call, -callee.bound).argument_for(callee.node, parameter) is node:
                    yield from _reads(model, parameter)


def _functions_called(model: Model, call: ast.Call) -> Iterator[Function]:
    for callee in model.values(call.func):
        if isinstance(callee, Function):
            yield callee
        elif isinstance(callee, Class):
            initialisers = model.bindings_in(model.lineage(callee.node), "__init__")[:1]
            yield from (Function(each, bound=True) for each in initialisers if isinstance(each, Callable))
