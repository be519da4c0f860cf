"""What a call returns."""

from __future__ import annotations

import ast
from itertools import islice, product
from typing import TYPE_CHECKING

from mcp_migrate.model import containers, hints
from mcp_migrate.model.module import last_name, module_of, parent
from mcp_migrate.model.nodes import Callable, named_base, own_nodes, string_of
from mcp_migrate.model.values import (
    MOCK,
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
    Row,
    Symbol,
    Value,
    Values,
    informative,
    is_mock,
    one,
    union,
)

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow

SAME_AS_ARGUMENT = {
    *("copy.copy", "copy.deepcopy", "dataclasses.replace", "functools.partial", "builtins.iter", "builtins.aiter"),
    *("asyncio.run", "asyncio.wait_for", "asyncio.shield", "asyncio.create_task", "asyncio.ensure_future"),
    *("asyncio.run_coroutine_threadsafe", "asgiref.sync.async_to_sync", "asgiref.sync.sync_to_async"),
}
SAME_ITEMS = {"builtins.sorted", "builtins.reversed", "builtins.tuple", "builtins.frozenset", "builtins.filter"}
ONE_ITEM = {"builtins.next", "builtins.anext", "builtins.min", "builtins.max", "random.choice"}
CALL_THEIR_ARGUMENT = {"anyio.run", "asyncio.to_thread", "anyio.to_thread.run_sync", "anyio.from_thread.run"}
ENTER_THEIR_ARGUMENT = {"enter_async_context", "enter_context"}
AWAIT_THEIR_ARGUMENT = {"run_until_complete", "create_task"}
MOCK_MAKERS = {"Mock", "MagicMock", "AsyncMock", "NonCallableMock", "create_autospec"}
VALIDATORS = {"model_validate", "model_validate_json", "model_construct", "parse_obj", "from_function"}
EXITS = {ast.Return, ast.Yield, ast.YieldFrom}
MAX_SPELLINGS = 100
MAX_OUTSIDE_CHAIN = 6


def result(flow: Flow, call: ast.Call) -> Values:
    name = last_name(call.func)
    if name in ENTER_THEIR_ARGUMENT and call.args:
        return entered(flow, flow.values(call.args[0]), call)
    if name in AWAIT_THEIR_ARGUMENT and call.args:
        return flow.values(call.args[0])
    if name in ("patch", "object") and (patched := flow.model.patched(call, flow)) is not None:
        return patched | one(Object(MOCK, call))
    callees = flow.values(call.func)
    if name == "result" and isinstance(call.func, ast.Attribute) and not any(isinstance(c, Function) for c in callees):
        return flow.values(call.func.value)  # A future is modelled as its result.
    return union([_result(flow, callee, call) for callee in callees])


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
    if isinstance(callee, Object) and isinstance(callee.cls, str) and flow.library.has_member(callee.cls, "__call__"):
        return _of_method(flow, Method(callee, "__call__"), call)
    if isinstance(callee, Object) and isinstance(callee.cls, ast.ClassDef):
        methods = flow.attribute(one(callee), "__call__", call)
        return union(returned(flow, each.node) for each in methods if isinstance(each, Function)) or UNKNOWN
    return one(callee) if is_mock(callee) else NOTHING if one(callee) == NONE else UNKNOWN


def returned(flow: Flow, function: Callable) -> Values:
    def actual() -> Values:
        if isinstance(function, ast.Lambda):
            return flow.values(function.body)
        body = [node for node in own_nodes(function) if type(node) in EXITS]
        yields = [flow.values(each.value) for each in body if isinstance(each, ast.Yield) and each.value]
        yields += [containers.iterated(flow, flow.values(e.value)) for e in body if isinstance(e, ast.YieldFrom)]
        if yields:
            return one(Collection("generator", union(yields)))
        returns = [each.value for each in body if isinstance(each, ast.Return)]
        return union(flow.values(each) if each else NONE for each in returns) if returns else NONE

    return flow.remembered((function, "returns"), lambda: flow.declared_or(getattr(function, "returns", None), actual))


def entered(flow: Flow, managers: Values, site: ast.AST) -> Values:
    """What `with manager as x` binds."""
    found = NOTHING
    for manager in managers:
        if isinstance(manager, Collection) and "stream" not in manager.kind:
            found |= manager.items
        elif isinstance(manager, Object) and isinstance(manager.cls, ast.ClassDef):
            methods = union(flow.attribute(one(manager), name, site) for name in ("__aenter__", "__enter__"))
            given = union(returned(flow, each.node) for each in methods if isinstance(each, Function)) - UNKNOWN
            found |= given or one(manager)
        else:
            found |= one(manager)
    return found


def _of_method(flow: Flow, method: Method, call: ast.Call) -> Values:
    receiver, name = method.receiver, method.name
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
    for cls in flow.model.classes_of(receiver):
        if isinstance(cls, str) and (signature := flow.library.signature(cls, name)):
            asked_for = [
                each for each in (*call.args, *(k.value for k in call.keywords)) if last_name(each).endswith("Result")
            ]
            if signature["returns"] == "pydantic.BaseModel" and asked_for:  # Generic in a class that it is given.
                return hints.instances(flow, asked_for[0])
            return flow.library.instances(signature["returns"], call)
    if isinstance(receiver.cls, str) and not flow.library.owns(receiver.cls):
        chain = f"{receiver.cls}.{name}"
        known = name in ("parse_args", "cursor") or chain.startswith(
            (*flow.library.chained, "builtins.str", "datetime.")
        )
        return one(Object(chain, call)) if known and chain.count(".") <= MAX_OUTSIDE_CHAIN else UNKNOWN
    return UNKNOWN


