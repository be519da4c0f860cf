"""What ends `fix`, `pin` and `diff`: only what is left, and the next step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.contract.findings import Fix, Severity
from mcp_migrate.engine.locks import Step
from mcp_migrate.output.commands import command_line
from mcp_migrate.output.places import project_name, shown
from mcp_migrate.output.stream import counted, listed
from mcp_migrate.output.summary import Summary, files_of, tally
from mcp_migrate.output.view import View
from mcp_migrate.workspace.projects import Origin
from mcp_migrate.workspace.settings import Major


def needs_way_back(view: View) -> bool:
    """Whether `fix` moves a project to v2 on which it will not work yet."""
    for outcome in view.run.outcomes:
        is_moved = any(
            origin is Origin.V1 and outcome.targets[root] is not Major.V1 for root, origin in outcome.origins.items()
        )
        is_broken = outcome.is_half_way or any(diagnostic.is_error for diagnostic in view.of_group(outcome))
        if outcome.changes and is_moved and is_broken:
            return True
    return False


class FixSummary(Summary):
    def __init__(self, view: View, way_back: str = "") -> None:
        super().__init__(view)
        self.way_back = way_back
        self.changes = view.run.changes
        self.changed = {root for outcome in self.outcomes if outcome.changes for root in outcome.origins}
        self.unwritten = [error for error in view.errors if error.path in self.read_only]
        rest = [error for outcome in self.outcomes if outcome.is_half_way for error in outcome.outside]
        # An error that is still fixable belongs to a project that could not be written.
        self.manual = [error for error in self.manual if error.fix is not Fix.SAFE]
        self.left = [*self.manual, *self.unwritten, *(error for error in rest if not error.next_step)]
        if self.held and not self.changes:
            self.left = list(self.manual)

    def command(self, name: str, *flags: str) -> str:
        # `--from v1` was true of the code as it was.
        settings = self.settings._replace(written_for=None) if self.changes else self.settings
        return f"`{command_line(name, settings, *flags)}`"

    def work(self) -> str:
        if not self.changes:
            return "Nothing was changed."
        files = counted(len(self.changes), "file")
        if not self.view.fixed:
            return f"Changed {files}."
        projects = f" of {counted(len(self.changed), 'project')}" if len(self.view.origins) > 1 else ""
        return f"Made {counted(len(self.view.fixed), 'fix', 'fixes')} in {files}{projects}."

    def opening(self) -> str:
        places = len({(error.path, error.line) for error in self.left})
        if places:
            which = f"these {places} places are" if places > 1 else "this place is"
            fate = "is not held on v1" if self.view.stays_on_v1 else f"will not work on {self.majors()}"
            return f"This {fate} until {which} edited."
        if self.changes or self.held:
            return self.work()
        return f"{self.work()} {super().opening()}"

    def majors(self) -> str:
        return "both majors" if Major.BOTH in self.view.targets.values() else "v2"

    def projects(self) -> Iterator[str]:
        """Those of a monorepo that do not work yet."""
        if len(self.view.origins) < 2:
            return
        broken = {error.project for error in self.manual}
        for outcome in self.outcomes:
            if outcome.failures or outcome.bugs:
                broken.update(outcome.origins)
        for root, findings in self.findings_by_project().items():
            if root in broken:
                yield f"{project_name(root)}: {findings}"

    def details(self) -> Iterator[str]:
        view = self.view
        if self.left:
            yield self.work()
        left = [diagnostic for diagnostic in view.listed if not diagnostic.blocks]
        if self.changes and any(diagnostic.severity is Severity.WARNING for diagnostic in left):
            yield f"Left: {tally(left)}."
        yield from self.untouched()
        yield from self.announcements()
        is_complete = not (self.tally or view.run.failed or view.is_unfinished or self.unselected or self.outside)
        if self.changes and view.stays_on_v1 and is_complete:
            yield "Every requirement now stays below v2."
        if self.settings.target is Major.V1 and not all((root / "pyproject.toml").is_file() for root in view.origins):
            yield "Where there is no pyproject.toml to record that in, pass `--target v1` to `check` and `fix`."
        if self.way_back:
            yield f"To stay on v1 instead, go back with `{self.way_back}`, and run {self.command('pin')}."

    def untouched(self) -> Iterator[str]:
        """One line for each group that is held back, and for each place that is not ours to write."""
        for outcome in self.held:
            names = listed(list(map(project_name, outcome.origins)))
            yield f"Left {names} unchanged: {outcome.halted_because}."
        by_reason = defaultdict(list)
        for error in self.unwritten:
            by_reason[self.read_only[error.path]].append(error)
        for reason, errors in by_reason.items():
            yield f"Left {tally(errors)} in {files_of(errors)}: {reason}."

    def announcements(self) -> Iterator[str]:
        """One line for each rule, however many servers it concerns."""
        if self.view.verbose:
            return
        notes = {note.rule: note for note in self.view.diagnostics if note.severity is Severity.NOTE}
        for rule, note in notes.items():
            yield f"Note: {self.view.run.knowledge.rules[rule].summary} {note.advice}"

    def steps(self) -> list[Step]:
        return self.view.next_steps

    def next_step(self) -> str:
        view = self.view
        step = self.failure_step()
        if step or self.left or self.held or self.undecided or self.undeclared or self.unselected or self.outside:
            step = step or self.open_step()
            return f"{step} Also {self.refresh_step()}." if self.steps() else step
        if view.run.failed_steps:
            return "remove the cause of the failure above, and run this again."
        if not self.changes and not self.steps():
            return self.by_hand()
        install = f"{self.refresh_step()}; then reinstall" if self.steps() else "reinstall the dependencies"
        if view.stays_on_v1:
            return f"{install} and commit."
        where = " on v1 and on v2," if Major.BOTH in view.targets.values() else ""
        return f"{install}, run your tests{where} and review the diff."

    def open_step(self) -> str:
        if self.manual and self.held:
            return f"{self.edit_step()} For what was left unchanged: {self.held_step()}"
        return self.by_hand()


class DiffSummary(FixSummary):
    def __init__(self, view: View, base: Path) -> None:
        super().__init__(view)
        self.base = base

    def command(self, name: str, *flags: str) -> str:
        return Summary.command(self, name, *flags)

    def opening(self) -> str:
        if not self.changes:
            return f"The patch is empty. {Summary.opening(self)}"
        left = f", and leaves {self.tally}" if self.tally else ""
        return f"This patch changes {counted(len(self.changes), 'file')}{left}."

    def projects(self) -> Iterator[str]:
        yield from ()

    def details(self) -> Iterator[str]:
        if self.base != Path.cwd():
            yield f"Its paths start at {shown(self.base)}."
        reasons = [diagnostic.withheld_because for diagnostic in self.view.diagnostics]
        for reason in dict.fromkeys(filter(None, reasons)):
            yield f"Withheld: {reason}."

    def steps(self) -> list[Step]:
        return [] if self.changes else self.view.next_steps

    def next_step(self) -> str:
        failure = self.failure_step()
        if failure:
            return failure
        if self.changes:
            return f"{self.command('fix')} applies it."
        if self.tally and not (self.held or self.undecided):
            return f"{self.command('check')} lists what is left."
        return self.by_hand()
