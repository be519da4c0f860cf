"""`def` handlers ran on the event loop, one at a time. v2 runs them on worker threads, side by side."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    ADD_MANY,
    ADD_ONE,
    Callable,
    Display,
    Edit,
    Finding,
    History,
    InsertAfter,
    Object,
    Program,
    Remove,
    Rename,
    Replace,
    Severity,
    ancestors,
    assigned_targets,
    body_of,
    call_of,
    copy,
    decorator_names,
    function_of,
    helper,
    imported,
    is_load,
    last_name,
    module_of,
    parent,
    reach,
    remembered,
    rule,
    scope_of,
    spelt,
    wrappers,
)

from ..usage.common_names import ANY, CALLABLE
from ..usage.handlers import Handler, handlers, only_the_server_calls
from ..usage.samples import SERVER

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
CACHES = {"cache", "lru_cache", "cached_property"}
CHANGERS = {ast.Global, ast.Nonlocal, ast.Subscript, ast.Attribute, ast.AugAssign}
CHANGING_METHODS = {*ADD_ONE, *ADD_MANY, "pop", "remove", "clear"} - {"set"}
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
ON_EVENT_LOOP = helper(
    "on_event_loop",
    f'''
    def on_event_loop(function: {CALLABLE}[..., {ANY}]) -> {CALLABLE}[..., {ANY}]:
        """Keep a handler on the event loop, where the SDK would use a thread."""

        @{imported("functools", "wraps")}(function)
        async def call(*args: {ANY}, **kwargs: {ANY}) -> {ANY}:
            result = function(*args, **kwargs)
            return await result if {imported("inspect", "isawaitable")}(result) else result

        return call
    ''',
)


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
    returned = (each.value for each in body_of(program, function) if isinstance(each, ast.Return) and each.value)
    return any(getattr(value, "site", None) is call for each in returned for value in program.origins(each))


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


def _plain_functions(program: Program) -> Iterator[tuple[Handler, Callable]]:
    for handler in handlers(program):
        wrapped = isinstance(handler.given, ast.Call) and any(
            isinstance(each, ast.AsyncFunctionDef) for each in program.functions(handler.given)
        )
        for function in handler.functions if handler.kind != "completion" and not wrapped else ():
            around = wrappers(program, function)
            if not isinstance(function, ast.AsyncFunctionDef) and not any(
                isinstance(each, ast.AsyncFunctionDef) for each in around
            ):
                yield handler, function


def _keep_on_loop(program: Program, handler: Handler, function: Callable) -> list[Edit]:
    if isinstance(function, ast.FunctionDef) and only_the_server_calls(program, function):
        return [Rename(function, "def", "async def")]
    if handler.given:
        return [Replace(handler.given, f"{ON_EVENT_LOOP}({copy(handler.given)})")]
    if (
        isinstance(function, ast.Lambda)
        or function.decorator_list[0] is not handler.registration
        or isinstance(parent(function), ast.ClassDef)
    ):
        return []
    gap = "\n\n" if isinstance(parent(function), ast.Module) else "\n"
    return [
        Remove(handler.registration),
        InsertAfter(function, f"{gap}{copy(handler.registration)}({ON_EVENT_LOOP}({function.name})){gap}"),
    ]


@rule(
    "sync-thread",
    before="import sqlite3\n"
    + SERVER
    + 'db = sqlite3.connect("tides.db")\n\n@mcp.tool()\ndef count() -> int:\n    return db.execute("select count(*) from tides").fetchone()[0]',
    after='@mcp.tool()\nasync def count() -> int:\n    return db.execute("select count(*) from tides").fetchone()[0]',
    history=History.SUSPECT,
)
def sync_thread(program: Program) -> Iterator[Finding]:
    """A `def` handler now runs on a worker thread, where things bound to the loop's thread fail.

    Among them are a shared sqlite3 connection, the running event loop and thread-locals. Such a handler
    becomes `async def`. If other code calls it too, it stays as it is and is registered through a wrapper.
    """
    suspects = _shared_objects(program) or any(program.mentioning(name.rpartition(".")[2]) for name in NEED_THE_LOOP)
    for handler, function in _plain_functions(program) if suspects else ():
        if what := next(
            filter(
                None,
                (
                    _bound_in(program, each)
                    for each in reach(program, function)
                    if not isinstance(each, ast.AsyncFunctionDef)
                ),
            ),
            "",
        ):
            message = f"On v2 this {handler.kind} runs on a worker thread, but it uses {what}."
            yield Finding(
                function,
                message,
                "Make it `async def`, which keeps it on the event loop.",
                _keep_on_loop(program, handler, function),
            )
    for handler in handlers(program) if _shared_objects(program) else ():
        given = handler.given if not handler.functions and handler.given is not handler.registration else None
        if given and not module_of(given).is_test and (what := _bound_anywhere(program)):
            message = f"On v2 a `def` that is registered here runs on a worker thread, and the project uses {what}."
            edit = Replace(given, f"{ON_EVENT_LOOP}({copy(given)})")
            yield Finding(given, message, "Register it through an `async def` wrapper.", [edit])


@remembered
def _bound_anywhere(program: Program) -> str:
    """For a registration that cannot be followed, any plain function could be behind it."""
    modules = (each for name in _shared_objects(program) for each in program.mentioning(name) if not each.is_test)
    functions = (each for module in modules for each in module.nodes(ast.FunctionDef) if each.name != "__init__")
    return next(filter(None, (_bound_in(program, each) for each in functions)), "")


@rule(
    "shared-state",
    before=SERVER
    + "total = 0\n\n@mcp.tool()\ndef add(amount: int) -> int:\n    global total\n    total += amount\n    return total",
    after="@mcp.tool()\nasync def add(amount: int) -> int:\n    global total\n    total += amount\n    return total",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def shared_state(program: Program) -> Iterator[Finding]:
    """`def` handlers that change shared state can now run at the same time.

    On v1 each ran to its end before the next began. Each shared variable is reported once.
    """
    seen = set()
    for function in reach(program, *(function for _, function in _plain_functions(program))):
        for node in body_of(program, function) if getattr(function, "name", "") != "__init__" else ():
            state = _changed_state(program, node, function) if type(node) in CHANGERS else None
            if state and (key := (module_of(state), last_name(state))) not in seen:
                seen.add(key)
                message = (
                    f"On v2, `def` handlers run side by side on threads, and they change `{last_name(state)}` here."
                )
                yield Finding(node, message, "Guard it with a lock, or make those handlers `async def`.")


def _changed_state(program: Program, node: ast.AST, function: Callable) -> ast.expr | None:
    if isinstance(node, ast.Global | ast.Nonlocal):
        stores = (each for each in body_of(program, function) if isinstance(each, ast.Name) and not is_load(each))
        return next((each for each in stores if each.id in node.names), None)
    if (isinstance(node, ast.Subscript) and not is_load(node)) or (
        isinstance(node, ast.Attribute) and node.attr in CHANGING_METHODS and call_of(node)
    ):
        changed = node.value
    elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Attribute):
        made = (each.site for each in program.origins(node.target.value) if isinstance(each, Object))
        return node.target if any(each and not function_of(each) for each in made) else None
    else:
        return None
    if not isinstance(changed, ast.Name):
        return None
    held = (each.node for each in program.values(changed) if isinstance(each, Display))
    return changed if any(not function_of(each) and assigned_targets(each) for each in held) else None


@rule(
    "sync-wrapper-coroutine",
    before=SERVER
    + 'def logged(function):\n    @wraps(function)\n    def call():\n        return function()\n    return call\n\n@mcp.resource("tide://now")\n@logged\nasync def now() -> str:\n    return "high"',
    after="def logged(function):\n    @wraps(function)\n    async def call():\n        return await function()\n    return call",
    history=History.FROM_V1,
)
def sync_wrapper_coroutine(program: Program) -> Iterator[Finding]:
    """An async resource or prompt behind a plain `def` wrapper is no longer awaited.

    The client gets `<coroutine object ...>` as its text. The fix registers it through a wrapper that awaits.
    """
    for handler in (each for each in handlers(program) if each.kind in ("resource", "prompt")):
        for function in handler.functions:
            around = wrappers(program, function)
            if (
                isinstance(function, ast.AsyncFunctionDef)
                and around
                and not any(isinstance(each, ast.AsyncFunctionDef) for each in around)
            ):
                message = "On v2 nothing awaits this function, because its decorator returns a plain `def`."
                yield Finding(
                    function,
                    message,
                    "Make the decorator's wrapper `async def`.",
                    _keep_on_loop(program, handler, function),
                )
