"""From the paths given to the files of the projects around them, and the root that each belongs to."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.text.search import TextSearch
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace import manifests
from mcp_migrate.workspace.discovery import Listing, repository_root
from mcp_migrate.workspace.tree import PYTHON_SUFFIXES, Tree


def read_tree(paths: tuple[Path, ...], library: str, problems: list[BadInput]) -> Tree:
    tops = {_top_of(path) for path in paths}
    tree = Tree({}, library)
    tree.named = set(paths)
    for top in sorted(tops):
        if tops.isdisjoint(top.parents):
            _add_files(tree, top, problems)
    return tree


def _add_files(tree: Tree, top: Path, problems: list[BadInput]) -> None:
    if not top.is_dir():
        if top.is_symlink():
            tree.read_only[top] = f"{top.name} is a link that leaves the project"
        tree.roots.update(_assign_roots(top.parent, [top]))
        return
    listing = Listing(top, problems)
    files = dict.fromkeys(listing.files)
    links, checkouts = set(listing.links), set(listing.checkouts)
    for path in sorted(tree.named):
        if path == top or path in files or not path.is_relative_to(top):
            continue
        if path.is_file():
            files[path] = None
            if path.is_symlink():
                links.add(path)
        elif not any(path in file.parents for file in files):
            named = Listing(path, problems)
            files.update(dict.fromkeys(named.files))
            links.update(named.links)
            checkouts.update(named.checkouts)

    def borrow(place: Path, reason: str) -> None:
        for file in _files_at(place):
            if file not in files and not (file.is_symlink() and file.resolve() in files):
                files[file] = None
                tree.read_only[file] = reason

    for link in sorted(links):
        files.pop(link, None)
        if _leads_elsewhere(link, top, files):
            borrow(link, f"{link.name} is a link that leaves the project")
    for checkout in sorted(checkouts):
        borrow(checkout, f"{checkout.name} is another checkout, which has to be migrated on its own")
    for place in listing.ignored:
        if _is_imported(place, top, files, tree) or _is_all_the_code(place, files):
            borrow(place, f"git ignores {place.name}; name it on the command line to migrate it")
    tree.roots.update(_assign_roots(top, list(files)))


def _files_at(place: Path) -> list[Path]:
    """A folder's files under the name that the project knows them by, with those of its own submodules."""
    if not place.is_dir():
        return [place]
    real = place.resolve()
    listing = Listing(real, [])
    nested = [file for checkout in listing.checkouts for file in _files_at(checkout)]
    return [place / file.relative_to(real) for file in (*listing.files, *nested)]


def _leads_elsewhere(link: Path, top: Path, files: dict[Path, None]) -> bool:
    """If not, what it leads to is handled under its real name."""
    target = link.resolve()
    if top.is_relative_to(target) or target in files:
        return False
    return not (target.is_dir() and any(target in file.parents for file in files))


def _is_imported(place: Path, top: Path, files: dict[Path, None], tree: Tree) -> bool:
    """Whether the project around a module or package has an import with its name."""
    name = place.name.removesuffix(".py")
    if not name.isidentifier() or not (place.suffix == ".py" or any(place.glob("*.py"))):
        return False
    root = next(folder for folder in place.parents if folder == top or manifests.is_project_root(folder))
    for file in _python_files_in(root, files):
        text = tree.text(file)
        if name in text and name in TextSearch(text).imported_words:
            return True
    return False


def _is_all_the_code(place: Path, files: dict[Path, None]) -> bool:
    """Whether it is the source folder of a project in which no other Python file is listed."""
    is_source = place.name == "src" or os.path.isfile(place / "__init__.py")
    if not is_source or not manifests.is_project_root(place.parent):
        return False
    return not any(_python_files_in(place.parent, files))


def _python_files_in(folder: Path, files: dict[Path, None]) -> Iterator[Path]:
    prefix = os.path.join(folder, "")
    return (file for file in files if file.name.endswith(PYTHON_SUFFIXES) and str(file).startswith(prefix))


def _top_of(path: Path) -> Path:
    """The folder to walk so that the whole project around `path` is seen. A lone script stands for itself."""
    start = path if path.is_dir() else path.parent
    repository = repository_root(start)
    folders = [folder for folder in (start, *start.parents) if not repository or folder.is_relative_to(repository)]
    for index, root in enumerate(folders):
        if manifests.is_project_root(root):
            workspaces = (folder for folder in folders[index + 1 :] if manifests.is_workspace_of(folder, root))
            return next(workspaces, root)
    if not repository:
        folders = [start]
    for folder in folders:
        if any(map(manifests.is_manifest, folder.glob("*"))):
            return folder
    return path


def _assign_roots(top: Path, files: list[Path]) -> dict[Path, Path]:
    holders = {path.parent for path in files if manifests.is_manifest(path)}
    roots = set(filter(manifests.is_project_root, holders))
    for folder in sorted(holders - roots, key=lambda holder: len(holder.parts)):
        owner = folder.parent if folder.name == "requirements" and folder != top else folder
        if roots.isdisjoint((owner, *owner.parents)):
            roots.add(owner)
    nearest: dict[Path, Path] = {top: top, **{root: root for root in roots}}

    def root_of(folder: Path) -> Path:
        if folder not in nearest:
            nearest[folder] = root_of(folder.parent)
        return nearest[folder]

    return {path: root_of(path.parent) for path in files}
