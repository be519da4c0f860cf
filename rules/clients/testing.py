"""The SDK's helpers for tests."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Collection,
    Edit,
    Finding,
    InsertBefore,
    Object,
    Program,
    Replace,
    Value,
    argument,
    call_of,
    call_taking,
    copy,
    decorator_names,
    fresh_name,
    function_of,
    imported,
    is_within,
    last_name,
    module_of,
    onward,
    parent,
    reaching,
    remembered,
    rule,
    statement_of,
    unpacked,
    uses,
)

from .. import sdk
from ..templates import template
from ..usage.arguments import positionals_to_keywords
from ..usage.moving import broken_references, replace_uses
from .timeouts import CONNECTED

SAME_ON_CLIENT = ("call_tool", "read_resource", "get_prompt", "complete")


@rule(
    "connected-session",
    before="from mcp.shared.memory import create_connected_server_and_client_session\n\nasync def test():\n"
    "    async with create_connected_server_and_client_session(server) as client:\n        await client.list_tools()",
    after='async with Client(server, mode="legacy") as client:\n    await client.list_tools()',
    on_both="name",
    symptoms=[r"cannot import name 'create_connected_server_and_client_session'"],
)
def connected_session(program: Program) -> Iterator[Finding]:
    """`create_connected_server_and_client_session` is gone; `Client` connects to a server in memory.

    Legacy mode keeps the handshake that the tests were written for. Code that needs more than `Client`'s own
    methods gets its `.session`. Only where the connection is entered out of sight does a helper do that.
    """
    for reference in broken_references(program, "connected-session"):
        edits = replace_uses(program, reference, lambda use: _as_client(program, use))
        yield Finding(
            reference.node,
            "This helper does not exist on v2.",
            'Use `Client(server, mode="legacy")` and its `.session`.',
            edits,
        )


def _as_client(program: Program, use: ast.expr) -> list[Edit] | None:
    call = call_of(use)
    if not call:
        return [Replace(use, _helper(program))]
    if any(isinstance(given, ast.Starred) for given in call.args):
        return None
    arguments = [*_public_server(program, call), *positionals_to_keywords(call, CONNECTED, keep=1)]
    session = _reach_session(program, call)
    if session is None:
        return [Replace(use, _helper(program)), *arguments]
    return [Replace(use, imported("mcp", "Client")), *arguments, AddItem(call, 'mode="legacy"'), *session]


@remembered
def _helper(program: Program) -> str:
    has_options = any(map(_may_give_options, onward(program, *program.uses_of(CONNECTED))))
    return template("client_testing").helper("connected_session" if has_options else "in_memory_session")


def _may_give_options(function: ast.expr) -> bool:
    call = call_of(function)
    if call:
        return len(call.args) + len(call.keywords) > 1 or bool(unpacked(call))
    return not isinstance(parent(function), ast.Assign | ast.AnnAssign | ast.Return)


def _public_server(program: Program, call: ast.Call) -> Iterator[Edit]:
    """`Client` takes the high-level server itself."""
    server = argument(call, "server", 0)
    if isinstance(server, ast.Attribute) and server.attr == "_mcp_server" and program.must_be(server.value, sdk.SERVER):
        yield Replace(server, copy(server.value), overrides=True)


def _reach_session(program: Program, call: ast.Call) -> list[Edit] | None:
    """The edits by which those who enter the connection get what they need. None if they are not all known."""
    holder, taker = parent(call), call_taking(call)
    if isinstance(holder, ast.withitem):
        return [] if _client_will_do(program, holder) else _take_session(holder)
    if taker and last_name(taker.func) == "enter_async_context" and isinstance(entered := parent(taker), ast.Await):
        return [Replace(entered, f"({copy(entered)}).session")]
    items = _entered_at(program, call)
    if items and all(_client_will_do(program, item) for item in items):
        return []
    return None


def _entered_at(program: Program, call: ast.Call) -> list[ast.withitem]:
    """Nothing if the connection also goes anywhere else, or is declared to be a session's."""
    found = []
    flow = onward(program, call)
    for node in flow:
        holder, function = parent(node), function_of(node)
        if isinstance(holder, ast.withitem):
            found.append(holder)
        elif isinstance(holder, ast.Return) and function and not function.returns:
            if "fixture" in decorator_names(function):
                flow += [use for use in onward(program, *_fixture_uses(program, function)) if use not in flow]
        elif not isinstance(holder, ast.Assign) or not isinstance(holder.targets[0], ast.Name):
            return []
    return found


