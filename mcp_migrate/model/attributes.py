"""Attribute access on each kind of value."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from mcp_migrate.model import calls, hints, importing, parameters
from mcp_migrate.model.module import module_of, parent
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
    if isinstance(site, ast.Attribute) and isinstance(call := parent(site), ast.Call) and call.func is site:
        return one(Method(receiver, name))
    if cls == "types.SimpleNamespace" and isinstance(receiver.site, ast.Call):
        return union(flow.values(each.value) for each in receiver.site.keywords if each.arg == name) or UNKNOWN
    if cls == "argparse.ArgumentParser.parse_args":
        return UNKNOWN
    return _stored_from_outside(flow, name, cls) or UNKNOWN


def _yielded_by(flow: Flow, keyword: str, site: ast.AST) -> Values:
    given = union(flow.values(each.value) for each in flow.model.keywords(keyword))
    managers = union(calls.returned(flow, each.node) for each in given if isinstance(each, Function))
    return calls.entered(flow, managers, site) or UNKNOWN


def of_own_class(flow: Flow, receiver: Value, lineage: list[str | ast.ClassDef], name: str, site: ast.AST) -> Values:
    """Look `name` up along `lineage`, which is the receiver's or, under `super()`, its tail."""
    found = NOTHING
    for cls in lineage:
        if isinstance(cls, ast.ClassDef):
            members = variables(module_of(cls), name).get(cls, ())
            for member in members:
                found |= _member(flow, cls, member, receiver)
            found |= flow.remembered((cls, name), lambda cls=cls: _stored_on_self(flow, cls, name))  # type: ignore[misc]
            if members and any(isinstance(member, FUNCTIONS) for member in members):
                return found
        elif not found and (
            flow.library.has_member(cls, name) or (flow.library.owns(cls) and name.startswith("model_"))
        ):
            if isinstance(receiver, Object):
                return _of_outside_object(flow, receiver, cls, name, site)
            return one(Method(receiver, name) if name in calls.VALIDATORS else Symbol(f"{cls}.{name}"))
    if not informative(found) and lineage:
        found |= _stored_from_outside(flow, name, lineage[0])
    inherited = name.startswith("model_") or (name == "get" and any(str(cls).endswith("TypedDict") for cls in lineage))
    return found or (one(Method(receiver, name)) if inherited else UNKNOWN)


def _member(flow: Flow, cls: ast.ClassDef, member: ast.AST, receiver: Value) -> Values:
    if isinstance(member, FUNCTIONS):
        decorators = decorator_names(member)
        if decorators & {"property", "cached_property"}:
            return calls.returned(flow, member)
        bound = takes_self(member) and (isinstance(receiver, Object) or "classmethod" in decorators)
        return NOTHING if decorators & {"setter", "deleter"} else one(Function(member, bound))
    if isinstance(field := parent(member), ast.AnnAssign) and isinstance(member, ast.Name):
        return flow.remembered((field, "field"), lambda: _field(flow, cls, member.id, field))
    return flow.values(member)


def _field(flow: Flow, cls: ast.ClassDef, name: str, field: ast.AnnAssign) -> Values:
    def given() -> Values:
        return parameters.field_arguments(flow, cls, name) | (flow.values(field.value) if field.value else NOTHING)

    found = flow.declared_or(field.annotation, given)
    if flow.trace and any(str(each).startswith("pydantic") for each in flow.model.lineage(cls)):
        declared = hints.instances(flow, field.annotation)  # A model turns text into URLs and durations.
        if any(str(getattr(each, "cls", "")).startswith(("pydantic", "datetime.")) for each in declared):
            return declared
    return found


def _stored_on_self(flow: Flow, cls: ast.ClassDef, name: str) -> Values:
    stores = (each for each in module_of(cls).attributes.get(name, ()) if not is_load(each) and is_within(each, cls))
    return union(flow.assigned(each) for each in stores if _holds(flow, each, cls))


def _stored_from_outside(flow: Flow, name: str, cls: str | ast.ClassDef) -> Values:
    def compute() -> Values:
        return union(flow.assigned(each) for each in flow.model.stores(name) if _holds(flow, each, cls))

    return flow.remembered((cls, name, "outside"), compute)


def _holds(flow: Flow, store: ast.Attribute, cls: str | ast.ClassDef) -> bool:
    return any(flow.model.is_a(each, cls) or each == Class(cls) for each in flow.values(store.value))  # type: ignore[arg-type]


def super_attribute(flow: Flow, node: ast.Attribute) -> Values:
    cls = enclosing(node, ast.ClassDef)
    return of_own_class(flow, Object(cls), flow.model.above(node), node.attr, node) if cls else UNKNOWN
