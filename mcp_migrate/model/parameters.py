"""What a parameter receives: from callers, from a library that calls back, from pytest."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from mcp_migrate.model import calls, containers
from mcp_migrate.model.library import Signature
from mcp_migrate.model.module import FunctionNode, last_name, module_of, parent
from mcp_migrate.model.nodes import (
    COMMON_METHODS,
    FUNCTIONS,
    Callable,
    argument,
    assigned_targets,
    call_of,
    call_taking,
    decorator_names,
    default_of,
    function_of,
    is_within,
    item_of,
    parameters,
    positionals,
    string_of,
    takes_self,
    unpacked,
)
from mcp_migrate.model.values import (
    NOTHING,
    UNKNOWN,
    Class,
    Collection,
    Function,
    Method,
    Object,
    Symbol,
    Value,
    Values,
    informative,
    one,
    union,
)

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow

# These call their first argument with the rest of their own.
FORWARDERS = {"partial", "run", "run_sync", "to_thread", "start_soon", "start", "submit", "call_soon", "call"}
SERIALISERS = {"dumps", "dump"}
PER_ITEM = {"map", "filter", "sorted", "min", "max"}


class Invocation(NamedTuple):
    call: ast.Call
    shift: int
    """A parameter's position plus this is its argument's position."""

    def argument(self, name: str, position: int) -> ast.expr | None:
        return argument(self.call, name, position + self.shift)

    def argument_for(self, function: Callable, parameter: ast.arg) -> ast.expr | None:
        positional = [*function.args.posonlyargs, *function.args.args]
        position = positional.index(parameter) + self.shift if parameter in positional else -1
        return argument(self.call, parameter.arg, position if position >= 0 else None)

    def extra(self, function: Callable) -> list[ast.expr]:
        """What goes into the function's `*args`."""
        return positionals(self.call)[len(function.args.posonlyargs) + len(function.args.args) + self.shift :]


def invocations(flow: Flow, function: Callable) -> Iterator[Invocation]:
    for reference, bound in flow.model.references(function):
        if found := invocation_of(reference):
            yield found._replace(shift=found.shift - bound)


def invocation_of(callee: ast.expr) -> Invocation | None:
    """The call that calls it, or that hands it to a function such as `start_soon` along with its arguments."""
    if call := call_of(callee):
        return Invocation(call, 0)
    taker = call_taking(callee)
    return (
        Invocation(taker, 1) if taker and taker.args[:1] == [callee] and last_name(taker.func) in FORWARDERS else None
    )


def received(flow: Flow, parameter: ast.arg) -> Values:
    function = parent(parent(parameter) or parameter)
    assert isinstance(function, (*FUNCTIONS, ast.Lambda))
    if parameter is function.args.kwarg:
        return one(Collection("dict", UNKNOWN, UNKNOWN))
    if parameter is function.args.vararg:
        extra = (each for made in invocations(flow, function) for each in made.extra(function))
        return one(
            Collection(
                "tuple", UNKNOWN | flow.declared_or(parameter.annotation, lambda: union(map(flow.values, extra)))
            )
        )
    if (
        takes_self(function)
        and parameter is parameters(function)[0]
        and isinstance(cls := parent(function), ast.ClassDef)
    ):
        on_class = "classmethod" in decorator_names(function) or getattr(function, "name", "") == "__new__"
        return one(Class(cls) if on_class else Object(cls))
    return flow.declared_or(parameter.annotation, lambda: _passed(flow, function, parameter))


def is_supplied(flow: Flow, parameter: ast.arg) -> bool:
    """Whether Python, pytest or a library's signature says what it receives."""
    function = parent(parent(parameter) or parameter)
    if not isinstance(function, Callable) or parameter not in parameters(function):
        return False
    if takes_self(function) and parameter is parameters(function)[0]:
        return True
    return bool(informative(_from_pytest(flow, function, parameter) | _from_outside(flow, function, parameter)))


def _passed(flow: Flow, function: Callable, parameter: ast.arg) -> Values:
    default = default_of(function, parameter)
    found = _from_pytest(flow, function, parameter) | _from_outside(flow, function, parameter)
    walks = False
    for invocation in invocations(flow, function):
        if given := invocation.argument_for(function, parameter):
            found |= flow.values(given)
            walks = walks or (is_within(given, function) and last_name(given) != parameter.arg)
        else:
            found |= union(_from_unpacked(flow, each, parameter.arg) for each in unpacked(invocation.call))
    if walks:  # It calls itself on the parts of its argument, and a cycle is evaluated only once.
        found = containers.nested(flow, found)
    if flow.trace and parameter is parameters(function)[0]:
        found |= frozenset(map(Function, decorated_by(flow, function)))
    if not informative(found):
        found |= _from_calls_by_name(flow, function, parameter)
    if not informative(found) and (cls := flow.library.duck_type(flow.model, parameter)):
        found = one(Object(cls, parameter))
    return (found or UNKNOWN) | (flow.values(default) if default else NOTHING)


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


def decorated_by(flow: Flow, decorator: Callable) -> Iterator[FunctionNode]:
    """The functions that it decorates, by its own name or as the result of the function around it."""
    for reference, _ in flow.model.references(decorator):
        factory = function_of(reference) if isinstance(parent(reference), ast.Return) else None
        for use in [made.call for made in invocations(flow, factory)] if factory else [reference]:
            if isinstance(holder := parent(use), FUNCTIONS) and use in holder.decorator_list:
                yield holder


