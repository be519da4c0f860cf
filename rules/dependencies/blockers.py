"""Other dependencies that hold `mcp` below 2."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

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
    needs_in_environment,
    rule,
)

from .. import sdk
from ..usage.declared import INSTALLING, declarations, locks_over, own_imports
from .holds import HOLDS, imports_under, listed_requirements, may_need_v1, must_need_v1
from .installed_code import v1_name_in

HOLDS_BELOW_2 = "holds `mcp` below 2"


class Blocker(NamedTuple):
    name: str
    at: Declaration
    release: str
    fault: str = HOLDS_BELOW_2


@rule("dependency-blocker", before="mcp\nfastmcp>=2,<3", after="mcp>=2.3,<3\nfastmcp>=4", on_both="own")
def dependency_blocker(program: Program) -> Iterator[Finding]:
    """v2 cannot be used while another dependency needs v1.

    It is learnt from the lock, from the project's virtual environment, and from a table of well-known packages.
    `fix` leaves such a project unwritten, unless it is given `--force`. A package that caps `mcp` is no obstacle to
    the target `both`.
    """
    for project in program.projects:
        blockers: dict[str, Blocker] = {}
        for blocker in _blockers(program, project):
            hold = HOLDS.get(blocker.name)
            blockers.setdefault(hold.module if hold else blocker.name, blocker)
        for blocker in blockers.values():
            advice = f"{_way_out(blocker.name)}, or stay on v1 with `mcp-migrate pin`."
            if blocker.fault.endswith(HOLDS_BELOW_2) and project.origin is Origin.V1:
                advice += " `mcp-migrate fix --target both` makes the code ready for v2 while it runs on v1."
            yield Finding(blocker.at.span, f"`{blocker.release}` {blocker.fault}.", advice, blocks=True)


def _way_out(name: str) -> str:
    hold = HOLDS.get(name)
    if not hold:
        return "Move to a release that takes v2 first"
    return f"Move to `{name}>={hold.end}` first" if hold.is_lifted else "Wait for a release that takes v2"


def _blockers(program: Program, project: Project) -> list[Blocker]:
    found = list(_declared(program, project))
    uses_sdk = declarations(project) or own_imports(program, project, sdk.PACKAGE)
    if project.origin is Origin.BOTH or not uses_sdk:
        # Its own code has nothing to move. Only a package that lets v2 in, and then fails, is a problem.
        return [blocker for blocker in found if not HOLDS[blocker.name].is_capped]
    resolved = [*_locked(program, project), *_installed(project)]
    found += [blocker for blocker in resolved if not _upgrades_unnoticed(program, project, blocker.name)]
    if project.target is Major.BOTH:  # A cap only chooses the major.
        found = [blocker for blocker in found if not blocker.fault.endswith(HOLDS_BELOW_2)]
    ours = _names_in_checkout(program)
    return [blocker for blocker in found if blocker.name not in ours]


def _names_in_checkout(program: Program) -> set[str]:
    return {manifest.project_name for project in program.projects for manifest in project.manifests}


def _declared(program: Program, project: Project) -> Iterator[Blocker]:
    for declared in listed_requirements(project):
        if must_need_v1(program, project, declared):
            fault = HOLDS_BELOW_2 if HOLDS[declared.name].is_capped else "works only with `mcp` 1.x"
            yield Blocker(declared.name, declared, declared.text, fault)


def _direct(project: Project) -> dict[str, Declaration]:
    listed = (declared for manifest in project.manifests for declared in manifest.declarations)
    return {declared.name: declared for declared in listed if declared.role in INSTALLING}


def _locked_with_v1(program: Program, project: Project) -> Iterator[Declaration]:
    for entry in locks_over(program, project):
        if entry.versions and entry.versions.admits_major(1):
            yield from entry.manifest.declarations


def _locked(program: Program, project: Project) -> Iterator[Blocker]:
    direct = _direct(project)
    locked = list(_locked_with_v1(program, project))
    for entry in locked:
        is_capped = any(need and not need.admits_major(2) for need in entry.needs(sdk.PACKAGE))
        if not is_capped and not may_need_v1(program, project, entry):
            continue
        yield Blocker(entry.name, direct.get(entry.name, entry), entry.text)
        # A resolver cannot lift it from under a package that is pinned to the release which was made for it.
        for user in locked:
            pin = direct.get(user.name)
            if pin and user.name not in HOLDS and _is_exact(pin) and user.brings(entry.name):
                yield Blocker(pin.name, pin, pin.text, f"brings `{entry.text}`, which {HOLDS_BELOW_2}")


def _is_exact(declared: Declaration) -> bool:
    return "==" in declared.text and "*" not in declared.text


def _installed(project: Project) -> Iterator[Blocker]:
    for need in needs_in_environment(project.root, _direct(project).values(), sdk.PACKAGE):
        if not need.versions:
            continue
        release = f"{need.package}=={need.version}"
        if not need.versions.admits_major(2):
            yield Blocker(need.package, need.through, release)
            continue
        # One that names a 2.x or a 3 as its limit has been tried on v2.
        is_open = need.versions.admits_major(1) and need.versions.admits("999")
        if not is_open or project.origin is Origin.V2:
            continue
        if name := v1_name_in(need.sources(), need.record.parent):
            yield Blocker(need.package, need.through, release, f"uses `{name}`, which v2 does not have")


def _upgrades_unnoticed(program: Program, project: Project, name: str) -> bool:
    """Whether resolving anew lifts it, and none of the project's own code depends on its old interface."""
    hold = HOLDS.get(name)
    if not hold or not hold.is_lifted:
        return False
    product = [module for module in project.modules if not module.is_test]
    return not imports_under(program, product, hold.module)


