"""Text files as people saved them: decoded without loss, so untouched bytes can be written back."""

from __future__ import annotations

import io
import json
import re
import tokenize
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

LINE_END = re.compile(r"\r\n?|\n")


class BadInput(Exception):
    """A file that cannot be used, with the cause in words for the user."""

    def __init__(self, path: Path, cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path, self.cause, self.line = path, cause, line


class SourceFile:
    def __init__(self, path: Path, text: str, encoding: str = "utf-8") -> None:
        self.path, self.text, self.encoding = path, text, encoding

    @classmethod
    def decode(cls, path: Path, data: bytes, encoding: str) -> SourceFile:
        try:
            return cls(path, data.decode(encoding), encoding)
        except UnicodeDecodeError as error:
            raise BadInput(path, f"not valid {encoding}", data.count(b"\n", 0, error.start) + 1) from error

    @classmethod
    def python(cls, path: Path, data: bytes) -> SourceFile:
        try:
            encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        except SyntaxError as error:
            raise BadInput(path, error.msg) from error
        return cls.decode(path, data, encoding)

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding, "surrogateescape")

    @cached_property
    def line_starts(self) -> Sequence[int]:
        lines = io.StringIO(self.text, newline="").readlines()
        starts = array("I", accumulate(map(len, lines), initial=0))
        return starts if self.text.endswith(("\r", "\n")) else starts[: max(len(lines), 1)]

    @cached_property
    def newline(self) -> str:
        first = LINE_END.search(self.text)
        return first.group() if first else "\n"

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both counted from 1, in characters."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def saved_position(self, offset: int) -> tuple[int, int]:
        """In the file on disk, of which the text may be only a part."""
        return self.position(offset)

    def saved_line(self, offset: int) -> str:
        return self.line_at(offset)

    def line_start(self, offset: int) -> int:
        return self.line_starts[bisect_right(self.line_starts, offset) - 1]

    def line_end(self, offset: int) -> int:
        """Where the line's text ends, before its line break."""
        match = LINE_END.search(self.text, offset)
        return match.start() if match else len(self.text)

    def next_line(self, offset: int) -> int:
        match = LINE_END.search(self.text, offset)
        return match.end() if match else len(self.text)

    def line_at(self, offset: int) -> str:
        return self.text[self.line_start(offset) : self.line_end(offset)]

    def indent_at(self, offset: int) -> str:
        line = self.line_at(offset)
        return line[: len(line) - len(line.lstrip())].rpartition("\f")[2]


class Span(NamedTuple):
    file: SourceFile
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]


@contextmanager
def reading_json(path: Path) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise BadInput(path, f"invalid JSON: {error.msg}", error.lineno) from error
    except RecursionError as error:
        raise BadInput(path, "invalid JSON: nested too deeply") from error


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(path, error.strerror or "cannot be read") from error
