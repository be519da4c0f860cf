"""What can be told of a Python file from its text, many times as fast as by parsing it. It errs towards too much."""

from __future__ import annotations

import re
import string
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from mcp_migrate.text.patterns import regex

WORD_CHARACTERS = (string.ascii_letters + string.digits + "_").encode()
WORD_BREAKS = bytes(byte if byte > 127 or byte in WORD_CHARACTERS else 32 for byte in range(256))

# Each pattern begins with a literal, which `re` finds several times as fast as anything else.
AS_ATTRIBUTE = re.compile(r"\.[\s\\]*\w+")
AS_STORED_ATTRIBUTE = re.compile(r"\.\w+(?=[^\n=(]*=(?!=)|:| in )")
AS_DOTTED_STRING = re.compile(r"""["'][\w.]*\.[\w.]*(?=["'])""")
SETS_COMPUTED_NAME = regex(r"""setattr(?!\(\s*(?:[\w.]+,\s*"\w+"|"[\w.]+"),)""")
IMPORTED = re.compile(r"import(?<!\wimport)\b[ \t]*(\((?:#[^\r\n]*|[^)#])*\)|(?:\\\r?\n?|[^\r\n#;])*)")
BEFORE_IMPORT = re.compile(r"(?:\A|[\r\n;:])[ \t\f]*(?:from\b[\s\\]*(\.*)[\s\\]*([\w.]*)[\s\\]*)?\Z")
NAME_WITH_ALIAS = re.compile(r"([\w.]+|\*)(?:[\s\\]+as[\s\\]+\w+)?")
RENAMED = regex(r"(\w+)[\s\\]+as\b")
TYPE_TEST = regex(r"nstance\([\w.]+, [\w.]+\)")
"""The end of `isinstance(x, Name)` and `assertIsInstance(x, Name)`."""


class ImportLine(NamedTuple):
    level: int
    source: str
    """Empty for a plain `import`."""
    names: list[str]
    start: int
    end: int

    @property
    def absolute_modules(self) -> list[str]:
        return [] if self.level else [self.source] if self.source else self.names


class TextSearch:
    def __init__(self, text: str) -> None:
        self.text = text
        self._found: dict[re.Pattern[str], frozenset[bytes]] = {}

    @cached_property
    def words(self) -> frozenset[bytes]:
        return _words(self.text)

    @cached_property
    def import_lines(self) -> list[ImportLine]:
        found, text = [], self.text
        for listed in IMPORTED.finditer(text):
            end = listed.start()
            line = max(text.rfind("\n", 0, end), 0)
            while text.endswith(("\\", "\\\r"), 0, line):
                line = max(text.rfind("\n", 0, line), 0)
            if head := BEFORE_IMPORT.search(text, line, end):
                names = NAME_WITH_ALIAS.findall(listed[1])
                found.append(ImportLine(len(head[1] or ""), head[2] or "", names, head.start(), listed.end()))
        return found

    @cached_property
    def imported_names(self) -> set[str]:
        return {part for line in self.import_lines for name in line.names for part in name.split(".")}

    @cached_property
    def imported_words(self) -> set[str]:
        """Also the parts of the names of the modules that it imports from."""
        return self.imported_names.union(*(line.source.split(".") for line in self.import_lines))

    @cached_property
    def imported_packages(self) -> set[str]:
        return {name.partition(".")[0] for line in self.import_lines for name in line.absolute_modules}

    @cached_property
    def _without_imports(self) -> str:
        cuts = [0, *(each for line in self.import_lines for each in (line.start, line.end)), len(self.text)]
        return "\n".join(self.text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))

    def _finds(self, use: re.Pattern[str], name: str) -> bool:
        if use not in self._found:
            self._found[use] = _words(" ".join(use.findall(self._without_imports)))
        return name.encode() in self._found[use]

    def has_attribute(self, name: str) -> bool:
        return self._finds(AS_ATTRIBUTE, name)

    def stores_attribute(self, name: str) -> bool:
        return self._finds(AS_STORED_ATTRIBUTE, name)

    def has_string(self, word: str) -> bool:
        return f'"{word}"' in self.text or f"'{word}'" in self.text

    def has_in_dotted_string(self, word: str) -> bool:
        """A long one may be written in pieces, of which the word is one."""
        return self._finds(AS_DOTTED_STRING, word) or self.has_string(word)

    def has_keyword(self, name: str) -> bool:
        return bool(re.search(rf"{name}(?<!\w{name})\s*=(?!=)", self.text))

    def takes_from_elsewhere(self, name: str) -> bool:
        """Whether it imports that name, or reads it from a module as an attribute or by `getattr`."""
        imports = name in self.imported_names or "*" in self.imported_names
        return imports or self.reads_member(name)

    def reads_member(self, name: str) -> bool:
        return self.has_attribute(name) or (b"getattr" in self.words and self.has_string(name))

    def can_set_by_name(self, name: str) -> bool:
        return self.has_string(name) or self._sets_computed_names

    @cached_property
    def _sets_computed_names(self) -> bool:
        return not self.words.isdisjoint((b"__dict__", b"vars")) or bool(SETS_COMPUTED_NAME.search(self.text))

    def hands_on(self, name: str) -> bool:
        """Whether it can subclass that class or give it another name, rather than call it, patch it or speak of it."""
        if not self.takes_from_elsewhere(name) and f"class {name}" not in self.text:
            return False
        if any(name in RENAMED.findall(self.text, line.start, line.end) for line in self.import_lines):
            return True
        text = TYPE_TEST.sub("", self._without_imports)
        return bool(re.search(rf"""{name}(?<!\w{name})\b(?![(.]|(?<=\.{name})["']| (?!if |else |or )\w)""", text))


def _words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode("utf-8", "replace").translate(WORD_BREAKS).split())


Sign = Callable[[TextSearch, str], bool]
"""Whether a file can use a name in some way."""
