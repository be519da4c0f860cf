"""Every place where a project names a module of the SDK or something in one."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.api import (
    Model,
    Module,
    Program,
    Symbol,
    assigned_targets,
    bindings,
    bound_name,
    call_of,
    dotted_strings,
    is_load,
    named_on,
    occurrences,
    parent,
    regex,
    remembered,
    string_of,
)

from .. import sdk

IN_STRING = regex(r"""mcp(?<=["']mcp)[."']""")


class Reference(NamedTuple):
    node: ast.alias | ast.Attribute | ast.Name | ast.Constant
    """An import, an attribute of a module, a name from a star import, or a dotted string."""
    path: str
    """As the project spells it: a module, or a module and one name."""


@remembered
def references(program: Program) -> list[Reference]:
    found: list[Reference] = []
    for module in program.mentioning(sdk.PACKAGE):
        if sdk.PACKAGE in module.search.imported_packages or IN_STRING.search(module.file.text):
            found += _in_module(program, module)
    return found


def _in_module(program: Program, module: Module) -> Iterator[Reference]:
    for alias in module.nodes(ast.alias):
        path = _imported_path(alias)
        if program.library.owns(path):
            yield Reference(alias, path)
            if alias.name == "*":
                yield from _starred(program, module, path)
            elif program.library.is_module(path):
                for use in occurrences(program, bound_name(alias), alias):
                    yield from _attributes_on(program, use)
    for text in dotted_strings(module, sdk.PACKAGE):
        if program.library.owns(str(text.value)):
            yield Reference(text, _module_and_name(program, str(text.value)))
    for name in ("import_module", "importorskip"):
        if module.has_word(name):
            yield from _on_imported_by_name(program, module, name)


def _imported_path(alias: ast.alias) -> str:
    statement = parent(alias)
    if not isinstance(statement, ast.ImportFrom):
        return alias.name
    source = "." * statement.level + (statement.module or "")
    return source if alias.name == "*" else f"{source}.{alias.name}"


def _on_imported_by_name(program: Program, module: Module, importer: str) -> Iterator[Reference]:
    for callee in (*module.names.get(importer, ()), *module.attributes.get(importer, ())):
        call = call_of(callee)
        if not call:
            continue
        yield from _attributes_on(program, call)
        for target in assigned_targets(call):
            if isinstance(target, ast.Name):
                for use in occurrences(program, target.id, target):
                    yield from _attributes_on(program, use)


def _attributes_on(program: Program, node: ast.AST) -> Iterator[Reference]:
    while isinstance(access := parent(node), ast.Attribute | ast.Call):
        names = (value.name for value in program.values(node) if isinstance(value, Symbol))
        module = next(filter(program.library.owns, names), "")
        if not module or not (program.library.is_module(module) or module.islower()):
            return
        if isinstance(access, ast.Call):
            for text in access.args[1:2]:
                if isinstance(text, ast.Constant) and named_on(text) is node:
                    yield Reference(text, f"{module}.{string_of(text)}")
            return
        path = f"{module}.{access.attr}"
        yield Reference(access, path)
        if not program.library.is_module(path):
            return
        node = access


def _starred(program: Program, module: Module, source: str) -> Iterator[Reference]:
    for name, nodes in module.names.items():
        if program.library.export(source, name):
            yield from (
                Reference(node, f"{source}.{name}") for node in nodes if is_load(node) and not bindings(name, node)
            )


def _module_and_name(program: Program, dotted: str) -> str:
    parts = dotted.split(".")
    length = max(count for count in range(1, len(parts) + 1) if program.library.is_module(".".join(parts[:count])))
    return ".".join(parts[: length + 1])


def imports_module(program: Model, top: str) -> bool:
    """Whether any file imports that outside package."""
    return any(imports_in(program, module, top) for module in program.mentioning(top))


@remembered
def imports_of(program: Model, top: str) -> list[ast.alias]:
    return program.in_order(alias for module in program.mentioning(top) for alias in imports_in(program, module, top))


def imports_in(program: Model, module: Module, top: str) -> list[ast.alias]:
    if top not in module.search.imported_packages:
        return []
    found = [alias for alias in module.nodes(ast.alias) if _names_it(alias, top)]
    outside = ((alias, value) for alias in found for value in program.values(alias) if isinstance(value, Symbol))
    return [alias for alias, value in outside if value.path.partition(".")[0] == top]


def _names_it(alias: ast.alias, top: str) -> bool:
    statement = parent(alias)
    written = (statement.module or "") if isinstance(statement, ast.ImportFrom) else alias.name
    return written.partition(".")[0] == top
