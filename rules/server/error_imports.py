"""Which exception classes a boundary may import, and by which names it knows the others."""

from __future__ import annotations

import ast
import builtins
import sys
from pathlib import Path

from mcp_migrate.api import (
    Module,
    Program,
    Role,
    closure,
    last_name,
    module_of,
    parent,
    remembered,
    walk,
)

from ..usage.declared import declarations
from ..usage.loading import imported_modules, is_at_top, is_script, loaded_by

NOT_ON_EVERY_PYTHON = {"tkinter", "_tkinter", "turtle", "curses", "termios", "winreg", "dbm", "sqlite3", "lzma"}
WITH_THE_SDK = {"mcp", "pydantic", "pydantic_core", "typing_extensions"}


def is_always_there(dotted: str) -> bool:
    library = dotted.partition(".")[0]
    return library in WITH_THE_SDK or (library in sys.stdlib_module_names and library not in NOT_ON_EVERY_PYTHON)


@remembered
def is_dependable(program: Program, dotted: str, here: Module, user: Module) -> bool:
    """Whether any module may import a library's class that `user` raises for the server in `here`."""
    if is_always_there(dotted):
        return True
    required = declarations(program.project_of(here.tree), dotted.partition(".")[0], Role.REQUIRED)
    if all(declared.marker or declared.is_optional for declared in required):
        return False
    if is_loaded(program, dotted, here, user):
        return True
    return here in loaded_by(program, user, only_at_top=True) and _imports_only_at_top(user, dotted)


@remembered
def is_loaded(program: Program, dotted: str, here: Module, user: Module) -> bool:
    """Whether importing `here` loads the class's module today."""
    loaded = _loaded_with(program, here, here)
    if user in loaded and _imports_only_at_top(user, dotted):
        return True
    source = dotted.rpartition(".")[0]
    return any(source in _libraries_at_top(program, module) for module in loaded)


def _imports_only_at_top(module: Module, dotted: str) -> bool:
    library = dotted.partition(".")[0]
    places = []
    for line in module.search.import_lines:
        if any(name.partition(".")[0] == library for name in line.absolute_modules):
            places.append(is_at_top(module, line.start))
    return bool(places) and all(places)


@remembered
def _libraries_at_top(program: Program, module: Module) -> set[str]:
    lines = (line for line in module.search.import_lines if is_at_top(module, line.start))
    return {name for line in lines for name in line.absolute_modules if not program.imports.resolve(module, name)}


@remembered
def _loaded_with(program: Program, start: Module, here: Module) -> set[Module]:
    """What an import of `start` in `here` runs. The packages around `here` have begun to load by then."""

    def first(module: Module) -> list[Module]:
        folder = module.path.parents[module.path.name == "__init__.py"]
        package = program.imports.module(str(folder))
        direct = imported_modules(program, module, only_at_top=True)
        return [*direct, package] if package and not here.path.is_relative_to(folder) else direct

    return set(closure([start], first))


@remembered
def can_import_own(program: Program, cls: ast.ClassDef, here: Module, in_place: bool) -> bool:
    """A boundary that is not in place goes among the helpers, which any module may import."""
    there = module_of(cls)
    if not isinstance(parent(cls), ast.Module):
        return False
    if there is here:
        return in_place or not package_name(program, cls, here)
    if hasattr(builtins, cls.name):
        return False
    if there not in loaded_by(program, here) and package_of(program, there) != package_of(program, here):
        return False
    needed = _loaded_with(program, there, here)
    if here in needed:
        return False
    if in_place:
        return all(_only_defines(program, module) for module in needed - _loaded_with(program, here, here))
    return all(_only_defines(program, module) and not module.has_word("raise") for module in needed)


@remembered
def _only_defines(program: Program, module: Module) -> bool:
    """Whether importing it can neither fail nor take time."""
    return all(map(is_always_there, _libraries_at_top(program, module))) and all(map(_is_inert, module.tree.body))


def _is_inert(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return last_name(statement.test) == "TYPE_CHECKING" and not statement.orelse
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr):
        return not any(isinstance(node, ast.Call) for node in walk(statement))
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)


def can_look_up(dotted: str, user: Module) -> bool:
    """Whether `sys.modules` is sure to have the class's module once `user` has raised it."""
    source = dotted.rpartition(".")[0]
    return "." not in source or any(source in line.absolute_modules for line in user.search.import_lines)


def package_of(program: Program, module: Module) -> Path:
    return program.imports.top_package(module) or module.path


def package_name(program: Program, cls: ast.ClassDef, here: Module) -> str | None:
    """How the `__module__` of the class begins. None if that depends on how the server is started."""
    there = module_of(cls)
    if there.is_test or (is_script(there) and here in loaded_by(program, there)):
        return None
    return _imported_as(program, package_of(program, there), there.root)


@remembered
def _imported_as(program: Program, package: Path, root: Path) -> str | None:
    place = package.with_suffix("")
    for module in program.mentioning(place.name):
        if not module.is_test and (name := _name_in(program, module, place)):
            return name
    is_installed = package.parent == root / "src" and any(
        project.is_built for project in program.projects if project.root == root
    )
    if package.is_dir() and package.name != "src" and (package.parent == root or is_installed):
        return package.name
    return None


def _name_in(program: Program, module: Module, place: Path) -> str | None:
    for line in module.search.import_lines:
        if line.level:
            continue
        for name in line.names:
            parts = [*line.source.split("."), name] if line.source else name.split(".")
            if place.name not in parts:
                continue
            dotted = ".".join(parts[: parts.index(place.name) + 1])
            if program.imports.resolve(module, dotted) == str(place):
                return dotted
    return None
