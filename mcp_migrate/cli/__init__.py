"""The command line. Each module adds its commands to `app`."""

from __future__ import annotations

import gc
import importlib
import os
import sys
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


def main() -> None:
    # Start-up makes many objects and frees none, and at exit the system frees them faster than the collector.
    gc.disable()
    for name in "stdout", "stderr":
        if not getattr(sys, name):  # Closed by the caller, as with `>&-`.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    try:
        _load_commands(sys.argv[1] if len(sys.argv) > 1 else "")
        app(prog_name="mcp-migrate")
    except Exception as error:
        if os.environ.get("MCP_MIGRATE_DEBUG"):
            raise
        from mcp_migrate.cli.running import refuse

        refuse(error)
    finally:
        gc.freeze()


def _load_commands(first_argument: str) -> None:
    """Only the one that runs. Help and completion need them all."""
    for name in [MODULE_OF[first_argument]] if first_argument in MODULE_OF else MODULE_OF.values():
        importlib.import_module(f"{__name__}.{name}")
    # typer builds the parser of every command that is registered, on each start.
    running = [each for each in app.registered_commands if each.callback and each.callback.__name__ == first_argument]
    app.registered_commands = running or app.registered_commands
