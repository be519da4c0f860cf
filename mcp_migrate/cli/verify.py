"""`verify`."""

from __future__ import annotations

import gc
import re
import shlex
import sys
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.cli.options import KeepErrorText, examples
from mcp_migrate.workspace.settings import ErrorText, Major, absolute

EXIT_CODES = {"same": 0, "differs": 1, "failed": 2}
NEEDS_EXTRA = (
    "`verify` needs uv and v2 of mcp, which come with this tool's `verify` extra. In a clone of this tool, run "
    "`pip install '.[verify]'`, or install `'mcp-sdk-migrate[verify] @ git+URL'` with the URL of its repository. "
    "Keep it out of your project's own environment, where it would upgrade mcp."
)

PYTEST = "python -m pytest"

commands = typer.Typer()


class Format(str, Enum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


class Clients(str, Enum):
    BOTH = "both"
    LEGACY = "legacy"
    DEFAULT = "default"


class WithServerCommand(TyperCommand):
    """Keeps what follows `--` apart, which the parser would take for PATH."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@commands.command(
    cls=WithServerCommand,
    epilog=examples(
        ("verify", "compare what the servers list"),
        ("verify --calls calls.json", "and what these calls return"),
        ("verify --tests", "compare the project's own tests"),
        ("verify --base main -- python app.py", "name the old side and the command"),
    ),
)
def verify(
    context: typer.Context,
    path: Annotated[
        Path, typer.Argument(exists=True, show_default=False, help="A project or a script. Default: this folder.")
    ] = Path(),
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="The old side. Default: the newest first-parent commit that is v1."),
    ] = None,
    calls: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Make the calls in this JSON file: each 4 times, on both sides with both kinds of client.",
        ),
    ] = None,
    call_read_only: Annotated[
        bool, typer.Option("--call-read-only", help="Call the tools marked readOnlyHint, with made-up arguments.")
    ] = False,
    client: Annotated[
        Clients, typer.Option(help="legacy makes the handshake of 2025; default speaks 2026-07-28 where it can.")
    ] = Clients.BOTH,
    tests: Annotated[
        bool, typer.Option("--tests", help="Run the project's tests on both sides. Needs no server.")
    ] = False,
    test_command: Annotated[
        str | None, typer.Option(metavar="COMMAND", help=f"Run the tests with this instead of `{PYTEST}`.")
    ] = None,
    target: Annotated[
        Major | None, typer.Option(help="With both, the new side runs on v1 too. Default: the project's own.")
    ] = None,
    ignore_text: Annotated[
        list[str] | None, typer.Option(metavar="REGEX", help="Text that may differ, such as a time. Can be repeated.")
    ] = None,
    http_path: Annotated[
        str | None, typer.Option(metavar="PATH", help="Where the HTTP endpoint is. Default: read from the code.")
    ] = None,
    header: Annotated[
        list[str] | None, typer.Option(metavar="'NAME: VALUE'", help="Send this with HTTP requests. Can be repeated.")
    ] = None,
    extra: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Install this extra of the project. Can be repeated.")
    ] = None,
    packages: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="REQUIREMENT", help="Install this package too. Can be repeated."),
    ] = None,
    python: Annotated[
        str | None, typer.Option(metavar="VERSION", help="An installed Python, by version or path, for both sides.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, help="For a server to start, and for each answer or test.")
    ] = 30,
    install_timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, help="For each step of installing a side.")
    ] = 300,
    test_timeout: Annotated[float, typer.Option(metavar="SECONDS", min=0.1, help="For each run of the tests.")] = 900,
    show_secrets: Annotated[
        bool, typer.Option("--show-secrets", help="Hide nothing. Do not publish that report.")
    ] = False,
    keep_error_text: KeepErrorText = ErrorText.DELIBERATE,
    output_format: Annotated[Format, typer.Option(help="How the report is written.")] = Format.TEXT,
) -> None:
    """Run the server or the tests before and after, and compare.

    The old side comes from git and the new side from the working tree. If that is still v1, the new side is a migrated
    copy. Both run from temporary copies, and no tool is called unless you ask. Exits with 0 if they do the same, 1
    if they differ, and 2 if the job could not be done.
    """
    if target is Major.V1:
        raise typer.BadParameter("the new side must run on v2.", param_hint="--target")
    if not _has_extra():
        _stop(NEEDS_EXTRA)
    gc.enable()
    from mcp_migrate.output.stream import Stream

    out, err = Stream(sys.stdout), Stream(sys.stderr)

    def say(step: str) -> None:
        err.lines([err.prose(step, style="dim")])

    say("Reading the project")
    from mcp_migrate.verify import formats, markdown, verification
    from mcp_migrate.verify.options import DEFAULT, LEGACY, CannotVerify, Options

    options = Options(
        path=absolute([path])[0],
        command=context.meta["command"],
        base=base,
        calls=calls and calls.absolute(),
        call_read_only=call_read_only,
        ignore_text=[*map(_pattern, ignore_text or ())],
        http_path=http_path and "/" + http_path.lstrip("/"),
        headers=dict(map(_header, header or ())),
        extras=extra or [],
        python=python,
        timeout=timeout,
        install_timeout=install_timeout,
        keep_error_text=keep_error_text,
        target=target,
        clients=(LEGACY, DEFAULT) if client is Clients.BOTH else (client.value,),
        test_command=_test_command(test_command, tests),
        test_timeout=test_timeout,
        packages=packages or [],
        show_secrets=show_secrets,
    )
    try:
        report = verification.verify(knowledge(), options, say)
    except CannotVerify as error:
        _stop(str(error))
    if output_format is Format.JSON:
        out.write(formats.as_json(report).encode())
    else:
        out.lines(markdown.as_markdown(report) if output_format is Format.MARKDOWN else formats.as_text(report, out))
    raise typer.Exit(EXIT_CODES[report.verdict.value])


def _has_extra() -> bool:
    import importlib.metadata

    from packaging.version import Version

    try:
        return bool(importlib.metadata.version("uv")) and Version(importlib.metadata.version("mcp")).release >= (2, 3)
    except importlib.metadata.PackageNotFoundError:
        return False


def _test_command(given: str | None, tests: bool) -> list[str]:
    if given is None:
        return PYTEST.split() if tests else []
    try:
        words = shlex.split(given)
    except ValueError as error:
        raise typer.BadParameter(f"{error}.", param_hint="--test-command") from error
    if not words:
        raise typer.BadParameter("it is empty.", param_hint="--test-command")
    return words


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise typer.BadParameter(
            f"{text!r} is not a regular expression: {error}.", param_hint="--ignore-text"
        ) from error


def _header(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"([\w-]+): *([ -~]*?) *", text, re.ASCII)):
        raise typer.BadParameter("write it as 'NAME: VALUE', in ASCII.", param_hint="--header")
    return match[1], match[2]


def _stop(message: str) -> NoReturn:
    from mcp_migrate.output.problems import complaint
    from mcp_migrate.output.stream import Stream

    err = Stream(sys.stderr)
    err.lines([complaint(message, err)])
    raise typer.Exit(2)
