"""What a project's manifests say about the SDK."""

from __future__ import annotations

from mcp_migrate.manifests import Declaration
from mcp_migrate.projects import Origin, Project

from .. import sdk


def declarations(project: Project, name: str = sdk.PACKAGE) -> list[Declaration]:
    return [each for manifest in project.manifests for each in manifest.declarations if each.name == name]


def admits(declaration: Declaration, major: int) -> bool:
    specifier = declaration.requirement.specifier
    named = [each.version.rstrip(".*") for each in specifier]
    candidates = [*named, *(f"{major}.{minor}.{patch}" for minor in range(40) for patch in (0, 99))]
    return any(each.split(".")[0] == str(major) and specifier.contains(each) for each in candidates)


def declared_origin(project: Project) -> Origin:
    majors = {major for each in declarations(project) for major in (1, 2) if admits(each, major)}
    return {frozenset({1}): Origin.V1, frozenset({2}): Origin.V2}.get(frozenset(majors), Origin.UNKNOWN)
