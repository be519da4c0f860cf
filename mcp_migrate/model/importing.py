"""The values of imports, and of modules' globals."""

from __future__ import annotations

import ast
import os
from typing import TYPE_CHECKING

from mcp_migrate.model.module import Module, module_of, parent
from mcp_migrate.model.scopes import variables
from mcp_migrate.model.values import NOTHING, UNKNOWN, Package, Symbol, Values, informative, one, union

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow


def imported(flow: Flow, alias: ast.alias) -> Values:
    statement = parent(alias)
    module = module_of(alias)
    if isinstance(statement, ast.ImportFrom):
        return flow.attribute(one(_source(flow, statement)), alias.name, alias)
    if alias.asname:
        return module_named(flow, module, alias.name)
    stem = flow.model.imports.top_level(module, alias.name)
    return one(_module(stem, alias.name.partition(".")[0]))


def module_named(flow: Flow, importer: Module, dotted: str) -> Values:
    stem = flow.model.imports.resolve(importer, dotted)
    return one(_module(stem, dotted))


def _module(stem: str | None, dotted: str) -> Package | Symbol:
    return Package(stem) if stem else Symbol(dotted, dotted)


def _source(flow: Flow, statement: ast.ImportFrom) -> Package | Symbol:
    imports = flow.model.imports
    module = module_of(statement)
    dotted = statement.module or ""
    stem = imports.source_of(module, statement)
    if not stem and len(statement.names) == 1:  # A module in a folder that is no package.
        submodule = imports.resolve(module, f"{dotted}.{statement.names[0].name}")
        stem = submodule and os.path.dirname(submodule)
    return _module(stem, dotted)


def from_star_imports(flow: Flow, module: Module, name: str) -> Values:
    found = NOTHING
    for alias in module.definitions.get("*", ()):
        statement = parent(alias)
        assert isinstance(statement, ast.ImportFrom)
        source = _source(flow, statement)
        if isinstance(source, Package) or flow.library.export(source.name, name):
            found |= informative(flow.attribute(one(source), name, alias))
    return found


def global_value(flow: Flow, package: Package, name: str) -> Values:
    return flow.remembered((package, name), lambda: _bound_in(flow, package, name) or _submodule(flow, package, name))


def _bound_in(flow: Flow, package: Package, name: str) -> Values:
    module = flow.model.imports.module(package.stem)
    if not module:
        return NOTHING
    bindings = variables(module, name).get(module.tree)
    if bindings:
        return union(map(flow.values, bindings))
    return from_star_imports(flow, module, name)


def _submodule(flow: Flow, package: Package, name: str) -> Values:
    stem = os.path.join(package.stem, name)
    return one(Package(stem)) if flow.model.imports.exists(stem) else UNKNOWN
