"""Adding and removing list items with libcst, which owns the commas, comments and line breaks between them.

Every kind of list is edited as the arguments of a call, with a placeholder for each item. So libcst parses
only the few characters between the items, however large or new the code inside them is.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

import libcst as cst

from mcp_migrate.rewrite.regions import Region

Gap = cst.BaseParenthesizableWhitespace
SPACE, NO_SPACE = cst.SimpleWhitespace(" "), cst.SimpleWhitespace("")


@dataclass
class Layout:
    newline: str
    indent: str
    """Of the line on which the list opens."""
    step: str


@dataclass
class _Entry:
    value: cst.BaseExpression
    after: Gap


class ListEditor:
    """Items are numbered: those of the region first, then the added ones."""

    def __init__(self, text: str, region: Region, layout: Layout) -> None:
        self.layout = layout
        bounds = [region.start, *(offset for item in region.items for offset in item[:2]), region.end]
        gaps = [text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
        masked = "".join(f"{gap}_{number}_" for number, gap in enumerate(gaps[:-1])) + gaps[-1]
        self.module = cst.parse_module(f"f({masked})\n")
        line = cst.ensure_type(self.module.body[0], cst.SimpleStatementLine)
        call = cst.ensure_type(cst.ensure_type(line.body[0], cst.Expr).value, cst.Call)
        self.opening: Gap = call.whitespace_before_args
        self.trailing_comma = bool(call.args) and isinstance(call.args[-1].comma, cst.Comma)
        self.entries = {
            number: _Entry(
                arg.value, arg.comma.whitespace_after if isinstance(arg.comma, cst.Comma) else arg.whitespace_after_arg
            )
            for number, arg in enumerate(call.args)
        }
        self.order = list(self.entries)

    def _gap_before(self, position: int) -> Gap:
        return self.entries[self.order[position - 1]].after if position else self.opening

    def _set_gap_before(self, position: int, gap: Gap) -> None:
        if position:
            self.entries[self.order[position - 1]].after = gap
        else:
            self.opening = gap

    def remove(self, number: int, keep_comment: bool) -> None:
        position = self.order.index(number)
        before, after = self._gap_before(position), self.entries[number].after
        self.order.pop(position)
        if isinstance(before, cst.ParenthesizedWhitespace) and isinstance(after, cst.ParenthesizedWhitespace):
            comment = after.first_line.comment if keep_comment else None
            orphan = [cst.EmptyLine(False, before.last_line, comment, after.first_line.newline)] if comment else []
            lines = [*before.empty_lines, *orphan, *after.empty_lines]
            gap: Gap = before.with_changes(empty_lines=lines, last_line=after.last_line)
        elif isinstance(after, cst.ParenthesizedWhitespace):
            gap = after if position or _has_comment(after) else before
        else:
            gap = after if position == len(self.order) and not _has_comment(before) else before
        self._set_gap_before(position, gap)

    def add(self, number: int, before: int | None, comment: str) -> None:
        if comment and not isinstance(self.opening, cst.ParenthesizedWhitespace):
            self._spread()
        position = len(self.order) if before is None else self.order.index(before)
        gap, model = self._gap_before(position), self._gap_before(max(min(position, len(self.order) - 1), 0))
        one_per_line = len(self.order) != 1 or self.trailing_comma or comment
        if (
            isinstance(model, cst.ParenthesizedWhitespace)
            and isinstance(gap, cst.ParenthesizedWhitespace)
            and one_per_line
        ):
            indent = model.last_line if self.order else cst.SimpleWhitespace(self.layout.indent + self.layout.step)
            self._set_gap_before(position, gap.with_changes(last_line=indent, empty_lines=()))
            after: Gap = self._line_break(gap.last_line.value, comment).with_changes(empty_lines=gap.empty_lines)
        elif position < len(self.order):
            after = SPACE
        else:
            self._set_gap_before(position, SPACE if self.order else NO_SPACE)
            after = gap
        self.entries[number] = _Entry(cst.Name(f"_{number}_"), after)
        self.order.insert(position, number)

    def _spread(self) -> None:
        """One item a line."""
        inner = self.layout.indent + self.layout.step
        for position in range(len(self.order) + 1):
            if not _has_comment(self._gap_before(position)):
                self._set_gap_before(
                    position, self._line_break(inner if position < len(self.order) else self.layout.indent)
                )
        self.trailing_comma = True

    def _line_break(self, indent: str, comment: str = "") -> cst.ParenthesizedWhitespace:
        line_end = cst.TrailingWhitespace(
            cst.SimpleWhitespace("  " if comment else ""),
            cst.Comment(comment) if comment else None,
            cst.Newline(self.layout.newline),
        )
        return cst.ParenthesizedWhitespace(line_end, last_line=cst.SimpleWhitespace(indent))

    def code(self, texts: dict[int, str], needs_comma: bool) -> str:
        entries = [self.entries[number] for number in self.order]
        arguments = [cst.Arg(each.value, comma=cst.Comma(whitespace_after=each.after)) for each in entries]
        if entries and not (self.trailing_comma or needs_comma):
            arguments[-1] = cst.Arg(entries[-1].value, whitespace_after_arg=entries[-1].after)
        opening = self.opening if entries or _has_comment(self.opening) else NO_SPACE
        masked = self.module.code_for_node(cst.Call(cst.Name("f"), arguments, whitespace_before_args=opening))[2:-1]
        return re.sub(r"#[^\r\n]*|_(\d+)_", lambda m: texts[int(m[1])] if m[1] else m[0], masked)


def _has_comment(gap: Gap) -> bool:
    lines = [gap.first_line, *gap.empty_lines] if isinstance(gap, cst.ParenthesizedWhitespace) else []
    return any(getattr(line, "comment", None) for line in lines)
