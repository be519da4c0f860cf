"""What goes into containers and what comes out."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sized
from typing import TYPE_CHECKING

from mcp_migrate.model.fillings import ADD_ONE, filling, filling_below, is_filled
from mcp_migrate.model.module import last_name, parent
from mcp_migrate.model.nodes import argument, assigned_targets, is_load
from mcp_migrate.model.remembering import remembered
from mcp_migrate.model.scopes import uses
from mcp_migrate.model.values import (
    NONE,
    NOTHING,
    TEXT,
    UNKNOWN,
    Class,
    Collection,
    Const,
    Display,
    Object,
    Row,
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
    from mcp_migrate.model.model import Model

TAKE_ONE = {
    *("get", "get_nowait", "pop", "popleft", "setdefault", "receive", "receive_nowait", "__anext__", "__next__"),
    *("validate_python", "validate_json"),
}
HOLDERS = {"dict", "list", "set", "defaultdict", "OrderedDict", "deque", "Queue", "ContextVar", "WeakValueDictionary"}
"""Calls that make a container, empty or not, which is filled later."""
FIELD_MAKERS = ("field", "Field", "PrivateAttr")


def made_by(call: ast.Call) -> str:
    """The name that is called; for a field of a dataclass or model, that of its default factory."""
    name = last_name(call.func)
    factory = argument(call, "default_factory") if name in FIELD_MAKERS else None
    if isinstance(factory, ast.Lambda):
        return last_name(getattr(factory.body, "func", None))
    return last_name(factory) if factory else name


def is_mapping(value: Value) -> bool:
    if isinstance(value, Display):
        maker = made_by(value.node) if isinstance(value.node, ast.Call) else ""
        return isinstance(value.node, (ast.Dict, ast.DictComp)) or "dict" in maker.lower()
    return isinstance(value, Collection) and value.kind == "dict"


def nested(flow: Flow, values: Values) -> Values:
    """These, and what the containers among them hold at any depth."""
    found = [*ordered(values)]
    seen = set(values)
    for value in found:
        if isinstance(value, (Display, Collection)):
            fresh = contents(flow, value) - seen
            found += ordered(fresh)
            seen |= fresh
    return ordered(frozenset(seen))


def contents(flow: Flow, value: Value) -> Values:
    """The items of a sequence, or the values of a mapping."""
    if isinstance(value, Display):
        return flow.remembered(value, lambda: _written(flow, value.node) | _added(flow, value, is_mapping(value)))
    if isinstance(value, Collection):
        return value.items
    if isinstance(value, Row):
        return union(value.columns)
    if isinstance(value, Const):
        return NOTHING if value.value is None else TEXT
    return one(value) if is_mock(value) else UNKNOWN


def keys(flow: Flow, value: Value) -> Values:
    if not isinstance(value, Display):
        return value.keys if isinstance(value, Collection) else UNKNOWN
    if isinstance(value.node, ast.DictComp):
        return flow.values(value.node.key)
    written = value.node.keys if isinstance(value.node, ast.Dict) else []
    stored = [use.slice for use in changes(flow, value) if isinstance(use, ast.Subscript)]
    return union(flow.values(key) for key in (*written, *stored) if key) or UNKNOWN


def iterated(flow: Flow, values: Values) -> Values:
    return union(keys(flow, value) if is_mapping(value) else contents(flow, value) for value in ordered(values))


def _written(flow: Flow, node: ast.expr) -> Values:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return union(flow.values(value) if key else _all_contents(flow, value) for key, value in pairs)
    if isinstance(node, (ast.List, ast.Set, ast.Tuple)):
        return elements(flow, node.elts)
    if isinstance(node, ast.Call):
        return _made_with(flow, node)
    return flow.values(node.value if isinstance(node, ast.DictComp) else getattr(node, "elt", node))


def _made_with(flow: Flow, call: ast.Call) -> Values:
    maker = last_name(call.func)
    if maker in FIELD_MAKERS:
        return NOTHING
    found = union(flow.values(named.value) for named in call.keywords)
    if call.args and maker not in ("defaultdict", "ContextVar", "Queue"):
        found |= _copied(flow, call.args[0], is_mapping(Display(call)))
    return found


def elements(flow: Flow, nodes: list[ast.expr]) -> Values:
    """The values of a list's items or a call's arguments, with each `*rest` unpacked."""
    return union(_element(flow, node) for node in nodes)


def _element(flow: Flow, node: ast.expr) -> Values:
    return iterated(flow, flow.values(node.value)) if isinstance(node, ast.Starred) else flow.values(node)


def _all_contents(flow: Flow, node: ast.expr) -> Values:
    return union(contents(flow, value) for value in flow.values(node))


def _copied(flow: Flow, source: ast.expr, into_mapping: bool) -> Values:
    if not into_mapping:
        return iterated(flow, flow.values(source))
    found = NOTHING
    for value in flow.values(source):
        held = contents(flow, value)
        found |= held if is_mapping(value) else item(flow, held, 1)  # Or else it holds pairs.
    return found


def changes(flow: Flow, display: Display) -> list[ast.Subscript | ast.Call]:
    """The `x[k] = v` targets and `x.append(v)` calls that fill the variable this container was assigned to."""
    return list(filter(None, map(filling, _filled_holders(flow, display))))


def _filled_holders(flow: Flow, display: Display) -> Iterator[ast.expr]:
    for holder in _may_be_filled(flow.model, display.node):
        if isinstance(holder, ast.Name) or display in flow.values(holder):
            yield holder


@remembered
def _may_be_filled(model: Model, display: ast.expr) -> list[ast.expr]:
    """The variables, and the attributes of that name on anything, to which something is added."""
    found: list[ast.expr] = []
    for target in assigned_targets(display):
        if isinstance(target, ast.Name) and not isinstance(parent(parent(target) or target), ast.ClassDef):
            found += filter(is_filled, uses(target.id, target))
        else:
            found += model.filled(last_name(target))
    return found


def _added(flow: Flow, display: Display, into_mapping: bool) -> Values:
    found = NOTHING
    for holder in _filled_holders(flow, display):
        if change := filling(holder):
            found |= _put_in(flow, change, into_mapping)
        if below := filling_below(holder):
            keyed = isinstance(below, ast.Subscript) or last_name(below.func) in ("update", "setdefault")
            found |= one(Collection("dict" if keyed else "list", _put_in(flow, below, keyed), UNKNOWN))
    return found


def _put_in(flow: Flow, change: ast.Subscript | ast.Call, into_mapping: bool) -> Values:
    if isinstance(change, ast.Subscript):
        return flow.assigned(change)
    if last_name(change.func) in ADD_ONE:
        return union(map(flow.values, change.args[-1:]))
    by_name = union(flow.values(named.value) for named in change.keywords)
    return by_name | union(_copied(flow, source, into_mapping) for source in change.args)


def item(flow: Flow, values: Values, key: object) -> Values:
    """`value[key]`, where `key` is None if it is not a constant."""
    return union(_item(flow, value, key) for value in ordered(values))


def _item(flow: Flow, value: Value, key: object) -> Values:
    if isinstance(value, Row) and isinstance(key, int):
        return value.columns[key] if _has_index(value.columns, key) else NOTHING
    if isinstance(value, Object) and isinstance(value.cls, ast.ClassDef) and isinstance(key, str):
        return flow.attribute(one(value), key, value.cls)  # A TypedDict.
    node = value.node if isinstance(value, Display) else None
    if isinstance(node, ast.Tuple) and isinstance(key, int) and ast.Starred not in map(type, node.elts):
        return flow.values(node.elts[key]) if _has_index(node.elts, key) else NOTHING
    if isinstance(node, ast.Dict) and key is not None:
        entry = _entry(flow, node, key)
        if entry is not None:
            return entry
    return contents(flow, value)


def _has_index(items: Sized, index: int) -> bool:
    return -len(items) <= index < len(items)


def _entry(flow: Flow, display: ast.Dict, key: object) -> Values | None:
    """None if nothing is seen to be put under that key."""
    pairs = zip(display.keys, display.values, strict=True)
    written = [value for name, value in pairs if isinstance(name, ast.Constant) and name.value == key]
    stores = [change for change in changes(flow, Display(display)) if isinstance(change, ast.Subscript)]
    stores = [store for store in stores if not isinstance(store.slice, ast.Constant) or store.slice.value == key]
    if not written and not stores:
        return None
    return union(map(flow.values, written)) | union(map(flow.assigned, stores))


def _constant(flow: Flow, node: ast.expr) -> object:
    values = list(flow.values(node))
    return values[0].value if len(values) == 1 and isinstance(values[0], Const) else None


def indexed(flow: Flow, node: ast.Subscript) -> Values:
    values = flow.values(node.value)
    if isinstance(node.slice, ast.Slice):
        return values
    generics = frozenset(value for value in values if _is_class(flow, value))
    key = _constant(flow, node.slice) if is_load(node) else None
    return generics | item(flow, values - generics, key)


def _is_class(flow: Flow, value: Value) -> bool:
    """Of other libraries, a name in capitals is taken for a table."""
    if isinstance(value, Symbol):
        return flow.library.is_class(value.name) or not value.name.rpartition(".")[2].isupper()
    return isinstance(value, Class)


def combined(flow: Flow, node: ast.BinOp) -> Values:
    """Containers that are added or merged keep their items; other arithmetic is of no interest."""
    operands, left = [node.right], node.left
    while isinstance(left, ast.BinOp):
        operands.append(left.right)
        left = left.left
    values = union(map(flow.values, [left, *operands]))
    durations = frozenset(value for value in values if isinstance(value, Object) and value.cls == "datetime.timedelta")
    return _containers(values) or durations or UNKNOWN


def augmented(flow: Flow, statement: ast.AugAssign) -> Values:
    return _containers(flow.values(statement.value)) or UNKNOWN


def _containers(values: Values) -> Values:
    return frozenset(value for value in values if isinstance(value, (Display, Collection)))


def method_result(flow: Flow, container: Value, name: str, call: ast.Call) -> Values:
    if isinstance(container, Const):
        return TEXT
    if name in TAKE_ONE:
        return _taken(flow, container, name, call.args)
    if name == "values":
        return one(Collection("view", contents(flow, container)))
    if name == "keys":
        return one(Collection("view", keys(flow, container)))
    if name == "items":
        pair = Row((keys(flow, container), contents(flow, container)))
        return one(Collection("view", one(pair)))
    if name == "__aenter__":
        return contents(flow, container)
    if name == "copy":
        return one(container) | _added_to_copy(flow, call, is_mapping(container))
    return one(container) if name == "clone" else UNKNOWN


def _added_to_copy(flow: Flow, call: ast.Call, into_mapping: bool) -> Values:
    added = _added(flow, Display(call), into_mapping)
    return one(Collection("dict" if into_mapping else "list", added, UNKNOWN)) if added else NOTHING


def _taken(flow: Flow, container: Value, method: str, given: list[ast.expr]) -> Values:
    key = _constant(flow, given[0]) if given and is_mapping(container) else None
    default = union(map(flow.values, given[1:2]))
    if not default and method == "get" and is_mapping(container):
        default = NONE
    return _item(flow, container, key) | default
