"""Going through syntax trees quickly: tying nodes to their parents and their module, and walking them."""

from __future__ import annotations

import ast
from collections.abc import Container, Iterable
from typing import Any, TypeVar

NodeT = TypeVar("NodeT", bound=ast.AST)
NodesByKind = dict[type, list[Any]]

LEAF_FIELDS = {
    *("ctx", "op", "ops", "id", "attr", "arg", "kind", "type_comment", "type_ignores", "module", "level", "name"),
    *("conversion", "is_async", "simple", "rest", "kwd_attrs", "str"),
}
WITHOUT_CHILDREN = (ast.Constant, ast.alias, ast.Global, ast.Nonlocal, ast.MatchSingleton)


def _child_fields(kind: type[ast.AST]) -> tuple[str, ...]:
    if kind.__name__ == "TypeAlias":  # The one `name` that is a node.
        return kind._fields
    if kind in WITHOUT_CHILDREN:
        return ()
    return tuple([name for name in kind._fields if name not in LEAF_FIELDS])


KINDS = [kind for group in ast.AST.__subclasses__() for kind in (group, *group.__subclasses__())]
CHILD_FIELDS: dict[type, tuple[str, ...]] = {kind: _child_fields(kind) for kind in KINDS}


def link(root: Any, holder: ast.AST | None, owner: object, nodes: NodesByKind) -> int:
    """Give the nodes their `parent` and `owner`, file them by type, and return how deep they nest. Our hottest loop."""
    root.parent = holder
    level = [root]
    depth = 0
    while level:
        below = []
        for node in level:
            kind = type(node)
            node.owner = owner
            nodes[kind].append(node)
            for name in CHILD_FIELDS[kind]:
                child = getattr(node, name)
                if type(child) is list:
                    for item in child:
                        if item is not None:
                            item.parent = node
                            below.append(item)
                elif child is not None:
                    child.parent = node
                    below.append(child)
        level = below
        depth += 1
    return depth


def walk(node: ast.AST) -> list[ast.AST]:
    """As `ast.walk`, less operators and contexts, and several times as fast."""
    return descend([node])


def nodes_in(root: ast.AST, *kinds: type[NodeT]) -> list[NodeT]:
    return [node for node in walk(root) if isinstance(node, kinds)]


def descend(roots: Iterable[ast.AST], closed: Container[type] = ()) -> list[ast.AST]:
    """The roots and all below them, level by level. Nodes of the `closed` types are not entered."""
    found = list(roots)
    for node in found:
        kind = type(node)
        if kind in closed:
            continue
        for name in CHILD_FIELDS[kind]:
            child = getattr(node, name)
            if type(child) is list:
                found += filter(None, child)
            elif child is not None:
                found.append(child)
    return found
