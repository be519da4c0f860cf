"""What a call returns."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from mcp_migrate.model import containers, hints, standard
from mcp_migrate.model.library import Signature
from mcp_migrate.model.module import last_name
from mcp_migrate.model.nodes import Callable, own_nodes, string_of
from mcp_migrate.model.values import (
    MOCK,
    NONE,
    NOTHING,
    UNKNOWN,
    Class,
    Collection,
    Display,
    Function,
    Method,
    Object,
    Symbol,
    Value,
    Values,
    is_mock,
    one,
    ordered,
    union,
)

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow

CALL_THEIR_ARGUMENT = {"anyio.run", "asyncio.to_thread", "anyio.to_thread.run_sync", "anyio.from_thread.run"}
ENTER_THEIR_ARGUMENT = {"enter_async_context", "enter_context"}
AWAIT_THEIR_ARGUMENT = {"run_until_complete", "create_task"}
MOCK_MAKERS = {"Mock", "MagicMock", "AsyncMock", "NonCallableMock", "create_autospec"}
VALIDATORS = {"model_validate", "model_validate_json", "model_construct", "parse_obj", "from_function"}
SCALARS = {"str", "int", "float", "bool", "bytes"}
EXITS = {ast.Return, ast.Yield, ast.YieldFrom}
MAX_OUTSIDE_CHAIN = 6


def result(flow: Flow, call: ast.Call) -> Values:
    name = last_name(call.func)
    if name in ENTER_THEIR_ARGUMENT and call.args:
        return entered(flow, flow.values(call.args[0]), call)
    if name in AWAIT_THEIR_ARGUMENT and call.args:
        return flow.values(call.args[0])
    if name in ("patch", "object"):
        patched = flow.model.patched(call, flow)
        if patched is not None:
            return patched | one(Object(MOCK, call))
    callees = flow.values(call.func)
    if name == "result" and isinstance(call.func, ast.Attribute) and not _functions(callees):
        return flow.values(call.func.value)  # A future is modelled as its result.
    return union([_result(flow, callee, call) for callee in callees])


def returned(flow: Flow, function: Callable) -> Values:
    def declared_or_seen() -> Values:
        return flow.declared_or(getattr(function, "returns", None), lambda: _seen_results(flow, function))

    return flow.remembered((function, "returns"), declared_or_seen)


def entered(flow: Flow, managers: Values, site: ast.AST) -> Values:
    """What `with manager as x` binds."""
    found = NOTHING
    for manager in ordered(managers):
        if isinstance(manager, Collection) and "stream" not in manager.kind:
            found |= manager.items
        elif isinstance(manager, Object) and isinstance(manager.cls, ast.ClassDef):
            methods = union(flow.attribute(one(manager), name, site) for name in ("__aenter__", "__enter__"))
            found |= (results_of(flow, methods) - UNKNOWN) or one(manager)
        else:
            found |= one(manager)
    return found


def results_of(flow: Flow, callees: Values) -> Values:
    """Of those that are the project's functions."""
    return union(returned(flow, function) for function in _functions(callees))


def _functions(values: Values) -> list[Callable]:
    return [value.node for value in ordered(values) if isinstance(value, Function)]


def _seen_results(flow: Flow, function: Callable) -> Values:
    if isinstance(function, ast.Lambda):
        return flow.values(function.body)
    exits = [node for node in own_nodes(function) if type(node) in EXITS]
    yielded = [flow.values(node.value) for node in exits if isinstance(node, ast.Yield) and node.value]
    yielded += [containers.iterated(flow, flow.values(node.value)) for node in exits if isinstance(node, ast.YieldFrom)]
    if yielded:
        return one(Collection("generator", union(yielded)))
    results = [flow.values(node.value) if node.value else NONE for node in exits if isinstance(node, ast.Return)]
    return union(results) if results else NONE


def _result(flow: Flow, callee: Value, call: ast.Call) -> Values:
    if isinstance(callee, Function):
        return returned(flow, callee.node)
    if isinstance(callee, Class):
        return one(Object(callee.node, call))
    if isinstance(callee, Symbol):
        return _of_symbol(flow, callee.name, call)
    if isinstance(callee, Method):
        return _of_method(flow, callee, call)
    if isinstance(callee, Collection) and callee.kind == "callable":
        return callee.items
    if isinstance(callee, Object):
        return _of_object(flow, callee, call)
    return NOTHING if callee in NONE else UNKNOWN


