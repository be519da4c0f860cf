"""The errors of the SDK's HTTP clients, which are httpx2's on v2."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    History,
    Module,
    Program,
    Replace,
    Severity,
    call_of,
    call_taking,
    copy,
    in_annotation,
    last_name,
    module_of,
    onward,
    parent,
    regex,
    remembered,
    rule,
    span,
    walk,
)

from .. import sdk
from ..usage.client_code import is_client_module
from ..usage.common_names import HTTPX2
from .catching import Part, cast_to, exposed, guarded_code, runs
from .connections import NEW, OLD, connects_over_http, http_connections
from .httpx_objects import IMPORTS, to_httpx2
from .httpx_usage import REQUESTS, chooses_httpx_itself, conversion, httpx_names, is_exception, makes_own_requests

TRANSPORT = "mcp.client.streamable_http.StreamableHTTPTransport"
REQUESTING = {*REQUESTS, "raise_for_status", "aread", "aiter_bytes", "aiter_lines", "aiter_text", "aiter_raw"}
WITHOUT_HTTPX = {
    *sys.stdlib_module_names,
    sdk.PACKAGE,
    "httpx",
    "anyio",
    "pydantic",
    "pytest",
    "rich",
    "click",
    "typer",
}
"""Packages that raise no httpx errors of their own accord."""
MATCH_NOTHING = ast.ClassDef | ast.Raise | ast.Attribute
TAKE_ONE_CLASS = MATCH_NOTHING | ast.Dict | ast.Compare | ast.Subscript
REGISTERS_A_CLASS = regex(r"(exception|error)_?handler$|^(register|TypeVar|NewType)$")


@remembered
def _caught_from_sdk(program: Program) -> list[ast.expr]:
    """The httpx exception classes that are meant to match what the SDK, or a converted client, raises."""
    if not http_connections(program):
        return []
    found = []
    for node, name in httpx_names(program).items():
        if not is_exception(name) or call_of(node) or in_annotation(node) or node in conversion(program).converted:
            continue
        if not connects_over_http(program, module_of(node)) or chooses_httpx_itself(program, node):
            continue
        if _has_twin(program, node, name) or _is_simulated_in(program, module_of(node)):
            continue
        if any(_can_raise_httpx2(program, code) for code in guarded_code(program, node)):
            found.append(node)
    return program.in_order(found)


@remembered
def _simulating_tests(program: Program) -> set[Module]:
    """Those that raise httpx's errors themselves."""
    made = [node for node, name in httpx_names(program).items() if is_exception(name) and call_of(node)]
    return {module for module in map(module_of, made) if module.is_test}


def _is_simulated_in(program: Program, module: Module) -> bool:
    return module in _simulating_tests(program) and module not in map(module_of, http_connections(program))


@remembered
def _can_raise_httpx2(program: Program, code: ast.AST, surely: bool = False) -> bool:
    if isinstance(code, ast.Module):
        module = module_of(code)
        is_client = is_client_module(module) or module in map(module_of, http_connections(program))
        return is_client or not (module.is_test or makes_own_requests(program))
    return runs(program, code, _uses_httpx2, surely)


@remembered
def _uses_httpx2(program: Program, part: Part) -> bool:
    if _uses_sdk(program, part):
        return True
    found = conversion(program)
    if not found.converted:
        return False
    if not found.converted.isdisjoint(exposed(program, part)):
        return True
    requests = [method for method in _methods_called(program, part) if method.attr in REQUESTING]
    return any(found.gives_converted(method.value) for method in requests)


@remembered
def _uses_sdk(program: Program, part: Part) -> bool:
    if not http_connections(program).isdisjoint(exposed(program, part)):
        return True
    has_member = program.library.has_member
    for method in _methods_called(program, part):
        if _leaves_connection(program, method):
            return True
        if has_member(TRANSPORT, method.attr) and program.is_member(method, TRANSPORT):
            return True
        if has_member(sdk.CLIENT_SESSION, method.attr) and program.is_instance(method.value, sdk.CLIENT_SESSION):
            return True
    return False


def _leaves_connection(program: Program, method: ast.Attribute) -> bool:
    """A connection that was entered by hand raises its errors here."""
    if method.attr not in ("__aexit__", "aclose"):
        return False
    return (module_of(method), last_name(method.value)) in _holders(program)


@remembered
def _holders(program: Program) -> set[tuple[Module, str]]:
    """The names under which each file holds an open connection, or the exit stack that it was entered on."""
    places = onward(program, *filter(None, map(call_of, program.in_order(http_connections(program)))))
    found = set()
    for place in places:
        taker = call_taking(place)
        if taker and isinstance(taker.func, ast.Attribute) and taker.func.attr == "enter_async_context":
            found.add((module_of(place), last_name(taker.func.value)))
        elif isinstance(place, ast.Name | ast.Attribute):
            found.add((module_of(place), last_name(place)))
    return found


def _methods_called(program: Program, part: Part) -> list[ast.Attribute]:
    return [node for node in exposed(program, part) if type(node) is ast.Attribute and call_of(node)]


def _can_reach_sdk(program: Program, code: ast.AST) -> bool:
    """The project's own requests still raise for a status, also through httpx2."""
    if isinstance(code, ast.Module):
        return True
    return runs(program, code, _uses_sdk)


def _group_of(node: ast.AST) -> ast.AST:
    """The tuple or union in which the class stands, or else the class."""
    holder = parent(node)
    if isinstance(holder, ast.BinOp):
        return _group_of(holder)
    return holder if isinstance(holder, ast.Tuple | ast.List | ast.Set) and not cast_to(node) else node


