"""`explain`."""

from __future__ import annotations

from typing import Annotated

import typer

from mcp_migrate.cli import app


@app.command()
def explain(
    rule: Annotated[str | None, typer.Argument(help="A rule id. Without one, all rules are listed.")] = None,
) -> None:
    """Show what a rule finds, with code before and after."""
    from mcp_migrate.registry import all_rules

    rules = all_rules()
    if rule is None:
        typer.echo("\n".join(f"{each.id:28} {each.severity.value:8} {each.summary}" for each in rules.values()))
    elif found := rules.get(rule):
        typer.echo(f"{found.explanation}\n\nBefore:\n{found.before}\n\nAfter:\n{found.after}")
    else:
        typer.echo(f"There is no rule {rule}.", err=True)
        raise typer.Exit(2)
