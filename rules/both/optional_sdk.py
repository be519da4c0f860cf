"""Keeping the modules of a project importable without the SDK, where that is only an extra."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    InsertBefore,
    Module,
    Program,
    Project,
    RemoveItem,
    Role,
    ancestors,
    bound_name,
    function_of,
    in_annotation,
    module_of,
    parent,
    uses,
)

from .. import sdk
from ..usage.declared import declarations
from .compat_module import compat_imports
from .needs import offered_functions

MESSAGE = "This import needs the SDK, which the project does not always install."


def eager_imports(program: Program, project: Project) -> Iterator[Finding]:
    """In a file that takes care to import the SDK only when it is used."""
    if declarations(project, sdk.PACKAGE, Role.REQUIRED) or not declarations(project, sdk.PACKAGE, Role.OPTIONAL):
        return
    by_module: dict[Module, list[ast.alias]] = {}
    for alias in compat_imports(program, project):
        by_module.setdefault(module_of(alias), []).append(alias)
    for module, aliases in by_module.items():
        eager = list(filter(_is_eager, aliases))
        of_sdk = [alias for alias in aliases if _replaces_an_import(alias)] + _sdk_imports(module)
        if not eager or module.is_test or not of_sdk or any(map(_is_eager, of_sdk)):
            continue
        yield Finding(eager[0], MESSAGE, "Import it where it is used.", _into_functions(eager))


def _is_eager(alias: ast.alias) -> bool:
    return parent(parent(alias) or alias) is module_of(alias).tree


def _replaces_an_import(alias: ast.alias) -> bool:
    return alias.name == "mcp_error" or alias.name not in offered_functions()


def _sdk_imports(module: Module) -> list[ast.alias]:
    found = []
    for alias in module.nodes(ast.alias):
        statement = parent(alias)
        source = getattr(statement, "module", None) or alias.name
        if source.partition(".")[0] == sdk.PACKAGE and not getattr(statement, "level", 0):
            found.append(alias)
    return found


def _into_functions(aliases: list[ast.alias]) -> list[Edit]:
    """Empty if one of them is used outside the functions."""
    statement = parent(aliases[0])
    assert isinstance(statement, ast.ImportFrom)
    wanted: dict[ast.stmt, set[str]] = {}
    for alias in aliases:
        for use in uses(bound_name(alias), alias):
            start = _start_of_function(use)
            if not start or in_annotation(use):
                return []
            wanted.setdefault(start, set()).add(ast.unparse(alias))
    source = "." * statement.level + (statement.module or "")
    edits: list[Edit] = [RemoveItem(alias) for alias in aliases]
    for start, names in wanted.items():
        edits.append(InsertBefore(start, f"from {source} import {', '.join(sorted(names))}"))
    return edits


def _start_of_function(use: ast.AST) -> ast.stmt | None:
    """The statement of the function's body in which the use stands first, since the paths before may lack the SDK."""
    function = function_of(use)
    if not function:
        return None
    return next(outer for outer in ancestors(use) if isinstance(outer, ast.stmt) and parent(outer) is function)
