"""The statements with which a module sets itself up: imports, constants and logging. Helpers follow them."""

from __future__ import annotations

import ast
from collections.abc import Collection
from itertools import pairwise

from mcp_migrate.model.linking import nodes_in
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import last_name, module_of, parent
from mcp_migrate.model.nodes import FUNCTIONS, block_of, is_type_only, is_within
from mcp_migrate.model.values import Class, Function
from mcp_migrate.model.written_imports import as_written

SETTING_UP = (ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign, ast.Expr, ast.If, ast.Try)
LOADERS = {"import_module", "__import__", "exec"}


def end_of_preamble(model: Model, start: ast.stmt, uses: Collection[ast.AST]) -> ast.stmt:
    """The last statement from `start` on that can run before a helper is defined. `uses` are where it is needed."""
    block = block_of(start)
    last = start
    for statement, following in pairwise(block[block.index(start) + 1 :]):
        if any(is_within(use, statement) for use in uses) or not _sets_up(model, statement):
            break
        if _ends_paragraph(statement, following):
            last = statement
    return last


def _ends_paragraph(statement: ast.stmt, following: ast.stmt) -> bool:
    return isinstance(statement, ast.If) or following.lineno > (statement.end_lineno or 0) + 1


def _sets_up(model: Model, statement: ast.stmt) -> bool:
    """None that runs the project's own code does, since that code may import the helper."""
    if not isinstance(statement, SETTING_UP) or nodes_in(statement, *FUNCTIONS, ast.ClassDef):
        return False
    if isinstance(statement, ast.If) and "__name__" in map(last_name, nodes_in(statement.test, ast.Name)):
        return False
    if any(_loads_own_module(model, alias) for alias in nodes_in(statement, ast.alias)):
        return False
    return not any(_begins_the_work(model, call) for call in nodes_in(statement, ast.Call))


def _loads_own_module(model: Model, alias: ast.alias) -> bool:
    if is_type_only(alias):
        return False
    is_relative = bool(getattr(parent(alias), "level", 0))
    return is_relative or bool(model.imports.top_level(module_of(alias), as_written(alias).top))


def _begins_the_work(model: Model, call: ast.Call) -> bool:
    """Whether it runs the project's own code, or makes one of the library's objects, which belongs beside its uses."""
    if last_name(call.func) in LOADERS or any(map(model.library.owns, model.symbols(call.func))):
        return True
    return any(isinstance(callee, (Function, Class)) for callee in model.values(call.func))
