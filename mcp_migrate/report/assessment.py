"""Advice for each project: does it break today, and what should its team do."""

from __future__ import annotations

import os
from collections import Counter
from enum import Enum
from functools import cached_property
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic, Fix, Severity
from mcp_migrate.engine.run import Run
from mcp_migrate.output.commands import command_line, requoted, yield_to_both
from mcp_migrate.output.places import project_name, relative
from mcp_migrate.output.stream import counted, listed
from mcp_migrate.report.rehearsal import ReportOutcome
from mcp_migrate.workspace.projects import Origin

NAMES_SHOWN = 3


class Advice(Enum):
    MIGRATE = "migrate now"
    STEPS = "migrate with manual steps"
    BOTH = "support both majors"
    PIN = "pin and wait"
    FINISH = "finish the port"
    DONE = "nothing to do"
    UNCLEAR = "cannot tell yet"


def code(text: str) -> str:
    """Users' text as a code span, which it cannot end."""
    return "`{}`".format(text.replace("`", "\\x60"))


def assess(run: Run) -> list[Assessment]:
    found = []
    for outcome in run.outcomes:
        if isinstance(outcome, ReportOutcome):
            found += [Assessment(outcome, root, run.knowledge.package) for root in outcome.origins]
    return sorted(found, key=lambda assessment: assessment.root)


