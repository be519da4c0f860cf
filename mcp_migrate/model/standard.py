"""What the standard functions return whose result is made of their arguments."""

from __future__ import annotations

import ast
from itertools import islice, product
from typing import TYPE_CHECKING

from mcp_migrate.model import containers, hints, importing
from mcp_migrate.model.module import module_of
from mcp_migrate.model.nodes import string_of
from mcp_migrate.model.values import (
    UNKNOWN,
    Class,
    Collection,
    Const,
    Object,
    Row,
    Symbol,
    Values,
    informative,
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
MAX_SPELLINGS = 100


def result(flow: Flow, name: str, call: ast.Call) -> Values | None:
    """None for any other function. The call has a positional argument."""
    first, *others = call.args
    if name in SAME_AS_ARGUMENT or name == "importlib.reload":
        return flow.values(first)
    if name == "builtins.type" and not others:
        classes = (value.cls for value in informative(flow.values(first)) if isinstance(value, Object))
        return UNKNOWN.union(Symbol(cls) if isinstance(cls, str) else Class(cls) for cls in classes)
    if name.endswith(".cast") and len(others) == 1:
        return flow.declared_or(first, lambda: flow.values(others[0]))
    if name == "builtins.getattr" and others:
        return _looked_up(flow, call) | union(map(flow.values, others[1:]))
    if name in ("importlib.import_module", "pytest.importorskip") and (dotted := string_of(first)):
        return importing.module_named(flow, module_of(call), dotted)
    if name == "pydantic.TypeAdapter":
        return one(Collection("adapter", hints.instances(flow, first)))
    return _of_items(flow, name, call.args)


def _of_items(flow: Flow, name: str, given: list[ast.expr]) -> Values | None:
    if name in SAME_ITEMS:
        return list_of(_items(flow, given[-1]))
    if name in ONE_ITEM:
        return _items(flow, given[0]) | union(map(flow.values, given[1:]))
    if name in ("asyncio.as_completed", "concurrent.futures.as_completed"):
        return list_of(_items(flow, given[0]))
    if name == "asyncio.wait":
        futures = list_of(_items(flow, given[0]))
        return one(Row((futures, futures)))
    if name == "builtins.enumerate":
        return list_of(one(Row((UNKNOWN, _items(flow, given[0])))))
    if name == "builtins.zip":
        columns = tuple(_items(flow, iterable) for iterable in given)
        return list_of(one(Row(columns)))
    if name == "asyncio.gather":
        return list_of(containers.elements(flow, given))
    if name == "itertools.chain":
        return list_of(containers.iterated(flow, containers.elements(flow, given)))
    return None


def list_of(items: Values) -> Values:
    return one(Collection("list", items))


def _items(flow: Flow, iterable: ast.expr) -> Values:
    return containers.iterated(flow, flow.values(iterable))


def _looked_up(flow: Flow, call: ast.Call) -> Values:
    """`getattr`. A computed name is worked out only for the library's objects."""
    receivers = flow.values(call.args[0])
    if name := string_of(call.args[1]):
        return flow.attribute(receivers, name, call)
    ours = frozenset(value for value in receivers if isinstance(value, Object) and flow.library.owns(str(value.cls)))
    if not ours:
        return UNKNOWN
    return UNKNOWN | union(flow.attribute(ours, name, call) for name in sorted(spelt(flow, call.args[1])))


def spelt(flow: Flow, text: ast.expr) -> set[str]:
    """The strings that the expression is seen to be, an f-string of such strings included."""
    if isinstance(text, ast.JoinedStr):
        parts = [sorted(spelt(flow, part)) for part in text.values]
        return set(map("".join, islice(product(*parts), MAX_SPELLINGS)))
    values = flow.values(text.value if isinstance(text, ast.FormattedValue) else text)
    return {value.value for value in values if isinstance(value, Const) and isinstance(value.value, str)}
