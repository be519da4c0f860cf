"""What became of a group of projects. Plain data, so that it can come from another process."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.contract.findings import Diagnostic
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.projects import Origin
from mcp_migrate.workspace.settings import Major, Settings

NO_SETTINGS = Settings(())


class Change(NamedTuple):
    path: Path
    before: bytes | None
    """None for a new file."""
    after: bytes | None
    """None for a file that is deleted."""


@dataclass(eq=False, repr=False)
class Outcome:
    """Of one group of projects."""

    origins: dict[Path, Origin]
    """Of each project that the paths given touch, before any edit."""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    """After `fix`: what is left, at its place in the new text."""
    fixed: list[Diagnostic] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    failures: list[BadInput] = field(default_factory=list)
    """Files that mention the SDK and could not be used."""
    skipped: list[BadInput] = field(default_factory=list)
    """Other files that could not be used."""
    bugs: list[str] = field(default_factory=list)
    found: list[Diagnostic] = field(default_factory=list)
    """What was there before any edit."""
    targets: dict[Path, Major] = field(default_factory=dict)
    undecided: list[Path] = field(default_factory=list)
    """The projects whose fixes wait for `--from`."""
    unselected: int = 0
    """How many errors belong to rules that were not selected."""
    outside: list[Diagnostic] = field(default_factory=list)
    """The errors that lie in these projects but outside the paths given."""
    is_half_way: bool = False
    """Whether those are the rest of a move to v2 that this run or an earlier one began."""
    read_only: dict[Path, str] = field(default_factory=dict)
    """The files with findings that are not ours to write, each with the reason."""
    halted_because: str = ""
    """Why nothing at all may be written in this group."""
    undeclared: list[Path] = field(default_factory=list)
    """The projects that are to stay on v1, and have no requirement that could hold them there."""
    settings: Settings = NO_SETTINGS

    @property
    def is_held(self) -> bool:
        """Whether nothing is written because of a blocker, or of what lies outside the paths given."""
        return bool(self.halted_because) and not self.undecided

    def drop_changes(self) -> None:
        """They were not written, so all is as it was found, and the locks still fit."""
        self.changes = []
        self.fixed = []
        self.diagnostics = [diagnostic for diagnostic in self.found if not diagnostic.next_step]

    def add_change(self, change: Change) -> None:
        """Lay it over an earlier change to the same file, and move what is left there to its new place."""
        self.diagnostics = list(moved(self.diagnostics, [change]))
        for index, earlier in enumerate(self.changes):
            if earlier.path == change.path:
                self.changes[index] = earlier._replace(after=change.after)
                return
        self.changes.append(change)


def moved(diagnostics: list[Diagnostic], changes: list[Change]) -> Iterator[Diagnostic]:
    """Each at the line that took the place of its own."""
    from mcp_migrate.text.diff import line_map

    wanted = {diagnostic.path: diagnostic.line for diagnostic in sorted(diagnostics, key=attrgetter("line"))}
    texts = {path: (old.splitlines(), new.splitlines()) for path, old, new in changes if old and new and path in wanted}
    maps = {path: line_map(old, new, wanted[path]) for path, (old, new) in texts.items()}
    for diagnostic in diagnostics:
        if diagnostic.line > len(maps.get(diagnostic.path, ())):
            yield diagnostic
            continue
        old, new = texts[diagnostic.path]
        line = maps[diagnostic.path][diagnostic.line - 1] + 1
        if old[diagnostic.line - 1] == new[line - 1]:
            yield diagnostic._replace(line=line, end_line=diagnostic.end_line + line - diagnostic.line)
            continue
        source = new[line - 1].decode(errors="replace")
        column = len(source) - len(source.lstrip()) + 1
        yield diagnostic._replace(line=line, end_line=line, column=column, end_column=len(source) + 1, source=source)
