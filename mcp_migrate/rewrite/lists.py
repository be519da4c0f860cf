"""Adding and removing the items of a comma-separated list, with the commas, comments and line breaks between them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import libcst as cst

Gap = cst.BaseParenthesizableWhitespace
LineBreak = cst.ParenthesizedWhitespace
SPACE = cst.SimpleWhitespace(" ")
NO_SPACE = cst.SimpleWhitespace("")


class Layout(NamedTuple):
    indent: str
    """Of the line on which the list opens, beyond that of its statement."""
    step: str


@dataclass(eq=False)
class Item:
    node: Any
    """An argument, parameter, element, imported name or `with` item."""


class ItemList:
    def __init__(self, items: list[Item], gaps: list[Gap], has_trailing_comma: bool) -> None:
        self.items = items
        self.gaps = gaps
        """One before each item, and one after the last. The commas are not part of them."""
        self.has_trailing_comma = has_trailing_comma

    def remove(self, item: Item, keep_comment: bool) -> None:
        position = self.items.index(item)
        del self.items[position]
        before, after = self.gaps[position : position + 2]
        if isinstance(before, LineBreak) and isinstance(after, LineBreak):
            gap: Gap = _joined(before, after, keep_comment)
        elif isinstance(after, LineBreak):
            gap = after if position or has_comment(after) else before
        elif position == len(self.items) and not has_comment(before):
            gap = after
        else:
            gap = before
        self.gaps[position : position + 2] = [gap]

    def add(self, item: Item, before: Item | None, layout: Layout, comment: str = "") -> None:
        if comment and not isinstance(self.gaps[0], LineBreak):
            self._spread(layout)
        position = self.items.index(before) if before else len(self.items)
        self.gaps[position : position + 1] = self._gaps_around(position, layout, comment)
        self.items.insert(position, item)

    def _gaps_around(self, position: int, layout: Layout, comment: str) -> list[Gap]:
        """The new item gets a line of its own if its neighbour has one."""
        gap = self.gaps[position]
        neighbours = self.gaps[max(min(position, len(self.items) - 1), 0)]
        one_per_line = len(self.items) != 1 or self.has_trailing_comma or comment
        if isinstance(gap, LineBreak) and isinstance(neighbours, LineBreak) and one_per_line:
            model = neighbours if self.items else _line_break(layout.indent + layout.step)
            line_end = cst.TrailingWhitespace()
            if comment:
                line_end = cst.TrailingWhitespace(cst.SimpleWhitespace("  "), cst.Comment(comment))
            return [
                model.with_changes(first_line=gap.first_line, empty_lines=()),
                gap.with_changes(first_line=line_end),
            ]
        if position < len(self.items):
            return [gap, SPACE]
        return [SPACE if self.items else NO_SPACE, gap]

    def _spread(self, layout: Layout) -> None:
        """One item a line."""
        for position, gap in enumerate(self.gaps):
            if not has_comment(gap):
                is_last = position == len(self.items)
                self.gaps[position] = _line_break(layout.indent if is_last else layout.indent + layout.step)
        self.has_trailing_comma = True


def has_comment(gap: Gap) -> bool:
    if not isinstance(gap, LineBreak):
        return False
    return bool(gap.first_line.comment) or any(line.comment for line in gap.empty_lines)


def _line_break(indent: str) -> LineBreak:
    return LineBreak(indent=True, last_line=cst.SimpleWhitespace(indent))


def _joined(before: LineBreak, after: LineBreak, keep_comment: bool) -> LineBreak:
    """What is left where an item had a line to itself."""
    lines = list(before.empty_lines)
    if keep_comment and after.first_line.comment:
        lines.append(cst.EmptyLine(before.indent, before.last_line, after.first_line.comment))
    return after.with_changes(first_line=before.first_line, empty_lines=[*lines, *after.empty_lines])
