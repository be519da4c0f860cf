"""Where an import of the compat module could fail: in a wheel that lacks it, and in a script inside a package."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from mcp_migrate.api import Finding, Manifest, Module, Program, Project, ReplaceText, Span, module_of, project_imports

from .compat_module import FILE_NAME, STEM, compat_imports, package_of

BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
LIST = r"""(?:py[-_]modules|include|packages)["']?\s*=\s*\[[^\]]*?"""
MESSAGE = f"The wheel would hold `{{}}` without `{FILE_NAME}`, which it imports."


def left_out(program: Program, project: Project) -> Iterator[Finding]:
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


def out_of_reach(program: Program, project: Project) -> Iterator[Finding]:
    """A script that imports nothing else of its package may have been run by its path."""
    aliases = [] if project.is_built else compat_imports(program, project)
    for user, alias in {module_of(alias): alias for alias in reversed(aliases)}.items():
        if "__main__" not in user.strings or user.path.name == "__main__.py" or not package_of(program, user):
            continue
        is_alone = all(imported.stem.endswith(STEM) for imported in project_imports(program, user))
        if is_alone and _may_be_run_by_path(program, project, user):
            advice = "Start it with `python -m`, then silence this with `# mcp-migrate: ignore[compat-module]`."
            yield Finding(alias, "This import fails if the file is run by its path.", advice)


def _may_be_run_by_path(program: Program, project: Project, script: Module) -> bool:
    """Unless the project imports it, and nowhere gives its path."""
    path = f"{script.path.parent.name}/{script.path.name}".encode()
    if any(path in program.tree.read(file) for file in project.paths):
        return True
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
