"""One run of a side's server: start it, reach it over stdio or HTTP, whichever answers, and stop it."""

from __future__ import annotations

import ipaddress
import json
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream, ObjectSendStream, Process
from mcp import types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from mcp_migrate.verify import witness
from mcp_migrate.verify.environments import variables_for
from mcp_migrate.verify.interview import Interview, Questions, interviewing
from mcp_migrate.verify.options import Options
from mcp_migrate.verify.processes import POLL_SECONDS, Log, exit_code, lines_of, started
from mcp_migrate.verify.records import Answers, Failure, Subject
from mcp_migrate.verify.sides import Side

TRANSPORT = Subject("transport")
LAST_WORDS_SECONDS = 0.5
MOST_STRAY_LINES = 10_000
FOREIGN_HOST = "elsewhere.invalid"


class Port(NamedTuple):
    event: str
    """As the witness wrote it down."""
    host: str
    number: int

    @property
    def loopback(self) -> str | None:
        host = witness.LOOPBACK_OF.get(self.host, self.host)
        return host if ipaddress.ip_address(host.partition("%")[0]).is_loopback else None


class Server:
    def __init__(
        self, side: Side, command: list[str], options: Options, http_paths: list[str], modern: bool = False
    ) -> None:
        self.side, self.command, self.options, self.http_paths, self.modern = side, command, options, http_paths, modern
        self.answers: Answers = {}
        self.stray_lines = 0
        """How many lines on standard output were not the protocol."""
        self._log, self._journal = Log(), side.home / "journal"
        self._interview: Interview | None = None
        self._refusal = ""
        self._failure: Failure | None = None
        self._done = anyio.Event()

    async def hear(self, questions: Questions) -> Answers:
        """Raises Failure, with the server's last log lines."""
        self._journal.write_text("")
        variables = variables_for(self.side) | {witness.VARIABLE: str(self._journal)}
        name, root = self.command[0], self.side.project.root
        program = shutil.which(str(root / name) if "/" in name else name, path=variables["PATH"])
        if not program:
            raise Failure(f"could not be started: there is no program `{name}` in its environment")
        try:
            async with started([program, *self.command[1:]], root, variables) as process:
                await self._attend(process, questions)
        except OSError as error:
            raise Failure(f"could not be started: {error.strerror}") from error
        if self._failure:
            self._failure.log = list(self._log.lines)
            raise self._failure
        return self.answers

    async def _attend(self, process: Process, questions: Questions) -> None:
        to_client, from_server = anyio.create_memory_object_stream[SessionMessage | Exception](0)
        to_server, from_client = anyio.create_memory_object_stream[SessionMessage](0)
        with to_client, from_server, to_server, from_client:
            async with anyio.create_task_group() as pipes:
                pipes.start_soon(self._log.follow, process.stderr)
                pipes.start_soon(self._read_stdout, process, to_client)
                pipes.start_soon(_write_stdin, process, from_client)
                async with anyio.create_task_group() as attempts:
                    attempts.start_soon(self._guarded, self._watch, process)
                    attempts.start_soon(self._guarded, self._over_stdio, from_server, to_server, questions)
                    attempts.start_soon(self._guarded, self._over_http, questions)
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
            cause = _innermost(error)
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

    def _ports(self, *events: str) -> list[Port]:
        entries = (Port(*json.loads(line)) for line in self._journal.read_text("utf-8").split("\n")[:-1])
        return [each for each in entries if each.event in events]

    def _explained(self, failure: Failure, code: int | None) -> Failure:
        if (held := self._ports("held")) and not self._interview:
            self.answers[TRANSPORT] = {"port": held[0].number}
            cause = f"needs port {held[0].number}, which another program holds. That program was not contacted; stop it first"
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
            if self.stray_lines > MOST_STRAY_LINES and not self._ports("bound", "assigned"):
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

    async def _question(self, interview: Interview, transport: dict[str, Any], questions: Questions) -> None:
        if self._interview:
            return
        if not self._ports("started"):
            # Both sides would be the same program, and so would always agree.
            cause = "did not run in the environment made for it. Start it with `python` or with one of the project's scripts"
            raise Failure(cause, is_own_fault=False)
        self._interview, self.answers = interview, interview.answers
        self.answers[TRANSPORT] = transport
        await questions(interview)
        self._done.set()

    async def _over_stdio(self, read: object, write: object, questions: Questions) -> None:
        async with interviewing(read, write, self.options.timeout) as interview:
            if complaint := await interview.greet(self.modern):
                raise Failure(f"refused the handshake: {complaint}")
            await self._question(interview, {"kind": "stdio"}, questions)

    async def _over_http(self, questions: Questions) -> None:
        tried: set[Port] = set()
        while not self._interview:
            for port in self._ports("bound", "assigned"):
                if not (host := port.loopback):
                    self._refusal = f"; it listens on {port.host}, and only loopback is contacted"
                elif port not in tried and await _accepts(host, port.number):
                    tried.add(port)
                    # A server that speaks stdio and also has a port for something else is left to answer there.
                    await anyio.sleep(LAST_WORDS_SECONDS)
                    for path in self.http_paths:
                        if not self._interview:
                            await self._try_endpoint(port, host, path, questions)
            await anyio.sleep(POLL_SECONDS)

    async def _try_endpoint(self, port: Port, host: str, path: str, questions: Questions) -> None:
        url = str(httpx2.URL(scheme="http", host=host, port=port.number, path=path))
        responses: list[httpx2.Response] = []

        async def keep(response: httpx2.Response) -> None:
            responses.extend([response] * (response.request.method == "POST" and not response.is_redirect))

        interview = None
        # No proxy from the environment, and the SDK follows no redirect to another origin.
        client = httpx2.AsyncClient(
            headers=self.options.headers, timeout=None, trust_env=False, event_hooks={"response": [keep]}
        )
        try:
            async with (
                client,
                streamable_http_client(
                    url, http_client=client, terminate_on_close=False, max_sse_event_size=None
                ) as streams,
                interviewing(streams[0], streams[1], self.options.timeout) as interview,
            ):
                if not await interview.greet(self.modern):
                    transport = _describe(port, path, responses[0])
                    transport["checksHost"] = await _checks_host(client, responses[0].url)
                    await self._question(interview, transport, questions)
        except Exception as error:
            if (interview and interview is self._interview) or not isinstance(
                _innermost(error), httpx2.HTTPError | Failure
            ):
                raise
        status = responses[0].status_code if responses else None
        if status in (401, 403):
            self._refusal = f"; {url} answers {status}, so it may need --header"
        elif not self._refusal:
            self._refusal = f"; it listens on port {port.number}, but Streamable HTTP is not at {', '.join(self.http_paths)} (--http-path)"


