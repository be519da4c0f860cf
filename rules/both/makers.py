"""Protocol objects that are built with camelCase keywords. That runs on both majors, but v2's type checkers object."""

from __future__ import annotations

import ast
import re

from mcp_migrate.api import Finding, Program, Project, Replace, bindings, call_taking, remembered

from ..usage.shims import is_optional
from .compat_module import compat_imports, compat_name
from .moves import is_only_built_in_camel_case
from .needs import makers
from .steps import Steps

CHECKER = re.compile(r"\b(?:mypy|pyright|basedpyright|pyrefly|tool\.ty)\b")


def camel_keyword(program: Program, finding: Finding) -> Steps:
    """Without a type checker, the project has no reason to change."""
    given = finding.at
    assert isinstance(given, ast.keyword)
    call = call_taking(given.value)
    if not call or not _has_type_checker(program, program.project_of(given)):
        return []
    paths = program.symbols(call.func)
    path = min(paths, default="")
    cls = path.removeprefix("mcp.types.")
    if len(paths) != 1 or cls not in makers() or _must_stay(program, call.func, path) or _may_be_patched(program, cls):
        return []
    return [Replace(call.func, compat_name(program, makers()[cls], call))]


@remembered
def _has_type_checker(program: Program, project: Project) -> bool:
    if any(path.name in ("pyrightconfig.json", "mypy.ini", ".mypy.ini") for path in project.paths):
        return True
    files = [manifest.file for manifest in project.manifests]
    return any(CHECKER.search(file.text) for file in files if "lock" not in file.path.name)


def _must_stay(program: Program, callee: ast.expr, path: str) -> bool:
    """It is no plain import of the SDK's, or one that comes from the compat module anyway."""
    while isinstance(callee, ast.Attribute):
        callee = callee.value
    found = bindings(callee.id, callee) if isinstance(callee, ast.Name) else []
    if len(found) != 1 or not isinstance(found[0], ast.alias):
        return True
    alias = found[0]
    is_from_compat = alias in compat_imports(program, program.project_of(alias))
    return is_from_compat or is_optional(alias) or is_only_built_in_camel_case(alias, path)


@remembered
def _may_be_patched(program: Program, cls: str) -> bool:
    tests = [module for module in program.mentioning(cls) if module.is_test]
    return any(text.rpartition(".")[2] == cls for module in tests for text in module.strings)
