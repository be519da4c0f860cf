"""Following a value forward, to the places that use it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.model.calls import SAME_AS_ARGUMENT
from mcp_migrate.model.module import last_name, parent
from mcp_migrate.model.nodes import (
    assigned_targets,
    call_of,
    call_taking,
    function_of,
    is_load,
    parameters,
)
from mcp_migrate.model.parameters import Invocation
from mcp_migrate.model.program import Program
from mcp_migrate.model.scopes import reaching, uses
from mcp_migrate.model.values import Function


def onward(program: Program, *sources: ast.expr) -> list[ast.expr]:
    """These expressions, and all that get their value through variables, attributes, arguments and returns."""
    found = list(dict.fromkeys(sources))
    seen = set(found)
    for node in found:
        fresh = [each for each in _next(program, node) if each not in seen]
        seen.update(fresh)
        found += fresh
    return found


def resolved(program: Program, call: ast.expr) -> ast.expr:
    """The `await` or `asyncio.run(...)` around a call, which has the call's result as its value."""
    holder = parent(call)
    if isinstance(holder, ast.Await):
        return resolved(program, holder)
    runs = isinstance(holder, ast.Call) and holder.args[:1] == [call]
    if (
        isinstance(holder, ast.Call)
        and runs
        and (last_name(holder.func) == "run_until_complete" or program.symbols(holder.func) & SAME_AS_ARGUMENT)
    ):
        return resolved(program, holder)
    return call


def _reads(program: Program, target: ast.AST) -> list[ast.expr]:
    if isinstance(target, ast.Name | ast.arg):
        name = target.id if isinstance(target, ast.Name) else target.arg
        return [each for each in uses(name, target) if target in reaching(each)]
    if isinstance(target, ast.Attribute):
        stored = program.flow.assigned(target)
        return [each for each in program.attributes(target.attr) if is_load(each) and stored & program.values(each)]
    return []


def _next(program: Program, node: ast.expr) -> Iterator[ast.expr]:
    holder = parent(node)
    for target in assigned_targets(node):
        yield from _reads(program, target)
    if isinstance(holder, ast.BoolOp | ast.NamedExpr) or (isinstance(holder, ast.IfExp) and node is not holder.test):
        yield holder
    elif (result := resolved(program, node)) is not node:
        yield result
    elif isinstance(holder, ast.Return) and (function := function_of(holder)):
        for reference, _ in program.references(function):
            yield call_of(reference) or reference
    elif call := call_taking(node):
        for callee in program.values(call.func):
            for parameter in parameters(callee.node) if isinstance(callee, Function) else ():
                if (
                    isinstance(callee, Function)
                    and Invocation(call, -callee.bound).argument_for(callee.node, parameter) is node
                ):
                    yield from _reads(program, parameter)
