"""The comment that keeps a finding alive after `fix` has erased the evidence for it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.edits import Edit, InsertBefore, ReplaceText
from mcp_migrate.engine.comments import stands_alone
from mcp_migrate.model.module import span
from mcp_migrate.model.nodes import statement_of
from mcp_migrate.text.source import Span

TODO_RULE = "todo"
TODO = r"# mcp-migrate: todo\[([\w-]+)\]:? ?([^\r\n]*)"
# In the other manifests a comment line is an error (JSON) or can end up inside a command (YAML, shell).
TAKES_COMMENTS = (".toml", ".txt", ".in", ".cfg", ".ini", "Pipfile")


def marked_line(at: ast.AST | Span) -> Span:
    """The start of the line above which the comment stands."""
    if not isinstance(at, Span):
        statement = statement_of(at)
        at = span(next(iter(getattr(statement, "decorator_list", ())), statement))
    start = at.file.line_start(at.start)
    return Span(at.file, start, start)


def todos_at(rule: str, at: ast.AST | Span) -> Iterator[Span]:
    """That rule's comments among those directly above."""
    file, start, _ = marked_line(at)
    while start:
        start = file.line_start(start - 1)
        if not file.line_at(start).lstrip("\ufeff \t").startswith("#"):
            return
        found = re.compile(TODO).search(file.text, start, file.line_end(start))
        if found and found[1] == rule and stands_alone(file, found.start()):
            yield Span(file, *found.span())


def rule_named_by(todo: Span) -> str:
    found = re.match(TODO, todo.text)
    return found[1] if found else TODO_RULE


def can_mark(at: ast.AST | Span) -> bool:
    file, start, _ = marked_line(at)
    if not isinstance(at, Span):
        return True
    continued = file.text[max(start - 3, 0) : start].rstrip("\r\n").endswith("\\")
    return file.path.name.endswith(TAKES_COMMENTS) and not continued


def todo_for(rule: str, advice: str, at: ast.AST | Span) -> list[Edit]:
    """Nothing if the place has that comment already."""
    if any(todos_at(rule, at)):
        return []
    comment = f"# mcp-migrate: todo[{rule}] {' '.join(advice.split())}"
    if not isinstance(at, Span):
        return [InsertBefore(statement_of(at), comment)]
    file, start, _ = marked_line(at)
    start += file.text.startswith("\ufeff", start)
    return [ReplaceText(Span(file, start, start), file.indent_at(start) + comment + file.newline)]


def todo_removal(rule: str, at: ast.AST | Span) -> list[Edit]:
    edits: list[Edit] = []
    for file, start, end in todos_at(rule, at):
        after_bom = 1 if file.text.startswith("\ufeff") else 0
        edits.append(ReplaceText(Span(file, max(file.line_start(start), after_bom), file.next_line(end)), ""))
    return edits
