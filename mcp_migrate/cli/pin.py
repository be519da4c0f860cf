"""`pin`."""

from __future__ import annotations

import typer

from mcp_migrate.cli.options import Exclude, OutputFormat, Paths, WrittenFor, examples, split
from mcp_migrate.cli.running import Display, Format
from mcp_migrate.workspace.settings import Major, Settings, absolute

commands = typer.Typer()


@commands.command(epilog=examples(("pin", "this folder"), ("diff --target v1", "preview it")))
def pin(
    paths: Paths = None,
    written_for: WrittenFor = None,
    exclude: Exclude = None,
    output_format: OutputFormat = Format.FULL,
) -> None:
    """Stay on v1 for now: cap every requirement below 2. Touches no code.

    It records the choice in pyproject.toml, so that check guards only the caps. Exits with 0 once all is capped, 1 if
    something is not, and 2 if the job could not be done.
    """
    from mcp_migrate.cli.fixing import fix_in_place

    settings = Settings(paths=absolute(paths), written_for=written_for, target=Major.V1, exclude=split(exclude))
    fix_in_place(settings, Display(format=output_format))
