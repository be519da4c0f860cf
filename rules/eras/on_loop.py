"""The edits that keep a `def` handler on the event loop."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddDecorator,
    Callable,
    Edit,
    MakeAsync,
    Module,
    Object,
    Package,
    Program,
    Replace,
    copy,
    is_load,
    last_name,
    module_of,
    own_nodes,
    parameters,
    parent,
    remembered,
    string_of,
    takes_self,
)

from ..templates import template
from ..usage.handlers import Handler, only_the_server_calls
from ..usage.linting import is_enabled
from .libraries import is_among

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
    if not isinstance(function, ast.FunctionDef) or len(handler.functions) > 1:
        return wrap(program, handler)
    is_innermost = function.decorator_list[-1:] == [handler.registration]
    if _tests_take_handlers(program) and is_innermost:
        return [AddDecorator(function, _helper("back_on_loop"))]
    if _tests_take_handlers(program):
        return wrap(program, handler)
    if not only_the_server_calls(program, function) or _is_looked_up(program, function):
        return wrap(program, handler)
    if _may_be_async(program, function):
        return [MakeAsync(function)]
    return [AddDecorator(function, _helper("on_event_loop"))] if is_innermost else wrap(program, handler)


def wrap(program: Program, handler: Handler) -> list[Edit]:
    """Change the registration, and leave the function alone."""
    has_async = any(isinstance(function, ast.AsyncFunctionDef) for function in handler.functions)
    are_plain = bool(handler.functions) and not has_async
    wrapper = _helper("back_on_loop" if are_plain and _tests_take_handlers(program) else "on_event_loop")
    if handler.given and handler.given is not handler.registration:
        return [Replace(handler.given, f"{wrapper}({copy(handler.given)})")]
    register = template("event_loop").helper("register_on_loop", on_event_loop=wrapper)
    return [Replace(handler.registration, f"{register}({copy(handler.registration)})")]


def _helper(name: str) -> str:
    return template("event_loop").helper(name)


@remembered
def _tests_take_handlers(program: Program) -> bool:
    """Whether tests call what was registered, out of the server's tables or a fake server. It has to stay a `def`."""
    if any(module_of(access).is_test for access in program.attributes("fn")):
        return True
    for name in ("tool", "add_tool", "resource", "prompt"):
        for module in program.mentioning(name):
            if module.is_test and _fakes(module, name):
                return True
    return False


def _fakes(module: Module, method: str) -> bool:
    if any(isinstance(node, ast.FunctionDef) and takes_self(node) for node in module.definitions.get(method, ())):
        return True
    for access in module.attributes.get(method, ()):
        if not is_load(access) or last_name(parent(access)) in ("side_effect", "return_value"):
            return True
    return any(node.arg == method and isinstance(node.value, ast.Lambda) for node in module.nodes(ast.keyword))


def _is_looked_up(program: Program, function: ast.FunctionDef) -> bool:
    """By `getattr`, with its name or with one that is computed."""
    for call in program.calls_to("builtins.getattr"):
        if len(call.args) < 2:
            continue
        if string_of(call.args[1]) == function.name:
            return True
        owners = (value.stem for value in program.values(call.args[0]) if isinstance(value, Package))
        if not string_of(call.args[1]) and module_of(function) in map(program.imports.module, owners):
            return True
    return False


def _may_be_async(program: Program, function: ast.FunctionDef) -> bool:
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(function)):
        return False
    return not any(is_enabled(program, function, code) for code in _lint_if_async(program, function))


def _lint_if_async(program: Program, function: ast.FunctionDef) -> Iterator[str]:
    yield "RUF029"
    if any(parameter.arg == "timeout" for parameter in parameters(function)):
        yield "ASYNC109"
    for call in own_nodes(function):
        if not isinstance(call, ast.Call):
            continue
        names = set(program.symbols(call.func))
        if isinstance(call.func, ast.Attribute):
            receivers = (value.cls for value in program.values(call.func.value) if isinstance(value, Object))
            names |= {f"{cls}.{call.func.attr}" for cls in receivers if isinstance(cls, str)}
        if last_name(call.func) == "open":
            names.add("pathlib.Path.open")
        yield from (code for code, blocking in BLOCKING.items() if any(is_among(name, blocking) for name in names))
