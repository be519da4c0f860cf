"""`def` handlers ran on the event loop, one at a time. v2 runs them on worker threads, side by side."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    History,
    Program,
    rule,
    wrappers,
)

from ..usage.handlers import handlers
from ..usage.samples import SERVER
from .def_handlers import is_wrapped_for_loop, plain_functions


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
    if plain_functions(program):
        from .races import bound_handlers

        yield from bound_handlers(program)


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
    if plain_functions(program) or any(not handler.functions for handler in handlers(program)):
        from .races import racing_handlers

        yield from racing_handlers(program)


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
        if handler.kind not in ("resource", "prompt") or is_wrapped_for_loop(program, handler):
            continue
        for function in handler.functions:
            if not isinstance(function, ast.AsyncFunctionDef):
                continue
            around = wrappers(program, function)
            if around and not any(isinstance(wrapper, ast.AsyncFunctionDef) for wrapper in around):
                from .on_loop import keep_on_loop

                yield Finding(function, message, advice, keep_on_loop(program, handler, function))
