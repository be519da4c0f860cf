"""What the user asked `verify` for."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from mcp_migrate.workspace.settings import ErrorText


class CannotVerify(Exception):
    """The job cannot be done, with the cause in words for the user."""


@dataclass(frozen=True)
class Options:
    path: Path
    command: list[str] = field(default_factory=list)
    base: str | None = None
    calls: Path | None = None
    call_read_only: bool = False
    ignore_text: list[re.Pattern[str]] = field(default_factory=list)
    http_path: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    extras: list[str] = field(default_factory=list)
    python: str | None = None
    timeout: float = 30
    install_timeout: float = 300
    keep_error_text: ErrorText = ErrorText.DELIBERATE
