"""The Python blocks of a Markdown file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import SourceFile, Span

MAY_OPEN_PYTHON = regex(r"(?i)(```|~~~)[ \t]*\{?\.?py")
PYTHON = regex(r"(?i)\s*\{?\.?(python3?|py)\b")
OLD_ON_PURPOSE = regex(
    r"(?im)^\W*(before|old|was|legacy|previously|deprecated)\W*(\(.*)?$|(?<![/\w.])(v1|1\.x)\b(?![/.]\w)"
)


class Block(NamedTuple):
    span: Span
    indent: str
    label: str
    """What introduces it: the line above, the fence's own, and a leading comment."""

    @property
    def code(self) -> str:
        return re.sub(rf"(?m)^(?:{self.indent}|{self.indent.rstrip()}(?=\r?$))", "", self.span.text)

    @property
    def is_labelled_old(self) -> bool:
        return bool(OLD_ON_PURPOSE.search(self.label))

    def indented(self, code: str) -> str:
        """Blank lines get the indent only if the block's own had it."""
        blank = self.indent if re.search(rf"(?m)^{self.indent}\r?\n", self.span.text) else self.indent.rstrip()
        return "".join((self.indent if line.strip() else blank) + line for line in re.findall(r".*\n", code))

    def position(self, line: int, column: int) -> tuple[int, int]:
        return self.span.file.position(self.span.start)[0] + line - 1, column + len(self.indent)


def python_blocks(file: SourceFile) -> Iterator[Block]:
    if not MAY_OPEN_PYTHON.search(file.text):
        return
    from markdown_it import MarkdownIt

    # MkDocs and MDX also take a fence that is indented, or stands directly in a tag.
    parser = MarkdownIt("commonmark").disable(["code", "html_block", "inline"])
    for token in parser.parse(file.text.removeprefix("\ufeff")):
        if token.type == "fence" and token.map and PYTHON.match(token.info) and "\n" in token.content:
            yield _block(file, opening=token.map[0], length=token.content.count("\n"), fence=token.markup)


def _block(file: SourceFile, opening: int, length: int, fence: str) -> Block:
    start = file.line_starts[opening]
    code = Span(file, file.line_starts[opening + 1], file.next_line(file.line_starts[opening + length]))
    lead, _, info = file.line_at(start).removeprefix("\ufeff").partition(fence)
    label = [file.text[max(start - 300, 0) : start].rstrip().rpartition("\n")[2], info]
    if file.line_at(code.start).lstrip(" \t>").startswith("#"):
        label.append(file.line_at(code.start))
    # Below a list's marker there are spaces.
    return Block(span=code, indent=re.sub(r"[^\t>]", " ", lead), label="\n".join(label))
