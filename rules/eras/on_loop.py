"""The edits that keep a `def` handler on the event loop."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddDecorator,
    Callable,
    Edit,
    MakeAsync,
    Object,
    Program,
    Replace,
    body_of,
    copy,
    last_name,
    module_of,
    parameters,
    parent,
)

from ..templates import template
from ..usage.handlers import Handler, only_the_server_calls
from .libraries import is_among
from .linting import is_enabled

BLOCKING = {
    "ASYNC210": frozenset({"httpx", "requests", "urllib.request.urlopen", "urllib3.request"}),
    "ASYNC212": frozenset({"httpx.Client"}),
    "ASYNC220": frozenset({"os.popen", "subprocess.Popen"}),
    "ASYNC221": frozenset({"os.system", "subprocess"}),
    "ASYNC222": frozenset({"os.wait", "os.waitpid"}),
    "ASYNC230": frozenset({"builtins.open", "io.open", "pathlib.Path.open"}),
    "ASYNC240": frozenset({"os.path", "pathlib.Path"}),
    "ASYNC250": frozenset({"builtins.input"}),
    "ASYNC251": frozenset({"time.sleep"}),
}
"""What each of ruff's rules forbids an `async def` to call."""


def keep_on_loop(program: Program, handler: Handler, function: Callable) -> list[Edit]:
    """`async def` where nothing speaks against it. Otherwise the function stays as its callers know it."""
    is_ours_alone = isinstance(function, ast.FunctionDef) and _only_registered(program, function)
    if isinstance(function, ast.FunctionDef) and is_ours_alone and _may_be_async(program, function):
        return [MakeAsync(function)]
    if handler.given:
        return wrap(handler.given)
    if isinstance(function, ast.FunctionDef) and is_ours_alone:
        return [AddDecorator(function, template("event_loop").helper("on_event_loop"))]
    register = template("event_loop").helper("register_on_loop")
    return [Replace(handler.registration, f"{register}({copy(handler.registration)})")]


def wrap(given: ast.expr) -> list[Edit]:
    return [Replace(given, f"{template('event_loop').helper('on_event_loop')}({copy(given)})")]


def _only_registered(program: Program, function: ast.FunctionDef) -> bool:
    """Tests also get at a tool by its name: through the server's tables, a fake server, or `getattr`."""
    if not only_the_server_calls(program, function):
        return False
    if any(module_of(each).is_test for each in program.attributes("fn")):
        return False
    return not any(each.value == function.name and _is_lookup(each) for each in program.strings(function.name))


def _is_lookup(name: ast.Constant) -> bool:
    holder = parent(name)
    if isinstance(holder, ast.Call) and last_name(holder.func) == "getattr":
        return True
    if isinstance(holder, ast.Call) and last_name(holder.func) in ("call_tool", "get_prompt"):
        return False
    return module_of(name).is_test and isinstance(holder, ast.Call | ast.Subscript)


def _may_be_async(program: Program, function: ast.FunctionDef) -> bool:
    if any(isinstance(each, ast.Yield | ast.YieldFrom) for each in body_of(program, function)):
        return False
    return not any(is_enabled(program, function, code) for code in _lint_if_async(program, function))


def _lint_if_async(program: Program, function: ast.FunctionDef) -> Iterator[str]:
    yield "RUF029"
    if any(each.arg == "timeout" for each in parameters(function)):
        yield "ASYNC109"
    for call in body_of(program, function):
        if not isinstance(call, ast.Call):
            continue
        names = set(program.symbols(call.func))
        if isinstance(call.func, ast.Attribute):
            receivers = (each.cls for each in program.values(call.func.value) if isinstance(each, Object))
            names |= {f"{cls}.{call.func.attr}" for cls in receivers if isinstance(cls, str)}
        if last_name(call.func) == "open":
            names.add("pathlib.Path.open")
        yield from (code for code, blocking in BLOCKING.items() if any(is_among(name, blocking) for name in names))