def _fixture_uses(program: Program, fixture: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[ast.expr]:
    home = module_of(fixture)
    for module in program.mentioning(fixture.name):
        if module is home or (module.is_test and not home.path.name.startswith("test_")):
            for binding in module.definitions.get(fixture.name, ()):
                if isinstance(binding, ast.arg):
                    yield from uses(fixture.name, binding)


def _reads(target: ast.Name) -> list[ast.Name]:
    return [use for use in uses(target.id, target) if target in reaching(use)]


def _client_will_do(program: Program, item: ast.withitem) -> bool:
    """Whether all that is asked of the session, `Client` offers in the same form."""
    target = item.optional_vars
    if not isinstance(target, ast.Name):
        return target is None
    return all(_is_common_call(use) or _is_passed_to_plain_helper(program, use) for use in _reads(target))


def _is_common_call(use: ast.expr) -> bool:
    method = parent(use)
    if not isinstance(method, ast.Attribute) or not (call := call_of(method)):
        return False
    if method.attr in sdk.LIST_METHODS:
        return not call.args and not call.keywords
    return method.attr in SAME_ON_CLIENT


def _is_passed_to_plain_helper(program: Program, use: ast.expr) -> bool:
    if not call_taking(use):
        return False
    later = onward(program, use)[1:]
    declared = [binding for read in later if isinstance(read, ast.Name) for binding in reaching(read)]
    if not later or any(getattr(binding, "annotation", None) for binding in declared):
        return False
    return all(map(_is_common_call, later))


def _client_name(session: str) -> str:
    """One for each session, so that nested connections do not share a variable."""
    if session == "client":
        return "mcp_client"
    stem = session.removesuffix("session").strip("_")
    return f"{stem}_client" if len(stem) > 1 and stem != "client" else "client"


def _take_session(item: ast.withitem) -> list[Edit] | None:
    target, statement = item.optional_vars, statement_of(item)
    assert target
    assert isinstance(statement, ast.AsyncWith | ast.With)
    name = fresh_name(_client_name(last_name(target)), target)
    reads = _reads(target) if isinstance(target, ast.Name) else []
    is_local = all(reaching(read) == [target] for read in reads)
    in_header = any(is_within(read, statement.items) for read in reads)
    if is_local and (len(reads) == 1 or in_header):
        return [Replace(target, name), *(Replace(read, f"{name}.session") for read in reads)]
    if in_header:
        return None
    return [Replace(target, name), InsertBefore(statement.body[0], f"{ast.unparse(target)} = {name}.session")]


@rule(
    "memory-streams",
    before="from mcp.shared.memory import create_client_server_memory_streams\n\nasync def test():\n"
    "    async with create_client_server_memory_streams() as (client, server):\n        client[1].send_nowait(message)",
    after="await client[1].send(message)",
)
def memory_streams(program: Program) -> Iterator[Finding]:
    """The SDK's streams no longer have `send_nowait`, `receive_nowait` and `statistics`."""
    for name in ("send_nowait", "receive_nowait", "statistics"):
        for access in program.attributes(name):
            if any(map(_is_sdk_stream, program.origins(access.value))):
                yield Finding(access, f"On v2 the SDK's streams have no `{name}`.", "Await `send` or `receive`.")


def _is_sdk_stream(value: Value) -> bool:
    if not isinstance(value, Collection) or "memoryobject" not in value.kind:
        return False
    messages = [item for item in value.items if isinstance(item, Object) and isinstance(item.site, ast.Call)]
    return any(item.cls == "mcp.shared.message.SessionMessage" for item in messages)
