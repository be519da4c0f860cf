"""A file's import statements, read from its text. Those in strings are among them."""

from __future__ import annotations

import re
from typing import NamedTuple

# It begins with a literal, which `re` finds several times as fast as anything else.
IMPORTED = re.compile(r"import(?<!\wimport)\b[ \t]*(\((?:#[^\r\n]*|[^)#])*\)|(?:\\\r?\n?|[^\r\n#;])*)")
BEFORE_IMPORT = re.compile(r"(?:\A|[\r\n;:])[ \t\f]*(?:from\b[\s\\]*(\.*)[\s\\]*([\w.]*)[\s\\]*)?\Z")
NAME_WITH_ALIAS = re.compile(r"([\w.]+|\*)(?:[\s\\]+as[\s\\]+\w+)?")


class ImportLine(NamedTuple):
    level: int
    source: str
    """Empty for a plain `import`."""
    names: list[str]
    start: int
    end: int

    @property
    def is_from(self) -> bool:
        return bool(self.level or self.source)

    @property
    def absolute_modules(self) -> list[str]:
        if self.level:
            return []
        return [self.source] if self.source else self.names


def import_lines(text: str) -> list[ImportLine]:
    found = []
    for listed in IMPORTED.finditer(text):
        head = BEFORE_IMPORT.search(text, _logical_line(text, listed.start()), listed.start())
        if head:
            dots, source = head.groups("")
            found.append(ImportLine(len(dots), source, NAME_WITH_ALIAS.findall(listed[1]), head.start(), listed.end()))
    return found


def _logical_line(text: str, offset: int) -> int:
    """The last line break before the offset that has no backslash."""
    start = text.rfind("\n", 0, offset)
    while start > 0 and text.endswith(("\\", "\\\r"), 0, start):
        start = text.rfind("\n", 0, start)
    return max(start, 0)
