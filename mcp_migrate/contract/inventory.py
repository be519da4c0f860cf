"""What the rules can tell about a project besides its findings."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from mcp_migrate.workspace.projects import Origin


class Checkpoint(NamedTuple):
    """Something to look at where the project is deployed, which its code cannot show."""

    topic: str
    text: str


class Requirement(NamedTuple):
    path: Path
    text: str
    installs: Origin
    """The newest major that it admits."""


class Inventory(NamedTuple):
    counts: dict[str, int]
    features: dict[str, list[str]]
    checkpoints: list[Checkpoint]
    requirements: list[Requirement]
    exposing: list[str]
    """The public functions and classes through which a library's users meet the SDK's types."""
