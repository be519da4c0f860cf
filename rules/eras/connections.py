"""What a handler can no longer assume about its connection."""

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
    alternatives,
    argument,
    call_taking,
    catches_all,
    caught_classes,
    function_of,
    handlers_around,
    instances,
    is_load,
    last_name,
    module_of,
    onward,
    parent,
    rule,
)

from .. import sdk
from ..usage.questions import REQUESTS, calls_of, deprecated_calls, first_log_call
from ..usage.samples import HANDLER

CHANGES = ("send_tool_list_changed", "send_prompt_list_changed", "send_resource_list_changed", "send_resource_updated")
NOTIFICATIONS = (*CHANGES, "send_log_message", "send_progress_notification", "send_notification")


def _carries_on(handler: ast.ExceptHandler) -> bool:
    """Whether the code goes ahead after the request failed, with no sign that it took that as a no."""
    refuses = any(isinstance(each, ast.Assign) and getattr(each.value, "value", 0) is False for each in handler.body)
    return not refuses and not isinstance(handler.body[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)


@rule(
    "no-back-channel",
    before=HANDLER + 'await ctx.elicit("Delete it?", Confirm)',
    after="async def tool(answer: Annotated[Confirm, Resolve(ask)]): ...",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def no_back_channel(program: Program) -> Iterator[Finding]:
    """On a 2026-07-28 connection a server cannot ask the client anything in mid-request.

    Elicitation, sampling and roots raise `NoBackChannelError` there, and v2's own `Client` picks that version by
    default. It is an error if the code catches the failure of an elicitation and carries on, because the tool
    then runs unconfirmed.
    """
    for call in calls_of(program, REQUESTS):
        name, advice = last_name(call.func), "Ask through `Resolve(...)`, which works on every protocol version."
        swallowing = (
            each
            for each in handlers_around(call)
            if catches_all(program, each) or sdk.MCP_ERROR in caught_classes(program, each)
        )
        if name.startswith("elicit") and (handler := next(swallowing, None)) and _carries_on(handler):
            message = "With a 2026-era client the question always fails, and this carries on without an answer."
            yield Finding(handler, message, f"Stop here when it fails. {advice}", severity=Severity.ERROR)
        else:
            yield Finding(call, f"`{name}` raises with clients that speak the 2026-07-28 protocol.", advice)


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
        forms = [each.node for each in program.values(schema) if isinstance(each, Class)] if schema else []
        for field in (each for form in forms for each in form.body if isinstance(each, ast.AnnAssign)):
            kinds = [
                each for each in instances(program.flow, field.annotation) if isinstance(each, Object | Collection)
            ]
            free_list = any(
                isinstance(each, Collection)
                and any(isinstance(item, Object) and item.cls == "builtins.str" for item in each.items)
                for each in kinds
            )
            if (free_list and "enum" not in ast.dump(field) and "anyOf" not in ast.dump(field)) or len(kinds) > 1:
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


@rule(
    "session-identity",
    before=HANDLER + "carts[ctx.session] = []",
    after="# Have the client send a key, or use the id of the authenticated user.",
    history=History.SUSPECT,
)
def session_identity(program: Program) -> Iterator[Finding]:
    """`ctx.session` is now a new object for every request.

    State that is keyed by it is silently lost between two calls, and a set of sessions grows without end.
    """
    has_context = any(program.uses_of(each) for each in (sdk.CONTEXT, sdk.LOWLEVEL, sdk.SERVER))
    sessions = (
        [each for each in program.attributes("session") if program.is_instance(each, sdk.SERVER_SESSION)]
        if has_context
        else []
    )
    reported = set()
    for use in program.in_order(onward(program, *sessions)):
        holder, call = parent(use), call_taking(use)
        keyed = (isinstance(holder, ast.Subscript) and holder.slice is use) or (
            isinstance(holder, ast.Compare) and isinstance(holder.ops[0], ast.In | ast.NotIn) and holder.left is use
        )
        stored_on = isinstance(holder, ast.Attribute) and not is_load(holder)
        taken = (
            call
            and call.args[:1] == [use]
            and last_name(call.func)
            in ("id", "hash", "add", "discard", "setdefault", "get", "pop", "remove", "setattr")
        )
        if (keyed or stored_on or taken) and not module_of(use).is_test and function_of(use) not in reported:
            reported.add(function_of(use))
            yield Finding(
                use,
                "On v2 the session is a new object in every request.",
                "Key the state by something that the client sends, or by the authenticated user.",
            )


@rule(
    "notify-after-close",
    before="import anyio\n"
    + HANDLER
    + "try:\n        await ctx.session.send_tool_list_changed()\n    except anyio.ClosedResourceError:\n        forget(ctx)",
    after="await ctx.notify_tools_changed()",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def notify_after_close(program: Program) -> Iterator[Finding]:
    """A notification to a peer that has gone no longer raises, so code that prunes dead peers never runs."""
    for handler in (
        each for call in calls_of(program, {sdk.SERVER_SESSION: NOTIFICATIONS}) for each in handlers_around(call)
    ):
        if {last_name(each) for each in alternatives(handler.type)} & {"ClosedResourceError", "BrokenResourceError"}:
            yield Finding(
                handler, "On v2 sending to a closed connection raises nothing.", "Expire peers by age instead."
            )


@rule(
    "change-notifications",
    before=HANDLER + "await ctx.session.send_tool_list_changed()",
    after="await ctx.session.send_tool_list_changed()\nawait ctx.notify_tools_changed()",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def change_notifications(program: Program) -> Iterator[Finding]:
    """The session's change notifications do not reach 2026-era clients, and `ctx.notify_*` reaches only those."""
    for call in calls_of(program, {sdk.SERVER_SESSION: CHANGES}):
        yield Finding(
            call,
            "Clients that speak the 2026-07-28 protocol do not get this notification.",
            "Also call the matching `ctx.notify_*` method; keep this one for older clients.",
        )


@rule(
    "log-opt-in",
    before=HANDLER + 'await ctx.info("started")',
    after='logging.getLogger(__name__).info("started")',
    severity=Severity.NOTE,
)
def log_opt_in(program: Program) -> Iterator[Finding]:
    """A 2026-era client gets `ctx.info` and its kin only if it asks for a log level."""
    for call in first_log_call(program):
        yield Finding(
            call,
            "Log messages reach a 2026-era client only if it asks for them.",
            "Use `logging` for what operators have to see.",
        )


@rule(
    "deprecated-protocol",
    before=HANDLER + "await ctx.session.list_roots()",
    after="# Works on 2025-era connections, with an MCPDeprecationWarning.",
    severity=Severity.NOTE,
)
def deprecated_protocol(program: Program) -> Iterator[Finding]:
    """Logging, sampling, roots, subscriptions and client progress still work, with an `MCPDeprecationWarning`."""
    for call in deprecated_calls(program):
        yield Finding(
            call,
            "This part of the protocol is deprecated, and v2 warns when it is used.",
            "Plan to do without it before v3.",
        )
