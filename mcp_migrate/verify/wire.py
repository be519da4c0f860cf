"""Listening in between the client and a server.

The client's models drop fields that they do not know and fill in defaults, which would hide differences. So answers are
kept as they were sent, less only what a protocol version wraps around every message.
"""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ObjectSendStream
from mcp import types
from mcp.shared.message import SessionMessage

from mcp_migrate.verify.records import Json

ENVELOPE = ("resultType", "ttlMs", "cacheScope")
SERVER_STAMP = "io.modelcontextprotocol/serverInfo"
UPDATED = "notifications/resources/updated"


class Wire(ObjectSendStream[SessionMessage]):
    """The client writes to this, and reads what `transport` relays."""

    def __init__(self, read: Any, write: Any) -> None:
        self._read, self._write = read, write
        self._methods: dict[types.RequestId | None, str] = {}
        self._heard: list[types.JSONRPCMessage] = []
        self.changes: set[str] = set()
        """The change notifications of the whole connection, since they need not arrive during their call."""

    async def send(self, item: SessionMessage) -> None:
        if isinstance(item.message, types.JSONRPCRequest):
            self._methods[item.message.id] = item.message.method
        await self._write.send(item)

    async def aclose(self) -> None:
        await self._write.aclose()

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[tuple[Any, Any]]:
        relay, relayed = anyio.create_memory_object_stream[SessionMessage | Exception](0)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._relay, relay)
            yield relayed, self
            tasks.cancel_scope.cancel()

    async def _relay(self, relay: ObjectSendStream[SessionMessage | Exception]) -> None:
        async with relay:
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for item in self._read:
                    if isinstance(item, SessionMessage):
                        self._hear(item.message)
                    await relay.send(item)

    def _hear(self, message: types.JSONRPCMessage) -> None:
        self._heard.append(message)
        if not isinstance(message, types.JSONRPCNotification):
            return
        if message.method == UPDATED:
            self.changes.add(f"{UPDATED} {(message.params or {}).get('uri')}")
        elif message.method.endswith("/list_changed"):
            self.changes.add(message.method)

    def start_exchange(self) -> None:
        self._heard.clear()

    def result(self, *methods: str) -> dict[str, Json] | None:
        """The last one, since a call that asks something may take several rounds."""
        for message in reversed(self._heard):
            if isinstance(message, types.JSONRPCResponse) and self._methods.get(message.id) in methods:
                return _unwrapped(message.result)
        return None

    def has_error(self) -> bool:
        return any(isinstance(message, types.JSONRPCError) for message in self._heard)

    def questions(self) -> list[Json]:
        """Alike, whether they came as requests or, as from 2026-07-28 on, inside a result."""
        asked = []
        for message in self._heard:
            if isinstance(message, types.JSONRPCRequest) and message.method != "ping":
                asked.append(_question(message.method, message.params))
            elif isinstance(message, types.JSONRPCResponse):
                for request in _mapping(message.result.get("inputRequests")).values():
                    asked.append(_question(_mapping(request).get("method"), _mapping(request).get("params")))
        return asked

    def progress(self) -> list[Json]:
        steps = []
        for message in self._heard:
            if isinstance(message, types.JSONRPCNotification) and message.method == "notifications/progress":
                steps.append(_without(message.params, "progressToken", "_meta"))
        return steps


def _mapping(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def _without(fields: Json, *keys: str) -> dict[str, Json]:
    return {key: value for key, value in _mapping(fields).items() if key not in keys}


def _question(method: Json, params: Json) -> Json:
    fields = _without(params, "_meta")
    if fields.get("mode") == "form":  # The default, which early releases left unsaid.
        del fields["mode"]
    return {"method": method, "params": fields}


def _unwrapped(result: dict[str, Json]) -> dict[str, Json]:
    fields = _without(result, *ENVELOPE, "_meta")
    meta = _without(result.get("_meta"), SERVER_STAMP)
    return {**fields, "_meta": meta} if meta else fields
