"""Timeouts are seconds, and a timeout has a new error code."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from datetime import timedelta

from mcp_migrate.api import (
    FORWARDERS,
    NONE,
    Const,
    Finding,
    History,
    Method,
    Object,
    Program,
    Replace,
    Value,
    argument,
    call_of,
    call_taking,
    copy,
    enclosing,
    helper,
    imported,
    is_load,
    is_vague,
    last_name,
    module_of,
    onward,
    operand,
    parent,
    rule,
)

from .. import sdk
from ..usage.arguments import all_arguments, constructor_calls
from ..usage.comparisons import compared_with
from ..usage.evidence import is_from_v1
from .session import CLIENT, session_calls

TIMEDELTA = imported("datetime", "timedelta")
SECONDS = helper(
    "seconds",
    f"""
    def seconds(timeout: {TIMEDELTA} | float | None) -> float | None:
        return timeout.total_seconds() if isinstance(timeout, {TIMEDELTA}) else timeout
    """,
)
GROUP = "mcp.client.session_group"
HOLD_TIMEOUTS = (f"{GROUP}.ClientSessionParameters", f"{GROUP}.StreamableHttpParameters")
CONNECTED = "mcp.shared.memory.create_connected_server_and_client_session"
OLD_TEXT = "Timed out while waiting for response to "
OLD_CODES: dict[object, str] = {408: "REQUEST_TIMEOUT", 32600: "INVALID_REQUEST"}


def _is_duration(value: Value) -> bool:
    return isinstance(value, Object) and value.cls == "datetime.timedelta"


def _is_now_a_number(program: Program, value: Value) -> bool:
    """A timeout that was read from one of the SDK's objects."""
    read = getattr(value, "site", None)
    return _is_duration(value) and isinstance(read, ast.Attribute) and program.is_instance(read.value, *HOLD_TIMEOUTS)


def in_seconds(program: Program, timeout: ast.expr, unknown_too: bool) -> str | None:
    """Code for the timeout as a number, or None if it is one already."""
    values = program.origins(timeout)
    durations = {each for each in values if _is_duration(each) and not _is_now_a_number(program, each)}
    if not durations and not (unknown_too and any(map(is_vague, values))):
        return None
    if isinstance(timeout, ast.Call) and "datetime.timedelta" in program.symbols(timeout.func) and not timeout.args:
        parts = {each.arg or "": each.value for each in timeout.keywords}
        if list(parts) == ["seconds"]:
            return copy(parts["seconds"])
        if all(isinstance(each, ast.Constant) for each in parts.values()) and "" not in parts:
            return (
                f"{timedelta(**{name: ast.literal_eval(value) for name, value in parts.items()}).total_seconds():.12g}"
            )
    declared = program.values(timeout)
    if values == durations and all(map(_is_duration, declared)):
        return f"{operand(timeout)}.total_seconds()"
    return f"{SECONDS}({copy(timeout)})"


def _timeouts(program: Program) -> Iterator[ast.expr]:
    takers: list[tuple[str, str | None, list[ast.Call]]] = [
        (sdk.CLIENT_SESSION, None, constructor_calls(program, sdk.CLIENT_SESSION)),
        *(
            (sdk.CLIENT_SESSION, name, [call for _, call in session_calls(program, name)])
            for name in ("call_tool", "send_request")
        ),
        *((name, None, program.calls_to(name)) for name in (CONNECTED, *HOLD_TIMEOUTS)),
        (f"{GROUP}.ClientSessionGroup", "call_tool", program.method_calls(f"{GROUP}.ClientSessionGroup", "call_tool")),
        (sdk.SERVER_SESSION, "send_request", program.method_calls(sdk.SERVER_SESSION, "send_request")),
    ]
    for owner, method, calls in takers:
        for call in calls:
            yield from (value for name, value in all_arguments(program, call, owner, method) if "timeout" in name)
    for given in program.keywords("read_timeout_seconds"):
        taker = call_taking(given.value)
        if taker and (last_name(taker.func).startswith("assert_") or _forwards_to_sdk(program, taker)):
            yield given.value


def _forwards_to_sdk(program: Program, call: ast.Call) -> bool:
    """`partial(ClientSession, ...)` and its kin."""
    callees = program.values(call.args[0]) if call.args and last_name(call.func) in FORWARDERS else ()
    owners = (
        getattr(each.receiver, "cls", "") if isinstance(each, Method) else getattr(each, "name", "") for each in callees
    )
    return any(program.library.owns(str(each)) for each in owners)


