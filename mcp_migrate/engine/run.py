"""A whole run: find the projects, and hand each group of them to a job."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic
from mcp_migrate.contract.knowledge import Knowledge
from mcp_migrate.engine import workers
from mcp_migrate.engine.outcome import Change, Outcome
from mcp_migrate.text.source import BadInput
from mcp_migrate.text.syntax import MAX_NESTING
from mcp_migrate.workspace.discovery import Interrupted
from mcp_migrate.workspace.git import GitFailed
from mcp_migrate.workspace.projects import Project, find_projects, units
from mcp_migrate.workspace.settings import Settings

Job = Callable[[Knowledge, list[Project]], Outcome]
Progress = Callable[[int, int], None]
"""Told how many groups are done, and of how many."""


@dataclass(eq=False, repr=False)
class Run:
    """The outcomes of all groups, and what went wrong outside them."""

    knowledge: Knowledge
    outcomes: list[Outcome] = field(default_factory=list)
    problems: list[BadInput] = field(default_factory=list)
    """The folders that could not be used."""
    git_failures: list[BadInput] = field(default_factory=list)
    """The repositories whose files were found without git."""
    stages: list[Path] = field(default_factory=list)
    """The folders in which other runs have staged files."""
    failed_steps: list[BadInput] = field(default_factory=list)
    """The locks that could not be refreshed."""

    @classmethod
    def of(cls, job: Job, knowledge: Knowledge, settings: Settings, progress: Progress | None = None) -> Run:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 2 * MAX_NESTING))
        run = cls(knowledge)
        problems: list[BadInput] = []
        groups = units(find_projects(settings, knowledge.package, problems))
        for problem in problems:
            run._note(problem)
        if len(groups) > 1:
            knowledge.library()  # Loaded once, before the workers fork.
        for outcome in workers.each_result(partial(job, knowledge), groups):
            run.outcomes.append(outcome)
            if progress:
                progress(len(run.outcomes), len(groups))
        return run

    def _note(self, problem: BadInput) -> None:
        if isinstance(problem, GitFailed):
            self.git_failures.append(problem)
        elif not isinstance(problem, Interrupted):
            self.problems.append(problem)
        elif problem.path not in self.stages:
            from mcp_migrate.engine.writing import waiting_in

            self.stages.append(problem.path)
            try:
                if waiting_in(problem.path):
                    self.problems.append(problem)
            except BadInput as failure:
                self.problems.append(failure)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        found = [diagnostic for outcome in self.outcomes for diagnostic in outcome.diagnostics]
        return sorted(found, key=lambda diagnostic: diagnostic.order)

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.is_error]

    @property
    def changes(self) -> list[Change]:
        return [change for outcome in self.outcomes for change in outcome.changes]

    @property
    def failed(self) -> bool:
        """Whether part of the job could not be done."""
        if self.problems or self.failed_steps:
            return True
        return any(outcome.failures or outcome.bugs for outcome in self.outcomes)
