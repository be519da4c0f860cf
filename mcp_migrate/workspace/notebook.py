"""A notebook's code cells as one module, and the way back to its JSON."""

from __future__ import annotations

import json
import json.decoder
import json.scanner
import re
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from typing import Any

from mcp_migrate.text import syntax
from mcp_migrate.text.source import BadInput, SourceFile, reading_json

NEXT_CELL = "\n__next_cell__\n"
"""A statement, so that the rewriter keeps new imports and comments on their own side of it."""
MAGIC = "__magic__  # "
MAGIC_LINE = re.compile(r"(?m)^([ \t]*)(?=[%!?]|[\w, ]+= *[%!]|[\w.]+\?\??$|pip3? install )")
OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture|prun|(write)?file +(-a +)?\S+\.py\b)")
JSON_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u....|\\u....|\\.|.", re.DOTALL)


class _String(str):
    """A JSON string that knows where its quotes stand."""

    start: int
    end: int


class Cell:
    def __init__(self, pieces: list[_String], is_list: bool) -> None:
        self.pieces, self.is_list, self.source = pieces, is_list, "".join(pieces)
        self.code = self.source
        if not _parses(self.source):
            self.code = MAGIC_LINE.sub(rf"\1{MAGIC}", self.source)


class Notebook(SourceFile):
    def __init__(self, path: Path, data: bytes, library: str) -> None:
        self.saved = SourceFile.decode(path, data, "utf-8")
        self.cells = []
        for cell in _code_cells(self.saved):
            if OTHER_LANGUAGE.match(cell.source):
                continue
            if _parses(cell.code):
                self.cells.append(cell)
            elif re.search(rf"\b(from|import) +{library}\b", cell.code):
                raise BadInput(path, "this cell is not valid Python", self.saved.position(cell.pieces[0].start)[0])
        super().__init__(path, NEXT_CELL.join(each.code for each in self.cells) + "\n")
        self._starts = [0, *accumulate(len(each.code) + len(NEXT_CELL) for each in self.cells)][:-1]

    def saved_position(self, offset: int) -> tuple[int, int]:
        return self.saved.position(self._saved_offset(offset))

    def saved_line(self, offset: int) -> str:
        return self.saved.line_at(self._saved_offset(offset))

    def _saved_offset(self, offset: int) -> int:
        if not self.cells:
            return 0
        index = bisect_right(self._starts, offset) - 1
        cell = self.cells[index]
        left = min(len(self.text[self._starts[index] : offset].replace(MAGIC, "")), len(cell.source))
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
            if (code := code.strip("\r\n")) != (old := cell.code.strip("\r\n")):
                source = cell.code.replace(old, code, 1).replace(MAGIC, "")
                saved = saved[: cell.pieces[0].start] + self._as_json(cell, source) + saved[cell.pieces[-1].end :]
        return saved.encode()

    def _as_json(self, cell: Cell, source: str) -> str:
        saved, first = self.saved, cell.pieces[0]
        spelling = {str(piece): saved.text[piece.start : piece.end] for piece in cell.pieces}
        lead = saved.text[saved.line_start(first.start) : first.start]
        separator = f",{saved.newline}{lead}" if not lead.strip() else ", "
        pieces = re.findall(r"[^\n]*\n|[^\n]+", source) if cell.is_list else [source]
        return separator.join(spelling.get(each) or json.dumps(each, ensure_ascii=False) for each in pieces)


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
        sources = [each["source"] for each in cells if each["cell_type"] == "code" and each["source"]]
        return [Cell(each, True) if isinstance(each, list) else Cell([each], False) for each in sources]
    except (KeyError, TypeError) as error:
        raise BadInput(saved.path, "not a notebook of format 4") from error
