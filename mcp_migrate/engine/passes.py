"""Applying fixes and analysing the result, in memory, until no more apply."""

from __future__ import annotations

from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic
from mcp_migrate.engine import fixes
from mcp_migrate.engine.analysis import Analysis, analyse
from mcp_migrate.engine.outcome import Change
from mcp_migrate.engine.verdicts import Verdict
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.projects import Origin
from mcp_migrate.workspace.settings import Major

MAX_PASSES = 6


class Passes:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.tree = analysis.program.tree
        self.fixed: list[Diagnostic] = []
        self._originals: dict[Path, bytes | None] = {}
        self._ported: dict[Path, Origin] = {}

    def run(self) -> None:
        for done in range(MAX_PASSES + 1):
            verdicts = self.analysis.verdicts
            applying = [verdict for verdict in verdicts if verdict.applies]
            fixing = [verdict for verdict in applying if not verdict.finding.late] or applying
            if not fixing or self.analysis.bugs:
                break
            if done == MAX_PASSES:
                self.analysis.bugs.append(f"rule {fixing[0].rule.id} does not settle on {fixing[0].path}")
                break
            undone = [verdict for verdict in verdicts if verdict.rests_on_v1 and not verdict.applies]
            self._step(fixing=fixing, marking=undone)
        last = self.analysis
        if not last.program.projects[0].settings.todo or last.bugs or last.halted_because:
            return
        marking = [verdict for verdict in last.verdicts if verdict.shown and verdict.takes_todo]
        if marking:
            self._step(fixing=[], marking=marking)

    def _step(self, fixing: list[Verdict], marking: list[Verdict]) -> None:
        try:
            self.analysis = self._after(fixing, marking)
        except fixes.BrokenFix as error:
            if isinstance(error.__cause__, OSError):  # Such as a full disk, which is no bug.
                root = self.analysis.program.projects[0].root
                raise BadInput(root, f"{error.__cause__.strerror}; nothing was written") from error
            self.analysis.bugs.append(str(error))

    def _after(self, fixing: list[Verdict], marking: list[Verdict]) -> Analysis:
        analysis, program = self.analysis, self.analysis.program
        changes = fixes.changes_for(analysis, fixing, marking)
        authors = fixes.rules_by_file(fixing)
        self._record(fixing, changes)
        changed = {change.path for change in changes}
        new = [change.path for change in changes if change.before is None]
        stale = [module for module in program.modules if module.path in changed]
        is_settled = not new and not stale and all(verdict.project.is_ported for verdict in (*fixing, *marking))
        if not is_settled:
            analysis.discard(stale)
        fixes.keep(program.projects, changes, authors)
        projects = []
        for project in program.projects:
            projects.append(project.reloaded(path for path in new if self.tree.roots[path] == project.root))
        return analyse(analysis.analyser, projects, self._ported, program if is_settled else None)

    def _record(self, fixing: list[Verdict], changes: list[Change]) -> None:
        self.fixed += [verdict.diagnostic() for verdict in fixing]
        for change in changes:
            self._originals.setdefault(self.tree.saved_path(change.path), change.before)
        for verdict in fixing:
            is_moving = verdict.project.target is Major.V2 and not verdict.finding.prepares
            if is_moving and verdict.project.origin is Origin.V1:
                self._ported[verdict.project.root] = Origin.V2

    def changes(self) -> list[Change]:
        changes = []
        for path, before in sorted(self._originals.items()):
            changes.append(Change(path, before, self.tree.read(path) if path in self.tree.roots else None))
        return [change for change in changes if change.before != change.after]
