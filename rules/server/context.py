"""Members of the `Context` that handlers receive."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    Method,
    Program,
    RemoveItem,
    Replace,
    TextSearch,
    alternatives,
    call_of,
    call_taking,
    copy,
    imported,
    is_load,
    last_name,
    parent,
    rule,
)

from .. import sdk
from ..usage.evidence import accesses, is_from_v1, renamed_keyword, renamed_member
from ..usage.samples import HANDLER


@rule(
    "context-fastmcp",
    before=HANDLER + "return ctx.fastmcp.name",
    after="return ctx.mcp_server.name",
    covers={sdk.CONTEXT: ["fastmcp", "_fastmcp"]},
)
def context_fastmcp(program: Program) -> Iterator[Finding]:
    """`ctx.fastmcp` is now `ctx.mcp_server`."""
    if program.uses_of(sdk.CONTEXT) or program.uses_of(sdk.SERVER):
        yield from renamed_member(program, sdk.CONTEXT, "fastmcp", "mcp_server", exclusive=True)
        yield from renamed_member(program, sdk.CONTEXT, "_fastmcp", "_mcp_server")
        yield from renamed_keyword(program.calls_to(sdk.CONTEXT), "fastmcp", "mcp_server")


@rule(
    "context-generics",
    before="from mcp.server.fastmcp import Context\nfrom mcp.server.session import ServerSession\n\nAppContext = Context[ServerSession, dict]",
    after="AppContext = Context[dict]",
)
def context_generics(program: Program) -> Iterator[Finding]:
    """`Context` lost its first type argument, the session.

    Three arguments raise TypeError, and two silently mean something else.
    """
    for use in program.uses_of(sdk.CONTEXT):
        if isinstance(generic := parent(use), ast.Subscript) and generic.value is use:
            first, *rest = generic.slice.elts if isinstance(generic.slice, ast.Tuple) else [generic.slice]
            if len(rest) > 1 or sdk.SERVER_SESSION in program.symbols(first) or _spelt_for_v1(program, use):
                edit = RemoveItem(first) if rest else Replace(generic, copy(use))
                yield Finding(generic, "On v2 `Context` has no session argument.", "Drop the first argument.", [edit])


def _spelt_for_v1(program: Program, use: ast.expr) -> bool:
    return any(".fastmcp" in getattr(each, "path", "") for each in program.values(use)) and is_from_v1(program, use)


@rule(
    "context-log-kwargs",
    before=HANDLER + 'await ctx.info(message="done")',
    after='await ctx.info(data="done")',
    covers={sdk.CONTEXT: ["message"]},
)
def context_log_kwargs(program: Program) -> Iterator[Finding]:
    """The logging methods of `Context` call their message `data`. Tests' assertions on them follow."""
    has_context = program.uses_of(sdk.CONTEXT) or program.uses_of(sdk.SERVER)
    logging = (each for each in program.mentioning("message") if has_context and each.shows(_can_log_by, "message"))
    named = program.in_order(each for module in logging for each in module.nodes(ast.keyword) if each.arg == "message")
    takers = list(filter(None, (call_taking(each.value) for each in named)))
    methods = [(call, call.func) for call in takers if isinstance(call.func, ast.Attribute)]
    real = [
        call for call, method in methods if method.attr in sdk.LOG_METHODS and program.is_member(method, sdk.CONTEXT)
    ]
    levels = {last_name(each.func) for each in real}
    asserted = [
        call for call, method in methods if method.attr.startswith("assert_") and last_name(method.value) in levels
    ]
    indirect = [each for each in takers if each not in real and _logs_indirectly(program, each)]
    return renamed_keyword([*real, *indirect, *asserted], "message", "data")


def _can_log_by(search: TextSearch, name: str) -> bool:
    return search.has_keyword(name) and (b"getattr" in search.words or any(map(search.has_attribute, sdk.LOG_METHODS)))


def _logs_indirectly(program: Program, call: ast.Call) -> bool:
    """Through a variable, or by `getattr(ctx, level)`."""
    if isinstance(call.func, ast.Call) and last_name(call.func.func) == "getattr":
        return any(program.is_instance(each, sdk.CONTEXT) for each in call.func.args[:1])
    callees = program.values(call.func) if isinstance(call.func, ast.Name) else ()
    methods = (each for each in callees if isinstance(each, Method) and each.name in sdk.LOG_METHODS)
    return any(program.is_a(each.receiver, sdk.CONTEXT) for each in methods)


@rule(
    "context-client-id",
    before=HANDLER + "return ctx.client_id",
    after='return (ctx.request_context.meta or {}).get("client_id")',
    covers={sdk.CONTEXT: ["client_id"]},
)
def context_client_id(program: Program) -> Iterator[Finding]:
    """`ctx.client_id` is gone. It was the `client_id` key of the request's `_meta`, not the OAuth client."""
    for access in (
        accesses(program, "client_id", sdk.CONTEXT)
        if program.uses_of(sdk.SERVER) or program.uses_of(sdk.CONTEXT)
        else ()
    ):
        if not is_load(access.node) and isinstance(access.node, ast.Attribute):
            continue  # A double; see `request-meta`.
        read = f'({copy(access.receiver)}.request_context.meta or {{}}).get("client_id")'
        probe = call_taking(access.node) if isinstance(access.node, ast.Constant) else None
        names = program.symbols(probe.func) if probe else set()
        edit = Replace(probe or access.node, "True" if "builtins.hasattr" in names else read)
        fixable = not probe or names & {"builtins.getattr", "builtins.hasattr"}
        yield access.finding(
            "`client_id` does not exist on v2.", "Read it from `request_context.meta`.", [edit] * bool(fixable)
        )


@rule(
    "elicit-keyword",
    before=HANDLER + 'await ctx.session.elicit("Sure?", requestedSchema={})',
    after='await ctx.session.elicit("Sure?", requested_schema={})',
    covers={sdk.SERVER_SESSION: ["requestedSchema"]},
)
def elicit_keyword(program: Program) -> Iterator[Finding]:
    """The session's `elicit` takes `requested_schema=`."""
    for name in ("elicit", "elicit_form"):
        found = accesses(program, name, sdk.SERVER_SESSION, exclusive=True)
        yield from renamed_keyword(
            [call for each in found if (call := call_of(each.node))], "requestedSchema", "requested_schema"
        )


@rule(
    "elicitation-isinstance",
    before="from mcp.server.elicitation import ElicitationResult\n\nanswered = isinstance(answer, ElicitationResult)",
    after="answered = isinstance(answer, (AcceptedElicitation, DeclinedElicitation, CancelledElicitation))",
)
def elicitation_isinstance(program: Program) -> Iterator[Finding]:
    """`ElicitationResult` can no longer be used with `isinstance`."""
    classes = ", ".join(
        imported("mcp.server.elicitation", f"{name}Elicitation") for name in ("Accepted", "Declined", "Cancelled")
    )
    for use in program.uses_of("mcp.server.elicitation.ElicitationResult"):
        test = call_taking(use) or call_taking(parent(use) or use)
        if test and "builtins.isinstance" in program.symbols(test.func) and use in alternatives(test.args[-1]):
            yield Finding(
                use, "On v2 this raises TypeError.", "Test for its three classes.", [Replace(use, f"({classes})")]
            )
