"""Where a project is too large to be followed to its end."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import Finding, Module, Program, Severity, Span, Turn, rule

from .. import sdk

LOADERS = ("import_module", "spec_from_file_location", "entry_points", "walk_packages", "iter_modules")


@rule(
    "unfollowed-code",
    before="from mcp.types import Resource\n\nitem = load().next.next  # and so on, thousands of times\nitem.mimeType",
    after="item: Resource = load().next.next  # and so on\nitem.mime_type",
    severity=Severity.NOTE,
    announced=True,
    turn=Turn.AFTER_SEARCHES,
)
def unfollowed_code(program: Program) -> Iterator[Finding]:
    """The analysis stopped before the end of this code.

    Modules that lead to the SDK by their imports, and those that they import, are always read. Of the rest, a large
    project has 3 MB searched and 2,000 functions followed; the names that only the SDK has are looked for everywhere.
    It is a warning where the SDK's objects can get to what was left out.
    """
    left_out: dict[Module, None] = {}
    too_deep: dict[Module, ast.AST] = {}
    for cut in program.cuts:
        if cut.module.is_test:
            continue
        if not program.is_near(cut.module):
            left_out[cut.module] = None
        elif cut.node and sdk.PACKAGE in cut.module.search.imported_packages:
            too_deep.setdefault(cut.module, cut.node)
    for node in too_deep.values():
        message = "This value comes a longer way than the analysis follows."
        yield Finding(node, message, "If it is the SDK's, annotate it.", severity=Severity.WARNING)
    if left_out:
        first = min(left_out, key=lambda module: module.sort_key)
        yield Finding(
            Span(first.file, 0, 0),
            f"{len(left_out)} modules that are far from the SDK, such as this one, were searched only in part.",
            "If they get the SDK's objects, or raise errors that a client should read, review them by hand.",
            severity=Severity.WARNING if _loads_by_name(program) else None,
        )


def _loads_by_name(program: Program) -> bool:
    """Then a module can be close to the SDK though no import shows it."""
    loaders = (module for word in LOADERS for module in program.mentioning(word) if not module.is_test)
    return any(sdk.PACKAGE in module.search.imported_packages for module in loaders)
