"""Suppression comments that suppress nothing."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.comments import commented_files
from mcp_migrate.findings import Finding, Severity
from mcp_migrate.model.program import Program
from mcp_migrate.projects import Origin
from mcp_migrate.registry import History, all_rules, names_rule, rule, unknown_rule
from mcp_migrate.suppressions import UNUSED_RULE, suppressions


@rule(
    UNUSED_RULE,
    before="schema = tool.input_schema  # mcp-migrate: ignore[camel-attribute]",
    after="schema = tool.input_schema",
    severity=Severity.WARNING,
)
def unused_suppression(program: Program) -> Iterator[Finding]:
    """An `ignore` comment that is misspelt or has no finding to suppress.

    Left in place, it would hide the next real finding on that line.
    """
    comments, tree = suppressions(program), program.projects[0].tree
    from_v1 = {each.root for each in program.projects if each.origin is Origin.V1}
    for file in commented_files(program):
        for each in comments.in_file(file):
            if not each.rule:
                yield Finding(each.place, "This comment has no effect.", "Write `# mcp-migrate: ignore[rule-id]`.")
            elif complaint := unknown_rule(each.rule):
                yield Finding(each.place, complaint, "Correct the id, or delete the comment.")
            elif not comments.is_used(each) and _could_have_fired(each.rule, tree.roots[file.path] in from_v1):
                yield Finding(each.place, f"`{each.rule}` finds nothing here.", "Delete it from the comment.")


def _could_have_fired(pattern: str, from_v1: bool) -> bool:
    """A comment that kept `fix` away from v1 code must not turn into a warning through that same `fix`."""
    named = (each for each in all_rules().values() if names_rule([pattern], each.id))
    return all(each.id != UNUSED_RULE and (from_v1 or each.history is History.ANY) for each in named)
