"""Notifications that a 2026-07-28 client does not get through the session."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    History,
    InsertAfter,
    Program,
    RemoveItem,
    Rename,
    Severity,
    alternatives,
    argument,
    copy,
    function_of,
    handlers_around,
    imported,
    is_plain,
    item_of,
    last_name,
    module_of,
    nodes_in,
    rule,
    statement_of,
    unpacked,
    walk,
)

from .. import sdk
from ..templates import template
from ..usage.arguments import add_keyword
from ..usage.http_usage import http_servings
from ..usage.questions import calls_of, deprecated_calls, first_log_call
from ..usage.samples import HANDLER, SERVER
from .entries import all_servers, variable_of
from .writes import sole_value

SUBSCRIPTIONS = "mcp.server.subscriptions"
CHANGES = {
    "send_tool_list_changed": ("notify_tools_changed", "ToolsListChanged"),
    "send_prompt_list_changed": ("notify_prompts_changed", "PromptsListChanged"),
    "send_resource_list_changed": ("notify_resources_changed", "ResourcesListChanged"),
    "send_resource_updated": ("notify_resource_updated", "ResourceUpdated"),
}
"""For each of the session's methods, that of `Context` and the event for a bus."""
NOTIFICATIONS = (*CHANGES, "send_log_message", "send_progress_notification", "send_notification")


@rule(
    "change-notifications",
    before=HANDLER + "await ctx.session.send_tool_list_changed()",
    after="await ctx.session.send_tool_list_changed()\nawait ctx.notify_tools_changed()",
    on_both="changes",
)
def change_notifications(program: Program) -> Iterator[Finding]:
    """The session's change notifications do not reach 2026-era clients, and `ctx.notify_*` reaches only those.

    So the fix sends both. Where there is no `Context`, it publishes on a bus that the server listens to.
    """
    for call in calls_of(program, {sdk.SERVER_SESSION: tuple(CHANGES)}):
        if not _is_published(call):
            yield Finding(
                call,
                "Clients that speak the 2026-07-28 protocol do not get this notification.",
                "Also call the matching `ctx.notify_*` method, or publish on the server's subscription bus; keep this call for older clients.",
                _publish(program, call),
                late=True,
            )


def _is_published(call: ast.Call) -> bool:
    function = function_of(call)
    names = CHANGES[last_name(call.func)]
    return any(last_name(node) in names for node in walk(function or call))


def _publish(program: Program, call: ast.Call) -> list[Edit]:
    assert isinstance(call.func, ast.Attribute)
    statement, uri = statement_of(call), argument(call, "uri", 0)
    if not isinstance(statement, ast.Expr) or not isinstance(statement.value, ast.Await) or unpacked(call):
        return []
    if _is_one_of_many(program, call.func.value) or (uri and not _can_repeat(program, uri)):
        return []
    method, event = CHANGES[call.func.attr]
    context = _context_of(program, call.func.value)
    is_mocked = any(module.is_test for module in program.mentioning(call.func.attr))
    # A Context that the project makes itself has no bus.
    is_home_made = any(not module_of(made).is_test for made in program.calls_to(sdk.CONTEXT))
    if context and program.must_be(context, sdk.CONTEXT) and not is_mocked and not is_home_made:
        return [InsertAfter(statement, f"await {copy(context)}.{method}({copy(uri) if uri else ''})")]
    listening = [_listen(program, server) for server in all_servers(program)]
    if not listening or not all(listening):
        return []
    bus = template("changes").helper("change_bus")
    published = f"{imported(SUBSCRIPTIONS, event)}({_as_text(program, uri) if uri else ''})"
    return [InsertAfter(statement, f"await {bus}.publish({published})"), *filter(None, listening)]


def _as_text(program: Program, uri: ast.expr) -> str:
    if isinstance(uri, ast.Call) and sdk.URL in program.symbols(uri.func) and len(uri.args) == 1:
        return _as_text(program, uri.args[0])
    is_text = isinstance(uri, ast.Constant | ast.JoinedStr) or program.must_be(uri, "builtins.str")
    return copy(uri) if is_text else f"str({copy(uri)})"


