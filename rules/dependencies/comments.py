"""Comments that explain a requirement which `fix` replaces."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mcp_migrate.api import Declaration, Finding, History, Program, Severity, Span, regex, rule

from ..usage.declared import declarations
from .requirements import FOR_V2, is_raised

ABOUT_RELEASES = regex(r"(?i)(?<![\w.])(?:v[12]|[12]\.(?:x|\d+))\b|<\s*2\b|\bpin(?:ned)?\b")
NAMES_THE_SDK = regex(r"(?i)mcp|\bsdk\b")
COMMENT = regex(r"(?:^|(?<=\s))#(?!!)(?! mcp-migrate:)(?! ///).*")


@rule(
    "requirement-comment",
    before="mcp<2  # Stay on 1.x for now.",
    after=f"mcp{FOR_V2}",
    severity=Severity.WARNING,
    history=History.FROM_V1,
    on_both="own",
)
def requirement_comment(program: Program) -> Iterator[Finding]:
    """A comment that gives the reason for a 1.x floor or cap is untrue once the requirement is raised."""
    for project in program.projects:
        for declared in declarations(project):
            if is_raised(project, declared) and (comment := _outdated_comment(declared)):
                message = f"This comment explains the old requirement, which becomes `mcp{FOR_V2}`."
                yield Finding(comment, message, "Reword or delete it.")


def _outdated_comment(declared: Declaration) -> Span | None:
    file, start, _ = declared.span
    line = file.line_start(start)
    shares_line = any(
        other is not declared and file.line_start(other.span.start) == line
        for other in declared.manifest.declarations
        if other.place == declared.place and other.name in file.line_at(start).lower()
    )
    for comment in _comments_around(declared):
        if ABOUT_RELEASES.search(comment.text) and (not shares_line or NAMES_THE_SDK.search(comment.text)):
            return comment
    return None


def _comments_around(declared: Declaration) -> Iterator[Span]:
    """The one at the end of its line, then those directly above."""
    file, start, end = declared.span
    if trailing := COMMENT.search(file.text, end, file.line_end(end)):
        yield Span(file, *trailing.span())
    # In a script's block, every line has a comment sign of its own.
    margin = re.compile(r"#[ \t]*" if declared.manifest.is_script else r"\ufeff?[ \t]*")
    line = file.line_start(start)
    while line:
        line = file.line_start(line - 1)
        lead = margin.match(file.text, line)
        if not lead or not file.text.startswith("#", lead.end()):
            return
        comment = Span(file, lead.end(), file.line_end(line))
        if COMMENT.match(comment.text):
            yield comment
