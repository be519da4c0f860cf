"""The SDK now runs on httpx2, whose classes are unrelated to httpx's."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Callable,
    Edit,
    Finding,
    History,
    InsertAfter,
    Program,
    Rename,
    Replace,
    Severity,
    body_of,
    call_of,
    call_taking,
    callees,
    copy,
    dotted_strings,
    enclosing,
    in_annotation,
    last_name,
    module_of,
    parent,
    reach,
    remembered,
    rule,
    span,
    statement_of,
    sure_callees,
)

from .. import sdk
from ..usage.common_names import HTTPX2
from .httpx_usage import conversion, httpx_names, is_exception

REQUESTING = {
    *("get", "post", "put", "patch", "delete", "head", "options", "request", "send", "stream", "raise_for_status"),
    *("aread", "aiter_bytes", "aiter_lines", "aiter_text", "aiter_raw"),
}
SSE = "import httpx\nfrom mcp.client.sse import sse_client\n\n"


@remembered
def _connections(program: Program) -> set[ast.AST]:
    return {each for name in sdk.HTTP_TRANSPORTS for each in program.uses_of(name)}


def _stays_in_use(program: Program, name: str | None = None) -> bool:
    """Whether code outside the tests still makes requests with httpx itself, or still uses that name of it."""
    left = (
        each
        for node, each in httpx_names(program).items()
        if node not in conversion(program).converted and not module_of(node).is_test and not in_annotation(node)
    )
    return any(each == name if name else not is_exception(each) for each in left)


@rule(
    "httpx-objects",
    before=SSE + 'sse_client(url, auth=httpx.BasicAuth("me", "secret"))',
    after='sse_client(url, auth=httpx2.BasicAuth("me", "secret"))',
    proves_v1=True,
)
def httpx_objects(program: Program) -> Iterator[Finding]:
    """Clients, auth objects, timeouts and factories that are given to the SDK have to be httpx2's.

    What they are built from follows, and so does any other client that shares them. The rest of the
    project's httpx code stays.
    """
    if not program.mentioning("httpx") and not _connections(program):
        return
    found = conversion(program)
    leftover = found.names if found.converted and not _stays_in_use(program) else {}
    nodes = program.in_order(
        [*found.converted, *(each for each in leftover if in_annotation(each) and not module_of(each).is_test)]
    )
    edits: list[Edit] = [Replace(each, f"{HTTPX2}.{found.names[each]}") for each in nodes]
    for name in {found.names[each] for each in nodes if not _stays_in_use(program, found.names[each])}:
        patched = (each for module in program.mentioning("httpx") for each in dotted_strings(program, module))
        edits += [
            Rename(each, "httpx", "httpx2") for each in patched if {"httpx", name} <= {*str(each.value).split(".")}
        ]
    for module in dict.fromkeys(map(module_of, nodes)):
        first = next(each for each in nodes if module_of(each) is module)
        yield Finding(
            first, "This httpx object meets the SDK, which uses httpx2 on v2.", "Use the same class of `httpx2`.", edits
        )
    for call in found.foreign:
        yield Finding(
            call,
            "If this is an `httpx.Auth`, the SDK's httpx2 client refuses it.",
            "Use an auth class that derives from `httpx2.Auth`.",
        )


def _guarded_code(node: ast.expr) -> list[ast.stmt] | None:
    """The block whose exceptions this class is there to catch."""
    handler, taker = enclosing(node, ast.ExceptHandler), call_taking(node) or call_taking(parent(node) or node)
    if handler and handler.type and (node is handler.type or parent(node) is handler.type):
        return getattr(parent(handler), "body", None)
    if (
        taker
        and last_name(taker.func) in ("raises", "assertRaises", "suppress")
        and isinstance(item := parent(taker), ast.withitem)
    ):
        return getattr(parent(item), "body", None)
    return None


def _can_raise_httpx2(program: Program, block: list[ast.stmt], surely: bool = False) -> bool:
    here = [each for statement in block for each in ast.walk(statement)]
    called = (function for each in here for function in (sure_callees if surely else callees)(program, each))
    reached = reach(program, *called, surely=surely)
    return _uses_httpx2(program, here) or any(_body_uses_httpx2(program, each) for each in reached)


@remembered
def _body_uses_httpx2(program: Program, function: Callable) -> bool:
    return _uses_httpx2(program, body_of(program, function))


def _uses_httpx2(program: Program, nodes: list[ast.AST]) -> bool:
    found = conversion(program)
    if not _connections(program).isdisjoint(nodes) or not found.converted.isdisjoint(nodes):
        return True
    for method in (each for each in nodes if isinstance(each, ast.Attribute) and call_of(each)):
        asks_session = program.library.has_member(sdk.CLIENT_SESSION, method.attr)
        if asks_session and program.is_instance(method.value, sdk.CLIENT_SESSION):
            return True
        if found.converted and method.attr in REQUESTING and found.is_converted(program.origins(method.value)):
            return True
    return False


@remembered
def _caught_from_sdk(program: Program) -> list[ast.expr]:
    """The httpx exception classes that are meant to match what the SDK, or a converted client, raises."""
    found = []
    for node, name in httpx_names(program).items() if _connections(program) else ():
        if not is_exception(name) or node in conversion(program).converted or _has_twin(program, node, name):
            continue
        block, taker = _guarded_code(node), call_taking(node) or call_taking(parent(node) or node)
        if block:
            found += [node] * _can_raise_httpx2(program, block)
        elif not call_of(node) and not in_annotation(node) and not module_of(node).is_test:
            is_test_of_type = taker and last_name(taker.func) in (
                "isinstance",
                "retry_if_exception_type",
                "subgroup",
                "split",
            )
            found += [node] * bool(is_test_of_type or isinstance(parent(node), ast.Tuple | ast.List | ast.MatchClass))
    return program.in_order(found)


def _has_twin(program: Program, node: ast.expr, name: str) -> bool:
    holder = parent(node)
    siblings = "handlers" if isinstance(holder, ast.ExceptHandler) else "patterns"
    group = getattr(parent(holder), siblings, None)
    return any(
        f"httpx2.{name}" in program.symbols(each)
        for part in group or [holder]
        if part
        for each in ast.walk(part)
        if isinstance(each, ast.Name | ast.Attribute)
    )


@rule(
    "httpx-except",
    before=SSE
    + "async def use():\n    try:\n        async with sse_client(url): ...\n    except httpx.ConnectError: ...",
    after="except httpx2.ConnectError: ...",
    history=History.SUSPECT,
)
def httpx_except(program: Program) -> Iterator[Finding]:
    """The SDK's connection errors are httpx2's, so `except httpx.ConnectError` silently stops matching.

    If the project also makes requests with httpx, both classes are caught.
    """
    mocked = _caught_from_sdk(program) and any(
        module_of(node).is_test and is_exception(name) and call_of(node) for node, name in httpx_names(program).items()
    )
    for node in _caught_from_sdk(program):
        twin, holder = f"{HTTPX2}.{httpx_names(program)[node]}", parent(node)
        if not _stays_in_use(program) and not mocked:
            edit: Edit = Replace(node, twin)
        elif isinstance(holder, ast.MatchClass):
            edit = Replace(holder, f"{copy(holder)} | {twin}{span(holder).text.removeprefix(span(node).text)}")
        elif isinstance(holder, ast.Tuple | ast.List):
            edit = AddItem(holder, twin)
        else:
            edit = Replace(node, f"({copy(node)}, {twin})")
        yield Finding(
            node,
            "On v2 the SDK raises httpx2's exceptions, which this does not match.",
            "Match the `httpx2` class.",
            [edit],
        )


@rule(
    "http-status-errors",
    before="import httpx\nfrom mcp.client.streamable_http import streamable_http_client\n\nasync def use():\n    try:\n        async with streamable_http_client(url): ...\n    except httpx.HTTPStatusError: ...",
    after="try:\n    await session.initialize()\nexcept MCPError: ...",
    history=History.FROM_V1,
)
def http_status_errors(program: Program) -> Iterator[Finding]:
    """Over Streamable HTTP, a status such as 401 or 500 now arrives as an `MCPError` from the call that met it.

    It no longer ends the connection with `HTTPStatusError`, and the status itself is lost.
    """
    uses_streamable = any(program.uses_of(name) for name in sdk.HTTP_TRANSPORTS[1:])
    for node in _caught_from_sdk(program) if uses_streamable else ():
        block, names_sdk = _guarded_code(node), b"mcp" in module_of(node).words
        if httpx_names(program)[node] == "HTTPStatusError" and (block or names_sdk):
            yield Finding(
                node,
                "On v2 a failed HTTP status arrives as `MCPError`, without the status.",
                "Catch `MCPError` around the call; for the status, add a response hook to the client.",
                severity=None if not block or _can_raise_httpx2(program, block, surely=True) else Severity.WARNING,
            )


@rule(
    "httpx-logger",
    before=SSE + 'sse_client(url)\nlogging.getLogger("httpx").setLevel("WARNING")',
    after='logging.getLogger("httpx").setLevel("WARNING")\nlogging.getLogger("httpx2").setLevel("WARNING")',
    history=History.FROM_V1,
    severity=Severity.WARNING,
)
def httpx_logger(program: Program) -> Iterator[Finding]:
    """The SDK's requests are now logged under `httpx2` and `httpcore2`.

    A statement that configures the old logger is repeated for the new one.
    """
    for name in ("httpx", "httpcore") if _connections(program) else ():
        for text in program.strings(name):
            call, statement = call_taking(text), statement_of(text)
            if call and last_name(call.func) == "getLogger" and f"{name}2" not in module_of(text).strings:
                written = span(statement).text.replace(span(text).text, f'"{name}2"')
                edits = [InsertAfter(statement, written)] * (isinstance(statement, ast.Expr) and "\n" not in written)
                yield Finding(
                    text, f"On v2 the SDK's requests are logged under `{name}2`.", "Configure that logger too.", edits
                )
