"""Protocol objects that are built with camelCase keywords. That runs on both majors, but v2's type checkers object."""

from __future__ import annotations

import ast
import re

from mcp_migrate.api import Finding, MoveImport, Program, Project, Replace, bindings, call_taking, module_of, remembered

from ..usage.shims import is_optional
from .compat_module import compat_imports, compat_name, compat_path
from .moves import is_only_built_in_camel_case
from .needs import Export, makers
from .steps import Steps

CHECKER = re.compile(r"\b(?:mypy|pyright|basedpyright|pyrefly|tool\.ty)\b")


def camel_keyword(program: Program, finding: Finding) -> Steps:
    """Without a type checker, the project has no reason to change."""
    given = finding.at
    assert isinstance(given, ast.keyword)
    call = call_taking(given.value)
    project = program.project_of(given)
    if not call or not _has_type_checker(program, project):
        return []
    paths = program.symbols(call.func)
    path = min(paths, default="")
    cls = path.removeprefix("mcp.types.")
    alias = _import_of(program, call.func)
    if len(paths) != 1 or not alias or cls not in makers() or _may_be_patched(program, cls):
        return []
    if is_only_built_in_camel_case(program, alias, path):
        if not module_of(alias).is_test:
            return []  # Its import moves in any project.
        if not project.compat_paths:  # Later, a name that the compat module lacks would be an error.
            return [Export(path), MoveImport(alias, compat_path(program, module_of(alias)), cls)]
    return [Replace(call.func, compat_name(program, makers()[cls], call))]


@remembered
def _has_type_checker(program: Program, project: Project) -> bool:
    if any(path.name in ("pyrightconfig.json", "mypy.ini", ".mypy.ini") for path in project.paths):
        return True
    files = [manifest.file for manifest in project.manifests]
    return any(CHECKER.search(file.text) for file in files if "lock" not in file.path.name)


def _import_of(program: Program, callee: ast.expr) -> ast.alias | None:
    """None unless it is a plain import from the SDK."""
    while isinstance(callee, ast.Attribute):
        callee = callee.value
    found = bindings(callee.id, callee) if isinstance(callee, ast.Name) else []
    if len(found) != 1 or not isinstance(found[0], ast.alias):
        return None
    alias = found[0]
    is_from_compat = alias in compat_imports(program, program.project_of(alias))
    return None if is_from_compat or is_optional(alias) else alias


@remembered
def _may_be_patched(program: Program, cls: str) -> bool:
    tests = [module for module in program.mentioning(cls) if module.is_test]
    return any(text.rpartition(".")[2] == cls for module in tests for text in module.strings)
