"""Asking git about a checkout. Nothing here writes to it."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from mcp_migrate.text.source import BadInput

# git sets these for a hook. They would make it answer for the hook's repository, wherever we ask.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class GitFailed(BadInput):
    """git is not installed, or refuses the repository."""


def repository_root(folder: Path) -> Path | None:
    for candidate in (folder, *folder.parents):
        if os.path.exists(os.path.join(candidate, ".git")):
            return candidate
    return None


def is_checkout(folder: Path) -> bool:
    marker = os.path.join(folder, ".git")
    return os.path.isfile(marker) or os.path.isfile(os.path.join(marker, "HEAD"))


def is_worktree(folder: Path) -> bool:
    """Whether it is a further checkout of a repository, made by `git worktree add`."""
    try:
        pointer = (folder / ".git").read_bytes()
    except OSError:
        return False
    return Path(os.fsdecode(pointer.strip())).parent.name == "worktrees"


def ask(folder: Path, *arguments: str) -> list[str]:
    """The entries that a command prints, given `-z`."""
    environment = {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}
    # A file system monitor is a program that the repository names.
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise GitFailed(folder, f"git cannot be run ({error.strerror})") from error
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").partition("\n")[0]
        raise GitFailed(folder, f"git failed ({complaint})")
    return os.fsdecode(done.stdout).split("\0")[:-1]


def stash_restores(repository: Path, paths: list[Path]) -> bool:
    """Whether `git stash` would undo a change to these files, and take nothing else with it."""
    try:
        if ask(repository, "status", "-z", "--untracked-files=no"):
            return False
        entries = ask(repository, "ls-files", "-z", "-v")
    except GitFailed:
        return False
    # Any other tag means that git was told to overlook changes to the file.
    tracked = {repository / entry[2:] for entry in entries if entry.startswith("H")}
    return tracked.issuperset(paths)
