"""Taking the names that differ between the majors from the compat module."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import (
    Edit,
    MoveImport,
    Program,
    RemoveItem,
    Replace,
    bound_name,
    call_of,
    copy,
    from_project,
    module_of,
    parent,
    uses,
)

from .. import sdk
from ..sdk.destinations import destination
from ..usage.references import Reference
from .compat_module import compat_path
from .exports import canonical, stand_in, twin


class Move(NamedTuple):
    edits: list[Edit]
    export: str = ""
    """The name that the compat module has to pass on for it."""


def compat_name(program: Program, name: str, at: ast.AST) -> str:
    return from_project(compat_path(program, module_of(at)), name)


def move_of(program: Program, reference: Reference) -> Move | None:
    """None if the compat module cannot serve this place, or need not."""
    node, path = reference
    if isinstance(node, ast.Constant):
        return _in_string(program, node, path)
    if program.library.is_module(path):
        return _of_module(node, path) if destination(path) else None
    if not (stand_in(path) or twin(path)) or _is_built_by_hand(node, path):
        return None
    name = path.rpartition(".")[2]
    if isinstance(node, ast.alias):
        return Move([MoveImport(node, compat_path(program, module_of(node)), name)], name)
    return Move([Replace(node, compat_name(program, name, node))], name)


def _of_module(node: ast.AST, path: str) -> Move | None:
    """A module that v2 lacks. Each name that is taken from it has a reference of its own."""
    if not isinstance(node, ast.alias):
        return Move([]) if isinstance(parent(node), ast.Attribute) else None
    if isinstance(parent(node), ast.Import) and not node.asname:
        return Move([MoveImport(node, sdk.PACKAGE, "")])
    only_gives_names = all(isinstance(parent(use), ast.Attribute) for use in uses(bound_name(node), node))
    return Move([RemoveItem(node)]) if only_gives_names else None


def _in_string(program: Program, text: ast.Constant, path: str) -> Move | None:
    """A patch of a member or a logger's name. To replace the thing itself there would miss what the project has."""
    moved, whole = destination(path), str(text.value)
    if not moved or not moved.path or not whole.startswith(path):
        return None
    call = parent(text)
    if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("sdk_path"):
        return Move([])
    if whole == path and not program.library.is_module(path):
        return None
    on_v2 = moved.path + whole.removeprefix(path)
    return Move([Replace(text, f'{compat_name(program, "sdk_path", text)}({copy(text)}, "{on_v2}")')])


def _is_built_by_hand(node: ast.AST, path: str) -> bool:
    """The request context has other fields on v2, and one type argument less."""
    if canonical(path) != sdk.REQUEST_CONTEXT:
        return False
    for use in uses(bound_name(node), node) if isinstance(node, ast.alias) else [node]:
        holder = parent(use)
        arguments = getattr(holder.slice, "elts", ()) if isinstance(holder, ast.Subscript) else ()
        if call_of(use) or len(arguments) > 2:
            return True
    return False
