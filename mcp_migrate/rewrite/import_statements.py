"""Reading the imports of a file: what each says, and where it is in force."""

from __future__ import annotations

import ast
from itertools import dropwhile

from mcp_migrate.model.linking import nodes_in
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import Module, parent
from mcp_migrate.model.nodes import (
    annotation_around,
    block_of,
    enclosing,
    function_of,
    gives_up,
    handlers_around,
    is_type_only,
    is_within,
    starts_at,
    statement_of,
)
from mcp_migrate.model.scopes import bindings, scope_of
from mcp_migrate.model.written_imports import as_written

Statement = ast.Import | ast.ImportFrom
SIGNS_OF_A_MISSING_PACKAGE = ("importorskip", "skipif", "modules", "ImportError", "ModuleNotFoundError")


def runs_before(statement: ast.stmt, at: ast.AST) -> bool:
    """Whether the import has run, and is in scope, wherever `at` runs."""
    scope = scope_of(statement)
    # A function's header is evaluated outside it.
    if is_type_only(statement) or not is_within(at, getattr(scope, "body", ()) if parent(scope) else scope):
        return False
    if isinstance(parent(statement), ast.If) and not is_within(at, block_of(statement)):
        return False
    return function_of(at) not in (None, scope) or starts_at(statement) <= starts_at(at)


def import_run(statement: ast.stmt) -> list[ast.stmt]:
    """The statement with the imports that stand next to it."""
    block = block_of(statement)
    first = last = block.index(statement)
    while first and isinstance(block[first - 1], Statement):
        first -= 1
    while last + 1 < len(block) and isinstance(block[last + 1], Statement):
        last += 1
    return block[first : last + 1]


def leading_imports(module: Module) -> list[ast.stmt]:
    body = module.tree.body
    if ast.get_docstring(module.tree) is not None:
        body = body[1:]
    body = list(dropwhile(_is_dunder, body))
    return import_run(body[0]) if body and isinstance(body[0], Statement) else []


def _is_dunder(statement: ast.stmt) -> bool:
    """PEP 8 puts `__all__` and its like before the imports."""
    return isinstance(statement, ast.Assign) and getattr(statement.targets[0], "id", "").startswith("__")


def anchor_for(module: Module, top: str, at: ast.AST) -> ast.stmt | None:
    """The import of that package beside which a new one for `at` belongs. A lazy or optional package stays so."""
    statements = _imports_of(module, top)
    serving = [each for each in statements if runs_before(each, at) and not _is_fallback(each, at)]
    on_top = [each for each in serving if isinstance(parent(each), ast.Module)]
    if on_top:
        return min(on_top, key=starts_at)
    if module.is_test and not module.has_word(*SIGNS_OF_A_MISSING_PACKAGE):
        serving = [each for each in serving if not function_of(each)]
    if not any(map(function_of, serving)):
        serving = list(filter(is_demanded, serving)) or serving
    return max(serving, key=starts_at, default=None)


def _is_fallback(statement: ast.stmt, at: ast.AST) -> bool:
    """Whether it only runs after something else has failed."""
    handler = enclosing(statement, ast.ExceptHandler)
    return handler is not None and (handler is parent(statement) or not is_within(at, handler))


def is_demanded(statement: ast.stmt) -> bool:
    """Whether it stands in a `try` that does not go on without it."""
    handlers = handlers_around(statement)
    return bool(handlers) and all(gives_up(handler.body[-1]) for handler in handlers)


def type_only_anchor(module: Module, top: str, at: ast.AST) -> ast.stmt | None:
    """That package's import under `TYPE_CHECKING`, if `at` is in an annotation that already rests on such an import."""
    annotation = annotation_around(at)
    if not annotation or not any(map(_is_only_for_types, nodes_in(annotation, ast.Name))):
        return None
    statements = [statement for statement in _imports_of(module, top) if is_type_only(statement)]
    return min((each for each in statements if scope_of(each) is module.tree), key=starts_at, default=None)


def _is_only_for_types(name: ast.Name) -> bool:
    bound = bindings(name.id, name)
    return bool(bound) and all(map(is_type_only, bound))


def _imports_of(module: Module, top: str) -> list[ast.stmt]:
    return [statement_of(alias) for alias in module.nodes(ast.alias) if as_written(alias).top == top]


def support_module(model: Model) -> str:
    """The name of the module that holds a project's helpers."""
    return f"_{model.library.package}_support"
