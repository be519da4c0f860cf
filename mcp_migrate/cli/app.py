"""The parser of the command line. Each module of this package adds its commands to `app`."""

from __future__ import annotations

import importlib
from typing import Annotated

import typer

from mcp_migrate import __version__

MODULE_OF = {
    "check": "migrate",
    "fix": "migrate",
    "diff": "migrate",
    "report": "report",
    "pin": "pin",
    "verify": "verify",
    "explain": "explain",
}


def examples(*pairs: tuple[str, str]) -> str:
    """An epilog of commands, each with what it is for. The `\\b` keeps its lines from being rewrapped."""
    width = max(len(arguments) for arguments, _ in pairs)
    return "\b\nExamples:\n" + "\n".join(
        f"  mcp-migrate {arguments:{width}}  {purpose}" for arguments, purpose in pairs
    )


app = typer.Typer(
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


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"mcp-migrate {__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", "-V", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Move a project from v1 of the MCP Python SDK to v2, with the same behaviour."""


def parse_and_run(first_argument: str) -> None:
    """Only the command that runs is loaded. Help and completion need them all."""
    for name in [MODULE_OF[first_argument]] if first_argument in MODULE_OF else MODULE_OF.values():
        importlib.import_module(f"{__package__}.{name}")
    # typer builds the parser of every command that is registered, on each start.
    running = [each for each in app.registered_commands if each.callback and each.callback.__name__ == first_argument]
    app.registered_commands = running or app.registered_commands
    app(prog_name="mcp-migrate")
