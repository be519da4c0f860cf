"""Packages that the project imports, and had only because v1 brought them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.api import (
    Declaration,
    Edit,
    Finding,
    Origin,
    Program,
    Project,
    Role,
    Severity,
    module_of,
    parent,
    rule,
    statement_of,
)

from .. import sdk
from ..usage.declared import INSTALLING, companions, declarations, locks_over, own_imports
from ..usage.sdk_side import is_loaded_with_sdk
from .floors import FLOORS


class Package(NamedTuple):
    name: str
    specifier: str = ""
    """As v1 had it."""
    also_with: tuple[str, ...] = ()

    @property
    def brought_by(self) -> tuple[str, ...]:
        return self.name, *self.also_with


CAME_WITH_V1 = {
    "httpx": Package("httpx", ">=0.27,<1"),
    "httpx_sse": Package("httpx-sse", ">=0.4"),
    "httpcore": Package("httpcore", "", ("httpx",)),
    "certifi": Package("certifi", "", ("httpx", "requests")),
    "pydantic_settings": Package("pydantic-settings", ">=2.5.2"),
    "dotenv": Package("python-dotenv", "", ("pydantic-settings", "dotenv")),
    "websockets": Package("websockets", ">=15.0.1"),
}
HTTPX2 = Package("httpx2", ">=2.10")
JSONSCHEMA = Package("jsonschema", ">=4.20")
"""v2 brings both. Code that imports one by our fix still declares it."""
LOWEST_PYTHON = "3.10"


@rule(
    "lost-transitive",
    before="mcp  # The code imports httpx.",
    after="mcp>=2.3,<3  # The code imports httpx.\nhttpx>=0.27,<1",
    on_both="own",
    symptoms=[r"No module named '(httpx|httpx_sse|httpcore|certifi|pydantic_settings|dotenv)'"],
)
def lost_transitive(program: Program) -> Iterator[Finding]:
    """v2 no longer brings httpx, httpx-sse, httpcore, certifi, pydantic-settings or python-dotenv.

    A project that imports one has to declare it. Where our fixes use `httpx2` or `jsonschema`, that is declared too:
    beside `mcp`, or beside `httpx` if the SDK is an extra and the module also loads without it.
    """
    for project in program.projects:
        installs = _installs(project)
        wanted = _wanted(project)
        if for_all := _httpx2_without_sdk(program, project):
            yield for_all
            wanted.pop(HTTPX2.name, None)
        for module, package in wanted.items():
            without = [install for install in installs if _lacks(project, install, package)]
            if not without or not program.mentioning(module):
                continue
            imports = own_imports(program, project, module)
            unserved = {install: _unserved(project, install, package, imports) for install in without}
            lacking = {install: users for install, users in unserved.items() if users}
            if lacking and (finding := _finding(program, project, package, lacking)):
                yield finding


def _httpx2_without_sdk(program: Program, project: Project) -> Finding | None:
    """A module that catches the errors of both now imports httpx2, also for users who lack the SDK's extra."""
    of_sdk = declarations(project, sdk.PACKAGE, Role.REQUIRED, Role.OPTIONAL)
    if not of_sdk or _always_installed(project, sdk.PACKAGE):
        return None
    if _always_installed(project, HTTPX2.name):
        return None
    imports = own_imports(program, project, HTTPX2.name)
    first = next((alias for alias in imports if _runs_without_sdk(program, alias)), None)
    if not first:
        return None
    edits: list[Edit] = []
    pythons = (python.versions for manifest in project.manifests for python in manifest.pythons)
    if not any(versions and versions.admits("0", LOWEST_PYTHON) for versions in pythons):
        for declared in _always_installed(project, "httpx"):
            edits += declared.with_neighbour(HTTPX2.name, HTTPX2.specifier)
    message = "This module also loads without the SDK's extra, and nothing installs `httpx2` then."
    advice = f"Require `httpx2{HTTPX2.specifier}`, which needs Python {LOWEST_PYTHON}, or import it only with the SDK."
    if project.came_from_v1:
        return Finding(first, message, advice, edits)
    return Finding(first, f"{message} Another dependency may.", advice, edits, safe=False, severity=Severity.WARNING)


