"""What a function gets from code that we know only by its signatures: as a callback, a handler or an override."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mcp_migrate.model import containers
from mcp_migrate.model.library import Signature, Type
from mcp_migrate.model.module import last_name, parent
from mcp_migrate.model.nodes import FUNCTIONS, Callable, assigned_targets, call_taking, item_of, parameters, string_of
from mcp_migrate.model.values import NOTHING, UNKNOWN, Method, Object, Symbol, Value, Values, union

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow

SERIALISERS = {"dumps", "dump"}
PER_ITEM = {"map", "filter", "sorted", "min", "max"}


def given_from_outside(flow: Flow, function: Callable, parameter: ast.arg) -> Values:
    position = parameters(function).index(parameter)
    found = NOTHING
    offered = [_decorator_arguments(flow, decorator) for decorator in getattr(function, "decorator_list", ())]
    for reference, is_bound in flow.model.references(function):
        found |= _given_by_standard_library(flow, reference)
        for types in _offered_to(flow, reference):
            offered.append([None, *types] if is_bound else types)
    cls = parent(function)
    if isinstance(cls, ast.ClassDef) and isinstance(function, FUNCTIONS):
        if function.name == "default":
            found |= _given_to_encoder(flow, cls)
        offered += _inherited_parameters(flow, cls, function.name)
    declared = (types[position] for types in offered if position < len(types))
    return found | union(flow.library.instances(type_, parameter) for type_ in declared)


def _given_by_standard_library(flow: Flow, reference: ast.expr) -> Values:
    taker = call_taking(reference)
    if not taker:
        return NOTHING
    if last_name(taker.func) in PER_ITEM:
        others = (given for given in taker.args if given is not reference)
        return union(containers.iterated(flow, flow.values(given)) for given in others)
    if last_name(taker.func) in SERIALISERS and _label(reference) == "default":
        return _serialised(flow, taker)
    return NOTHING


def _given_to_encoder(flow: Flow, cls: ast.ClassDef) -> Values:
    takers = filter(None, map(call_taking, flow.model.mentions(cls.name)))
    return union(_serialised(flow, taker) for taker in takers if last_name(taker.func) in SERIALISERS)


def _serialised(flow: Flow, call: ast.Call) -> Values:
    """What `json.dumps` can hand to its `default`: the objects at any depth of its containers."""
    found = containers.nested(flow, union(map(flow.values, call.args[:1])))
    return UNKNOWN.union(value for value in found if isinstance(value, Object))


def _offered_to(flow: Flow, reference: ast.expr) -> list[list[Type]]:
    """Each list of types that the library may call it with, going by where it is passed."""
    library = flow.library
    offered = [library.callback_parameters(library.callbacks.get(_label(reference)))]
    if taker := call_taking(reference):
        offered += map(library.callback_parameters, _declared_types(flow, taker, reference))
        offered.append(_decorator_arguments(flow, taker.func))
    return list(filter(None, offered))


def _label(value: ast.expr) -> str | None:
    """The keyword or key that it is given under."""
    holder = parent(value)
    if isinstance(holder, ast.keyword):
        return holder.arg
    if isinstance(holder, ast.Dict) and value in holder.values:
        return string_of(holder.keys[holder.values.index(value)])
    for target in assigned_targets(value):
        if isinstance(target, ast.Subscript):
            return string_of(target.slice)
    return None


def _declared_types(flow: Flow, call: ast.Call, given: ast.expr) -> Iterator[Type]:
    """The types that the library declares for the parameter that this argument fills."""
    item = item_of(given)
    for callee in flow.values(call.func):
        signature = _outside_signature(flow, callee)
        if not signature:
            continue
        positional = list(signature["parameters"])[: signature["positional"]]
        names = dict(zip(call.args, positional, strict=False))
        name = item.arg if isinstance(item, ast.keyword) else names.get(given)
        yield signature["parameters"].get(name or "")


def _outside_signature(flow: Flow, callee: Value) -> Signature | None:
    if isinstance(callee, Symbol):
        return flow.library.signature(callee.name)
    if isinstance(callee, Method):
        return next(flow.library.signatures(flow.model.classes_of(callee.receiver), callee.name), None)
    return None


def _inherited_parameters(flow: Flow, cls: ast.ClassDef, method: str) -> list[list[Type]]:
    signatures = flow.library.signatures(flow.model.lineage(cls), method)
    return [[None, *signature["parameters"].values()] for signature in signatures]


def _decorator_arguments(flow: Flow, decorator: ast.expr) -> list[Type]:
    if not isinstance(decorator, ast.Call) or not isinstance(decorator.func, ast.Attribute):
        return []
    for (cls, method), types in flow.library.decorators.items():
        if method != decorator.func.attr:
            continue
        if any(flow.model.is_a(receiver, cls) for receiver in flow.values(decorator.func.value)):
            return types
    return []
