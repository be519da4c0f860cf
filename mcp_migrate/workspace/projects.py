"""Which files make a project, and which projects have to migrate together."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from functools import cached_property
from pathlib import Path

from mcp_migrate.model.module import Module
from mcp_migrate.text.search import TextSearch
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace import manifests
from mcp_migrate.workspace.discovery import repository_root, walk
from mcp_migrate.workspace.manifests import Kind, Manifest
from mcp_migrate.workspace.settings import Major, Settings
from mcp_migrate.workspace.tree import MARKDOWN_SUFFIXES, NOTEBOOK_SUFFIX, PYTHON_SUFFIXES, Tree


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
        return Project(self.root, [*self.paths, *added], self.tree, self.settings)

    @cached_property
    def python_paths(self) -> list[Path]:
        return [path for path in self.paths if path.name.endswith(PYTHON_SUFFIXES)]

    @cached_property
    def notebooks(self) -> list[Path]:
        return [path for path in self.paths if path.name.endswith(NOTEBOOK_SUFFIX)]

    @cached_property
    def documents(self) -> list[Path]:
        """The Markdown files that import the library."""
        named = (path for path in self.paths if path.name.endswith(MARKDOWN_SUFFIXES))
        return [path for path in named if self.tree.mentions_library(path) and path not in self.tree.failures]

    @cached_property
    def modules(self) -> list[Module]:
        notebooks = filter(self.tree.mentions_library, self.notebooks)
        return [module for path in (*self.python_paths, *notebooks) if (module := self.tree.module(path))]

    @cached_property
    def manifest_kinds(self) -> dict[Path, Kind]:
        """Outermost first."""
        kinds = {path: kind for path in self.paths if (kind := manifests.kind_of(path))}
        return dict(sorted(kinds.items(), key=lambda each: len(each[0].parts)))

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

        return self.settings.target or configured_target(self.root) or Major.V2

    @property
    def came_from_v1(self) -> bool:
        """Whether it is written for v1, or was when this run began."""
        return self.origin is Origin.V1 or self.is_ported

    @property
    def line_length(self) -> int | None:
        return next((each.line_length for each in self.manifests if each.line_length), None)

    @property
    def is_built(self) -> bool:
        """Whether it is installed from a wheel, which may leave out a new top-level module."""
        return any(each.builds and each.file.path.parent == self.root for each in self.manifests)


def find_projects(settings: Settings, library: str, problems: list[BadInput]) -> list[Project]:
    tops = {_top_of(path) for path in settings.paths}
    tops -= {top for top in tops if not tops.isdisjoint(top.parents)}
    roots: dict[Path, Path] = {}
    for top in sorted(tops):
        named = [path for path in settings.paths if path.is_relative_to(top)]
        files = dict.fromkeys(walk(top, problems) if top.is_dir() else ())
        for path in named:
            if path.is_file() or not any(path in each.parents for each in files):
                files.update(dict.fromkeys([path] if path.is_file() else walk(path, problems)))
        roots.update(
            _assign_roots(top if top.is_dir() else top.parent, [each for each in files if not _is_twin(each, top)])
        )
    tree = Tree(roots, library)
    members: dict[Path, list[Path]] = {}
    for path, root in roots.items():
        members.setdefault(root, []).append(path)
    return [Project(root, members[root], tree, settings) for root in sorted(members)]


def _is_twin(path: Path, top: Path) -> bool:
    """A link to a file of the same tree, which is handled under its real name."""
    return path.is_symlink() and path.resolve().is_relative_to(top)


def _top_of(path: Path) -> Path:
    """The folder to walk so that the whole project around `path` is seen. A lone script stands for itself."""
    start = path if path.is_dir() else path.parent
    limit = repository_root(start)
    folders = [each for each in (start, *start.parents) if not limit or each.is_relative_to(limit)]
    root = next(filter(manifests.is_project_root, folders), None)
    if root:
        return next((each for each in folders if root in each.parents and manifests.is_workspace_of(each, root)), root)
    declaring = (
        each for each in (folders if limit else folders[:1]) if any(map(manifests.is_manifest, each.glob("*")))
    )
    return next(declaring, path)


def _assign_roots(top: Path, files: list[Path]) -> dict[Path, Path]:
    holders = {path.parent for path in files if manifests.is_manifest(path)}
    roots = set(filter(manifests.is_project_root, holders))
    for folder in sorted(holders - roots, key=lambda each: len(each.parts)):
        owner = folder.parent if folder.name == "requirements" and folder != top else folder
        if roots.isdisjoint((owner, *owner.parents)):
            roots.add(owner)
    nearest: dict[Path, Path] = {top: top, **{root: root for root in roots}}

    def root_of(folder: Path) -> Path:
        if folder not in nearest:
            nearest[folder] = root_of(folder.parent)
        return nearest[folder]

    return {path: root_of(path.parent) for path in files}


def units(projects: list[Project]) -> list[list[Project]]:
    """The projects that mention the library, grouped where they share a workspace or import one another."""
    relevant = {project.root: project for project in projects if project.mentions_library}
    groups = {root: [project] for root, project in relevant.items()}
    for project in relevant.values() if len(relevant) > 1 else ():
        workspaces = [each for each in project.root.parents if manifests.is_workspace_of(each, project.root)]
        for other in [*workspaces, *_imported_roots(project)]:
            if (other in relevant or other in workspaces) and groups.setdefault(other, []) is not groups[project.root]:
                merged = [*groups[other], *groups[project.root]]
                groups.update(dict.fromkeys([other, *(each.root for each in merged)], merged))
    unique = {id(group): group for root, group in groups.items() if root in relevant}
    return [sorted(group, key=lambda each: each.root) for group in unique.values()]


def _imported_roots(project: Project) -> set[Path]:
    tree, found = project.tree, set()
    importers: dict[str, Path] = {}
    for path in project.python_paths:
        with suppress(BadInput):  # Named when the project is analysed.
            lines = TextSearch(tree.read(path).decode("utf-8-sig", "replace")).import_lines
            importers.update((name, path) for line in lines for name in line.absolute_modules)
    for name, path in importers.items():
        if file := tree.imports.file_of(path, project.root, name):
            found.add(tree.roots[file])
    return found
