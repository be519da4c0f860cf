"""The statements that add to a container."""

from __future__ import annotations

import ast

from mcp_migrate.model.module import parent
from mcp_migrate.model.nodes import call_of

ADD_ONE = {"append", "appendleft", "add", "insert", "setdefault", "put", "put_nowait", "set"}
ADD_MANY = {"extend", "update"}


def is_filled(holder: ast.expr) -> bool:
    return bool(filling(holder) or filling_below(holder))


def filling_below(holder: ast.expr) -> ast.Subscript | ast.Call | None:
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
