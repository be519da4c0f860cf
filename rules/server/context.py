"""Members of the `Context` that handlers receive."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    FUNCTIONS,
    Const,
    Edit,
    Finding,
    History,
    Method,
    Program,
    Replace,
    RewordComment,
    Severity,
    TextSearch,
    alternatives,
    call_of,
    call_taking,
    copy,
    imported,
    is_load,
    is_plain,
    is_super,
    last_name,
    module_of,
    parameters,
    parent,
    rule,
    span,
    walk,
)

from .. import sdk
from ..usage.evidence import Access, accesses, renamed_keyword, renamed_member
from ..usage.samples import HANDLER


@rule(
    "context-fastmcp",
    before=HANDLER + "return ctx.fastmcp.name",
    after="return ctx.mcp_server.name",
    covers={sdk.CONTEXT: ["fastmcp", "_fastmcp"]},
    on_both="field",
)
def context_fastmcp(program: Program) -> Iterator[Finding]:
    """`ctx.fastmcp` is now `ctx.mcp_server`."""
    if not _has_context(program):
        return
    yield from renamed_member(program, sdk.CONTEXT, "fastmcp", "mcp_server", exclusive=True)
    yield from renamed_member(program, sdk.CONTEXT, "_fastmcp", "_mcp_server")
    makers = _context_makers(program)
    yield from renamed_keyword(program, makers, "fastmcp", "mcp_server")
    # The constructor ignores a private name on both majors.
    unchecked = [call for call in makers if last_name(call.func) == "model_construct"]
    yield from renamed_keyword(program, unchecked, "_fastmcp", "_mcp_server")


def _has_context(program: Program) -> bool:
    return bool(program.uses_of(sdk.CONTEXT) or program.uses_of(sdk.SERVER))


def _context_makers(program: Program) -> list[ast.Call]:
    """The calls whose keywords go to the SDK's `Context`, also by way of a subclass."""
    found = [*program.calls_to(sdk.CONTEXT)]
    for cls in program.subclasses(sdk.CONTEXT):
        initialisers = program.bindings_in(program.lineage(cls), "__init__")
        if not any(_takes(initialiser, "fastmcp") for initialiser in initialisers):
            found += program.constructions(cls)
        methods = [node for node in walk(cls) if isinstance(node, ast.Attribute) and node.attr == "__init__"]
        found += filter(None, (call_of(method) for method in methods if _goes_to_sdk(program, method)))
    for access in program.attributes("model_construct"):
        classes = [getattr(value, "node", None) or getattr(value, "name", "") for value in program.values(access.value)]
        is_context = any(sdk.CONTEXT in program.lineage(cls) for cls in classes if isinstance(cls, str | ast.ClassDef))
        if is_context and (maker := call_of(access)):
            found.append(maker)
    return list(dict.fromkeys(found))


def _takes(function: ast.AST, name: str) -> bool:
    return isinstance(function, FUNCTIONS) and any(parameter.arg == name for parameter in parameters(function))


def _goes_to_sdk(program: Program, method: ast.Attribute) -> bool:
    above = program.above(method)
    return sdk.CONTEXT in above and not any(_takes(init, "fastmcp") for init in program.bindings_in(above, "__init__"))


@rule(
    "context-log-kwargs",
    before=HANDLER + 'await ctx.info(message="done")',
    after='await ctx.info(data="done")',
    covers={sdk.CONTEXT: ["message"]},
    on_both="renamed-keyword",
)
def context_log_kwargs(program: Program) -> Iterator[Finding]:
    """The logging methods of `Context` call their message `data`. Tests' assertions on them follow."""
    if not _has_context(program):
        return iter(())
    logging = (module for module in program.mentioning("message") if module.shows(_can_log_by, "message"))
    named = program.in_order(given for module in logging for given in module.keywords.get("message", ()))
    takers = list(filter(None, (call_taking(given.value) for given in named)))
    methods = [(call, call.func) for call in takers if isinstance(call.func, ast.Attribute)]
    real = [
        call for call, method in methods if method.attr in sdk.LOG_METHODS and program.is_member(method, sdk.CONTEXT)
    ]
    levels = {last_name(call.func) for call in real}
    asserted = [
        call for call, method in methods if method.attr.startswith("assert_") and last_name(method.value) in levels
    ]
    indirect = [call for call in takers if call not in real and _logs_indirectly(program, call)]
    return renamed_keyword(program, [*real, *indirect, *asserted], "message", "data")


