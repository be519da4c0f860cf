"""The requirement on the SDK."""

from __future__ import annotations

from collections.abc import Iterator

from packaging.version import Version

from mcp_migrate.api import (
    Declaration,
    Finding,
    History,
    Major,
    Origin,
    Program,
    Project,
    Role,
    Severity,
    Versions,
    handlers_around,
    module_of,
    rule,
)

from .. import sdk
from ..usage.declared import INSTALLING, declarations, effective, own_imports
from ..usage.early_releases import release_in_use

FLOOR, FOR_V2 = "2.3", ">=2.3,<3"
"""2.3 is the first release that has everything which our fixes write, and the last for Python 3.10."""
BESIDE_V1 = "!=2.0.*,!=2.1.*,!=2.2.*,<3"
BEFORE_THE_FLOOR = ("2.0.0", "2.0.1", "2.1.0", "2.1.1", "2.2.0")


@rule(
    "mcp-requirement",
    before="mcp>=1.2",
    after=f"mcp{FOR_V2}",
    guards_v1=True,
    on_both="own",
    symptoms=["is not on v2: what it declares"],
)
def mcp_requirement(program: Program) -> Iterator[Finding]:
    """A requirement on `mcp` must admit only the major that the code is written for.

    Without a cap, the next fresh install puts v2 under v1 code. `fix` writes `>=2.3,<3` and keeps extras and markers;
    `pin` adds `<2` and keeps the floor. The target `both` keeps the floor too, and leaves out 2.0 to 2.2.
    """
    for project in program.projects:
        release_in_use(program, project)  # Settled now, for the rules that ask once the requirement is raised.
        judge = {Major.V1: _for_v1, Major.V2: _for_v2, Major.BOTH: _for_both}[project.target]
        for declared in declarations(project):
            if (versions := effective(project, declared)) and declared.versions:
                yield from judge(project, declared, declared.versions, versions)


def _for_v1(project: Project, declaration: Declaration, own: Versions, versions: Versions) -> Iterator[Finding]:
    only_a_floor = declaration.role is Role.CONSTRAINT and own.admits_major(1) and own.admits("999")
    if not versions.admits("2") or only_a_floor:
        return
    if project.origin is Origin.V2:
        advice = "Go back to the v1 code first, or pass `--from v1` if this is wrong."
        yield Finding(declaration.span, "The project is written for v2, so it cannot stay on v1.", advice, blocks=True)
    else:
        capped = own.capped(2)
        message = "This admits v2, and the project stays on v1."
        yield Finding(declaration.span, message, f"Write `mcp{capped}`.", declaration.with_versions(capped))


def _for_v2(project: Project, declaration: Declaration, own: Versions, versions: Versions) -> Iterator[Finding]:
    least = FLOOR if project.came_from_v1 else "2"
    too_old = versions.admits("0", least) and declaration.role is not Role.CONSTRAINT
    if project.origin is Origin.BOTH or (own.admits(least) and not too_old):
        return
    if project.origin is Origin.V1 and versions.admits_major(2):
        message = "This admits v2, so a fresh install breaks this v1 code today."
    elif project.origin is Origin.V2:
        message = "This admits releases that are too old for this v2 code."
    else:
        message = "This admits both majors." if versions.admits_major(2) else "This holds the project on v1."
    edits = declaration.with_versions(FOR_V2)
    yield Finding(declaration.span, message, f"Require `mcp{FOR_V2}` along with the code for v2.", edits)


def _for_both(project: Project, declaration: Declaration, own: Versions, versions: Versions) -> Iterator[Finding]:
    admits_early_v2 = any(versions.contains(Version(release)) for release in BEFORE_THE_FLOOR)
    is_right = versions.admits("0", "2") and versions.admits(FLOOR, "3") and not admits_early_v2
    if is_right or (declaration.role is Role.CONSTRAINT and own.admits(FLOOR, "3")):
        return
    if project.origin is Origin.BOTH and versions.admits_major(1) and versions.admits_major(2):
        return  # Its own shim decides which releases of v2 it takes.
    floor = own.floor_below("2")
    wanted = f">={floor},{_beside_v1(project)}" if floor else _beside_v1(project)
    message = f"The project is to run on v1, and on v2 from {FLOOR} on."
    yield Finding(declaration.span, message, f"Require `mcp{wanted}`.", declaration.with_versions(wanted))


def _beside_v1(project: Project) -> str:
    """poetry-core joins adjacent wildcards with a `||` that makes the wheel's metadata invalid."""
    if any("poetry.core.masonry" in manifest.file.text for manifest in project.manifests):
        return "".join(f"!={release}," for release in BEFORE_THE_FLOOR) + "<3"
    return BESIDE_V1


def is_raised(project: Project, declaration: Declaration) -> bool:
    """Whether `fix` replaces it with the requirement for v2."""
    own, versions = declaration.versions, effective(project, declaration)
    judge = _for_both if project.target is Major.BOTH else _for_v2
    return bool(own and versions and any(judge(project, declaration, own, versions)))


