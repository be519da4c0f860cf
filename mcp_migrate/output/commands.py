"""The commands that we suggest."""

from __future__ import annotations

import shlex
from pathlib import Path

from mcp_migrate.output.places import shown
from mcp_migrate.workspace.settings import ErrorText, Settings


def command_line(name: str, settings: Settings, *flags: str) -> str:
    """With the paths and options of this run, so that it does what was just shown."""
    paths = [shown(each) for each in settings.paths] if settings.paths != (Path.cwd(),) else []
    words = [f"./{each}" if each.startswith("-") else each for each in paths]
    if name != "pin":
        words += ["--from", settings.written_for.value] if settings.written_for else []
        words += ["--target", settings.target.value] if settings.target else []
        words += ["--select", ",".join(settings.select)] if settings.select else []
        words += ["--ignore", ",".join(settings.ignore)] if settings.ignore else []
        words += [word for each in settings.exclude for word in ("--exclude", each)]
    if name in ("fix", "diff"):
        words += {True: ["--unsafe-fixes"], False: ["--no-unsafe-fixes"], None: []}[settings.unsafe_fixes]
        words += ["--force"] * settings.force + ["--todo"] * settings.todo
        words += ["--keep-error-text", "all"] * (settings.keep_error_text is ErrorText.ALL)
    return shlex.join(["mcp-migrate", name, *words, *flags])
