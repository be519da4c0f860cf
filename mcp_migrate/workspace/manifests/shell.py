"""The words of a command, in a shell line or in an argument list, with where they stand."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import SourceFile, Span
from mcp_migrate.text.tokens import MAGIC

GAP = r"(?:[ \t]|[\\`^][ \t]*\r?\n(?:[ \t]*#[^\n]*\n)*)*"
"""Blanks and line continuations, between which a Dockerfile may have comments."""
PIECE = r"""\\"[^"\r\n]*?\\"|\$\{\{[^\r\n]*?\}\}|\$\([^)\r\n]*\)|\\[^\s"]|[<>](?=[=\d])|[^\s"'\\;&|()`<>]"""
QUOTED = {'"': r'"[^"\r\n]*"', "'": r"'[^'\r\n]*'"}
WORDS = {
    outer: re.compile(rf"{GAP}(?!#)((?:{'|'.join([*(QUOTED[each] for each in QUOTED if each != outer), PIECE])})+)")
    for outer in ("", *QUOTED)
}
STRING = r""""(?:\\.|[^"\\\r\n])*"|'[^'\r\n]*'"""
ARRAY = regex(rf"\[\s*(?:(?:{STRING})\s*,\s*)*(?:{STRING})[\s,]*\]")
PROGRAM = regex(
    r"(?<![\w.-])(?:pip[\d.x]*|uvx?|poetry|pdm|pipenv|conda|(?:micro)?mamba|pixi)(?=[ \t])|\$[({]?(?:PIP|UV)\b[)}]?"
)
ONLY_TEXT = regex(r"(?i)(^|\s)(#(?!!)|rem\s|::|@?(echo|printf)\s[^;&|]*$)")


class Word(NamedTuple):
    span: Span
    """With its quotes."""
    quote: str
    """The quote to use if it needs one. Empty where no shell reads it."""
    separator: str

    @property
    def value(self) -> str:
        text = self.span.text
        if not self.quote or (text[0] == text[-1] in QUOTED and text[0] not in text[1:-1]):
            return text[1:-1] if text[0] in QUOTED else text
        return re.sub(r"""\\?["']|\\""", "", text)


def commands_in(block: Span, is_folded: bool = False) -> Iterator[list[Word]]:
    """The words of each command that runs an installer. In a folded block, a single line break is a blank."""
    text = block.text.replace(MAGIC, " " * len(MAGIC))
    if is_folded:
        text = re.sub(r"(?<![\r\n])\r?\n(?![\r\n])", lambda ending: " " * len(ending[0]), text)
    for program in PROGRAM.finditer(text):
        yield _words_from(block, text, program.start())


def _words_from(block: Span, text: str, start: int) -> list[Word]:
    """Up to the end of that command, which may itself stand inside quotes. Nothing in a comment."""
    line_start = max(text.rfind("\n", 0, start), text.rfind("\r", 0, start)) + 1
    lead = re.sub(STRING, "", text[line_start:start])
    if ONLY_TEXT.search(lead.lstrip("\ufeff\"'")):
        return []
    outer = next((character for character in lead if character in QUOTED), "")
    words = []
    while found := WORDS[outer].match(text, start):
        span = Span(block.file, block.start + found.start(1), block.start + found.end(1))
        words.append(Word(span, "'" if outer == '"' else '"', " "))
        start = found.end()
    return words


def argument_lists(file: SourceFile) -> Iterator[list[Word]]:
    """Arrays of JSON, TOML or a Dockerfile."""
    for array in ARRAY.finditer(file.text):
        if not file.line_at(array.start()).lstrip().startswith(("#", "//")):
            items = list(re.compile(STRING).finditer(file.text, *array.span()))
            separator = file.text[items[0].end() : items[1].start()] if items[1:] else ", "
            yield [Word(Span(file, *each.span()), "", separator) for each in items]
