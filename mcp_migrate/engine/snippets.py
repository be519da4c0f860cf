"""A piece of code that stands inside another file, as a project of its own."""

from __future__ import annotations

from pathlib import Path

from mcp_migrate.engine.analysis import Analyser, Analysis, analyse
from mcp_migrate.workspace.projects import Origin, Project
from mcp_migrate.workspace.settings import Major
from mcp_migrate.workspace.tree import Tree


def analysed(analyser: Analyser, host: Project, holder: Path, code: str, advisory: bool) -> Analysis:
    path = holder / "example.py"
    tree = Tree({}, host.tree.library, advisory=advisory)
    tree.change(path, code.encode(errors="surrogateescape"), host.root)
    settings = host.settings._replace(written_for=None, target=Major.V2, todo=False)
    if not advisory:  # Code that runs is migrated whole, under the one rule that reports it.
        settings = settings._replace(select=())
    return analyse(analyser, [Project(host.root, [path], tree, settings)])


def following_host(host: Project, analysis: Analysis) -> Analysis:
    """A snippet without evidence of its own is written for the same SDK as its project."""
    (own,) = analysis.program.projects
    if own.origin is not Origin.UNKNOWN or host.origin not in (Origin.V1, Origin.V2):
        return analysis
    settings = own.settings._replace(written_for=Major(host.origin.value))
    return analyse(analysis.analyser, [Project(own.root, own.paths, own.tree, settings)])
