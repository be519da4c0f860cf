"""A parameter for a setting that a local helper reads from the server that it is given."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    FUNCTIONS,
    AddItem,
    Edit,
    FunctionNode,
    Program,
    Replace,
    bindings,
    call_of,
    decorator_names,
    function_of,
    is_load,
    is_plain,
    module_of,
    occurrences,
    takes_self,
    unpacked,
)

from ..usage.http_usage import http_usages
from .http_needs import free_name
from .http_writes import server_of

TYPES = {"host": "str", "port": "int", "sse_path": "str", "message_path": "str", "streamable_http_path": "str"}
PASS_ARGUMENTS_ON = {"contextmanager", "asynccontextmanager"}


def read_by_callers(program: Program, name: str, read: ast.expr) -> list[Edit]:
    """Move the read to the helper's calls, where each has one server. The next pass finds its value there."""
    function = function_of(read)
    if name not in TYPES or not isinstance(function, FUNCTIONS) or not _can_take_another(function):
        return []
    parameter = _parameter_read(read)
    calls = _all_calls(program, function)
    if parameter not in function.args.args or not parameter or calls is None:
        return []
    usages = [usage for usage in http_usages(program) if read in usage.reads(name)]
    if not any(usage.sets(name) for usage in usages):
        return []
    callers = {function_of(call) for call in calls}
    if any(function_of(write) not in callers for usage in usages for write in usage.writes(name)):
        return []

    added = free_name(name, [function])
    edits: list[Edit] = [AddItem(function, f"{added}: {TYPES[name]}" if parameter.annotation else added)]
    reads = dict.fromkeys(other for usage in usages for other in usage.reads(name))
    edits += [Replace(other, added) for other in reads if _parameter_read(other) is parameter]
    for invocation in program.invocations(function):
        server = invocation.argument_for(function, parameter)
        if not server or not is_plain(server):
            return []
        edits.append(AddItem(invocation.call, f"{added}={ast.unparse(server)}.settings.{name}"))
    return edits


def _can_take_another(function: FunctionNode) -> bool:
    """Whether only the project calls it, and a parameter can go last."""
    given = function.args
    if given.defaults or given.vararg or given.kwarg or given.kwonlyargs or takes_self(function):
        return False
    if not decorator_names(function) <= PASS_ARGUMENTS_ON:
        return False
    if module_of(function).is_test:
        return not function.name.startswith(("test", "pytest_"))
    return function.name.startswith("_")


def _parameter_read(read: ast.expr) -> ast.arg | None:
    """The `server` of `server.settings.port`, if that is a parameter which is never assigned."""
    server = server_of(read.value) if isinstance(read, ast.Attribute) and is_load(read) else None
    found = bindings(server.id, server) if isinstance(server, ast.Name) else []
    return found[0] if len(found) == 1 and isinstance(found[0], ast.arg) else None


def _all_calls(program: Program, function: FunctionNode) -> list[ast.Call] | None:
    """None if the function is also used in another way."""
    calls = []
    for place in occurrences(program, function.name, function):
        if place is function or isinstance(place, ast.alias):
            continue
        call = call_of(place)
        if not call or unpacked(call) or function_of(call) is function:
            return None
        calls.append(call)
    followed = {invocation.call for invocation in program.invocations(function)}
    return calls if followed == set(calls) else None
