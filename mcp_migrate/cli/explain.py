"""`explain`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.cli.options import complete_rule, examples

commands = typer.Typer()


@commands.command(epilog=examples(("explain", "all rules"), ("explain ctor-transport", "one of them")))
def explain(
    rule: Annotated[
        str | None,
        typer.Argument(
            autocompletion=complete_rule, show_default=False, help="A rule id. Without one, all rules are listed."
        ),
    ] = None,
) -> None:
    """Show what a rule finds, with code before and after."""
    from mcp_migrate.engine.rule_ids import names_rule, unknown_rule
    from mcp_migrate.output import rule_docs
    from mcp_migrate.output.stream import Stream

    out = Stream(sys.stdout)
    if rule is None:
        out.lines(rule_docs.index(knowledge().rules, out))
        return
    if complaint := unknown_rule(rule, knowledge().rules):
        raise typer.BadParameter(complaint, param_hint="RULE")
    named = (known for known in knowledge().rules.values() if names_rule([rule], known.id))
    out.lines(["\n\n".join("\n".join(rule_docs.as_text(known, out)) for known in named)])
