"""Which 1.x release a project runs. One on an early release never had what later ones added."""

from __future__ import annotations

import ast
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

from packaging.version import Version

from mcp_migrate.api import Declaration, Origin, Program, Project, Role

from .. import sdk
from .declared import declarations, effective, locks_over

STRUCTURED_SINCE = "1.10"
"""The release that brought structured output, and validation to low-level tools."""

LAST_MINOR = 30
LAST_PATCH = {1: 3, 2: 1, 4: 1, 7: 1, 8: 1, 9: 4, 10: 1, 12: 4, 13: 1, 14: 1, 21: 2, 23: 3, 27: 2, 28: 1, 29: 1}
"""By minor. The others had no patch release."""

_ANSWERS: WeakKeyDictionary[object, dict[Path, Version | None]] = WeakKeyDictionary()
"""By run and project, since `fix` erases the requirement that an answer may rest on."""


def release_in_use(program: Program, project: Project) -> Version | None:
    """The 1.x release that the project runs: by its lock, its virtual environment, or else its requirement.

    Of a requirement, it is the newest release admitted, which an installer takes. It is None if nothing tells,
    and for a project that was on v2 before this run.
    Once `fix` has ported the project (`project.is_ported`), it is still the release that it ran before.
    """
    if project.origin is Origin.V2 and not project.is_ported:
        return None
    answers = _ANSWERS.setdefault(project.tree, {})
    if project.root not in answers:
        answers[project.root] = _locked(program, project) or _installed(program, project) or _required(project)
    return answers[project.root]


def runs_before(program: Program, node: ast.AST, release: str) -> bool:
    """Whether the node's project is known to run an older release than that, or ran one before this `fix`."""
    in_use = release_in_use(program, program.project_of(node))
    return in_use is not None and in_use < Version(release)


def _locked(program: Program, project: Project) -> Version | None:
    """The first lock that is up to date. An installer replaces what the requirement does not admit."""
    for entry in locks_over(program, project):
        for release in _releases():
            if entry.versions and entry.versions.contains(release) and _is_admitted(project, release):
                return release
    return None


def _installed(program: Program, project: Project) -> Version | None:
    for holder in reversed(program.projects):
        if not project.root.is_relative_to(holder.root):
            continue
        for manifest in holder.manifests[:1]:
            installed = manifest.environment.version_of(sdk.PACKAGE)
            for release in _releases():
                if str(release) == installed and _is_admitted(project, release):
                    return release
    return None


def _required(project: Project) -> Version | None:
    """The tightest requirement decides, so a pin in a Dockerfile beats an open range. A CI job's pin does not."""
    deployed = [
        declared
        for declared in declarations(project, sdk.PACKAGE, Role.REQUIRED, Role.CONSTRAINT)
        if ".github" not in declared.manifest.file.path.relative_to(project.root).parts
    ]
    shared = [declared for declared in deployed if not declared.manifest.is_script]
    picks = [_newest(project, declared) for declared in shared or deployed or declarations(project)]
    return min(filter(None, picks), default=None)


def _newest(project: Project, declared: Declaration) -> Version | None:
    versions = effective(project, declared)
    return next(filter(versions.contains, _releases()), None) if versions else None


def _is_admitted(project: Project, release: Version) -> bool:
    for declared in declarations(project, sdk.PACKAGE, Role.REQUIRED):
        if declared.marker or declared.manifest.runs_commands or declared.manifest.is_script:
            continue
        if declared.versions and not declared.versions.contains(release):
            return False
    return True


@cache
def _releases() -> list[Version]:
    """Newest first."""
    return [
        Version(f"1.{minor}.{patch}")
        for minor in range(LAST_MINOR, -1, -1)
        for patch in range(LAST_PATCH.get(minor, 0), -1, -1)
    ]
