"""Which files below a folder are the user's own: git says so in a repository, and pathspec elsewhere."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import BadInput, read_bytes
from mcp_migrate.workspace import git
from mcp_migrate.workspace.git import repository_root

__all__ = ["ENVIRONMENT_MARKS", "NEVER_SOURCE", "STAGE", "Interrupted", "Listing", "repository_root", "walk"]

STAGE = ".mcp-migrate-pending"
"""How the name of a folder begins in which `writing` stages its files."""
NEVER_SOURCE = {
    *(".git", ".hg", ".svn", ".tox", ".nox", ".eggs", ".pixi", ".ipynb_checkpoints"),
    *(".mypy_cache", ".pytest_cache", ".ruff_cache", "__pycache__", "__pypackages__", "node_modules", "site-packages"),
}
APPLE_DOUBLE = "._"
"""Before a file's name, for the file in which macOS keeps its attributes in an archive or on a foreign disk."""
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
BUILD_OUTPUT = {"build", "dist"}
BUILD_FILES = {"pyproject.toml", "setup.py"}
SETUPTOOLS_COPY = regex(r"(lib|bdist|temp)(\..+)?")


class Interrupted(BadInput):
    """A folder in which a fix staged its files."""


def walk(top: Path, problems: list[BadInput]) -> list[Path]:
    return Listing(top, problems).files


class Listing:
    """What lies below a folder, less environments, caches and build output."""

    def __init__(self, top: Path, problems: list[BadInput]) -> None:
        self.files: list[Path] = []
        self.links: list[Path] = []
        """To files, which are among `files` too, and to folders, which are not followed."""
        self.checkouts: list[Path] = []
        """Submodules and nested clones, which are not entered."""
        self.ignored: list[Path] = []
        """Files and folders that git ignores."""
        self._problems = problems
        self._entered: dict[tuple[Path, bool], bool] = {}
        self._repository = repository_root(top)
        if not (self._repository and git.is_checkout(self._repository) and self._ask_git(top)):
            self._scan(top, [])
        self.files = sorted((path for path in self.files if not path.name.startswith(APPLE_DOUBLE)), key=str)

    def _ask_git(self, top: Path) -> bool:
        """False if git lists nothing. So a folder that was asked for is read even if its repository ignores it."""
        try:
            entries = git.ask(top, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
            if not entries:
                return False
            ignored = git.ask(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        except git.GitFailed as failure:
            self._problems.append(failure)
            return False
        # A file with a merge conflict is listed once for each side.
        for entry in dict.fromkeys(entries):
            path = top / entry[2:]
            if self._reaches(top, path.parent, is_tracked=not entry.startswith("?")):
                self._add(path)
        for name in ignored:
            if self._reaches(top, (top / name).parent, is_tracked=False):
                self._add_ignored(top / name)
        return True

    def _reaches(self, top: Path, folder: Path, is_tracked: bool) -> bool:
        key = folder, is_tracked
        if key not in self._entered:
            self._entered[key] = folder == top or (
                self._reaches(top, folder.parent, is_tracked)
                and not folder.is_symlink()
                and self._is_source(folder, is_tracked)
            )
        return self._entered[key]

    def _add(self, path: Path) -> None:
        try:
            mode = path.lstat().st_mode
        except FileNotFoundError:  # Deleted, or left out of a sparse checkout.
            return
        except OSError as error:
            self._problems.append(BadInput(path, error.strerror or "cannot be read"))
            return
        if stat.S_ISREG(mode):
            self.files.append(path)
        elif stat.S_ISDIR(mode):
            if git.is_checkout(path) and not git.is_worktree(path) and self._is_source(path, is_tracked=True):
                self.checkouts.append(path)
        elif os.path.isfile(path):
            self.files.append(path)
            self.links.append(path)
        elif os.path.isdir(path) and self._is_source(path, is_tracked=True):
            self.links.append(path)

    def _add_ignored(self, path: Path) -> None:
        if not os.path.isdir(path) or self._is_source(path, is_tracked=False):
            self.ignored.append(path)

    def _is_source(self, folder: Path, is_tracked: bool) -> bool:
        if folder.name.startswith(STAGE):
            self._problems.append(Interrupted(folder, "a fix was interrupted here, and its project is half written"))
            return False
        if folder.name in NEVER_SOURCE or _holds(folder, ENVIRONMENT_MARKS):
            return False
        if is_tracked:
            return not (SETUPTOOLS_COPY.fullmatch(folder.name) and _is_build_output(folder.parent))
        return not _is_build_output(folder)

    def _scan(self, folder: Path, ignores: list[_IgnoreFile]) -> None:
        try:
            with os.scandir(folder) as entries:
                by_name = {entry.name: entry for entry in entries}
            if ".gitignore" in by_name and not by_name[".gitignore"].is_dir(follow_symlinks=False):
                ignores = [_IgnoreFile(folder / ".gitignore"), *ignores]
        except OSError as error:
            self._problems.append(BadInput(folder, error.strerror or "cannot be listed"))
            return
        except BadInput as failure:
            self._problems.append(failure)
            return
        for name, entry in by_name.items():
            path = folder / name
            is_folder = entry.is_dir(follow_symlinks=False)
            if _is_ignored(entry.path, is_folder, ignores):
                self._add_ignored(path)
            elif entry.is_file(follow_symlinks=False):
                self.files.append(path)
            elif not is_folder:
                self._add(path)
            elif self._is_source(path, is_tracked=False):
                self._enter(path, ignores)

    def _enter(self, folder: Path, ignores: list[_IgnoreFile]) -> None:
        if not git.is_checkout(folder):
            self._scan(folder, ignores)
        elif self._repository:
            self._add(folder)
        elif not self._ask_git(folder):
            self._scan(folder, [])


def _holds(folder: Path, names: set[str]) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in names)


def _is_build_output(folder: Path) -> bool:
    return folder.name in BUILD_OUTPUT and _holds(folder.parent, BUILD_FILES) and not _holds(folder, {"__init__.py"})


class _IgnoreFile:
    def __init__(self, path: Path) -> None:
        from pathspec import GitIgnoreSpec, PathSpec

        patterns: list[Any] = []
        for line in read_bytes(path).decode("utf-8-sig", "replace").splitlines():
            with suppress(ValueError, re.error):  # To git, a malformed pattern matches nothing.
                patterns += GitIgnoreSpec.from_lines([line]).patterns
        self._prefix = os.path.join(path.parent, "")
        self._for_files = GitIgnoreSpec(patterns)
        # GitIgnoreSpec is made for files: it would not let `!*/` take a folder back in after `*`.
        self._for_folders = PathSpec(patterns)

    def ignores(self, path: str, is_folder: bool) -> bool | None:
        """None if it does not mention the path."""
        name = path.removeprefix(self._prefix)
        if is_folder:
            return self._for_folders.check_file(f"{name}/").include
        return self._for_files.check_file(name).include


def _is_ignored(path: str, is_folder: bool, nearest_first: list[_IgnoreFile]) -> bool:
    for file in nearest_first:
        answer = file.ignores(path, is_folder)
        if answer is not None:
            return answer
    return False
