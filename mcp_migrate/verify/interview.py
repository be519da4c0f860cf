"""Asking a server questions with the official client, and keeping its answers as they were on the wire."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from mcp import ClientSession, MCPError, types
from mcp.shared.message import SessionMessage
from pydantic import TypeAdapter, ValidationError

from mcp_migrate import __version__
from mcp_migrate.verify.calls import Call, is_read_only, subjects_of
from mcp_migrate.verify.records import Answers, Failure, Json, Subject

MODERN = "2026-07-28"
ANYTHING: Any = TypeAdapter(dict[str, Any])
MOST_PAGES = 1000
LISTS: dict[str, tuple[Any, str, str]] = {
    "tool": (types.ListToolsRequest, "tools", "name"),
    "prompt": (types.ListPromptsRequest, "prompts", "name"),
    "resource": (types.ListResourcesRequest, "resources", "uri"),
    "template": (types.ListResourceTemplatesRequest, "resourceTemplates", "uriTemplate"),
}
"""For each kind: the request, the key of the list in its result, and the key that names an item."""


class Interview:
    def __init__(self, read: Any, write: Any, timeout: float) -> None:
        self._read, self._timeout = read, timeout
        self._relay, relayed = anyio.create_memory_object_stream[SessionMessage | Exception](0)
        self._heard: list[types.JSONRPCMessage] = []
        self.answers: Answers = {}
        self.doing = "the handshake"
        self.session = ClientSession(
            relayed,
            write,
            client_info=types.Implementation(name="mcp-migrate", version=__version__),
            elicitation_callback=_decline,
            list_roots_callback=_no_roots,
        )

    async def relay(self) -> None:
        """The client's models drop fields that they do not know and fill in defaults, which would hide differences."""
        with self._relay, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for item in self._read:
                if isinstance(item, SessionMessage) and not isinstance(item.message, types.JSONRPCNotification):
                    self._heard.append(item.message)
                await self._relay.send(item)

    async def _exchange(self, send: Callable[[], Awaitable[object]]) -> dict[str, Json]:
        self._heard.clear()
        complaint = ""
        try:
            await send()
        except MCPError as error:
            if error.code == types.CONNECTION_CLOSED and not self._is_servers_own(error):
                raise Failure(f"closed the connection during {self.doing}") from error
            return self._with_requests({"error": error.error.model_dump(mode="json", exclude_none=True)})
        except (ValidationError, RuntimeError) as error:
            complaint = f"rejected by the client: {str(error).splitlines()[0]}"
        results = [each.result for each in self._heard if isinstance(each, types.JSONRPCResponse)]
        if not results:
            raise Failure(f"gave no usable answer to {self.doing}")
        return self._with_requests({**results[-1], **({"invalid": complaint} if complaint else {})})

    def _is_servers_own(self, error: MCPError) -> bool:
        """Projects use this code too. The HTTP transport makes up errors with it, which speak of the connection."""
        sent = any(isinstance(each, types.JSONRPCError) for each in self._heard)
        return sent and not error.message.startswith(("Connection closed", "SSE stream"))

    def _with_requests(self, answer: dict[str, Json]) -> dict[str, Json]:
        asked = [
            {"method": each.method, "params": {k: v for k, v in (each.params or {}).items() if k != "_meta"}}
            for each in self._heard
            if isinstance(each, types.JSONRPCRequest)
        ]
        return {**answer, "askedOfClient": asked} if asked else answer

    async def _ask(self, doing: str, request: Any) -> dict[str, Json]:
        self.doing = doing
        with anyio.move_on_after(self._timeout):
            return await self._exchange(lambda: self.session.send_request(request, ANYTHING))
        raise Failure(f"did not answer {doing} within {self._timeout:g} s (--timeout)")

    async def greet(self, modern: bool) -> str:
        """Returns what went wrong, if anything. The time limit for starting covers this."""
        answer = await self._exchange(self.session.discover if modern else self.session.initialize)
        if "error" in answer or "invalid" in answer:
            return str(answer.get("invalid") or answer["error"]["message"])
        info = self.session.server_info
        identity = answer.get("serverInfo") or (info and info.model_dump(mode="json", by_alias=True, exclude_none=True))
        self.answers[Subject("identity")] = identity or {}
        self.answers[Subject("instructions")] = answer.get("instructions")
        if not modern:
            self.answers[Subject("capabilities")] = answer["capabilities"]
            self.answers[Subject("protocol")] = answer["protocolVersion"]
        return ""

    async def list_everything(self) -> None:
        for kind, (request, key, name) in LISTS.items():
            cursor: Json = None
            for _ in range(MOST_PAGES):
                params = types.PaginatedRequestParams(cursor=cursor) if cursor else None
                page = await self._ask(f"the request for its {kind}s", request(params=params))
                self._keep(kind, page, key, name)
                if not isinstance(cursor := page.get("nextCursor"), str) or not cursor:
                    break
            else:
                raise Failure(f"was still listing {kind}s after {MOST_PAGES} pages")

    def _keep(self, kind: str, page: dict[str, Json], key: str, name: str) -> None:
        if "error" in page and page["error"]["code"] != types.METHOD_NOT_FOUND:
            self.answers[Subject("list", f"of {kind}s")] = page
        for item in page[key] if isinstance(page.get(key), list) else ():
            item = item if isinstance(item, dict) else {name: item}
            subject = Subject(kind, str(item.get(name)))
            while subject in self.answers:
                subject = subject._replace(name=f"{subject.name} (again)")
            self.answers[subject] = item

    async def call(self, calls: list[Call], only: Callable[[Subject, Call], bool] = lambda *_: True) -> None:
        for subject, call in zip(subjects_of(calls), calls, strict=True):
            if only(subject, call) and (not call.is_guess or is_read_only(self.answers, call.name)):
                self.answers[subject] = await self._ask(f"`{subject}`", _request(call))


Questions = Callable[[Interview], Awaitable[None]]


def _request(call: Call) -> Any:
    if call.kind == "tool":
        return types.CallToolRequest(params=types.CallToolRequestParams(name=call.name, arguments=call.arguments))
    if call.kind == "prompt":
        return types.GetPromptRequest(params=types.GetPromptRequestParams(name=call.name, arguments=call.arguments))
    return types.ReadResourceRequest(params=types.ReadResourceRequestParams(uri=call.name))


async def _decline(context: object, params: object) -> types.ElicitResult:
    return types.ElicitResult(action="decline")


async def _no_roots(context: object) -> types.ListRootsResult:
    return types.ListRootsResult(roots=[])


@asynccontextmanager
async def interviewing(read: Any, write: Any, timeout: float) -> AsyncIterator[Interview]:
    interview = Interview(read, write, timeout)
    async with anyio.create_task_group() as tasks, interview.session:
        tasks.start_soon(interview.relay)
        yield interview
        tasks.cancel_scope.cancel()
