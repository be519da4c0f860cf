"""What is shown of a finished run. Every format reads it from here."""

from __future__ import annotations

from functools import cached_property

from mcp_migrate.contract.findings import Diagnostic, Fix, Severity
from mcp_migrate.engine.locks import Step, steps_of
from mcp_migrate.engine.outcome import Outcome
from mcp_migrate.engine.run import Run
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.settings import Major

UNFIXABLE = {Severity.ERROR: "needs a person", Severity.WARNING: "no automatic fix", Severity.NOTE: "for information"}


class View:
    def __init__(self, run: Run, *, verbose: bool = False, fixing: bool = False) -> None:
        self.run = run
        self.verbose = verbose
        self.fixing = fixing
        self.origins = {root: origin for outcome in run.outcomes for root, origin in outcome.origins.items()}
        self.targets = {root: target for outcome in run.outcomes for root, target in outcome.targets.items()}
        self.fixed = [diagnostic for outcome in run.outcomes for diagnostic in outcome.fixed]
        self.bugs = [bug for outcome in run.outcomes for bug in outcome.bugs]

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """Those that count, in order."""
        return _in_order([found for outcome in self.run.outcomes for found in self.of_group(outcome)])

    def of_group(self, outcome: Outcome) -> list[Diagnostic]:
        found = []
        for diagnostic in outcome.diagnostics:
            if self.fixing and diagnostic.next_step:
                continue
            is_announced = diagnostic.announced and bool(outcome.changes)
            if self.verbose or is_announced or diagnostic.severity is not Severity.NOTE:
                found.append(diagnostic)
        return found

    @cached_property
    def listed(self) -> list[Diagnostic]:
        """Those that a person is shown one by one. After `fix`, the summary stands for the rest."""
        if self.verbose or not self.fixing:
            return self.diagnostics
        found = []
        for outcome in self.run.outcomes:
            for diagnostic in self.of_group(outcome):
                is_waiting = outcome.is_held and not diagnostic.blocks
                if not (is_waiting or diagnostic.path in outcome.read_only or diagnostic.severity is Severity.NOTE):
                    found.append(diagnostic)
        return _in_order(found)

    @cached_property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.is_error]

    @cached_property
    def warnings(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity is Severity.WARNING]

    @property
    def is_unfinished(self) -> bool:
        """Whether `fix` leaves a project where it cannot stay, although no error may be listed."""
        if not self.fixing:
            return False
        return any(outcome.is_half_way or outcome.undeclared or outcome.is_held for outcome in self.run.outcomes)

    @cached_property
    def next_steps(self) -> list[Step]:
        return steps_of(self.run) if self.fixing else []

    @cached_property
    def failures(self) -> list[BadInput]:
        failures = [failure for outcome in self.run.outcomes for failure in outcome.failures]
        return _distinct([*self.run.problems, *self.run.failed_steps, *failures])

    @cached_property
    def skipped(self) -> list[BadInput]:
        return _distinct([failure for outcome in self.run.outcomes for failure in outcome.skipped])

    @property
    def stays_on_v1(self) -> bool:
        return set(self.targets.values()) == {Major.V1}


def _in_order(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    return sorted(diagnostics, key=lambda diagnostic: diagnostic.order)


def _distinct(problems: list[BadInput]) -> list[BadInput]:
    found = {(problem.path, problem.line or 0, problem.cause): problem for problem in problems}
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