class Assessment:
    def __init__(self, outcome: ReportOutcome, root: Path, package: str) -> None:
        self.outcome = outcome
        self.root = root
        self.package = package
        self.name = project_name(root)
        self.origin = outcome.origins[root]
        self.has_compat = root in outcome.with_compat
        self.inventory = outcome.inventories[root]
        self.pinned = root in outcome.pinned
        self.blockers = [diagnostic for diagnostic in outcome.diagnostics if diagnostic.blocks]
        """Also those of the projects that it has to move with."""
        self.automatic = [diagnostic for diagnostic in outcome.fixed if diagnostic.project == root]
        self.commands: list[str] = []
        self.manual: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self.notes: list[Diagnostic] = []
        for diagnostic in sorted(outcome.diagnostics, key=lambda diagnostic: diagnostic.order):
            if diagnostic.project == root and not diagnostic.blocks:
                self._file(diagnostic)

    def _file(self, left: Diagnostic) -> None:
        if left.fix is Fix.WITHHELD and self.blockers:
            self.automatic.append(left)
        elif left.next_step:
            if left.next_step not in self.commands:
                self.commands.append(left.next_step)
        elif left.severity is Severity.ERROR:
            self.manual.append(left)
        elif left.severity is Severity.WARNING:
            self.warnings.append(left)
        else:
            self.notes.append(left)

    @property
    def automatic_by_rule(self) -> dict[str, int]:
        return dict(sorted(Counter(diagnostic.rule for diagnostic in self.automatic).items()))

    @cached_property
    def fresh_install(self) -> tuple[bool | None, str]:
        """Whether an install from the requirements, without a lock file, breaks it today, and why."""
        requirements = self.inventory.requirements
        if self.origin is Origin.BOTH or self.has_compat:
            return False, "the code supports both majors."
        if self.blockers and self.origin is not Origin.V2:
            return False, f"another dependency holds `{self.package}` below 2."
        if not requirements:
            return None, f"nothing here declares `{self.package}`."
        wrong = [requirement for requirement in requirements if requirement.installs is not self.origin]
        first = (wrong or requirements)[0]
        installs = f"{code(first.text)} in {code(relative(first.path, self.root))} installs {first.installs.value}"
        if self.origin is Origin.UNKNOWN:
            return None, f"{installs}, and nothing shows which SDK the code needs."
        if wrong and len(wrong) < len(requirements):
            return (
                None,
                f"{installs} unless it is installed together with one of the other requirements on `{self.package}`.",
            )
        if wrong:
            return True, f"{installs}, and the code is written for {self.origin.value}."
        declaring = {requirement.path for requirement in requirements}
        errors = [found for found in self.outcome.found if found.project == self.root and _is_fault(found, declaring)]
        if errors and self.origin is Origin.V2:
            return True, f"{installs}, where the code has {counted(len(errors), 'error')}."
        return False, f"{installs}."

    @cached_property
    def advice(self) -> Advice:
        if self.outcome.failures or self.outcome.bugs:
            return Advice.UNCLEAR
        if self.blockers and self.has_compat:
            return Advice.DONE
        if self.blockers:
            return Advice.BOTH if yield_to_both(self.blockers) else Advice.PIN
        if self.outcome.undecided:
            return Advice.UNCLEAR
        if not (self.automatic or self.manual or self.commands):
            return Advice.DONE
        if self.origin is Origin.V2:
            return Advice.FINISH
        if self.inventory.exposing and self.origin is Origin.V1 and not self.has_compat:
            return Advice.BOTH
        return Advice.STEPS if self.manual else Advice.MIGRATE

    @cached_property
    def reasons(self) -> list[str]:
        fix = self._command("fix", "--target", "v2") if self.pinned or self.has_compat else self._command("fix")
        pin = self._command("pin")
        if self.outcome.failures or self.outcome.bugs:
            return ["Part of it could not be analysed; see the problems."]
        if self.advice is Advice.UNCLEAR:
            return ["Nothing shows which SDK it is written for. Run this again with `--from v1` or `--from v2`."]
        if self.advice is Advice.PIN:
            return [
                "v2 cannot be installed until the blockers allow it.",
                "It is pinned already." if self.pinned else f"{pin} caps every requirement below 2.",
            ]
        if self.blockers and self.has_compat:
            return ["It runs on both majors, and gets v2 once the blockers allow it."]
        if self.advice is Advice.BOTH:
            return self._reasons_for_both(fix, pin)
        found = ["No error was found."] if self.advice is Advice.DONE else []
        if self.automatic:
            ending = "." if self.manual else " and leaves no error."
            found.append(f"{fix} makes {counted(len(self.automatic), 'fix', 'fixes')}{ending}")
        if self.manual:
            found.append(f"It works on v2 only once a person has dealt with {counted(len(self.manual), 'error')}.")
        found += (f"Then run {code(requoted(command))}." for command in self.commands)
        if self.warnings:
            found.append(f"Read {counted(len(self.warnings), 'warning')} before you deploy.")
        if self.advice is Advice.STEPS and self.fresh_install[0]:
            found.append(f"A fresh install is broken today: run {pin} first if those steps have to wait.")
        return found

    def _reasons_for_both(self, fix: str, pin: str) -> list[str]:
        both = f"{self._command('fix', '--target', 'both')} makes it run on v1 and on v2."
        if self.blockers:
            otherwise = "It is pinned already." if self.pinned else f"{pin} only caps every requirement below 2."
            return ["v2 cannot be installed until the blockers allow it.", both, otherwise]
        names = listed([code(name) for name in self.inventory.exposing[:NAMES_SHOWN]])
        if len(self.inventory.exposing) > NAMES_SHOWN:
            names += ", among others"
        return [
            f"Its users meet the SDK's types in {names}, so they have to be on a major that it supports.",
            both,
            f"{fix} moves it to v2 alone, which is what the figures here are for.",
        ]

    def _command(self, name: str, *flags: str) -> str:
        return code(command_line(name, self.outcome.settings._replace(paths=self._paths, target=None), *flags))

    @property
    def _paths(self) -> tuple[Path, ...]:
        """Projects that move together are fixed together."""
        settings, shared = self.outcome.settings, Path(os.path.commonpath(list(self.outcome.origins)))
        return (shared,) if settings.covers(shared) else settings.paths


def _is_fault(diagnostic: Diagnostic, declaring: set[Path]) -> bool:
    """An error that the newest release meets, unlike a loose requirement or a stale lock."""
    return diagnostic.is_error and not diagnostic.next_step and diagnostic.path not in declaring
