"""`report`."""

from __future__ import annotations

import sys
from enum import Enum
from typing import Annotated

import typer

from mcp_migrate.cli.options import Exclude, Ignore, Paths, WrittenFor, examples, split
from mcp_migrate.cli.running import start
from mcp_migrate.output.problems import problems
from mcp_migrate.output.stream import Stream
from mcp_migrate.output.view import View
from mcp_migrate.workspace.settings import Major, Settings, absolute

commands = typer.Typer()


class ReportFormat(str, Enum):
    FULL = "full"
    MARKDOWN = "markdown"
    JSON = "json"


@commands.command(epilog=examples(("report", "this folder"), ("report --output-format markdown", "for a pull request")))
def report(
    paths: Paths = None,
    written_for: WrittenFor = None,
    ignore: Ignore = None,
    exclude: Exclude = None,
    output_format: Annotated[
        ReportFormat, typer.Option("--output-format", help="How the report is written.")
    ] = ReportFormat.FULL,
) -> None:
    """Tell what moving to v2 would take. Writes nothing.

    For each project: its SDK, what it uses, what fix does and leaves, what to check in deployment, and a
    recommendation. Exits with 0, or 2 if the job could not be done.
    """
    from mcp_migrate.report import json_report, markdown, terminal
    from mcp_migrate.report.assessment import assess
    from mcp_migrate.report.rehearsal import rehearse

    # A project that stays on v1 wants to know the same.
    settings = Settings(
        paths=absolute(paths), written_for=written_for, target=Major.V2, ignore=split(ignore), exclude=split(exclude)
    )
    run = start(rehearse, settings)
    assessments = assess(run)
    view, out, err = View(run), Stream(sys.stdout), Stream(sys.stderr)
    if output_format is ReportFormat.JSON:
        out.write(json_report.render(assessments, view).encode())
    elif output_format is ReportFormat.MARKDOWN:
        out.lines(markdown.render(assessments, view))
    else:
        out.lines(terminal.render(assessments, out))
    err.lines(problems(view, err))
    if not assessments and not run.failed:
        err.lines(["Nothing here uses the MCP SDK."])
    raise typer.Exit(2 if run.failed else 0)
