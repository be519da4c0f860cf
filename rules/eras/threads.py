"""`def` handlers ran on the event loop, one at a time. v2 runs them on worker threads, side by side."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    FUNCTIONS,
    VALIDATORS,
    Callable,
    Finding,
    History,
    Program,
    Severity,
    ancestors,
    argument,
    body_of,
    call_of,
    call_taking,
    decorator_names,
    function_of,
    last_name,
    module_of,
    reach,
    remembered,
    rule,
    span,
    string_of,
    wrappers,
)

from ..usage.evidence import is_from_v1
from ..usage.handlers import Handler, handlers, registrations_of
from ..usage.samples import SERVER
from .on_loop import keep_on_loop, wrap
from .sharing import shared_by
from .thread_bound import bound_to_thread, fails_on_thread
from .writes import changed_object, is_local, root_of

ADVICE = "Make it `async def`, which keeps it on the event loop."
WRAP_IT = "Register it through an `async def` wrapper, which keeps it on the event loop."
NO_HANDLERS = {"property", "cached_property", "setter", "command", "callback", "contextmanager", *VALIDATORS}


@remembered
def _plain_functions(program: Program) -> list[tuple[Handler, Callable]]:
    """The handlers that v2 would send to a thread."""
    found: list[tuple[Handler, Callable]] = []
    for handler in handlers(program):
        if handler.kind == "completion" or _is_wrapped_for_loop(program, handler):
            continue
        for function in handler.functions:
            if isinstance(function, ast.AsyncFunctionDef):
                continue
            if not _keep_to_loop(program, wrappers(program, function)):
                found.append((handler, function))
    return found


def _is_wrapped_for_loop(program: Program, handler: Handler) -> bool:
    """`add_tool(wrapping(function))` or `@wrapping(server.tool())`."""
    wrapping = call_taking(handler.registration) or handler.given
    if not isinstance(wrapping, ast.Call):
        return False
    if any("async" in name.rpartition(".")[2] for name in program.symbols(wrapping.func)):
        return True
    makers = program.functions(wrapping.func)
    if wrapping is not handler.given:
        calls = (node for maker in makers for node in ast.walk(maker) if isinstance(node, ast.Call))
        called = [function for call in calls for function in program.functions(call.func)]
        makers = [*makers, *(function for function in called if not function_of(function))]
    inner = (node for maker in makers for node in ast.walk(maker) if node is not maker)
    return _keep_to_loop(program, [node for node in inner if isinstance(node, FUNCTIONS)])


def _keep_to_loop(program: Program, inner: list[Callable]) -> bool:
    """Whether one of these wrappers runs on the loop. A decorator with one of each kind picks the `def` for a `def`."""
    plain = {function_of(wrapper) for wrapper in inner if isinstance(wrapper, ast.FunctionDef) and wrapper.args.kwarg}
    if any(isinstance(wrapper, ast.AsyncFunctionDef) and function_of(wrapper) not in plain for wrapper in inner):
        return True
    calls = (node for wrapper in inner for node in body_of(program, wrapper) if isinstance(node, ast.Call))
    return any("anyio.from_thread.run_sync" in program.symbols(call.func) for call in calls)


@rule(
    "sync-thread",
    before="import sqlite3\n"
    + SERVER
    + 'db = sqlite3.connect("tides.db")\n\n@mcp.tool()\ndef count() -> int:\n    return db.execute("select count(*) from tides").fetchone()[0]',
    after='@mcp.tool()\nasync def count() -> int:\n    return db.execute("select count(*) from tides").fetchone()[0]',
    on_both="same",
)
def sync_thread(program: Program) -> Iterator[Finding]:
    """A `def` handler now runs on a worker thread, where things bound to the loop's thread fail.

    Among them are a shared sqlite3 connection, the running event loop and thread-locals. Such a handler
    becomes `async def`. If other code calls it too, it stays as it is and is registered through a wrapper.
    In a project that is written for v2 it is an error only where the failure is certain.
    """
    for handler, function in _plain_functions(program):
        what = bound_to_thread(program, function)
        if not what:
            continue
        is_sure = is_from_v1(program, function) or fails_on_thread(program, function)
        yield Finding(
            _place(handler, function),
            f"On v2 this {handler.kind} runs on a worker thread, but it uses {what}.",
            ADVICE,
            keep_on_loop(program, handler, function),
            safe=is_sure,
            severity=None if is_sure else Severity.WARNING,
        )


@rule(
    "shared-state",
    before=SERVER
    + "total = 0\n\n@mcp.tool()\ndef add(amount: int) -> int:\n    global total\n    total += amount\n    return total",
    after="@mcp.tool()\nasync def add(amount: int) -> int:\n    global total\n    total += amount\n    return total",
    history=History.SUSPECT,
    on_both="same",
)
def shared_state(program: Program) -> Iterator[Finding]:
    """`def` handlers ran one at a time, and now race for whatever they share.

    A handler stays on the event loop unless it is shown to use no file, socket, process, unknown library or
    object that outlives the call. It becomes `async def`, or goes through a small wrapper where its callers or
    the project's ruff rules (`ASYNC`, `RUF029`) forbid that. In a project that is written for v2, threads may be
    meant, so only a change to a variable or a file with no lock around it is reported.
    """
    ported = []
    reported = set()
    for handler, function in _plain_functions(program):
        place = _place(handler, function)
        if module_of(handler.registration).is_test or (handler.registration, place) in reported:
            continue
        if not is_from_v1(program, function):
            ported.append((handler, function))
            continue
        shared = shared_by(program, function)
        if not shared or bound_to_thread(program, function):
            continue
        reported.add((handler.registration, place))
        message = f"On v2 calls of this {handler.kind} run side by side on threads, and may share `{_shown(shared)}`."
        yield Finding(
            place, message, ADVICE if place is function else WRAP_IT, keep_on_loop(program, handler, function)
        )
    yield from _unlocked_changes(program, ported)
    yield from _untraced_registrations(program)


def _place(handler: Handler, function: Callable) -> ast.AST:
    return handler.given if handler.given and len(handler.functions) > 1 else function


def _shown(node: ast.AST) -> str:
    if isinstance(node, ast.Global | ast.Nonlocal):
        return node.names[0]
    named = changed_object(node) or node
    return getattr(named, "name", "") or span(named).text.partition("\n")[0]


def _unlocked_changes(program: Program, plain: list[tuple[Handler, Callable]]) -> Iterator[Finding]:
    """One finding for a project, whose fix covers every handler that may share something."""
    reached = reach(program, *(function for _, function in plain), surely=True)
    nodes = (node for function in reached if not module_of(function).is_test for node in body_of(program, function))
    change = next((node for node in nodes if _changes_shared(program, node) and not _is_locked(node)), None)
    if not change:
        return
    edits = []
    for handler, function in plain:
        if shared_by(program, function) and not bound_to_thread(program, function):
            edits += keep_on_loop(program, handler, function)
    if edits:
        message = "On v2, `def` handlers run side by side on threads, and they make this change without a lock."
        yield Finding(change, message, "Guard it with a lock, or make those handlers `async def`.", edits)


def _changes_shared(program: Program, node: ast.AST) -> bool:
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return not is_local(node.target)
    changed = _written_file(node) or changed_object(node)
    root = root_of(changed) if changed else None
    if not isinstance(root, ast.Name) or is_local(root):
        return False
    return any(isinstance(binding, ast.Name) for binding in program.definitions(root))


def _written_file(node: ast.AST) -> ast.expr | None:
    if not isinstance(node, ast.Call):
        return None
    if isinstance(node.func, ast.Attribute) and node.func.attr in ("write_text", "write_bytes"):
        return node.func.value
    if last_name(node.func) == "open" and "w" in (string_of(argument(node, "mode", 1)) or ""):
        return argument(node, "file", 0)
    return None


def _is_locked(node: ast.AST) -> bool:
    blocks = (outer for outer in ancestors(node) if isinstance(outer, ast.With))
    return any("lock" in span(item.context_expr).text.lower() for block in blocks for item in block.items)


def _untraced_registrations(program: Program) -> Iterator[Finding]:
    """Where the model cannot tell which function is registered, one that the project never calls itself may be."""
    for handler in handlers(program):
        given = handler.given
        if not given or handler.functions or handler.kind == "completion":
            continue
        if module_of(given).is_test or not is_from_v1(program, given) or _is_wrapped_for_loop(program, handler):
            continue
        if suspect := _uncalled_sharer(program):
            message = f"On v2 a `def` that is registered here, such as `{suspect.name}`, runs on parallel threads."
            yield Finding(given, message, WRAP_IT, wrap(program, handler))


@remembered
def _uncalled_sharer(program: Program) -> ast.FunctionDef | None:
    for module in program.modules:
        if module.is_test:
            continue
        for function in module.nodes(ast.FunctionDef):
            if _may_be_handler(program, function) and shared_by(program, function):
                return function
    return None


def _may_be_handler(program: Program, function: ast.FunctionDef) -> bool:
    if function.name.startswith("_") or function.name == "main" or function in registrations_of(program):
        return False
    if decorator_names(function) & NO_HANDLERS:
        return False
    if not any(isinstance(node, ast.Return) and node.value for node in body_of(program, function)):
        return False
    mentions = [node for node in program.mentions(function.name) if not module_of(node).is_test]
    return not mentions or not all(map(call_of, mentions))


@rule(
    "sync-wrapper-coroutine",
    before=SERVER
    + 'def logged(function):\n    @wraps(function)\n    def call():\n        return function()\n    return call\n\n@mcp.resource("tide://now")\n@logged\nasync def now() -> str:\n    return "high"',
    after='@register_on_loop(mcp.resource("tide://now"))\n@logged\nasync def now() -> str:\n    return "high"',
    history=History.FROM_V1,
    on_both="same",
)
def sync_wrapper_coroutine(program: Program) -> Iterator[Finding]:
    """An async resource or prompt behind a plain `def` wrapper is no longer awaited.

    The client gets `<coroutine object ...>` as its text. The fix registers it through a wrapper that awaits.
    """
    message = "On v2 nothing awaits this function, because its decorator returns a plain `def`."
    advice = "Make the decorator's wrapper `async def`."
    for handler in handlers(program):
        if handler.kind not in ("resource", "prompt") or _is_wrapped_for_loop(program, handler):
            continue
        for function in handler.functions:
            if not isinstance(function, ast.AsyncFunctionDef):
                continue
            around = wrappers(program, function)
            if around and not any(isinstance(wrapper, ast.AsyncFunctionDef) for wrapper in around):
                yield Finding(function, message, advice, keep_on_loop(program, handler, function))
