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
    is_none,
    keyword,
    module_of,
    operand,
    positionals,
    rule,
    unpacked,
)

from .. import sdk
from ..usage.arguments import beyond_the_name, may_be_none, positionals_to_keywords, unpacked_keywords
from ..usage.samples import IMPORT
from ..usage.servers import constructions


@rule(
    "ctor-positional",
    before=IMPORT + 'mcp = FastMCP("tides", "Tide tables.")',
    after='mcp = MCPServer("tides", instructions="Tide tables.")',
    history=History.SUSPECT,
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


@rule("default-name", before=IMPORT + "mcp = FastMCP()", after='mcp = MCPServer("FastMCP")', history=History.FROM_V1)
def default_name(program: Program) -> Iterator[Finding]:
    """A server without a name was called `FastMCP`, and is now called `mcp-server`."""
    message, advice = (
        "On v2 a server without a name tells clients it is `mcp-server`.",
        'Pass "FastMCP", or a real name.',
    )
    for call in constructions(program):
        name = argument(call, "name", 0)
        if name and may_be_none(program, name):
            yield Finding(
                name,
                message,
                advice,
                [Replace(name, '"FastMCP"' if is_none(name) else f'{operand(name)} or "FastMCP"')],
            )
        elif (
            not name
            and not positionals(call)
            and "name" not in (given := unpacked_keywords(program, call))
            and None not in given
        ):
            yield Finding(call, message, advice, [AddItem(call, '"FastMCP"', before=next(iter(call.keywords), None))])


@rule(
    "default-version",
    before=IMPORT + 'mcp = FastMCP("tides")',
    after='mcp = MCPServer("tides", version="1.4.0")',
    severity=Severity.NOTE,
)
def default_version(program: Program) -> Iterator[Finding]:
    """A server without a version reported the SDK's, and now reports an empty one."""
    lowlevel = [call for call in program.calls_to(sdk.LOWLEVEL) if len(call.args) < 2]
    for call in [*constructions(program), *lowlevel]:
        if not keyword(call, "version") and not unpacked(call) and not module_of(call).is_test:
            yield Finding(call, "On v2 a server without a version reports an empty one.", "Pass `version=`.")


@rule("ctor-old-kwargs", before=IMPORT + 'mcp = FastMCP("tides", author="us")', after='mcp = MCPServer("tides")')
def ctor_old_kwargs(program: Program) -> Iterator[Finding]:
    """Keywords that early 1.x releases swallowed now raise TypeError."""
    signatures = (release.signature(sdk.SERVER) for release in (sdk.v1(), sdk.v2()))
    known = {name for signature in signatures if signature for name in signature["parameters"]}
    for call in program.calls_to(sdk.SERVER):
        for given in call.keywords:
            if given.arg and given.arg not in known:
                yield Finding(given, f"v2 refuses `{given.arg}=`, which v1 ignored up to 1.12.2.", "Remove it.")
