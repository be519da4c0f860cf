"""One run of a side's server: start it, reach it over stdio or HTTP, whichever answers, and stop it."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream, ObjectSendStream, Process
from mcp import types
from mcp.shared.message import SessionMessage

from mcp_migrate.verify import witness
from mcp_migrate.verify.endpoints import Connection, Endpoint, Listener, accepts
from mcp_migrate.verify.environments import located, variables_for
from mcp_migrate.verify.interview import Interview, Refused, Script, interviewing
from mcp_migrate.verify.options import Options
from mcp_migrate.verify.processes import POLL_SECONDS, Log, exit_code, innermost, lines_of, started
from mcp_migrate.verify.records import Answers, Failure, Subject
from mcp_migrate.verify.sides import Side

TRANSPORT = Subject("transport")
LAST_WORDS_SECONDS = 0.5
MOST_STRAY_LINES = 10_000


class Server:
    def __init__(
        self, side: Side, command: list[str], options: Options, endpoints: list[Endpoint], script: Script
    ) -> None:
        self.side, self.command, self.options = side, command, options
        self.endpoints, self.script = endpoints, script
        self.answers: Answers = {}
        self.stray_lines = 0
        """How many lines on standard output were not the protocol."""
        self._log, self._journal = Log(), side.home / "journal"
        self._interview: Interview | None = None
        self._refusal = ""
        self._failure: Failure | None = None
        self._done = anyio.Event()

    @property
    def has_answered(self) -> bool:
        return self._interview is not None

    async def hear(self) -> Answers:
        """Raises Failure, with the server's last log lines."""
        self._journal.write_text("")
        variables = variables_for(self.side) | {witness.VARIABLE: str(self._journal)}
        try:
            async with started(located(self.command, self.side), self.side.project.root, variables) as process:
                await self._attend(process)
        except OSError as error:
            raise Failure(f"could not be started: {error.strerror}") from error
        if self._failure:
            self._failure.log = list(self._log.lines)
            raise self._failure
        return self.answers

    async def _attend(self, process: Process) -> None:
        to_client, from_server = anyio.create_memory_object_stream[SessionMessage | Exception](0)
        to_server, from_client = anyio.create_memory_object_stream[SessionMessage](0)
        with to_client, from_server, to_server, from_client:
            async with anyio.create_task_group() as pipes:
                pipes.start_soon(self._log.follow, process.stderr)
                pipes.start_soon(self._read_stdout, process, to_client)
                pipes.start_soon(_write_stdin, process, from_client)
                async with anyio.create_task_group() as attempts:
                    attempts.start_soon(self._guarded, self._watch, process)
                    attempts.start_soon(self._guarded, self._over_stdio, from_server, to_server)
                    attempts.start_soon(self._guarded, self._over_http)
                    await self._done.wait()
                    attempts.cancel_scope.cancel()
                if self._failure:
                    await anyio.sleep(LAST_WORDS_SECONDS)
                    self._failure = self._explained(self._failure, process.returncode)
                elif process.stdin and self.answers[TRANSPORT]["kind"] == "stdio":
                    # The end of its input lets a server run its own clean-up.
                    with anyio.move_on_after(1), suppress(OSError, anyio.BrokenResourceError):
                        await process.stdin.aclose()
                        await exit_code(process)
                pipes.cancel_scope.cancel()

    async def _guarded(self, job: Callable[..., Awaitable[None]], *arguments: object) -> None:
        try:
            await job(*arguments)
        except Exception as error:
            cause = innermost(error)
            if not isinstance(
                cause, Failure | httpx2.HTTPError | anyio.BrokenResourceError | anyio.ClosedResourceError
            ):
                raise
            if not self._done.is_set():
                self._failure = (
                    cause if isinstance(cause, Failure) else Failure(f"broke the connection during {self._doing}")
                )
                self._done.set()

    @property
    def _doing(self) -> str:
        return self._interview.doing if self._interview else "its start"

    def _listeners(self, *events: str) -> list[Listener]:
        entries = (Listener(*json.loads(line)) for line in self._journal.read_text("utf-8").split("\n")[:-1])
        return [listener for listener in entries if listener.event in events]

    def _explained(self, failure: Failure, code: int | None) -> Failure:
        if (held := self._listeners("held")) and not self._interview:
            self.answers[TRANSPORT] = {"port": held[0].port}
            cause = (
                f"needs port {held[0].port}, which another program holds. That program was not contacted; stop it first"
            )
            return Failure(cause, is_own_fault=False)
        if code is not None and failure.is_own_fault:
            return Failure(f"exited with code {code} during {self._doing}")
        return failure

    async def _watch(self, process: Process) -> None:
        deadline = anyio.current_time() + self.options.timeout
        while process.returncode is None:
            if not self._interview and anyio.current_time() > deadline:
                stray = "; what it wrote to standard output is not MCP" * bool(self.stray_lines)
                raise Failure(f"did not answer within {self.options.timeout:g} s (--timeout){self._refusal or stray}")
            if self.stray_lines > MOST_STRAY_LINES and not self._listeners("bound", "assigned"):
                raise Failure("floods its standard output with text that is not MCP")
            await anyio.sleep(POLL_SECONDS)
        raise Failure("exited")

    async def _read_stdout(self, process: Process, to_client: ObjectSendStream[SessionMessage | Exception]) -> None:
        async for line in lines_of(process.stdout):
            try:
                await to_client.send(SessionMessage(types.jsonrpc_message_adapter.validate_json(line, by_name=False)))
            except ValueError:
                self.stray_lines += bool(line.strip())
                self._log.add(line)
            except (anyio.BrokenResourceError, anyio.ClosedResourceError):
                continue

    async def _question(self, interview: Interview, transport: dict[str, Any]) -> None:
        if self._interview:
            return
        if not self._listeners("started"):
            # Both sides would be the same program, and so would always agree.
            cause = "did not run in the environment made for it. Start it with `python` or with one of the project's scripts"
            raise Failure(cause, is_own_fault=False)
        self._interview, self.answers = interview, interview.answers
        self.answers[TRANSPORT] = transport
        await interview.conduct()
        self._done.set()

    async def _over_stdio(self, read: object, write: object) -> None:
        async with interviewing(read, write, self.script, self.options.timeout) as interview:
            await self._question(interview, {"kind": "stdio"})

    async def _over_http(self) -> None:
        tried: set[Listener] = set()
        while not self._interview:
            for listener in self._listeners("bound", "assigned"):
                if not listener.loopback:
                    self._refusal = f"; it listens on {listener.host}, and only loopback is contacted"
                elif listener not in tried and await accepts(listener):
                    tried.add(listener)
                    # A server that speaks stdio and also has a port for something else is left to answer there.
                    await anyio.sleep(LAST_WORDS_SECONDS)
                    for endpoint in self.endpoints:
                        if not self._interview:
                            await self._try(Connection(listener, endpoint, self.options.headers))
            await anyio.sleep(POLL_SECONDS)

    async def _try(self, connection: Connection) -> None:
        interview = None
        try:
            async with (
                connection.streams() as (read, write),
                interviewing(read, write, self.script, self.options.timeout) as interview,
            ):
                await self._question(interview, await connection.describe())
        except Exception as error:
            is_elsewhere = isinstance(innermost(error), httpx2.HTTPError | Refused)
            if not is_elsewhere or (interview and interview is self._interview):
                raise
        if connection.status in (401, 403):
            self._refusal = f"; {connection.url} answers {connection.status}, so it may need --header"
        elif not self._refusal:
            paths = ", ".join(dict.fromkeys(endpoint.path for endpoint in self.endpoints))
            self._refusal = f"; it listens on port {connection.listener.port}, but MCP is not at {paths} (--http-path)"


async def _write_stdin(process: Process, messages: ObjectReceiveStream[SessionMessage]) -> None:
    async for sent in messages:
        line = sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
        with suppress(OSError, anyio.BrokenResourceError, anyio.ClosedResourceError):
            if process.stdin:
                await process.stdin.send(line)
