"""A notebook's code cells as modules, and the way back to its JSON.

The cells that run make one module, part 0. Each file that `%%writefile` cells make is a further part.
"""

from __future__ import annotations

import json
import json.decoder
import json.scanner
import re
import textwrap
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from mcp_migrate.text import syntax
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import BadInput, SourceFile, reading_json
from mcp_migrate.text.tokens import MAGIC

NEXT_CELL = "\n__next_cell__\n"
"""A statement, so that the rewriter keeps new imports and comments on their own side of it."""
MAGIC_LINE = regex(r"(?m)^([ \t]*)(?=[%!?]|[\w, ]+= *[%!]|[\w.]+\?\??$|pip3? install )")
OTHER_LANGUAGE = regex(r"\s*%%(?!time|capture|prun)")
SHELL_CELL = regex(r"\s*%%(script +)?(ba|z)?sh\b")
WRITES_FILE = regex(
    r"""\s*%%(?:write)?file +(?P<before>-a +|--append +)?["']?(?P<name>[^\n]+?\.pyw?)["']?(?P<after> +-a| +--append)?[ \t\r]*\n"""
)
JSON_CHARACTER = regex(r"\\u[dD][89abAB]..\\u....|\\u....|\\.|.", re.DOTALL)


class _String(str):
    """A JSON string that knows where its quotes stand."""

    start: int
    end: int


class Cell:
    def __init__(self, pieces: list[_String], is_list: bool) -> None:
        self.pieces = pieces
        self.is_list = is_list
        self.source = "".join(pieces)
        self.part = 0
        self.writes = WRITES_FILE.match(self.source)
        self.header = self.writes[0] if self.writes else ""

    @cached_property
    def indent(self) -> str:
        """IPython takes the first line's indent off the whole cell."""
        first = self.source.lstrip("\r\n")
        if self.writes or not first.startswith((" ", "\t")) or _parses(self.source):
            return ""
        return first[: len(first) - len(first.lstrip(" \t"))]

    @cached_property
    def code(self) -> str:
        body = re.sub(rf"(?m)^{self.indent}", "", self.source[len(self.header) :])
        if SHELL_CELL.match(body):
            return textwrap.indent(body, MAGIC)
        return body if _parses(body) else _without_magics(body)


class Notebook(SourceFile):
    def __init__(self, path: Path, data: bytes, library: str, part: int = 0) -> None:
        self.saved = SourceFile.decode(path, data, "utf-8")
        self.cells = []
        cells = _code_cells(self.saved)
        self.written_parts = sorted({cell.part for cell in cells} - {0})
        for cell in cells:
            is_readable = cell.writes or SHELL_CELL.match(cell.source) or not OTHER_LANGUAGE.match(cell.source)
            if not cell.source or not is_readable:
                continue
            if not _parses(cell.code):
                if re.search(rf"\b(from|import) +{library}\b", cell.code):
                    raise BadInput(path, "this cell is not valid Python", self.saved.position(cell.pieces[0].start)[0])
            elif cell.part == part:
                self.cells.append(cell)
        super().__init__(path, NEXT_CELL.join(cell.code for cell in self.cells) + "\n")
        self._starts = [0, *accumulate(len(cell.code) + len(NEXT_CELL) for cell in self.cells)][:-1]

    def saved_position(self, offset: int) -> tuple[int, int]:
        return self.saved.position(self._saved_offset(offset))

    def saved_line(self, offset: int) -> str:
        return self.saved.line_at(self._saved_offset(offset))

    def _saved_offset(self, offset: int) -> int:
        if not self.cells:
            return 0
        index = bisect_right(self._starts, offset) - 1
        cell = self.cells[index]
        before = cell.header + self.text[self._starts[index] : offset].replace(MAGIC, "")
        left = min(len(textwrap.indent(f"{before}.", cell.indent)) - 1, len(cell.source))
        for piece in cell.pieces:
            if left < len(piece) or piece is cell.pieces[-1]:
                break
            left -= len(piece)
        written = JSON_CHARACTER.findall(self.saved.text, piece.start + 1, piece.end - 1)
        return piece.start + 1 + sum(map(len, written[:left]))

    def encode(self, text: str) -> bytes:
        """Only the sources that changed are written anew."""
        saved, codes = self.saved.text, re.split(r"(?m)^__next_cell__$", text)
        for cell, code in reversed(list(zip(self.cells, codes, strict=True))):
            old, new = cell.code.strip("\r\n"), code.strip("\r\n")
            if new != old:
                source = cell.header + textwrap.indent(cell.code.replace(old, new, 1).replace(MAGIC, ""), cell.indent)
                saved = saved[: cell.pieces[0].start] + self._as_json(cell, source) + saved[cell.pieces[-1].end :]
        return saved.encode()

    def _as_json(self, cell: Cell, source: str) -> str:
        saved, first = self.saved, cell.pieces[0]
        spelling = {str(piece): saved.text[piece.start : piece.end] for piece in cell.pieces}
        lead = saved.text[saved.line_start(first.start) : first.start]
        separator = f",{saved.newline}{lead}" if not lead.strip() else ", "
        pieces = re.findall(r"[^\n]*\n|[^\n]+", source) if cell.is_list and source else [source]
        return separator.join(spelling.get(piece) or json.dumps(piece, ensure_ascii=False) for piece in pieces)


