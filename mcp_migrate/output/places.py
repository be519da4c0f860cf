"""How files and findings are named in output."""

from __future__ import annotations

import os
from collections import Counter
from functools import cache
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.discovery import repository_root


@cache
def relative(path: Path, base: Path) -> str:
    try:
        return Path(os.path.relpath(path, base)).as_posix()
    except ValueError:  # On another drive.
        return path.as_posix()


def shown(path: Path) -> str:
    """From the working directory, unless that takes a long way round."""
    name = relative(path, Path.cwd())
    return path.as_posix() if name.startswith("../../") else name


def project_name(root: Path) -> str:
    return root.name if shown(root) == "." and root.name else shown(root)


def checkout() -> Path:
    """What CI services take paths to be relative to."""
    return repository_root(Path.cwd()) or Path.cwd()


def place_of(problem: BadInput) -> str:
    return shown(problem.path) + (f":{problem.line}" if problem.line else "")


def fingerprints(diagnostics: list[Diagnostic]) -> list[str]:
    """Each is unique, and survives edits to other lines, new wording of the message and a move of the checkout."""
    from hashlib import sha256

    base = checkout()
    seen = Counter[tuple[str, ...]]()
    found = []
    for diagnostic in diagnostics:
        identity = diagnostic.rule, relative(diagnostic.path, base), " ".join(diagnostic.source.split())
        seen[identity] += 1
        found.append(sha256(ascii((*identity, seen[identity])).encode()).hexdigest()[:32])
    return found
