"""What a function can end up running."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.model.calls import VALIDATORS as VALIDATING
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
    own_nodes,
)
from mcp_migrate.model.remembering import remembered
from mcp_migrate.model.scopes import reaching
from mcp_migrate.model.values import Class, Function, Method, informative
from mcp_migrate.text.patterns import regex

CONSTRUCTOR_HOOKS = {"__init__", "__post_init__", "model_post_init", "__enter__", "__aenter__", "__call__"}
VALIDATORS = {"field_validator", "model_validator", "validator", "root_validator"}
DEFINITIONS = regex(r"def +(\w+)"), re.compile(r"class +(\w+)")
"""Apart, since a pattern that begins with a literal is found five times as fast."""
PROPERTY = regex(r"property\s+(?:@.*\s+)*(?:async )?def +(\w+)")


@remembered
def steps_of(model: Model, function: Callable) -> list[ast.AST]:
    """The calls and property reads in its body."""
    if not _is_followed(model, module_of(function)):
        model.budget.cut(module_of(function), getattr(function, "name", "lambda"), function)
        return []
    if model.is_rationed(module_of(function)):
        model.budget.followed.add(function)
    properties, body = _properties(model), own_nodes(function)
    return [
        each for each in body if type(each) is ast.Call or (type(each) is ast.Attribute and each.attr in properties)
    ]


@remembered
def _definers(model: Model) -> dict[str, list[Module]]:
    """The files that define a function or class of each name, found without parsing them."""
    found: dict[str, list[Module]] = {}
    for module in model.modules:
        for name in {name for each in DEFINITIONS for name in each.findall(module.file.text)}:
            found.setdefault(name, []).append(module)
    return found


@remembered
def _defined(model: Model, name: str) -> list[Callable]:
    sources = (module for module in _definers(model).get(name, ()) if not module.is_test)
    searched = (module for module in sources if model.may_search(module, name))
    return [each for module in searched for each in module.definitions.get(name, ()) if isinstance(each, FUNCTIONS)]


def _is_followed(model: Model, module: Module) -> bool:
    return len(model.budget.followed) < model.budget.functions or not model.is_rationed(module)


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
    values = model.values(node)
    for value in values:
        if isinstance(value, Function):
            yield value.node
            if isinstance(owner := parent(value.node), ast.ClassDef) and isinstance(node, ast.Attribute):
                overrides = model.bindings_in(model.subclasses(owner), node.attr)
                yield from (each for each in overrides if isinstance(each, FUNCTIONS))
        elif called and isinstance(made := value.receiver if isinstance(value, Method) else value, Class):
            yield from _hooks(model, made.node)
    if (not informative(values) and isinstance(node, ast.Attribute) and node.attr not in COMMON_METHODS) or (
        called and isinstance(node, ast.Attribute) and any(map(model.is_protocol, model.values(node.value)))
    ):
        yield from _defined(model, node.attr)


def forwards(call: ast.Call) -> bool:
    return any(isinstance(each, ast.Starred) for each in call.args) and any(not each.arg for each in call.keywords)


def _wrapped(model: Model, call: ast.Call) -> list[Callable]:
    """What a decorator's wrapper calls, if the decorator hands it to something.

    One that is only returned is reached through each function that it wraps, which keeps those apart.
    """
    wrapper = function_of(call) if type(call.func) is ast.Name and forwards(call) else None
    is_inner = wrapper is not None and function_of(wrapper) is not None
    handed_on = wrapper and is_inner and any(call_taking(each) for each, _ in model.references(wrapper))
    return model.functions(call.func) if handed_on else []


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
        return [each for each in _defined(model, node.attr) if decorator_names(each)]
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
    decorators = (each.func if isinstance(each, ast.Call) else each for each in getattr(function, "decorator_list", ()))
    own = [value.node for each in decorators for value in model.values(each) if isinstance(value, Function)]
    return [inner for outer in own for inner in _inner_functions(model, outer)]


@remembered
def _inner_functions(model: Model, outer: Callable) -> list[Callable]:
    return [inner for inner in walk(outer) if isinstance(inner, FUNCTIONS) and inner is not outer]


@remembered
def _next_steps(model: Model, function: Callable) -> list[Callable]:
    called = (callee for node in steps_of(model, function) for callee in callees(model, node))
    return list(dict.fromkeys([*wrappers(model, function), *called]))


@remembered
def _sure_steps(model: Model, function: Callable) -> list[Callable]:
    return [each for node in steps_of(model, function) for each in sure_callees(model, node)]


def sure_callees(model: Model, node: ast.AST) -> list[Callable]:
    """Like `callees`, without matching by name."""
    found = callees(model, node) if isinstance(node, ast.Call) else []
    return found if found and isinstance(node, ast.Call) and not model.is_unknown(node.func) else []


def reach(model: Model, *functions: Callable, surely: bool = False) -> list[Callable]:
    """These functions and all that they can run, nearest first. `surely` leaves out what only a name suggests."""
    steps = _sure_steps if surely else _next_steps
    pending = list(dict.fromkeys(functions))
    found = set(pending)
    for function in pending:
        for step in steps(model, function):
            if step not in found:
                found.add(step)
                pending.append(step)
    return pending
