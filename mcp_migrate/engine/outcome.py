"""What became of a group of projects. Plain data, so that it can come from another process."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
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
    after: bytes


@dataclass
class Outcome:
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
    outside: int = 0
    """How many errors lie in these projects but outside the paths given."""
    settings: Settings = NO_SETTINGS


def moved(diagnostics: list[Diagnostic], changes: list[Change]) -> Iterator[Diagnostic]:
    """Each at the line that took the place of its own."""
    from mcp_migrate.text.diff import line_map

    wanted = {each.path for each in diagnostics}
    texts = {path: (old.splitlines(), new.splitlines()) for path, old, new in changes if old and new and path in wanted}
    maps = {path: line_map(old, new) for path, (old, new) in texts.items()}
    for each in diagnostics:
        if each.line > len(maps.get(each.path, ())):
            yield each
            continue
        (old, new), index = texts[each.path], maps[each.path][each.line - 1]
        if old[each.line - 1] == new[index]:
            yield each._replace(line=index + 1, end_line=each.end_line + index + 1 - each.line)
        else:
            source = new[index].decode(errors="replace")
            column = len(source) - len(source.lstrip()) + 1
            yield each._replace(
                line=index + 1, end_line=index + 1, column=column, end_column=len(source) + 1, source=source
            )
