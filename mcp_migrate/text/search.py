"""What can be told of a Python file from its text, many times as fast as by parsing it. It errs towards too much."""

from __future__ import annotations

import re
import string
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import attrgetter

from mcp_migrate.text.import_lines import ImportLine, import_lines
from mcp_migrate.text.patterns import regex

WORD_CHARACTERS = (string.ascii_letters + string.digits + "_").encode()
WORD_BREAKS = bytes(byte if byte > 127 or byte in WORD_CHARACTERS else 32 for byte in range(256))
WITHIN_WORD = regex(r"(?<=\w)\w")
LAST_WORD = regex(r"(?<![\w.])\w+\Z")
LONGEST_NAME = 80
OUR_COMMENT = regex(r"# mcp-migrate: (?:todo\[[^\r\n]*|[\w-]+(?:\[[\w, -]*\])?)")

# Each pattern that goes through a whole file begins with a literal.
AS_SPACED_ATTRIBUTE = regex(r"\.[\s\\]+\w+")
AS_STORED_ATTRIBUTE = regex(r"\.\w+(?=[^\n=(]*=(?!=)|:| in )")
AS_DOTTED_STRING = regex(r"""["'][\w.]*\.[\w.]*(?=["'])""")
SETS_COMPUTED_NAME = regex(r"""setattr(?!\(\s*(?:[\w.]+,\s*"\w+"|"[\w.]+"),)""")
RENAMED = regex(r"(\w+)[\s\\]+as\b")
GIVEN_A_VALUE = regex(r"\s*=(?!=)")

# What stands around the name of a class where it is neither a base nor assigned to a variable.
AFTER_MERE_USE = regex(r"[(.]| \|| (?!if |else |or |and )\w")
BEFORE_MERE_USE = regex(
    r"""(?x)
    (?: \w (?<!partial) (?<!getattr) (?<!\bor) (?<!\band) (?<!\belse) \( [^)"']*  # An argument.
      | \[ [^\]"']*  # An item, or the argument of a type.
      | (?: : | -> | \| ) [ ] "? [\w.]*  # An annotation.
      | ["'] [\w.]* \.  # The target of a patch.
      | ^ \s* (?: except | raise | return | assert ) \b [^=]*
    ) \Z"""
)
KEYWORD_LINE = regex(r"\s*\w+=[\w.]+,\s*")


class TextSearch:
    def __init__(self, text: str) -> None:
        self.text = text
        self._found: dict[re.Pattern[str], frozenset[bytes]] = {}

    @cached_property
    def _vocabulary(self) -> bytes:
        """Each word once, between spaces. As sets, the words of a project would take more memory than its text."""
        # Our comments speak of the SDK, and would make any file look like one that uses it.
        return b" %s " % b" ".join(_words(OUR_COMMENT.sub("", self.text)))

    def words(self) -> list[bytes]:
        return self._vocabulary.split()

    def has_word(self, *words: str) -> bool:
        """Whether any of them stands in the text, and not just within a longer one."""
        return any(f" {word} ".encode() in self._vocabulary for word in words)

    @cached_property
    def has_getattr(self) -> bool:
        return self.has_word("getattr")

    @cached_property
    def import_lines(self) -> list[ImportLine]:
        return import_lines(self.text)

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

    def _is_in_import(self, offset: int) -> bool:
        lines = self.import_lines
        following = bisect_right(lines, offset, key=attrgetter("start"))
        return following > 0 and offset < lines[following - 1].end

    def _places_of(self, word: str) -> Iterator[tuple[int, int]]:
        """Outside imports, and not within a longer word. A pattern for each name would take longer to compile."""
        text = self.text
        start = text.find(word)
        while start >= 0:
            end = start + len(word)
            is_whole = not WITHIN_WORD.match(text, end) and not WITHIN_WORD.match(text, start)
            if is_whole and not self._is_in_import(start):
                yield start, end
            start = text.find(word, end)

    def _finds(self, use: re.Pattern[str], name: str) -> bool:
        if use not in self._found:
            self._found[use] = _words(" ".join(use.findall(self.text)))
        return name.encode() in self._found[use]

    def has_attribute(self, name: str) -> bool:
        return any(self._places_of(f".{name}")) or self._finds(AS_SPACED_ATTRIBUTE, name)

    def qualifiers(self, name: str) -> Iterator[str]:
        """The `x` of each `x.name`, or nothing in its place where that is no plain name."""
        if self._finds(AS_SPACED_ATTRIBUTE, name):
            yield ""
        for dot, _ in self._places_of(f".{name}"):
            word = LAST_WORD.search(self.text, max(dot - LONGEST_NAME, 0), dot)
            yield word[0] if word else ""

    def stores_attribute(self, name: str) -> bool:
        return self._finds(AS_STORED_ATTRIBUTE, name)

    def has_string(self, word: str) -> bool:
        return f'"{word}"' in self.text or f"'{word}'" in self.text

    def has_in_dotted_string(self, word: str) -> bool:
        """A long one may be written in pieces, of which the word is one."""
        return self._finds(AS_DOTTED_STRING, word) or self.has_string(word)

    def has_keyword(self, name: str) -> bool:
        return any(GIVEN_A_VALUE.match(self.text, end) for _, end in self._places_of(name))

    def takes_from_elsewhere(self, name: str) -> bool:
        """Whether it imports that name, or reads it from a module as an attribute or by `getattr`."""
        imports = name in self.imported_names or "*" in self.imported_names
        return imports or self.reads_member(name)

    def reads_member(self, name: str) -> bool:
        return self.has_attribute(name) or (self.has_getattr and self.has_string(name))

    def can_set_by_name(self, name: str) -> bool:
        return self.has_string(name) or self._sets_computed_names

    @cached_property
    def _sets_computed_names(self) -> bool:
        return self.has_word("__dict__", "vars") or bool(SETS_COMPUTED_NAME.search(self.text))

    def hands_on(self, name: str) -> bool:
        """Whether it can subclass that class or give it another name, rather than call it, patch it or speak of it."""
        if not self.takes_from_elsewhere(name) and f"class {name}" not in self.text:
            return False
        imports = (self.text[line.start : line.end] for line in self.import_lines if name in line.names)
        if any(name in RENAMED.findall(statement) for statement in imports):
            return True
        return not all(_is_mere_use(self.text, start, end) for start, end in self._places_of(name))


def _words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode("utf-8", "replace").translate(WORD_BREAKS).split())


def _is_mere_use(text: str, start: int, end: int) -> bool:
    if AFTER_MERE_USE.match(text, end):
        return True
    before = text[text.rfind("\n", 0, start) + 1 : start]
    if "class" in before or ":=" in before or "\r" in before:
        return False
    rest = text[start : text.find("\n", end)]
    return bool(BEFORE_MERE_USE.search(before) or KEYWORD_LINE.fullmatch(before + rest))


Sign = Callable[[TextSearch, str], bool]
"""Whether a file can use a name in some way."""
