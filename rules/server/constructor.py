"""The high-level server's constructor: its positional parameters and its defaults changed."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Finding,
    History,
    Program,
    Replace,
    Severity,
    argument,
    copy,
    is_none,
    module_of,
    positionals,
    rule,
)

from .. import sdk
from ..usage.arguments import beyond_the_name, may_be_none, positionals_to_keywords
from ..usage.mappings import unpacked_keywords
from ..usage.samples import IMPORT
from ..usage.servers import constructions
from .version import DUNDER, passing_version, unversioned, version_at


@rule(
    "ctor-positional",
    before=IMPORT + 'mcp = FastMCP("tides", "Tide tables.")',
    after='mcp = MCPServer("tides", instructions="Tide tables.")',
    history=History.SUSPECT,
    on_both="same",
)
def ctor_positional(program: Program) -> Iterator[Finding]:
    """The second positional argument of the server is now its title, not its instructions.

    Nothing raises: the model just never gets the instructions.
    """
    for call in constructions(program):
        if second := beyond_the_name(call):
            yield Finding(
                second,
                "On v2 this argument becomes the server's `title`, and the instructions are lost.",
                "Pass it, and those after it, by keyword.",
                positionals_to_keywords(call, sdk.SERVER, keep=1),
            )


@rule(
    "default-name",
    before=IMPORT + "mcp = FastMCP()",
    after='mcp = MCPServer("FastMCP")',
    history=History.FROM_V1,
    on_both="moot",
)
def default_name(program: Program) -> Iterator[Finding]:
    """A server without a name was called `FastMCP`, and is now called `mcp-server`.

    A server in a test stays without one, unless a test expects that name.
    """
    message, advice = (
        "On v2 a server without a name tells clients it is `mcp-server`.",
        'Pass "FastMCP", or a real name.',
    )
    is_tested = any(module_of(text).is_test for text in program.strings("FastMCP"))
    for call in constructions(program):
        if module_of(call).is_test and not is_tested:
            continue
        name = argument(call, "name", 0)
        if name and may_be_none(program, name):
            named = '"FastMCP"' if is_none(name) else f'{copy(name)} or "FastMCP"'
            yield Finding(name, message, advice, [Replace(name, named)])
        if name or positionals(call) or unpacked_keywords(program, call).keys() & {"name", None}:
            continue
        first = call.keywords[0] if call.keywords else None
        yield Finding(call, message, advice, [AddItem(call, '"FastMCP"', before=first)])


@rule(
    "default-version",
    before=IMPORT + '__version__ = "1.4.0"\nmcp = FastMCP("tides")',
    after='mcp = MCPServer("tides", version=__version__)',
    severity=Severity.NOTE,
    on_both="keywords",
)
def default_version(program: Program) -> Iterator[Finding]:
    """A server without a version reported the SDK's, and now reports an empty one, which some clients refuse.

    The fix passes the `__version__` that the server's module has. With `--unsafe-fixes` it also imports that of
    the package, or writes the version that the project declares.
    """
    for call in unversioned(program):
        version = version_at(program, call) if program.project_of(call).came_from_v1 else None
        yield Finding(
            call,
            "On v2 a server without a version reports an empty one.",
            "Pass `version=`.",
            passing_version(program, call, version) if version else [],
            safe=version == DUNDER,
        )


@rule("ctor-old-kwargs", before=IMPORT + 'mcp = FastMCP("tides", author="us")', after='mcp = MCPServer("tides")')
def ctor_old_kwargs(program: Program) -> Iterator[Finding]:
    """Keywords that early 1.x releases swallowed now raise TypeError."""
    signatures = (release.signature(sdk.SERVER) for release in (sdk.v1(), sdk.v2()))
    known = {name for signature in signatures if signature for name in signature["parameters"]}
    for call in program.calls_to(sdk.SERVER):
        for given in call.keywords:
            if given.arg and given.arg not in known:
                yield Finding(given, f"v2 refuses `{given.arg}=`, which v1 ignored up to 1.12.2.", "Remove it.")
