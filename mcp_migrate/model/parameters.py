"""What a parameter receives."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from mcp_migrate.model import containers
from mcp_migrate.model.callbacks import given_from_outside
from mcp_migrate.model.fixtures import given_to_test
from mcp_migrate.model.invocations import Invocation, decorated_by, invocations
from mcp_migrate.model.module import last_name, module_of, parent
from mcp_migrate.model.nodes import (
    COMMON_METHODS,
    FUNCTIONS,
    Callable,
    argument,
    decorator_names,
    default_of,
    function_of,
    function_with,
    is_within,
    parameters,
    takes_self,
    unpacked,
)
from mcp_migrate.model.values import (
    NOTHING,
    UNKNOWN,
    Class,
    Collection,
    Function,
    Object,
    Values,
    informative,
    one,
    union,
)

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow


def received(flow: Flow, parameter: ast.arg) -> Values:
    function = function_with(parameter)
    if parameter is function.args.kwarg:
        return one(Collection("dict", UNKNOWN, UNKNOWN))
    if parameter is function.args.vararg:
        items = flow.declared_or(parameter.annotation, lambda: _extra_arguments(flow, function))
        return one(Collection("tuple", items | UNKNOWN))
    cls = parent(function)
    if isinstance(cls, ast.ClassDef) and _is_self(function, parameter):
        is_on_class = "classmethod" in decorator_names(function) or getattr(function, "name", "") == "__new__"
        return one(Class(cls) if is_on_class else Object(cls))
    return flow.declared_or(parameter.annotation, lambda: _passed(flow, function, parameter))


def is_supplied(flow: Flow, parameter: ast.arg) -> bool:
    """Whether Python, pytest or a library's signature says what it receives."""
    function = function_with(parameter)
    if parameter not in parameters(function):
        return False
    return _is_self(function, parameter) or bool(informative(_supplied(flow, function, parameter)))


def field_arguments(flow: Flow, cls: ast.ClassDef, name: str) -> Values:
    """What constructor calls pass for a field of a dataclass or the like."""
    fields = [last_name(member.target) for member in cls.body if isinstance(member, ast.AnnAssign)]
    position = fields.index(name) if name in fields else None
    given = (argument(call, name, position) for call in flow.model.constructions(cls))
    return union(map(flow.values, filter(None, given)))


def _is_self(function: Callable, parameter: ast.arg) -> bool:
    return parameter is parameters(function)[0] and takes_self(function)


def _extra_arguments(flow: Flow, function: Callable) -> Values:
    extra = (given for invocation in invocations(flow.model, function) for given in invocation.extra(function))
    return union(map(flow.values, extra))


def _supplied(flow: Flow, function: Callable, parameter: ast.arg) -> Values:
    return given_to_test(flow, function, parameter) | given_from_outside(flow, function, parameter)


def _passed(flow: Flow, function: Callable, parameter: ast.arg) -> Values:
    found = _supplied(flow, function, parameter)
    walks = False
    for invocation in invocations(flow.model, function):
        given = invocation.argument_for(function, parameter)
        if given:
            found |= flow.values(given)
            walks = walks or (is_within(given, function) and last_name(given) != parameter.arg)
        else:
            found |= union(_from_unpacked(flow, several, parameter.arg) for several in unpacked(invocation.call))
    if walks:  # It calls itself on the parts of its argument, and a cycle is evaluated only once.
        found = containers.nested(flow, found)
    if flow.trace and parameter is parameters(function)[0]:
        found |= frozenset(map(Function, decorated_by(flow.model, function)))
    if not informative(found):
        found |= _from_calls_by_name(flow, function, parameter)
    if not informative(found) and (cls := flow.library.duck_type(flow.model, parameter)):
        found = one(Object(cls, parameter))
    found = found or UNKNOWN
    default = default_of(function, parameter)
    return found | flow.values(default) if default else found


def _from_unpacked(flow: Flow, given: ast.expr, name: str) -> Values:
    if isinstance(given, ast.Starred):
        return containers.iterated(flow, flow.values(given.value))
    return containers.item(flow, flow.values(given), name)


def _from_calls_by_name(flow: Flow, function: Callable, parameter: ast.arg) -> Values:
    """A plugin's hook has no caller in sight. It gets what is passed under its name to something unknown."""
    model = flow.model
    if not isinstance(function, FUNCTIONS) or function.decorator_list or function.name in COMMON_METHODS:
        return NOTHING
    if module_of(function).is_test or function_of(function):
        return NOTHING
    if any(not module_of(reference).is_test for reference, _ in model.references(function)):
        return NOTHING
    found = NOTHING
    for call in model.calls_on_unknowns(function.name):
        invocation = Invocation(call, -takes_self(function))
        given = invocation.argument_for(function, parameter)
        if given and not invocation.extra(function):
            found |= UNKNOWN | informative(flow.values(given))
    return found
