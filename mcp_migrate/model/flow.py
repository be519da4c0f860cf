"""Evaluation: the values that an expression can have, found on demand."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from mcp_migrate.model import attributes, calls, containers, hints, importing, narrowing, parameters
from mcp_migrate.model.memory import Memory
from mcp_migrate.model.module import module_of, parent
from mcp_migrate.model.nodes import FUNCTIONS, assigned_value, is_super
from mcp_migrate.model.scopes import COMPREHENSIONS, reaching
from mcp_migrate.model.values import (
    NONE,
    NOTHING,
    TEXT,
    UNKNOWN,
    Class,
    Collection,
    Const,
    Display,
    Function,
    Object,
    Symbol,
    Value,
    Values,
    informative,
    one,
    ordered,
    union,
)

if TYPE_CHECKING:
    from mcp_migrate.model.model import Model

BOOLEAN = one(Object("builtins.bool"))


class Flow(Memory):
    """The evaluator. With `trace`, what flows into a variable counts before its annotation, so objects keep their origin."""

    def __init__(self, model: Model, trace: bool = False) -> None:
        super().__init__(model)
        self.library = model.library
        self.trace = trace

    def values(self, node: ast.AST) -> Values:
        known = self._known.get(node)
        if known is not None:
            return known
        if type(node) is ast.Constant:
            return one(Const(node.value))
        return self._work_out(node, EVALUATORS.get(type(node), Flow._other))

    def attribute(self, receivers: Values, name: str, site: ast.AST) -> Values:
        if len(receivers) == 1:
            (receiver,) = receivers
            return attributes.read(self, receiver, name, site)
        return union([attributes.read(self, receiver, name, site) for receiver in ordered(receivers)])

    def declared_or(self, annotation: ast.expr | None, actual: Callable[[], Values]) -> Values:
        """What an annotation says, unless it says too little or origins are being traced."""
        declared = hints.instances(self, annotation) if annotation else UNKNOWN
        if not self.trace and hints.is_precise(self, declared):
            return declared
        found = actual()
        if not informative(declared):
            return found or UNKNOWN
        if not informative(found):
            return declared | (found - UNKNOWN)
        if self.trace:
            return found
        return found | {value for value in declared if isinstance(value, Collection)}

    def assigned(self, target: ast.AST) -> Values:
        """What is stored into a name, attribute or item that stands as a target."""
        holder = parent(target)
        value = assigned_value(target)
        if isinstance(holder, ast.AnnAssign) and not (value and hints.is_alias(holder)):
            return self.declared_or(holder.annotation, lambda: self.values(value) if value else NOTHING)
        if value:
            return self.values(value)
        if isinstance(holder, ast.AugAssign):
            return containers.augmented(self, holder)
        if isinstance(holder, (ast.For, ast.AsyncFor, ast.comprehension)):
            return containers.iterated(self, self.values(holder.iter))
        if isinstance(holder, ast.withitem):
            return calls.entered(self, self.values(holder.context_expr), holder.context_expr)
        if isinstance(holder, ast.Starred):
            unpacked = self.assigned(parent(holder) or holder)
            return one(Collection("list", containers.iterated(self, unpacked)))
        if isinstance(holder, (ast.Tuple, ast.List)) and isinstance(target, ast.expr):
            return containers.item(self, self.assigned(holder), _index_in(holder.elts, target))
        return NOTHING

    def _name(self, node: ast.Name) -> Values:
        if type(node.ctx) is not ast.Load:
            return self.assigned(node)
        bindings = reaching(node)
        if len(bindings) == 1:
            values = self.values(bindings[0])
        elif bindings:
            values = union(map(self.values, bindings))
        else:
            values = importing.from_star_imports(self, module_of(node), node.id) or _builtin(node.id)
        return narrowing.narrowed(self, node, values)

    def _attribute(self, node: ast.Attribute) -> Values:
        if is_super(node.value):
            return attributes.super_attribute(self, node)
        values = self.attribute(self._receivers(node.value), node.attr, node)
        return narrowing.narrowed(self, node, values)

    def _receivers(self, node: ast.expr) -> Values:
        """Where an instance of the project's own class was made says nothing about its attributes, so that is not traced."""
        if self.trace:
            plain = self.model.values(node)
            if plain and all(map(self._has_one_layout, plain - NONE)):
                return plain
        return self.values(node)

    def _has_one_layout(self, value: Value) -> bool:
        if not isinstance(value, Object) or not isinstance(value.cls, ast.ClassDef):
            return False
        if any(isinstance(base, str) and self.library.owns(base) for base in self.model.lineage(value.cls)):
            return False
        return not self.model.is_protocol(value) and not self.model.subclasses(value.cls)

    def _sequence(self, node: ast.Tuple | ast.List) -> Values:
        return one(Display(node)) if type(node.ctx) is ast.Load else self.assigned(node)

    def _unary(self, node: ast.UnaryOp) -> Values:
        if not isinstance(node.op, ast.USub):
            return BOOLEAN
        constants = [value.value for value in self.values(node.operand) if isinstance(value, Const)]
        return frozenset(Const(-number) for number in constants if isinstance(number, (int, float))) or UNKNOWN

    def _boolean(self, node: ast.BoolOp) -> Values:
        *earlier, last = node.values
        if isinstance(node.op, ast.And):
            return self.values(last) | (union(map(self.values, earlier)) & NONE)
        return (union(map(self.values, earlier)) - NONE) | self.values(last)

    def _other(self, node: ast.AST) -> Values:
        return narrowing.matched(self, node) if isinstance(node, ast.pattern) else UNKNOWN


def _index_in(targets: list[ast.expr], target: ast.expr) -> int:
    """Counted from the end if it stands after a `*rest`."""
    index = targets.index(target)
    if any(isinstance(earlier, ast.Starred) for earlier in targets[:index]):
        return index - len(targets)
    return index


@cache
def _builtin(name: str) -> Values:
    return one(Symbol(f"builtins.{name}")) if hasattr(builtins, name) else UNKNOWN


EVALUATORS: dict[type, Callable[[Flow, Any], Values]] = {
    ast.Name: Flow._name,
    ast.Attribute: Flow._attribute,
    ast.Call: calls.result,
    ast.Subscript: lambda flow, node: narrowing.narrowed(flow, node, containers.indexed(flow, node)),
    ast.IfExp: lambda flow, node: flow.values(node.body) | flow.values(node.orelse),
    ast.BoolOp: Flow._boolean,
    ast.BinOp: containers.combined,
    ast.UnaryOp: Flow._unary,
    ast.Compare: lambda flow, node: BOOLEAN,
    ast.JoinedStr: lambda flow, node: TEXT,
    ast.ClassDef: lambda flow, node: one(Class(node)),
    ast.alias: importing.imported,
    ast.arg: parameters.received,
    ast.ExceptHandler: lambda flow, node: hints.instances(flow, node.type) if node.type else UNKNOWN,
    **dict.fromkeys((ast.Await, ast.NamedExpr), lambda flow, node: flow.values(node.value)),
    **dict.fromkeys((*FUNCTIONS, ast.Lambda), lambda flow, node: one(Function(node))),
    **dict.fromkeys((ast.List, ast.Tuple), Flow._sequence),
    **dict.fromkeys((ast.Set, ast.Dict, *COMPREHENSIONS), lambda flow, node: one(Display(node))),
}
