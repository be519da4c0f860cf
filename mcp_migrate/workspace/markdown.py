"""The Python blocks of a Markdown file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.text.source import SourceFile, Span

FENCED = re.compile(
    r"(?ms)^\ufeff?(?P<indent>[ \t>]*)(?P<fence>`{3,}|~{3,})(?P<info>[^\n`]*)\n(?P<code>.*?)^[ \t>]*(?P=fence)[`~]*[ \t]*\r?$"
)
PYTHON = re.compile(r"(?i)\s*\{?\.?(python3?|py)\b")
HISTORY = re.compile(r"(?i)change.?log|changes|history|release|news|migrat|upgrad")
OLD_ON_PURPOSE = re.compile(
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
    for each in FENCED.finditer(file.text):
        if PYTHON.match(each["info"]):
            above = file.text[max(each.start() - 300, 0) : each.start()].rstrip().rpartition("\n")[2]
            comment = re.match(r"[ \t>]*#.*|", each["code"])
            label = "\n".join([above, each["info"], comment[0] if comment else ""])
            yield Block(Span(file, *each.span("code")), each["indent"], label)
