"""Walking a tree for the files that are the user's own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.gitignore import IgnoreFile

STAGE = ".mcp-migrate-pending"
"""Where `writing` stages its files. One that is found was left by a run that died."""
NEVER_SOURCE = {
    *(".git", ".hg", ".svn", ".tox", ".nox", ".eggs", ".pixi", ".ipynb_checkpoints", STAGE),
    *(".mypy_cache", ".pytest_cache", ".ruff_cache", "__pycache__", "__pypackages__", "node_modules", "site-packages"),
}
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
BUILD_OUTPUT = {"build", "dist"}
BUILD_FILES = {"pyproject.toml", "setup.py"}


class Interrupted(BadInput):
    """A folder in which a fix is half done."""


def repository_root(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def walk(top: Path, problems: list[BadInput]) -> Iterator[Path]:
    """Every file below `top`, less what git ignores, environments and build output. Links to folders are not followed."""
    repository = repository_root(top)
    above = [each for each in reversed(top.parents) if repository and each.is_relative_to(repository)]
    sources = [(each, each / ".gitignore") for each in above]
    sources = [(repository, repository / ".git/info/exclude"), *sources] if repository else []
    inherited = [IgnoreFile(folder, file) for folder, file in sources if file.is_file()]
    # A folder that was asked for by name is read even if the repository around it ignores it.
    pending = [(top, [] if any(_is_ignored(f"{each}/", inherited) for each in (*above[1:], top)) else inherited)]
    while pending:
        folder, ignores = pending.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
            if ".gitignore" in entries:
                ignores = [*ignores, IgnoreFile(folder, folder / ".gitignore")]
        except (OSError, BadInput) as error:
            problems.append(
                error if isinstance(error, BadInput) else BadInput(folder, error.strerror or "cannot be listed")
            )
            continue
        if folder != top and not ENVIRONMENT_MARKS.isdisjoint(entries):
            continue
        if STAGE in entries:
            problems.append(Interrupted(folder, "a fix was interrupted here; run it again to complete it"))
        for name, entry in sorted(entries.items()):
            if entry.is_dir(follow_symlinks=False):
                built = name in BUILD_OUTPUT and not BUILD_FILES.isdisjoint(entries) and not _is_package(entry.path)
                if name not in NEVER_SOURCE and not built and not _is_ignored(f"{entry.path}/", ignores):
                    pending.append((folder / name, ignores))
            elif os.path.isfile(entry) if entry.is_symlink() else entry.is_file():
                yield from () if _is_ignored(entry.path, ignores) else [folder / name]


def _is_package(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, "__init__.py"))


def _is_ignored(path: str, ignores: list[IgnoreFile]) -> bool:
    return next((verdict for each in reversed(ignores) if (verdict := each.verdict(path)) is not None), False)
