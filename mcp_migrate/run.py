"""A whole run: find the projects, and hand each group of them to a job."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from mcp_migrate import workers
from mcp_migrate.findings import Diagnostic, Severity
from mcp_migrate.outcome import Change, Outcome
from mcp_migrate.projects import Project, find_projects, units
from mcp_migrate.registry import knowledge
from mcp_migrate.settings import Settings
from mcp_migrate.source import BadInput
from mcp_migrate.syntax import MAX_NESTING

T = TypeVar("T")
Progress = Callable[[int, int], None]
"""Told how many groups are done, and of how many."""


def for_each_unit(
    job: Callable[[list[Project]], T], settings: Settings, problems: list[BadInput], progress: Progress | None = None
) -> list[T]:
    """`problems` collects the folders that could not be used."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 2 * MAX_NESTING))
    projects = find_projects(settings, knowledge().package, problems)
    groups = units(projects)
    results = []
    for result in workers.each_result(job, groups):
        results.append(result)
        if progress:
            progress(len(results), len(groups))
    return results


@dataclass
class Run:
    outcomes: list[Outcome]
    problems: list[BadInput]

    @classmethod
    def of(cls, job: Callable[[list[Project]], Outcome], settings: Settings, progress: Progress | None = None) -> Run:
        problems: list[BadInput] = []
        return cls(for_each_unit(job, settings, problems, progress), problems)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return sorted((each for outcome in self.outcomes for each in outcome.diagnostics), key=lambda each: each.order)

    @property
    def errors(self) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.severity is Severity.ERROR]

    @property
    def changes(self) -> list[Change]:
        return [each for outcome in self.outcomes for each in outcome.changes]

    @property
    def failed(self) -> bool:
        """Whether part of the job could not be done."""
        return bool(self.problems) or any(outcome.failures or outcome.bugs for outcome in self.outcomes)
