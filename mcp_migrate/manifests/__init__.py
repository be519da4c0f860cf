"""Files that declare dependencies."""

from __future__ import annotations

import re
from pathlib import Path

from mcp_migrate.manifests.base import Declaration, Manifest
from mcp_migrate.manifests.pyproject import Pyproject
from mcp_migrate.manifests.requirements import RequirementsFile

__all__ = ["Declaration", "Manifest", "is_manifest", "is_project_root", "is_workspace_of", "read"]

FORMATS: list[type[Manifest]] = [Pyproject, RequirementsFile]


def is_manifest(path: Path) -> bool:
    return any(each.handles(path) for each in FORMATS)


def read(path: Path, data: bytes) -> Manifest:
    return next(each for each in FORMATS if each.handles(path))(path, data)


def _contains(path: Path, pattern: bytes) -> bool:
    try:
        return bool(re.search(pattern, path.read_bytes(), re.MULTILINE))
    except OSError:
        return False


def is_project_root(folder: Path) -> bool:
    declares = _contains(folder / "pyproject.toml", rb"^\W*?\[\s*(project|tool\.poetry)\s*[].]")
    return declares or _contains(folder / "setup.py", rb"^\s*(setuptools\.)?setup\(")


def is_workspace_of(folder: Path, member: Path) -> bool:
    path = folder / "pyproject.toml"
    return _contains(path, rb"^\[tool\.uv\.workspace\]") and Pyproject(path, path.read_bytes()).has_member(member)
