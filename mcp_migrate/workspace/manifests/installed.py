"""What the project's own environment has installed, read from its metadata. Nothing in it is run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mcp_migrate.workspace.manifests.names import canonical
from mcp_migrate.workspace.manifests.versions import Versions

if TYPE_CHECKING:
    from mcp_migrate.workspace.manifests.base import Declaration

SITE_FOLDERS = ("lib/*/site-packages", "Lib/site-packages")


class Need(NamedTuple):
    through: Declaration
    """The project's requirement that brings the package in."""
    package: str
    version: str
    versions: Versions | None
    record: Path
    """Its `.dist-info` folder."""

    def sources(self) -> list[Path]:
        """The Python files that the package installed."""
        from importlib.metadata import PathDistribution

        files = PathDistribution(self.record).files or ()
        return [self.record.parent / file for file in files if file.suffix == ".py" and not file.is_absolute()]


class Environment:
    """The virtual environments that lie directly in a folder."""

    def __init__(self, folder: Path) -> None:
        self._records: dict[str, Path] = {}
        entries = sorted(entry.path for entry in os.scandir(folder) if os.path.isfile(f"{entry.path}/pyvenv.cfg"))
        for entry in entries:
            for pattern in SITE_FOLDERS:
                for record in Path(entry).glob(f"{pattern}/*.dist-info"):
                    self._records.setdefault(canonical(record.name.partition("-")[0]), record)

    def version_of(self, name: str) -> str | None:
        record = self._records.get(name)
        return record.stem.partition("-")[2] if record else None

    def needs(self, declarations: Iterable[Declaration], library: str) -> Iterator[Need]:
        """What the declared packages, and those that they bring, ask of the library."""
        if library not in self._records:
            return
        from importlib.metadata import PathDistribution

        from packaging.requirements import InvalidRequirement, Requirement

        pending = [(declared, declared.name, declared.extras) for declared in declarations]
        seen = set()
        for through, name, extras in pending:
            if name == library or name not in self._records or (name, extras) in seen:
                continue
            seen.add((name, extras))
            distribution = PathDistribution(self._records[name])
            for text in distribution.requires or ():
                try:
                    needed = Requirement(text)
                except InvalidRequirement:  # Installers skip it too.
                    continue
                if needed.marker and not any(needed.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
                    continue
                if canonical(needed.name) == library:
                    versions = Versions.parse(str(needed.specifier))
                    yield Need(through, name, distribution.version, versions, self._records[name])
                pending.append((through, canonical(needed.name), frozenset(needed.extras)))


def needs_in_environment(root: Path, declarations: Iterable[Declaration], library: str) -> Iterator[Need]:
    return Environment(root).needs(declarations, library)
