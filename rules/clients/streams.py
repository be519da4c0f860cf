"""The Streamable HTTP client: a new name, its options on an httpx2 client, and no third value."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    Program,
    RemoveItem,
    Replace,
    Row,
    Values,
    assigned_value,
    call_of,
    call_taking,
    conditions,
    copy,
    dotted_strings,
    fresh_name,
    helper,
    imported,
    is_load,
    is_plain,
    item_of,
    last_name,
    module_of,
    operand,
    parent,
    reaching,
    remembered,
    rule,
    unpacked,
    uses,
)

from ..usage.arguments import bind
from ..usage.common_names import ANY, HTTPX2
from ..usage.moving import adopt_helper, broken_references, replace_uses
from .timeouts import SECONDS, TIMEDELTA, in_seconds

MODULE = "mcp.client.streamable_http"
OLD, NEW = f"{MODULE}.streamablehttp_client", f"{MODULE}.streamable_http_client"
NEW_NAME = imported(MODULE, "streamable_http_client")
CLIENT_OPTIONS = ("headers", "timeout", "sse_read_timeout", "httpx_client_factory", "auth")
STREAMS = f"{imported('collections.abc', 'AsyncGenerator')}[tuple[{ANY}, {ANY}, {imported('collections.abc', 'Callable')}[[], str | None]], None]"
CONTEXT_MANAGER = imported("contextlib", "asynccontextmanager")
WITH_SESSION_ID = helper(
    "streams_with_session_id",
    f'''
    @{CONTEXT_MANAGER}
    async def streams_with_session_id(url: str, *, http_client: {HTTPX2}.AsyncClient | None = None, terminate_on_close: bool = True) -> {STREAMS}:
        """A connection's two streams, and a function that gives its session id."""
        session_id: str | None = None

        async def remember(response: {HTTPX2}.Response) -> None:
            nonlocal session_id
            session_id = response.headers.get("mcp-session-id", session_id)

        async with {imported("contextlib", "AsyncExitStack")}() as stack:
            client = http_client or await stack.enter_async_context({HTTPX2}.AsyncClient(timeout={HTTPX2}.Timeout(30, read=300)))
            client.event_hooks["response"].append(remember)
            stack.callback(client.event_hooks["response"].remove, remember)
            transport = {NEW_NAME}(url, http_client=client, terminate_on_close=terminate_on_close)
            read, write = await stack.enter_async_context(transport)
            yield read, write, lambda: session_id
    ''',
)
STAND_IN = helper(
    "streamablehttp_client",
    f'''
    @{CONTEXT_MANAGER}
    async def streamablehttp_client(
        url: str,
        headers: dict[str, str] | None = None,
        timeout: float | {TIMEDELTA} = 30,
        sse_read_timeout: float | {TIMEDELTA} = 300,
        terminate_on_close: bool = True,
        httpx_client_factory: {ANY} = {HTTPX2}.AsyncClient,
        auth: {HTTPX2}.Auth | None = None,
    ) -> {STREAMS}:
        """Connect over Streamable HTTP, with a client that is closed afterwards."""
        timeouts = {HTTPX2}.Timeout({SECONDS}(timeout), read={SECONDS}(sse_read_timeout))
        async with (
            httpx_client_factory(headers=headers, timeout=timeouts, auth=auth) as client,
            {WITH_SESSION_ID}(url, http_client=client, terminate_on_close=terminate_on_close) as streams,
        ):
            yield streams
    ''',
)


def _sources(values: Values, connections: list[ast.Call]) -> list[ast.Call]:
    return [call for call in connections if any(isinstance(each, Row) and each.site is call for each in values)]


@remembered
def _third_values(program: Program) -> list[tuple[ast.expr, list[ast.Call]]]:
    """The targets and subscripts that take the third value of a connection, each with the calls that can make it."""
    connections = [*program.calls_to(OLD), *program.calls_to(NEW)]
    found: list[tuple[ast.expr, list[ast.Call]]] = []
    for module in {*program.mentioning("ClientSession"), *map(module_of, connections)} if connections else ():
        targets: list[ast.Tuple | ast.List] = [*module.nodes(ast.Tuple), *module.nodes(ast.List)]
        for target in (each for each in targets if len(each.elts) == 3 and not is_load(each)):
            found.append((target.elts[2], _sources(program.tracing_flow.assigned(target), connections)))
        for index in (each for each in module.nodes(ast.Subscript) if ast.unparse(each.slice) in ("2", "-1")):
            found.append((index, _sources(program.origins(index.value), connections)))
    return [each for each in found if each[1]]


def _is_read(program: Program, third: ast.expr) -> bool:
    target = third.value if isinstance(third, ast.Starred) else third
    if isinstance(target, ast.Name):
        return any(target in reaching(each) for each in uses(target.id, target))
    return not isinstance(target, ast.Attribute) or any(map(is_load, program.attributes(target.attr)))


def _gives_id(program: Program, call: ast.Call) -> bool:
    return any(call in sources and _is_read(program, third) for third, sources in _third_values(program))


def _is_patched(program: Program, name: str) -> bool:
    tests = [module for module in program.mentioning(name) if module.is_test]
    return any(
        name in module.strings or any(str(each.value).endswith(f".{name}") for each in dotted_strings(program, module))
        for module in tests
    )


def _inline(program: Program, call: ast.Call | None) -> list[Edit] | None:
    """The edits that turn one call of the old function into one of the new, or None if that cannot be done in place."""
    if not call or unpacked(call) or _gives_id(program, call):
        return None
    given = bind(call, OLD)
    options = {name: given[name] for name in CLIENT_OPTIONS if name in given}
    edits: list[Edit] = [Replace(call.func, NEW_NAME), *(RemoveItem(item_of(each)) for each in options.values())]
    if (closing := given.get("terminate_on_close")) and closing in call.args:
        edits.append(Replace(closing, f"terminate_on_close={copy(closing)}"))
    if not options:
        return edits
    holder, taker = parent(call), call_taking(call)
    if isinstance(holder, ast.withitem) and (statement := parent(holder)):
        name = fresh_name("http_client", call)
        return [
            *edits,
            AddItem(statement, f"{_client(program, options)} as {name}", before=holder),
            AddItem(call, f"http_client={name}"),
        ]
    if taker and last_name(taker.func) == "enter_async_context" and is_plain(taker.func):
        return [*edits, AddItem(call, f"http_client=await {copy(taker.func)}({_client(program, options)})")]
    return None


def _client(program: Program, options: dict[str, ast.expr]) -> str:
    def seconds(name: str, default: str) -> str:
        return (
            (in_seconds(program, options[name], unknown_too=True) or copy(options[name]))
            if name in options
            else default
        )

    factory = options.get("httpx_client_factory")
    passed = {
        name: copy(options[name]) if name in options else "None"
        for name in ("headers", "auth")
        if factory or name in options
    }
    passed["timeout"] = f"{HTTPX2}.Timeout({seconds('timeout', '30')}, read={seconds('sse_read_timeout', '300')})"
    return f"{operand(factory) if factory else f'{HTTPX2}.AsyncClient'}({', '.join(f'{name}={code}' for name, code in passed.items())})"


@remembered
def _needs_stand_in(program: Program) -> bool:
    uses_ = program.uses_of(OLD)
    return _is_patched(program, "streamablehttp_client") or any(
        _inline(program, call_of(each)) is None for each in uses_
    )


@rule(
    "streamablehttp-client",
    before="from mcp.client.streamable_http import streamablehttp_client\n\nasync def use():\n    async with streamablehttp_client(url, headers) as streams: ...",
    after="async with (\n    httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=300)) as http_client,\n    streamable_http_client(url, http_client=http_client) as streams,\n): ...",
)
def streamablehttp_client(program: Program) -> Iterator[Finding]:
    """`streamablehttp_client` is gone, and `streamable_http_client` takes an httpx2 client in place of its options.

    v1's timeouts of 30 and 300 seconds are written out, since a new client would give up after 5. Where the
    connection is passed around, patched in tests, or its session id is used, a helper with the old signature
    stands in.
    """
    for reference in broken_references(program, "streamablehttp-client"):
        if _needs_stand_in(program):
            edits = adopt_helper(program, reference, STAND_IN)
        else:
            edits = replace_uses(program, reference, lambda use: _inline(program, call_of(use)))
        yield Finding(
            reference.node,
            "`streamablehttp_client` does not exist on v2.",
            "Use `streamable_http_client`, with an `httpx2.AsyncClient` for the options.",
            edits,
        )


@rule(
    "stream-tuple",
    before="from mcp.client.streamable_http import streamable_http_client\n\nasync def use():\n    async with streamable_http_client(url) as (read, write, _): ...",
    after="async with streamable_http_client(url) as (read, write): ...",
    proves_v1=True,
)
def stream_tuple(program: Program) -> Iterator[Finding]:
    """The Streamable HTTP client yields two values. The function that gave the session id is gone.

    If the id is really used, a helper reads it from the response headers.
    """
    message = "On v2 this connection has two values, without the session id."
    old = program.calls_to(OLD)
    for third, sources in _third_values(program):
        keep_three = [
            each for each in sources if (_needs_stand_in(program) if each in old else _gives_id(program, each))
        ]
        if helped := [Replace(each.func, WITH_SESSION_ID) for each in keep_three if each not in old]:
            yield Finding(third, message, "Read the `mcp-session-id` header in a response hook.", helped)
        elif len(keep_three) < len(sources) and not isinstance(third, ast.Starred) and not _counts_first(third):
            either = bool(keep_three) or _is_patched(program, "streamable_http_client")
            yield Finding(
                third, message, "Drop the third value.", [Replace(third, "*_") if either else RemoveItem(third)]
            )


def _counts_first(third: ast.expr) -> bool:
    """Whether the code has looked at how many values there are."""
    holder = parent(third)
    streams = third.value if isinstance(third, ast.Subscript) else holder and assigned_value(holder)
    tests = (each for test, _ in conditions(third) for each in ast.walk(test) if isinstance(each, ast.Call))
    counted = (given for each in tests if last_name(each.func) == "len" for given in each.args)
    return any(streams and ast.dump(each) == ast.dump(streams) for each in counted)
