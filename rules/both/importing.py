"""Where an import of the compat module could fail: in a wheel or image that lacks it, and in a script in a package."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from mcp_migrate.api import (
    Finding,
    Manifest,
    Module,
    MoveImport,
    Program,
    Project,
    ReplaceText,
    Span,
    module_of,
    parent,
    project_imports,
)

from .compat_module import FILE_NAME, STEM, compat_imports, compat_path, dotted_name, package_of
from .optional_sdk import eager_imports

BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
LIST = r"""(?:py[-_]modules|include|packages)["']?\s*=\s*\[[^\]]*?"""
COPIES_ALL = re.compile(r"(?m)^(?:COPY|ADD)\s+(?:--\S+\s+)*\./?\s")
MESSAGE = f"The wheel would hold `{{}}` without `{FILE_NAME}`, which it imports."


def failing_imports(program: Program, project: Project) -> list[Finding]:
    if not project.compat_paths:
        return []
    checks = (_not_in_wheel, _not_copied, _out_of_reach, _taken_for_a_plugin, eager_imports)
    return [finding for check in checks for finding in check(program, project)]


def _taken_for_a_plugin(program: Program, project: Project) -> Iterator[Finding]:
    """Code that goes through all modules of the package in which the compat module lies."""
    folders = {path.parent for path in project.compat_paths}
    for call in (*program.calls_to("pkgutil.iter_modules"), *program.calls_to("pkgutil.walk_packages")):
        module, searched = module_of(call), ast.unparse(call)
        is_own_folder = module.path.parent in folders and re.search(r"(?<!\.)__(path|file)__", searched)
        is_named = any(f"{folder.name}.__path__" in searched for folder in folders)
        if (is_own_folder or is_named) and module.strings.keys().isdisjoint(("_", STEM)):
            yield Finding(call, f"This now also finds `{STEM}`.", "Skip the names that start with `_`.")


def _not_in_wheel(program: Program, project: Project) -> Iterator[Finding]:
    builds = [each for each in project.manifests if each.file.path in (project.root / name for name in BUILD_FILES)]
    if any(STEM in manifest.file.text for manifest in builds):
        return
    for alias in compat_imports(program, project):
        user = module_of(alias)
        if user.is_test or package_of(program, user) or user.path.with_name(FILE_NAME) not in project.paths:
            continue
        message = MESSAGE.format(user.path.name)
        for manifest in builds:
            if edit := _listed_beside(manifest, user.path):
                yield Finding(edit.span, message, "List it too.", [edit])
                return
        if project.is_built and _is_shipped_alone(project, builds, user.path):
            yield Finding(alias, message, "Name both modules in the settings of the build.")
            return


def _not_copied(program: Program, project: Project) -> Iterator[Finding]:
    """An image that is given a user of the compat module by its name."""
    recipes = {path: program.tree.text(path) for path in project.manifest_kinds}
    for user, alias in _first_imports(program, project).items():
        copied = re.compile(rf"""(?m)^(?:COPY|ADD)\b.*[\s/"]{re.escape(user.path.name)}[\s"]""")
        for path, text in recipes.items():
            if copied.search(text) and STEM not in text and not COPIES_ALL.search(text):
                yield Finding(alias, f"{path.name} copies this file without `{FILE_NAME}`.", "Copy that too.")


def _first_imports(program: Program, project: Project) -> dict[Module, ast.alias]:
    return {module_of(alias): alias for alias in reversed(compat_imports(program, project))}


def _out_of_reach(program: Program, project: Project) -> Iterator[Finding]:
    """A module that imports nothing else of its package may have been run by its path."""
    for user, alias in _first_imports(program, project).items():
        is_relative = bool(getattr(parent(alias), "level", 0))
        if user.is_test or not package_of(program, user) or (project.is_built and not is_relative):
            continue
        is_alone = all(STEM in imported.stem for imported in project_imports(program, user))
        if is_alone and (_is_run_by_path(project, user) or _is_lone_script(program, user)):
            advice = "Start it with `python -m`, or install the package and import from it by its full name."
            edits = _by_full_name(program, alias) if project.is_built else []
            yield Finding(alias, "This import fails if the file is run by its path.", advice, edits)


def _by_full_name(program: Program, alias: ast.alias) -> list[MoveImport]:
    statement = parent(alias)
    assert isinstance(statement, ast.ImportFrom)
    name = dotted_name(program, compat_path(program, module_of(alias)))
    return [MoveImport(imported, name, imported.name) for imported in statement.names]


def _is_run_by_path(project: Project, module: Module) -> bool:
    path = re.escape(f"{module.path.parent.name}/{module.path.name}")
    command = re.compile(rf"""\b(?:run|dev|install|python3?|args)["',:=\[\s]+\S*{path}""".encode())
    return any(command.search(project.tree.read(file)) for file in project.paths)


def _is_lone_script(program: Program, script: Module) -> bool:
    """It has a main block, and nothing imports it."""
    if "__main__" not in script.strings or script.path.name == "__main__.py":
        return False
    others = (module for module in program.mentioning(script.path.stem) if module is not script)
    stem = str(script.path.with_suffix(""))
    return not any(imported.stem == stem for module in others for imported in project_imports(program, module))


def _listed_beside(manifest: Manifest, module: Path) -> ReplaceText | None:
    entry = rf"""((["'])(?:[\w./-]*/)?){re.escape(module.stem)}((?:\.py)?\2)"""
    found = re.search(LIST + entry, manifest.file.text)
    if not found or manifest.file.text[: found.start(1)].rstrip().endswith("="):  # Poetry's entries are tables.
        return None
    file = manifest.file
    stands_alone = not file.text[file.line_start(found.start(1)) : found.start(1)].strip()
    gap = file.newline + file.indent_at(found.start(1)) if stands_alone else " "
    return ReplaceText(
        Span(file, found.start(1), found.end()),
        f"{file.text[found.start(1) : found.end()]},{gap}{found[1]}{STEM}{found[3]}",
    )


def _is_shipped_alone(project: Project, builds: list[Manifest], module: Path) -> bool:
    """As the build finds it by the project's name, by an entry point or as the only module, or is given its name."""
    texts = "".join(manifest.file.text for manifest in builds)
    takes_whole_folder = re.search(LIST + r"""["'](?:\.|/?\*+\.py|\*\*/\*\.py)["']""", texts)
    if takes_whole_folder or (module.parent.name == "src" and "setuptools" in texts and "modules" not in texts):
        return False
    if canonicalize_name(module.stem) in {manifest.project_name for manifest in builds}:
        return True
    return bool(re.search(rf"""(?m)(?:["'=/]\s*|^\s+){re.escape(module.stem)}(?::\w|\.py["']|$)""", texts))


def entries(project: Project) -> Iterator[ReplaceText]:
    """The edits that take the compat module out of those lists again."""
    for manifest in project.manifests:
        if manifest.file.path.name in BUILD_FILES:
            for found in re.finditer(rf""",\s*(["'])(?:[\w./-]*/)?{STEM}(?:\.py)?\1(?!\s*=)""", manifest.file.text):
                yield ReplaceText(Span(manifest.file, *found.span()), "")
