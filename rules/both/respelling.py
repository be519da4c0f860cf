"""The fixes that hold on both majors, for findings whose fix for v2 does not.

Each function gives the edits for one finding, or None if no spelling serves both.
"""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from mcp_migrate.api import (
    MARKER,
    AddDecorator,
    AddItem,
    Edit,
    Finding,
    Helper,
    InsertAfter,
    InsertBefore,
    MoveImport,
    Program,
    RemoveItem,
    Rename,
    Replace,
    call_of,
    call_taking,
    copy,
    is_load,
    is_none,
    is_super,
    item_of,
    last_name,
    parent,
    positionals,
    string_of,
)

from .. import sdk
from .exports import works_on_both
from .moves import compat_name

Edits = list[Edit] | None
FROM_COMPAT = {"httpx2": "sdk_httpx", "mcp.types.REQUEST_TIMEOUT": "REQUEST_TIMEOUT"}
BY_NAME = {"getattr": "sdk_field", "hasattr": "has_field", "setattr": "set_field"}
WITH_CODE = (Replace, AddItem, InsertBefore, InsertAfter, AddDecorator)


def same(program: Program, finding: Finding) -> Edits:
    """The fix for v2, where all that it names is in v1 too, or in the compat module."""
    edits: list[Edit] = []
    for edit in finding.edits:
        if isinstance(edit, MoveImport) and not works_on_both(f"{edit.module}.{edit.name}".rstrip(".")):
            return None
        if isinstance(edit, Rename) and edit.new == "httpx2":
            return None
        if isinstance(edit, WITH_CODE):
            edit = replace(edit, code=_with_compat_names(program, edit.code, edit.node))
            if not _is_portable(edit.code):
                return None
        edits.append(edit)
    return edits


def _with_compat_names(program: Program, code: str, at: ast.AST) -> str:
    def respelt(marker: re.Match[str]) -> str:
        name = FROM_COMPAT.get(_dotted(marker[2])) if marker[1] == "i" else None
        return compat_name(program, name, at) if name else marker[0]

    return MARKER.sub(respelt, code)


def _dotted(payload: str) -> str:
    return payload.replace(":", ".").rstrip(".")


def _is_portable(code: str) -> bool:
    for kind, payload in MARKER.findall(code):
        if kind == "i" and not works_on_both(_dotted(payload)):
            return False
        if kind == "h" and not _is_portable(Helper.decode(payload).source):
            return False
    return True


def _wrapped(program: Program, function: str, node: ast.AST) -> Edits:
    call = call_taking(node)
    if call and last_name(call.func) == function:
        return []
    return [Replace(node, f"{compat_name(program, function, node)}({copy(node)})")]


def field(program: Program, finding: Finding) -> Edits:
    """A field that v2 spells otherwise, or, for `root`, does not have."""
    node = finding.at
    if isinstance(node, ast.Attribute):
        return _attribute(program, node)
    if not isinstance(node, ast.Constant) or not string_of(node):
        return None
    call = call_taking(node)
    if call and last_name(call.func) in BY_NAME and call.args[1:2] == [node]:
        return [Replace(call.func, compat_name(program, BY_NAME[last_name(call.func)], node))]
    return _wrapped(program, "field_name", node) if finding.edits else None


def _attribute(program: Program, access: ast.Attribute) -> Edits:
    if is_super(access.value) or _is_in_pattern(access):
        return None
    arguments = f'{copy(access.value)}, "{access.attr}"'
    if is_load(access):
        return [Replace(access, f"{compat_name(program, 'sdk_field', access)}({arguments})")]
    statement = parent(access)
    if not isinstance(statement, ast.Assign) or statement.targets != [access]:
        return None
    return [Replace(statement, f"{compat_name(program, 'set_field', access)}({arguments}, {copy(statement.value)})")]


def _is_in_pattern(node: ast.AST) -> bool:
    return isinstance(parent(node), ast.pattern)


