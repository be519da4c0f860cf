"""What ends every run: how things stand, and the next step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic, Fix, Severity
from mcp_migrate.engine.locks import Step, steps_of
from mcp_migrate.engine.todos import TODO_RULE
from mcp_migrate.output.commands import command_line, requoted, yield_to_both
from mcp_migrate.output.places import project_name, shown
from mcp_migrate.output.stream import Stream, counted, listed
from mcp_migrate.output.view import View
from mcp_migrate.workspace.projects import Origin
from mcp_migrate.workspace.settings import Major, Settings

WRITTEN_FOR = {
    Origin.V1: "written for v1",
    Origin.V2: "written for v2",
    Origin.BOTH: "supports v1 and v2",
    Origin.UNKNOWN: "SDK version not evident",
}
FILES_NAMED = 5
STEPS_SPELT_OUT = 3


def tally(diagnostics: list[Diagnostic]) -> str:
    """Such as `2 errors and 1 warning`."""
    parts = []
    for severity in (Severity.ERROR, Severity.WARNING):
        number = sum(diagnostic.severity is severity for diagnostic in diagnostics)
        if number:
            parts.append(counted(number, severity.value))
    return listed(parts)


def files_of(diagnostics: list[Diagnostic]) -> str:
    names = sorted({shown(diagnostic.path) for diagnostic in diagnostics})
    if len(names) > FILES_NAMED:
        names[FILES_NAMED:] = [counted(len(names) - FILES_NAMED, "more file")]
    return listed(names)


class Summary:
    """That of `check`."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.outcomes = [outcome for outcome in view.run.outcomes if outcome.origins]
        self.settings = self.outcomes[0].settings if self.outcomes else Settings(())
        self.undecided = [root for outcome in self.outcomes for root in outcome.undecided]
        self.undeclared = [root for outcome in self.outcomes for root in outcome.undeclared]
        self.unselected = sum(outcome.unselected for outcome in self.outcomes)
        self.outside = [error for outcome in self.outcomes for error in outcome.outside]
        self.held = [outcome for outcome in self.outcomes if outcome.is_held]
        self.read_only = {path: why for outcome in self.outcomes for path, why in outcome.read_only.items()}
        self.fixable = sum(diagnostic.fix is Fix.SAFE for diagnostic in view.diagnostics)
        self.manual = [error for error in view.listed if error.is_error and self._is_ours_to_edit(error)]
        self.tally = tally(view.diagnostics)
        self.by_hand_first = any(not error.next_step for error in view.errors) or bool(self.unselected or self.outside)

    def _is_ours_to_edit(self, error: Diagnostic) -> bool:
        return not (error.next_step or error.blocks or error.path in self.read_only)

    def lines(self, err: Stream) -> Iterator[str]:
        yield err.prose(self.opening(), style=f"bold {self.colour()}")
        for line in self.projects():
            yield err.prose(line, indent="    ", first="  ")
        for line in (*self.details(), *self.caveats()):
            yield err.prose(line)
        yield err.prose(self.next_step(), indent="      ", first=err.paint("Next: ", "bold"))
        for line in self.lock_commands():
            yield err.prose(line, indent="        ", first="      ")

    def colour(self) -> str:
        if self.view.errors or self.view.run.failed or self.view.is_unfinished:
            return "red"
        return "yellow" if self.view.warnings else "green"

    def command(self, name: str, *flags: str) -> str:
        return f"`{command_line(name, self.settings, *flags)}`"

    def opening(self) -> str:
        view = self.view
        if self.tally:
            files = {diagnostic.path for diagnostic in (*view.errors, *view.warnings)}
            return f"Found {self.tally} in {counted(len(files), 'file')}."
        if view.run.failed:
            return "The job is not complete."
        if not view.origins:
            return "Nothing here uses the MCP SDK."
        if self.unselected or self.outside:
            return "Found nothing in what was selected."
        if self.undeclared:
            return "Found no requirement to cap."
        return "Every requirement stays below v2." if view.stays_on_v1 else "Found nothing that breaks on v2."

    def projects(self) -> Iterator[str]:
        """A line for each project of a monorepo."""
        if len(self.view.origins) < 2:
            return
        for root, findings in self.findings_by_project().items():
            stays = self.view.targets[root] is Major.V1
            state = "stays on v1" if stays else WRITTEN_FOR[self.view.origins[root]]
            yield f"{project_name(root)}: {state}, {findings or 'no findings'}"

    def findings_by_project(self) -> dict[Path, str]:
        own = defaultdict(list)
        for diagnostic in self.view.listed:
            own[diagnostic.project].append(diagnostic)
        unfinished = {root for group in self.outcomes if group.failures or group.bugs for root in group.origins}
        found = {}
        for root in sorted(self.view.origins):
            parts = [tally(own[root]), "not complete" if root in unfinished else ""]
            found[root] = ", ".join(filter(None, parts))
        return found

    def details(self) -> Iterator[str]:
        manual = sum(error.fix is Fix.NONE and not error.next_step for error in self.view.errors)
        if manual:
            yield f"{self.fixable} fixable; {counted(manual, 'error needs', 'errors need')} a person."
        elif self.fixable:
            yield f"{self.fixable} fixable; none needs a person."

    def caveats(self) -> Iterator[str]:
        view = self.view
        unsafe = sum(diagnostic.fix is Fix.UNSAFE for diagnostic in view.listed)
        if unsafe:
            review = self.command("diff", "--unsafe-fixes")
            yield f"{counted(unsafe, 'fix rests', 'fixes rest')} on a guess; review with {review}."
        withheld = sum(diagnostic.fix is Fix.WITHHELD for diagnostic in view.listed)
        if withheld:
            yield f"{counted(withheld, 'fix is', 'fixes are')} withheld."
        if self.undecided:
            yield f"Nothing shows which SDK {listed(list(map(project_name, self.undecided)))} is written for."
        if self.undeclared:
            names = listed(list(map(project_name, self.undeclared)))
            yield f"Nothing holds {names} on v1: no requirement on `{view.run.knowledge.package}` was found."
        if self.unselected:
            yield f"Not shown: {counted(self.unselected, 'error')} of rules that are not selected."
        if self.outside:
            errors = counted(len(self.outside), "error")
            yield f"Not shown: {errors} outside the paths given, in {files_of(self.outside)}."
        unusable = {failure.path for failure in view.failures if failure not in view.run.failed_steps}
        if unusable:
            yield f"{counted(len(unusable), 'file')} could not be used."

    def next_step(self) -> str:
        obstacle = self.failure_step()
        if obstacle or not self.fixable:
            return obstacle or self.by_hand()
        if self.view.stays_on_v1:
            return f"{self.command('fix')} caps the requirements."
        step = f"{self.command('diff')} to preview, {self.command('fix')} to apply"
        if Origin.V1 in self.view.origins.values():
            return f"{step}, or {self.command('pin')} to stay on v1 for now."
        return f"{step}."

    def failure_step(self) -> str:
        """What has to be settled before anything else."""
        run = self.view.run
        if any(problem.path in run.stages for problem in run.problems):
            return (
                "`mcp-migrate fix` on the whole project completes a fix that was interrupted, unless it says otherwise."
            )
        if len(self.view.failures) > len(run.failed_steps):
            return "repair the files named above, or leave them out with `--exclude`, and run this again."
        if self.view.bugs:
            return "please report the bug above, with the code that it names."
        return ""

    def by_hand(self) -> str:
        view = self.view
        if self.undecided:
            return "run this again with `--from v1` or `--from v2`."
        if self.held:
            return self.held_step()
        if self.manual:
            return self.edit_step()
        if any(error.path in self.read_only for error in view.errors):
            return "migrate the code that is not ours to write where it lives, or leave it out with `--exclude`."
        if self.unselected:
            return "run this again with all rules."
        if self.outside:
            return "run this again on the whole project."
        if self.undeclared:
            return f"require `{view.run.knowledge.package}<2` wherever the project is installed."
        if self.steps():
            return f"{self.refresh_step()}."
        if view.warnings:
            return "read the warnings; `# mcp-migrate: ignore[rule-id]` silences one that does not apply."
        if not view.origins:
            return f"give the folder of a project that imports or requires `{view.run.knowledge.package}`."
        return "`mcp-migrate fix --target v2` when you are ready to move." if view.stays_on_v1 else "nothing to do."

    def held_step(self) -> str:
        blockers = [diagnostic for diagnostic in self.view.diagnostics if diagnostic.blocks]
        if not blockers:
            return "run this again with all rules, on the whole project or workspace."
        roots = sorted({blocker.project for blocker in blockers})
        is_by_hand = blockers[0].rule == "compat-module"
        if is_by_hand or any(
            self.view.targets[root] is Major.V1 or self.view.origins[root] is Origin.V2 for root in roots
        ):
            return blockers[0].advice
        settings = self.settings
        if len(self.held) < len(self.outcomes):  # The other projects are not to be pinned.
            settings = settings._replace(paths=tuple(sorted(root for group in self.held for root in group.origins)))
        pin = command_line("pin", settings)
        if yield_to_both(blockers):
            both = command_line("fix", settings._replace(target=Major.BOTH))
            return f"`{both}` to run on v1 now and on v2 once the dependency allows it, or `{pin}` to stay on v1."
        return f"`{pin}` to stay on v1 until the dependency allows v2, or give `fix` the flag `--force`."

    def edit_step(self) -> str:
        step = f"edit the places above, then run {self.command('check')}."
        for error in self.manual:
            if error.rule != TODO_RULE:
                return f"{step} `mcp-migrate explain {error.rule}` tells more."
        return step

    def steps(self) -> list[Step]:
        """The locks are refreshed once nothing is left for `fix` to do."""
        return [] if self.fixable or self.by_hand_first else steps_of(self.view.run)

    def refresh_step(self) -> str:
        locks = "the lock" if len(self.steps()) == 1 else f"{len(self.steps())} locks"
        return f"refresh {locks} with {self.command('fix', '--lock')} or as below"

    def lock_commands(self) -> Iterator[str]:
        steps = self.steps()
        if len(steps) <= STEPS_SPELT_OUT:
            for command, folder in steps:
                place = "" if folder == Path.cwd() else f" in {shown(folder)}"
                yield f"`{requoted(command)}`{place}"
            return
        folders = defaultdict(list)
        for command, folder in steps:
            folders[command].append(folder)
        for command, places in folders.items():
            yield f"`{requoted(command)}` in {_folder_names(places)}"


def _folder_names(folders: list[Path]) -> str:
    parent = folders[0].parent
    if len(folders) > 1 and parent != Path.cwd() and all(folder.parent == parent for folder in folders):
        return f"these folders of {shown(parent)}: {listed([folder.name for folder in folders])}"
    return listed(list(map(shown, folders)))
