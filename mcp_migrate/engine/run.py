"""A whole run: find the projects, and hand each group of them to a job."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from mcp_migrate.contract.findings import Diagnostic, Severity
from mcp_migrate.contract.knowledge import Knowledge
from mcp_migrate.engine import workers
from mcp_migrate.engine.outcome import Change, Outcome
from mcp_migrate.text.source import BadInput
from mcp_migrate.text.syntax import MAX_NESTING
from mcp_migrate.workspace.projects import Project, find_projects, units
from mcp_migrate.workspace.settings import Settings

Job = Callable[[Knowledge, list[Project]], Outcome]
Progress = Callable[[int, int], None]
"""Told how many groups are done, and of how many."""


@dataclass
class Run:
    knowledge: Knowledge
    outcomes: list[Outcome]
    problems: list[BadInput]
    """The folders that could not be used."""

    @classmethod
    def of(cls, job: Job, knowledge: Knowledge, settings: Settings, progress: Progress | None = None) -> Run:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 2 * MAX_NESTING))
        run = cls(knowledge, outcomes=[], problems=[])
        groups = units(find_projects(settings, knowledge.package, run.problems))
        if len(groups) > 1:
            knowledge.library()  # Loaded once, before the workers fork.
        for outcome in workers.each_result(partial(job, knowledge), groups):
            run.outcomes.append(outcome)
            if progress:
                progress(len(run.outcomes), len(groups))
        return run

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
