"""The comments that `fix` leaves where a person still has work."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.comments import commented_files, directives, stands_alone
from mcp_migrate.findings import Finding
from mcp_migrate.model.program import Program
from mcp_migrate.registry import rule
from mcp_migrate.source import Span
from mcp_migrate.todos import TODO, TODO_RULE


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
