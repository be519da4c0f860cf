"""What ends every run: how things stand, and the next step."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic, Fix
from mcp_migrate.engine.todos import TODO_RULE
from mcp_migrate.output.commands import command_line
from mcp_migrate.output.places import project_name, shown
from mcp_migrate.output.result import Result
from mcp_migrate.output.stream import Stream, counted, listed
from mcp_migrate.workspace.discovery import repository_root
from mcp_migrate.workspace.projects import Origin
from mcp_migrate.workspace.settings import Major, Settings

WRITTEN_FOR = {
    Origin.V1: "written for v1",
    Origin.V2: "written for v2",
    Origin.BOTH: "supports v1 and v2",
    Origin.UNKNOWN: "SDK version not evident",
}


def summary(result: Result, err: Stream, previewing: bool = False) -> Iterator[str]:
    story = _Preview(result) if previewing else _Fixed(result) if result.fixing else _Checked(result)
    colour = "red" if result.errors or result.run.failed else "yellow" if result.warnings else "green"
    yield err.prose(story.opening(), style=f"bold {colour}")
    yield from (err.prose(each, "    ", "  ") for each in story.projects())
    yield from map(err.prose, filter(None, [*story.details(), *story.caveats()]))
    yield err.prose(story.next_step(), "      ", err.paint("Next: ", "bold"))


def _tally(errors: int, warnings: int) -> str:
    return listed([counted(number, noun) for number, noun in ((errors, "error"), (warnings, "warning")) if number])


def _places(errors: list[Diagnostic]) -> int:
    return len({(each.path, each.line) for each in errors})


class _Checked:
    def __init__(self, result: Result) -> None:
        self.result = result
        outcomes = [each for each in result.run.outcomes if each.origins]
        self.settings = outcomes[0].settings if outcomes else Settings(())
        self.undecided = [root for each in outcomes for root in each.undecided]
        self.unselected = sum(each.unselected for each in outcomes)
        self.outside = sum(each.outside for each in outcomes)
        self.hidden = self.unselected + self.outside
        self.blocked = [each for each in result.findings if each.blocks]
        self.fixable = sum(each.fix is Fix.SAFE for each in result.findings)
        self.tally = _tally(len(result.errors), len(result.warnings))

    def command(self, name: str, *flags: str) -> str:
        return f"`{command_line(name, self.settings, *flags)}`"

    def opening(self) -> str:
        result = self.result
        if self.tally:
            files = {each.path for each in (*result.errors, *result.warnings)}
            return f"Found {self.tally} in {counted(len(files), 'file')}."
        if result.run.failed:
            return "The job is not complete."
        if not result.origins:
            return "Nothing here uses the MCP SDK."
        if self.hidden:
            return "Found nothing in what was selected."
        return "Every requirement stays below v2." if result.stays_on_v1 else "Found nothing that breaks on v2."

    def projects(self) -> Iterator[str]:
        """A verdict for each project of a monorepo."""
        result = self.result
        tallies = {root: [0, 0] for root in sorted(result.origins)}
        for each in (*result.errors, *result.warnings):
            tallies.setdefault(each.project, [0, 0])[not each.is_error] += 1
        unfinished = {root for each in result.run.outcomes if each.failures or each.bugs for root in each.origins}
        for root, origin in sorted(result.origins.items()) if len(result.origins) > 1 else ():
            state = "stays on v1" if result.targets[root] is Major.V1 else self.state(root, origin)
            found = [_tally(*tallies[root]), "not complete" * (root in unfinished)]
            yield f"{project_name(root)}: {state}, {', '.join(filter(None, found)) or 'no findings'}"

    def state(self, root: Path, origin: Origin) -> str:
        return WRITTEN_FOR[origin]

    def details(self) -> Iterator[str]:
        manual = sum(each.fix is Fix.NONE and not each.next_step for each in self.result.errors)
        if self.fixable or manual:
            yield f"{self.fixable} fixable; {counted(manual, 'error needs', 'errors need') if manual else 'none needs'} a person."

    def caveats(self) -> Iterator[str]:
        result = self.result
        if unsafe := sum(each.fix is Fix.UNSAFE for each in result.findings):
            yield f"{counted(unsafe, 'fix rests', 'fixes rest')} on a guess; review with {self.command('diff', '--unsafe-fixes')}."
        if withheld := sum(each.fix is Fix.WITHHELD for each in result.findings):
            yield f"{counted(withheld, 'fix is', 'fixes are')} withheld."
        if self.undecided:
            yield f"Nothing shows which SDK {listed([project_name(each) for each in self.undecided])} is written for."
        if self.unselected:
            yield f"Not shown: {counted(self.unselected, 'error')} of rules that are not selected."
        if self.outside:
            yield f"Not shown: {counted(self.outside, 'error')} outside the paths given."
        if result.failures:
            yield f"{counted(len({each.path for each in result.failures}), 'file')} could not be used."

    def next_step(self) -> str:
        if first := self.obstacle():
            return first
        if self.fixable and self.result.stays_on_v1:
            return f"{self.command('fix')} caps the requirements."
        if self.fixable:
            migrating = Origin.V1 in self.result.origins.values()
            staying = f", or {self.command('pin')} to stay on v1 for now" * migrating
            return f"{self.command('diff')} to preview, {self.command('fix')} to apply{staying}."
        return self.by_hand()

    def obstacle(self) -> str:
        """What has to be settled before anything else."""
        if self.result.failures:
            return "repair the files named above, or leave them out with `--exclude`, and run this again."
        if self.result.bugs:
            return "please report the bug above, with the code that it names."
        if self.blocked and not self.fixable:
            return f"{self.command('pin')} to stay on v1 until that dependency allows v2, or {self.command('fix', '--force')}."
        if self.undecided and not self.fixable:
            return "run this again with `--from v1` or `--from v2`."
        return ""

    def by_hand(self) -> str:
        result = self.result
        if manual := [each for each in result.errors if not each.next_step]:
            hints = (f" `mcp-migrate explain {each.rule}` tells more." for each in manual if each.rule != TODO_RULE)
            return f"edit the places above, then run {self.command('check')}.{next(hints, '')}"
        if result.errors:
            return f"run {listed([_in_folder(each.next_step, each.path.parent) for each in result.errors])}."
        if self.hidden:
            return f"run this again {'with all rules' if self.unselected else 'on the whole project'}."
        if result.warnings:
            return "read the warnings; `# mcp-migrate: ignore[rule-id]` silences one that does not apply."
        if not result.origins:
            return "give the folder of a project that imports or requires `mcp`."
        return "`mcp-migrate fix --target v2` when you are ready to move." if result.stays_on_v1 else "nothing to do."


def _in_folder(command: str, folder: Path) -> str:
    return f"`{command}`" + (f" in {shown(folder)}" if folder != Path.cwd() else "")


class _Fixed(_Checked):
    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.changes = result.run.changes
        self.changed = {root for each in result.run.outcomes if each.changes for root in each.origins}

    def work(self) -> str:
        if not self.changes:
            return "Nothing was changed."
        files = counted(len(self.changes), "file")
        return (
            f"Made {counted(len(self.result.fixed), 'fix', 'fixes')} in {files}."
            if self.result.fixed
            else f"Marked {files} with todo comments."
        )

    def opening(self) -> str:
        if places := _places(self.result.errors):
            which = f"these {places} places are" if places > 1 else "this place is"
            fate = "is not held on v1" if self.result.stays_on_v1 else "will not work on v2"
            return f"This {fate} until {which} edited."
        return self.work() if self.changes else f"{self.work()} {super().opening()}"

    def state(self, root: Path, origin: Origin) -> str:
        return "changed" if root in self.changed else f"{WRITTEN_FOR[origin]}, unchanged"

    def details(self) -> Iterator[str]:
        result = self.result
        if result.errors:
            yield self.work()
        if self.changes and result.warnings:
            yield f"Left: {self.tally}."
        if self.changes and result.stays_on_v1 and not (result.errors or result.run.failed or self.hidden):
            yield "Every requirement now stays below v2."
        if self.settings.target is Major.V1 and not all((root / "pyproject.toml").is_file() for root in result.origins):
            yield "Where there is no pyproject.toml to record that in, pass `--target v1` to `check` and `fix`."
        if result.errors and not result.stays_on_v1 and not self.blocked and Origin.V1 in result.origins.values():
            yield f"To stay on v1 instead, {self.way_back()}run {self.command('pin')}."

    def way_back(self) -> str:
        if not self.changes:
            return ""
        tracked = all(repository_root(root) for root in self.changed)
        undo = "go back with `git stash`" if tracked else "go back to your own copy of the changed files"
        created = [shown(each.path) for each in self.changes if each.before is None]
        return f"{undo}, {f'delete {listed(created)}, ' if created else ''}and "

    def next_step(self) -> str:
        result = self.result
        commands = listed([_in_folder(*each) for each in result.next_steps])
        if first := self.obstacle():
            return first
        if result.errors or self.hidden:
            return self.by_hand() + f" Also run {commands}." * bool(commands)
        if not self.changes and not commands:
            return self.by_hand()
        install = f"run {commands}, reinstall" if commands else "reinstall the dependencies"
        return f"{install} and commit." if result.stays_on_v1 else f"{install}, run your tests and review the diff."


class _Preview(_Fixed):
    def opening(self) -> str:
        if not self.changes:
            return f"The patch is empty. {_Checked.opening(self)}"
        left = f", and leaves {self.tally}" if self.tally else ""
        return f"This patch changes {counted(len(self.changes), 'file')}{left}."

    def projects(self) -> Iterator[str]:
        yield from ()

    def details(self) -> Iterator[str]:
        reasons = dict.fromkeys(each.withheld_because for each in self.result.findings if each.withheld_because)
        yield from (f"Withheld: {each}." for each in reasons)

    def next_step(self) -> str:
        if first := self.obstacle():
            return first
        if self.changes:
            return f"{self.command('fix')} applies it."
        return f"{self.command('check')} lists what is left." if self.tally else self.by_hand()
