"""Where two texts differ. The cost follows the size of the change, not of the file."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from itertools import chain
from typing import NamedTuple

CHUNK = 2048
WINDOW = 128
PLAIN_RUN = 5


class Hunk(NamedTuple):
    start: int
    end: int
    text: str


def hunks(old: str, new: str) -> Iterator[Hunk]:
    """Replacements in `old` that give `new`, in order and without overlap."""
    at_old = at_new = 0
    while True:
        same = _shared_length(old, at_old, new, at_new)
        if at_old + same == len(old) and at_new + same == len(new):
            return
        same = max(old.rfind("\n", at_old, at_old + same) + 1 - at_old, 0)
        at_old, at_new = at_old + same, at_new + same
        removed, added = _until_alike(old, at_old, new, at_new)
        yield _trimmed(at_old, removed, added)
        at_old, at_new = at_old + len(removed), at_new + len(added)


def _shared_start(left: str, right: str) -> int:
    return bisect_left(range(min(len(left), len(right))), True, key=lambda last: left[: last + 1] != right[: last + 1])


def _shared_length(old: str, at_old: int, new: str, at_new: int) -> int:
    length = 0
    while True:
        left, right = (text[at + length : at + length + CHUNK] for text, at in ((old, at_old), (new, at_new)))
        if left != right or not left:
            return length + _shared_start(left, right)
        length += len(left)


def _until_alike(old: str, at_old: int, new: str, at_new: int) -> tuple[str, str]:
    """The text of each side up to the next line that they share, looked for in a growing window."""
    window = CHUNK // 4
    while True:
        left, right = (text[at : at + window].splitlines(keepends=True) for text, at in ((old, at_old), (new, at_new)))
        first = {line: j for j, line in reversed(list(enumerate(right))) if line.strip()}
        shared = [(i + first[line], i, first[line]) for i, line in enumerate(left) if line in first]
        if nearest := min((each for each in shared if each[0]), default=None):
            return "".join(left[: nearest[1]]), "".join(right[: nearest[2]])
        if at_old + window >= len(old) and at_new + window >= len(new):
            return old[at_old:], new[at_new:]
        window *= 4


def _trimmed(start: int, removed: str, added: str) -> Hunk:
    """Without what both sides begin and end with. A CRLF stays in one piece."""
    head = len(removed[: _shared_start(removed, added)].removesuffix("\r"))
    tail = _shared_start(removed[head:][::-1], added[head:][::-1])
    if tail and removed[-tail] == "\n" and "\r" in (removed[-tail - 1 : -tail], added[-tail - 1 : -tail]):
        tail -= 1
    return Hunk(start + head, start + len(removed) - tail, added[head : len(added) - tail])


class LineMatcher(SequenceMatcher):  # type: ignore[type-arg]
    """For difflib's opcodes, from a quicker search."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        self.old, self.new = old, new
        super().__init__(None, (), ())

    def get_matching_blocks(self) -> list[Match]:
        found: list[Match] = []
        for block in _shared_lines(self.old, self.new):
            if found and _end_of(found[-1]) == (block.a, block.b):
                found[-1] = found[-1]._replace(size=found[-1].size + block.size)
            else:
                found.append(block)
        return [*found, Match(len(self.old), len(self.new), 0)]


def _end_of(block: Match) -> tuple[int, int]:
    return block.a + block.size, block.b + block.size


def _shared_lines(old: list[bytes], new: list[bytes]) -> Iterator[Match]:
    at_old = at_new = 0
    while at_old < len(old) and at_new < len(new):
        blocks = _plain_run(old, at_old, new, at_new) or _blocks_ahead(old, at_old, new, at_new)
        if not blocks:
            return
        yield from blocks
        at_old, at_new = _end_of(blocks[-1])


def _plain_run(old: list[bytes], at_old: int, new: list[bytes], at_new: int) -> list[Match]:
    """The lines that are alike from here on, or from the next line on, if they are too many for chance."""
    if old[at_old] != new[at_new]:
        at_old, at_new = at_old + 1, at_new + 1
    most = min(len(old) - at_old, len(new) - at_new)
    size = next((step for step in range(most) if old[at_old + step] != new[at_new + step]), most)
    return [Match(at_old, at_new, size)] if size >= PLAIN_RUN else []


def _blocks_ahead(old: list[bytes], at_old: int, new: list[bytes], at_new: int) -> list[Match]:
    """difflib's search is quadratic, so it is only let look at a window, which grows until it has enough in common."""
    window = WINDOW
    while True:
        matcher = SequenceMatcher(None, old[at_old : at_old + window], new[at_new : at_new + window])
        blocks = matcher.get_matching_blocks()[:-1]
        is_last = at_old + window >= len(old) and at_new + window >= len(new)
        if not is_last:
            blocks = [block for block in blocks if max(block.a, block.b) < window // 2]
        if is_last or sum(block.size for block in blocks) >= window // 8:
            return [Match(at_old + a, at_new + b, size) for a, b, size in blocks]
        window *= 2


def line_map(old: list[bytes], new: list[bytes], count: int) -> list[int]:
    """For the first `count` old lines or more, the index of the new line that took its place."""
    found: list[int] = []
    new_start = 0
    for block in chain(_shared_lines(old, new), [Match(len(old), len(new), 0)]):
        replaced = range(new_start, new_start + block.a - len(found))
        found += [max(min(index, block.b - 1), 0) for index in replaced]
        found += range(block.b, block.b + block.size)
        new_start = block.b + block.size
        if len(found) >= count:
            break
    return found
