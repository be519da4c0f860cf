"""What the project's own environment has installed, read from its metadata. Nothing in it is run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.workspace.manifests.base import Declaration, canonical
from mcp_migrate.workspace.manifests.versions import Versions


class Need(NamedTuple):
    through: Declaration
    """The project's requirement that brings the package in."""
    package: str
    version: str
    versions: Versions | None


def needs_in_environment(root: Path, declarations: Iterable[Declaration], library: str) -> Iterator[Need]:
    """What the declared packages, and those that they bring, ask of the library."""
    patterns = ("lib/*/site-packages", "Lib/site-packages")
    environments = (Path(each.path) for each in os.scandir(root) if os.path.isfile(f"{each.path}/pyvenv.cfg"))
    sites = [site for folder in environments for pattern in patterns for site in folder.glob(pattern)]
    installed = {canonical(each.name.partition("-")[0]): each for site in sites for each in site.glob("*.dist-info")}
    if library not in installed:
        return
    from importlib.metadata import PathDistribution

    from packaging.requirements import InvalidRequirement, Requirement

    pending = [(each, each.name, each.extras) for each in declarations]
    seen = {(library, frozenset[str]())}
    for through, name, extras in pending:
        if name == library or name not in installed or (name, extras) in seen:
            continue
        seen.add((name, extras))
        distribution = PathDistribution(installed[name])
        for text in distribution.requires or ():
            try:
                needed = Requirement(text)
            except InvalidRequirement:  # Installers skip it too.
                continue
            if needed.marker and not any(needed.marker.evaluate({"extra": each}) for each in ("", *extras)):
                continue
            if canonical(needed.name) == library:
                yield Need(through, name, distribution.version, Versions.parse(str(needed.specifier)))
            pending.append((through, canonical(needed.name), frozenset(needed.extras)))
