"""Other dependencies that hold `mcp` below 2."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.api import Declaration, Finding, Origin, Program, Project, module_of, needs_in_environment, rule

from .. import sdk
from ..usage.declared import INSTALLING, declarations, locks_over, meets_sdk, own_imports
from ..usage.references import imports_of


class Hold(NamedTuple):
    """The releases from `first` to just below `end` need v1."""

    module: str
    first: str
    end: str
    is_lifted: bool = True
    """If not, there was no later release when this was checked."""


# Checked on 2027-01-01 against the metadata of their wheels. Some early releases have no cap, and fail on import.
HOLDS = {
    "crewai": Hold("crewai", "1", "1.15.54"),
    "fastmcp": Hold("fastmcp", "0", "4"),
    "fastmcp-slim": Hold("fastmcp", "0", "4"),
    "langchain-mcp-adapters": Hold("langchain_mcp_adapters", "0", "0.3.3", is_lifted=False),
    "llama-index-tools-mcp": Hold("llama_index", "0", "0.5"),
    "mcp-use": Hold("mcp_use", "0", "1.7.2", is_lifted=False),
    "openai-agents": Hold("agents", "0.0.7", "0.20"),
    "semantic-kernel": Hold("semantic_kernel", "1.44.1", "1.45.1", is_lifted=False),
    "strands-agents": Hold("strands", "0.1", "1.63"),
}


@rule("dependency-blocker", before="mcp\nfastmcp>=2,<3", after="mcp>=2.3,<3\nfastmcp>=4")
def dependency_blocker(program: Program) -> Iterator[Finding]:
    """v2 cannot be installed while another dependency needs v1.

    It is learnt from the lock, from the project's virtual environment, and from a table of well-known packages.
    `fix` leaves such a project unwritten, unless it is given `--force`.
    """
    ours = {each.project_name for project in program.projects for each in project.manifests}
    for project in program.projects:
        if project.origin is Origin.BOTH or not (declarations(project) or own_imports(program, project, sdk.PACKAGE)):
            continue
        by_module: dict[str, tuple[str, Declaration, str]] = {}
        for name, place, release in (*_declared(project), *_resolved(program, project)):
            if name not in ours:
                by_module.setdefault(HOLDS[name].module if name in HOLDS else name, (name, place, release))
        for name, place, release in by_module.values():
            hold = HOLDS.get(name)
            advice = (
                f"Move to `{name}>={hold.end}` first" if hold and hold.is_lifted else "Wait for a release that takes v2"
            )
            yield Finding(
                place.span,
                f"`{release}` holds `mcp` below 2.",
                f"{advice}, or stay on v1 with `mcp-migrate pin`.",
                blocks=True,
            )


def leaves_sdk_to_another(program: Program, project: Project) -> bool:
    """Whether it reaches the SDK only through a package such as `fastmcp`, which then decides the major."""
    return any(declarations(project, name) for name in HOLDS) and not own_imports(program, project, sdk.PACKAGE)


def _declared(project: Project) -> Iterator[tuple[str, Declaration, str]]:
    for name, hold in HOLDS.items():
        for each in declarations(project, name):
            if (
                each.versions
                and each.versions.admits(hold.first, hold.end)
                and meets_sdk(each)
                and not _can_leave(each, hold)
            ):
                yield name, each, each.text


def _can_leave(declaration: Declaration, hold: Hold) -> bool:
    return hold.is_lifted and bool(declaration.versions and declaration.versions.admits(hold.end))


def _resolved(program: Program, project: Project) -> Iterator[tuple[str, Declaration, str]]:
    """By what is locked or installed today."""
    direct = {
        each.name: each for manifest in project.manifests for each in manifest.declarations if each.role in INSTALLING
    }
    on_v1 = (each.manifest for each in locks_over(program, project) if each.versions and each.versions.admits_major(1))
    holders = [
        (each.name, direct.get(each.name, each), each.text)
        for lock in on_v1
        for each in lock.declarations
        if _holds(each)
    ]
    for need in needs_in_environment(project.root, direct.values(), sdk.PACKAGE):
        if need.versions and not need.versions.admits_major(2):
            holders.append((need.package, need.through, f"{need.package}=={need.version}"))
    return (each for each in holders if not _upgrades_unnoticed(program, each[0]))


def _holds(locked: Declaration) -> bool:
    hold = HOLDS.get(locked.name)
    needs = locked.needs(sdk.PACKAGE)
    listed = hold and locked.versions and locked.versions.admits(hold.first, hold.end)
    return bool(listed) or any(each and not each.admits_major(2) for each in needs)


def _upgrades_unnoticed(program: Program, name: str) -> bool:
    """Whether resolving anew lifts it, and none of the project's own code depends on its old interface."""
    hold = HOLDS.get(name)
    return bool(hold and hold.is_lifted and all(module_of(each).is_test for each in imports_of(program, hold.module)))
