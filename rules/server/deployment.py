"""How a server behaves once it is deployed: limits and defaults."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    History,
    Program,
    Severity,
    argument,
    call_of,
    excludes,
    function_of,
    is_load,
    keyword,
    last_name,
    module_of,
    parent,
    rule,
)

from ..usage.early_releases import runs_before
from ..usage.http_usage import SETTINGS, http_servings, servings
from ..usage.samples import IMPORT, SERVER
from ..usage.servers import constructions


@rule(
    "app-built-twice",
    before=SERVER + "public = mcp.streamable_http_app()\nprivate = mcp.streamable_http_app()",
    after="public = private = mcp.streamable_http_app()",
    history=History.SUSPECT,
)
def app_built_twice(program: Program) -> Iterator[Finding]:
    """Each call of `streamable_http_app()` now makes a new session manager, and only the last one gets started."""
    seen: dict[object, ast.Attribute] = {}
    for server, serving in servings(program) if program.mentioning("streamable_http_app") else ():
        access = serving.access
        if access.attr == "streamable_http_app" and serving.certain and serving.call and not module_of(access).is_test:
            first = seen.setdefault((server, function_of(access) or module_of(access)), access)
            if first is not access and not excludes(first, access):
                yield Finding(
                    access,
                    "On v2 this app gets a session manager of its own.",
                    "Build the app once, and mount it twice.",
                )


@rule(
    "old-http-defaults",
    before=SERVER + 'mcp.run("streamable-http")',
    after='mcp.run("streamable-http", max_request_body_size=16 * 1024 * 1024)',
    severity=Severity.NOTE,
)
def old_http_defaults(program: Program) -> Iterator[Finding]:
    """An HTTP server has protective limits that early 1.x releases lacked.

    It binds 127.0.0.1 (1.6 bound every interface), checks the Host header (since 1.23), refuses bodies over
    4 MiB (1.29), and drops sessions after 30 idle minutes or beyond 10,000 (1.30).
    """
    for place in http_servings(program):
        call = call_of(place)
        if call and runs_before(program, place, "1.7") and "host" not in module_of(place).file.text:
            message = "The release that this project requires listened on every interface; v2 listens on 127.0.0.1."
            yield Finding(
                place, message, 'If other machines connect, pass `host="0.0.0.0"`.', severity=Severity.WARNING
            )
        yield Finding(
            place,
            "v2 checks the Host header, refuses bodies over 4 MiB, and expires idle sessions after 30 minutes.",
            "If you ran a release before 1.30, check these against your traffic.",
        )


@rule(
    "env-settings",
    before=SERVER + 'os.environ["FASTMCP_PORT"] = "9000"',
    after='mcp.run("sse", port=int(os.environ["PORT"]))',
    severity=Severity.NOTE,
    history=History.FROM_V1,
)
def env_settings(program: Program) -> Iterator[Finding]:
    """`FASTMCP_PORT` and its kin are ignored. They worked up to 1.12.2.

    It is a warning for a project whose requirement admits only those releases.
    """
    for text in (each for name in SETTINGS for each in program.strings(f"FASTMCP_{name.upper()}")):
        holder = parent(text)
        if (isinstance(holder, ast.Subscript) and not is_load(holder)) or last_name(
            getattr(holder, "func", None)
        ) == "setdefault":
            severity = Severity.WARNING if runs_before(program, text, "1.12.3") else None
            yield Finding(
                text,
                "v2 does not read `FASTMCP_*` variables.",
                "Read them yourself, and pass them to `run()`.",
                severity=severity,
            )


@rule(
    "stdio-descriptors",
    before="import os\n" + SERVER + "def watchdog():\n    os.read(0, 1)",
    after="# Exit when run() returns: it does so when the client closes stdin.",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def stdio_descriptors(program: Program) -> Iterator[Finding]:
    """While a stdio server runs, descriptor 0 is the null device and descriptor 1 goes to stderr."""
    serves = constructions(program) or program.uses_of("mcp.server.stdio.stdio_server")
    watchers = (
        ("os.read", "os.fstat", "select.select")
        if serves and (program.mentioning("stdin") or program.mentioning("os"))
        else ()
    )
    for call in (
        each for name in watchers if program.mentioning(name.partition(".")[0]) for each in program.calls_to(name)
    ):
        if (
            call.args
            and not module_of(call).is_test
            and re.fullmatch(r"\[?(0|sys\.stdin(\.buffer|\.fileno\(\))?)\]?", ast.unparse(call.args[0]))
        ):
            yield Finding(
                call,
                "While v2 serves over stdio, this sees the null device, not the client.",
                "Rely on `run()` returning when the client goes away.",
            )


@rule(
    "deprecated-sdk",
    before=IMPORT + 'mcp = FastMCP("tides", dependencies=["numpy"])',
    after='mcp = MCPServer("tides")',
    severity=Severity.NOTE,
)
def deprecated_sdk(program: Program) -> Iterator[Finding]:
    """Some arguments still work on v2, with a warning, and are due to go in v3."""
    places: list[tuple[ast.AST | None, str]] = [
        (keyword(call, "dependencies"), "`dependencies=`") for call in constructions(program)
    ]
    places += [(each, "`call_fn_with_arg_validation`") for each in program.attributes("call_fn_with_arg_validation")]
    settings = program.calls_to("mcp.server.auth.settings.AuthSettings")
    places += [
        (call, "`AuthSettings` without `validate_token_resource`")
        for call in settings
        if not argument(call, "validate_token_resource")
    ]
    for place, what in places:
        if place:
            yield Finding(place, f"{what} is deprecated, and v2 warns about it.", "Change it before v3.")
