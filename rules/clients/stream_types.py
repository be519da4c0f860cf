"""Annotations of the streams that the SDK's transports hand out."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Collection,
    Finding,
    History,
    Program,
    Replace,
    Severity,
    imported,
    in_annotation,
    parent,
    rule,
    walk,
)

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
