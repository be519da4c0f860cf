"""What goes into containers and what comes out."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mcp_migrate.model.module import last_name, parent
from mcp_migrate.model.nodes import argument, assigned_targets, call_of, is_load
from mcp_migrate.model.scopes import uses
from mcp_migrate.model.values import (
    NONE,
    NOTHING,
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
    informative,
    is_mock,
    one,
    union,
)

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow

ADD_ONE = {"append", "appendleft", "add", "insert", "setdefault", "put", "put_nowait", "set"}
ADD_MANY = {"extend", "update"}
TAKE_ONE = {
    *("get", "get_nowait", "pop", "popleft", "setdefault", "receive", "receive_nowait", "__anext__", "__next__"),
    *("validate_python", "validate_json"),
}
HOLDERS = {"dict", "list", "set", "defaultdict", "OrderedDict", "deque", "Queue", "ContextVar", "WeakValueDictionary"}
"""Calls that make a container, empty or not, which is filled later."""
FIELD_MAKERS = ("field", "Field", "PrivateAttr")


def made_by(call: ast.Call) -> str:
    """The name that is called; for a field of a dataclass or model, that of its default factory."""
    if last_name(call.func) not in FIELD_MAKERS or not (factory := argument(call, "default_factory")):
        return last_name(call.func)
    return last_name(getattr(factory.body, "func", None) if isinstance(factory, ast.Lambda) else factory)


def is_mapping(value: Value) -> bool:
    if isinstance(value, Display):
        maker = made_by(value.node) if isinstance(value.node, ast.Call) else ""
        return isinstance(value.node, (ast.Dict, ast.DictComp)) or "dict" in maker.lower()
    return isinstance(value, Collection) and value.kind == "dict"


def nested(flow: Flow, values: Values) -> Values:
    """These, and what the containers among them hold at any depth."""
    found = [*values]
    seen = set(values)
    for value in found:
        if isinstance(value, (Display, Collection)):
            fresh = contents(flow, value) - seen
            found += fresh
            seen |= fresh
    return frozenset(seen)


def contents(flow: Flow, value: Value) -> Values:
    """The items of a sequence, or the values of a mapping."""
    if isinstance(value, Display):
        return flow.remembered(value, lambda: _written(flow, value.node) | _added(flow, value))
    if isinstance(value, (Collection, Row)):
        return value.items if isinstance(value, Collection) else union(value.columns)
    if isinstance(value, Const):
        return NOTHING if value.value is None else one(Object("builtins.str"))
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
    return union(keys(flow, each) if is_mapping(each) else contents(flow, each) for each in values)


def _written(flow: Flow, node: ast.expr) -> Values:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return union(flow.values(value) if key else _all_contents(flow, value) for key, value in pairs)
    if isinstance(node, (ast.List, ast.Set, ast.Tuple)):
        return elements(flow, node.elts)
    if isinstance(node, ast.Call) and last_name(node.func) in FIELD_MAKERS:
        return NOTHING
    if isinstance(node, ast.Call):
        copied = () if last_name(node.func) in ("defaultdict", "ContextVar", "Queue") else node.args[:1]
        given = union(flow.values(each.value) for each in node.keywords)
        return given | union(_copied(flow, each, is_mapping(Display(node))) for each in copied)
    return flow.values(node.value if isinstance(node, ast.DictComp) else getattr(node, "elt", node))


def elements(flow: Flow, nodes: list[ast.expr]) -> Values:
    """The values of a list's items or a call's arguments, with each `*rest` unpacked."""
    return union(_element(flow, node) for node in nodes)


def _element(flow: Flow, node: ast.expr) -> Values:
    return iterated(flow, flow.values(node.value)) if isinstance(node, ast.Starred) else flow.values(node)


def _all_contents(flow: Flow, node: ast.expr) -> Values:
    return union(contents(flow, each) for each in flow.values(node))


def _copied(flow: Flow, source: ast.expr, into_mapping: bool) -> Values:
    if not into_mapping:
        return iterated(flow, flow.values(source))
    parts = ((each, contents(flow, each)) for each in flow.values(source))
    return union(inner if is_mapping(each) else item(flow, inner, 1) for each, inner in parts)


def changes(flow: Flow, display: Display) -> Iterator[ast.Subscript | ast.Call]:
    """The `x[k] = v` targets and `x.append(v)` calls that fill the variable this container was assigned to."""
    return filter(None, map(filling, _filled_holders(flow, display)))


def _filled_holders(flow: Flow, display: Display) -> Iterator[ast.expr]:
    for target in assigned_targets(display.node):
        if isinstance(target, ast.Name) and not isinstance(parent(parent(target) or target), ast.ClassDef):
            holders: list[ast.expr] = [*uses(target.id, target)]
        else:
            holders = [*flow.model.filled(last_name(target))]
        for holder in filter(is_filled, holders):
            if isinstance(holder, ast.Name) or display in flow.values(holder):
                yield holder


def is_filled(holder: ast.expr) -> bool:
    return bool(filling(holder) or _filling_below(holder))


def _filling_below(holder: ast.expr) -> ast.Subscript | ast.Call | None:
    """`x[k].append(v)` and `x.setdefault(k, []).append(v)`."""
    use = parent(holder)
    if isinstance(use, ast.Subscript):
        return filling(use) if use.value is holder else None
    entry = call_of(use) if isinstance(use, ast.Attribute) and use.attr == "setdefault" else None
    return filling(entry) if entry else None


def filling(holder: ast.expr) -> ast.Subscript | ast.Call | None:
    use = parent(holder)
    if isinstance(use, ast.Subscript):
        return use if use.value is holder and isinstance(use.ctx, ast.Store) else None
    return call_of(use) if isinstance(use, ast.Attribute) and (use.attr in ADD_ONE or use.attr in ADD_MANY) else None


def _added(flow: Flow, display: Display) -> Values:
    found = NOTHING
    for holder in _filled_holders(flow, display):
        if change := filling(holder):
            found |= _put_in(flow, change, is_mapping(display))
        if below := _filling_below(holder):
            keyed = isinstance(below, ast.Subscript) or last_name(below.func) in ("update", "setdefault")
            found |= one(Collection("dict" if keyed else "list", _put_in(flow, below, keyed), UNKNOWN))
    return found


def _put_in(flow: Flow, change: ast.Subscript | ast.Call, into_mapping: bool) -> Values:
    if isinstance(change, ast.Subscript):
        return flow.assigned(change)
    if last_name(change.func) in ADD_ONE:
        return union(map(flow.values, change.args[-1:]))
    named = union(flow.values(each.value) for each in change.keywords)
    return named | union(_copied(flow, each, into_mapping) for each in change.args)


def item(flow: Flow, values: Values, key: object) -> Values:
    """`value[key]`, where `key` is None if it is not a constant."""
    return union(_item(flow, each, key) for each in values)


def _item(flow: Flow, value: Value, key: object) -> Values:
    if isinstance(value, Row) and isinstance(key, int):
        return value.columns[key] if -len(value.columns) <= key < len(value.columns) else NOTHING
    if isinstance(value, Object) and isinstance(value.cls, ast.ClassDef) and isinstance(key, str):
        return flow.attribute(one(value), key, value.cls)  # A TypedDict.
    node = value.node if isinstance(value, Display) else None
    if isinstance(node, ast.Tuple) and isinstance(key, int) and not any(isinstance(e, ast.Starred) for e in node.elts):
        return flow.values(node.elts[key]) if -len(node.elts) <= key < len(node.elts) else NOTHING
    if isinstance(node, ast.Dict) and isinstance(value, Display) and key is not None:
        named = [
            v for k, v in zip(node.keys, node.values, strict=True) if isinstance(k, ast.Constant) and k.value == key
        ]
        stores = [each for each in changes(flow, value) if isinstance(each, ast.Subscript)]
        stored = [each for each in stores if not isinstance(each.slice, ast.Constant) or each.slice.value == key]
        if named or stored:
            return union(map(flow.values, named)) | union(map(flow.assigned, stored))
    return contents(flow, value)


def _constant(flow: Flow, node: ast.expr) -> object:
    found = flow.values(node)
    return next((each.value for each in found if isinstance(each, Const)), None) if len(found) == 1 else None


def indexed(flow: Flow, node: ast.Subscript) -> Values:
    values = flow.values(node.value)
    if isinstance(node.slice, ast.Slice):
        return values
    generics = frozenset(each for each in values if isinstance(each, (Class, Symbol)) and _is_class(flow, each))
    return generics | item(flow, values - generics, _constant(flow, node.slice) if is_load(node) else None)


def _is_class(flow: Flow, value: Class | Symbol) -> bool:
    """Of other libraries, a name in capitals is taken for a table."""
    if isinstance(value, Class) or flow.library.is_class(value.name):
        return True
    return not value.name.rpartition(".")[2].isupper()


def combined(flow: Flow, node: ast.BinOp) -> Values:
    """Containers that are added or merged keep their items; other arithmetic is of no interest."""
    operands, left = [node.right], node.left
    while isinstance(left, ast.BinOp):
        operands.append(left.right)
        left = left.left
    values = informative(union(map(flow.values, [left, *operands])))
    held = frozenset(each for each in values if isinstance(each, (Display, Collection)))
    durations = frozenset(each for each in values if isinstance(each, Object) and each.cls == "datetime.timedelta")
    return held or durations or UNKNOWN


def augmented(flow: Flow, statement: ast.AugAssign) -> Values:
    return (
        frozenset(each for each in flow.values(statement.value) if isinstance(each, (Display, Collection))) or UNKNOWN
    )


def method_result(flow: Flow, container: Value, name: str, call: ast.Call) -> Values:
    if isinstance(container, Const):
        return one(Object("builtins.str"))
    if name in TAKE_ONE:
        key = _constant(flow, call.args[0]) if call.args and is_mapping(container) else None
        missing = union(map(flow.values, call.args[1:2])) or (
            NONE if name == "get" and is_mapping(container) else NOTHING
        )
        return _item(flow, container, key) | missing
    if name in ("values", "keys"):
        return one(Collection("view", contents(flow, container) if name == "values" else keys(flow, container)))
    if name == "items":
        return one(Collection("view", one(Row((keys(flow, container), contents(flow, container))))))
    if name == "__aenter__":
        return contents(flow, container)
    return one(container) if name in ("copy", "clone") else UNKNOWN
