"""A global for a setting, in the module that all its users already import."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    AddItem,
    Edit,
    InsertBefore,
    Module,
    Program,
    fresh_name,
    function_of,
    is_within,
    module_of,
    scope_of,
    span,
)

from ..usage.syntax import first_statement
from .http_carrying import global_at, is_unconditional, late_import, module_at
from .http_needs import GLOBAL, Need, Place, Variable, assignments, declared, free_name, is_built_once
from .http_sources import NotMovable, Sources


def global_for(program: Program, need: Need) -> Variable | None:
    calls = list(need.sources)
    if not is_built_once(program, calls):
        return None
    modules = dict.fromkeys(module_of(node) for node in (*calls, *(place.node for place in need.places)))
    for home in modules:
        variable = _global_in(program, need, home, list(modules))
        if variable and all(map(variable.spelt_at, need.places)):
            return variable
    return None


def _global_in(program: Program, need: Need, home: Module, modules: list[Module]) -> Variable | None:
    is_built_here = all(module_of(call) is home for call in need.sources)
    own_writes = [write for write in need.writes if module_of(write) is home]
    setters: list[ast.expr] = [*need.sources, *own_writes] if is_built_here else own_writes
    functions = list(dict.fromkeys(filter(None, map(function_of, setters))))
    is_constant = is_built_here and not need.writes and not functions
    name = free_name(need.name.upper() if is_constant else need.name, [module.tree for module in modules])
    edits: list[Edit] = []
    if is_built_here:
        if any(isinstance(scope_of(call), ast.ClassDef | ast.Lambda) for call in need.sources):
            return None
        initial = need.default if all(map(function_of, need.sources)) else None
    else:
        initial = _literal_of(need.sources)
        if not initial or not own_writes:
            return None
    if initial:
        users = [*setters, *(place.node for place in need.places if module_of(place.node) is home)]
        first = next(statement for statement in home.tree.body if any(is_within(user, statement) for user in users))
        edits.append(InsertBefore(first, f"{declared(name, need.name, initial)} = {initial}"))
    edits += [InsertBefore(first_statement(function), GLOBAL + name) for function in functions]
    if is_built_here:
        edits += assignments(name, need)

    is_importable = is_constant and all(map(is_unconditional, need.sources))
    imported_late: dict[ast.ImportFrom, str] = {}
    for place in need.places:
        statement = late_import(program, home, place.node)
        if statement and statement not in imported_late:
            edit, imported_late[statement] = _import_beside(statement, name, is_importable)
            edits.append(edit)

    def spelt_at(place: Place) -> str | None:
        if module_of(place.node) is home:
            return name
        statement = late_import(program, home, place.node)
        if statement in imported_late and statement:
            return imported_late[statement]
        is_through_module = isinstance(place.server, ast.Attribute)
        if is_importable and not is_through_module:
            return global_at(program, home, name, place.node)
        module = module_at(program, home, place.node)
        return f"{module}.{name}" if module else None

    return Variable(edits, spelt_at)


def _import_beside(statement: ast.ImportFrom, name: str, is_constant: bool) -> tuple[Edit, str]:
    """With the code that then means the global. One that can be rebound is read through its module."""
    if is_constant:
        return AddItem(statement, name), name
    if not statement.module:
        raise NotMovable("the server's package is imported late")
    package, _, module = statement.module.rpartition(".")
    source = "." * statement.level + package
    code = f"from {source} import {module}" if source else f"import {module}"
    local = fresh_name(module, statement)
    if local != module:
        local = fresh_name(f"{module}_module", statement)
        code += f" as {local}"
    return InsertBefore(statement, code), f"{local}.{name}"


def _literal_of(sources: Sources) -> str | None:
    found = set()
    for source in sources.values():
        if source.is_local or (source.node and not isinstance(source.node, ast.Constant)):
            return None
        found.add(source.spelt(span(source.node).text) if source.node else source.template)
    return found.pop() if len(found) == 1 else None
