"""What a function can end up running."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial

from mcp_migrate.model.calls import VALIDATORS as VALIDATING
from mcp_migrate.model.closure import closure
from mcp_migrate.model.linking import walk
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import Module, last_name, module_of, parent
from mcp_migrate.model.nodes import (
    COMMON_METHODS,
    FUNCTIONS,
    Callable,
    assigned_value,
    call_taking,
    decorator_names,
    function_of,
    is_load,
    is_super,
    own_nodes,
)
from mcp_migrate.model.remembering import remembered
from mcp_migrate.model.scopes import reaching
from mcp_migrate.model.values import Class, Function, Method
from mcp_migrate.text.patterns import regex

CONSTRUCTOR_HOOKS = {"__init__", "__post_init__", "model_post_init", "__enter__", "__aenter__", "__call__"}
VALIDATORS = {"field_validator", "model_validator", "validator", "root_validator"}
DEFINITIONS = regex(r"def +(\w+)"), re.compile(r"class +(\w+)")
"""Apart, since a pattern that begins with a literal is found five times as fast."""
PROPERTY = regex(r"property\s+(?:@.*\s+)*(?:async )?def +(\w+)")


@remembered
def steps_of(model: Model, function: Callable) -> list[ast.AST]:
    """The calls and property reads in its body."""
    module = module_of(function)
    if model.is_rationed(module) and not model.budget.follows(function):
        model.budget.cut(module, getattr(function, "name", "lambda"), function)
        return []
    properties = _properties(model)
    return [
        node
        for node in own_nodes(function)
        if type(node) is ast.Call or (type(node) is ast.Attribute and node.attr in properties)
    ]


@remembered
def _definers(model: Model) -> dict[str, list[Module]]:
    """For each name, the file of each function or class that has it, found without parsing."""
    found: dict[str, list[Module]] = {}
    for module in model.modules:
        for pattern in DEFINITIONS:
            for name in pattern.findall(module.file.text):
                found.setdefault(name, []).append(module)
    return found


@remembered
def _defined(model: Model, name: str) -> list[Callable]:
    found: list[Callable] = []
    for module in dict.fromkeys(_definers(model).get(name, ())):
        if not module.is_test and model.may_search(module, name):
            found += [binding for binding in module.definitions.get(name, ()) if isinstance(binding, FUNCTIONS)]
    return found


def _may_be_ours(model: Model, callee: ast.expr) -> bool:
    """A quick no for most calls, which are methods of libraries."""
    if not isinstance(callee, ast.Attribute) or callee.attr in _definers(model) or callee.attr in VALIDATING:
        return True
    return last_name(callee.value) in ("self", "cls")


@remembered
def _properties(model: Model) -> set[str]:
    modules = {*model.mentioning("property"), *model.mentioning("cached_property")}
    return {name for module in modules for name in PROPERTY.findall(module.file.text)}


@remembered
def _hooks(model: Model, cls: ast.ClassDef) -> list[Callable]:
    members = (member for base in model.lineage(cls) if isinstance(base, ast.ClassDef) for member in base.body)
    methods = (member for member in members if isinstance(member, FUNCTIONS))
    return [method for method in methods if method.name in CONSTRUCTOR_HOOKS or decorator_names(method) & VALIDATORS]


def _run_by(model: Model, node: ast.expr, called: bool) -> Iterator[Callable]:
    for value in model.values(node):
        if isinstance(value, Function):
            yield value.node
            yield from _overrides(model, value.node, node)
        elif called and isinstance(value, Class):
            for cls in _classes_made(model, value.node, node):
                yield from _hooks(model, cls)
        elif called and isinstance(value, Method) and isinstance(value.receiver, Class):
            yield from _hooks(model, value.receiver.node)
    if isinstance(node, ast.Attribute) and _goes_by_name(model, node, called):
        yield from _defined(model, node.attr)


def _classes_made(model: Model, cls: ast.ClassDef, callee: ast.expr) -> list[ast.ClassDef]:
    """`cls`, and what is annotated `type[Base]`, may be a subclass. The product makes none of its tests'."""
    if last_name(callee) == cls.name or cls in model.definitions(callee):
        return [cls]
    subclasses = model.subclasses(cls)
    return [cls, *(other for other in subclasses if module_of(callee).is_test or not module_of(other).is_test)]


