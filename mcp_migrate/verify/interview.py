"""Asking a server questions with the official client."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import anyio
from anyio.abc import TaskStatus
from mcp import Client, MCPError, types
from pydantic import TypeAdapter, ValidationError

from mcp_migrate import __version__
from mcp_migrate.verify.calls import Call, is_read_only, read_only_calls, subjects_of
from mcp_migrate.verify.options import LEGACY
from mcp_migrate.verify.processes import POLL_SECONDS, innermost
from mcp_migrate.verify.records import Answers, Failure, Json, Subject
from mcp_migrate.verify.replies import Responder, is_sample
from mcp_migrate.verify.wire import UPDATED, Wire

ANYTHING: Any = TypeAdapter(dict[str, Any])
MOST_PAGES = 1000
LISTS: dict[str, tuple[Any, str, str]] = {
    "tool": (types.ListToolsRequest, "tools", "name"),
    "prompt": (types.ListPromptsRequest, "prompts", "name"),
    "resource": (types.ListResourcesRequest, "resources", "uri"),
    "template": (types.ListResourceTemplatesRequest, "resourceTemplates", "uriTemplate"),
}
"""For each kind: the request, the key of the list in its result, and the key that names an item."""
METHODS = {"tool": "tools/call", "prompt": "prompts/get", "resource": "resources/read"}
PROTOCOL, CHANGES = Subject("protocol"), Subject("notifications")
STRAGGLER_SECONDS = 0.3
EXPECTED_SECONDS = 3


@dataclass
class Script:
    """What one run of a server is asked."""

    client: str = LEGACY
    calls: list[Call] = field(default_factory=list)
    guesses: bool = False
    """Whether to add made-up calls of the read-only tools that it lists."""
    expected_changes: list[str] = field(default_factory=list)
    """The change notifications that the old server sent."""


class Refused(Failure):
    """No handshake came about."""


class Interview:
    def __init__(self, client: Client, wire: Wire, responder: Responder, script: Script, timeout: float) -> None:
        self._client, self._wire, self._responder = client, wire, responder
        self._script, self._timeout = script, timeout
        self.answers: Answers = {}
        self.doing = "the handshake"

    async def conduct(self) -> None:
        self._keep_greeting()
        await self._list_everything()
        if self._script.guesses:
            self._script.calls = [*self._script.calls, *read_only_calls(self.answers)]
        if not self._script.calls:
            return
        async with anyio.create_task_group() as listening:
            with anyio.move_on_after(self._timeout):
                await listening.start(self._subscribe)
            await self._make_calls()
            await self._keep_changes()
            listening.cancel_scope.cancel()

    def _keep_greeting(self) -> None:
        greeting = self._wire.result("initialize", "server/discover") or {}
        identity = greeting.get("serverInfo")
        if not identity and self._client.server_info:
            identity = self._client.server_info.model_dump(mode="json", by_alias=True, exclude_none=True)
        self.answers[Subject("identity")] = identity or {}
        self.answers[Subject("instructions")] = greeting.get("instructions")
        self.answers[Subject("capabilities")] = greeting.get("capabilities")
        self.answers[PROTOCOL] = self._client.protocol_version

    async def _ask(self, doing: str, method: str, send: Callable[[], Awaitable[object]]) -> dict[str, Json]:
        self.doing = doing
        self._wire.start_exchange()
        with anyio.move_on_after(self._timeout):
            answer = await self._outcome(method, send)
            meanwhile = {"askedOfClient": self._wire.questions(), "progress": self._wire.progress()}
            return answer | {key: value for key, value in meanwhile.items() if value}
        raise Failure(f"did not answer {doing} within {self._timeout:g} s (--timeout)")

    async def _outcome(self, method: str, send: Callable[[], Awaitable[object]]) -> dict[str, Json]:
        complaint = {}
        try:
            await send()
        except MCPError as error:
            if error.code == types.CONNECTION_CLOSED and not self._is_servers_own(error):
                raise Failure(f"closed the connection during {self.doing}") from error
            return {"error": error.error.model_dump(mode="json", exclude_none=True)}
        except (ValidationError, RuntimeError) as error:
            complaint = {"invalid": f"rejected by the client: {str(error).splitlines()[0]}"}
        result = self._wire.result(method)
        if result is None:
            raise Failure(f"gave no usable answer to {self.doing}")
        return result | complaint

    def _is_servers_own(self, error: MCPError) -> bool:
        """Projects use this code too. The HTTP transport makes up errors with it, which speak of the connection."""
        return self._wire.has_error() and not error.message.startswith(("Connection closed", "SSE stream"))

    async def _list_everything(self) -> None:
        for kind, (request_type, key, name) in LISTS.items():
            cursor: Json = None
            for _ in range(MOST_PAGES):
                request = request_type(params=types.PaginatedRequestParams(cursor=cursor) if cursor else None)
                send = partial(self._client.session.send_request, request, ANYTHING)
                page = await self._ask(f"the request for its {kind}s", request.method, send)
                self._keep(kind, page, key, name)
                if not isinstance(cursor := page.get("nextCursor"), str) or not cursor:
                    break
            else:
                raise Failure(f"was still listing {kind}s after {MOST_PAGES} pages")

    def _keep(self, kind: str, page: dict[str, Json], key: str, name: str) -> None:
        if "error" in page and page["error"]["code"] != types.METHOD_NOT_FOUND:
            self.answers[Subject("list", f"of {kind}s")] = page
        if not isinstance(page.get(key), list):
            return
        for item in page[key]:
            fields = item if isinstance(item, dict) else {name: item}
            subject = Subject(kind, str(fields.get(name)))
            while subject in self.answers:
                subject = subject._replace(name=f"{subject.name} (again)")
            self.answers[subject] = fields

    async def _subscribe(self, task_status: TaskStatus[None]) -> None:
        """Ask for change notifications in the way of the protocol version at hand. A server may refuse."""
        uris = list(dict.fromkeys(call.name for call in self._script.calls if call.kind == "resource"))
        async with AsyncExitStack() as stack:
            if self._client.session.discover_result:
                # Earlier versions let a server send these unasked.
                uris += [text.partition(" ")[2] for text in self._script.expected_changes if text.startswith(UPDATED)]
                subscription = self._client.listen(
                    tools_list_changed=True,
                    prompts_list_changed=True,
                    resources_list_changed=True,
                    resource_subscriptions=uris,
                )
                with suppress(MCPError, RuntimeError):
                    await stack.enter_async_context(subscription)
            else:
                for uri in uris:
                    request = types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri))
                    with suppress(MCPError, ValidationError):
                        await self._client.session.send_request(request, ANYTHING)
            task_status.started()
            await anyio.sleep_forever()

    async def _make_calls(self) -> None:
        calls = self._script.calls
        for subject, call in zip(subjects_of(calls), calls, strict=True):
            if not call.is_guess or is_read_only(self.answers, call.name):
                self._responder.expect(call.replies)
                self.answers[subject] = await self._ask(f"`{subject}`", METHODS[call.kind], partial(self._call, call))

    async def _call(self, call: Call) -> None:
        if call.kind == "tool":
            await self._client.call_tool(call.name, call.arguments, progress_callback=_ask_for_progress)
        elif call.kind == "prompt":
            await self._client.get_prompt(call.name, call.arguments)
        else:
            await self._client.read_resource(call.name, cache_mode="bypass")

    async def _keep_changes(self) -> None:
        await anyio.sleep(STRAGGLER_SECONDS)
        with anyio.move_on_after(EXPECTED_SECONDS):
            while not self._wire.changes.issuperset(self._script.expected_changes):
                await anyio.sleep(POLL_SECONDS)
        self.answers[CHANGES] = sorted(self._wire.changes)


async def _ask_for_progress(progress: float, total: float | None, message: str | None) -> None:
    """With a callback the request gets a progress token. The notifications are read off the wire."""


@asynccontextmanager
async def interviewing(read: Any, write: Any, script: Script, timeout: float) -> AsyncIterator[Interview]:
    """Makes the handshake, which the time limit for starting covers."""
    wire, responder = Wire(read, write), Responder()
    samples = any(is_sample(reply) for call in script.calls for reply in call.replies)
    client = Client(
        wire.transport(),
        mode="legacy" if script.client == LEGACY else "auto",
        client_info=types.Implementation(name="mcp-migrate", version=__version__),
        elicitation_callback=responder.elicit,
        sampling_callback=responder.sample if samples else None,
        list_roots_callback=responder.list_roots,
    )
    async with AsyncExitStack() as stack:
        try:
            await stack.enter_async_context(client)
        except Exception as error:
            cause = innermost(error)
            if not isinstance(cause, MCPError | ValidationError | RuntimeError):
                raise
            complaint = str(cause).partition("\n")[0]
            raise Refused(f"refused the handshake: {complaint}") from error
        yield Interview(client, wire, responder, script, timeout)
