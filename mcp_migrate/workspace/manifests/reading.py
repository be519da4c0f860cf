"""All the manifests of a project, and those that they include."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_migrate.text.source import BadInput, SourceFile
from mcp_migrate.workspace.manifests import Kind, decode, kind_of
from mcp_migrate.workspace.manifests.base import Manifest
from mcp_migrate.workspace.manifests.names import canonical
from mcp_migrate.workspace.manifests.pyproject import TomlManifest, read_script
from mcp_migrate.workspace.manifests.requirements import read_requirements

if TYPE_CHECKING:
    from mcp_migrate.workspace.projects import Project
    from mcp_migrate.workspace.tree import Tree


def read_all(project: Project) -> list[Manifest]:
    """Outermost first. One that cannot be read is left out, and noted in the tree's failures."""
    tree, found = project.tree, list[Manifest]()

    def attempt(path: Path, reader: Callable[[], Manifest | None]) -> None:
        try:
            if manifest := reader():
                for each in (each for each in manifest.declarations if each.name == tree.library):
                    each.validate()
                found.append(manifest)
        except BadInput as failure:
            tree.failures[path] = failure

    for path, kind in project.manifest_kinds.items():
        if kind is not Kind.COMMANDS:
            attempt(path, partial(read, tree, path))
    included = set()
    for manifest in found:
        for each in manifest.includes:
            path = Path(os.path.normpath(each.path))
            if tree.roots.get(path) == project.root and path not in included and not kind_of(path):
                included.add(path)
                attempt(path, partial(_read_included, tree, path, each.constrains))
    for path, reader in _commands_and_scripts(project, _own_names(project, found)):
        attempt(path, reader)
    return found


def read(tree: Tree, path: Path) -> Manifest | None:
    if path not in tree.manifests:
        tree.manifests[path] = _read_by_kind(tree, path)
    return tree.manifests[path]


def _read_by_kind(tree: Tree, path: Path) -> Manifest | None:
    """Each reader is loaded when a file needs it."""
    kind = kind_of(path)
    if kind is Kind.SETUP:
        from mcp_migrate.workspace.manifests.setup_py import read_setup

        module = tree.module(path)
        return read_setup(module) if module else None
    if kind is Kind.NOX and tree.mentions_library(path):
        from mcp_migrate.workspace.manifests.setup_py import read_noxfile

        module = tree.module(path)
        return read_noxfile(module) if module else None
    if kind is Kind.LOCK:
        from mcp_migrate.workspace.manifests.locks import read_lock

        # pixi names a package only in its URL.
        is_relevant = tree.mentions_library(path) or f"/{tree.library}-".encode() in tree.read(path)
        return read_lock(decode(path, tree.read(path))) if is_relevant else None
    if kind is Kind.INI:
        from mcp_migrate.workspace.manifests.ini import read_ini

        return read_ini(decode(path, tree.read(path)))
    if kind is Kind.CONDA:
        from mcp_migrate.workspace.manifests.conda import read_environment

        return read_environment(decode(path, tree.read(path)))
    if kind is Kind.RECIPE and tree.mentions_library(path):
        from mcp_migrate.workspace.manifests.conda import read_recipe

        return read_recipe(decode(path, tree.read(path)))
    if kind is Kind.TOML:
        return TomlManifest(decode(path, tree.read(path)))
    return _read_included(tree, path, constrains=False) if kind is Kind.REQUIREMENTS else None


def _read_included(tree: Tree, path: Path, constrains: bool) -> Manifest:
    return read_requirements(decode(path, tree.read(path)), constrains)


def _commands_and_scripts(project: Project, names: set[str]) -> Iterator[tuple[Path, Callable[[], Manifest | None]]]:
    tree = project.tree
    for module in project.modules:
        if module.path.suffix == ".ipynb":
            yield module.path, partial(_read_commands, module.file, project.root, names, is_python=False)
    for path, kind in project.manifest_kinds.items():
        if kind is Kind.COMMANDS:
            yield path, partial(_read_file_of_commands, project, path, names)
    for module in project.modules:
        text = module.file.text
        if text.startswith("#!") and tree.library in text.partition("\n")[0]:
            yield module.path, partial(_read_commands, module.file, project.root, names, is_python=True)
        if "# /// script" in text and module.tree and not module.failure:
            yield module.path, partial(read_script, module.file)


def _read_file_of_commands(project: Project, path: Path, names: set[str]) -> Manifest | None:
    tree = project.tree
    if not tree.manifests.get(path) and tree.mentions_library(path) and path not in tree.failures:
        tree.manifests[path] = _read_commands(decode(path, tree.read(path)), project.root, names, is_python=False)
    return tree.manifests.get(path)


def _read_commands(file: SourceFile, root: Path, names: set[str], is_python: bool) -> Manifest:
    from mcp_migrate.workspace.manifests.commands import read_commands

    return read_commands(file, root, names, is_python)


def _own_names(project: Project, manifests: list[Manifest]) -> set[str]:
    names = {project.root.name}
    for each in (each for each in manifests if isinstance(each, TomlManifest)):
        scripts = each.toml.get("project", "scripts")
        names |= {each.project_name, *(scripts if isinstance(scripts, dict) else ())}
    return set(map(canonical, names)) - {""}
