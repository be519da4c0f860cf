"""Following a value forward, to the places that use it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import chain

from mcp_migrate.model.closure import closure
from mcp_migrate.model.invocations import Invocation
from mcp_migrate.model.linking import walk
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import bound_name, last_name, parent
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
    return closure(sources, lambda node: _next(model, node))


def indirect_calls(model: Model, callee: ast.expr) -> list[ast.Call]:
    """Where a class or method is called after it was handed to a function or put into a table."""
    if call_of(callee):
        return []
    wanted = informative(model.values(callee))
    places = closure([callee], lambda node: chain(_next(model, node), _through_containers(model, node)))
    return list(filter(None, (call_of(place) for place in places if wanted & model.values(place))))


def _through_containers(model: Model, node: ast.expr) -> Iterator[ast.expr]:
    """What holds the value, and what may be taken out of it."""
    holder = parent(node)
    if isinstance(holder, (ast.Dict, ast.List, ast.Tuple)):
        yield holder
    elif isinstance(holder, ast.Attribute) and holder.attr in ("get", "items", "values"):
        yield from filter(None, [call_of(holder)])
    elif isinstance(holder, ast.Subscript) and holder.value is node:
        yield holder
    elif isinstance(holder, (ast.For, ast.comprehension)):
        for target in walk(holder.target):
            yield from _reads(model, target)


def resolved(model: Model, call: ast.expr) -> ast.expr:
    """The `await` or `asyncio.run(...)` around a call, which has the call's result as its value."""
    holder = parent(call)
    if isinstance(holder, ast.Await):
        return resolved(model, holder)
    if not isinstance(holder, ast.Call) or holder.args[:1] != [call]:
        return call
    if last_name(holder.func) == "run_until_complete" or model.symbols(holder.func) & SAME_AS_ARGUMENT:
        return resolved(model, holder)
    return call


def _reads(model: Model, target: ast.AST) -> list[ast.expr]:
    if isinstance(target, (ast.Name, ast.arg)):
        return [use for use in uses(bound_name(target), target) if target in reaching(use)]
    if isinstance(target, ast.Attribute):
        stored = model.flow.assigned(target)
        return [read for read in model.attributes(target.attr) if is_load(read) and stored & model.values(read)]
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
    else:
        for parameter in _receiving(model, node):
            yield from _reads(model, parameter)


def _receiving(model: Model, value: ast.expr) -> Iterator[ast.arg]:
    """The parameters that it is the default of, or is passed for."""
    holder = parent(value)
    if isinstance(holder, ast.arguments) and isinstance(owner := parent(holder), Callable):
        yield from (parameter for parameter in parameters(owner) if default_of(owner, parameter) is value)
    elif call := call_taking(value):
        for function, is_bound in _functions_called(model, call):
            invocation = Invocation(call, -is_bound)
            for parameter in parameters(function):
                if invocation.argument_for(function, parameter) is value:
                    yield parameter


def _functions_called(model: Model, call: ast.Call) -> Iterator[Function]:
    for callee in model.values(call.func):
        if isinstance(callee, Function):
            yield callee
        elif isinstance(callee, Class):
            initialisers = model.bindings_in(model.lineage(callee.node), "__init__")
            if initialisers and isinstance(initialisers[0], Callable):
                yield Function(initialisers[0], bound=True)
