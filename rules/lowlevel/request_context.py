"""The request context: no longer a context variable of the SDK, and no longer one class."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    InsertAfter,
    Program,
    RemoveItem,
    Replace,
    assigned_targets,
    call_of,
    call_taking,
    copy,
    enclosing,
    helper,
    imported,
    is_load,
    is_plain,
    is_super,
    keyword,
    last_name,
    module_of,
    parent,
    rule,
)

from .. import sdk
from ..usage.arguments import constructor_calls, positionals_to_keywords
from ..usage.current_request import REQUEST_CTX, TRACK_REQUEST
from ..usage.evidence import accesses
from ..usage.moving import adopt_helper, broken_references, replace_uses
from ..usage.servers import servers
from ..usage.tracking import tracking as tracking_high_level
from .adapters import REQUEST_CONTEXT, SERVER
from .construction import IMPORT

TRACKED = helper(
    "tracking_requests",
    f"""
    def tracking_requests(server: {SERVER}) -> {SERVER}:
        server.middleware.append({TRACK_REQUEST})
        return server
    """,
)
PROGRESS_CONTEXT = helper(
    "ProgressContext",
    f'''
    class ProgressContext:
        """Reports progress in steps, where the SDK takes totals."""

        def __init__(self, ctx: {REQUEST_CONTEXT}, total: float | None) -> None:
            token = (ctx.meta or {{}}).get("progress_token")
            if token is None:
                raise ValueError("No progress token provided")
            self.session, self.progress_token, self.total = ctx.session, token, total
            self.current = 0.0

        async def progress(self, amount: float, message: str | None = None) -> None:
            self.current += amount
            await self.session.send_progress_notification(self.progress_token, self.current, self.total, message)
    ''',
)
PROGRESS = helper(
    "progress",
    f"""
    @{imported("contextlib", "contextmanager")}
    def progress(ctx: {REQUEST_CONTEXT}, total: float | None = None) -> {imported("collections.abc", "Generator")}[{PROGRESS_CONTEXT}, None, None]:
        yield {PROGRESS_CONTEXT}(ctx, total)
    """,
)


def tracking(program: Program, user: ast.AST) -> list[Edit]:
    """Install the middleware on each server whose requests can reach `user`. Tests' servers count only for tests."""

    def relevant(node: ast.AST) -> bool:
        return not module_of(node).is_test or module_of(node) is module_of(user)

    edits = tracking_high_level(program, [each for each in servers(program) if relevant(each.site)])
    for call in filter(relevant, constructor_calls(program, sdk.LOWLEVEL)):
        statement, targets = parent(call), assigned_targets(call)
        if _is_tracked(call):
            continue
        if isinstance(statement, ast.Expr) and is_super(getattr(call.func, "value", call)):
            edits.append(InsertAfter(statement, f"self.middleware.append({TRACK_REQUEST})"))
        elif isinstance(statement, ast.stmt) and targets and is_plain(targets[0]):
            edits.append(InsertAfter(statement, f"{copy(targets[0])}.middleware.append({TRACK_REQUEST})"))
        else:
            edits.append(Replace(call, f"{TRACKED}({copy(call)})"))
    return edits


def _is_tracked(construction: ast.Call) -> bool:
    return bool({b"track_request", b"tracking_requests"} & module_of(construction).words)


@rule(
    "lowlevel-request-context",
    before=IMPORT + 'server = Server("tides")\n\ndef session():\n    return server.request_context.session',
    after='server = Server("tides")\nserver.middleware.append(track_request)\n\ndef session():\n    return request_ctx.get().session',
    covers={sdk.LOWLEVEL: ["request_context"]},
)
def lowlevel_request_context(program: Program) -> Iterator[Finding]:
    """`server.request_context` and `request_ctx` are gone: the context is a parameter of the handler.

    The fix leaves signatures alone. A middleware keeps the request in a context variable of the project's own,
    which raises LookupError outside a request, as v1's did.
    """
    advice = "Use the handler's `ctx`, or keep it in a context variable."
    has_server = bool(servers(program) or constructor_calls(program, sdk.LOWLEVEL))
    for access in accesses(program, "request_context", sdk.LOWLEVEL):
        read = isinstance(access.node, ast.Attribute) and is_load(access.node)
        probe = call_taking(access.node) if not read else None
        code = {"hasattr": "True", "getattr": f"{REQUEST_CTX}.get()"}.get(last_name(probe.func)) if probe else None
        edit = (
            Replace(access.node, f"{REQUEST_CTX}.get()") if read else Replace(probe, code) if probe and code else None
        )
        yield access.finding(
            "`request_context` does not exist on v2.",
            advice,
            [edit, *tracking(program, access.node)] if edit and has_server else [],
        )
    for reference in broken_references(program, "lowlevel-request-context"):
        edits = adopt_helper(program, reference, REQUEST_CTX) if has_server else []
        yield Finding(
            reference.node,
            "`request_ctx` does not exist on v2.",
            advice,
            edits and [*edits, *tracking(program, reference.node)],
        )


