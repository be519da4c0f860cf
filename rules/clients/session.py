"""Methods of `ClientSession` and `ClientSessionGroup`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    FUNCTIONS,
    Edit,
    Finding,
    FunctionNode,
    InsertBefore,
    Method,
    Program,
    Remove,
    RemoveItem,
    Replace,
    argument,
    assigned_targets,
    assigned_value,
    call_of,
    call_taking,
    copy,
    imported,
    in_annotation,
    indirect_calls,
    informative,
    is_none,
    item_of,
    keyword,
    last_name,
    module_of,
    onward,
    parameters,
    parent,
    remembered,
    rule,
    statement_of,
    uses,
)

from .. import sdk
from ..usage.evidence import Access, Evidence, accesses, all_accesses, computed_accesses, renamed_keyword
from ..usage.moving import broken_references, replace_uses
from ..usage.syntax import first_statement
from .callees import for_a_person

PARAMS = imported("mcp.types", "PaginatedRequestParams")
GROUP = "mcp.client.session_group.ClientSessionGroup"
CLIENT = "from mcp import ClientSession\n\nasync def use(session: ClientSession):\n    "


def session_calls(program: Program, name: str) -> Iterator[tuple[Access, ast.Call]]:
    """In a project that has a client, a receiver of unknown type counts as a guess."""
    has_client = bool(program.uses_of(sdk.CLIENT_SESSION))
    for access in all_accesses(program, name, [sdk.CLIENT_SESSION], exclusive=False):
        call = call_of(access.node)
        if call and access.evidence in (Evidence.SDK, Evidence.MIXED):
            yield access, call
        elif access.evidence is Evidence.SDK:
            yield from _called_elsewhere(program, access)
        elif call and access.evidence is Evidence.GUESS and has_client and _is_called_session(access.receiver):
            has_rival = any("session" in cls.name.lower() for cls in _own_interfaces(program, name))
            yield access if has_rival else access._replace(evidence=Evidence.SDK), call
    if has_client:
        for access in computed_accesses(program, name, sdk.CLIENT_SESSION):
            yield from _called_elsewhere(program, access)


def _is_called_session(receiver: ast.expr) -> bool:
    return "session" in last_name(receiver).lower()


def _methods_named(program: Program, name: str) -> Iterator[tuple[ast.ClassDef, FunctionNode]]:
    for module in program.mentioning(name):
        for method in module.definitions.get(name, ()):
            owner = parent(method)
            if isinstance(owner, ast.ClassDef) and isinstance(method, FUNCTIONS):
                yield owner, method


@remembered
def _own_interfaces(program: Program, name: str) -> list[ast.ClassDef]:
    """The product's own classes that have a method of this name."""
    owners = [cls for cls, _ in _methods_named(program, name) if not module_of(cls).is_test]
    return [cls for cls in owners if sdk.CLIENT_SESSION not in program.lineage(cls)]


def _called_elsewhere(program: Program, access: Access) -> Iterator[tuple[Access, ast.Call]]:
    """The calls of a method that is fetched by `getattr` or handed on as a value."""
    method = access.node if isinstance(access.node, ast.Attribute) else call_taking(access.node)
    if not method:
        return
    direct = call_of(method)
    calls = [direct] if direct else indirect_calls(program, method)
    for call in calls:
        callees = informative(program.values(call.func))
        ours = all(
            isinstance(callee, Method) and program.is_a(callee.receiver, sdk.CLIENT_SESSION) for callee in callees
        )
        yield Access(call.func, access.receiver, Evidence.SDK if ours else Evidence.MIXED), call


