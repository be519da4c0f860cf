"""The SDK's types in what a library offers to its own users."""

from __future__ import annotations

import ast

from mcp_migrate.api import FUNCTIONS, Program, Project, ancestors, in_annotation, module_of, parent

from .references import references

ASIDE = {"examples", "example", "samples", "docs", "scripts", "__main__.py"}


def exposing(program: Program, project: Project, is_application: bool) -> list[str]:
    """The public functions and classes with such a type in a signature or as a base.

    Of a project that can be run, only those count that its top package passes on.
    """
    if not project.is_built:
        return []
    names = set()
    for node, path in references(program):
        module = module_of(node)
        package = program.imports.top_package(module)
        if not package or module.root != project.root or module.is_test:
            continue
        if not ASIDE.isdisjoint(module.path.relative_to(project.root).parts):
            continue
        if program.library.is_module(path):
            continue
        front = project.tree.module(package / "__init__.py")
        places = module.names.get(node.asname or node.name, []) if isinstance(node, ast.alias) else [node]
        for place in places:
            name = _public_owner(place)
            is_passed_on = front is not None and front.has_word(name)
            if name and (is_passed_on or not (is_application or module.path.stem.startswith("_"))):
                names.add(name)
    return sorted(names)


def _public_owner(place: ast.AST) -> str:
    """The top-level definition whose public face this is part of, if any."""
    if not in_annotation(place) and not isinstance(parent(place), ast.ClassDef):
        return ""
    name, inner = "", place
    for outer in ancestors(place):
        if isinstance(outer, FUNCTIONS) and isinstance(inner, ast.stmt):
            return ""
        if isinstance(outer, (*FUNCTIONS, ast.ClassDef)):
            name = outer.name
            if name.startswith("_") and name != "__init__":
                return ""
        inner = outer
    return name