def leaves_sdk_to_another(program: Program, project: Project) -> bool:
    """Whether it reaches the SDK only through a package such as `fastmcp`, which then decides the major."""
    return any(listed_requirements(project)) and not own_imports(program, project, sdk.PACKAGE)


@rule("mcp-indirect", before="fastapi-mcp", after="fastapi-mcp\nmcp<2", guards_v1=True, on_both="own")
def mcp_indirect(program: Program) -> Iterator[Finding]:
    """A project that stays on v1 needs its own cap, also where `mcp` only arrives through another package."""
    for project in program.projects:
        if project.target is not Major.V1:
            continue
        yield from _needing_v2(project)
        around = [other for other in program.projects if project.root.is_relative_to(other.root)]
        if any(map(declarations, around)) or own_imports(program, project, sdk.PACKAGE):
            continue
        if bringer := next(_bringers(program, project), None):
            message = f"`{bringer.name}` brings `mcp`, and the project does not cap it."
            yield Finding(bringer.span, message, "Require `mcp<2`.", bringer.with_neighbour(sdk.PACKAGE, "<2"))


def _needing_v2(project: Project) -> Iterator[Finding]:
    for declared in listed_requirements(project):
        hold = HOLDS[declared.name]
        if hold.then_needs_v2 and declared.versions and not declared.versions.admits("0", hold.end):
            message = f"`{declared.text}` needs v2, so the project cannot stay on v1."
            yield Finding(declared.span, message, f"Go back to `{declared.name}<{hold.end}` first.", blocks=True)


def _bringers(program: Program, project: Project) -> Iterator[Declaration]:
    """The requirements through which a 1.x arrives."""
    direct = _direct(project)
    for declared in listed_requirements(project):
        if declared.role is not Role.CONSTRAINT and may_need_v1(program, project, declared):
            yield declared
    for entry in _locked_with_v1(program, project):
        if entry.name in direct and entry.brings(sdk.PACKAGE):
            yield direct[entry.name]
    for need in needs_in_environment(project.root, direct.values(), sdk.PACKAGE):
        if need.versions and need.versions.admits_major(1):
            yield need.through


@rule(
    "dependency-untried",
    before="mcp<2\nsome-kit==1.0",
    after="mcp>=2.3,<3\nsome-kit==2.0",
    severity=Severity.WARNING,
    history=History.FROM_V1,
    on_both="own",
)
def dependency_untried(program: Program) -> Iterator[Finding]:
    """A pinned package that was locked with v1 may be written for it. `uv.lock` does not record what it admits."""
    ours = _names_in_checkout(program)
    for project in program.projects:
        direct = _direct(project)
        known = {blocker.name for blocker in _blockers(program, project)} | ours | HOLDS.keys()
        for entry in _locked_with_v1(program, project):
            pin = direct.get(entry.name)
            if not pin or entry.name in known or not _is_exact(pin) or list(entry.needs(sdk.PACKAGE)):
                continue
            if entry.brings(sdk.PACKAGE):
                message = f"`{pin.text}` uses `mcp`, and is pinned to a release that was locked with v1."
                yield Finding(pin.span, message, "Make sure that this release works on v2, or raise it.")
