"""Proof that a value comes from nowhere but the code in sight.

Evaluation says what an expression is seen to be. This walks back from it over the few steps that nothing unseen
can take part in, and gives up at any other.
"""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from mcp_migrate.model import calls, escapes, hints, narrowing, parameters
from mcp_migrate.model.module import last_name, module_of, parent
from mcp_migrate.model.nodes import FUNCTIONS, assigned_value, default_of, is_load, own_nodes, unpacked
from mcp_migrate.model.scopes import reaching, scope_of, variables
from mcp_migrate.model.values import (
    NONE,
    Class,
    Display,
    Function,
    Object,
    Package,
    Symbol,
    Value,
    is_mock,
    is_vague,
)

if TYPE_CHECKING:
    from mcp_migrate.model.model import Model

Sources = list[ast.AST]


class Unproven(Exception):
    """The value can come from somewhere that is not in sight."""


def sources(model: Model, node: ast.AST, by_type: bool) -> Sources | None:
    """The places that the value can only come from. With `by_type`, an annotation counts as such a place."""
    try:
        return _Walk(model, by_type, set()).sources(node)
    except Unproven:
        return None


class _Walk:
    def __init__(self, model: Model, by_type: bool, assumed: set[ast.AST]) -> None:
        self.model, self.by_type, self.assumed = model, by_type, assumed

    def sources(self, node: ast.AST) -> Sources:
        found: Sources = []
        pending, seen = [node], {node}
        for place in pending:
            earlier = self._step_back(place)
            if not earlier:
                found.append(place)
            pending += [source for source in earlier if source not in seen]
            seen.update(earlier)
        return found

    def _known(self, node: ast.AST) -> list[Value]:
        """The values of a receiver, callee or container, once it is proven that there are no others."""
        if node not in self.assumed:
            self.assumed.add(node)
            for source in _Walk(self.model, True, self.assumed).sources(node):
                if any(is_vague(value) and not is_mock(value) for value in self.model.values(source)):
                    raise Unproven
        values = [value for value in self.model.values(node) - NONE if not is_mock(value)]
        if not values or any(map(is_vague, values)):
            raise Unproven
        return values

    def _step_back(self, node: ast.AST) -> Sources:
        """Where the value was just before. Nothing if it starts here."""
        if isinstance(node, (ast.Await, ast.NamedExpr)):
            return [node.value]
        if isinstance(node, ast.IfExp):
            return [node.body, node.orelse]
        if isinstance(node, ast.BoolOp):
            return [*node.values]
        if isinstance(node, (ast.Name, ast.Attribute, ast.Subscript)):
            return self._read(node) if is_load(node) else self._stored(node)
        if isinstance(node, ast.alias):
            return self._imported(node)
        if isinstance(node, ast.arg):
            return self._passed(node)
        if isinstance(node, ast.Call):
            return self._returned(node)
        return []

    def _is_declared(self, annotation: ast.expr | None) -> bool:
        if not self.by_type or not annotation:
            return False
        return hints.is_precise(self.model.flow, hints.instances(self.model.flow, annotation))

    def _read(self, node: ast.Name | ast.Attribute | ast.Subscript) -> Sources:
        if self.by_type and narrowing.is_tested(self.model.flow, node):
            return []
        if isinstance(node, ast.Attribute):
            return self._attribute(node)
        if isinstance(node, ast.Subscript):
            return self._items(node.value, node.slice)
        found = reaching(node)
        if found and isinstance(scope_of(found[0]), ast.Module):
            self._give_up_if(escapes.is_global_set_elsewhere(self.model, module_of(node), node.id))
        return found

    def _give_up_if(self, is_open: bool) -> None:
        if is_open:
            raise Unproven

    def _stored(self, target: ast.expr) -> Sources:
        holder = parent(target)
        if isinstance(holder, ast.AnnAssign) and self._is_declared(holder.annotation):
            return []
        if value := assigned_value(target):
            return [value]
        if isinstance(holder, (ast.For, ast.AsyncFor, ast.comprehension)):
            return self._items(holder.iter, None)
        if self.by_type and isinstance(holder, ast.withitem):
            self._known(holder.context_expr)
            return []
        if self.by_type and isinstance(holder, ast.Tuple):
            for source in self._stored(holder):
                self._known(source)
            return []
        raise Unproven

    def _items(self, container: ast.expr, key: ast.expr | None) -> Sources:
        values = self._known(container)
        displays = [value.node for value in values if isinstance(value, Display)]
        if not displays:
            return []
        self._give_up_if(len(displays) < len(values))
        found: Sources = []
        for display in displays:
            self._give_up_if(escapes.may_be_changed(self.model, display))
            found += _written_items(display, key)
        return found

    def _imported(self, alias: ast.alias) -> Sources:
        statement = parent(alias)
        if not isinstance(statement, ast.ImportFrom):
            return []
        stem = self.model.imports.source_of(module_of(alias), statement)
        return self._global(stem, alias.name) if stem else []

    def _global(self, stem: str, name: str) -> Sources:
        module = self.model.imports.module(stem)
        if not module:
            return []
        self._give_up_if(escapes.is_global_set_elsewhere(self.model, module, name))
        return variables(module, name).get(module.tree, [])

    def _attribute(self, node: ast.Attribute) -> Sources:
        found: list[Sources] = []
        for receiver in self._known(node.value):
            if isinstance(receiver, Package):
                found.append(self._global(receiver.stem, node.attr))
            elif isinstance(receiver, Class):
                found.append(self._member(receiver.node, node.attr))
            elif isinstance(receiver, Object) and isinstance(receiver.cls, ast.ClassDef):
                found.append(self._member(receiver.cls, node.attr))
            else:
                found.append([])
        return _merged(found)

    def _member(self, cls: ast.ClassDef, name: str) -> Sources:
        model = self.model
        family = [*model.lineage(cls), *model.subclasses(cls)]
        members = model.bindings_in(family, name)
        stores = escapes.attribute_stores(model, family, name)
        declarations = [holder for holder in map(parent, [*members, *stores]) if isinstance(holder, ast.AnnAssign)]
        if declarations and all(self._is_declared(field.annotation) for field in declarations):
            return [field.target for field in declarations]
        functions = [member for member in members if isinstance(member, FUNCTIONS)]
        if functions or not (members or stores):
            return self._computed_member(functions)
        self._give_up_if(bool(members) and escapes.has_generated_fields(model, family))
        self._give_up_if(escapes.is_set_by_name(model, family, name))
        return [*members, *stores]

    def _computed_member(self, functions: list[ast.FunctionDef | ast.AsyncFunctionDef]) -> Sources:
        """A method, a property, or what a library's base class supplies."""
        getters = [function for function in functions if escapes.is_property(function)]
        return _merged([self._results(getter) for getter in getters])

    def _passed(self, parameter: ast.arg) -> Sources:
        if self._is_declared(parameter.annotation):
            return []
        function = parent(parent(parameter) or parameter)
        if self.by_type and parameters.is_supplied(self.model.flow, parameter):
            return []
        if not isinstance(function, FUNCTIONS) or parameter in (function.args.vararg, function.args.kwarg):
            raise Unproven
        self._give_up_if(escapes.has_unseen_callers(self.model, function))
        default = default_of(function, parameter)
        found: Sources = [default] if default else []
        for invocation in self.model.invocations(function):
            if given := invocation.argument_for(function, parameter):
                found.append(given)
            elif unpacked(invocation.call) or not default:
                raise Unproven
        return found

    def _returned(self, call: ast.Call) -> Sources:
        if last_name(call.func) in calls.ENTER_THEIR_ARGUMENT | calls.AWAIT_THEIR_ARGUMENT and call.args:
            self._known(call.args[0])
            return []
        found: list[Sources] = []
        for callee in self._known(call.func):
            if isinstance(callee, Function) and isinstance(callee.node, FUNCTIONS):
                found.append(self._results(callee.node))
                continue
            self._give_up_if(isinstance(callee, Function))
            is_own_result = all(getattr(value, "site", call) is call for value in self.model.values(call))
            if not is_own_result and call.args and not (isinstance(callee, Symbol) and last_name(call.func) == "cast"):
                self._known(call.args[0])  # Such as `asyncio.wait_for`, which hands on what it is given.
            if isinstance(call.func, ast.Attribute):
                displays = (value.node for value in self.model.values(call.func.value) if isinstance(value, Display))
                self._give_up_if(any(escapes.may_be_changed(self.model, display) for display in displays))
            found.append([])
        return _merged(found)

    def _results(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> Sources:
        if self._is_declared(function.returns):
            return []
        body = own_nodes(function)
        if self.by_type and (yielded := [node.value for node in body if isinstance(node, ast.Yield) and node.value]):
            for value in yielded:
                self._known(value)
            return []
        self._give_up_if(escapes.is_wrapped(function) or escapes.is_overridden(self.model, function))
        returned = [node.value for node in body if isinstance(node, ast.Return)]
        may_give_none = None in returned or not isinstance(function.body[-1], (ast.Return, ast.Raise))
        self._give_up_if(may_give_none and not self.by_type)
        return [value for value in returned if value]


def _merged(alternatives: list[Sources]) -> Sources:
    """A value that starts here on one path and earlier on another cannot be put as one step."""
    if any(alternatives) and not all(alternatives):
        raise Unproven
    return [source for sources in alternatives for source in sources]


def _written_items(display: ast.expr, key: ast.expr | None) -> Sources:
    """What indexing by `key` can give, or iterating if there is none."""
    found: Sources = []
    if isinstance(display, (ast.List, ast.Tuple, ast.Set)) and not isinstance(key, ast.Slice):
        found = [*display.elts]
    elif isinstance(display, (ast.ListComp, ast.SetComp, ast.GeneratorExp)) and not isinstance(key, ast.Slice):
        found = [display.elt]
    elif isinstance(display, ast.Dict) and None not in display.keys:
        for written, value in zip(display.keys, display.values, strict=True):
            differs = isinstance(key, ast.Constant) and isinstance(written, ast.Constant) and written.value != key.value
            if written and not differs:
                found.append(value if key else written)
    if not found or any(isinstance(item, ast.Starred) for item in found):
        raise Unproven
    return found
