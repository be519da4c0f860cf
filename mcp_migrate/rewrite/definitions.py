"""Changes to the header of a definition or a `case`."""

from __future__ import annotations

import libcst as cst

from mcp_migrate.rewrite.lists import SPACE
from mcp_migrate.rewrite.statements import PRAGMA

Definition = cst.FunctionDef | cst.ClassDef


def without_decorators(definition: Definition, positions: set[int]) -> Definition:
    """Their comments stay, unless they only instruct a tool about that line."""
    kept: list[cst.Decorator] = []
    waiting: list[cst.EmptyLine] = []
    for position, decorator in enumerate(definition.decorators):
        waiting += decorator.leading_lines
        comment = decorator.trailing_whitespace.comment
        if position not in positions:
            kept.append(decorator.with_changes(leading_lines=waiting))
            waiting = []
        elif comment and not PRAGMA.match(comment.value):
            waiting.append(cst.EmptyLine(comment=comment))
    return definition.with_changes(
        decorators=kept, lines_after_decorators=[*waiting, *definition.lines_after_decorators]
    )


def with_decorator(definition: Definition, decorator: cst.BaseExpression) -> Definition:
    return definition.with_changes(decorators=[*definition.decorators, cst.Decorator(decorator)])


def with_guarded_pattern(case: cst.MatchCase, new: cst.MatchCase) -> cst.MatchCase:
    return case.with_changes(
        pattern=new.pattern, guard=new.guard, whitespace_before_if=SPACE, whitespace_after_if=SPACE
    )