@rule("mcp-uncapped", before="mcp>=2.3", after=f"mcp{FOR_V2}", severity=Severity.WARNING, guards_v1=True, on_both="own")
def mcp_uncapped(program: Program) -> Iterator[Finding]:
    """Without a cap below 3, the next major breaks the project as v2 did."""
    for project in program.projects:
        for declared in declarations(project, sdk.PACKAGE, *INSTALLING):
            own, versions = declared.versions, effective(project, declared)
            if project.target is Major.V1 or not own or not versions:
                continue
            if versions.admits("3") and not is_raised(project, declared):
                edits = declared.with_versions(own.capped(3)) if own.admits("0", "3") else []
                yield Finding(declared.span, "This admits v3.", "Add `<3`.", edits, safe=project.came_from_v1)
        for declared in declarations(project, sdk.PACKAGE, Role.FOREIGN):
            if declared.versions and declared.versions.admits("3"):
                advice = "Cap it at the major that this program is written for."
                yield Finding(declared.span, "This gives another program whichever `mcp` is newest.", advice)


@rule(
    "mcp-source",
    before="mcp @ git+https://example.com/sdk.git@patched",
    after=f"mcp{FOR_V2}",
    history=History.FROM_V1,
    guards_v1=True,
    on_both="own",
)
def mcp_source(program: Program) -> Iterator[Finding]:
    """A URL or a variable hides which release of `mcp` is installed."""
    for project in program.projects:
        staying = project.target is Major.V1
        for declared in declarations(project):
            if declared.versions:
                continue
            advice = f"Make sure that it gives {'1.x' if staying else '2.3 or later'}."
            severity = Severity.WARNING if staying else None
            yield Finding(
                declared.span, "The text does not show which release this installs.", advice, severity=severity
            )


@rule(
    "mcp-undeclared",
    before="requests",
    after=f"requests\nmcp{FOR_V2}",
    severity=Severity.WARNING,
    guards_v1=True,
    on_both="own",
)
def mcp_undeclared(program: Program) -> Iterator[Finding]:
    """The project imports `mcp`, and nothing says which major it needs."""
    for project in program.projects:
        around = (outer for outer in program.projects if project.root.is_relative_to(outer.root))
        if project.tree.advisory or any(declarations(outer) or _has_unread_manifest(outer) for outer in around):
            continue
        imports = own_imports(program, project, sdk.PACKAGE)
        if not imports or any(manifest.project_name == sdk.PACKAGE for manifest in project.manifests):
            continue
        first = min(imports, key=lambda alias: module_of(alias).is_test)
        staying = project.target is Major.V1
        specifier = _specifier_for(project)
        beside = _first_requirement(project)
        edits = beside.with_neighbour(sdk.PACKAGE, specifier) if beside and not module_of(first).is_test else []
        is_right = project.origin is not Origin.V2 if staying else project.came_from_v1
        is_optional = all(handlers_around(alias) for alias in imports if not module_of(alias).is_test)
        advice = f"Require `mcp{specifier}`" + (", perhaps in an extra." if is_optional and edits else ".")
        yield Finding(first, "Nothing declares `mcp`.", advice, edits, safe=is_right and not is_optional)


def _specifier_for(project: Project) -> str:
    if project.target is Major.V1:
        return "<2"
    if project.target is Major.BOTH:
        return _beside_v1(project)
    return "<3" if project.origin is Origin.BOTH else FOR_V2


def _first_requirement(project: Project) -> Declaration | None:
    """One that is always installed, for a new one to stand beside."""
    # The shorter name is the main file: requirements.txt before requirements-docs.txt.
    for manifest in sorted(project.manifests, key=lambda manifest: len(manifest.file.path.name)):
        if manifest.file.path.parent != project.root or manifest.is_script:
            continue
        for declared in manifest.declarations:
            if declared.role is Role.REQUIRED and not declared.marker and declared.name != "python":
                return declared
    return None


def _has_unread_manifest(project: Project) -> bool:
    return any(path in project.tree.failures for path in project.manifest_kinds)


@rule("ws-extra", before="mcp[ws]", after=f"mcp{FOR_V2}", on_both="own", symptoms=[r"No module named 'websockets'"])
def ws_extra(program: Program) -> Iterator[Finding]:
    """v2 has no `ws` extra. It stays where the project also runs on v1, which needs it."""
    for project in program.projects:
        if project.origin is Origin.BOTH or project.target is Major.BOTH:
            continue
        for declared in declarations(project):
            if "ws" in declared.extras:
                yield Finding(
                    declared.span, "v2 has no `ws` extra.", "Drop it.", declared.without_extra("ws"), late=True
                )


@rule(
    "python-floor",
    before='requires-python = ">=3.9"',
    after='requires-python = ">=3.10"',
    severity=Severity.NOTE,
    on_both="own",
)
def python_floor(program: Program) -> Iterator[Finding]:
    """`mcp` needs Python 3.10, and from 2.4 on it needs 3.11."""
    for project in program.projects:
        for declared in declarations(project, sdk.PACKAGE, Role.REQUIRED):
            if declared.marker:
                continue
            needed = "3.11" if declared.versions and not declared.versions.admits("0", "2.4") else "3.10"
            for python in declared.manifest.pythons:
                if python.versions and python.versions.admits("0", needed):
                    message = f"This admits Pythons before {needed}, on which the required `mcp` does not install."
                    yield Finding(python.span, message, f"Raise the floor to {needed}.")