def _of_object(flow: Flow, callee: Object, call: ast.Call) -> Values:
    if isinstance(callee.cls, ast.ClassDef):
        return results_of(flow, flow.attribute(one(callee), "__call__", call)) or UNKNOWN
    if flow.library.has_member(callee.cls, "__call__"):
        return _of_method(flow, Method(callee, "__call__"), call)
    return one(callee) if is_mock(callee) else UNKNOWN


def _of_method(flow: Flow, method: Method, call: ast.Call) -> Values:
    receiver, name = method
    if isinstance(receiver, Class):
        return one(Object(receiver.node, call)) if name in VALIDATORS else UNKNOWN
    if not isinstance(receiver, Object):
        return containers.method_result(flow, receiver, name, call)
    if name == "get" and isinstance(receiver.cls, ast.ClassDef) and call.args:
        return containers.item(flow, one(receiver), string_of(call.args[0]))
    if name in ("model_copy", "__aenter__", "__enter__"):
        return one(receiver)
    if name in ("model_dump", "model_json_schema"):
        return one(Collection("dict", UNKNOWN, UNKNOWN))
    for signature in flow.library.signatures(flow.model.classes_of(receiver), name):
        return _by_signature(flow, signature, call)
    if isinstance(receiver.cls, ast.ClassDef) or flow.library.owns(receiver.cls):
        return UNKNOWN
    result_name = _result_name(flow, receiver.cls, name)
    return one(Object(result_name, call)) if result_name else UNKNOWN


def _result_name(flow: Flow, cls: str, method: str) -> str | None:
    """What to call the result of another library's method, where that tells rules something."""
    chain = f"{cls}.{method}"
    # Of these it only matters that they are not the library's. A name for each would make sets of values huge.
    if cls.startswith("builtins.str"):
        return "builtins.str.method"
    if cls.startswith("datetime."):
        return chain if cls.count(".") < 2 else cls
    is_telling = method in ("parse_args", "cursor") or cls.startswith(flow.library.chained)
    return chain if is_telling and chain.count(".") <= MAX_OUTSIDE_CHAIN else None


def _by_signature(flow: Flow, signature: Signature, call: ast.Call) -> Values:
    if signature["returns"] == "pydantic.BaseModel":  # Generic in a class that it is given.
        for given in (*call.args, *(named.value for named in call.keywords)):
            if last_name(given).endswith("Result"):
                return hints.instances(flow, given)
    return flow.library.instances(signature["returns"], call)


def _of_symbol(flow: Flow, name: str, call: ast.Call) -> Values:
    if flow.library.owns(name):
        return _of_library(flow, name, call)
    last = name.rpartition(".")[2]
    if last in MOCK_MAKERS:
        return one(Object(MOCK, call))
    if last in containers.HOLDERS or containers.made_by(call) in containers.HOLDERS:
        return one(Display(call))
    if name == "builtins.super":
        return NOTHING
    if call.args:
        found = _of_arguments(flow, name, call)
        if found is not None:
            return found
    if name.startswith(("builtins.", "functools.", "itertools.")) and last.islower() and last not in SCALARS:
        return UNKNOWN
    # A capitalised name is a class. What another function returns could be anything, and keeps its name for rules.
    return one(Object(name, call))


def _of_library(flow: Flow, name: str, call: ast.Call) -> Values:
    library = flow.library
    owner, _, last = name.rpartition(".")
    if library.is_class(name):
        return one(Object(name, call))
    if library.is_class(owner) and last in VALIDATORS:
        return one(Object(owner, call))
    signature = library.signature(name) or library.signature(owner, last)
    return library.instances(signature["returns"] if signature else library.alias(name), call)


def _of_arguments(flow: Flow, name: str, call: ast.Call) -> Values | None:
    if name not in CALL_THEIR_ARGUMENT and name != "builtins.map":
        return standard.result(flow, name, call)
    callees = (callee for callee in flow.values(call.args[0]) if not isinstance(callee, Symbol))
    results = union(_result(flow, callee, call) for callee in callees)
    return standard.list_of(results) if name == "builtins.map" else results or UNKNOWN