def _from_unpacked(flow: Flow, given: ast.expr, name: str) -> Values:
    if isinstance(given, ast.Starred):
        return containers.iterated(flow, flow.values(given.value))
    return containers.item(flow, flow.values(given), name)


def _from_outside(flow: Flow, function: Callable, parameter: ast.arg) -> Values:
    """Arguments from code we only know by its signatures: callbacks, decorators, overridden methods."""
    library, position = flow.library, parameters(function).index(parameter)
    offered = [_decorator_arguments(flow, each) for each in getattr(function, "decorator_list", ())]
    found = NOTHING
    for reference, bound in flow.model.references(function):
        if named := library.callback_parameters(library.callbacks.get(_label(reference))):
            offered.append([*[None] * bound, *named])
        if not (taker := call_taking(reference)):
            continue
        if last_name(taker.func) in PER_ITEM:
            found |= union(containers.iterated(flow, flow.values(each)) for each in taker.args if each is not reference)
        if getattr(item_of(reference), "arg", "") == "default" and last_name(taker.func) in SERIALISERS:
            found |= _serialised(flow, taker)
        declared = [library.callback_parameters(each) for each in declared_types(flow, reference)]
        offered += [[None] * bound + each for each in (*declared, _decorator_arguments(flow, taker.func)) if each]
    if isinstance(cls := parent(function), ast.ClassDef) and isinstance(function, FUNCTIONS):
        if function.name == "default":
            takers = filter(None, map(call_taking, flow.model.mentions(cls.name)))
            found |= union(_serialised(flow, each) for each in takers if last_name(each.func) in SERIALISERS)
        inherited = (
            library.signature(base, function.name) for base in flow.model.lineage(cls) if isinstance(base, str)
        )
        offered += [[None, *signature["parameters"].values()] for signature in inherited if signature]
    return found | union(library.instances(types[position], parameter) for types in offered if position < len(types))


def _label(value: ast.expr) -> str | None:
    """The keyword or key that it is given under."""
    holder = parent(value)
    if isinstance(holder, ast.Dict) and value in holder.values:
        return string_of(holder.keys[holder.values.index(value)])
    stored = (each.slice for each in assigned_targets(value) if isinstance(each, ast.Subscript))
    return holder.arg if isinstance(holder, ast.keyword) else next(map(string_of, stored), None)


def _serialised(flow: Flow, call: ast.Call) -> Values:
    """What `json.dumps` can hand to its `default`: the objects at any depth of its containers."""
    found = containers.nested(flow, union(map(flow.values, call.args[:1])))
    return UNKNOWN.union(each for each in found if isinstance(each, Object))


def _decorator_arguments(flow: Flow, decorator: ast.expr) -> list[object]:
    if isinstance(decorator, ast.Call) and isinstance(decorator.func, ast.Attribute):
        for (cls, method), types in flow.library.decorators.items():
            if method == decorator.func.attr and any(
                flow.model.is_a(v, cls) for v in flow.values(decorator.func.value)
            ):
                return types
    return []


def outside_signature(flow: Flow, callee: Value) -> Signature | None:
    if isinstance(callee, Symbol):
        return flow.library.signature(callee.name)
    if isinstance(callee, Method):
        owners = (cls for cls in flow.model.classes_of(callee.receiver) if isinstance(cls, str))
        return next(filter(None, (flow.library.signature(cls, callee.name) for cls in owners)), None)
    return None


def declared_types(flow: Flow, given: ast.expr) -> Iterator[object]:
    """The types that the library declares for the parameter that this argument fills."""
    call, item = call_taking(given), item_of(given)
    for callee in flow.values(call.func) if call else ():
        if call and (signature := outside_signature(flow, callee)):
            names = list(signature["parameters"])[: signature["positional"]]
            name = item.arg if isinstance(item, ast.keyword) else dict(zip(call.args, names, strict=False)).get(given)
            yield signature["parameters"].get(name or "")


def _from_pytest(flow: Flow, function: Callable, parameter: ast.arg) -> Values:
    module = module_of(function)
    if not module.is_test or not isinstance(function, FUNCTIONS):
        return NOTHING
    patches = [each for each in reversed(function.decorator_list) if isinstance(each, ast.Call) and _injects_mock(each)]
    position = parameters(function).index(parameter) - takes_self(function)
    if position < len(patches):
        return flow.values(patches[position])
    if not function.name.startswith("test") and "fixture" not in decorator_names(function):
        return NOTHING
    for source in flow.model.fixture_modules(module, parameter.arg):
        named = source.definitions.get(parameter.arg, ())
        fixtures = [
            e for e in named if isinstance(e, FUNCTIONS) and e is not function and "fixture" in decorator_names(e)
        ]
        if fixtures:
            given = union(calls.returned(flow, each) for each in fixtures)
            yielded = {
                each
                for each in given
                if isinstance(each, Collection) and ("generator" in each.kind or "iterator" in each.kind)
            }
            return (given - yielded) | union(each.items for each in yielded)
    return NOTHING


def _injects_mock(decorator: ast.Call) -> bool:
    targets = {"patch": 1, "object": 2}.get(last_name(decorator.func))
    return targets is not None and not argument(decorator, "new", targets)


def field_arguments(flow: Flow, cls: ast.ClassDef, name: str) -> Values:
    """What constructor calls pass for a field of a dataclass or the like."""
    fields = [last_name(each.target) for each in cls.body if isinstance(each, ast.AnnAssign)]
    position = fields.index(name) if name in fields else None
    given = (argument(call, name, position) for call in flow.model.constructions(cls))
    return union(flow.values(each) for each in given if each)
