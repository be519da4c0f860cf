"""What one .gitignore says about a path."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_migrate.text.source import read_bytes

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

WILDCARDS = re.compile(r"[*?]|\[.*\]|\\")
BEYOND_FNMATCH = re.compile(r"\\|\[[\^\[]")


class IgnoreFile:
    """pathspec decides, but loading it and compiling 150 patterns takes as long as checking a small project.

    So it is given only the patterns whose last part fits the name, and most often there is none.
    """

    def __init__(self, folder: Path, file: Path) -> None:
        self._prefix = len(os.path.join(folder, ""))
        self._patterns: list[tuple[str, str, str]] = []
        for line in read_bytes(file).decode("utf-8-sig", "replace").splitlines():
            last = line.rstrip().rstrip("/").removeprefix("!").rpartition("/")[2]
            # git takes a pattern that ends in a lone backslash, or is only "!", to match nothing.
            if last and line[0] != "#" and not last.endswith("\\"):
                literal = max(WILDCARDS.split(last), key=len)
                self._patterns.append((literal, "*" if BEYOND_FNMATCH.search(last) else last, line))

    def verdict(self, path: str) -> bool | None:
        """Ignored, taken back in, or not mentioned. A folder ends in a slash; those above it are not looked at."""
        name = os.path.basename(path.rstrip("/"))
        lines = [line for literal, glob, line in self._patterns if literal in name and fnmatchcase(name, glob)]
        return _spec(*lines).check_file(path[self._prefix :]).include if lines else None


@cache
def _spec(*lines: str) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)
