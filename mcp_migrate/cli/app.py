"""The parser of the command line."""

from __future__ import annotations

import sys
from typing import Annotated

import typer
from typer.models import CommandInfo

from mcp_migrate import __version__
from mcp_migrate.cli import migrate
from mcp_migrate.cli.options import examples


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"mcp-migrate {__version__}")
        raise typer.Exit


def root(
    version: Annotated[
        bool, typer.Option("--version", "-V", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Move a project from v1 of the MCP Python SDK to v2, with the same behaviour."""


def parse_and_run() -> None:
    # typer builds the parser of every command that is registered, on each start. Only help needs them all.
    named = _named(migrate.commands.registered_commands) or _named(_all_commands())
    app = typer.Typer(
        callback=root,
        add_completion=not named,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        epilog=examples(
            ("report", "what moving would take"),
            ("diff", "preview the edits"),
            ("fix", "make them, and list what is left"),
            ("pin", "or stay on v1 for now"),
        ),
    )
    app.registered_commands = named or _all_commands()
    app(prog_name="mcp-migrate")


def _named(commands: list[CommandInfo]) -> list[CommandInfo]:
    return [command for command in commands if command.callback and [command.callback.__name__] == sys.argv[1:2]]


def _all_commands() -> list[CommandInfo]:
    from mcp_migrate.cli import explain, pin, report, verify

    modules = (migrate, report, pin, verify, explain)
    return [command for module in modules for command in module.commands.registered_commands]
