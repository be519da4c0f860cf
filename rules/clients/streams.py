"""The Streamable HTTP client: a new name, its options on an httpx2 client, and no third value."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    Program,
    RemoveItem,
    Rename,
    Replace,
    call_of,
    call_taking,
    imported,
    is_load,
    last_name,
    onward,
    remembered,
    rule,
    unpacked,
)

from ..templates import template
from ..usage.arguments import all_arguments, bind, v1_positions
from ..usage.common_names import ANY, CALLABLE
from ..usage.mappings import unpacked_keywords
from ..usage.moving import adopt_helper, broken_references, uses_through
from ..usage.references import Reference
from .callees import calls_through, is_only_called, may_call_another
from .connections import EVENT_LIMIT, NEW, OLD, minds_arguments, patches_of
from .inlining import can_inline, client_options, inline, is_entered
from .session_ids import copes_with_two, gives_id, is_taken_apart, third_values
from .timeouts import TIMEDELTA, in_seconds

OLD_NAME, NEW_NAME = "streamablehttp_client", "streamable_http_client"


def _references(program: Program) -> list[Reference]:
    return broken_references(program, "streamablehttp-client")


def _uses(program: Program, reference: Reference) -> list[ast.expr]:
    places = uses_through(program, reference)
    return [place for place in places if isinstance(place, ast.expr) and not isinstance(place, ast.Constant)]


@remembered
def _needs_helper(program: Program, reference: Reference) -> bool:
    """Whether the calls that go through this import have to keep their arguments."""
    places = uses_through(program, reference)
    known = {place for other in _references(program) for place in uses_through(program, other)}
    all_patches = patches_of(program, OLD_NAME)
    if not known.issuperset(all_patches):
        return True
    patches = [text for text in all_patches if text in places or (text, OLD) in _references(program)]
    if any(map(minds_arguments, patches)):
        return True
    if any(isinstance(place, ast.Constant) and place not in patches for place in places):
        return True
    for use in _uses(program, reference):
        call = call_of(use)
        if not call or not is_load(use) or not can_inline(call):
            return True
        if patches and (gives_id(program, call) or {"auth", "httpx_client_factory"} & client_options(call).keys()):
            return True
    return False


@remembered
def _helped_uses(program: Program) -> list[ast.expr]:
    helped = [reference for reference in _references(program) if _needs_helper(program, reference)]
    return [use for reference in helped for use in _uses(program, reference)]


@remembered
def _helped_calls(program: Program) -> list[ast.Call]:
    if not _helped_uses(program):
        return []
    named = {use for reference in _references(program) for use in _uses(program, reference)}
    by_another_name = [call for call in program.calls_to(OLD) if call.func not in named]
    return [*by_another_name, *(call for use in _helped_uses(program) for call in calls_through(program, use))]


def direct_calls(program: Program) -> Iterator[ast.Call]:
    """Those that call `streamable_http_client` itself once the fixes are made."""
    for call in (*program.calls_to(OLD), *program.calls_to(NEW)):
        if call not in _helped_calls(program) and not gives_id(program, call):
            yield call


@remembered
def _helper_gives_id(program: Program) -> bool:
    """It does unless all who get its values are seen to do without."""
    if _helper_escapes(program):
        return True
    for call in _helped_calls(program):
        is_in_sight = call.func in _helped_uses(program) and is_entered(call)
        if gives_id(program, call) or not (is_in_sight or is_taken_apart(program, call)):
            return True
    return False


def _helper_escapes(program: Program) -> bool:
    return not all(is_only_called(program, use) for use in _helped_uses(program))


def _helper_takes_timedelta(program: Program) -> bool:
    if _helper_escapes(program):
        return True
    for call in (*_helped_calls(program), *_partials(program)):
        if None in unpacked_keywords(program, call) or set(unpacked(call)) & set(call.args):
            return True
        timeouts = [value for name, value in all_arguments(program, call, OLD) if "timeout" in name]
        if call.func not in _helped_uses(program):
            timeouts += call.args[1:]  # A partial shifts the positions.
        if any(in_seconds(program, timeout, unknown_too=True) for timeout in timeouts):
            return True
    return False


def _unused_options(program: Program, takes_timedelta: bool) -> list[str]:
    """The helper's parameters that nothing passes."""
    calls = _helped_calls(program)
    if _helper_escapes(program) or _partials(program) or any(map(unpacked, calls)):
        return []
    positions = v1_positions(OLD)
    used = {name for call in calls for name in bind(call, OLD)}
    used.update(("url", "headers"))
    if "httpx_client_factory" in used:
        used.add("auth")  # A factory is always given that.
    if takes_timedelta:
        used.update(("timeout", "sse_read_timeout"))
    return [name for name in positions if name not in used]


