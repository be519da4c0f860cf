"""Running a job for a command, and ending it with output and an exit code."""

from __future__ import annotations

import sys
from enum import Enum
from typing import NamedTuple, NoReturn

import typer

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.engine import migration
from mcp_migrate.engine.run import Job, Run
from mcp_migrate.output import text
from mcp_migrate.output.places import place_of
from mcp_migrate.output.problems import complaint, problems
from mcp_migrate.output.progress import progress_bar
from mcp_migrate.output.result import Result
from mcp_migrate.output.stream import Stream
from mcp_migrate.output.summary import summary
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.discovery import Interrupted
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

    @property
    def is_for_people(self) -> bool:
        return self.format in (Format.FULL, Format.CONCISE)


PLAIN = Display()


def check(settings: Settings, verbose: bool = False, display: Display = PLAIN) -> NoReturn:
    _finish(start(migration.check, settings, display), verbose, fixing=False, display=display)


def fix(settings: Settings, verbose: bool = False, display: Display = PLAIN) -> NoReturn:
    _finish(_fixed(settings, display), verbose, fixing=True, display=display)


def start(job: Job, settings: Settings, display: Display = PLAIN) -> Run:
    if display.statistics and not display.is_for_people:
        raise typer.BadParameter(
            f"it cannot be combined with the format {display.format.value}.", param_hint="--statistics"
        )
    with progress_bar() as progress:
        return Run.of(job, knowledge(), settings._replace(with_edits=display.format is Format.JSON), progress)


def _fixed(settings: Settings, display: Display) -> Run:
    from mcp_migrate.engine.writing import resume, write

    run = start(migration.fix, settings, display)
    if interrupted := [each.path for each in run.problems if isinstance(each, Interrupted)]:
        for folder in interrupted:
            resume(folder)
        run = start(migration.fix, settings, display)
    for outcome in run.outcomes:
        try:
            write(outcome.changes)
        except BadInput as failure:
            outcome.failures.append(failure)
            outcome.changes, outcome.fixed, outcome.diagnostics = [], [], outcome.found
    return run


def _finish(run: Run, verbose: bool, fixing: bool, display: Display) -> NoReturn:
    result, out, err = Result(run, verbose, fixing), Stream(sys.stdout), Stream(sys.stderr)
    if not display.is_for_people:
        out.write(_rendered(result, display.format).encode())
    else:
        lines = text.statistics if display.statistics else text.full if display.format is Format.FULL else text.concise
        out.lines(lines(result, out))
    err.lines([*problems(result, err), *summary(result, err)])
    failing = result.errors or (display.fail_on is Threshold.WARNING and result.warnings)
    sys.exit(2 if run.failed else int(bool(failing) and not display.exit_zero))


def _rendered(result: Result, format: Format) -> str:
    from mcp_migrate.output import github, gitlab, json_format, sarif

    renderers = {
        Format.JSON: json_format.render,
        Format.GITHUB: github.render,
        Format.GITLAB: gitlab.render,
        Format.SARIF: sarif.render,
    }
    return renderers[format](result)


def refuse(error: Exception) -> NoReturn:
    """End a run that could not go on."""
    if isinstance(error, BadInput):
        message = f"{place_of(error)}: {error.cause}"
    elif isinstance(error, OSError):
        message = ": ".join(str(each) for each in (error.filename, error.strerror or error) if each)
    else:
        message = f"This is a bug in mcp-migrate: {error!r}. Set MCP_MIGRATE_DEBUG=1 for the traceback."
    err = Stream(sys.stderr)
    err.lines([complaint(message, err)])
    sys.exit(2)
