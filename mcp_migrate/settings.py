"""What the user asked for, from flags and configuration."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from pathlib import Path


class Major(str, Enum):
    V1 = "v1"
    V2 = "v2"


class ErrorText(str, Enum):
    DELIBERATE = "deliberate"
    ALL = "all"


@dataclass(frozen=True)
class Settings:
    paths: tuple[Path, ...]
    """Absolute. They narrow what is reported and written; analysis sees whole projects."""
    written_for: Major | None = None
    target: Major | None = None
    force: bool = False
    unsafe_fixes: bool = False
    keep_error_text: ErrorText = ErrorText.DELIBERATE

    def covers(self, path: Path) -> bool:
        return any(path == each or each in path.parents for each in self.paths)
