"""What `isinstance` tests and `match` patterns prove about a value."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mcp_migrate.model import containers, hints
from mcp_migrate.model.module import ancestors, last_name, module_of, parent
from mcp_migrate.model.nodes import FUNCTIONS, block_of, is_load, is_same_expression, starts_at
from mcp_migrate.model.values import UNKNOWN, Collection, Display, Object, Value, Values, informative, one

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow

EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)


def narrowed(flow: Flow, node: ast.Name | ast.Attribute | ast.Subscript, values: Values) -> Values:
    if last_name(node) not in module_of(node).type_tested:
        return values
    for proven, holds in _tests_of(flow, node):
        fitting = frozenset(value for value in values if any(_fits(flow, value, kind) for kind in proven))
        if holds and informative(proven):
            return fitting or proven
        if not holds:
            values = values - fitting or values
    return values


def is_tested(flow: Flow, node: ast.Name | ast.Attribute | ast.Subscript) -> bool:
    """Whether a test that it has passed says which class it is."""
    if last_name(node) not in module_of(node).type_tested:
        return False
    return any(holds and hints.is_precise(flow, proven) for proven, holds in _tests_of(flow, node))


def _tests_of(flow: Flow, node: ast.expr) -> Iterator[tuple[Values, bool]]:
    """The classes that it has been tested for, each with the outcome."""
    if not is_load(node):
        return
    for subject, classes, holds in _type_tests(node):
        if is_same_expression(subject, node):
            yield hints.instances(flow, classes), holds


def _fits(flow: Flow, value: Value, kind: Value) -> bool:
    if isinstance(kind, Collection):
        return isinstance(value, (Display, Collection)) and containers.is_mapping(value) == (kind.kind == "dict")
    return isinstance(kind, Object) and flow.model.is_a(value, kind.cls)


def _type_tests(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr, bool]]:
    for test, outcome in conditions(node):
        if isinstance(test, ast.Call) and last_name(test.func) == "isinstance" and len(test.args) == 2:
            yield test.args[0], test.args[1], outcome
    for outer in ancestors(node):
        if isinstance(outer, ast.match_case) and isinstance(match := parent(outer), ast.Match):
            pattern = outer.pattern.pattern if isinstance(outer.pattern, ast.MatchAs) else outer.pattern
            if isinstance(pattern, ast.MatchClass):
                yield match.subject, pattern.cls, True


def conditions(node: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
    """The tests whose outcome is known where the node runs, innermost first."""
    for outer in ancestors(node):
        if isinstance(node, ast.stmt):
            yield from _passed_before(node)
        yield from _decided_by(outer, node)
        if isinstance(outer, FUNCTIONS):
            return
        node = outer


def _passed_before(statement: ast.stmt) -> Iterator[tuple[ast.expr, bool]]:
    for earlier in block_of(statement):
        if earlier is statement:
            return
        if isinstance(earlier, ast.Assert):
            yield from _implied(earlier.test, True)
        elif isinstance(earlier, ast.If) and isinstance(earlier.body[-1], EXITS):
            yield from _implied(earlier.test, False)


def _decided_by(outer: ast.AST, part: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
    if isinstance(outer, (ast.If, ast.IfExp, ast.While)) and part is not outer.test:
        body = outer.body if isinstance(outer.body, list) else [outer.body]
        yield from _implied(outer.test, part in body)
    elif isinstance(outer, ast.BoolOp):
        for operand in outer.values:
            if starts_at(operand) < starts_at(part):
                yield from _implied(operand, isinstance(outer.op, ast.And))
    elif not isinstance(part, ast.comprehension):
        for loop in getattr(outer, "generators", ()):
            for test in loop.ifs:
                yield from _implied(test, True)


def _implied(test: ast.expr, outcome: bool) -> Iterator[tuple[ast.expr, bool]]:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from _implied(test.operand, not outcome)
    elif isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == outcome:
        for operand in test.values:
            yield from _implied(operand, outcome)
    else:
        yield test, outcome


def matched(flow: Flow, pattern: ast.pattern) -> Values:
    """The values that a pattern has matched."""
    if isinstance(pattern, ast.MatchClass):
        return hints.instances(flow, pattern.cls)
    if isinstance(pattern, ast.MatchAs) and isinstance(pattern.pattern, ast.MatchClass):
        return flow.values(pattern.pattern)
    holder = parent(pattern)
    if isinstance(holder, ast.match_case) and isinstance(match := parent(holder), ast.Match):
        return flow.values(match.subject)
    if isinstance(holder, ast.MatchClass) and pattern in holder.kwd_patterns:
        return flow.attribute(flow.values(holder), holder.kwd_attrs[holder.kwd_patterns.index(pattern)], pattern)
    if isinstance(holder, ast.MatchSequence):
        items = containers.iterated(flow, flow.values(holder))
        return one(Collection("list", items)) if isinstance(pattern, ast.MatchStar) else items
    return flow.values(holder) if isinstance(holder, (ast.MatchAs, ast.MatchOr)) else UNKNOWN
