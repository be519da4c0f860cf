"""Timeouts are numbers of seconds."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from datetime import timedelta

from mcp_migrate.api import (
    FORWARDERS,
    FUNCTIONS,
    NONE,
    Const,
    Edit,
    Finding,
    Method,
    Object,
    Program,
    Replace,
    Value,
    assigned_targets,
    assigned_value,
    bindings,
    call_of,
    call_taking,
    copy,
    function_of,
    imported,
    is_load,
    is_none,
    is_plain,
    is_vague,
    is_within,
    last_name,
    onward,
    parameters,
    parent,
    rule,
    unpacked,
    uses,
)

from .. import sdk
from ..templates import template
from ..usage.arguments import all_arguments
from ..usage.constructors import constructor_calls
from ..usage.evidence import is_from_v1
from .session import CLIENT, session_calls

TIMEDELTA = imported("datetime", "timedelta")
GROUP = "mcp.client.session_group"
HOLD_TIMEOUTS = (f"{GROUP}.ClientSessionParameters", f"{GROUP}.StreamableHttpParameters")
CONNECTED = "mcp.shared.memory.create_connected_server_and_client_session"
DURATION = "datetime.timedelta"
NUMBERS = ("builtins.int", "builtins.float")
OVERRIDABLE = ((sdk.CLIENT_SESSION, "send_request"), (sdk.CLIENT_SESSION, "call_tool"))


def _is_duration(value: Value) -> bool:
    return isinstance(value, Object) and value.cls == DURATION


def _is_now_a_number(program: Program, value: Value) -> bool:
    """A timeout that was read from one of the SDK's objects."""
    read = getattr(value, "site", None)
    return _is_duration(value) and isinstance(read, ast.Attribute) and program.is_instance(read.value, *HOLD_TIMEOUTS)


def in_seconds(program: Program, timeout: ast.expr, unknown_too: bool) -> str | None:
    """Code for the timeout as a number, or None if it is one already."""
    values = program.origins(timeout)
    durations = {value for value in values if _is_still_duration(program, value)}
    if not durations and not (unknown_too and _is_unknown(program, timeout)):
        return None
    if isinstance(timeout, ast.IfExp):
        return _choice_in_seconds(program, timeout, unknown_too)
    if number := _written_out(program, timeout):
        return number
    if program.must_be(timeout, DURATION) and values - NONE == durations and not _may_come_from_sdk(program, timeout):
        if values == durations and all(map(_is_duration, program.values(timeout))):
            return f"{copy(timeout)}.total_seconds()"
        if is_plain(timeout):
            return f"{_unless_none(timeout)}{copy(timeout)}.total_seconds()"
    return f"{template('client_transport').helper('seconds')}({copy(timeout)})"


def _is_unknown(program: Program, timeout: ast.expr) -> bool:
    """An annotation that says it is a number is taken at its word."""
    if not any(map(is_vague, program.origins(timeout))):
        return False
    declared = program.values(timeout) - NONE
    return not declared or not all(isinstance(value, Const) or program.is_a(value, *NUMBERS) for value in declared)


def _choice_in_seconds(program: Program, choice: ast.IfExp, unknown_too: bool) -> str:
    amount = _seconds_given(program, choice.body)
    if amount and is_plain(amount) and is_none(choice.orelse):
        test, same = ast.unparse(choice.test), ast.unparse(amount)
        if test == same:
            return f"{copy(amount)} or None"
        if test == f"{same} is not None":
            return copy(amount)
    body = in_seconds(program, choice.body, unknown_too) or copy(choice.body)
    orelse = in_seconds(program, choice.orelse, unknown_too) or copy(choice.orelse)
    if ast.unparse(choice.test) in (ast.unparse(choice.body), f"{ast.unparse(choice.body)} is not None"):
        body = body.removeprefix(_unless_none(choice.body))
    if " else " in body:
        body = f"({body})"
    return f"{body} if {copy(choice.test)} else {orelse}"


def _unless_none(timeout: ast.expr) -> str:
    return f"None if {copy(timeout)} is None else "


def _may_come_from_sdk(program: Program, timeout: ast.expr) -> bool:
    """The SDK calls an override of its methods too, and on v2 gives it a number whatever the annotation says."""
    for owner, name in OVERRIDABLE:
        for method in program.bindings_in(program.subclasses(owner), name):
            if not isinstance(method, FUNCTIONS):
                continue
            taken = [parameter for parameter in parameters(method) if "timeout" in parameter.arg]
            reads = [use for parameter in taken for use in uses(parameter.arg, parameter)]
            if any(is_within(place, timeout) for place in onward(program, *reads)):
                return True
    return False


def _is_still_duration(program: Program, value: Value) -> bool:
    return _is_duration(value) and not _is_now_a_number(program, value)


def _parts(program: Program, timeout: ast.expr) -> dict[str, ast.expr]:
    """The keywords of a `timedelta(...)` that stands right there, if it has nothing else."""
    if not isinstance(timeout, ast.Call) or DURATION not in program.symbols(timeout.func):
        return {}
    if timeout.args or unpacked(timeout):
        return {}
    return {str(given.arg): given.value for given in timeout.keywords}


def _seconds_given(program: Program, timeout: ast.expr) -> ast.expr | None:
    parts = _parts(program, timeout)
    return parts.get("seconds") if len(parts) == 1 else None


