"""The request context: no longer a context variable of the SDK, and no longer one class."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    Program,
    RemoveItem,
    Replace,
    call_of,
    copy,
    enclosing,
    imported,
    module_of,
    parent,
    rule,
)

from .. import sdk
from ..templates import template
from ..usage.arguments import positionals_to_keywords
from ..usage.client_code import client_modules
from ..usage.evidence import accesses
from ..usage.moving import adopt_helper, broken_references, replace_uses
from ..usage.servers import servers
from ..usage.syntax import type_arguments
from .construction import IMPORT


@rule(
    "lowlevel-request-context",
    before=IMPORT
    + 'server = Server("tides", version="1")\n\ndef session():\n    return server.request_context.session',
    after="server.middleware.append(track_request)\n\ndef session():\n    return request_ctx.get().session",
    covers={sdk.LOWLEVEL: ["request_context"]},
    on_both="current-request",
)
def lowlevel_request_context(program: Program) -> Iterator[Finding]:
    """`server.request_context` and `request_ctx` are gone: the context is a parameter of the handler.

    A handler that reads it gets that parameter. For code further off, a middleware keeps the request in a context
    variable of the project's own, which raises LookupError outside a request, as v1's did.
    """
    advice = "Use the handler's `ctx`, or keep it in a context variable."
    for access in accesses(program, "request_context", sdk.LOWLEVEL):
        from .request_reads import member_edits, passed_reads

        if access.node not in passed_reads(program):
            yield access.finding("`request_context` does not exist on v2.", advice, member_edits(program, access))
    for reference in broken_references(program, "lowlevel-request-context"):
        from .request_reads import variable_edits

        yield Finding(reference.node, "`request_ctx` does not exist on v2.", advice, variable_edits(program, reference))


@rule(
    "progress-module",
    before="from mcp.shared.progress import progress\n\nwith progress(ctx, total=3) as bar:\n    pass",
    after="with progress(ctx, total=3) as bar:\n    pass",
    on_both="name",
)
def progress_module(program: Program) -> Iterator[Finding]:
    """`mcp.shared.progress` is gone.

    It took increments where `report_progress` takes totals, so the fix writes the small counter into the project.
    """
    for reference in broken_references(program, "progress-module"):
        name = "progress" if reference.path.endswith(".progress") else "ProgressContext"
        yield Finding(
            reference.node,
            f"`{reference.path}` does not exist on v2.",
            "Count the total yourself, and report that.",
            adopt_helper(program, reference, template("progress").helper(name)),
        )


@rule(
    "request-context-type",
    before="from mcp import ClientSession\nfrom mcp.shared.context import RequestContext\n\nasync def roots(context: RequestContext[ClientSession, None]): ...",
    after="from mcp.client import ClientRequestContext\n\nasync def roots(context: ClientRequestContext): ...",
    on_both="name",
    symptoms=[r"cannot import name 'RequestContext'"],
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
    holder = parent(use)
    whole: ast.expr = use
    arguments: list[ast.expr] = []
    if isinstance(holder, ast.Subscript) and holder.value is use:
        whole = holder
        arguments = type_arguments(holder)
    session = program.symbols(getattr(arguments[0], "quoted", arguments[0])) if arguments else set()
    if sdk.CLIENT_SESSION in session or (sdk.SERVER_SESSION not in session and _in_client_callback(program, use)):
        return _for_a_client(whole)
    kept = f"[{', '.join(map(copy, arguments[1:]))}]" if arguments[1:] else ""
    edits: list[Edit] = [Replace(whole, imported("mcp.server", "ServerRequestContext") + kept)]
    if call := call_of(whole):
        edits += positionals_to_keywords(call, sdk.REQUEST_CONTEXT, keep=0)
        edits.append(AddItem(call, f"protocol_version={imported('mcp.types.version', 'LATEST_HANDSHAKE_VERSION')}"))
        edits.append(AddItem(call, 'method="tools/call"'))
        edits += [RemoveItem(given) for given in call.keywords if given.arg == "experimental"]
    return edits


def _for_a_client(use: ast.expr) -> list[Edit] | None:
    edits: list[Edit] = [Replace(use, imported("mcp.client", "ClientRequestContext"))]
    call = call_of(use)
    if call is None:
        return edits
    if call.args:
        return None
    return edits + [RemoveItem(given) for given in call.keywords if given.arg not in ("session", "request_id", "meta")]


def _in_client_callback(program: Program, use: ast.expr) -> bool:
    if function := enclosing(use, ast.AsyncFunctionDef):
        if re.search("ElicitRequest|CreateMessageRequest|ListRootsResult", ast.dump(function)):
            return True
        for reference, _ in program.references(function):
            given = parent(reference)
            if isinstance(given, ast.keyword) and (given.arg or "").endswith("_callback"):
                return True
    made = [*(server.site for server in servers(program)), *program.uses_of(sdk.LOWLEVEL)]
    return all(module_of(place).is_test for place in made) and bool(client_modules(program))
