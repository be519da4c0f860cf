"""Turning one call of `streamablehttp_client` into an httpx2 client and a call of its successor."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    AddItem,
    Edit,
    InsertBefore,
    Program,
    RemoveItem,
    Replace,
    call_taking,
    copy,
    fresh_name,
    is_plain,
    item_of,
    last_name,
    parent,
    statement_of,
    unpacked,
)

from ..usage.arguments import bind
from ..usage.common_names import HTTPX2
from .connections import OLD
from .timeouts import in_seconds

CLIENT_OPTIONS = ("headers", "timeout", "sse_read_timeout", "httpx_client_factory", "auth")


def client_options(call: ast.Call) -> dict[str, ast.expr]:
    given = bind(call, OLD)
    return {name: given[name] for name in CLIENT_OPTIONS if name in given}


def is_entered(call: ast.Call) -> bool:
    """Whether it is entered on the spot, where a client can be entered, and later closed, with it."""
    if isinstance(parent(call), ast.withitem):
        return True
    taker = call_taking(call)
    return taker is not None and last_name(taker.func) == "enter_async_context" and is_plain(taker.func)


def can_inline(call: ast.Call) -> bool:
    return not unpacked(call) and (is_entered(call) or not client_options(call))


def inline(program: Program, call: ast.Call, callee: str) -> list[Edit]:
    options = client_options(call)
    edits: list[Edit] = [Replace(call.func, callee)]
    edits += [RemoveItem(item_of(value)) for value in options.values()]
    closing = bind(call, OLD).get("terminate_on_close")
    if closing and closing in call.args:
        edits.append(Replace(closing, f"terminate_on_close={copy(closing)}"))
    if options:
        edits += _enter_client(call, _client(program, options))
    return edits


def _enter_client(call: ast.Call, client: str) -> list[Edit]:
    name, statement, taker = fresh_name("http_client", call), statement_of(call), call_taking(call)
    if not taker:
        return [AddItem(statement, f"{client} as {name}", before=parent(call)), AddItem(call, f"http_client={name}")]
    entered = f"await {copy(taker.func)}({client})"
    if getattr(statement, "value", None) is parent(taker):
        return [InsertBefore(statement, f"{name} = {entered}"), AddItem(call, f"http_client={name}")]
    return [AddItem(call, f"http_client={entered}")]


def _client(program: Program, options: dict[str, ast.expr]) -> str:
    factory = options.get("httpx_client_factory")
    arguments = []
    for name in ("headers", "auth"):
        if name in options:
            arguments.append(f"{name}={copy(options[name])}")
        elif factory:
            arguments.append(f"{name}=None")
    timeout = _seconds(program, options.get("timeout"), default="30")
    read_timeout = _seconds(program, options.get("sse_read_timeout"), default="300")
    arguments.append(f"timeout={HTTPX2}.Timeout({timeout}, read={read_timeout})")
    if not factory:
        callee = f"{HTTPX2}.AsyncClient"
    elif isinstance(factory, ast.Call) and _only_adds_keywords(program, factory):
        callee = copy(factory.args[0])
        arguments += [f"{given.arg}={copy(given.value)}" for given in factory.keywords]
    else:
        callee = copy(factory)
    return f"{callee}({', '.join(arguments)})"


def _only_adds_keywords(program: Program, factory: ast.Call) -> bool:
    """`partial(make_client, verify=False)`."""
    if program.symbols(factory.func) != {"functools.partial"} or len(factory.args) != 1 or unpacked(factory):
        return False
    return all(given.arg not in CLIENT_OPTIONS for given in factory.keywords)


def _seconds(program: Program, timeout: ast.expr | None, default: str) -> str:
    if timeout is None:
        return default
    return in_seconds(program, timeout, unknown_too=True) or copy(timeout)
