"""A module's imports as they are written, and which of them name the project's own modules."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.model.imports import stem_of
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import Module, parent
from mcp_migrate.model.remembering import remembered


class Import(NamedTuple):
    module: str
    name: str
    """Empty for `import module`."""
    asname: str | None = None

    @property
    def local(self) -> str:
        return self.asname or self.name or self.module

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module

    @property
    def item(self) -> str:
        return (self.name or self.module) + (f" as {self.asname}" if self.asname else "")

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]


def as_written(alias: ast.alias) -> Import:
    statement = parent(alias)
    if isinstance(statement, ast.ImportFrom):
        return Import("." * statement.level + (statement.module or ""), alias.name, alias.asname)
    return Import(alias.name, "", alias.asname)


class OwnImport(NamedTuple):
    dotted: str
    """As it is written."""
    stem: str


@remembered
def project_imports(model: Model, user: Module) -> list[OwnImport]:
    found = []
    for written in map(as_written, user.nodes(ast.alias)):
        as_submodule = written.dotted if written.module.strip(".") else written.module + written.name
        for dotted in (written.module, as_submodule):
            name = dotted.lstrip(".")
            if stem := model.imports.resolve(user, name, len(dotted) - len(name)):
                found.append(OwnImport(dotted, stem))
    return found


def imports(model: Model, user: Module, target: Module) -> bool:
    return any(imported.stem == stem_of(target.path) for imported in project_imports(model, user))
