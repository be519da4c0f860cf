"""Locks that would install another SDK than the code needs."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.api import Declaration, Finding, Major, Origin, Program, Project, Role, rule

from .. import sdk
from ..usage.declared import declarations, locks_over


@rule(
    "stale-lock",
    before='name = "mcp"\nversion = "1.30.0"',
    after="uv lock --upgrade-package mcp",
    guards_v1=True,
    on_both="own",
)
def stale_lock(program: Program) -> Iterator[Finding]:
    """A frozen install takes the `mcp` of the lock, whatever the code needs.

    Locks are never edited. `fix` and `pin` print the command that refreshes one as their next step.
    """
    for project in program.projects:
        for locked in locks_over(program, project):
            if complaint := _mismatch(project, locked):
                command = sdk.PACKAGE.join(locked.manifest.refresh.rsplit("{}", 1))
                advice = f"Once the requirement is right, run `{command}`." if command else "Generate this file anew."
                yield Finding(locked.span, complaint, advice, next_step=command)


def _mismatch(project: Project, locked: Declaration) -> str:
    needs = Origin.V1 if project.target is Major.V1 else project.origin
    if project.target is Major.BOTH:
        return ""
    if not locked.versions or needs not in (Origin.V1, Origin.V2):
        return ""
    if not locked.versions.admits_major(1 if needs is Origin.V1 else 2):
        return f"A frozen install puts `{locked.text}` under code for {needs.value}."
    required = declarations(project, sdk.PACKAGE, Role.REQUIRED)
    ranges = [declared.versions for declared in required if declared.versions and not declared.marker]
    if project.came_from_v1 and any(not versions.both(locked.versions).admits("0") for versions in ranges):
        return f"A frozen install takes `{locked.text}`, which the requirement does not admit."
    return ""
