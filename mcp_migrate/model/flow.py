"""Evaluation: the values that an expression can have, found on demand and remembered."""

from __future__ import annotations

import ast
import builtins
import os
import sys
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from mcp_migrate.model import attributes, calls, containers, hints, narrowing, parameters
from mcp_migrate.model.module import Module, last_name, module_of, parent
from mcp_migrate.model.nodes import FUNCTIONS, assigned_value
from mcp_migrate.model.scopes import COMPREHENSIONS, reaching, variables
from mcp_migrate.model.values import (
    NONE,
    NOTHING,
    UNKNOWN,
    Class,
    Collection,
    Const,
    Display,
    Function,
    Method,
    Object,
    Package,
    Row,
    Symbol,
    Value,
    Values,
    informative,
    is_vague,
    one,
    union,
    widened,
)

if TYPE_CHECKING:
    from mcp_migrate.model.model import Model

T = TypeVar("T")
BOOLEAN = one(Object("builtins.bool"))
NO_CYCLE = sys.maxsize


class Flow:
    """The evaluator. With `trace`, what flows into a variable counts before its annotation, so objects keep their origin."""

    def __init__(self, model: Model, trace: bool = False) -> None:
        self.model, self.library, self.budget, self.trace = model, model.library, model.budget, trace
        self._known: dict[Hashable, Values] = {}
        self._derived: dict[Hashable, Any] = {}
        self._open: dict[Hashable, int] = {}
        self._provisional: dict[Hashable, tuple[Values, int]] = {}
        self._cycle_depth = NO_CYCLE

    def remembered(self, key: Hashable, compute: Callable[[], Values]) -> Values:
        known = self._known.get(key)
        return self._work_out(key, lambda flow, key: compute()) if known is None else known

    def _work_out(self, key: Hashable, compute: Callable[[Flow, Any], Values]) -> Values:
        """A question that leads back to itself gets nothing. Answers built on that last only until the cycle closes."""
        if key in self._open or key in self._provisional:
            so_far, head = self._provisional.get(key) or (NOTHING, self._open[key])
            self._cycle_depth = min(self._cycle_depth, head)
            return so_far
        depth = len(self._open)
        if depth >= self.budget.depth:
            self._note_cut(self._open)
            return UNKNOWN
        outer_cycle, self._cycle_depth, self._open[key] = self._cycle_depth, NO_CYCLE, depth
        provisional_before = len(self._provisional)
        try:
            result = compute(self, key)
        finally:
            del self._open[key]
        if len(result) > self.budget.width:
            result = self._narrower(result)
        if self._cycle_depth < depth:
            self._provisional[key] = result, self._cycle_depth
            self._cycle_depth = min(outer_cycle, self._cycle_depth)
        else:
            if len(self._provisional) > provisional_before:
                self._close_cycle(provisional_before)
            self._known[key], self._cycle_depth = result, outer_cycle
        return result

    def _narrower(self, values: Values) -> Values:
        """Too many to carry on with. If giving up the details is not enough, what was made far from the library goes."""
        values = widened(values)
        if len(values) <= self.budget.width or self.model.is_small:
            return values
        kept = frozenset(value for value in values if not self._is_made_far_away(value))
        if len(kept) == len(values):
            return values
        self._note_cut(reversed(self._open))
        return kept | UNKNOWN

    def _is_made_far_away(self, value: Value) -> bool:
        if isinstance(value, Method):
            return self._is_made_far_away(value.receiver)
        if isinstance(value, (Collection, Row)):
            held = value.items if isinstance(value, Collection) else union(value.columns)
            return all(is_vague(item) or self._is_made_far_away(item) for item in held)
        if isinstance(value, Object) and isinstance(value.cls, str) and self.library.owns(value.cls):
            return False
        place = (value.site or value.cls) if isinstance(value, Object) else getattr(value, "node", None)
        return isinstance(place, ast.AST) and not self.model.is_near(module_of(place))

    def _close_cycle(self, provisional_before: int) -> None:
        """Answers from inside it are worked out again, or else stand as incomplete."""
        while len(self._provisional) > provisional_before:
            key, (so_far, _) = self._provisional.popitem()
            if not self.budget.reworks():
                self._known[key] = so_far | UNKNOWN
                self._note_cut([key])

    def _note_cut(self, questions: Iterable[Hashable]) -> None:
        asked = next((key for key in questions if isinstance(key, ast.expr)), None)
        if asked:
            self.budget.cut(module_of(asked), last_name(asked), asked)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For an answer that is built from values. It is kept unless it leans on a cycle that is still open."""
        if key not in self._derived:
            outer_cycle, self._cycle_depth = self._cycle_depth, NO_CYCLE
            result = compute()
            is_final = self._cycle_depth >= len(self._open)
            self._cycle_depth = min(outer_cycle, self._cycle_depth)
            if not is_final:
                if self.budget.reworks(self.budget.rework_per_search):
                    return result
                self._note_cut(reversed(self._open))
            self._derived[key] = result
        return self._derived[key]  # type: ignore[no-any-return]

    def values(self, node: ast.AST) -> Values:
        known = self._known.get(node)
        if known is not None:
            return known
        if type(node) is ast.Constant:
            return one(Const(node.value))
        return self._work_out(node, EVALUATORS.get(type(node), Flow._other))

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
        return narrowing.narrowed(self, node, self.attribute(self._receivers(node.value), node.attr, node))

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
        numbers = [each.value for each in self.values(node.operand) if isinstance(each, Const)]
        return frozenset(Const(-each) for each in numbers if isinstance(each, (int, float))) or UNKNOWN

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
        if len(receivers) == 1:
            (receiver,) = receivers
            return attributes.read(self, receiver, name, site)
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
        if isinstance(holder, (ast.For, ast.AsyncFor, ast.comprehension)):
            return containers.iterated(self, self.values(holder.iter))
        if isinstance(holder, ast.withitem):
            return calls.entered(self, self.values(holder.context_expr), holder.context_expr)
        if isinstance(holder, ast.Starred):
            return one(Collection("list", containers.iterated(self, self.assigned(parent(holder) or holder))))
        if isinstance(holder, (ast.Tuple, ast.List)) and isinstance(target, ast.expr):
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
    **dict.fromkeys((ast.List, ast.Tuple), Flow._sequence),
    **dict.fromkeys((ast.Set, ast.Dict, *COMPREHENSIONS), lambda flow, node: one(Display(node))),
}
