"""What a finding means in its project."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic, Finding, Fix, Severity
from mcp_migrate.contract.rule import History, Rule
from mcp_migrate.engine.selection import Selection
from mcp_migrate.engine.todos import TODO_RULE, can_mark
from mcp_migrate.text.source import Span
from mcp_migrate.workspace.projects import Origin, Project
from mcp_migrate.workspace.settings import Major


def is_possible(rule: Rule, origin: Origin) -> bool:
    """Whether what the rule finds can be a fault in code of that origin."""
    if origin is Origin.BOTH:
        return rule.history is History.ANY
    return origin is not Origin.V2 or rule.history is not History.FROM_V1


@dataclass(eq=False, repr=False)
class Verdict:
    """A finding, weighed by its project's origin and the user's settings."""

    rule: Rule
    finding: Finding
    project: Project
    origin: Origin
    """The project's, unless the file was ported ahead of it."""
    selection: Selection
    place: Span
    severity: Severity
    fix: Fix
    selected: bool = True
    """If not, it is neither shown nor fixed, but still holds the project back or gets its todo comment."""
    withheld_because: str = ""
    undecided: bool = False
    """An error if the project is written for v1, which nothing shows."""

    @property
    def path(self) -> Path:
        return self.project.tree.saved_path(self.place.file.path)

    @property
    def read_only_because(self) -> str:
        return self.project.tree.read_only.get(self.path, "")

    @cached_property
    def covered(self) -> bool:
        return self.project.settings.covers(self.path)

    @property
    def shown(self) -> bool:
        return self.selected and self.covered

    @property
    def applies(self) -> bool:
        return self.shown and (self.fix is Fix.SAFE or (self.fix is Fix.UNSAFE and self.selection.unsafe_fixes))

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    @property
    def blocks(self) -> bool:
        return self.finding.blocks and not self.project.settings.force

    @property
    def rests_on_v1(self) -> bool:
        """Whether it can no longer be found once the project is written for v2."""
        return self.rule.history is not History.ANY and self.origin is Origin.V1

    @property
    def takes_todo(self) -> bool:
        if not self.is_error or self.rule.id == TODO_RULE or self.finding.next_step or self.read_only_because:
            return False
        return can_mark(self.finding.at)

    def weigh_history(self) -> bool:
        """Soften it as far as the project's history demands. False if it is no finding there at all."""
        origin, history = self.origin, self.rule.history
        if not is_possible(self.rule, origin):
            return False
        if history is not History.ANY and origin is not Origin.V1:
            self.undecided = origin is Origin.UNKNOWN and self.is_error
            self.soften()
        elif origin is Origin.BOTH and self.project.target is not Major.BOTH and isinstance(self.finding.at, ast.AST):
            self.soften()
        if self.project.tree.advisory and self.is_error:
            self.severity = Severity.WARNING
        return True

    def soften(self) -> None:
        if self.is_error:
            self.severity = Severity.WARNING
        if self.fix is Fix.SAFE:
            self.fix = Fix.UNSAFE

    def withhold(self, reason: str) -> None:
        if self.fix in (Fix.SAFE, Fix.UNSAFE):
            self.fix, self.withheld_because = Fix.WITHHELD, reason

    def diagnostic(self) -> Diagnostic:
        file, start, end = self.place
        finding = self.finding
        line, column = file.saved_position(start)
        end_line, end_column = file.saved_position(end)
        return Diagnostic(
            rule=self.rule.id,
            severity=self.severity,
            path=self.path,
            line=line,
            column=column,
            end_line=end_line,
            end_column=end_column,
            source=file.saved_line(start),
            message=finding.message,
            advice=finding.advice,
            fix=self.fix,
            withheld_because=self.withheld_because,
            next_step="" if self.read_only_because else finding.next_step,
            project=self.project.root,
            blocks=self.blocks,
            announced=self.rule.announced,
        )
