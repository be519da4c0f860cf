"""Running a job for a command, and ending it with output and an exit code."""

from __future__ import annotations

import sys
from enum import Enum
from typing import NamedTuple, NoReturn

import typer

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.engine.run import Job, Run
from mcp_migrate.output import text
from mcp_migrate.output.places import place_of
from mcp_migrate.output.problems import complaint, problems
from mcp_migrate.output.progress import progress_bar
from mcp_migrate.output.stream import Stream
from mcp_migrate.output.summary import Summary
from mcp_migrate.output.view import View
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.settings import Settings


class Format(str, Enum):
    FULL = "full"
    CONCISE = "concise"
    JSON = "json"
    GITHUB = "github"
    GITLAB = "gitlab"
    SARIF = "sarif"


class Threshold(str, Enum):
    ERROR = "error"
    WARNING = "warning"


class Display(NamedTuple):
    format: Format = Format.FULL
    fail_on: Threshold = Threshold.ERROR
    exit_zero: bool = False
    statistics: bool = False
    verbose: bool = False

    @property
    def is_for_people(self) -> bool:
        return self.format in (Format.FULL, Format.CONCISE)


PLAIN = Display()


def start(job: Job, settings: Settings, display: Display = PLAIN) -> Run:
    if display.statistics and not display.is_for_people:
        raise typer.BadParameter(
            f"it cannot be combined with the format {display.format.value}.", param_hint="--statistics"
        )
    with progress_bar() as progress:
        return Run.of(job, knowledge(), settings._replace(with_edits=display.format is Format.JSON), progress)


def finish(summary: Summary, display: Display) -> NoReturn:
    view, out, err = summary.view, Stream(sys.stdout), Stream(sys.stderr)
    if not display.is_for_people:
        out.write(_rendered(view, display.format).encode())
    elif display.statistics:
        out.lines(text.statistics(view, out))
    elif display.format is Format.FULL:
        out.lines(text.full(view, out))
    else:
        out.lines(text.concise(view, out))
    err.lines([*problems(view, err), *summary.lines(err)])
    sys.exit(_exit_code(view, display))


def _exit_code(view: View, display: Display) -> int:
    if view.run.failed:
        return 2
    if display.exit_zero:
        return 0
    if view.errors or view.is_unfinished:
        return 1
    return 1 if view.warnings and display.fail_on is Threshold.WARNING else 0


def _rendered(view: View, format: Format) -> str:
    from mcp_migrate.output import github, gitlab, json_format, sarif

    renderers = {
        Format.JSON: json_format.render,
        Format.GITHUB: github.render,
        Format.GITLAB: gitlab.render,
        Format.SARIF: sarif.render,
    }
    return renderers[format](view)


def refuse(error: Exception) -> NoReturn:
    """End a run that could not go on."""
    if isinstance(error, BadInput):
        message = f"{place_of(error)}: {error.cause}"
    elif isinstance(error, OSError):
        message = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    else:
        message = f"This is a bug in mcp-migrate: {error!r}. Set MCP_MIGRATE_DEBUG=1 for the traceback."
    err = Stream(sys.stderr)
    err.lines([complaint(message, err)])
    sys.exit(2)
