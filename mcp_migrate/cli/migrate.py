"""`check`, `fix` and `diff`."""

from __future__ import annotations

import sys

import typer

from mcp_migrate.cli.options import (
    Exclude,
    ExitZero,
    FailOn,
    Force,
    Ignore,
    KeepErrorText,
    Lock,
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
from mcp_migrate.cli.running import Display, Format, Threshold, finish, start
from mcp_migrate.engine import migration
from mcp_migrate.output.problems import problems
from mcp_migrate.output.stream import Stream
from mcp_migrate.output.summary import Summary
from mcp_migrate.output.view import View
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
        paths=absolute(paths),
        written_for=written_for,
        target=target,
        select=split(select),
        ignore=split(ignore),
        exclude=split(exclude),
    )
    display = Display(
        format=output_format, fail_on=fail_on, exit_zero=exit_zero, statistics=statistics, verbose=verbose
    )
    run = start(migration.check, settings, display)
    finish(Summary(View(run, verbose=verbose)), display)


@commands.command(
    epilog=examples(
        ("fix", "migrate this folder"),
        ("fix --lock", "and refresh its lock files"),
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
    lock: Lock = False,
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
    from mcp_migrate.cli.fixing import fix_in_place

    settings = Settings(
        paths=absolute(paths),
        written_for=written_for,
        target=target,
        force=force,
        unsafe_fixes=unsafe_fixes,
        keep_error_text=keep_error_text,
        todo=todo,
        select=split(select),
        ignore=split(ignore),
        exclude=split(exclude),
    )
    display = Display(
        format=output_format, fail_on=fail_on, exit_zero=exit_zero, statistics=statistics, verbose=verbose
    )
    fix_in_place(settings, display, lock=lock)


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
    from mcp_migrate.output.fix_summary import DiffSummary
    from mcp_migrate.output.patch import base_for, for_reading, patch

    settings = Settings(
        paths=absolute(paths),
        written_for=written_for,
        target=target,
        force=force,
        unsafe_fixes=unsafe_fixes,
        keep_error_text=keep_error_text,
        todo=todo,
        select=split(select),
        ignore=split(ignore),
        exclude=split(exclude),
    )
    run = start(migration.fix, settings)
    view, out, err = View(run, fixing=True), Stream(sys.stdout), Stream(sys.stderr)
    base = base_for(run.changes)
    data = patch(run.changes, base)
    if sys.stdout.isatty():
        out.lines(for_reading(data, out))
    else:
        out.write(data)
    err.lines([*problems(view, err), *DiffSummary(view, base).lines(err)])
    if run.failed:
        raise typer.Exit(2)
    raise typer.Exit(1 if run.changes and not exit_zero else 0)