@rule(
    "timeout-seconds",
    before="from datetime import timedelta\n"
    + CLIENT
    + 'await session.call_tool("a", read_timeout_seconds=timedelta(minutes=1))',
    after='await session.call_tool("a", read_timeout_seconds=60)',
    proves_v1=True,
)
def timeout_seconds(program: Program) -> Iterator[Finding]:
    """Timeouts are numbers of seconds. A `timedelta` raises TypeError at the first request."""
    for timeout in _timeouts(program):
        if code := in_seconds(program, timeout, unknown_too=is_from_v1(program, timeout)):
            yield Finding(
                timeout,
                "On v2 this timeout has to be a number of seconds.",
                "Pass `.total_seconds()`.",
                [Replace(timeout, code)],
            )
    yield from _read_as_durations(program)


def _read_as_durations(program: Program) -> Iterator[Finding]:
    names = ("timeout", "sse_read_timeout", "read_timeout_seconds") if any(map(program.uses_of, HOLD_TIMEOUTS)) else ()
    reads = (each for name in names for each in program.attributes(name) if is_load(each))
    for use in onward(program, *(each for each in reads if program.is_instance(each.value, *HOLD_TIMEOUTS))):
        values, holder = program.origins(use), parent(use)
        operands = ast.iter_child_nodes(holder) if isinstance(holder, ast.Compare | ast.BinOp) else ()
        others = (value for each in operands if isinstance(each, ast.expr) for value in program.origins(each))
        beside_duration = any(_is_duration(each) and not _is_now_a_number(program, each) for each in others)
        numbers = {each for each in values if _is_now_a_number(program, each)}
        if numbers and (beside_duration or (isinstance(holder, ast.Attribute) and hasattr(timedelta, holder.attr))):
            call = call_of(holder) if isinstance(holder, ast.Attribute) and holder.attr == "total_seconds" else None
            edit = Replace(call, operand(use)) if call else Replace(use, f"{TIMEDELTA}(seconds={copy(use)})")
            edits = [edit] * (values - NONE == numbers)
            yield Finding(use, "On v2 this timeout is a number of seconds.", "Use it as a number.", edits)


@rule(
    "timeout-code",
    before="from mcp import McpError\n\ndef timed_out(error: McpError):\n    return error.error.code == 408",
    after="return error.error.code == REQUEST_TIMEOUT",
    history=History.SUSPECT,
)
def timeout_code(program: Program) -> Iterator[Finding]:
    """A timeout's error code is now -32001, not 408, and a lost session's is -32600, not 32600.

    The old comparisons are silently false. So is a search for the old text of a timeout.
    """
    codes = [
        each
        for each in program.attributes("code")
        if program.is_instance(each.value, sdk.ERROR_DATA)
        or (last_name(each.value) == "error" and program.is_unknown(each.value) and program.uses_of(sdk.MCP_ERROR))
    ]
    compared = [each for use in onward(program, *codes) for each in compared_with(program, use)]
    simulated = (argument(call, "code") for call in program.calls_to(sdk.ERROR_DATA) if module_of(call).is_test)
    for number in (*compared, *(filter(None, simulated) if compared else ())):
        values = program.values(number)
        old = (
            408
            if last_name(number) == "REQUEST_TIMEOUT"
            and not any(name.startswith("mcp.") for name in program.symbols(number))
            else next((each.value for each in values if isinstance(each, Const)), None)
        )
        if old in OLD_CODES and not _raised_by_project(program, old):
            name = f"types.{OLD_CODES[old]}" if isinstance(parent(number), ast.MatchValue) else OLD_CODES[old]
            code = f"{imported('mcp', 'types')}.{OLD_CODES[old]}" if "." in name else imported("mcp.types", name)
            yield Finding(
                number,
                f"v2 never reports the code {old}.",
                f"Compare with `mcp.types.{OLD_CODES[old]}`.",
                [Replace(number, code)],
            )
    for module in program.mentioning("Timed") if program.uses_of(sdk.CLIENT_SESSION) else ():
        for text in (
            each for value in module.strings if value.startswith("Timed out") for each in module.strings[value]
        ):
            if _looks_for_timeout(text):
                advice = "Compare the error's code with `mcp.types.REQUEST_TIMEOUT`."
                yield Finding(text, "v2 words a timeout differently.", advice)


def _looks_for_timeout(text: ast.Constant) -> bool:
    """Whether the string is searched for in an error, and can be part of v1's wording."""
    module, call = module_of(text), call_taking(text)
    fits = OLD_TEXT.startswith(str(text.value)) or str(text.value).startswith(OLD_TEXT)
    is_distinct = len(str(text.value)) > len("Timed out") or not module.words.isdisjoint((b"McpError", b"MCPError"))
    is_made = (
        isinstance(parent(text), ast.JoinedStr)
        or enclosing(text, ast.Raise)
        or (call and last_name(call.func)[:1].isupper())
    )
    return fits and is_distinct and not is_made


def _raised_by_project(program: Program, code: object) -> bool:
    given = (
        each.value
        for call in program.calls_to(sdk.ERROR_DATA)
        if not module_of(call).is_test
        for each in call.keywords
        if each.arg == "code"
    )
    return any(Const(code) in program.values(each) for each in given)
