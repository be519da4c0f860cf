"""What a rule yields, and what the user is shown."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.edits import Edit
from mcp_migrate.text.source import Span
from mcp_migrate.workspace.literals import Literal


class Severity(str, Enum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Fix(str, Enum):
    SAFE = "safe"
    UNSAFE = "unsafe"
    WITHHELD = "withheld"
    NONE = "none"


@dataclass(eq=False, repr=False)
class Finding:
    """Something that breaks, as a rule sees it."""

    at: ast.AST | Span
    message: str
    """What breaks on v2."""
    advice: str
    """What to do about it."""
    edits: Sequence[Edit] = ()
    """The fix. It lands whole or not at all."""
    safe: bool = True
    """False if the fix rests on a guess."""
    severity: Severity | None = None
    """Where it differs from the rule's."""
    blocks: bool = False
    """Nothing in the project may be written while this stands, unless the user forces it."""
    late: bool = False
    """Its fix waits until no other applies, since they may settle it or edit the same text."""
    prepares: bool = False
    """Its fix leaves code that is written for v1, for the other rules to move."""
    next_step: str = ""
    """A command that settles this after `fix`, which prints it instead of counting the finding."""
    inner: Literal | None = None
    """A program in a string. The engine migrates it as a script of its own, and reports its first error here."""


class TextEdit(NamedTuple):
    """Positions are (line, column), counted from 1 in characters. The end is exclusive."""

    path: Path
    start: tuple[int, int]
    end: tuple[int, int]
    content: str
    creates_file: bool = False


class Diagnostic(NamedTuple):
    """A finding as plain data, with the project's history and the user's settings taken into account."""

    rule: str
    severity: Severity
    path: Path
    line: int
    column: int
    end_line: int
    end_column: int
    source: str
    message: str
    advice: str
    fix: Fix
    withheld_because: str = ""
    next_step: str = ""
    project: Path = Path()
    blocks: bool = False
    announced: bool = False
    edits: tuple[TextEdit, ...] = ()
    """Only if the settings ask for them."""

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    @property
    def order(self) -> tuple[Path, int, int, str, str]:
        return self.path, self.line, self.column, self.rule, self.message
