"""Which files make a project, and which projects have to migrate together."""

from __future__ import annotations

import os
from collections.abc import Iterable
from enum import Enum
from functools import cached_property
from pathlib import Path

from mcp_migrate.model.module import Module
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.search import TextSearch
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace import manifests
from mcp_migrate.workspace.layout import read_tree
from mcp_migrate.workspace.manifests import Kind, Manifest
from mcp_migrate.workspace.settings import Major, Settings
from mcp_migrate.workspace.tree import MARKDOWN_SUFFIXES, NOTEBOOK_SUFFIX, Tree

HISTORY = regex(r"(?i)change.?log|changes|history|release|news|migrat|upgrad")

COMPAT_MARK = "This module is written by mcp-migrate, which replaces it as a whole."


class Origin(Enum):
    """Which SDK a project is written for."""

    V1 = "v1"
    V2 = "v2"
    BOTH = "both"
    UNKNOWN = "unknown"


class Project:
    def __init__(self, root: Path, paths: list[Path], tree: Tree, settings: Settings) -> None:
        self.root, self.paths, self.tree, self.settings = root, paths, tree, settings
        self.origin, self.is_ported = Origin.UNKNOWN, False

    def reloaded(self, added: Iterable[Path] = ()) -> Project:
        """The same project as the tree now has it."""
        paths = [path for path in (*self.paths, *added) if path in self.tree.roots]
        return Project(self.root, paths, self.tree, self.settings)

    @cached_property
    def python_paths(self) -> list[Path]:
        return [path for path in self.paths if self.tree.is_python(path)]

    @cached_property
    def notebooks(self) -> list[Path]:
        return [path for path in self.paths if path.name.endswith(NOTEBOOK_SUFFIX)]

    @cached_property
    def documents(self) -> list[Path]:
        """The Markdown files that import the library, less those that tell of the past and those that are not ours."""
        found = []
        for path in self.paths:
            if not path.name.endswith(MARKDOWN_SUFFIXES) or path in self.tree.read_only:
                continue
            if not self.tree.mentions_library(path) or path in self.tree.failures:
                continue
            if not HISTORY.search(path.relative_to(self.root).as_posix()):
                found.append(path)
        return found

    @cached_property
    def modules(self) -> list[Module]:
        paths = list(self.python_paths)
        for notebook in filter(self.tree.mentions_library, self.notebooks):
            paths += [notebook, *self.tree.written_by(notebook)]
        return [module for module in map(self.tree.module, paths) if module]

    @cached_property
    def workspaces(self) -> list[Path]:
        """The roots of the uv workspaces that it is a member of."""
        return [folder for folder in self.root.parents if manifests.is_workspace_of(folder, self.root)]

    @cached_property
    def manifest_kinds(self) -> dict[Path, Kind]:
        """Outermost first."""
        kinds = {path: kind for path in self.paths if (kind := manifests.kind_of(path))}
        return dict(sorted(kinds.items(), key=lambda item: len(item[0].parts)))

    @cached_property
    def manifests(self) -> list[Manifest]:
        from mcp_migrate.workspace.manifests.reading import read_all

        return read_all(self)

    @cached_property
    def mentions_library(self) -> bool:
        paths = (*self.python_paths, *self.manifest_kinds, *self.notebooks)
        return any(map(self.tree.mentions_library, paths)) or bool(self.documents)

    @cached_property
    def target(self) -> Major:
        """The SDK that the project is to end up on."""
        from mcp_migrate.workspace.config import configured_target

        default = Major.BOTH if self.compat_paths else Major.V2
        return self.settings.target or configured_target(self.root) or default

    @cached_property
    def compat_paths(self) -> list[Path]:
        """The modules that `fix --target both` wrote."""
        named = [path for path in self.paths if path.name == f"_{self.tree.library}_compat.py"]
        return [path for path in named if COMPAT_MARK in self.tree.text(path)]

    @property
    def came_from_v1(self) -> bool:
        """Whether it is written for v1, or was when this run began."""
        return self.origin is Origin.V1 or self.is_ported

    @property
    def line_length(self) -> int | None:
        return next((manifest.line_length for manifest in self.manifests if manifest.line_length), None)

    @property
    def is_built(self) -> bool:
        """Whether it is installed from a wheel, which may leave out a new top-level module."""
        return any(manifest.builds and manifest.file.path.parent == self.root for manifest in self.manifests)


def find_projects(settings: Settings, library: str, problems: list[BadInput]) -> list[Project]:
    tree = read_tree(settings.paths, library, problems)
    # A link that was named stands for its file.
    targets = [path.resolve() for path in settings.paths if path.is_symlink() and path.resolve() in tree.roots]
    settings = settings._replace(paths=(*settings.paths, *targets))
    members: dict[Path, list[Path]] = {}
    for path, root in tree.roots.items():
        members.setdefault(root, []).append(path)
    return [Project(root, members[root], tree, settings) for root in sorted(members)]


def units(projects: list[Project]) -> list[list[Project]]:
    """The projects that mention the library, grouped where they share a workspace or run one another's code."""
    relevant = {project.root: project for project in projects if project.mentions_library}
    if len(relevant) < 2:
        return [[project] for project in relevant.values()]
    tied = {root: {root} for root in relevant}
    for project in relevant.values():
        siblings = [relevant[root] for root in _imported_roots(project) if root in relevant and root != project.root]
        partners = [sibling.root for sibling in siblings if not _comes_from_index(sibling, project)]
        for partner in (*project.workspaces, *partners):
            merged = tied[project.root] | tied.get(partner, {partner})
            tied.update(dict.fromkeys(merged, merged))
    groups = {min(tied[root]): sorted(tied[root] & relevant.keys()) for root in relevant}
    return [[relevant[root] for root in roots] for roots in groups.values()]


def _imported_roots(project: Project) -> set[Path]:
    tree = project.tree
    importers: dict[str, Path] = {}
    for path in project.python_paths:
        for line in TextSearch(tree.text(path)).import_lines:
            importers.update(dict.fromkeys(line.absolute_modules, path))
    files = (tree.imports.file_of(path, project.root, name) for name, path in importers.items())
    return {tree.roots[file] for file in files if file}


def _comes_from_index(sibling: Project, user: Project) -> bool:
    """Whether `user` installs a published release of it, and so does not run the code in this checkout."""
    if user.root.is_relative_to(sibling.root):  # Such as its examples, which are run against the checkout.
        return False
    names = {manifest.project_name for manifest in sibling.manifests}
    is_declared = False
    for manifest in user.manifests:
        if any(Path(os.path.normpath(include.path)).parent == sibling.root for include in manifest.includes):
            return False
        for declaration in manifest.declarations:
            if declaration.name in names and declaration.source:
                return False
            is_declared = is_declared or declaration.name in names
    return is_declared
