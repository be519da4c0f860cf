"""Elicitation, sampling and roots: a 2026-07-28 client cannot be asked in mid-request."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Class,
    Collection,
    Finding,
    History,
    Object,
    Program,
    Severity,
    argument,
    caught_classes,
    handlers_around,
    instances,
    rule,
)

from .. import sdk
from ..usage.http_usage import http_servings
from ..usage.questions import questions
from ..usage.samples import HANDLER

BOOKING = """\
from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

mcp = FastMCP("rooms")

class Stay(BaseModel):
    nights: int

@mcp.tool()
async def book(room: str, ctx: Context) -> str:
    answer = await ctx.elicit(f"How long in {room}?", Stay)
    return answer.action
"""


@rule(
    "no-back-channel",
    before=BOOKING,
    after="""\
def ask_book(room: str) -> Elicit[Stay]:
    return Elicit(f"How long in {room}?", Stay)

@mcp.tool()
async def book(room: str, answer: Annotated[ElicitationResult[Stay], Resolve(ask_book)]) -> str:
    return answer.action""",
    on_both="questions",
    symptoms=[r"NoBackChannelError"],
)
def no_back_channel(program: Program) -> Iterator[Finding]:
    """On a 2026-07-28 connection a server cannot ask the client anything in mid-request.

    Elicitation, sampling and roots raise `NoBackChannelError` there, and a fallback for clients that cannot be
    asked then goes ahead unconfirmed. Such a client gets the question as a result, and repeats its call with
    the answer. A question that opens a tool becomes a `Resolve(...)` parameter, and any other goes through a small
    helper. The code before it then runs again, so there is no fix unless that is shown to only read.
    """
    for question in questions(program):
        from .unanswered import finding_for

        finding = finding_for(program, question)
        if finding:
            yield finding


@rule(
    "request-state-key",
    before=BOOKING + '\nmcp.run("streamable-http")',
    after='MCPServer("rooms", request_state_security=RequestStateSecurity(keys=[shared_secret]))',
    severity=Severity.NOTE,
)
def request_state_key(program: Program) -> Iterator[Finding]:
    """Workers that serve one address need a shared key, or a client's answer is refused by all but one.

    `MCPServer` seals what it keeps between the rounds of a call with a key that it makes at start-up.
    """
    asking = [*questions(program), *program.mentions("Resolve")] if program.uses_of(sdk.SERVER) else []
    if not asking or not http_servings(program) or program.keywords("request_state_security"):
        return
    yield Finding(
        asking[0],
        "With several workers or replicas, a 2026-07-28 client's answer may reach one that cannot unseal it.",
        "Give them all one secret of 32 bytes or more: `request_state_security=RequestStateSecurity(keys=[secret])`.",
    )


@rule(
    "elicit-schema",
    before="from pydantic import BaseModel\n\nclass Form(BaseModel):\n    tags: list[str]\n\n"
    + HANDLER
    + 'await ctx.elicit("Tags?", Form)',
    after='class Form(BaseModel):\n    tags: list[Literal["red", "green"]]',
    history=History.FROM_V1,
)
def elicit_schema(program: Program) -> Iterator[Finding]:
    """An elicitation form may only have primitive fields and lists of choices, and a bad answer raises plain ValueError."""
    for call in program.method_calls(sdk.CONTEXT, "elicit"):
        schema = argument(call, "schema", 1)
        forms = [value.node for value in program.values(schema) if isinstance(value, Class)] if schema else []
        fields = [line for form in forms for line in form.body if isinstance(line, ast.AnnAssign)]
        for field in fields:
            if _is_refused(program, field):
                yield Finding(
                    field,
                    "v2 refuses this field in an elicitation form.",
                    "Use one primitive type, or a list of `Literal` choices.",
                )
        for handler in handlers_around(call):
            caught = caught_classes(program, handler)
            if "pydantic.ValidationError" in caught and "builtins.ValueError" not in caught:
                yield Finding(
                    handler,
                    "On v2 a bad answer raises plain ValueError, which this does not catch.",
                    "Catch `ValueError`.",
                )


def _is_refused(program: Program, field: ast.AnnAssign) -> bool:
    """A union, or a list of any strings."""
    kinds = [value for value in instances(program.flow, field.annotation) if isinstance(value, Object | Collection)]
    if len(kinds) > 1:
        return True
    written = ast.dump(field)
    if not kinds or not isinstance(kinds[0], Collection) or "enum" in written or "anyOf" in written:
        return False
    return any(isinstance(item, Object) and item.cls == "builtins.str" for item in kinds[0].items)