@rule(
    "list-cursor",
    before=CLIENT + "await session.list_tools(cursor)",
    after="await session.list_tools(params=PaginatedRequestParams(cursor=cursor))",
    proves_v1=True,
    covers={sdk.CLIENT_SESSION: ["cursor"]},
    on_both="cursor",
)
def list_cursor(program: Program) -> Iterator[Finding]:
    """The listing methods take `params=` in place of a cursor."""
    for name in sdk.LIST_METHODS:
        for access, call in session_calls(program, name):
            cursor = argument(call, "cursor", 0)
            if not cursor:
                continue
            edits = [_pass_params(cursor), *_fakes(program, name, access.receiver), *_assertions(program, name)]
            advice = "Pass `params=PaginatedRequestParams(cursor=...)`."
            yield access.finding(f"On v2 `{name}` takes no cursor.", advice, edits)


def _pass_params(cursor: ast.expr) -> Edit:
    if is_none(cursor):
        return RemoveItem(item_of(cursor))
    return Replace(item_of(cursor), _as_params(cursor))


def _fakes(program: Program, name: str, receiver: ast.expr) -> Iterator[Edit]:
    """Tests' fake sessions have to take the cursor as the real one now does."""
    for cls, method in _methods_named(program, name):
        own_parameters = parameters(method)[1:]
        if not module_of(cls).is_test or [parameter.arg for parameter in own_parameters] != ["cursor"]:
            continue
        if not _is_fake_session(program, cls, name, receiver):
            continue
        annotation = f": {PARAMS} | None" if own_parameters[0].annotation else ""
        yield Replace(own_parameters[0], f"params{annotation}")
        if uses("cursor", own_parameters[0]):
            yield InsertBefore(first_statement(method), "cursor = params.cursor if params else None")


def _is_fake_session(program: Program, cls: ast.ClassDef, name: str, receiver: ast.expr) -> bool:
    """And not a fake of one of the project's own classes, whose method keeps its cursor."""
    interfaces = _own_interfaces(program, name)
    if any(base in interfaces for base in program.lineage(cls)):
        return False
    if not interfaces or "session" in cls.name.lower() or sdk.CLIENT_SESSION in program.lineage(cls):
        return True
    return any(program.is_a(value, cls) for value in program.origins(receiver))


def _assertions(program: Program, name: str) -> Iterator[Edit]:
    for method in program.attributes(name):
        check = parent(method)
        call = call_of(check) if check and last_name(check).startswith("assert_") else None
        cursor = argument(call, "cursor", 0) if call else None
        if not cursor or (_own_interfaces(program, name) and not _is_mock_session(program, method.value)):
            continue
        if _passes_a_variable(program, name):
            yield Replace(item_of(cursor), _as_params(cursor))
        else:
            yield _pass_params(cursor)


def _passes_a_variable(program: Program, name: str) -> bool:
    """Such a call has `params` on the first page too, where its cursor is None."""
    cursors = [argument(call, "cursor", 0) for _, call in session_calls(program, name)]
    return not any(map(is_none, cursors))


def _is_mock_session(program: Program, mock: ast.expr) -> bool:
    if _is_called_session(mock) or program.is_instance(mock, sdk.CLIENT_SESSION):
        return True
    for use in onward(program, *uses(last_name(mock), mock)):
        if any(map(_is_called_session, assigned_targets(use))) or program.is_instance(use, sdk.CLIENT_SESSION):
            return True
    return False


def _as_params(cursor: ast.expr) -> str:
    return f"params={PARAMS}(cursor={copy(cursor)})"


@rule(
    "server-capabilities",
    before=CLIENT + "return session.get_server_capabilities()",
    after="return session.server_capabilities",
    proves_v1=True,
    covers={sdk.CLIENT_SESSION: ["get_server_capabilities"]},
    on_both="capabilities",
)
def server_capabilities(program: Program) -> Iterator[Finding]:
    """`get_server_capabilities()` is now the property `server_capabilities`."""
    for access in accesses(program, "get_server_capabilities", sdk.CLIENT_SESSION, exclusive=True):
        holder = parent(access.node)
        whole = call_of(access.node) or (holder if last_name(holder) == "return_value" else None)
        edits = [Replace(whole, f"{copy(access.receiver)}.server_capabilities")] if whole else []
        double = assigned_value(access.node)
        if holder and isinstance(double, ast.Call) and (returned := keyword(double, "return_value")):
            edits = [Replace(holder, f"{copy(access.receiver)}.server_capabilities = {copy(returned.value)}")]
        yield access.finding("`get_server_capabilities()` does not exist on v2.", "Read `server_capabilities`.", edits)