def _can_log_by(search: TextSearch, name: str) -> bool:
    return search.has_keyword(name) and (search.has_getattr or any(map(search.has_attribute, sdk.LOG_METHODS)))


def _logs_indirectly(program: Program, call: ast.Call) -> bool:
    """Through a variable, or by `getattr(ctx, level)`."""
    if isinstance(call.func, ast.Call) and last_name(call.func.func) == "getattr":
        return any(program.is_instance(owner, sdk.CONTEXT) for owner in call.func.args[:1])
    if not isinstance(call.func, ast.Name):
        return False
    methods = (callee for callee in program.values(call.func) if isinstance(callee, Method))
    return any(method.name in sdk.LOG_METHODS and program.is_a(method.receiver, sdk.CONTEXT) for method in methods)


@rule(
    "context-client-id",
    before=HANDLER + "return ctx.client_id",
    after='return (ctx.request_context.meta or {}).get("client_id")',
    covers={sdk.CONTEXT: ["client_id"]},
    on_both="field",
)
def context_client_id(program: Program) -> Iterator[Finding]:
    """`ctx.client_id` is gone. It was the `client_id` key of the request's `_meta`, not the OAuth client."""
    if not _has_context(program):
        return
    for access in accesses(program, "client_id", sdk.CONTEXT):
        if isinstance(access.node, ast.Attribute) and not is_load(access.node):
            continue  # A double; see `request-meta`.
        advice = "Read it from `request_context.meta`."
        yield access.finding("`client_id` does not exist on v2.", advice, _from_meta(program, access))


def _from_meta(program: Program, access: Access) -> list[Edit]:
    receiver = "self" if is_super(access.receiver) else copy(access.receiver)
    read = f'({receiver}.request_context.meta or {{}}).get("client_id")'
    probe = call_taking(access.node) if isinstance(access.node, ast.Constant) else None
    if not probe:
        return [Replace(access.node, read)]
    names = program.symbols(probe.func)
    if not program.must_be(access.receiver, sdk.CONTEXT):
        return []
    if "builtins.hasattr" in names:
        is_none = Const(None) in program.values(access.receiver)
        return [Replace(probe, f"{receiver} is not None" if is_none else "True")]
    if "builtins.getattr" not in names:
        return []
    if len(probe.args) > 2 and Const(None) in program.values(access.receiver):
        read = f"{copy(probe.args[2])} if {receiver} is None else {read}"
    return [Replace(probe, read)] if is_plain(access.receiver) else []


@rule(
    "elicit-keyword",
    before=HANDLER + 'await ctx.session.elicit("Sure?", requestedSchema={})',
    after='await ctx.session.elicit("Sure?", requested_schema={})',
    covers={sdk.SERVER_SESSION: ["requestedSchema"]},
    on_both="renamed-keyword",
)
def elicit_keyword(program: Program) -> Iterator[Finding]:
    """The session's `elicit` takes `requested_schema=`."""
    for name in ("elicit", "elicit_form"):
        found = accesses(program, name, sdk.SERVER_SESSION, exclusive=True)
        calls = filter(None, (call_of(access.node) for access in found))
        yield from renamed_keyword(program, list(calls), "requestedSchema", "requested_schema")


@rule(
    "elicitation-isinstance",
    before="from mcp.server.elicitation import ElicitationResult\n\nanswered = isinstance(answer, ElicitationResult)",
    after="answered = isinstance(answer, (AcceptedElicitation, DeclinedElicitation, CancelledElicitation))",
    on_both="same",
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


@rule(
    "context-type-ignore",
    before="from mcp.server.fastmcp import Context\n\nasync def tide(\n    ctx: Context,  # type: ignore[type-arg]\n): ...",
    after="async def tide(ctx: Context): ...",
    severity=Severity.NOTE,
    history=History.FROM_V1,
)
def context_type_ignore(program: Program) -> Iterator[Finding]:
    """`Context` needs no type arguments on v2, so mypy reports a comment that excuses their absence as unused."""
    for use in program.uses_of(sdk.CONTEXT):
        parameter = parent(use)
        if not isinstance(parameter, ast.arg):
            continue
        file, start, end = span(parameter)
        excuse = re.fullmatch(r",?(\s+# type: ignore\[type-arg\])", file.text[end : file.line_end(end)])
        if excuse and not file.text[file.line_start(start) : start].strip():
            edit = RewordComment(module_of(use).tree, end + excuse.start(1), "")
            yield Finding(use, "On v2 this `type: ignore` is unused.", "Delete it.", [edit])