def _has_twin(program: Program, node: ast.expr, name: str) -> bool:
    if not module_of(node).has_word("httpx2"):
        return False
    group = _group_of(node)
    holder = parent(group)
    nearby = [group]
    if isinstance(holder, ast.ExceptHandler):
        nearby = [handler.type for handler in getattr(parent(holder), "handlers", ()) if handler.type]
    elif isinstance(holder, ast.MatchClass):
        nearby = getattr(parent(holder), "patterns", nearby)
    names = [part for test in nearby for part in walk(test) if isinstance(part, ast.Name | ast.Attribute)]
    return any(f"httpx2.{name}" in program.symbols(part) for part in names)


def _still_meets_httpx(program: Program, cls: ast.expr) -> bool:
    """Whether the project, its tests or another library may go on raising the old class there."""
    if makes_own_requests(program) or _simulating_tests(program):
        return True
    return any(runs(program, code, _calls_other_library) for code in guarded_code(program, cls))


def _calls_other_library(program: Program, part: Part) -> bool:
    for call in part.nodes:
        if not isinstance(call, ast.Call):
            continue
        made = [getattr(value, "cls", None) for value in program.values(getattr(call.func, "value", call.func))]
        names = [*program.symbols(call.func), *(cls for cls in made if isinstance(cls, str))]
        if any(name.partition(".")[0] not in WITHOUT_HTTPX for name in names):
            return True
    return False


def _with_twins(program: Program, group: ast.AST, classes: list[ast.expr]) -> list[Edit]:
    twins = [f"{HTTPX2}.{httpx_names(program)[cls]}" for cls in classes]
    holder = parent(group)
    if isinstance(holder, ast.MatchClass):
        patterns = span(holder).text.removeprefix(span(group).text)
        return [Replace(holder, f"{copy(holder)} | {twins[0]}{patterns}")]
    if isinstance(group, ast.BinOp) or cast_to(group):
        return [Replace(group, " | ".join([copy(group), *twins]))]
    if isinstance(group, ast.Tuple | ast.List | ast.Set):
        return [AddItem(group, twin) for twin in twins]
    if _needs_one_class(program, group):
        return []
    return [Replace(group, f"({copy(group)}, {twins[0]})")]


def _needs_one_class(program: Program, cls: ast.AST) -> bool:
    """Whether a tuple would not do, there or where it is read after an assignment."""
    assert isinstance(cls, ast.expr)
    for place in onward(program, cls):
        holder, call = parent(place), call_taking(place)
        if call_of(place) or isinstance(holder, TAKE_ONE_CLASS) or in_annotation(place) or cast_to(place):
            return True
        if call and REGISTERS_A_CLASS.search(last_name(call.func)):
            return True
    return False


def _is_sure(program: Program, cls: ast.expr) -> bool:
    """Whether more than a method's name leads from the guarded code to the SDK."""
    return any(_can_raise_httpx2(program, code, surely=True) for code in guarded_code(program, cls))


@rule(
    "httpx-except",
    before=IMPORTS
    + "async def use():\n    try:\n        async with sse_client(url): ...\n    except httpx.ConnectError: ...",
    after="try:\n    async with sse_client(url): ...\nexcept httpx2.ConnectError: ...",
    history=History.SUSPECT,
    on_both="httpx-errors",
)
def httpx_except(program: Program) -> Iterator[Finding]:
    """The SDK's connection errors are httpx2's, so `except httpx.ConnectError` silently stops matching.

    Only tests that an error of the SDK can reach are changed. Where httpx's can still arrive too, both classes
    are matched. If only the name of a method leads to the SDK, that is a warning, and the fix is unsafe.
    """
    groups: dict[ast.AST, list[ast.expr]] = {}
    for cls in _caught_from_sdk(program):
        groups.setdefault(_group_of(cls), []).append(cls)
    for group, classes in groups.items():
        if not _still_meets_httpx(program, classes[0]):
            edits = to_httpx2(program, classes)
        elif isinstance(parent(group), MATCH_NOTHING):
            continue
        else:
            edits = _with_twins(program, group, classes)
        message = "On v2 the SDK raises httpx2's exceptions, which this does not match."
        if _is_sure(program, classes[0]):
            yield Finding(classes[0], message, "Match the `httpx2` class.", edits)
        else:
            advice = "If this guards a call of the SDK, match the `httpx2` class."
            yield Finding(classes[0], message, advice, edits, safe=False, severity=Severity.WARNING)


@rule(
    "http-status-errors",
    before="import httpx\nfrom mcp.client.streamable_http import streamable_http_client\n\n"
    "async def use():\n    try:\n        async with streamable_http_client(url): ...\n"
    "    except httpx.HTTPStatusError: ...",
    after="try:\n    await session.initialize()\nexcept MCPError: ...",
    history=History.FROM_V1,
    on_both="status-errors",
)
def http_status_errors(program: Program) -> Iterator[Finding]:
    """Over Streamable HTTP, a status such as 401 or 500 now arrives as an `MCPError` from the call that met it.

    It no longer ends the connection with `HTTPStatusError`, and the status itself is lost. Under the target `both`,
    the compat module's client raises as v1's did.
    """
    if not program.uses_of(OLD) and not program.uses_of(NEW):
        return
    for cls in _caught_from_sdk(program):
        if httpx_names(program)[cls] != "HTTPStatusError" or cast_to(cls):
            continue
        if not any(_can_reach_sdk(program, code) for code in guarded_code(program, cls)):
            continue
        yield Finding(
            cls,
            "On v2 a failed HTTP status arrives as `MCPError`, without the status.",
            "Catch `MCPError` around the call; for the status, add a response hook to the client.",
            severity=None if _is_sure(program, cls) else Severity.WARNING,
        )