@rule(
    "group-args",
    before='from mcp import ClientSessionGroup\n\nasync def use(group: ClientSessionGroup):\n    await group.call_tool("a", args={})',
    after='await group.call_tool("a", arguments={})',
    proves_v1=True,
    covers={GROUP: ["args"]},
    on_both="renamed-keyword",
)
def group_args(program: Program) -> Iterator[Finding]:
    """`ClientSessionGroup.call_tool` takes `arguments=` in place of `args=`."""
    if not program.mentioning("ClientSessionGroup"):
        return
    calls = program.method_calls(GROUP, "call_tool")
    mixed = [access for access in accesses(program, "call_tool", GROUP) if access.evidence is Evidence.MIXED]
    shared = [call for call in calls if any(access.node is call.func for access in mixed)]
    yield from renamed_keyword(program, [call for call in calls if call not in shared], "args", "arguments")
    yield from map(for_a_person, renamed_keyword(program, shared, "args", "arguments"))


@rule(
    "client-send-hints",
    before=CLIENT + "await session.send_notification(note, related_request_id=1)",
    after="await session.send_notification(note)",
    covers={sdk.CLIENT_SESSION: ["related_request_id"]},
    on_both="same",
)
def client_send_hints(program: Program) -> Iterator[Finding]:
    """A client's `send_notification` no longer takes `related_request_id`, which its transports ignored."""
    for access, call in session_calls(program, "send_notification"):
        if given := argument(call, "related_request_id", 1):
            yield access.finding(
                "On v2 a client passes no `related_request_id`.", "Remove it.", [RemoveItem(item_of(given))]
            )


@rule(
    "message-handler",
    before="from mcp.shared.session import RequestResponder\nfrom mcp.types import ServerNotification\n\nasync def watch(message: RequestResponder | ServerNotification | Exception): ...",
    after="from mcp.client import IncomingMessage\n\nasync def watch(message: IncomingMessage): ...",
    on_both="name-if-fixable",
)
def message_handler(program: Program) -> Iterator[Finding]:
    """A message handler gets notifications and exceptions, never requests, and `RequestResponder` is gone.

    Annotations become `IncomingMessage`. A branch that answers requests has to move to the session's callbacks.
    """
    for reference in broken_references(program, "message-handler"):
        advice = "Annotate with `mcp.client.IncomingMessage`, and answer requests in the session's callbacks."
        yield Finding(
            reference.node,
            "`RequestResponder` does not exist on v2.",
            advice,
            replace_uses(program, reference, _as_incoming_message),
        )


def _as_incoming_message(use: ast.expr) -> list[Edit] | None:
    union = _union_around(use)
    is_alias = union is not use and isinstance(parent(union), ast.Assign | ast.AnnAssign)
    if in_annotation(use) or is_alias:
        return [Replace(union, imported("mcp.client", "IncomingMessage"))]
    test = call_taking(use)
    if not test or last_name(test.func) != "isinstance":
        return None
    branch = parent(test)
    if not branch or "respond" in ast.dump(statement_of(test)).replace("RequestResponder", ""):
        return None
    if isinstance(branch, ast.If) and not branch.orelse and getattr(parent(branch), "orelse", None) != [branch]:
        return [Remove(branch)]
    return [Replace(test, "False")]


def _union_around(member: ast.AST) -> ast.AST:
    holder = parent(member)
    if isinstance(holder, ast.BinOp) or (isinstance(holder, ast.Subscript) and holder.value is member):
        return _union_around(holder)
    generic = parent(holder) if isinstance(holder, ast.Tuple) else holder
    if isinstance(generic, ast.Subscript) and last_name(generic.value) == "Union":
        return _union_around(generic)
    return member