def with_part(path: Path, current: bytes, edited: bytes, part: int) -> bytes:
    """The notebook as it is now, with the cells of one part taken from an edited version of it."""
    ours, theirs = SourceFile.decode(path, current, "utf-8"), SourceFile.decode(path, edited, "utf-8")
    text = ours.text
    for old, new in reversed(list(zip(_code_cells(ours), _code_cells(theirs), strict=True))):
        if old.part == part:
            source = theirs.text[new.pieces[0].start : new.pieces[-1].end]
            text = text[: old.pieces[0].start] + source + text[old.pieces[-1].end :]
    return text.encode()


def _number_parts(cells: list[Cell]) -> None:
    """A cell that appends belongs to the part that began its file."""
    latest: dict[str, int] = {}
    for number, cell in enumerate(cells, start=1):
        if not cell.writes:
            continue
        name = cell.writes["name"]
        appends = cell.writes["before"] or cell.writes["after"]
        if not appends or name not in latest:
            latest[name] = number
        cell.part = latest[name]


def _without_magics(source: str) -> str:
    """IPython's own lines, and those that continue them, become comments."""
    lines: list[str] = []
    for line in source.splitlines(keepends=True):
        if lines and MAGIC in lines[-1] and lines[-1].rstrip().endswith("\\"):
            indent = lines[-1].partition(MAGIC)[0]
            lines.append(indent + MAGIC + line.removeprefix(indent))
        else:
            lines.append(MAGIC_LINE.sub(rf"\1{MAGIC}", line))
    return "".join(lines)


def _parses(code: str) -> bool:
    try:
        return bool(syntax.parse(Path(), code))
    except BadInput:
        return False


def _code_cells(saved: SourceFile) -> list[Cell]:
    def parse_string(text: str, start: int, strict: bool) -> tuple[str, int]:
        value, end = json.decoder.scanstring(text, start, strict)  # type: ignore[attr-defined]
        string = _String(value)
        string.start, string.end = start - 1, end
        return string, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_string = parse_string
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        with reading_json(saved.path):
            cells = decoder.decode(saved.text.replace("\ufeff", " ", int(saved.text.startswith("\ufeff"))))["cells"]
        found = []
        for cell in cells:
            if cell["cell_type"] == "code" and cell["source"] != []:
                is_list = isinstance(cell["source"], list)
                found.append(Cell(cell["source"] if is_list else [cell["source"]], is_list=is_list))
    except (KeyError, TypeError) as error:
        raise BadInput(saved.path, "not a notebook of format 4") from error
    _number_parts(found)
    return found