def _always_installed(project: Project, name: str) -> list[Declaration]:
    return [declared for declared in declarations(project, name, Role.REQUIRED) if not declared.is_optional]


def _runs_without_sdk(program: Program, alias: ast.alias) -> bool:
    module = module_of(alias)
    is_at_top = parent(statement_of(alias)) is module.tree
    return is_at_top and not module.is_test and not is_loaded_with_sdk(program, module)


def _wanted(project: Project) -> dict[str, Package]:
    wanted = dict(CAME_WITH_V1)
    if project.came_from_v1:
        wanted["httpx2"] = HTTPX2
    if project.is_ported:
        wanted["jsonschema"] = JSONSCHEMA
    return wanted


def _installs(project: Project) -> list[Declaration]:
    """One declaration of the SDK for each way to install the project."""
    installs = {}
    for declared in declarations(project, sdk.PACKAGE, *INSTALLING):
        beside = [other for other in companions(project, declared, declared.name) if other.role in INSTALLING]
        if any(other.place != declared.place for other in beside):
            continue
        launch = declared.span.start if declared.place.group == "launch" else None
        installs[declared.place, launch] = declared
    return list(installs.values())


def _lacks(project: Project, install: Declaration, package: Package) -> bool:
    declared = (companion for name in package.brought_by for companion in companions(project, install, name))
    return _came_with(install, package) and all(companion.role is Role.CONSTRAINT for companion in declared)


def _unserved(project: Project, install: Declaration, package: Package, imports: list[ast.alias]) -> list[ast.alias]:
    """The imports that fail when the project is installed this way."""
    if install.manifest.is_script:
        return [alias for alias in imports if module_of(alias).path == install.manifest.file.path]
    if any(declarations(project, name, *INSTALLING) for name in package.brought_by):
        imports = [alias for alias in imports if not module_of(alias).is_test]
    scripts = {manifest.file.path for manifest in project.manifests if manifest.is_script}
    return [alias for alias in imports if module_of(alias).path not in scripts]


def _came_with(install: Declaration, package: Package) -> bool:
    if package.name == "websockets":
        return "ws" in install.extras
    return package.name != "python-dotenv" or "cli" not in install.extras


def _finding(
    program: Program, project: Project, package: Package, lacking: dict[Declaration, list[ast.alias]]
) -> Finding | None:
    doubtful = not project.came_from_v1 and project.origin is not Origin.UNKNOWN
    if doubtful and any(lock.manifest.named(package.name) for lock in locks_over(program, project)):
        return None
    others = (other for install in lacking for other in install.manifest.declarations if other.role in INSTALLING)
    doubtful = doubtful and any(other.name not in {sdk.PACKAGE, "python", *FLOORS} for other in others)
    edits = [install.with_neighbour(package.name, package.specifier) for install in lacking]
    users = [alias for aliases in lacking.values() for alias in aliases]
    first = min(users, key=lambda alias: module_of(alias).is_test)
    if package is JSONSCHEMA and (module_of(first).is_test or not all(edits)):
        return None  # It is installed in any case.
    message = f"Nothing declares `{package.name}`"
    if package not in (HTTPX2, JSONSCHEMA):
        message += ", and v2 does not bring it"
    if doubtful:
        message += ", though another dependency may"
    return Finding(
        first,
        f"{message}.",
        f"Require `{package.name}{package.specifier}` beside `mcp`.",
        [edit for group in edits for edit in group] if all(edits) else [],
        safe=not doubtful,
        severity=Severity.WARNING if doubtful else None,
        # Other fixes may yet replace the import, or bring this package along.
        late=package.name in ("httpx", "httpcore"),
    )
