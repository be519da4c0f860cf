"""Runs inside a side's own Python, from a .pth file, and writes down which ports the server takes.

So `verify` contacts only a port that the server is known to hold, and never has to scan for it. It uses the standard
library alone, and changes nothing that the server can see, except that a port in use is never shared.
"""

from __future__ import annotations

import errno
import json
import os
import socket
from typing import Any

VARIABLE = "MCP_MIGRATE_WITNESS"
LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}


def watch() -> None:
    if not (journal := os.environ.get(VARIABLE)):
        return
    real_bind, real_listen, own = socket.socket.bind, socket.socket.listen, set()

    def record(event: str, host: str = "", port: int = 0) -> None:
        with open(journal, "a", encoding="utf-8") as file:
            file.write(json.dumps([event, host, port]) + "\n")

    def is_tcp(sock: socket.socket) -> bool:
        return sock.family in (socket.AF_INET, socket.AF_INET6) and sock.type == socket.SOCK_STREAM

    def claim(family: int, host: str, port: int) -> None:
        """Some systems let a second server bind beside the first, which would then get our requests."""
        with socket.socket(family) as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
            try:
                real_bind(trial, (LOOPBACK_OF.get(host, host), port))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    record("held", host, port)
                    raise

    def bind(sock: socket.socket, address: Any) -> None:
        is_fixed = is_tcp(sock) and address[1]
        if is_fixed and address[1] not in own:
            claim(sock.family, *address[:2])
        real_bind(sock, address)
        if is_fixed:  # uvloop listens without passing through Python.
            own.add(address[1])
            record("bound", *sock.getsockname()[:2])

    def listen(sock: socket.socket, *backlog: int) -> None:
        real_listen(sock, *backlog)
        if is_tcp(sock) and sock.getsockname()[1] not in own:
            record("assigned", *sock.getsockname()[:2])

    for name, replacement in (("bind", bind), ("listen", listen)):
        setattr(socket.socket, name, replacement)
    record("started")
