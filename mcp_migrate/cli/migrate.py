"""`check`, `fix` and `diff`."""

from __future__ import annotations

import sys
from pathlib import Path

import typer

from mcp_migrate.cli import running
from mcp_migrate.cli.options import (
    Exclude,
    ExitZero,
    FailOn,
    Force,
    Ignore,
    KeepErrorText,
    OutputFormat,
    Paths,
    Select,
    Statistics,
    Target,
    Todo,
    Unsafe,
    Verbose,
    WrittenFor,
    examples,
    split,
)
from mcp_migrate.cli.running import Display, Format, Threshold, start
from mcp_migrate.engine import migration
from mcp_migrate.output.places import shown
from mcp_migrate.output.problems import problems
from mcp_migrate.output.result import Result
from mcp_migrate.output.stream import Stream
from mcp_migrate.output.summary import summary
from mcp_migrate.workspace.settings import ErrorText, Settings, absolute

commands = typer.Typer()


@commands.command(
    epilog=examples(
        ("check", "this folder"),
        ("check src --statistics", "counts by rule"),
        ("check --output-format github", "annotate a pull request"),
    )
)
def check(
    paths: Paths = None,
    written_for: WrittenFor = None,
    target: Target = None,
    select: Select = None,
    ignore: Ignore = None,
    exclude: Exclude = None,
    output_format: OutputFormat = Format.FULL,
    statistics: Statistics = False,
    fail_on: FailOn = Threshold.ERROR,
    exit_zero: ExitZero = False,
    verbose: Verbose = False,
) -> None:
    """List what breaks on v2. Writes nothing.

    Exits with 0 if there are no errors, 1 if there are, and 2 if the job could not be done.
    """
    settings = Settings(
        absolute(paths), written_for, target, select=split(select), ignore=split(ignore), exclude=split(exclude)
    )
    display = Display(output_format, fail_on, exit_zero, statistics)
    running.check(settings, verbose, display)


@commands.command(
    epilog=examples(
        ("fix", "migrate this folder"),
        ("fix --todo", "and mark what is left in the code"),
        ("fix --exclude vendor/", "leave a folder out"),
    )
)
def fix(
    paths: Paths = None,
    written_for: WrittenFor = None,
    target: Target = None,
    force: Force = False,
    unsafe_fixes: Unsafe = None,
    keep_error_text: KeepErrorText = ErrorText.DELIBERATE,
    todo: Todo = False,
    select: Select = None,
    ignore: Ignore = None,
    exclude: Exclude = None,
    output_format: OutputFormat = Format.FULL,
    statistics: Statistics = False,
    fail_on: FailOn = Threshold.ERROR,
    exit_zero: ExitZero = False,
    verbose: Verbose = False,
) -> None:
    """Apply the fixes, then list what is left.

    Files are changed in place, so commit first. Exits with 0 if no error is left, 1 if some are, and 2 if the job
    could not be done.
    """
    choices = force, unsafe_fixes, keep_error_text, split(select), split(ignore), split(exclude), todo
    display = Display(output_format, fail_on, exit_zero, statistics)
    running.fix(Settings(absolute(paths), written_for, target, *choices), verbose, display)


@commands.command(epilog=examples(("diff", "read it"), ("diff > v2.patch", "keep it for `git apply`")))
def diff(
    paths: Paths = None,
    written_for: WrittenFor = None,
    target: Target = None,
    force: Force = False,
    unsafe_fixes: Unsafe = None,
    keep_error_text: KeepErrorText = ErrorText.DELIBERATE,
    todo: Todo = False,
    select: Select = None,
    ignore: Ignore = None,
    exclude: Exclude = None,
    exit_zero: ExitZero = False,
) -> None:
    """Print the patch that fix would apply.

    Exits with 0 if it is empty, 1 if it is not, and 2 if the job could not be done.
    """
    from mcp_migrate.output.patch import base_for, for_reading, patch

    choices = force, unsafe_fixes, keep_error_text, split(select), split(ignore), split(exclude), todo
    run = start(migration.fix, Settings(absolute(paths), written_for, target, *choices))
    result, out, err = Result(run, fixing=True), Stream(sys.stdout), Stream(sys.stderr)
    data = patch(run.changes, base := base_for(run.changes))
    if sys.stdout.isatty():
        out.lines(for_reading(data, out))
    else:
        out.write(data)
    elsewhere = [err.prose(f"Its paths start at {shown(base)}.")] * (base != Path.cwd())
    opening, *rest = summary(result, err, previewing=True)
    err.lines([*problems(result, err), opening, *elsewhere, *rest])
    raise typer.Exit(2 if run.failed else int(bool(run.changes) and not exit_zero))
