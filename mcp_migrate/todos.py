"""The comment that keeps a finding alive after `fix` has erased the evidence for it."""

from __future__ import annotations

import ast
import re

from mcp_migrate.model.module import span
from mcp_migrate.model.nodes import statement_of
from mcp_migrate.rewrite.edits import InsertBefore

TODO = re.compile(r"# mcp-migrate: todo\[([\w-]+)\]:? ?([^\r\n]*)")


def todo_for(rule: str, advice: str, at: ast.AST) -> list[InsertBefore]:
    """Nothing if the statement has that comment already."""
    statement = statement_of(at)
    file, start, _ = span(next(iter(getattr(statement, "decorator_list", ())), statement))
    while (start := file.line_start(start) - len(file.newline)) > 0 and (above := TODO.search(file.line_at(start))):
        if above[1] == rule:
            return []
    return [InsertBefore(statement, f"# mcp-migrate: todo[{rule}] {' '.join(advice.split())}")]
