"""`check`, `fix` and `diff`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from mcp_migrate import migration
from mcp_migrate.cli import app
from mcp_migrate.findings import Severity
from mcp_migrate.output import text
from mcp_migrate.run import Run
from mcp_migrate.settings import ErrorText, Major, Settings
from mcp_migrate.source import BadInput

Paths = Annotated[list[Path] | None, typer.Argument(exists=True, help="Files or folders. Default: this folder.")]
WrittenFor = Annotated[Major | None, typer.Option("--from", help="Which SDK the code is written for.")]
Target = Annotated[Major | None, typer.Option(help="The SDK to end up on. v1 only guards the caps.")]
Force = Annotated[bool, typer.Option("--force", help="Migrate even if another dependency holds mcp below 2.")]
Unsafe = Annotated[bool, typer.Option("--unsafe-fixes", help="Also apply fixes that rest on a guess.")]
KeepErrorText = Annotated[ErrorText, typer.Option(help="Which exceptions' text still reaches the client.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Also show notes.")]


def absolute(paths: list[Path] | None) -> tuple[Path, ...]:
    return tuple(each.resolve() if each.is_dir() else each.parent.resolve() / each.name for each in paths or [Path()])


def finish(run: Run, verbose: bool, fixing: bool) -> None:
    for each in run.diagnostics:
        if verbose or each.severity is not Severity.NOTE:
            typer.echo(text.finding(each))
    typer.echo("\n".join([*text.problems(run), text.summary(run, fixing)]), err=True)
    raise typer.Exit(2 if run.failed else int(any(not (fixing and each.next_step) for each in run.errors)))


def write_changes(run: Run) -> None:
    from mcp_migrate.writing import write

    for outcome in run.outcomes:
        try:
            write(outcome.changes)
        except BadInput as failure:
            outcome.failures.append(failure)
            outcome.changes, outcome.fixed = [], []


@app.command()
def check(paths: Paths = None, written_for: WrittenFor = None, target: Target = None, verbose: Verbose = False) -> None:
    """List what breaks on v2. Writes nothing."""
    finish(Run.of(migration.check, Settings(absolute(paths), written_for, target)), verbose, fixing=False)


@app.command()
def fix(
    paths: Paths = None,
    written_for: WrittenFor = None,
    target: Target = None,
    force: Force = False,
    unsafe_fixes: Unsafe = False,
    keep_error_text: KeepErrorText = ErrorText.DELIBERATE,
    verbose: Verbose = False,
) -> None:
    """Apply the fixes, then list what is left."""
    run = Run.of(migration.fix, Settings(absolute(paths), written_for, target, force, unsafe_fixes, keep_error_text))
    write_changes(run)
    finish(run, verbose, fixing=True)


@app.command()
def diff(
    paths: Paths = None,
    written_for: WrittenFor = None,
    target: Target = None,
    force: Force = False,
    unsafe_fixes: Unsafe = False,
    keep_error_text: KeepErrorText = ErrorText.DELIBERATE,
) -> None:
    """Print the patch that fix would apply."""
    from mcp_migrate.output.patch import patch

    run = Run.of(migration.fix, Settings(absolute(paths), written_for, target, force, unsafe_fixes, keep_error_text))
    sys.stdout.buffer.write(patch(run.changes, Path.cwd()))
    typer.echo("\n".join(text.problems(run)), err=True)
    raise typer.Exit(2 if run.failed else int(bool(run.changes)))
