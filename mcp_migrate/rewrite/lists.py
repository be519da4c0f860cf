"""Adding and removing list items, with the commas, comments and line breaks between them.

The items are never parsed again: `regions` knows where they stand, and only the gaps between them are edited.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from mcp_migrate.rewrite.regions import Region

COMMA = re.compile(r"((?:#[^\r\n]*[\r\n]|[^#,])*),")
LINES = re.compile(r"((?:[ \t\f]|\\\r?\n)*(?:#[^\r\n]*)?(?:\r\n?|\n))(?s:(.*[\r\n]))?")


class Layout(NamedTuple):
    newline: str
    indent: str
    """Of the line on which the list opens."""
    step: str


class Gap(NamedTuple):
    """What stands between two items, less the comma."""

    line_end: str = ""
    """The rest of the first line with its comment and line break. Empty if the gap has no break."""
    lines: str = ""
    space: str = ""

    @classmethod
    def parse(cls, text: str) -> Gap:
        if comma := COMMA.match(text):
            text = (comma[1] if "\n" in comma[1] else "") + text[comma.end() :]
        found = LINES.match(text)
        return cls(found[1], found[2] or "", text[found.end() :]) if found else cls(space=text)

    @property
    def has_comment(self) -> bool:
        return "#" in self.line_end + self.lines


SPACE, NO_SPACE = Gap(space=" "), Gap()


class ListEditor:
    """Items are numbered: those of the region first, then the added ones."""

    def __init__(self, text: str, region: Region, layout: Layout) -> None:
        self.layout = layout
        bounds = [region.start, *(offset for item in region.items for offset in item[:2]), region.end]
        written = [text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
        self.trailing_comma = bool(COMMA.match(written[-1]))
        self.order = list(range(len(region.items)))
        self.gaps = list(map(Gap.parse, written))
        """One before each item, and one after the last."""

    def remove(self, number: int, keep_comment: bool) -> None:
        position = self.order.index(number)
        self.order.pop(position)
        before, after = self.gaps[position : position + 2]
        if before.line_end and after.line_end:
            orphan = before.space + after.line_end.lstrip() if keep_comment and "#" in after.line_end else ""
            gap = Gap(before.line_end, before.lines + orphan + after.lines, after.space)
        elif after.line_end:
            gap = after if position or after.has_comment else before
        else:
            gap = after if position == len(self.order) and not before.has_comment else before
        self.gaps[position : position + 2] = [gap]

    def add(self, number: int, before: int | None, comment: str) -> None:
        if comment and not self.gaps[0].line_end:
            self._spread()
        position = len(self.order) if before is None else self.order.index(before)
        gap, model = self.gaps[position], self.gaps[max(min(position, len(self.order) - 1), 0)]
        one_per_line = len(self.order) != 1 or self.trailing_comma or comment
        if model.line_end and gap.line_end and one_per_line:
            indent = model.space if self.order else self.layout.indent + self.layout.step
            line_end = (comment and f"  {comment}") + self.layout.newline
            around = [Gap(gap.line_end, "", indent), gap._replace(line_end=line_end)]
        elif position < len(self.order):
            around = [gap, SPACE]
        else:
            around = [SPACE if self.order else NO_SPACE, gap]
        self.gaps[position : position + 1] = around
        self.order.insert(position, number)

    def _spread(self) -> None:
        """One item a line."""
        for position, gap in enumerate(self.gaps):
            if not gap.has_comment:
                indent = self.layout.indent + self.layout.step * (position < len(self.order))
                self.gaps[position] = Gap(self.layout.newline, "", indent)
        self.trailing_comma = True

    def code(self, texts: dict[int, str], needs_comma: bool) -> str:
        parts = [*self.gaps[0]] if self.order or self.gaps[0].has_comment else []
        for position, number in enumerate(self.order, 1):
            has_comma = position < len(self.order) or self.trailing_comma or needs_comma
            parts += [texts[number], "," * has_comma, *self.gaps[position]]
        return "".join(parts)
