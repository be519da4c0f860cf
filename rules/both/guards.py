"""Code that works on v2 alone, in a project that is to run on v1 too."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import Finding, Major, Program, Rename, call_taking, rule

from .. import sdk
from ..usage.evidence import accesses
from ..usage.signs import v2_signs


@rule(
    "v2-only",
    before='# target = "both"\nfrom mcp.types import CallToolResult\n\ndef failed(result: CallToolResult):\n    return result.is_error',
    after='return sdk_field(result, "isError")',
)
def v2_only(program: Program) -> Iterator[Finding]:
    """Under the target `both`, a name that only v2 has fails on v1.

    A field or a keyword gets its name on v1, which the other rules then make work on v2.
    """
    if any(project.target is Major.BOTH for project in program.projects):
        for finding in _v2_spellings(program):
            if isinstance(finding.at, ast.AST) and program.project_of(finding.at).target is Major.BOTH:
                yield finding


def _v2_spellings(program: Program) -> Iterator[Finding]:
    for sign in v2_signs(program):
        yield Finding(sign, "v1 does not have this.", "Write it as v1 has it, and run `mcp-migrate fix`.")
    for old, classes in sdk.renamed_fields().items():
        new = sdk.snake_case(old)
        places: list[ast.AST] = [access.node for access in accesses(program, new, *classes)]
        places += [given for given in program.keywords(new) if _builds(program, given, classes)]
        for place in places:
            yield Finding(place, f"`{new}` is `{old}` on v1.", f"Write `{old}`.", [Rename(place, new, old)])


def _builds(program: Program, given: ast.keyword, classes: list[str]) -> bool:
    call = call_taking(given.value)
    return call is not None and not program.symbols(call.func).isdisjoint(classes)
