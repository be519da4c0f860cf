"""The command line. Each module adds its commands to `app`."""

from __future__ import annotations

import importlib.util

import typer

COMMAND_MODULES = ("migrate", "pin", "report", "verify", "explain")

app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, help="Move from v1 of the MCP Python SDK to v2."
)


def main() -> None:
    for name in COMMAND_MODULES:
        if importlib.util.find_spec(f"{__name__}.{name}"):
            importlib.import_module(f"{__name__}.{name}")
    app(prog_name="mcp-migrate")
