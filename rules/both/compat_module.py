"""Where a project's compat module lies, and how the analysis reads it."""

from __future__ import annotations

import ast
from collections import Counter
from pathlib import Path

from mcp_migrate.api import Module, Program, Project, from_project, module_of, project_imports, remembered

from .. import sdk
from ..usage.references import references
from .needs import Needs, accessors, makers

STEM = f"_{sdk.PACKAGE}_compat"
FILE_NAME = f"{STEM}.py"
FUNCTIONS_AS_ON_V1 = """
import httpx2 as sdk_httpx
from builtins import getattr as sdk_field, hasattr as has_field, setattr as set_field
from importlib.metadata import version
from mcp import McpError as mcp_error

MCP_V2 = not version("mcp").startswith("1.")

def sdk_meta(meta):
    return meta

def sdk_union(union):
    return union

def on_v1(**keywords):
    return {}

def on_v2(**keywords):
    return {}

def sdk_timeout(timeout) -> float: ...
"""


def as_on_v1(text: str) -> str:
    """What the analysis reads in its place, so that the rules see the SDK's own names behind it."""
    lines = []
    for name, path in exports_of(text).items():
        module = path.rpartition(".")[0]
        lines.append(f"from {'httpx2' if module == 'httpx' else module} import {name}")
    there = Needs()
    there.add_those_of(text)
    functions = FUNCTIONS_AS_ON_V1
    if "sdk_httpx" not in there.functions:
        functions = functions.replace("import httpx2 as sdk_httpx\n", "")
    if "mcp_error" not in there.functions:
        functions = functions.replace("from mcp import McpError as mcp_error\n", "")
    for name, function in accessors().items():
        if function in there.functions:
            functions += f"\ndef {function}(value):\n    return value.{name}\n"
    lines += [f"from mcp.types import {cls} as {name}" for cls, name in makers().items() if name in there.functions]
    return "\n".join(lines) + functions


def exports_of(text: str) -> dict[str, str]:
    """The dotted name on v1 of each name that it passes on."""
    needs = Needs()
    needs.add_those_of(text)
    return {name: export.path for name, export in needs.exports.items()}


def is_compat(program: Program, node: ast.AST) -> bool:
    return module_of(node).path in program.project_of(node).compat_paths


def compat_name(program: Program, name: str, at: ast.AST) -> str:
    return from_project(compat_path(program, module_of(at)), name)


def compat_imports(program: Program, project: Project) -> list[ast.alias]:
    found = []
    for module in program.mentioning(STEM) if project.compat_paths else ():
        for statement in module.nodes(ast.ImportFrom):
            source = program.imports.source_of(module, statement)
            if source and Path(f"{source}.py") in project.compat_paths:
                found += statement.names
    return found


def dotted_name(program: Program, path: Path) -> str:
    """By which a patch finds the compat module at that path."""
    names = [STEM]
    for folder in path.parents:
        if not program.imports.is_package(str(folder)):
            break
        names.insert(0, folder.name)
    return ".".join(names)


def compat_path(program: Program, user: Module) -> Path:
    """The project's one module, unless this file is run from a place where it cannot import that."""
    project = program.project_of(user.tree)
    main = _main_path(program, project)
    if _can_import(program, project, user, main.parent):
        return main
    return (package_of(program, user) or _folder(program, user)) / FILE_NAME


def _folder(program: Program, module: Module) -> Path:
    """For a file that a notebook writes, that of the notebook."""
    return program.tree.saved_path(module.path).parent


@remembered
def package_of(program: Program, module: Module) -> Path | None:
    """Its outermost package that is the project's alone, and no mere namespace such as `company` in `company.tides`."""
    project = program.project_of(module.tree)
    folders = [folder for folder in reversed(module.path.parents) if folder.is_relative_to(project.root)]
    top = program.imports.top_package(module)
    if not top and not module.is_test and (project.is_built or "__main__" not in module.strings):
        # A folder without `__init__.py` is still part of the package around it.
        top = next((folder for folder in folders[1:] if program.imports.is_package(str(folder))), None)
    for folder in folders[folders.index(top) + 1 :] if top in folders else ():
        inside = [path for path in project.python_paths if folder.parent in path.parents]
        beside = [path for path in inside if folder not in path.parents]
        if len(beside) > 1 or not program.imports.is_package(str(folder)):
            break
        top = folder
    return top


@remembered
def _main_path(program: Program, project: Project) -> Path:
    users = [module_of(reference.node) for reference in references(program)]
    users += program.mentioning(STEM)
    own = [module for module in users if module.root == project.root and module.path not in project.compat_paths]
    sources = [module for module in own if not module.is_test] or own
    packages = Counter(filter(None, (package_of(program, module) for module in sources)))
    folders = packages or Counter(_folder(program, module) for module in sources)
    ranked = sorted(
        folders, key=lambda folder: (folder / FILE_NAME not in project.compat_paths, -folders[folder], folder)
    )
    return (ranked[0] if ranked else project.root) / FILE_NAME


def _can_import(program: Program, project: Project, user: Module, folder: Path) -> bool:
    if folder in (_folder(program, user), package_of(program, user)):
        return True
    is_package = program.imports.is_package(str(folder))
    runs_on_the_package = user.is_test or "examples" in user.path.relative_to(project.root).parts
    if is_package and project.is_built and runs_on_the_package:
        return True
    if "sys.path." in user.file.text:  # Its imports of the project may only work further down.
        return False
    for imported in project_imports(program, user):
        stem = Path(imported.stem)
        if stem.parent == folder or (is_package and stem.is_relative_to(folder)):
            return True
    return False
