"""The job behind `report`: take stock, then try `fix` in memory to learn what it would leave."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic, Fix
from mcp_migrate.contract.inventory import Inventory
from mcp_migrate.contract.knowledge import Knowledge
from mcp_migrate.engine import migration
from mcp_migrate.engine.analysis import Analysis
from mcp_migrate.engine.outcome import Change, Outcome, moved
from mcp_migrate.engine.todos import TODO_RULE
from mcp_migrate.workspace.config import configured_target
from mcp_migrate.workspace.projects import Project
from mcp_migrate.workspace.settings import Major


@dataclass
class ReportOutcome(Outcome):
    """Its diagnostics are what `fix` would leave, but at their places in the files as they are now."""

    inventories: dict[Path, Inventory] = field(default_factory=dict)
    pinned: list[Path] = field(default_factory=list)
    """The projects that are configured to stay on v1."""
    with_compat: list[Path] = field(default_factory=list)
    """The projects that have a compat module."""


def rehearse(knowledge: Knowledge, projects: list[Project]) -> Outcome:
    return migration.with_analysis(knowledge, projects, _rehearse)


def _rehearse(analysis: Analysis) -> ReportOutcome:
    program, take_inventory = analysis.program, analysis.analyser.knowledge.take_inventory
    inventories = {project.root: take_inventory(program, project) for project in program.projects}
    undone = [verdict.diagnostic() for verdict in analysis.verdicts if verdict.shown and not verdict.applies]
    with_compat = [project.root for project in program.projects if project.compat_paths]
    outcome = migration.fix_analysed(analysis)
    outcome.diagnostics, outcome.changes = [*undone, *_uncovered(outcome, undone)], []
    pinned = list(filter(_is_pinned, inventories))
    return ReportOutcome(**vars(outcome), inventories=inventories, pinned=pinned, with_compat=with_compat)


def _uncovered(outcome: Outcome, known: list[Diagnostic]) -> list[Diagnostic]:
    """What only shows once the fixes are made."""
    said = {(found.rule, found.path) for found in known}
    left = (found for found in outcome.diagnostics if found.fix is not Fix.SAFE and found.rule != TODO_RULE)
    backwards = [Change(path, after, before) for path, before, after in outcome.changes if before]
    return list(moved([found for found in left if (found.rule, found.path) not in said], backwards))


def _is_pinned(root: Path) -> bool:
    return configured_target(root) is Major.V1
