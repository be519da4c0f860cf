"""The code by which a boundary tells the exceptions that it shows from those that stay hidden."""

from __future__ import annotations

import ast
import builtins
from collections import Counter
from typing import NamedTuple

from mcp_migrate.api import Failure, Module, Program, bindings, from_project, imported, indented, literal, module_of

from ..usage.sdk_side import imports_sdk
from ..usage.servers import Server
from .error_imports import can_import_own, can_look_up, is_dependable, is_loaded, package_name
from .raised import ExceptionClass

MAX_INLINE = 6
"""A test of more classes than this gets a method of its own."""
MAX_OWN = 4
"""More of the project's classes than this are known by their package."""


class Cause(NamedTuple):
    """A class that a server has to show, with a module that raises it."""

    cls: ExceptionClass
    here: Module
    """The server's module."""
    user: Module


class Causes(NamedTuple):
    own: tuple[str, ...]
    """Code for the project's classes."""
    packages: tuple[str, ...]
    """The project's packages, all of whose classes are shown."""
    exact: tuple[str, ...]
    """Code for other classes. Libraries derive their errors from the built-in ones, so these must match exactly."""
    unloaded: tuple[str, ...]
    """The dotted names of classes that must not be imported."""

    @property
    def is_short(self) -> bool:
        return not self.packages and not self.unloaded and len(self.own) + len(self.exact) <= MAX_INLINE

    def test(self) -> str:
        """Of the imported classes. Empty if there are none."""
        tests = []
        if self.own:
            tests.append(f"isinstance(cause, {' | '.join(self.own)})")
        if len(self.exact) == 1:
            tests.append(f"type(cause) is {self.exact[0]}")
        elif self.exact:
            tests.append(f"type(cause) in ({', '.join(self.exact)})")
        return " or ".join(tests)

    def method(self, name: str) -> str:
        *first, last = filter(None, [_by_package(self.packages), _by_name(self.unloaded), self.test()])
        body = ['"""Whether this project raises such errors on purpose."""']
        body += [f"if {test}:\n    return True" for test in first]
        body.append(f"return {last}")
        return f"@staticmethod\ndef {name}(cause: BaseException | None) -> bool:\n" + indented("\n".join(body))


def _by_package(packages: tuple[str, ...]) -> str:
    if not packages:
        return ""
    prefixes = ", ".join(literal(f"{package}.") for package in packages)
    if len(packages) > 1:
        prefixes = f"({prefixes})"
    return f'any(f"{{cls.__module__}}.".startswith({prefixes}) for cls in type(cause).__mro__)'


def _by_name(classes: tuple[str, ...]) -> str:
    if not classes:
        return ""
    pairs = [tuple(map(literal, dotted.rsplit(".", 1))) for dotted in classes]
    test = "type(cause) is getattr(" + imported("sys") + ".modules.get({}), {}, None)"
    if len(pairs) == 1:
        return test.format(*pairs[0])
    listed = ", ".join(f"({module}, {name})" for module, name in pairs)
    return f"any({test.format('module', 'name')} for module, name in [{listed}])"


def can_know(program: Program, server: Server, cls: ExceptionClass, failure: Failure) -> bool:
    cause = Cause(cls, module_of(server.site), module_of(failure))
    if _can_import(program, cause, imports_sdk(program, cause.here)):
        return True
    if isinstance(cls, str):
        return can_look_up(cls, cause.user)
    return package_name(program, cls, cause.here) is not None


def needs_its_module(program: Program, cause: Cause) -> bool:
    """Whether the class is best imported by the server's own module."""
    if isinstance(cause.cls, ast.ClassDef):
        return True
    return _can_import(program, cause, True) and not _can_import(program, cause, False)


def _can_import(program: Program, cause: Cause, in_place: bool) -> bool:
    cls, here, user = cause
    if isinstance(cls, ast.ClassDef):
        return can_import_own(program, cls, here, in_place)
    return is_dependable(program, cls, here, user) or (in_place and is_loaded(program, cls, here, user))


def told_apart(program: Program, causes: set[Cause], in_place: bool) -> Causes:
    classes = {cause.cls for cause in causes}
    importable = {cause.cls for cause in causes if _can_import(program, cause, in_place)}
    homes = _packages_of_own(program, causes)
    by_package = homes.keys() if len(homes) > MAX_OWN else homes.keys() - importable
    packages = {name for cls in by_package if (name := homes[cls])}
    own = program.in_order(cls for cls in homes if cls in importable and not _is_inside(homes[cls], packages))
    outside = sorted((cls for cls in classes if isinstance(cls, str)), key=_builtins_first)
    exact = [cls for cls in outside if cls in importable]
    names = Counter([*(cls.name for cls in own), *(cls.rpartition(".")[2] for cls in exact)])
    modules = {cause.here for cause in causes}
    return Causes(
        tuple(from_project(module_of(cls).path, cls.name) for cls in own),
        tuple(sorted(name for name in packages if not _is_inside(name, packages - {name}))),
        tuple(_spelt(cls, names, modules) for cls in exact),
        tuple(cls for cls in outside if cls not in importable),
    )


def _packages_of_own(program: Program, causes: set[Cause]) -> dict[ast.ClassDef, str | None]:
    found: dict[ast.ClassDef, str | None] = {}
    for cls, here, _ in causes:
        if isinstance(cls, ast.ClassDef) and not found.get(cls):
            found[cls] = package_name(program, cls, here)
    return found


def _is_inside(name: str | None, packages: set[str]) -> bool:
    return name is not None and any(f"{name}.".startswith(f"{package}.") for package in packages)


def _builtins_first(dotted: str) -> tuple[bool, str]:
    return not dotted.startswith("builtins."), dotted


def _spelt(dotted: str, names: Counter[str], modules: set[Module]) -> str:
    """With its module's name, where its own would mean two things."""
    module, _, name = dotted.replace("mcp.server.fastmcp", "mcp.server.mcpserver").rpartition(".")
    if module == "builtins":
        is_shadowed = any(bindings(name, here.tree) for here in modules)
        return f"{imported(module)}.{name}" if is_shadowed else name
    if hasattr(builtins, name) or names[name] > 1:
        return f"{imported(module)}.{name}"
    return imported(module, name)
