"""Evaluation: the values that an expression can have, found on demand and remembered."""

from __future__ import annotations

import ast
import builtins
import os
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from mcp_migrate.model import attributes, calls, containers, hints, narrowing, parameters
from mcp_migrate.model.module import Module, module_of, parent
from mcp_migrate.model.nodes import FUNCTIONS, assigned_value
from mcp_migrate.model.scopes import COMPREHENSIONS, reaching, variables
from mcp_migrate.model.values import (
    NOTHING,
    UNKNOWN,
    Class,
    Collection,
    Const,
    Display,
    Function,
    Object,
    Package,
    Symbol,
    Values,
    informative,
    one,
    union,
    widened,
)

if TYPE_CHECKING:
    from mcp_migrate.model.model import Model

T = TypeVar("T")
BOOLEAN = one(Object("builtins.bool"))
MAX_DEPTH = 150
MAX_VALUES = 48
MAX_RETRACTED, MAX_REDONE = 20_000, 1000
"""Answers inside a cycle are worked out again once it closes. In a dense tangle that is exponential, so it is rationed."""


class Flow:
    """With `trace`, what really flows into a variable counts before its annotation, so objects keep their origin.

    With `local`, nothing is sought in the rest of the program: no callers, no assignments from outside a class.
    """

    def __init__(self, model: Model, trace: bool = False, local: bool = False) -> None:
        self.model, self.library, self.trace, self.local = model, model.library, trace, local
        self._known: dict[Hashable, Values] = {}
        self._derived: dict[Hashable, Any] = {}
        self._open: dict[Hashable, int] = {}
        self._provisional: dict[Hashable, tuple[Values, int]] = {}
        self._cycle_depth, self._retracted, self._redone = MAX_DEPTH, 0, 0

    def remembered(self, key: Hashable, compute: Callable[[], Values]) -> Values:
        """A question that leads back to itself gets nothing. Answers built on that last only until the cycle closes."""
        if key in self._known:
            return self._known[key]
        if key in self._open or key in self._provisional:
            so_far, head = self._provisional.get(key) or (NOTHING, self._open[key])
            self._cycle_depth = min(self._cycle_depth, head)
            return so_far
        depth = len(self._open)
        if depth >= MAX_DEPTH:
            return UNKNOWN
        outer_cycle, self._cycle_depth, self._open[key] = self._cycle_depth, MAX_DEPTH, depth
        provisional_before = len(self._provisional)
        try:
            result = compute()
            if len(result) > MAX_VALUES:
                result = widened(result)
        finally:
            del self._open[key]
        if self._cycle_depth < depth:
            self._provisional[key] = result, self._cycle_depth
            self._cycle_depth = min(outer_cycle, self._cycle_depth)
        else:
            while len(self._provisional) > provisional_before:
                inner, (so_far, _) = self._provisional.popitem()
                self._retracted += 1
                if self._retracted > MAX_RETRACTED:
                    self._known[inner] = so_far | UNKNOWN
            self._known[key], self._cycle_depth = result, outer_cycle
        return result

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For an answer that is built from values. It is kept unless it leans on a cycle that is still open."""
        if key not in self._derived:
            outer_cycle, self._cycle_depth = self._cycle_depth, MAX_DEPTH
            result = compute()
            is_final, self._cycle_depth = self._cycle_depth >= len(self._open), min(outer_cycle, self._cycle_depth)
            self._redone += not is_final
            if not is_final and self._redone <= MAX_REDONE:
                return result
            self._derived[key] = result
        return self._derived[key]  # type: ignore[no-any-return]

    def values(self, node: ast.AST) -> Values:
        known = self._known.get(node)
        if known is not None:
            return known
        if type(node) is ast.Constant:
            return one(Const(node.value))
        return self.remembered(node, partial(EVALUATORS.get(type(node), Flow._other), self, node))

    def _name(self, node: ast.Name) -> Values:
        if type(node.ctx) is not ast.Load:
            return self.assigned(node)
        if found := reaching(node):
            values = self.values(found[0]) if len(found) == 1 else union(map(self.values, found))
        else:
            values = self._from_star_imports(module_of(node), node.id) or _builtin(node.id)
        return narrowing.narrowed(self, node, values)

    def _attribute(self, node: ast.Attribute) -> Values:
        if calls.is_super(node.value):
            return attributes.super_attribute(self, node)
        return narrowing.narrowed(self, node, self.attribute(self.values(node.value), node.attr, node))

    def _unary(self, node: ast.UnaryOp) -> Values:
        if not isinstance(node.op, ast.USub):
            return BOOLEAN
        numbers = [each.value for each in self.values(node.operand) if isinstance(each, Const)]
        return frozenset(Const(-each) for each in numbers if isinstance(each, int | float)) or UNKNOWN

    def _other(self, node: ast.AST) -> Values:
        return narrowing.matched(self, node) if isinstance(node, ast.pattern) else UNKNOWN

    def _boolean(self, node: ast.BoolOp) -> Values:
        if isinstance(node.op, ast.And):
            return self.values(node.values[-1]) | (union(map(self.values, node.values[:-1])) & {Const(None)})
        return (union(map(self.values, node.values[:-1])) - {Const(None)}) | self.values(node.values[-1])

    def _imported(self, alias: ast.alias) -> Values:
        statement, module = parent(alias), module_of(alias)
        if isinstance(statement, ast.ImportFrom):
            return self.attribute(self._import_source(module, statement), alias.name, alias)
        if alias.asname:
            return self.absolute(module, alias.name)
        top, stem = alias.name.partition(".")[0], self.model.imports.top_level(module, alias.name)
        return one(Package(stem) if stem else Symbol(top, top))

    def absolute(self, importer: Module, dotted: str) -> Values:
        stem = self.model.imports.resolve(importer, dotted)
        return one(Package(stem) if stem else Symbol(dotted, dotted))

    def _import_source(self, module: Module, statement: ast.ImportFrom) -> Values:
        stem, dotted = self.model.imports.source_of(module, statement), statement.module or ""
        if not stem and len(statement.names) == 1:
            stem = self.model.imports.resolve(module, f"{dotted}.{statement.names[0].name}")
            stem = stem and os.path.dirname(stem)
        return one(Package(stem) if stem else Symbol(dotted, dotted))

    def _from_star_imports(self, module: Module, name: str) -> Values:
        found = NOTHING
        for alias in module.definitions.get("*", ()):
            statement = parent(alias)
            assert isinstance(statement, ast.ImportFrom)
            for source in self._import_source(module, statement):
                if isinstance(source, Package) or (
                    isinstance(source, Symbol) and self.library.export(source.name, name)
                ):
                    found |= informative(self.attribute(one(source), name, alias))
        return found

    def global_value(self, package: Package, name: str) -> Values:
        def compute() -> Values:
            module, found = self.model.imports.module(package.stem), NOTHING
            if module:
                own = variables(module, name).get(module.tree, ())
                found = union(map(self.values, own)) if own else self._from_star_imports(module, name)
            below = os.path.join(package.stem, name)
            return found or (one(Package(below)) if self.model.imports.exists(below) else UNKNOWN)

        return self.remembered((package, name), compute)

    def attribute(self, receivers: Values, name: str, site: ast.AST) -> Values:
        return union([attributes.read(self, receiver, name, site) for receiver in receivers])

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
        return found if self.trace else found | frozenset(each for each in declared if isinstance(each, Collection))

    def assigned(self, target: ast.AST) -> Values:
        """What is stored into a name, attribute or item that stands as a target."""
        holder = parent(target)
        if isinstance(holder, ast.AnnAssign):
            value = holder.value
            if value and hints.is_alias(holder):
                return self.values(value)
            return self.declared_or(holder.annotation, lambda: self.values(value) if value else NOTHING)
        if value := assigned_value(target):
            return self.values(value)
        if isinstance(holder, ast.AugAssign):
            return containers.augmented(self, holder)
        if isinstance(holder, ast.For | ast.AsyncFor | ast.comprehension):
            return containers.iterated(self, self.values(holder.iter))
        if isinstance(holder, ast.withitem):
            return calls.entered(self, self.values(holder.context_expr), holder.context_expr)
        if isinstance(holder, ast.Starred):
            return one(Collection("list", containers.iterated(self, self.assigned(parent(holder) or holder))))
        if isinstance(holder, ast.Tuple | ast.List) and isinstance(target, ast.expr):
            position = holder.elts.index(target)
            after_star = any(isinstance(each, ast.Starred) for each in holder.elts[:position])
            return containers.item(self, self.assigned(holder), position - len(holder.elts) * after_star)
        return NOTHING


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
    ast.JoinedStr: lambda flow, node: one(Object("builtins.str")),
    ast.ClassDef: lambda flow, node: one(Class(node)),
    ast.alias: Flow._imported,
    ast.arg: parameters.received,
    ast.ExceptHandler: lambda flow, node: hints.instances(flow, node.type) if node.type else UNKNOWN,
    **dict.fromkeys((ast.Await, ast.NamedExpr), lambda flow, node: flow.values(node.value)),
    **dict.fromkeys((*FUNCTIONS, ast.Lambda), lambda flow, node: one(Function(node))),
    **dict.fromkeys((ast.List, ast.Set, ast.Tuple, ast.Dict, *COMPREHENSIONS), lambda flow, node: one(Display(node))),
}
