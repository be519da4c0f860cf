"""Writing to a terminal, a file or a pipe, so that users' text stays text."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Iterable
from typing import TextIO

from mcp_migrate.text.patterns import regex

STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "blue": "34", "cyan": "36"}
SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
# Control characters, line separators, what reorders text, and the bytes of a file name that are not UTF-8.
UNPRINTABLE = regex("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# The runner of GitHub Actions takes these for commands in anything that a step prints.
WORKFLOW_COMMAND = regex(r"(?m)^[^\S\n]*:(?=:)|##(?=\[)")
WIDEST = 120


def visible(text: str) -> str:
    """On one line, and with nothing that a terminal would act on."""
    return UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


class Stream:
    def __init__(self, file: TextIO) -> None:
        self.file = file
        self.is_terminal = file.isatty() and os.environ.get("TERM") != "dumb"
        self.has_colour = not os.environ.get("NO_COLOR") and (self.is_terminal or bool(os.environ.get("FORCE_COLOR")))
        self.width = min(_columns(file), WIDEST) if self.is_terminal else None
        """None where lines are not wrapped."""

    def paint(self, text: str, style: str) -> str:
        if not (self.has_colour and text and style):
            return text
        return f"\x1b[{';'.join(STYLES[name] for name in style.split())}m{text}\x1b[0m"

    def prose(self, text: str, indent: str = "", first: str | None = None, style: str = "") -> str:
        """Made visible and wrapped, with `code` highlighted and, where it fits, kept on one line."""
        text, first = visible(text), indent if first is None else first
        lines = [text]
        if self.width:
            room = max(self.width - len(indent), 20)
            glued = re.sub("`[^`]*`", lambda m: m[0].replace(" ", "\0") if len(m[0]) < room else m[0], text)
            lines = textwrap.wrap(glued, room, break_long_words=False, break_on_hyphens=False)
        parts = re.split("(`[^`]*`)", f"\n{indent}".join(lines).replace("\0", " "))
        return first + "".join(self.paint(part, "cyan" if index % 2 else style) for index, part in enumerate(parts))

    def lines(self, lines: Iterable[str]) -> None:
        """For people."""
        text = "".join(f"{line}\n" for line in lines)
        if os.environ.get("GITHUB_ACTIONS"):
            text = WORKFLOW_COMMAND.sub(r"\g<0>\\", text)
        self.write(text.encode(self.file.encoding, "backslashreplace"))

    def write(self, data: bytes) -> None:
        """A reader that has gone, as `head` does, changes neither the run nor its exit code."""
        try:
            self.file.buffer.write(data)
            self.file.buffer.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def _columns(file: TextIO) -> int:
    stated = os.environ.get("COLUMNS", "")
    return (int(stated) if stated.isdecimal() else os.get_terminal_size(file.fileno()).columns) or 80
