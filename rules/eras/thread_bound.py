"""The things that work only on the thread that made them, and the code that uses them."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Callable,
    Program,
    ancestors,
    assigned_targets,
    assigned_value,
    body_of,
    call_of,
    decorator_names,
    function_of,
    handlers_around,
    is_load,
    keyword,
    last_name,
    module_of,
    onward,
    parent,
    reach,
    remembered,
    scope_of,
    spelt,
    sure_callees,
    unpacked,
)

from .writes import CACHES

NEED_THE_LOOP = {
    *(
        f"asyncio.{name}"
        for name in (
            "get_event_loop",
            "get_running_loop",
            "create_task",
            "ensure_future",
            "current_task",
            "all_tasks",
            "Future",
        )
    ),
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
    for each in pending:
        for call in (node for node in body_of(program, each) if isinstance(node, ast.Call)):
            if program.symbols(call.func) & RAISE_WITHOUT_LOOP and not any(handlers_around(call)):
                return True
            if isinstance(call.func, ast.Attribute) and _is_strict_connection(program, call.func.value):
                return True
            plain = (callee for callee in sure_callees(program, call) if isinstance(callee, ast.FunctionDef))
            pending += [callee for callee in plain if callee not in pending and program.functions(call.func)]
    return False


def _is_strict_connection(program: Program, value: ast.expr) -> bool:
    """One that sqlite3 made at import, with its check of the thread left on."""
    definitions = program.definitions(value)
    made = assigned_value(definitions[0]) if len(definitions) == 1 else None
    if not isinstance(made, ast.Call) or function_of(made) or keyword(made, "check_same_thread") or unpacked(made):
        return False
    return "sqlite3.connect" in program.symbols(made.func)


@remembered
def _shared_objects(program: Program) -> dict[str, str]:
    """The names of the variables and attributes that hold something bound to a thread, and what that is."""
    found = {}
    for maker, what in BOUND_TO_THREAD.items():
        for call in program.calls_to(maker) if program.mentioning(maker.partition(".")[0]) else ():
            if maker in PER_THREAD_IN_MEMORY and not _is_in_memory(program, call):
                continue
            function = function_of(call)
            if function and decorator_names(function) & CACHES and _is_returned(program, call, function):
                found[function.name] = what
            made = [
                call,
                *(
                    call_of(each) or each
                    for each, _ in (
                        program.references(function) if function and _is_returned(program, call, function) else ()
                    )
                ),
            ]
            for target in (target for each in made for target in assigned_targets(each)):
                if isinstance(target, ast.Attribute) or not _is_local(program, target):
                    found[last_name(target)] = what
            if isinstance(parent(call), ast.keyword) or (function and _is_yielded_by_lifespan(program, function)):
                found["lifespan_context"] = what
    return found


def _is_in_memory(program: Program, call: ast.Call) -> bool:
    addresses = (text for each in call.args[:1] for text in spelt(program.tracing_flow, each))
    return any(":memory:" in each or each.endswith("://") for each in addresses)


def _is_returned(program: Program, call: ast.Call, function: Callable) -> bool:
    if all(map(_stays_put, onward(program, call))):
        return False
    returned = (each.value for each in body_of(program, function) if isinstance(each, ast.Return) and each.value)
    return any(getattr(value, "site", None) is call for each in returned for value in program.origins(each))


def _stays_put(use: ast.expr) -> bool:
    """Whether the value only has a member read, or goes into a variable."""
    targets = assigned_targets(use)
    if targets:
        return all(isinstance(target, ast.Name) for target in targets)
    return isinstance(parent(use), ast.Attribute | ast.Compare)


def _is_yielded_by_lifespan(program: Program, function: Callable) -> bool:
    return any(function in program.functions(each.value) for each in program.keywords("lifespan"))


def _is_local(program: Program, target: ast.expr) -> bool:
    """Whether the variable lives for one call only: no global, and no closure of a handler."""
    scope, name = scope_of(target), last_name(target)
    declared = any(isinstance(each, ast.Global | ast.Nonlocal) and name in each.names for each in ast.walk(scope))
    captured = any(
        scope in ancestors(each) and scope_of(each) is not scope for each in module_of(target).names.get(name, ())
    )
    return not isinstance(scope, ast.Module | ast.ClassDef) and not declared and not captured


@remembered
def _bound_in(program: Program, function: Callable) -> str:
    """What in this function's own body needs the loop's thread, or nothing."""
    shared = _shared_objects(program)
    for node in body_of(program, function):
        if isinstance(node, ast.Name | ast.Attribute) and is_load(node):
            if last_name(node) in shared and (
                isinstance(node, ast.Attribute)
                or not _is_local(program, node)
                or scope_of(node) is not _binder(program, node)
            ):
                return shared[last_name(node)]
            if last_name(node) in LOOP_NAMES and program.symbols(node) & NEED_THE_LOOP:
                return "the running event loop" if "signal" not in last_name(node) else "the main thread"
    return ""


def _binder(program: Program, name: ast.expr) -> ast.AST | None:
    return next(map(scope_of, program.definitions(name)), None)
