"""The arguments and options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.cli.running import Format, Threshold
from mcp_migrate.workspace.settings import ErrorText, Major


def examples(*pairs: tuple[str, str]) -> str:
    """An epilog of commands, each with what it is for. The `\\b` keeps its lines from being rewrapped."""
    width = max(len(arguments) for arguments, _ in pairs)
    return "\b\nExamples:\n" + "\n".join(
        f"  mcp-migrate {arguments:{width}}  {purpose}" for arguments, purpose in pairs
    )


def complete_rule(incomplete: str) -> list[str]:
    return [rule for rule in knowledge().rules if rule.startswith(incomplete)]


def split(values: list[str] | None) -> tuple[str, ...]:
    """The items of an option that can be repeated and takes commas."""
    return tuple(item.strip() for value in values or () for item in value.split(",") if item.strip())


def _known_rules(values: list[str] | None) -> list[str] | None:
    for pattern in split(values):
        from mcp_migrate.engine.rule_ids import unknown_rule

        if complaint := unknown_rule(pattern, knowledge().rules):
            raise typer.BadParameter(complaint)
    return values


Paths = Annotated[
    list[Path] | None, typer.Argument(exists=True, show_default=False, help="Files or folders. Default: this folder.")
]
WrittenFor = Annotated[
    Major | None, typer.Option("--from", help="Which SDK the code is written for. Default: judged from the code.")
]
Target = Annotated[
    Major | None,
    typer.Option("--target", help="The SDK to end up on. both keeps it running on v1 too; v1 only guards the caps."),
]
Force = Annotated[bool, typer.Option("--force", help="Migrate even if another dependency holds mcp below 2.")]
Unsafe = Annotated[
    bool | None,
    typer.Option("--unsafe-fixes/--no-unsafe-fixes", show_default=False, help="Also apply fixes that rest on a guess."),
]
KeepErrorText = Annotated[
    ErrorText, typer.Option("--keep-error-text", help="Which exceptions' text still reaches the client.")
]
Todo = Annotated[bool, typer.Option("--todo", help="Leave a todo comment at every error that needs a person.")]
Lock = Annotated[
    bool, typer.Option("--lock", help="Also run the commands that refresh lock files. They use the network.")
]
Select = Annotated[
    list[str] | None,
    typer.Option(
        "--select",
        metavar="RULES",
        callback=_known_rules,
        autocompletion=complete_rule,
        help="Only these rules: ids or patterns such as 'camel-*', separated by commas.",
    ),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(
        "--ignore",
        metavar="RULES",
        callback=_known_rules,
        autocompletion=complete_rule,
        help="Neither report nor fix these rules.",
    ),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option("--exclude", metavar="PATTERNS", help="Leave out these files, written as in .gitignore."),
]
OutputFormat = Annotated[Format, typer.Option("--output-format", help="How findings are written to standard output.")]
FailOn = Annotated[Threshold, typer.Option("--fail-on", help="The least severity that gives exit code 1.")]
ExitZero = Annotated[
    bool, typer.Option("--exit-zero", help="Exit with 0 whatever is found. A failed job still gives 2.")
]
Statistics = Annotated[bool, typer.Option("--statistics", help="Count the findings by rule instead of listing them.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Also show notes.")]
