"""The rules of the target `both`, and its hooks. The rest of this folder is loaded only for a project that needs it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mcp_migrate.api import Finding, Major, Program, Rule, rule


@rule(
    "compat-module",
    before='# target = "both"\nfrom mcp.server.fastmcp import FastMCP\n\nFastMCP("tides").run()',
    after="from _mcp_compat import FastMCP",
)
def compat_module(program: Program) -> Iterator[Finding]:
    """Under the target `both`, what differs between the majors comes from one module of the project's.

    It holds only what the project uses, and the one test for the installed major. Under the target `v2` it is taken
    out again.
    """
    for project in program.projects:
        if project.compat_paths and project.target is Major.V2:
            from .undoing import removal

            yield from removal(program, project)


@rule(
    "v2-only",
    before='# target = "both"\nfrom mcp.types import CallToolResult\n\ndef failed(result: CallToolResult):\n    return result.is_error',
    after="return get_is_error(result)",
)
def v2_only(program: Program) -> Iterator[Finding]:
    """Under the target `both`, a name that only v2 has fails on v1.

    A field gets its name on v1, which the other rules then make work on v2. Code that tests the installed major, or
    tries both spellings, is left alone.
    """
    if any(project.target is Major.BOTH for project in program.projects):
        from .guards import only_on_v2

        yield from only_on_v2(program)


def findings_of(program: Program, rule: Rule) -> Iterable[Finding]:
    if not any(project.compat_paths or project.target is Major.BOTH for project in program.projects):
        return rule.check(program)
    from .targeting import respelt_findings

    return respelt_findings(program, rule)


def read_compat(text: str) -> str:
    from .compat_module import as_on_v1

    return as_on_v1(text)
