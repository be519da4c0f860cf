"""How a server behaves once it is deployed: limits and defaults."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    History,
    Program,
    Severity,
    argument,
    excludes,
    function_of,
    keyword,
    module_of,
    regex,
    rule,
)

from ..usage.http_transports import STDIO
from ..usage.http_usage import servings, transports_seen
from ..usage.samples import IMPORT, SERVER
from ..usage.servers import constructions
from .http_early import new_protections, old_addresses
from .http_environment import variables_set_in_code, variables_set_in_files

STDIO_SERVER = "mcp.server.stdio.stdio_server"
STDIN = regex(r"\[?(0|sys\.stdin(\.buffer|\.fileno\(\))?)\]?")


@rule(
    "app-built-twice",
    before=SERVER + "public = mcp.streamable_http_app()\nprivate = mcp.streamable_http_app()",
    after="public = private = mcp.streamable_http_app()",
    history=History.SUSPECT,
)
def app_built_twice(program: Program) -> Iterator[Finding]:
    """Each call of `streamable_http_app()` now makes a new session manager, and only the last one gets started."""
    if not program.mentioning("streamable_http_app"):
        return
    seen: dict[object, ast.Attribute] = {}
    for server, serving in servings(program):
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
    before="# requires mcp==1.13.1\n" + SERVER + "app = mcp.streamable_http_app()",
    after='app = mcp.streamable_http_app(transport_security=TransportSecuritySettings(allowed_hosts=["tides.example"]))',
    severity=Severity.NOTE,
    history=History.FROM_V1,
)
def old_http_defaults(program: Program) -> Iterator[Finding]:
    """An HTTP server has protective defaults that early 1.x releases lacked.

    It binds 127.0.0.1 (up to 1.9.0, every interface), checks the Host header (since 1.23), refuses bodies over
    4 MiB (1.29), and drops sessions after 30 idle minutes or beyond 10,000 (1.30).

    For a project that ran an older release, the fix keeps the address. An app that would start to refuse its
    public name is an error, and the other protections that are new to the project are a warning.
    """
    yield from old_addresses(program)
    yield from new_protections(program)


@rule(
    "env-settings",
    before=SERVER + 'os.environ["FASTMCP_PORT"] = "9000"',
    after='mcp.run("sse", port=int(os.environ["PORT"]))',
    severity=Severity.NOTE,
    history=History.FROM_V1,
)
def env_settings(program: Program) -> Iterator[Finding]:
    """`FASTMCP_PORT` and its kin are ignored. They worked up to 1.12.2.

    For a project that ran such a release, `.env` files, Dockerfiles, compose files and scripts are searched too.
    An HTTP setting that they give is an error, and one for logging is a warning.
    """
    yield from variables_set_in_code(program)
    yield from variables_set_in_files(program)


@rule(
    "stdio-descriptors",
    before="import os\n" + SERVER + "def watchdog():\n    os.read(0, 1)",
    after="# Exit when run() returns: it does so when the client closes stdin.",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def stdio_descriptors(program: Program) -> Iterator[Finding]:
    """While a stdio server runs, descriptor 0 is the null device and descriptor 1 goes to stderr."""
    if not constructions(program) and not program.uses_of(STDIO_SERVER):
        return
    for name in ("os.read", "os.fstat", "select.select"):
        for call in program.calls_to(name):
            reads_stdin = call.args and not module_of(call).is_test and STDIN.fullmatch(ast.unparse(call.args[0]))
            if reads_stdin and _may_serve_over_stdio(program):
                yield Finding(
                    call,
                    "While v2 serves over stdio, this sees the null device, not the client.",
                    "Rely on `run()` returning when the client goes away.",
                )


def _may_serve_over_stdio(program: Program) -> bool:
    if program.uses_of(STDIO_SERVER):
        return True
    seen = (transports_seen(program, construction) for construction in constructions(program))
    return any(not transports or STDIO in transports for transports in seen)


@rule(
    "deprecated-sdk",
    before=IMPORT + 'mcp = FastMCP("tides", dependencies=["numpy"])',
    after='mcp = MCPServer("tides")',
    severity=Severity.NOTE,
)
def deprecated_sdk(program: Program) -> Iterator[Finding]:
    """Some arguments still work on v2, with a warning, and are due to go in v3."""
    places: list[tuple[ast.AST, str]] = []
    for call in constructions(program):
        if given := keyword(call, "dependencies"):
            places.append((given, "`dependencies=`"))
    for access in program.attributes("call_fn_with_arg_validation"):
        places.append((access, "`call_fn_with_arg_validation`"))
    for call in program.calls_to("mcp.server.auth.settings.AuthSettings"):
        if not argument(call, "validate_token_resource"):
            places.append((call, "`AuthSettings` without `validate_token_resource`"))
    for place, what in places:
        yield Finding(place, f"{what} is deprecated, and v2 warns about it.", "Change it before v3.")
