"""Attribute access on each kind of value."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from itertools import filterfalse
from typing import TYPE_CHECKING

from mcp_migrate.model import calls, hints, importing, parameters
from mcp_migrate.model.module import FunctionNode, module_of, parent
from mcp_migrate.model.nodes import FUNCTIONS, call_of, decorator_names, enclosing, is_load, is_within, takes_self
from mcp_migrate.model.scopes import variables
from mcp_migrate.model.values import (
    NOTHING,
    UNKNOWN,
    Class,
    Const,
    Function,
    Method,
    Object,
    Package,
    Symbol,
    Unknown,
    Value,
    Values,
    informative,
    is_mock,
    one,
    union,
)

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow


def read(flow: Flow, receiver: Value, name: str, site: ast.AST) -> Values:
    if type(receiver) is Unknown:
        if name not in flow.library.telltales or call_of(site):
            return UNKNOWN
        receiver = Object(flow.library.telltales[name])
    if type(receiver) is Object:
        if isinstance(receiver.cls, str):
            return _of_outside_object(flow, receiver, receiver.cls, name, site)
        return of_own_class(flow, receiver, flow.model.lineage(receiver.cls), name, site)
    if type(receiver) is Package:
        return importing.global_value(flow, receiver, name)
    if type(receiver) is Symbol:
        return _of_symbol(flow, receiver, name, site)
    if type(receiver) is Class:
        return of_own_class(flow, receiver, flow.model.lineage(receiver.node), name, site)
    if type(receiver) is Const and receiver.value is None:
        return NOTHING
    return UNKNOWN if isinstance(receiver, (Function, Method)) else one(Method(receiver, name))


def _of_symbol(flow: Flow, symbol: Symbol, name: str, site: ast.AST) -> Values:
    library = flow.library
    if held := library.variable(symbol.name):
        return flow.attribute(library.instances(held, site), name, site)
    if symbol.name.count(".") > calls.MAX_OUTSIDE_CHAIN:
        return UNKNOWN
    return one(Symbol(library.export(symbol.name, name) or f"{symbol.name}.{name}", f"{symbol.path}.{name}"))


def _of_outside_object(flow: Flow, receiver: Object, cls: str, name: str, site: ast.AST) -> Values:
    if is_mock(receiver):
        return one(receiver)
    if keyword := flow.library.yielded_by.get((cls, name)):
        return flow.remembered((cls, name), lambda: _yielded_by(flow, keyword, site))
    if flow.library.has_member(cls, name):
        member = flow.library.member(cls, name)
        return one(Method(receiver, name)) if isinstance(member, dict) else flow.library.instances(member, site)
    if isinstance(site, ast.Attribute) and call_of(site):
        return one(Method(receiver, name))
    if cls == "types.SimpleNamespace" and isinstance(receiver.site, ast.Call):
        return union(flow.values(given.value) for given in receiver.site.keywords if given.arg == name) or UNKNOWN
    if cls == "argparse.ArgumentParser.parse_args":
        return UNKNOWN
    return _stored_from_outside(flow, name, cls) or UNKNOWN


def _yielded_by(flow: Flow, keyword: str, site: ast.AST) -> Values:
    functions = union(flow.values(given.value) for given in flow.model.keywords(keyword))
    return calls.entered(flow, calls.results_of(flow, functions), site) or UNKNOWN


def of_own_class(flow: Flow, receiver: Value, lineage: list[str | ast.ClassDef], name: str, site: ast.AST) -> Values:
    """Look `name` up along `lineage`, which is the receiver's or, under `super()`, its tail."""
    found = NOTHING
    for cls in lineage:
        if isinstance(cls, ast.ClassDef):
            members = variables(module_of(cls), name).get(cls, ())
            for member in members:
                found |= _member(flow, cls, member, receiver)
            found |= _stored_on_self(flow, cls, name)
            if members and any(isinstance(member, FUNCTIONS) for member in members):
                return found
        elif not found and _is_from_library(flow, cls, name):
            if isinstance(receiver, Object):
                return _of_outside_object(flow, receiver, cls, name, site)
            return one(Method(receiver, name) if name in calls.VALIDATORS else Symbol(f"{cls}.{name}"))
    if lineage and not informative(found):
        found |= _stored_from_outside(flow, name, lineage[0])
    if found:
        return found
    is_dict_method = name == "get" and any(str(cls).endswith("TypedDict") for cls in lineage)
    return one(Method(receiver, name)) if is_dict_method or name.startswith("model_") else UNKNOWN


def _is_from_library(flow: Flow, cls: str, name: str) -> bool:
    return flow.library.has_member(cls, name) or (flow.library.owns(cls) and name.startswith("model_"))


def _member(flow: Flow, cls: ast.ClassDef, member: ast.AST, receiver: Value) -> Values:
    if isinstance(member, FUNCTIONS):
        return _method(flow, member, receiver)
    field = parent(member)
    if isinstance(field, ast.AnnAssign) and isinstance(member, ast.Name):
        return flow.remembered((field, "field"), lambda: _field(flow, cls, member.id, field))
    return flow.values(member)


def _method(flow: Flow, method: FunctionNode, receiver: Value) -> Values:
    decorators = decorator_names(method)
    if decorators & {"property", "cached_property"}:
        return calls.returned(flow, method)
    if decorators & {"setter", "deleter"}:
        return NOTHING
    is_bound = takes_self(method) and (isinstance(receiver, Object) or "classmethod" in decorators)
    return one(Function(method, is_bound))


def _field(flow: Flow, cls: ast.ClassDef, name: str, field: ast.AnnAssign) -> Values:
    def given() -> Values:
        passed = parameters.field_arguments(flow, cls, name)
        return passed | flow.values(field.value) if field.value else passed

    found = flow.declared_or(field.annotation, given)
    if flow.trace and any(str(base).startswith("pydantic") for base in flow.model.lineage(cls)):
        declared = hints.instances(flow, field.annotation)  # A model turns text into URLs and durations.
        if any(str(getattr(value, "cls", "")).startswith(("pydantic", "datetime.")) for value in declared):
            return declared
    return found


def _stored_on_self(flow: Flow, cls: ast.ClassDef, name: str) -> Values:
    def compute() -> Values:
        stores = filterfalse(is_load, module_of(cls).attributes.get(name, ()))
        return _stored(flow, (store for store in stores if is_within(store, cls)), cls)

    return flow.remembered((cls, name), compute)


def _stored_from_outside(flow: Flow, name: str, cls: str | ast.ClassDef) -> Values:
    return flow.remembered((cls, name, "outside"), lambda: _stored(flow, flow.model.stores(name), cls))


def _stored(flow: Flow, stores: Iterable[ast.Attribute], cls: str | ast.ClassDef) -> Values:
    """What those of them store whose receiver is the class or an instance of it."""
    return union(flow.assigned(store) for store in stores if _holds(flow, store, cls))


def _holds(flow: Flow, store: ast.Attribute, cls: str | ast.ClassDef) -> bool:
    receivers = flow.values(store.value)
    if isinstance(cls, ast.ClassDef) and Class(cls) in receivers:
        return True
    return any(flow.model.is_a(receiver, cls) for receiver in receivers)


def super_attribute(flow: Flow, node: ast.Attribute) -> Values:
    cls = enclosing(node, ast.ClassDef)
    return of_own_class(flow, Object(cls), flow.model.above(node), node.attr, node) if cls else UNKNOWN
