"""What every kind of manifest offers."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mcp_migrate.edits import Edit
from mcp_migrate.text.source import BadInput, SourceFile, Span
from mcp_migrate.workspace.manifests.names import canonical

if TYPE_CHECKING:
    from mcp_migrate.workspace.manifests.installed import Environment
    from mcp_migrate.workspace.manifests.versions import Versions

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class Role(Enum):
    REQUIRED = auto()
    OPTIONAL = auto()
    DEVELOPMENT = auto()
    CONSTRAINT = auto()
    """It installs nothing, and limits what others install."""
    FOREIGN = auto()
    """It is installed for someone else's program."""
    LOCKED = auto()


class Place(NamedTuple):
    """The list in which a requirement stands."""

    manifest: Manifest
    role: Role
    group: Hashable = None


class Declaration(ABC):
    """One mention of a package. An edit that cannot be written is an empty list."""

    extras: frozenset[str] = frozenset()
    marker = ""
    is_editable = True
    source = ""
    """The URL or path that it comes from instead of an index."""

    def __init__(self, place: Place, name: str) -> None:
        self.place, self.name = place, canonical(name)
        self.manifest, self.role = place.manifest, place.role

    @property
    @abstractmethod
    def versions(self) -> Versions | None:
        """None if the text does not tell."""

    @property
    @abstractmethod
    def span(self) -> Span: ...

    @property
    def is_optional(self) -> bool:
        """Whether only an extra installs it."""
        return self.role is Role.OPTIONAL

    @property
    def text(self) -> str:
        """As a PEP 508 requirement, as far as that can say it."""
        extras = f"[{','.join(sorted(self.extras))}]" if self.extras else ""
        clauses = ",".join(map(str, self.versions.alternatives[-1])) if self.versions else ""
        return self.name + extras + (f" @ {self.source}" if self.source else clauses)

    def validate(self) -> None:
        if not self.versions and not self.source and not re.search(r"[${%]", self.span.text):
            file, start, _ = self.span
            raise BadInput(file.path, f"invalid requirement on {self.name}", file.position(start)[0])

    def needs(self, name: str) -> Iterator[Versions | None]:
        """What this package asks of another, where a lock records it."""
        yield from ()

    def brings(self, name: str) -> bool:
        """Whether this package depends directly on another, where a lock records it."""
        return False

    def with_versions(self, specifier: str) -> list[Edit]:
        return []

    def without_extra(self, extra: str) -> list[Edit]:
        return []

    def with_neighbour(self, name: str, specifier: str) -> list[Edit]:
        """Declare another package in the same list."""
        return []


class Include(NamedTuple):
    path: Path
    constrains: bool = False


class Manifest:
    builds = False
    line_length: int | None = None
    project_name = ""
    is_script = False
    """Whether it speaks for its own file only."""
    runs_commands = False
    """Then each declaration is resolved on its own, whatever else the file installs."""
    refresh = ""
    """For a lock, the command that resolves it anew, with `{}` for the package to upgrade."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.declarations: list[Declaration] = []
        self.includes: list[Include] = []
        """What is installed along with it."""
        self.pythons: list[Declaration] = []
        self.cutoffs: dict[str, Span] = {}
        """The dates after which no release is taken: by package, and under "" for all others."""

    @cached_property
    def environment(self) -> Environment:
        """What is installed in the virtual environments beside this file."""
        from mcp_migrate.workspace.manifests.installed import Environment

        return Environment(self.file.path.parent)

    def named(self, name: str) -> list[Declaration]:
        return [each for each in self.declarations if each.name == name]

    def include_project(self, folder: Path) -> None:
        self.includes += (Include(folder / name) for name in PROJECT_FILES)