def _partials(program: Program) -> list[ast.Call]:
    """Those that give the helper some of its arguments."""
    takers = filter(None, map(call_taking, onward(program, *_helped_uses(program))))
    return [call for call in takers if last_name(call.func) == "partial"]


def _helper(program: Program) -> str:
    with_id, takes_timedelta = _helper_gives_id(program), _helper_takes_timedelta(program)
    return template("client_transport").helper(
        OLD_NAME,
        DURATION=f"float | {TIMEDELTA}" if takes_timedelta else "float",
        STREAMS=f"tuple[{ANY}, {ANY}, {CALLABLE}[[], str | None]]" if with_id else f"tuple[{ANY}, {ANY}]",
        EVENT_LIMIT=EVENT_LIMIT,
        TAKES_TIMEDELTA=takes_timedelta,
        WITH_SESSION_ID=with_id,
        **{f"{OLD_NAME}.{name}": False for name in _unused_options(program, takes_timedelta)},
    )


def _with_session_id() -> str:
    return template("client_transport").helper("streams_with_session_id", EVENT_LIMIT=EVENT_LIMIT)


def _inline_all(program: Program, reference: Reference) -> Iterator[Edit]:
    for place in uses_through(program, reference):
        if isinstance(place, ast.alias):
            yield RemoveItem(place)
        elif isinstance(place, ast.Constant):
            yield Rename(place, OLD_NAME, NEW_NAME)
        elif call := call_of(place):
            callee = _with_session_id() if gives_id(program, call) else imported("mcp.client.streamable_http", NEW_NAME)
            yield from inline(program, call, callee)


@rule(
    "streamablehttp-client",
    before="from mcp.client.streamable_http import streamablehttp_client\n\n"
    "async def use():\n    async with streamablehttp_client(url, headers) as streams: ...",
    after="async with (\n"
    "    httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=300)) as http_client,\n"
    "    streamable_http_client(url, http_client=http_client, max_sse_event_size=64 * 1024 * 1024) as streams,\n"
    "): ...",
    on_both="name",
    symptoms=[r"(import name|attribute) 'streamablehttp_client'"],
)
def streamablehttp_client(program: Program) -> Iterator[Finding]:
    """`streamablehttp_client` is gone, and `streamable_http_client` takes an httpx2 client in place of its options.

    v1's timeouts of 30 and 300 seconds are written out, since a new client would give up after 5. A connection
    with options that is entered elsewhere, or whose arguments a test checks, goes through a helper that owns
    the client.
    """
    for reference in _references(program):
        if _needs_helper(program, reference):
            edits = adopt_helper(program, reference, _helper(program))
        else:
            edits = list(_inline_all(program, reference))
        yield Finding(
            reference.node,
            "`streamablehttp_client` does not exist on v2.",
            "Use `streamable_http_client`, with an `httpx2.AsyncClient` for the options.",
            edits,
        )


def keeps_three(program: Program, call: ast.Call) -> bool:
    if call in _helped_calls(program):
        return _helper_gives_id(program)
    return gives_id(program, call)


@rule(
    "stream-tuple",
    before="from mcp.client.streamable_http import streamable_http_client\n\n"
    "async def use():\n    async with streamable_http_client(url, max_sse_event_size=None) as (read, write, _): ...",
    after="async with streamable_http_client(url, max_sse_event_size=None) as (read, write): ...",
    proves_v1=True,
    on_both="moot",
)
def stream_tuple(program: Program) -> Iterator[Finding]:
    """The Streamable HTTP client yields two values. The function that gave the session id is gone.

    If the id is really used, a helper reads it from the response headers.
    """
    message = "On v2 this connection has two values, without the session id."
    for third, connections in third_values(program):
        keeping = [call for call in connections if keeps_three(program, call)]
        lacking = [call for call in keeping if call not in (*program.calls_to(OLD), *_helped_calls(program))]
        if lacking:
            helped = [Replace(call.func, _with_session_id()) for call in lacking]
            edits = helped if all(_is_plain_call(program, call) for call in lacking) else []
            yield Finding(third, message, "Read the `mcp-session-id` header in a response hook.", edits)
        elif keeping != connections and not copes_with_two(third):
            is_mocked = any(patches_of(program, name) for name in (OLD_NAME, NEW_NAME))
            is_shared = any(may_call_another(program, call, OLD, NEW) for call in connections)
            edit = Replace(third, "*_") if keeping or is_mocked or is_shared else RemoveItem(third)
            yield Finding(third, message, "Drop the third value.", [edit])


def _is_plain_call(program: Program, call: ast.Call) -> bool:
    """Whether its callee can be replaced: that is nothing but the SDK's function, and no partial of it."""
    if may_call_another(program, call, NEW):
        return False
    sources = [use for use in program.uses_of(NEW) if call in calls_through(program, use)]
    return not any(call_taking(place) for use in sources for place in onward(program, use))
