"""Reaching a server over Streamable HTTP or SSE, on loopback and at a port that it is known to hold."""

from __future__ import annotations

import ipaddress
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from mcp_migrate.contract.launch import Launch
from mcp_migrate.verify import witness

STREAMABLE, SSE = "streamable-http", "sse"
FOREIGN_HOST = "elsewhere.invalid"


class Listener(NamedTuple):
    event: str
    """As the witness wrote it down."""
    host: str
    port: int

    @property
    def loopback(self) -> str:
        """Empty if it listens on another address only."""
        host = witness.LOOPBACK_OF.get(self.host, self.host)
        return host if ipaddress.ip_address(host.partition("%")[0]).is_loopback else ""


class Endpoint(NamedTuple):
    kind: str
    path: str


def endpoints_of(launches: list[Launch], given: str | None) -> list[Endpoint]:
    """In the order in which they are tried."""
    found = [Endpoint(STREAMABLE, given), Endpoint(SSE, given)] if given else []
    found += [Endpoint(STREAMABLE, path) for launch in launches for path in launch.http_paths]
    found += [Endpoint(SSE, path) for launch in launches for path in launch.sse_paths]
    return list(dict.fromkeys([*found, Endpoint(STREAMABLE, "/")]))


async def accepts(listener: Listener) -> bool:
    try:
        await (await anyio.connect_tcp(listener.loopback, listener.port)).aclose()
    except OSError:
        return False
    return True


class Connection:
    def __init__(self, listener: Listener, endpoint: Endpoint, headers: dict[str, str]) -> None:
        self.listener, self._endpoint, self._headers = listener, endpoint, headers
        self.url = str(httpx2.URL(scheme="http", host=listener.loopback, port=listener.port, path=endpoint.path))
        self._method = "GET" if endpoint.kind == SSE else "POST"
        self._first: httpx2.Response | None = None

    @property
    def status(self) -> int | None:
        return self._first.status_code if self._first else None

    def _client(self, *_: object, **__: object) -> httpx2.AsyncClient:
        # No proxy from the environment, and the SDK follows no redirect to another origin.
        hooks = {"response": [self._keep]}
        return httpx2.AsyncClient(headers=self._headers, timeout=None, trust_env=False, event_hooks=hooks)

    async def _keep(self, response: httpx2.Response) -> None:
        if not self._first and response.request.method == self._method and not response.is_redirect:
            self._first = response

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        if self._endpoint.kind == SSE:
            async with sse_client(self.url, httpx_client_factory=self._client) as streams:
                yield streams
            return
        async with (
            self._client() as client,
            streamable_http_client(
                self.url, http_client=client, terminate_on_close=False, max_sse_event_size=None
            ) as streams,
        ):
            yield streams

    async def describe(self) -> dict[str, Any]:
        """Call it after the handshake."""
        assert self._first
        found: dict[str, Any] = {
            "kind": self._endpoint.kind,
            "host": self.listener.host,
            "port": self.listener.port if self.listener.event == "bound" else "any",
            "path": self._endpoint.path,
            "checksHost": await self._checks_host(self._first.url),
        }
        if self._endpoint.kind == STREAMABLE:
            found["stateless"] = "mcp-session-id" not in self._first.headers
            found["jsonResponse"] = self._first.headers.get("content-type", "").startswith("application/json")
        return found

    async def _checks_host(self, url: httpx2.URL) -> bool:
        """Whether it turns away a request that names another host, as one through a proxy does. This too goes to loopback."""
        async with (
            self._client() as client,
            client.stream(self._method, url, json={}, headers={"Host": FOREIGN_HOST}) as response,
        ):
            return response.status_code == httpx2.codes.MISDIRECTED_REQUEST