def _of_symbol(flow: Flow, name: str, call: ast.Call) -> Values:
    library = flow.library
    owner, _, last = name.rpartition(".")
    if library.owns(name):
        if library.is_class(name) or (library.is_class(owner) and last in VALIDATORS):
            return one(Object(name if library.is_class(name) else owner, call))
        signature = library.signature(name) or library.signature(owner, last)
        return library.instances(signature["returns"] if signature else library.alias(name), call)
    if last in MOCK_MAKERS:
        return one(Object(MOCK, call))
    if last in containers.HOLDERS or containers.made_by(call) in containers.HOLDERS:
        return one(Display(call))
    if name == "builtins.super":
        return NOTHING
    special = _standard(flow, name, call) if call.args else None
    if special is not None:
        return special
    # A capitalised name is a class. What another function returns could be anything, and keeps its name for rules.
    return (
        UNKNOWN
        if name.startswith(("builtins.", "functools.", "itertools."))
        and last.islower()
        and last not in ("str", "int", "float", "bool", "bytes")
        else one(Object(name, call))
    )


def _standard(flow: Flow, name: str, call: ast.Call) -> Values | None:
    """Standard functions whose result is made of their arguments."""
    first = call.args[0]

    def items(node: ast.expr) -> Values:
        return containers.iterated(flow, flow.values(node))

    def called(node: ast.expr) -> Values:
        return union(_result(flow, callee, call) for callee in flow.values(node) if not isinstance(callee, Symbol))

    if name in SAME_AS_ARGUMENT:
        return flow.values(first)
    if name in SAME_ITEMS:
        return one(Collection("list", items(call.args[-1])))
    if name in ONE_ITEM:
        return items(first) | union(map(flow.values, call.args[1:]))
    if name in CALL_THEIR_ARGUMENT or name == "builtins.map":
        return one(Collection("list", called(first))) if name == "builtins.map" else called(first) or UNKNOWN
    if name in ("asyncio.as_completed", "concurrent.futures.as_completed", "asyncio.wait"):
        futures = one(Collection("list", items(first)))
        return one(Row((futures, futures))) if name == "asyncio.wait" else futures
    if name == "builtins.type" and len(call.args) == 1:
        made_by = (each.cls for each in informative(flow.values(first)) if isinstance(each, Object))
        return UNKNOWN.union(Symbol(each) if isinstance(each, str) else Class(each) for each in made_by)
    if name == "builtins.enumerate":
        return one(Collection("list", one(Row((UNKNOWN, items(first))))))
    if name == "builtins.zip":
        return one(Collection("list", one(Row(tuple(map(items, call.args))))))
    if name in ("asyncio.gather", "itertools.chain"):
        given = union(items(each.value) if isinstance(each, ast.Starred) else flow.values(each) for each in call.args)
        return one(Collection("list", given if name == "asyncio.gather" else containers.iterated(flow, given)))
    if name.endswith(".cast") and len(call.args) == 2:
        return flow.declared_or(first, lambda: flow.values(call.args[1]))
    if name == "builtins.getattr" and len(call.args) > 1:
        return _looked_up(flow, call) | union(map(flow.values, call.args[2:]))
    if name in ("importlib.import_module", "pytest.importorskip") and (dotted := string_of(first)):
        return flow.absolute(module_of(call), dotted)
    if name == "importlib.reload":
        return flow.values(first)
    if name == "pydantic.TypeAdapter":
        return one(Collection("adapter", hints.instances(flow, first)))
    return None


def _looked_up(flow: Flow, call: ast.Call) -> Values:
    """`getattr`. A computed name is worked out only for the library's objects."""
    receivers = flow.values(call.args[0])
    if name := string_of(call.args[1]):
        return flow.attribute(receivers, name, call)
    ours = frozenset(each for each in receivers if isinstance(each, Object) and flow.library.owns(str(each.cls)))
    return UNKNOWN | union(flow.attribute(ours, each, call) for each in (spelt(flow, call.args[1]) if ours else ()))


def spelt(flow: Flow, text: ast.expr) -> set[str]:
    """The strings that the expression is seen to be, an f-string of such strings included."""
    if isinstance(text, ast.JoinedStr):
        return set(map("".join, islice(product(*(sorted(spelt(flow, each)) for each in text.values)), MAX_SPELLINGS)))
    values = flow.values(text.value if isinstance(text, ast.FormattedValue) else text)
    return {each.value for each in values if isinstance(each, Const) and isinstance(each.value, str)}


def is_super(node: ast.AST) -> bool:
    """Whether it is `super()`, or the `Base` of `Base.method(self, ...)`."""
    if type(node) is ast.Call:
        return last_name(node.func) == "super"
    access = parent(node)
    call = access and parent(access)
    return type(call) is ast.Call and call.func is access and named_base(call) is not None
