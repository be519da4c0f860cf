"""The values that a type annotation describes."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from mcp_migrate.model.library import generic
from mcp_migrate.model.module import last_name, parent
from mcp_migrate.model.nodes import alternatives, assigned_value
from mcp_migrate.model.values import (
    NONE,
    UNKNOWN,
    Class,
    Collection,
    Object,
    Row,
    Symbol,
    Value,
    Values,
    is_vague,
    one,
    union,
)

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow

TYPING = ("typing.", "typing_extensions.")
SAY_NOTHING = {"Any", "object", "Callable", "BaseModel", "Self", "TypeVar"}
WRAPPERS = {"Annotated", "Final", "ClassVar", "Required", "NotRequired", "ReadOnly", "InitVar"}
BARE_CONTAINERS = {"list", "dict", "set", "tuple", "List", "Dict", "Iterable", "Sequence", "Mapping"}


def is_alias(assignment: ast.AnnAssign) -> bool:
    return last_name(assignment.annotation) == "TypeAlias"


def instances(flow: Flow, annotation: ast.expr) -> Values:
    return flow.remembered((annotation, "instances"), lambda: _instances(flow, annotation))


def _instances(flow: Flow, node: ast.expr) -> Values:
    if isinstance(node, ast.Constant):
        quoted = getattr(node, "quoted", None)
        if quoted:
            return instances(flow, quoted)
        return NONE if node.value is None else UNKNOWN
    members = alternatives(node)
    if members != [node]:
        return union(instances(flow, member) for member in members)
    if isinstance(node, ast.Subscript):
        return _subscripted(flow, node)
    aliased = list(filter(None, map(assigned_value, flow.model.definitions(node))))
    if aliased and all(isinstance(value, (ast.Subscript, ast.BinOp, ast.Tuple)) for value in aliased):
        return union(instances(flow, value) for value in aliased)
    return union(_instance(flow, cls, node) for cls in flow.values(node))


def _instance(flow: Flow, cls: Value, site: ast.AST) -> Values:
    if isinstance(cls, Class):
        return one(Object(cls.node))
    if not isinstance(cls, Symbol):
        return UNKNOWN
    name = cls.name.rpartition(".")[2]
    if name in SAY_NOTHING or name in ("type", "Type"):
        return UNKNOWN
    if name in BARE_CONTAINERS:
        return generic(name, [], None)
    if not flow.library.is_class(cls.name) and (alias := flow.library.alias(cls.name)):
        return flow.library.instances(alias, site)
    return UNKNOWN if cls.name.startswith(TYPING) else one(Object(cls.name, site))


def _subscripted(flow: Flow, node: ast.Subscript) -> Values:
    arguments = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    head = next((value.name for value in flow.values(node.value) if isinstance(value, Symbol)), "")
    name = head.rpartition(".")[2]
    if not head or flow.library.owns(head) or name in SAY_NOTHING or not arguments:
        return instances(flow, node.value)
    if name == "Literal":
        return union(map(flow.values, arguments))
    if name in ("type", "Type"):
        return union(map(flow.values, alternatives(arguments[0])))
    if name in WRAPPERS:
        return instances(flow, arguments[0])
    inner = [None if _is_ellipsis(argument) else instances(flow, argument) for argument in arguments]
    if name == "Optional":
        inner.append(NONE)
    if name in ("Union", "Optional"):
        return union(filter(None, inner))
    return generic(name, inner, parent(node))


def _is_ellipsis(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is ...


def is_precise(flow: Flow, declared: Values) -> bool:
    """Whether looking at what flows in could add nothing to this annotation."""
    for value in declared:
        if is_vague(value) or (isinstance(value, Collection) and not is_precise(flow, value.items)):
            return False
        if isinstance(value, Row) and not all(is_precise(flow, column) for column in value.columns):
            return False
        if flow.model.is_protocol(value):
            return False
    return bool(declared)
