"""What a project's manifests say about the SDK."""

from __future__ import annotations

import ast
import os
from pathlib import Path

from mcp_migrate.api import (
    Declaration,
    Manifest,
    Module,
    Origin,
    Program,
    Project,
    Role,
    Versions,
    module_of,
    remembered,
)

from .. import sdk
from .references import imports_of

INSTALLING = (Role.REQUIRED, Role.OPTIONAL, Role.DEVELOPMENT)
OWNER, REPOSITORY = "modelcontextprotocol", "python-sdk"
ORIGIN_OF = {frozenset({1}): Origin.V1, frozenset({2}): Origin.V2}


def declarations(project: Project, name: str = sdk.PACKAGE, *roles: Role) -> list[Declaration]:
    """By default those that a person wrote for this project."""
    wanted = roles or (*INSTALLING, Role.CONSTRAINT)
    found = []
    for manifest in project.manifests:
        found += manifest.named(name)
        if name == sdk.PACKAGE:
            found += [unnamed for unnamed in manifest.named(REPOSITORY) if f"{OWNER}/" in unnamed.source]
    return [declared for declared in found if declared.role in wanted]


def companions(project: Project, declaration: Declaration, name: str) -> list[Declaration]:
    """The declarations of that package which are in force whenever this one is installed."""
    own = declaration.manifest
    found = [other for other in own.named(name) if other.place == declaration.place or other.role is Role.REQUIRED]
    for manifest in _included_by(project, own):
        found += [other for other in manifest.named(name) if other.place.group is None or other.role is Role.REQUIRED]
    return found


def _included_by(project: Project, first: Manifest) -> list[Manifest]:
    """Directly or not."""
    by_path = {manifest.file.path: manifest for manifest in project.manifests}
    reached = [first]
    for manifest in reached:
        for include in manifest.includes:
            included = by_path.get(Path(os.path.normpath(include.path)))
            if included and included not in reached:
                reached.append(included)
    return reached[1:]


def effective(project: Project, declaration: Declaration) -> Versions | None:
    """What an installer can pick for it. A marker may take a companion away, so those with one do not count."""
    found = declaration.versions
    if not found or declaration.manifest.runs_commands:
        return found
    for other in companions(project, declaration, declaration.name):
        if other.versions and not other.marker and other.place != declaration.place:
            found = found.both(other.versions)
    return found


def locks_over(program: Program, project: Project) -> list[Declaration]:
    """The SDK's entries in the project's locks, or else in its workspace's."""
    for holder in reversed(program.projects):
        if project.root.is_relative_to(holder.root) and (locked := declarations(holder, sdk.PACKAGE, Role.LOCKED)):
            return locked
    return []


def declared_origin(program: Program, project: Project) -> Origin:
    """By a requirement that takes one side, then by the lock."""
    for evidence in (declarations(project), locks_over(program, project)):
        ranges = [declared.versions for declared in evidence if declared.versions]
        sides = {frozenset(filter(versions.admits_major, (1, 2))) for versions in ranges}
        one_sided = sides & ORIGIN_OF.keys()
        if len(one_sided) == 1:
            return ORIGIN_OF[one_sided.pop()]
    return Origin.UNKNOWN


def own_imports(program: Program, project: Project, module: str) -> list[ast.alias]:
    return [alias for alias in imports_of(program, module) if module_of(alias).root == project.root]


@remembered
def has_sdk(program: Program) -> bool:
    """Whether it imports, declares or locks the SDK itself."""
    if any(sdk.PACKAGE in module.search.imported_packages for module in program.mentioning(sdk.PACKAGE)):
        return True
    return any(
        declarations(project, sdk.PACKAGE, *INSTALLING, Role.CONSTRAINT, Role.LOCKED) for project in program.projects
    )


@remembered
def may_have_sdk(program: Program) -> bool:
    """Also through a package that is named after it, and so may hand out its objects."""
    return has_sdk(program) or any(_imports_an_adapter(program, module) for module in program.modules)


def _imports_an_adapter(program: Program, module: Module) -> bool:
    """Such as `fastmcp`, or a framework's `tools.mcp`."""
    for line in module.search.import_lines:
        for name in line.absolute_modules:
            is_named_after_it = sdk.PACKAGE in " ".join([name, *line.names]).lower()
            if is_named_after_it and not program.imports.top_level(module, name):
                return True
    return False


def meets_sdk(declaration: Declaration) -> bool:
    """A script's block is an environment of its own."""
    return not declaration.manifest.is_script or bool(declaration.manifest.named(sdk.PACKAGE))