def _describe(port: Port, path: str, handshake: httpx2.Response) -> dict[str, Any]:
    return {
        "kind": "streamable-http",
        "host": port.host,
        "port": port.number if port.event == "bound" else "any",
        "path": path,
        "stateless": "mcp-session-id" not in handshake.headers,
        "jsonResponse": handshake.headers.get("content-type", "").startswith("application/json"),
    }


async def _checks_host(client: httpx2.AsyncClient, url: httpx2.URL) -> bool:
    """Whether it turns away a request that names another host, as one through a proxy does. This too goes to loopback."""
    response = await client.post(url, json={}, headers={"Host": FOREIGN_HOST})
    return response.status_code == httpx2.codes.MISDIRECTED_REQUEST


async def _accepts(host: str, port: int) -> bool:
    try:
        await (await anyio.connect_tcp(host, port)).aclose()
    except OSError:
        return False
    return True


async def _write_stdin(process: Process, messages: ObjectReceiveStream[SessionMessage]) -> None:
    async for each in messages:
        with suppress(OSError, anyio.BrokenResourceError, anyio.ClosedResourceError):
            if process.stdin:
                await process.stdin.send(
                    each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                )


def _innermost(error: BaseException) -> BaseException:
    """Task groups wrap what their tasks raise."""
    while inner := getattr(error, "exceptions", None):
        error = inner[0]
    return error