@rule(
    "progress-module",
    before="from mcp.shared.progress import progress\n\nwith progress(ctx, total=3) as bar:\n    pass",
    after="await ctx.session.report_progress(done, total=3)",
)
def progress_module(program: Program) -> Iterator[Finding]:
    """`mcp.shared.progress` is gone.

    It took increments where `report_progress` takes totals, so the fix writes the small counter into the project.
    """
    for reference in broken_references(program, "progress-module"):
        stand_in = PROGRESS if reference.path.endswith(".progress") else PROGRESS_CONTEXT
        yield Finding(
            reference.node,
            f"`{reference.path}` does not exist on v2.",
            "Count the total yourself, and report that.",
            adopt_helper(program, reference, stand_in),
        )


@rule(
    "request-context-type",
    before="from mcp import ClientSession\nfrom mcp.shared.context import RequestContext\n\nasync def roots(context: RequestContext[ClientSession, None]): ...",
    after="from mcp.client import ClientRequestContext\n\nasync def roots(context: ClientRequestContext): ...",
)
def request_context_type(program: Program) -> Iterator[Finding]:
    """`RequestContext` became `ClientRequestContext` and `ServerRequestContext`, which have no session argument."""
    for reference in broken_references(program, "request-context-type"):
        edits = replace_uses(program, reference, lambda use: _for_its_side(program, use))
        yield Finding(
            reference.node,
            "`RequestContext` does not exist on v2.",
            "Use `ClientRequestContext` in client callbacks, else `ServerRequestContext`.",
            edits,
        )


def _for_its_side(program: Program, use: ast.expr) -> list[Edit] | None:
    generic = holder if isinstance(holder := parent(use), ast.Subscript) and holder.value is use else None
    arguments = (generic.slice.elts if isinstance(generic.slice, ast.Tuple) else [generic.slice]) if generic else []
    session = program.symbols(getattr(arguments[0], "quoted", arguments[0])) if arguments else set()
    call = call_of(generic or use)
    if sdk.CLIENT_SESSION in session or (sdk.SERVER_SESSION not in session and _in_client_callback(program, use)):
        dropped = [each for each in call.keywords if each.arg not in ("session", "request_id", "meta")] if call else []
        return (
            None
            if call and call.args
            else [Replace(generic or use, imported("mcp.client", "ClientRequestContext")), *map(RemoveItem, dropped)]
        )
    kept = f"[{', '.join(map(copy, arguments[1:]))}]" if arguments[1:] else ""
    edits: list[Edit] = [Replace(generic or use, imported("mcp.server", "ServerRequestContext") + kept)]
    if call:
        edits += positionals_to_keywords(call, sdk.REQUEST_CONTEXT, keep=0)
        edits += [
            AddItem(call, f"protocol_version={imported('mcp.types.version', 'LATEST_HANDSHAKE_VERSION')}"),
            AddItem(call, 'method="tools/call"'),
        ]
        edits += [RemoveItem(given)] if (given := keyword(call, "experimental")) else []
    return edits


def _in_client_callback(program: Program, use: ast.expr) -> bool:
    function = enclosing(use, ast.AsyncFunctionDef)
    passed_as = (
        (getattr(parent(each), "arg", None) or "" for each, _ in program.references(function)) if function else ()
    )
    sites = [*(each.site for each in servers(program)), *program.uses_of(sdk.LOWLEVEL)]
    has_no_server = all(module_of(each).is_test for each in sites)
    asked_by_server = function and re.search("ElicitRequest|CreateMessageRequest|ListRootsResult", ast.dump(function))
    return (
        bool(asked_by_server)
        or any(name.endswith("_callback") for name in passed_as)
        or (has_no_server and bool(program.mentioning("ClientSession")))
    )
