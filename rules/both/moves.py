"""Taking the names that differ between the majors from the compat module."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    MoveImport,
    Program,
    RemoveItem,
    Rename,
    Replace,
    bound_name,
    call_of,
    call_taking,
    copy,
    last_name,
    module_of,
    parent,
    remembered,
    statement_of,
    uses,
)

from .. import sdk
from ..sdk.destinations import destination
from ..usage.references import Reference, references
from ..usage.shims import in_import_fallback, is_optional
from .compat_module import compat_name, compat_path, dotted_name
from .exports import canonical, stand_in, twin, works_on_both
from .needs import Export
from .steps import Steps


def move_of(program: Program, reference: Reference) -> Steps | None:
    """None if the compat module cannot serve this place, or need not."""
    node, path = reference
    if isinstance(node, ast.Constant):
        return _in_string(program, node, path)
    if program.library.is_module(path):
        return _of_module(program, node, path) if destination(path) else None
    is_for_checkers = not module_of(node).is_test and is_only_built_in_camel_case(program, node, path)
    if not (_differs(path) or is_for_checkers) or _is_built_by_hand(node, path):
        return None
    export = Export(path, is_optional(node) or in_import_fallback(node))
    steps: Steps = [export, *_fewer_type_arguments(node, path)]
    if isinstance(node, ast.alias):
        return [*steps, MoveImport(node, compat_path(program, module_of(node)), export.name)]
    return [*steps, Replace(node, compat_name(program, export.name, node))]


def _differs(path: str) -> bool:
    return bool(stand_in(path) or twin(path))


def is_only_built_in_camel_case(program: Program, node: ast.AST, path: str) -> bool:
    """That runs on v2, but its type checkers object. A class that also stands in annotations must keep its type."""
    if not isinstance(node, ast.alias) or not sdk.is_protocol_type(canonical(path)):
        return False
    if node.name in _names_that_differ(program):
        return False  # Another class needs that name in the compat module.
    calls = [call_of(use) for use in _uses(node)]
    names = {given.arg for call in calls if call for given in call.keywords}
    return all(calls) and works_on_both(path) and not names.isdisjoint(sdk.renamed_fields())


@remembered
def _names_that_differ(program: Program) -> set[str]:
    paths = {reference.path for reference in references(program)}
    return {path.rpartition(".")[2] for path in paths if _differs(path)}


def _uses(node: ast.AST) -> list[ast.AST]:
    return [*uses(bound_name(node), node)] if isinstance(node, ast.alias) else [node]


@remembered
def _by_node(program: Program) -> dict[ast.AST, Reference]:
    return {reference.node: reference for reference in references(program)}


def _of_module(program: Program, node: ast.AST, path: str) -> Steps | None:
    """A module that v2 lacks. It can go if each name that is taken from it moves."""
    if isinstance(node, ast.alias) and isinstance(parent(node), ast.Import) and not node.asname:
        return [MoveImport(node, sdk.PACKAGE, "")] if twin(path) else None
    if isinstance(node, ast.alias) and node.name == "*":
        return None
    for use in _uses(node):
        taken = _by_node(program).get(parent(use) or use)
        if not isinstance(parent(use), ast.Attribute) or not taken or move_of(program, taken) is None:
            return None
    if not _uses(node):  # It is imported to see whether it is there.
        return None
    return [RemoveItem(node)] if isinstance(node, ast.alias) else []


def _in_string(program: Program, text: ast.Constant, path: str) -> Steps | None:
    """The target of a patch, or the name of a module or a logger."""
    whole, call = str(text.value), call_taking(text)
    if call and last_name(call.func) == "sdk_path":
        return []
    if not whole.startswith(path) or "modules" in ast.dump(statement_of(text)):
        return None  # A stand-in for a module of the SDK would also have to serve the compat module.
    is_patch = call is not None and last_name(call.func) in ("patch", "setattr")
    if is_patch and not program.library.is_module(path) and _differs(path):
        export = Export(path)
        module = dotted_name(program, compat_path(program, module_of(text)))
        return [export, Rename(text, path, f"{module}.{export.name}")]
    moved = destination(path)
    if not moved or not moved.path or (whole == path and not program.library.is_module(path)):
        return None
    if call and last_name(call.func) in ("import_module", "__import__"):
        return None
    on_v2 = moved.path + whole.removeprefix(path)
    return [Replace(text, f'{compat_name(program, "sdk_path", text)}({copy(text)}, "{on_v2}")')]


def _is_built_by_hand(node: ast.AST, path: str) -> bool:
    """The request context has other fields on v2."""
    if canonical(path) != sdk.REQUEST_CONTEXT:
        return False
    return any(call_of(use) or call_of(parent(use) or use) for use in _uses(node) if not _is_argument(use))


def _is_argument(use: ast.AST) -> bool:
    return call_taking(use) is not None


def _fewer_type_arguments(node: ast.AST, path: str) -> Steps:
    """v2's request context takes two at most. The third has a default on v1."""
    if canonical(path) != sdk.REQUEST_CONTEXT:
        return []
    generics = (holder for holder in map(parent, _uses(node)) if isinstance(holder, ast.Subscript))
    return [RemoveItem(extra) for generic in generics for extra in getattr(generic.slice, "elts", [])[2:]]
