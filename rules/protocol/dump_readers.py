"""Following the dump of a protocol type to the keys that are read from it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from mcp_migrate.api import Program, call_of, call_taking, last_name, onward, parent

from .. import sdk
from ..usage.syntax import reads_of_item
from .keys import KeyUse, key_used_on


def held_types(cls: str, field: str) -> set[str]:
    """The protocol types that a field can hold, at any depth of its containers."""
    return set(filter(sdk.is_protocol_type, _names_in(sdk.v1().member(cls, field))))


def _names_in(declared: Any) -> Iterator[str]:
    if isinstance(declared, list):
        for part in declared:
            yield from _names_in(part)
    elif declared:
        yield declared


def fields_read(program: Program, dump: ast.expr, classes: set[str]) -> Iterator[tuple[ast.expr, KeyUse]]:
    """The reads that name a field as v1 spelt it, each with its dict. Keys of the user's data inside do not count."""
    pending = [(dump, classes)]
    seen = {dump}
    for source, types in pending:
        for use in onward(program, source):
            parts, held = _parts(use), types
            if key := key_used_on(use):
                owners = [cls for cls in types if key.name in sdk.v1().fields(cls)]
                if owners:
                    yield use, key
                held = {inner for cls in owners for inner in held_types(cls, key.name)}
                parts = [key.value] if key.value and held else []
            pending += [(part, held) for part in parts if part not in seen]
            seen.update(parts)


def copied_into(mapping: ast.expr) -> ast.expr | None:
    """The object that gets its keys as attributes, by `model_copy(update=...)` or by `setattr` in a loop."""
    call = call_taking(mapping)
    if call and isinstance(call.func, ast.Attribute) and call.func.attr == "model_copy":
        return call.func.value
    for key in _looped_keys(mapping):
        setter = call_taking(key)
        if setter and last_name(setter.func) == "setattr" and setter.args[1:2] == [key]:
            return setter.args[0]
    return None


def _looped_keys(mapping: ast.expr) -> list[ast.expr]:
    """The reads of the key in a loop over it, or over its `items()` or `keys()`."""
    view = parent(mapping)
    looped = call_of(view) if isinstance(view, ast.Attribute) and view.attr in ("items", "keys") else mapping
    loop = parent(looped) if looped else None
    if not isinstance(loop, ast.For):
        return []
    key = loop.target.elts[0] if isinstance(loop.target, ast.Tuple) else loop.target
    return reads_of_item(key) if isinstance(key, ast.Name) else []


def _parts(use: ast.expr) -> list[ast.expr]:
    """What has the same types in it: a list's items, a list of it, or its text parsed again."""
    holder, call = parent(use), call_taking(use)
    if isinstance(holder, ast.Subscript) and holder.value is use:
        return [holder]
    if isinstance(holder, ast.ListComp | ast.GeneratorExp | ast.List):
        return [holder]
    if isinstance(holder, ast.For | ast.comprehension) and isinstance(holder.target, ast.Name):
        return reads_of_item(holder.target)
    if call and last_name(call.func) in ("loads", "dict", "list"):
        return [call]
    return []
