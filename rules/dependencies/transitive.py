"""Packages that the project imports, and had only because v1 brought them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.api import Declaration, Finding, Origin, Program, Project, Role, Severity, module_of, rule

from .. import sdk
from ..usage.declared import INSTALLING, companions, declarations, locks_over, own_imports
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


@rule("lost-transitive", before="mcp  # The code imports httpx.", after="httpx>=0.27,<1\nmcp>=2.3,<3")
def lost_transitive(program: Program) -> Iterator[Finding]:
    """v2 no longer brings httpx, httpx-sse, httpcore, certifi, pydantic-settings or python-dotenv.

    A project that imports one has to declare it. Where our fixes use `httpx2`, that is declared too.
    """
    for project in program.projects:
        wanted = CAME_WITH_V1 | {"httpx2": HTTPX2} if project.came_from_v1 else CAME_WITH_V1
        installs = _installs(project)
        for module, package in wanted.items():
            without = [each for each in installs if program.mentioning(module) and _lacks(project, each, package)]
            imports = own_imports(program, project, module) if without else []
            lacking = {each: users for each in without if (users := _unserved(project, each, package, imports))}
            if lacking and (finding := _finding(program, project, package, lacking)):
                yield finding


def _installs(project: Project) -> list[Declaration]:
    """One declaration of the SDK for each way to install the project."""
    every = declarations(project, sdk.PACKAGE, *INSTALLING)
    joined = (
        each
        for each in every
        if all(one.place == each.place for one in companions(project, each, each.name) if one.role in INSTALLING)
    )
    return list({(each.place, each.place.group == "launch" and each.span.start): each for each in joined}.values())


def _lacks(project: Project, install: Declaration, package: Package) -> bool:
    declared = (each for name in package.brought_by for each in companions(project, install, name))
    return _came_with(install, package) and all(each.role is Role.CONSTRAINT for each in declared)


def _unserved(project: Project, install: Declaration, package: Package, imports: list[ast.alias]) -> list[ast.alias]:
    """The imports that fail when the project is installed this way."""
    scripts = {each.file.path for each in project.manifests if each.is_script}
    if install.manifest.is_script:
        return [each for each in imports if module_of(each).path == install.manifest.file.path]
    for_tests = any(declarations(project, name, *INSTALLING) for name in package.brought_by)
    return [
        each for each in imports if module_of(each).path not in scripts and not (for_tests and module_of(each).is_test)
    ]


def _came_with(install: Declaration, package: Package) -> bool:
    if package.name == "websockets":
        return "ws" in install.extras
    return package.name != "python-dotenv" or "cli" not in install.extras


def _finding(
    program: Program, project: Project, package: Package, lacking: dict[Declaration, list[ast.alias]]
) -> Finding | None:
    doubtful = not project.came_from_v1 and project.origin is not Origin.UNKNOWN
    if doubtful and any(each.manifest.named(package.name) for each in locks_over(program, project)):
        return None
    others = (each for install in lacking for each in install.manifest.declarations if each.role in INSTALLING)
    doubtful = doubtful and any(each.name not in {sdk.PACKAGE, "python", *FLOORS} for each in others)
    edits = [each.with_neighbour(package.name, package.specifier) for each in lacking]
    brings = "v2 does not bring it" + ", though another dependency may" * doubtful
    return Finding(
        min((each for users in lacking.values() for each in users), key=lambda each: module_of(each).is_test),
        f"Nothing declares `{package.name}`" + ("." if package is HTTPX2 else f", and {brings}."),
        f"Require `{package.name}{package.specifier}` beside `mcp`.",
        [edit for each in edits for edit in each] if all(edits) else [],
        safe=not doubtful,
        severity=Severity.WARNING if doubtful else None,
        # Other fixes may yet replace the import, or bring this package along.
        late=package.name in ("httpx", "httpcore"),
    )
