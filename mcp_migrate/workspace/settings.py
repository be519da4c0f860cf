"""What the user asked for, on the command line."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import NamedTuple


class Major(str, Enum):
    V1 = "v1"
    V2 = "v2"
    BOTH = "both"


class ErrorText(str, Enum):
    DELIBERATE = "deliberate"
    ALL = "all"


class Settings(NamedTuple):
    paths: tuple[Path, ...]
    """Absolute. They narrow what is reported and written; analysis sees whole projects."""
    written_for: Major | None = None
    target: Major | None = None
    force: bool = False
    unsafe_fixes: bool | None = None
    """None leaves it to each project's configuration."""
    keep_error_text: ErrorText = ErrorText.DELIBERATE
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    todo: bool = False
    """Whether `fix` marks every error that it leaves."""
    with_edits: bool = False
    """Whether diagnostics carry their fix as text, which takes the rewriter."""

    def covers(self, path: Path) -> bool:
        return any(path.parts[: len(given.parts)] == given.parts for given in self.paths)


def absolute(given: Iterable[Path | str] | None) -> tuple[Path, ...]:
    """This folder, if none is given. A link to a file stays a link."""
    paths = map(Path, given or ["."])
    return tuple(path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in paths)
