"""A finished run as every format sees it."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic, Fix, Severity
from mcp_migrate.engine.outcome import Outcome
from mcp_migrate.engine.run import Run
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.settings import Major

UNFIXABLE = {Severity.ERROR: "needs a person", Severity.WARNING: "no automatic fix", Severity.NOTE: "for information"}


class Result:
    def __init__(self, run: Run, verbose: bool = False, fixing: bool = False) -> None:
        self.run, self.verbose, self.fixing = run, verbose, fixing
        self.origins = {root: origin for each in run.outcomes for root, origin in each.origins.items()}
        self.targets = {root: target for each in run.outcomes for root, target in each.targets.items()}
        self.fixed = [each for outcome in run.outcomes for each in outcome.fixed]
        self.bugs = [bug for outcome in run.outcomes for bug in outcome.bugs]

    @cached_property
    def findings(self) -> list[Diagnostic]:
        """What is listed, in order."""
        found = (each for outcome in self.run.outcomes for each in outcome.diagnostics if self._lists(each, outcome))
        return sorted(found, key=lambda each: each.order)

    def _lists(self, diagnostic: Diagnostic, outcome: Outcome) -> bool:
        if self.fixing and diagnostic.next_step:
            return False
        announced = bool(outcome.changes) and diagnostic.announced
        return self.verbose or announced or diagnostic.severity is not Severity.NOTE

    @cached_property
    def errors(self) -> list[Diagnostic]:
        return [each for each in self.findings if each.is_error]

    @cached_property
    def warnings(self) -> list[Diagnostic]:
        return [each for each in self.findings if each.severity is Severity.WARNING]

    @cached_property
    def next_steps(self) -> list[tuple[str, Path]]:
        """The commands to run after `fix`, each with the folder of the file that it settles."""
        steps = ((each.next_step, each.path.parent) for each in self.run.diagnostics if each.next_step)
        return list(dict.fromkeys(steps)) if self.fixing else []

    @cached_property
    def failures(self) -> list[BadInput]:
        return _distinct([*self.run.problems, *(each for outcome in self.run.outcomes for each in outcome.failures)])

    @cached_property
    def skipped(self) -> list[BadInput]:
        return _distinct([each for outcome in self.run.outcomes for each in outcome.skipped])

    @property
    def stays_on_v1(self) -> bool:
        return set(self.targets.values()) == {Major.V1}


def _distinct(problems: list[BadInput]) -> list[BadInput]:
    found = {(each.path, each.line or 0, each.cause): each for each in problems}
    return [found[key] for key in sorted(found)]


def remedy(diagnostic: Diagnostic) -> str:
    """Whether it is fixable, in words."""
    if diagnostic.fix is Fix.WITHHELD:
        return f"fix withheld: {diagnostic.withheld_because}"
    if diagnostic.fix is not Fix.NONE:
        return "fixable" if diagnostic.fix is Fix.SAFE else "fixable with --unsafe-fixes"
    if diagnostic.next_step:
        return "settled by a command"
    return UNFIXABLE[diagnostic.severity]


def in_full(diagnostic: Diagnostic) -> str:
    return f"{diagnostic.message} {diagnostic.advice} ({remedy(diagnostic)})"
