"""Putting new statements, and the text edits of other files, into the old text."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from mcp_migrate.text.source import SourceFile


class Clash(Exception):
    """Two edits want different things for the same text. That is a bug in a rule."""


class Rank(IntEnum):
    """Of patches on the same text, the lowest is outermost."""

    IMPORT = -1000
    OVERRIDE = -1
    REPLACE = 0
    REWRITE = 1
    TEXT = 2


class Patch(NamedTuple):
    start: int
    end: int
    make: Callable[[], str]
    rank: int = Rank.REPLACE


def fixed(start: int, end: int, text: str, rank: int = Rank.REPLACE) -> Patch:
    return Patch(start, end, lambda: text, rank)


class Splicer:
    """A patch may render parts of the text it replaces; the patches inside those parts then apply too."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self._patches: list[Patch] = []
        self._active: set[Patch] = set()
        self._made: dict[Patch, str] = {}

    def add(self, patches: list[Patch]) -> None:
        self._patches = sorted([*self._patches, *patches], key=lambda p: (p.start, p.end > p.start, -p.end, p.rank))

    def whole(self) -> str:
        return self.render(-1, len(self.file.text) + 1)

    def render(self, start: int, end: int) -> str:
        parts, cursor, last = [], max(start, 0), None
        for index in range(bisect_left(self._patches, start, key=lambda patch: patch.start), len(self._patches)):
            patch = self._patches[index]
            if patch.start >= end:
                break
            if patch.end > end or patch in self._active or patch.start == patch.end == start:
                continue
            if last and patch.start < cursor:
                rival = patch[:2] == last[:2] and patch.rank == last.rank == Rank.REPLACE and patch not in self._made
                if patch.end > cursor or (rival and patch.make() != self._made[last]):
                    raise Clash(f"two edits overlap at line {self.file.position(patch.start)[0]}")
                continue
            parts += [self.file.text[cursor : patch.start], self._make(patch)]
            cursor, last = patch.end, patch
        return "".join([*parts, self.file.text[cursor:end]])

    def _make(self, patch: Patch) -> str:
        if patch not in self._made:
            self._active.add(patch)
            self._made[patch] = patch.make()
            self._active.remove(patch)
        return self._made[patch]
