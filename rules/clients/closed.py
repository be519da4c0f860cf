"""Code that reconnects when a session's stream is closed."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    History,
    Program,
    Remove,
    Replace,
    alternatives,
    assigned_targets,
    call_taking,
    catches_all,
    copy,
    enclosing,
    fresh_name,
    imported,
    indented,
    is_load,
    is_plain,
    last_name,
    module_of,
    occurrences,
    parent,
    regex,
    remembered,
    rule,
    span,
    statement_of,
    uses,
)

from .. import sdk
from ..usage.common_names import MCP_ERROR
from .catching import GROUPS, Part, guarded_code, runs
from .session import session_calls

CLOSED = ("anyio.ClosedResourceError", "anyio.BrokenResourceError")
REQUESTS = (*sdk.LIST_METHODS, "call_tool", "read_resource", "get_prompt", "complete", "send_ping", "send_request")
KNOWS_THE_CODE = ("CONNECTION_CLOSED", "ConnectionClosedError", "32000")
CODE = imported("mcp.types", "CONNECTION_CLOSED")
COMMENT = regex(r"#[^\r\n]*")
SHORT_BLOCK = 3
"""The most statements that a fix repeats."""


@rule(
    "closed-connection",
    before="import anyio\nfrom mcp import ClientSession\n\nasync def ping(session: ClientSession):\n"
    "    try:\n        await session.list_tools()\n    except anyio.ClosedResourceError:\n        await reconnect()",
    after="try:\n    await session.list_tools()\nexcept (anyio.ClosedResourceError, MCPError) as error:\n"
    "    if isinstance(error, MCPError) and error.code != CONNECTION_CLOSED:\n        raise\n    await reconnect()",
    history=History.SUSPECT,
    on_both="closed-connection",
)
def closed_connection(program: Program) -> Iterator[Finding]:
    """A request on a closed connection raises `MCPError` with `CONNECTION_CLOSED`, not anyio's `ClosedResourceError`.

    Code that reconnects on the old class never does. v2 gives the same error for a request that was under way
    when the connection closed, so a retry may repeat one that the server has acted on.
    """
    classes = [use for name in CLOSED for use in program.uses_of(name) if not module_of(use).is_test]
    tests = dict.fromkeys(test for cls in classes for test in _tests_with(program, cls))
    names = [text for name in CLOSED for text in program.strings(name.removeprefix("anyio."))]
    by_name = {statement_of(text): text for text in names if isinstance(parent(text), ast.Compare)}
    for test in (*tests, *by_name.values()):
        module = module_of(test)
        if module.is_test or module.has_word(*KNOWS_THE_CODE) or not _guards_request(program, test):
            continue
        holder = parent(test)
        if isinstance(holder, ast.ExceptHandler) and _catches_sdk_error(program, holder):
            continue
        yield Finding(
            test,
            "On v2 a request on a closed connection raises `MCPError`, which this does not match.",
            "Also match an `MCPError` whose code is `mcp.types.CONNECTION_CLOSED`.",
            _widen_handler(program, holder) if isinstance(holder, ast.ExceptHandler) else _widen_test(test),
        )


def _tests_with(program: Program, cls: ast.expr) -> Iterator[ast.expr]:
    """The groups of classes in which this one is put to use."""
    holder = parent(cls)
    if isinstance(holder, GROUPS):
        yield from _tests_with(program, holder)
        return
    names = [target for target in assigned_targets(cls) if isinstance(target, ast.Name)]
    reads = [read for name in names for read in occurrences(program, name.id, name) if is_load(read)]
    if reads:
        yield from (read for read in reads if isinstance(read, ast.expr))
    elif not isinstance(holder, ast.Raise) and getattr(holder, "func", None) is not cls:
        yield cls


@remembered
def _requests(program: Program) -> set[ast.AST]:
    return {call for name in REQUESTS for _, call in session_calls(program, name)}


def _guards_request(program: Program, test: ast.expr) -> bool:
    if not program.uses_of(sdk.CLIENT_SESSION):
        return False
    guarded = (code for code in _guarded_by(program, test) if not isinstance(code, ast.Module))
    return any(runs(program, code, _makes_request, surely=True) for code in guarded)


def _makes_request(program: Program, part: Part) -> bool:
    return not _requests(program).isdisjoint(part.nodes)


def _guarded_by(program: Program, test: ast.expr) -> list[ast.AST]:
    """A class's name in a string counts only inside an `except`, since log filters look for it too."""
    if not isinstance(test, ast.Constant):
        return guarded_code(program, test)
    handler = enclosing(test, ast.ExceptHandler)
    return getattr(parent(handler), "body", []) if handler else []


def _catches_sdk_error(program: Program, handler: ast.ExceptHandler) -> bool:
    if catches_all(program, handler):
        return True
    return any(sdk.MCP_ERROR in program.symbols(cls) for cls in alternatives(handler.type))


def _widen_test(classes: ast.expr) -> list[Edit]:
    test = call_taking(classes)
    if not test or last_name(test.func) != "isinstance" or not is_plain(test.args[0]):
        return []
    error = copy(test.args[0])
    return [Replace(test, f"{copy(test)} or (isinstance({error}, {MCP_ERROR}) and {error}.code == {CODE})")]


def _widen_handler(program: Program, closed: ast.ExceptHandler) -> list[Edit]:
    """One clause takes both classes, and deals with the SDK's other errors as they were dealt with before."""
    statement = parent(closed)
    if type(statement) is not ast.Try:
        return []
    other = next((handler for handler in statement.handlers if _catches_sdk_error(program, handler)), None)
    used = {handler.name for handler in (closed, other) if handler and handler.name and uses(handler.name, handler)}
    if len(used) > 1:
        return []
    name = used.pop() if used else closed.name or fresh_name("error", closed)
    if not other:
        return [Replace(closed, _clause(closed, MCP_ERROR, name, None))]
    first, second = sorted((closed, other), key=statement.handlers.index)
    if other.type and program.symbols(other.type) == {sdk.MCP_ERROR}:
        return [Replace(first, _clause(closed, copy(other.type), name, other)), Remove(second)]
    if first is closed and len(other.body) <= SHORT_BLOCK:
        return [Replace(closed, _clause(closed, MCP_ERROR, name, other))]
    return []


def _clause(closed: ast.ExceptHandler, sdk_error: str, name: str, other: ast.ExceptHandler | None) -> str:
    classes = [copy(cls) for cls in alternatives(closed.type)]
    if not isinstance(closed.type, ast.Tuple) and last_name(closed.type).isupper():
        classes = [f"*{classes[0]}"]
    reconnect = _body(closed)
    otherwise = _body(other) if other else "raise"
    if other and not isinstance(other.body[-1], ast.Return | ast.Raise | ast.Continue | ast.Break):
        reconnect = f"else:\n{indented(reconnect)}"
    body = f"if isinstance({name}, {sdk_error}) and {name}.code != {CODE}:\n{indented(otherwise)}\n{reconnect}"
    return f"except ({', '.join([*classes, sdk_error])}) as {name}:\n{indented(body)}"


def _body(handler: ast.ExceptHandler) -> str:
    """Its statements and comments. A comment at the end of a statement goes above it, since a copy ends its line."""
    file, cursor, _ = span(handler)
    lines = []
    for statement in handler.body:
        _, start, end = span(statement)
        lines += COMMENT.findall(file.text[cursor:start])
        cursor = end
        rest = file.text[end : file.line_end(end)].strip()
        if rest.startswith("#"):
            lines.append(rest)
            cursor = file.line_end(end)
        lines.append(copy(statement))
    return "\n".join(lines)
