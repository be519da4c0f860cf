"""Annotations of the streams that the SDK's transports hand out."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    FUNCTIONS,
    Collection,
    Finding,
    History,
    Module,
    Program,
    RemoveItem,
    Replace,
    Severity,
    ancestors,
    assigned_value,
    bindings,
    imported,
    in_annotation,
    is_none,
    last_name,
    module_of,
    onward,
    own_nodes,
    parent,
    rule,
    walk,
)

from .callees import may_call_another
from .connections import NEW, OLD
from .session_ids import all_connections, streams_of
from .streams import keeps_three

PROTOCOLS = "mcp.shared._stream_protocols"
PROTOCOL_FOR = {"MemoryObjectReceiveStream": "ReadStream", "MemoryObjectSendStream": "WriteStream"}
MESSAGE = "mcp.shared.message.SessionMessage"
ONLY_IN_ANYIO = ("send_nowait", "receive_nowait", "statistics", "clone", "close")


@rule(
    "stream-annotation",
    before="from anyio.streams.memory import MemoryObjectSendStream\nfrom mcp.shared.message import SessionMessage\n\n"
    "async def tell(writer: MemoryObjectSendStream[SessionMessage]): ...",
    after="async def tell(writer: WriteStream[SessionMessage]): ...",
    severity=Severity.NOTE,
    history=History.FROM_V1,
)
def stream_annotation(program: Program) -> Iterator[Finding]:
    """The SDK's streams are no longer anyio's, so a type checker refuses them where anyio's are annotated.

    `ReadStream` and `WriteStream` describe both kinds. The annotations stay if the code uses more than these offer.
    """
    found = [(name, use) for name in PROTOCOL_FOR for use in _annotations_of_messages(program, name)]
    if not found or _needs_anyio(program):
        return
    for name, use in found:
        protocol = PROTOCOL_FOR[name]
        edit = Replace(use, imported(PROTOCOLS, protocol))
        yield Finding(use, f"On v2 the SDK's streams are no `{name}`.", f"Write `{protocol}`.", [edit])


def _annotations_of_messages(program: Program, name: str) -> Iterator[ast.expr]:
    for use in program.uses_of(f"anyio.streams.memory.{name}"):
        generic = parent(use)
        if not isinstance(generic, ast.Subscript) or not in_annotation(use):
            continue
        if any(MESSAGE in program.symbols(part) for part in walk(generic.slice) if isinstance(part, ast.expr)):
            yield use


def _needs_anyio(program: Program) -> bool:
    for name in ONLY_IN_ANYIO:
        for access in program.attributes(name):
            values = program.values(access.value)
            if any(isinstance(value, Collection) and "memoryobject" in value.kind for value in values):
                return True
    return False


@rule(
    "stream-tuple-annotation",
    before="from mcp.client.streamable_http import streamable_http_client\n\nasync def use(stack):\n"
    "    link = streamable_http_client(url, max_sse_event_size=None)\n"
    "    streams: tuple[Reader, Writer, GetId] = await stack.enter_async_context(link)",
    after="streams: tuple[Reader, Writer] = await stack.enter_async_context(link)",
    severity=Severity.NOTE,
    history=History.FROM_V1,
    on_both="moot",
)
def stream_tuple_annotation(program: Program) -> Iterator[Finding]:
    """A Streamable HTTP connection has two values, so a type checker refuses it where three are annotated.

    The third member is dropped from a variable, parameter or result that holds nothing but such connections.
    """
    pairs: set[ast.expr] = set()
    others: set[ast.expr] = set()
    for call in all_connections(program):
        is_pair = not keeps_three(program, call) and not may_call_another(program, call, OLD, NEW)
        (pairs if is_pair else others).update(onward(program, call), streams_of(program, call))
    for module in set(map(module_of, pairs)):
        for holder, third in _annotated_triples(module):
            given = {value for value in _given_to(program, holder) if value and not is_none(value)}
            if given and given <= pairs - others:
                message = "On v2 this connection has two values, without the session id."
                yield Finding(third, message, "Drop the third member.", [RemoveItem(third)])


def _annotated_triples(module: Module) -> Iterator[tuple[ast.AST, ast.expr]]:
    """What is annotated with one tuple, of three members, and the last of those."""
    for generic in filter(_is_tuple, module.nodes(ast.Subscript)):
        if not isinstance(generic.slice, ast.Tuple) or len(generic.slice.elts) != 3 or not in_annotation(generic):
            continue
        holder = next(outer for outer in ancestors(generic) if isinstance(outer, (ast.arg, ast.AnnAssign, *FUNCTIONS)))
        annotation = holder.returns if isinstance(holder, FUNCTIONS) else holder.annotation
        if annotation and list(filter(_is_tuple, walk(annotation))) == [generic]:
            yield holder, generic.slice.elts[2]


def _is_tuple(node: ast.AST) -> bool:
    return isinstance(node, ast.Subscript) and last_name(node.value) in ("tuple", "Tuple")


def _given_to(program: Program, holder: ast.AST) -> list[ast.expr | None]:
    """The expressions that an annotated function gives, or that a parameter or variable gets."""
    if isinstance(holder, FUNCTIONS):
        return [node.value for node in own_nodes(holder) if isinstance(node, ast.Return | ast.Yield)]
    if isinstance(holder, ast.arg):
        function = next(outer for outer in ancestors(holder) if isinstance(outer, FUNCTIONS))
        return [invocation.argument_for(function, holder) for invocation in program.invocations(function)]
    assert isinstance(holder, ast.AnnAssign)
    name = last_name(holder.target)
    if isinstance(holder.target, ast.Name) and not isinstance(parent(holder), ast.ClassDef):
        return list(map(assigned_value, bindings(name, holder.target)))
    stores = [store for store in program.stores(name) if module_of(store) is module_of(holder)]
    return list(map(assigned_value, stores))
