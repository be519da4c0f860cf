"""How to undo what `fix` wrote."""

from __future__ import annotations

import tempfile
from pathlib import Path

from mcp_migrate.engine.outcome import Change
from mcp_migrate.output.commands import for_shell
from mcp_migrate.output.patch import base_for, patch
from mcp_migrate.output.places import shown
from mcp_migrate.workspace import git


def stash_would_undo(paths: list[Path]) -> bool:
    """To be asked before these files are written."""
    repository = git.repository_root(Path.cwd())
    return bool(repository and git.stash_restores(repository, paths))


def saved_undo(changes: list[Change]) -> str:
    """Save the changes as a patch, and give the command that reverses it. Empty if it cannot be saved."""
    base = base_for(changes)
    try:
        with tempfile.NamedTemporaryFile(prefix="mcp-migrate-", suffix=".patch", delete=False) as file:
            file.write(patch(changes, base))
    except OSError:
        return ""
    elsewhere = [] if base == Path.cwd() else ["-C", shown(base)]
    return for_shell(["git", *elsewhere, "apply", "-R", "--whitespace=nowarn", file.name])
