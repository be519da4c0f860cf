"""The low-level server's decorators are gone: a function becomes the handler, or a handler calls it."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    Program,
    Severity,
    rule,
)

from .. import sdk
from ..usage.registrations import METHODS, misuses, registrations


@rule(
    "lowlevel-decorators",
    before='from mcp.server import Server\n\nserver = Server("tides", version="1")\n\n'
    "@server.list_prompts()\nasync def list_prompts():\n    return []",
    after="async def list_prompts(_ctx: ServerRequestContext[Any], _params: PaginatedRequestParams | None):\n"
    "    return ListPromptsResult(prompts=[])\n\n"
    'server.add_request_handler("prompts/list", PaginatedRequestParams, list_prompts)',
    proves_v1=True,
    covers={sdk.LOWLEVEL: METHODS},
    on_both="lowlevel",
    symptoms=[r"'Server' object has no attribute '(list_\w+|call_tool|read_resource|get_prompt)'"],
)
def lowlevel_decorators(program: Program) -> Iterator[Finding]:
    """`@server.list_tools()` and the other decorators of the low-level server are gone.

    They also did work that v2 leaves to the handler: wrapping results, validating input and output against the
    tool's schemas, and passing on the text of exceptions. A function that only the server calls becomes the handler
    `(ctx, params)`. A tool function, or one that other code calls, keeps its signature, and a handler calls it.
    """
    for registration in registrations(program):
        from .conversion import converted

        message = f"The low-level server has no `{registration.kind}()` on v2."
        advice = f'Register a handler for "{METHODS[registration.kind].name}" with `add_request_handler`.'
        yield registration.access.finding(message, advice, converted(program, registration))
    for kind, call in misuses(program):
        message = f"`{kind}` does not exist on v2. On v1 it made a decorator, so this failed there too."
        yield Finding(call, message, "Call the handler's own function.", severity=Severity.WARNING)