def _overrides(model: Model, method: Callable, access: ast.expr) -> list[Callable]:
    owner = parent(method)
    if not isinstance(owner, ast.ClassDef) or not isinstance(access, ast.Attribute) or is_super(access.value):
        return []
    if _definers(model).get(access.attr) == [module_of(method)] and getattr(method, "name", "") == access.attr:
        return []  # Nothing else has its name.
    members = model.bindings_in(model.subclasses(owner), access.attr)
    return [member for member in members if isinstance(member, FUNCTIONS)]


def _goes_by_name(model: Model, access: ast.Attribute, called: bool) -> bool:
    if access.attr not in COMMON_METHODS and model.is_unknown(access):
        return True
    return called and any(map(model.is_protocol, model.values(access.value)))


def forwards(call: ast.Call) -> bool:
    """Whether it has both `*args` and `**kwargs`."""
    return ast.Starred in map(type, call.args) and any(not named.arg for named in call.keywords)


def _wrapped(model: Model, call: ast.Call) -> list[Callable]:
    """What a decorator's wrapper calls, if the decorator hands it to something.

    One that is only returned is reached through each function that it wraps, which keeps those apart.
    """
    if type(call.func) is not ast.Name or not forwards(call):
        return []
    wrapper = function_of(call)
    if not wrapper or not function_of(wrapper):
        return []
    is_handed_on = any(call_taking(reference) for reference, _ in model.references(wrapper))
    return model.functions(call.func) if is_handed_on else []


def _registered(model: Model, call: ast.Call) -> list[Callable]:
    """What the project's decorator has put into the table that this calls an entry of."""
    callee: ast.expr | None = call.func
    if type(callee) is ast.Name:
        stores = reaching(callee)
        callee = assigned_value(stores[0]) if len(stores) == 1 else None
    is_entry = type(callee) is ast.Subscript or (isinstance(callee, ast.Call) and last_name(callee.func) == "get")
    if not is_entry:
        return []
    return model.in_order(value.node for value in model.origins(call.func) if isinstance(value, Function))


def callees(model: Model, node: ast.AST) -> list[Callable]:
    """The project's functions that this call or property read may run. An unknown receiver matches by name."""
    if type(node) is ast.Call:
        return _called_by(model, node)
    if type(node) is ast.Attribute and node.attr in _properties(model) and is_load(node):
        return list(filter(decorator_names, _defined(model, node.attr)))
    return []


@remembered
def _called_by(model: Model, call: ast.Call) -> list[Callable]:
    found = [*_run_by(model, call.func, called=True)] if _may_be_ours(model, call.func) else []
    found = found or _wrapped(model, call) or _registered(model, call)
    defined = _definers(model)
    for given in [*call.args, *[named.value for named in call.keywords]]:
        if type(given) is ast.Lambda or last_name(given) in defined:
            found += _run_by(model, given, called=False)
    return list(dict.fromkeys(found))


@remembered
def wrappers(model: Model, function: Callable) -> list[Callable]:
    """The inner functions of the project's own decorators on this function."""
    found: list[Callable] = []
    for decorator in getattr(function, "decorator_list", ()):
        for value in model.values(decorator.func if isinstance(decorator, ast.Call) else decorator):
            if isinstance(value, Function):
                found += _inner_functions(model, value.node)
    return found


@remembered
def _inner_functions(model: Model, outer: Callable) -> list[Callable]:
    return [inner for inner in walk(outer) if isinstance(inner, FUNCTIONS) and inner is not outer]


@remembered
def _next_steps(model: Model, function: Callable) -> list[Callable]:
    called = (callee for node in steps_of(model, function) for callee in callees(model, node))
    return list(dict.fromkeys([*wrappers(model, function), *called]))


@remembered
def _sure_steps(model: Model, function: Callable) -> list[Callable]:
    return [callee for step in steps_of(model, function) for callee in sure_callees(model, step)]


def sure_callees(model: Model, node: ast.AST) -> list[Callable]:
    """Like `callees`, without matching by name."""
    if not isinstance(node, ast.Call):
        return []
    found = _called_by(model, node)
    return found if found and not model.is_unknown(node.func) else []


def reach(model: Model, *functions: Callable, surely: bool = False) -> list[Callable]:
    """These functions and all that they can run, nearest first. `surely` leaves out what only a name suggests."""
    return closure(functions, partial(_sure_steps if surely else _next_steps, model))
