"""Where two texts differ. The cost follows the size of the change, not of the file."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from typing import NamedTuple

CHUNK = 2048
WINDOW = 128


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
    """difflib's search is quadratic, so it is only let look at a window that slides along."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        self.old, self.new = old, new
        super().__init__(None, (), ())

    def get_matching_blocks(self) -> list[Match]:
        old, new, found = self.old, self.new, list[Match]()
        i, j, window = 0, 0, WINDOW
        while i < len(old) and j < len(new):
            blocks = SequenceMatcher(None, old[i : i + window], new[j : j + window]).get_matching_blocks()[:-1]
            is_last = i + window >= len(old) and j + window >= len(new)
            blocks = [each for each in blocks if is_last or max(each.a, each.b) < window // 2]
            if not is_last and sum(each.size for each in blocks) < window // 8:
                window *= 2
                continue
            for a, b, size in blocks:
                joined = (
                    found.pop().size
                    if found and (found[-1].a + found[-1].size, found[-1].b + found[-1].size) == (i + a, j + b)
                    else 0
                )
                found.append(Match(i + a - joined, j + b - joined, size + joined))
            if is_last:
                break
            i, j, window = found[-1].a + found[-1].size, found[-1].b + found[-1].size, WINDOW
        return [*found, Match(len(old), len(new), 0)]


def line_map(old: list[bytes], new: list[bytes]) -> list[int]:
    """For each old line, the index of the new line that took its place."""
    found: list[int] = []
    for _, start, end, new_start, new_end in LineMatcher(old, new).get_opcodes():
        found += (max(min(new_start + step, new_end - 1), 0) for step in range(end - start))
    return found