def _written_out(program: Program, timeout: ast.expr) -> str | None:
    """The seconds of a `timedelta(...)` that stands right there."""
    if amount := _seconds_given(program, timeout):
        return copy(amount)
    parts = _parts(program, timeout)
    if not parts or not all(isinstance(part, ast.Constant) for part in parts.values()):
        return None
    amounts = {unit: ast.literal_eval(part) for unit, part in parts.items()}
    return f"{timedelta(**amounts).total_seconds():.12g}"


def _where_made(timeout: ast.expr, timeouts: list[ast.expr]) -> ast.expr:
    """The value of a local variable that only ever serves as a timeout of the SDK, or else the expression itself."""
    if not isinstance(timeout, ast.Name) or not set(uses(timeout.id, timeout)) <= set(timeouts):
        return timeout
    stores = bindings(timeout.id, timeout)
    if len(stores) != 1 or not function_of(stores[0]) or not isinstance(parent(stores[0]), ast.Assign):
        return timeout
    value = assigned_value(stores[0])
    return value if value and len(assigned_targets(value)) == 1 else timeout


def _timeouts(program: Program) -> Iterator[ast.expr]:
    for owner, method, calls in _takers(program):
        for call in calls:
            yield from (value for name, value in all_arguments(program, call, owner, method) if "timeout" in name)
    for given in program.keywords("read_timeout_seconds"):
        taker = call_taking(given.value)
        if taker and (_is_expected_of_sdk(program, taker) or _forwards_to_sdk(program, taker)):
            yield given.value


def _is_expected_of_sdk(program: Program, call: ast.Call) -> bool:
    """Whether it is a mock's assertion, other than about one of the project's own functions."""
    if not isinstance(call.func, ast.Attribute) or not call.func.attr.startswith("assert_"):
        return False
    mocked = last_name(call.func.value)
    if program.library.has_member(sdk.CLIENT_SESSION, mocked):
        return True
    sources = (module for module in program.mentioning(mocked) if not module.is_test)
    return not any(isinstance(found, FUNCTIONS) for module in sources for found in module.definitions.get(mocked, ()))


def _takers(program: Program) -> Iterator[tuple[str, str | None, list[ast.Call]]]:
    """The classes, functions and methods that take a timeout, each with its calls."""
    yield sdk.CLIENT_SESSION, None, constructor_calls(program, sdk.CLIENT_SESSION)
    for method in ("call_tool", "send_request"):
        yield sdk.CLIENT_SESSION, method, [call for _, call in session_calls(program, method)]
    for name in (CONNECTED, *HOLD_TIMEOUTS):
        yield name, None, program.calls_to(name)
    for cls, method in ((f"{GROUP}.ClientSessionGroup", "call_tool"), (sdk.SERVER_SESSION, "send_request")):
        yield cls, method, program.method_calls(cls, method)


def _forwards_to_sdk(program: Program, call: ast.Call) -> bool:
    """`partial(ClientSession, ...)` and its kin."""
    if not call.args or last_name(call.func) not in FORWARDERS:
        return False
    for callee in program.values(call.args[0]):
        owner = getattr(callee.receiver, "cls", "") if isinstance(callee, Method) else getattr(callee, "name", "")
        if program.library.owns(str(owner)):
            return True
    return False


@rule(
    "timeout-seconds",
    before="from datetime import timedelta\n"
    + CLIENT
    + 'await session.call_tool("a", read_timeout_seconds=timedelta(minutes=1))',
    after='await session.call_tool("a", read_timeout_seconds=60)',
    proves_v1=True,
    on_both="timeout",
)
def timeout_seconds(program: Program) -> Iterator[Finding]:
    """Timeouts are numbers of seconds. A `timedelta` raises TypeError at the first request."""
    timeouts = list(_timeouts(program))
    for timeout in timeouts:
        made = _where_made(timeout, timeouts)
        if code := in_seconds(program, made, unknown_too=is_from_v1(program, timeout)):
            message = "On v2 this timeout has to be a number of seconds."
            if any(_is_used_as_duration(program, use) for use in onward(program, timeout)[1:]):
                yield Finding(timeout, message, "Your own code may get it too, and needs a `timedelta`.")
            else:
                yield Finding(timeout, message, "Pass `.total_seconds()`.", [Replace(made, code)])
    yield from _read_as_durations(program)


def _read_as_durations(program: Program) -> Iterator[Finding]:
    if not any(map(program.uses_of, HOLD_TIMEOUTS)):
        return
    fields = [*program.attributes("timeout"), *program.attributes("sse_read_timeout")]
    fields += program.attributes("read_timeout_seconds")
    reads = [field for field in fields if is_load(field) and program.is_instance(field.value, *HOLD_TIMEOUTS)]
    for use in onward(program, *reads):
        values = program.origins(use) - NONE
        numbers = {value for value in values if _is_now_a_number(program, value)}
        if numbers and _is_used_as_duration(program, use):
            edits = [_as_number(use)] if values == numbers else []
            yield Finding(use, "On v2 this timeout is a number of seconds.", "Use it as a number.", edits)


def _is_used_as_duration(program: Program, use: ast.expr) -> bool:
    holder = parent(use)
    if isinstance(holder, ast.Attribute):
        return hasattr(timedelta, holder.attr)
    if not isinstance(holder, ast.Compare | ast.BinOp):
        return False
    operands = [part for part in ast.iter_child_nodes(holder) if isinstance(part, ast.expr)]
    return any(_is_still_duration(program, value) for part in operands for value in program.origins(part))


def _as_number(use: ast.expr) -> Edit:
    holder = parent(use)
    if holder and last_name(holder) == "total_seconds" and (call := call_of(holder)):
        return Replace(call, copy(use))
    return Replace(use, f"{TIMEDELTA}(seconds={copy(use)})")
