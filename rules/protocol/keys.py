"""Reading a dict by a literal key."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import call_of, parent, string_of


class KeyUse(NamedTuple):
    key: ast.expr
    name: str
    value: ast.expr | None
    """The expression that has the entry's value. A test with `in` has none."""


def key_used_on(mapping: ast.expr) -> KeyUse | None:
    """For `mapping["key"]`, `mapping.get("key")` and its kin, and `"key" in mapping`."""
    use = parent(mapping)
    key: ast.expr
    value: ast.expr | None
    if isinstance(use, ast.Subscript) and use.value is mapping:
        key, value = use.slice, use
    elif isinstance(use, ast.Compare) and use.comparators == [mapping] and isinstance(use.ops[0], ast.In | ast.NotIn):
        key, value = use.left, None
    elif isinstance(use, ast.Attribute) and use.attr in ("get", "pop", "setdefault"):
        call = call_of(use)
        if not call or not call.args:
            return None
        key, value = call.args[0], call
    else:
        return None
    name = string_of(key)
    return KeyUse(key, name, value) if name else None


def mapping_read_by(text: ast.Constant) -> ast.expr | None:
    """What it is a key into, in one of those ways."""
    use = parent(text)
    mapping = None
    if isinstance(use, ast.Subscript):
        mapping = use.value
    elif isinstance(use, ast.Compare):
        mapping = use.comparators[0]
    elif isinstance(use, ast.Call) and isinstance(use.func, ast.Attribute):
        mapping = use.func.value
    read = key_used_on(mapping) if mapping else None
    return mapping if read and read.key is text else None
