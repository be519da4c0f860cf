"""What reading a project's code says about its server."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.projects import Project, find_projects, units
from mcp_migrate.registry import knowledge
from mcp_migrate.settings import Settings


class Survey(NamedTuple):
    is_v1: bool
    serving: list[Path]
    """The modules that build a server, or import one that does."""
    runnable: list[Path]
    """Those of them that do something when run as a script."""
    objects: list[tuple[Path, str]]
    """The high-level servers that are a module's variable."""
    http_paths: list[str]


def group_at(path: Path) -> tuple[list[Project], Project] | None:
    """The project that the path belongs to, or the only one below it, with those that it migrates with."""
    groups = units(find_projects(Settings((path,)), knowledge().package, []))
    members = [(group, project) for group in groups for project in group]
    around = [each for each in members if path.is_relative_to(each[1].root)]
    if around:
        return max(around, key=lambda each: len(each[1].root.parts))
    return members[0] if len(members) == 1 else None


def survey_of(group: list[Project], project: Project) -> Survey:
    found: Survey = importlib.import_module("mcp_migrate.rules.launch").survey(group, project)
    return found
