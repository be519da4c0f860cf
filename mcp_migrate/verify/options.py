"""What the user asked `verify` for."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from mcp_migrate.workspace.settings import ErrorText, Major

LEGACY, DEFAULT = "legacy", "default"
"""The kinds of client: one that makes the handshake of 2025, and one that speaks the newest protocol on offer."""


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
    target: Major | None = None
    clients: tuple[str, ...] = (LEGACY, DEFAULT)
    test_command: list[str] = field(default_factory=list)
    """Empty unless the tests are to be run."""
    test_timeout: float = 900
    packages: list[str] = field(default_factory=list)
    show_secrets: bool = False

    @property
    def wants_server(self) -> bool:
        return not self.test_command or bool(self.command or self.calls or self.call_read_only)
