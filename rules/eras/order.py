"""What a function has run by the time it is left at a given point."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import FUNCTIONS, ancestors, block_of, handlers_around, parent, starts_at, walk

from ..usage.syntax import LOOPS


def run_before(point: ast.Call) -> Iterator[ast.AST]:
    """The pieces of its function that can run before the call, or that clean up when an exception leaves it."""
    yield from ast.iter_child_nodes(point)
    inner: ast.AST = point
    for outer in ancestors(point):
        if isinstance(inner, ast.stmt):
            block = block_of(inner)
            yield from _passed_through(block[: block.index(inner)])
        if isinstance(outer, (*FUNCTIONS, ast.Lambda)):
            return
        yield from _leading_to(inner, outer)
        inner = outer


def _leading_to(inner: ast.AST, outer: ast.AST) -> Iterator[ast.AST]:
    if isinstance(outer, LOOPS) and inner is not getattr(outer, "iter", None):
        yield from _earlier_turns(outer)
    elif isinstance(outer, ast.If | ast.IfExp):
        if inner is not outer.test:
            yield outer.test
    elif isinstance(outer, ast.Match):
        if inner is not outer.subject:
            yield outer.subject
    elif isinstance(outer, ast.match_case):
        yield from filter(None, [outer.guard])
    elif isinstance(outer, ast.With | ast.AsyncWith):
        yield from (item for item in outer.items if item is not inner)
    elif isinstance(outer, ast.Try):
        yield from outer.finalbody
        if inner not in outer.body:
            yield from outer.body
    elif isinstance(outer, ast.stmt | ast.expr) and not isinstance(outer, ast.Assign | ast.AnnAssign | ast.AugAssign):
        operands = (child for child in ast.iter_child_nodes(outer) if isinstance(child, ast.expr | ast.keyword))
        yield from (child for child in operands if starts_at(child) < starts_at(inner))


def _earlier_turns(loop: ast.AST) -> Iterator[ast.AST]:
    if isinstance(loop, ast.For | ast.AsyncFor | ast.While):
        yield loop.test if isinstance(loop, ast.While) else loop.iter
        yield from _passed_through(loop.body)
    else:
        yield loop


def _passed_through(block: list[ast.stmt]) -> Iterator[ast.AST]:
    """Its statements, without the branches after which the function does not go on."""
    for statement in block:
        if isinstance(statement, ast.If):
            yield statement.test
            branches = [statement.body, statement.orelse]
        elif isinstance(statement, ast.Match):
            yield statement.subject
            yield from (case.guard for case in statement.cases if case.guard)
            branches = [case.body for case in statement.cases]
        elif isinstance(statement, ast.Try):
            yield from (*statement.body, *statement.finalbody)
            branches = [statement.orelse, *(handler.body for handler in statement.handlers)]
        elif isinstance(statement, ast.Return) and _leaves([statement]):
            return
        else:
            yield statement
            continue
        for branch in branches:
            if not _leaves(branch):
                yield from _passed_through(branch)


def _leaves(block: list[ast.stmt]) -> bool:
    """Whether every way through the block ends the function."""
    if not block or any(isinstance(node, ast.Break | ast.Continue) for statement in block for node in walk(statement)):
        return False
    last = block[-1]
    if isinstance(last, ast.If):
        return _leaves(last.body) and _leaves(last.orelse)
    return isinstance(last, ast.Return | ast.Raise) and not _may_be_resumed(block)


def _may_be_resumed(block: list[ast.stmt]) -> bool:
    """Whether an `except` around it lets the function go on after the block has failed half way."""
    return any(not isinstance(handler.body[-1], ast.Return | ast.Raise) for handler in handlers_around(block[0]))


def is_awaited(call: ast.Call) -> bool:
    """Whether it runs here and now, so that an exception from it passes through this function."""
    holder = parent(call)
    if isinstance(holder, ast.Call) and ast.unparse(holder.func).endswith("wait_for"):
        return is_awaited(holder)
    return isinstance(holder, ast.Await | ast.Return | ast.Lambda)