def union(program: Program, finding: Finding) -> Edits:
    """`.root`, or a union of messages that is called or asked to parse."""
    node = finding.at
    if isinstance(node, ast.Call) and last_name(node.func) not in BY_NAME:
        return _wrapped(program, "sdk_union", node.func)
    if isinstance(node, ast.Attribute) and node.attr.startswith("model_validate"):
        return _wrapped(program, "sdk_union", node.value)
    if isinstance(node, ast.Call):
        return field(program, replace(finding, at=node.args[1]))
    return field(program, finding) if last_name(node) == "root" or string_of(node) == "root" else None  # type: ignore[arg-type]


def meta(program: Program, finding: Finding) -> Edits:
    """A read of a request's `meta`, which is a dict on v2."""
    node = finding.at
    if isinstance(node, ast.Attribute) and is_load(node) and node.attr != "Meta":
        return _wrapped(program, "sdk_meta", node.value)
    if isinstance(node, ast.Call) and last_name(node.func) in ("getattr", "hasattr", "vars", "dict"):
        return _wrapped(program, "sdk_meta", node.args[0])
    return None


def error(program: Program, finding: Finding) -> Edits:
    """The SDK's exception, made from an `ErrorData`."""
    call = finding.at if isinstance(finding.at, ast.Call) else None
    if not call or not finding.edits:
        return None
    given = [*positionals(call), *(keyword.value for keyword in call.keywords)]
    if len(given) != 1:
        return None
    if sdk.MCP_ERROR in program.symbols(call.func):
        return [Replace(call.func, compat_name(program, "mcp_error", call))]
    return [Replace(item_of(given[0]), f"*{compat_name(program, 'error_args', call)}({copy(given[0])})")]


def timeout(program: Program, finding: Finding) -> Edits:
    """A `timedelta` that v2 wants in seconds."""
    node = finding.at
    is_given = isinstance(node, ast.expr) and any(
        isinstance(edit, Replace) and edit.node is node for edit in finding.edits
    )
    is_read_back = isinstance(node, ast.Attribute) and not call_taking(node)
    return (
        _wrapped(program, "sdk_timeout", node) if isinstance(node, ast.AST) and is_given and not is_read_back else None
    )


def cursor(program: Program, finding: Finding) -> Edits:
    node = finding.at.value if isinstance(finding.at, ast.keyword) else finding.at
    if not isinstance(node, ast.expr) or not call_taking(node) or len(finding.edits) != 1:
        return None
    if is_none(node):
        return [RemoveItem(item_of(node))]
    return [Replace(item_of(node), f"**{compat_name(program, 'from_cursor', node)}({copy(node)})")]


def capabilities(program: Program, finding: Finding) -> Edits:
    access = finding.at
    call = call_of(access) if isinstance(access, ast.Attribute) else None
    if not call or not isinstance(access, ast.Attribute):
        return None
    return [Replace(call, f"{compat_name(program, 'server_capabilities', call)}({copy(access.value)})")]


def callback(program: Program, finding: Finding) -> Edits:
    return _wrapped(program, "sdk_callback", finding.at) if isinstance(finding.at, ast.expr) else None


def by_position(program: Program, finding: Finding) -> Edits:
    """A keyword that was renamed, where its argument can simply follow the positional ones."""
    given = finding.at
    call = call_taking(given.value) if isinstance(given, ast.keyword) else None
    if not call or not isinstance(given, ast.keyword) or not finding.edits:
        return None
    leading = call.keywords[: call.keywords.index(given) + 1]
    if [keyword.arg for keyword in leading[:-1]] not in ([], ["level"], ["message"], ["name"]):
        return None
    needed_before = 0 if given.arg == "message" and last_name(call.func) != "log" else 1
    if len(call.args) + len(leading) - 1 != needed_before:
        return None
    return [Replace(keyword, copy(keyword.value)) for keyword in leading]
