"""The commands that we suggest."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic
from mcp_migrate.output.places import shown
from mcp_migrate.text.patterns import regex
from mcp_migrate.workspace.settings import ErrorText, Settings

PLAIN_ON_WINDOWS = regex(r"[\w./:\\-]+")


def for_shell(words: list[str]) -> str:
    if sys.platform != "win32":
        return shlex.join(words)
    # Double quotes are the only ones that both cmd and PowerShell know.
    quoted = [word if PLAIN_ON_WINDOWS.fullmatch(word) else '"' + word.replace('"', '""') + '"' for word in words]
    return " ".join(quoted)


def requoted(command: str) -> str:
    """A command that is quoted for a POSIX shell, as the user's shell takes it."""
    return for_shell(shlex.split(command))


def command_line(name: str, settings: Settings, *flags: str) -> str:
    """With the paths and options of this run, so that it does what was just shown."""
    words = ["mcp-migrate", name]
    if settings.paths != (Path.cwd(),):
        for path in map(shown, settings.paths):
            words.append(f"./{path}" if path.startswith("-") else path)
    if name == "pin":  # It takes none of these.
        settings = settings._replace(target=None, select=(), ignore=())
    words += _selection_flags(settings)
    if name in ("fix", "diff"):
        words += _fix_flags(settings)
    return for_shell([*words, *flags])


def yield_to_both(blockers: list[Diagnostic]) -> bool:
    """Whether each of them offers the target `both` as a way past it."""
    return bool(blockers) and all("--target both" in blocker.advice for blocker in blockers)


def _selection_flags(settings: Settings) -> list[str]:
    flags = []
    if settings.written_for:
        flags += ["--from", settings.written_for.value]
    if settings.target:
        flags += ["--target", settings.target.value]
    if settings.select:
        flags += ["--select", ",".join(settings.select)]
    if settings.ignore:
        flags += ["--ignore", ",".join(settings.ignore)]
    for pattern in settings.exclude:
        flags += ["--exclude", pattern]
    return flags


def _fix_flags(settings: Settings) -> list[str]:
    flags = []
    if settings.unsafe_fixes is not None:
        flags.append("--unsafe-fixes" if settings.unsafe_fixes else "--no-unsafe-fixes")
    if settings.force:
        flags.append("--force")
    if settings.todo:
        flags.append("--todo")
    if settings.keep_error_text is ErrorText.ALL:
        flags += ["--keep-error-text", "all"]
    return flags
