"""The rules about our own comments. They hold whichever library is migrated."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.contract.findings import Finding, Severity
from mcp_migrate.contract.knowledge import Knowledge
from mcp_migrate.contract.rule import History, Rule, Turn, rule
from mcp_migrate.engine.comments import commented_files, directives, stands_alone
from mcp_migrate.engine.rule_ids import names_rule, unknown_rule
from mcp_migrate.engine.suppressions import UNUSED_RULE, suppressions
from mcp_migrate.engine.todos import TODO, TODO_RULE
from mcp_migrate.text.source import Span
from mcp_migrate.workspace.program import Program
from mcp_migrate.workspace.projects import Origin


def with_comment_rules(knowledge: Knowledge) -> Knowledge:
    @rule(
        UNUSED_RULE,
        before="schema = tool.input_schema  # mcp-migrate: ignore[camel-attribute]",
        after="schema = tool.input_schema",
        severity=Severity.WARNING,
        turn=Turn.AFTER_FINDINGS,
    )
    def unused_suppression(program: Program) -> Iterator[Finding]:
        """An `ignore` comment that is misspelt or has no finding to suppress.

        Left in place, it would hide the next real finding on that line.
        """
        return _unused_suppressions(program, complete.rules)

    complete = knowledge.with_rules(todo, unused_suppression)
    return complete


@rule(TODO_RULE, before="# mcp-migrate: todo[extra-fields] v2 drops this field.\nsend(block)", after="send(block)")
def todo(program: Program) -> Iterator[Finding]:
    """A place that `fix` marked for a person.

    Some code is wrong only because it was written for v1, and `fix` erases the evidence of that. The comment
    keeps the finding alive until someone deals with it and deletes the comment.
    """
    for file in commented_files(program):
        for match in directives(file, TODO):
            if stands_alone(file, match.start()):
                message = f"Still to do for `{match[1]}`: {match[2]}"
                yield Finding(Span(file, *match.span()), message, "Edit the code below, then delete this comment.")


def _unused_suppressions(program: Program, rules: dict[str, Rule]) -> Iterator[Finding]:
    comments = suppressions(program)
    v1_roots = {project.root for project in program.projects if project.origin is Origin.V1}
    for file in commented_files(program):
        is_v1 = program.tree.roots[file.path] in v1_roots
        for comment in comments.in_file(file):
            if not comment.rule:
                yield Finding(comment.place, "This comment has no effect.", "Write `# mcp-migrate: ignore[rule-id]`.")
            elif complaint := unknown_rule(comment.rule, rules):
                yield Finding(comment.place, complaint, "Correct the id, or delete the comment.")
            elif not comments.is_used(comment) and _could_have_fired(comment.rule, rules, is_v1):
                yield Finding(comment.place, f"`{comment.rule}` finds nothing here.", "Delete it from the comment.")


def _could_have_fired(pattern: str, rules: dict[str, Rule], is_v1: bool) -> bool:
    """A comment that kept `fix` away from v1 code must not turn into a warning through that same `fix`."""
    named = [known for known in rules.values() if names_rule([pattern], known.id)]
    return all(known.id != UNUSED_RULE and (is_v1 or known.history is History.ANY) for known in named)
