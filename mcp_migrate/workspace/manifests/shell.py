"""The words of a command, in a shell line or in an argument list, with where they stand."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.text.source import SourceFile, Span

GAP = r"(?:[ \t]|[\\`^][ \t]*\r?\n(?:[ \t]*#[^\n]*\n)*)*"
"""Blanks and line continuations, between which a Dockerfile may have comments."""
PIECE = r"""\\"[^"\r\n]*?\\"|\$\{\{[^\r\n]*?\}\}|\$\([^)\r\n]*\)|\\[^\s"]|[<>](?=[=\d])|[^\s"'\\;&|()`<>]"""
QUOTED = {'"': r'"[^"\r\n]*"', "'": r"'[^'\r\n]*'"}
WORDS = {
    outer: re.compile(rf"{GAP}(?!#)((?:{'|'.join([*(QUOTED[each] for each in QUOTED if each != outer), PIECE])})+)")
    for outer in ("", *QUOTED)
}
STRING = r""""(?:\\.|[^"\\\r\n])*"|'[^'\r\n]*'"""
ARRAY = re.compile(rf"\[\s*(?:(?:{STRING})\s*,\s*)*(?:{STRING})[\s,]*\]")
DASHED_LIST = re.compile(r"(?m)(?:^[ \t]*- +(?:\S+|\"[^\r\n]*\")[ \t]*\r?(?:\n|\Z)){2,}")


ONLY_TEXT = re.compile(
    r"(?i)(^|\s)(#|rem\s|::|@?(echo|printf)\s[^;&|]*$)|^[\s-]*(name|description|title|label|placeholder):"
)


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


def shell_words(file: SourceFile, start: int) -> list[Word]:
    """From `start` to the end of that command, which may itself stand inside quotes. Nothing in a comment."""
    lead = re.sub(STRING, "", file.text[file.line_start(start) : start])
    if ONLY_TEXT.search(lead.replace("__magic__  #", "")):
        return []
    outer = next((each for each in lead if each in QUOTED), "")
    words = []
    while found := WORDS[outer].match(file.text, start):
        words.append(Word(Span(file, *found.span(1)), "'" if outer == '"' else '"', " "))
        start = found.end()
    return words


def argument_lists(file: SourceFile) -> Iterator[list[Word]]:
    """Arrays of JSON, TOML, YAML or a Dockerfile, and YAML's lists of dashes."""
    for array in ARRAY.finditer(file.text):
        if not file.line_at(array.start()).lstrip().startswith(("#", "//")):
            items = list(re.compile(STRING).finditer(file.text, *array.span()))
            separator = file.text[items[0].end() : items[1].start()] if items[1:] else ", "
            yield [Word(Span(file, *each.span()), "", separator) for each in items]
    for block in DASHED_LIST.finditer(file.text):
        items = list(re.compile(r"(?m)^([ \t]*- +)([^\r\n]*\S)").finditer(file.text, *block.span()))
        yield [Word(Span(file, *each.span(2)), "", file.newline + each[1]) for each in items]
