"""Answering what a server asks during a call, from the calls file."""

from __future__ import annotations

from collections.abc import Iterable

from mcp import types
from pydantic import ValidationError

from mcp_migrate.verify.records import Json

REPLY_SHAPE = '"decline", "cancel", {"accept": {FIELD: VALUE}}, {"sample": TEXT} or {"roots": ["file:///PATH"]}'
USER_REJECTED = -1

Result = types.ElicitResult | types.CreateMessageResult | types.ListRootsResult


def _result(reply: Json) -> Result | None:
    match reply:
        case "decline" | "cancel":
            return types.ElicitResult(action=reply)
        case {"accept": dict(content)} if len(reply) == 1:
            return types.ElicitResult(action="accept", content=content)
        case {"sample": str(text)} if len(reply) == 1:
            message = types.TextContent(type="text", text=text)
            return types.CreateMessageResult(role="assistant", content=message, model="mcp-migrate")
        case {"roots": list(uris)} if len(reply) == 1:
            return types.ListRootsResult(roots=[types.Root(uri=uri) for uri in uris])
    return None


def is_reply(reply: Json) -> bool:
    try:
        return _result(reply) is not None
    except ValidationError:
        return False


def is_sample(reply: Json) -> bool:
    return isinstance(_result(reply), types.CreateMessageResult)


class Responder:
    """Each question takes the next reply of its kind. Without one it is declined, and there are no roots."""

    def __init__(self) -> None:
        self._waiting: list[Result | None] = []

    def expect(self, replies: Iterable[Json]) -> None:
        self._waiting = list(map(_result, replies))

    async def elicit(self, context: object, params: object) -> types.ElicitResult:
        for result in self._waiting:
            if isinstance(result, types.ElicitResult):
                self._waiting.remove(result)
                return result
        return types.ElicitResult(action="decline")

    async def sample(self, context: object, params: object) -> types.CreateMessageResult | types.ErrorData:
        for result in self._waiting:
            if isinstance(result, types.CreateMessageResult):
                self._waiting.remove(result)
                return result
        return types.ErrorData(code=USER_REJECTED, message="User rejected sampling request")

    async def list_roots(self, context: object) -> types.ListRootsResult:
        """They stay the same throughout a call."""
        for result in self._waiting:
            if isinstance(result, types.ListRootsResult):
                return result
        return types.ListRootsResult(roots=[])