def _can_repeat(program: Program, value: ast.expr) -> bool:
    calls = nodes_in(value, ast.Call, ast.Await, ast.NamedExpr)
    return all(isinstance(node, ast.Call) and program.symbols(node.func) & {sdk.URL, "builtins.str"} for node in calls)


def _is_one_of_many(program: Program, session: ast.expr) -> bool:
    """A loop over the sessions that the project remembers has none of a 2026-era client to go over."""
    return any(isinstance(statement_of(binding), ast.For) for binding in program.definitions(session))


def _listen(program: Program, server: ast.Call) -> Edit | None:
    """None if the server has a bus of its own, or is made in a way that leaves no place for one."""
    if program.keywords("subscriptions") or program.mentioning("ListenHandler"):
        return None
    bus = template("changes").helper("change_bus")
    if sdk.SERVER in program.symbols(server.func):
        return add_keyword(server, f"subscriptions={bus}")
    kept = variable_of(server)
    if not kept or not program.is_instance(server, sdk.LOWLEVEL):
        return None
    statement, variable = kept
    params = imported("mcp.types", "SubscriptionsListenRequestParams")
    handler = f"{imported(SUBSCRIPTIONS, 'ListenHandler')}({bus})"
    return InsertAfter(statement, f'{copy(variable)}.add_request_handler("subscriptions/listen", {params}, {handler})')


def _context_of(program: Program, session: ast.expr) -> ast.expr | None:
    """The `ctx` of `ctx.session` and `ctx.request_context.session`, also through a variable of the same function."""
    if isinstance(session, ast.Name):
        value = sole_value(program, session)
        return _context_of(program, value) if value and function_of(value) is function_of(session) else None
    if not isinstance(session, ast.Attribute) or session.attr != "session" or not is_plain(session.value):
        return None
    owner = session.value
    if isinstance(owner, ast.Attribute) and program.is_instance(owner.value, sdk.CONTEXT):
        return owner.value
    return owner if program.is_instance(owner, sdk.CONTEXT, sdk.REQUEST_CONTEXT) else None


@rule(
    "unrelated-progress",
    before=SERVER + HANDLER + 'await ctx.session.send_progress_notification(token, 1, 2)\n\nmcp.run("streamable-http")',
    after="await ctx.session.send_progress_notification(token, 1, 2, related_request_id=ctx.request_id)",
    on_both="progress",
)
def unrelated_progress(program: Program) -> Iterator[Finding]:
    """Over HTTP, progress reaches a 2026-era client only on the stream of its request.

    Without `related_request_id` it went to a stream of its own, which those clients do not open.
    """
    calls = calls_of(program, {sdk.SERVER_SESSION: ("send_progress_notification",)})
    unrelated = [call for call in calls if not argument(call, "related_request_id", 4) and not unpacked(call)]
    if not unrelated or not http_servings(program, "streamable_http"):
        return
    message = "Over HTTP, clients that speak the 2026-07-28 protocol do not get this progress."
    has_no_stream = any(False not in program.seen_constants(given.value) for given in program.keywords("json_response"))
    for call in unrelated:
        if has_no_stream:
            advice = "Turn `json_response` off, and pass `related_request_id`."
            yield Finding(call, message, advice, severity=Severity.WARNING)
        else:
            yield Finding(call, message, "Pass `related_request_id`.", _relate(program, call), late=True)


def _relate(program: Program, call: ast.Call) -> list[Edit]:
    assert isinstance(call.func, ast.Attribute)
    if context := _context_of(program, call.func.value):
        request = f"{copy(context)}.request_id"
        if not program.is_instance(context, sdk.CONTEXT):
            request = f"str({request})"
        return [AddItem(call, f"related_request_id={request}")]
    token = argument(call, "progress_token", 0)
    if not token or not is_plain(token) or _is_one_of_many(program, call.func.value):
        return []
    # On v2 a session belongs to one request, and knows its token.
    return [Rename(call.func, call.func.attr, "report_progress"), RemoveItem(item_of(token))]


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
    for call in calls_of(program, {sdk.SERVER_SESSION: NOTIFICATIONS}):
        for handler in handlers_around(call):
            caught = set(map(last_name, alternatives(handler.type)))
            if caught & {"ClosedResourceError", "BrokenResourceError"}:
                message = "On v2 sending to a closed connection raises nothing."
                yield Finding(handler, message, "Expire peers by age instead.")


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
