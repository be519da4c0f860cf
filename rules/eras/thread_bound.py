"""The things that work only on the thread that made them, and the code that uses them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Callable,
    Program,
    ancestors,
    assigned_targets,
    call_of,
    decorator_names,
    function_of,
    handlers_around,
    is_load,
    is_within,
    keyword,
    last_name,
    module_of,
    onward,
    own_nodes,
    parent,
    reach,
    remembered,
    scope_of,
    spelt,
    sure_callees,
    unpacked,
)

from .writes import CACHES, sole_value

NEED_THE_LOOP = {
    *("asyncio.get_event_loop", "asyncio.get_running_loop", "asyncio.create_task", "asyncio.ensure_future"),
    *("asyncio.current_task", "asyncio.all_tasks", "asyncio.Future"),
    *("signal.signal", "signal.alarm", "signal.setitimer", "anyio.current_time", "anyio.get_current_task"),
}
RAISE_WITHOUT_LOOP = {"asyncio.get_running_loop", "asyncio.create_task"}
LOOP_NAMES = {name.rpartition(".")[2] for name in NEED_THE_LOOP}
PER_THREAD_IN_MEMORY = ("sqlalchemy.create_engine", "sqlmodel.create_engine", "peewee.SqliteDatabase")
"""They connect once per thread, so each thread has an in-memory database of its own."""
BOUND_TO_THREAD = {
    **dict.fromkeys(
        (
            *("sqlite3.connect", "sqlite3.dbapi2.connect", "sqlite3.Connection", "pysqlite3.connect", "shelve.open"),
            *("duckdb.connect", "apsw.Connection", "sqlite_utils.Database", *PER_THREAD_IN_MEMORY),
        ),
        "a shared database connection",
    ),
    **dict.fromkeys(
        ("threading.local", "win32com.client.Dispatch", "tkinter.Tk"), "an object that belongs to one thread"
    ),
    **dict.fromkeys(("asyncio.Queue", "asyncio.Event"), "an asyncio object"),
}


def bound_to_thread(program: Program, function: Callable) -> str:
    """What the function uses that needs the loop's thread, or nothing."""
    if not _shared_objects(program) and not any(map(program.mentioning, LOOP_NAMES)):
        return ""
    for reached in reach(program, function):
        if not isinstance(reached, ast.AsyncFunctionDef) and (what := _bound_in(program, reached)):
            return what
    return ""


def fails_on_thread(program: Program, function: Callable) -> bool:
    """Whether it plainly asks for the running loop, or uses a connection that refuses other threads."""
    pending = [function]
    for reached in pending:
        for call in (node for node in own_nodes(reached) if isinstance(node, ast.Call)):
            if program.symbols(call.func) & RAISE_WITHOUT_LOOP and not any(handlers_around(call)):
                return True
            if isinstance(call.func, ast.Attribute) and _is_strict_connection(program, call.func.value):
                return True
            plain = (callee for callee in sure_callees(program, call) if isinstance(callee, ast.FunctionDef))
            pending += [callee for callee in plain if callee not in pending and program.functions(call.func)]
    return False


def _is_strict_connection(program: Program, value: ast.expr) -> bool:
    """One that sqlite3 made at import, with its check of the thread left on."""
    made = sole_value(program, value)
    if not isinstance(made, ast.Call) or function_of(made) or keyword(made, "check_same_thread") or unpacked(made):
        return False
    return "sqlite3.connect" in program.symbols(made.func)


@remembered
def _shared_objects(program: Program) -> dict[str, str]:
    """The names of the variables and attributes that hold something bound to a thread, and what that is."""
    found = {}
    for maker, what in BOUND_TO_THREAD.items():
        if not program.mentioning(maker.partition(".")[0]):
            continue
        for call in program.calls_to(maker):
            if maker not in PER_THREAD_IN_MEMORY or _is_in_memory(program, call):
                found.update(dict.fromkeys(_kept_under(program, call), what))
    return found


def _kept_under(program: Program, call: ast.Call) -> Iterator[str]:
    """The names under which the call's result outlives the function that makes it."""
    function = function_of(call)
    results: list[ast.expr] = [call]
    if function and _is_returned(program, call, function):
        if decorator_names(function) & CACHES:
            yield function.name
        results += [call_of(reference) or reference for reference, _ in program.references(function)]
    for result in results:
        for target in assigned_targets(result):
            if isinstance(target, ast.Attribute) or not _lasts_one_call(target):
                yield last_name(target)
    if isinstance(parent(call), ast.keyword) or (function and _is_yielded_by_lifespan(program, function)):
        yield "lifespan_context"


def _is_in_memory(program: Program, call: ast.Call) -> bool:
    addresses = spelt(program.tracing_flow, call.args[0]) if call.args else ()
    return any(":memory:" in address or address.endswith("://") for address in addresses)


def _is_returned(program: Program, call: ast.Call, function: Callable) -> bool:
    returned = [node.value for node in own_nodes(function) if isinstance(node, ast.Return) and node.value]
    if not returned or all(map(_stays_put, onward(program, call))):
        return False
    return any(getattr(value, "site", None) is call for result in returned for value in program.origins(result))


def _stays_put(use: ast.expr) -> bool:
    """Whether the value only has a member read, or goes into a variable."""
    targets = assigned_targets(use)
    if targets:
        return all(isinstance(target, ast.Name) for target in targets)
    return isinstance(parent(use), ast.Attribute | ast.Compare)


def _is_yielded_by_lifespan(program: Program, function: Callable) -> bool:
    return any(function in program.functions(given.value) for given in program.keywords("lifespan"))


def _lasts_one_call(variable: ast.expr) -> bool:
    """No global, and no closure of a handler."""
    scope, name = scope_of(variable), last_name(variable)
    if isinstance(scope, ast.Module | ast.ClassDef):
        return False
    if any(name in statement.names and is_within(statement, scope) for statement in module_of(scope).declarations):
        return False
    namesakes = module_of(variable).names.get(name, ())
    return not any(scope in ancestors(use) and scope_of(use) is not scope for use in namesakes)


@remembered
def _bound_in(program: Program, function: Callable) -> str:
    """What in this function's own body needs the loop's thread, or nothing."""
    shared = _shared_objects(program)
    for node in own_nodes(function):
        if not isinstance(node, ast.Name | ast.Attribute) or not is_load(node):
            continue
        name = last_name(node)
        if name in shared and not _is_own_variable(program, node):
            return shared[name]
        if name in LOOP_NAMES and program.symbols(node) & NEED_THE_LOOP:
            return "the main thread" if "signal" in name else "the running event loop"
    return ""


def _is_own_variable(program: Program, read: ast.expr) -> bool:
    if not isinstance(read, ast.Name) or not _lasts_one_call(read):
        return False
    definitions = program.definitions(read)
    return bool(definitions) and scope_of(definitions[0]) is scope_of(read)
