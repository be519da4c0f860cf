"""Host checking. v1 decided on it once, in the constructor; v2 goes by the host that a server is served on."""

from __future__ import annotations

import ast

from mcp_migrate.api import Program, copy, imported, is_none, literal

from ..usage.http_usage import LOOPBACK
from .http_carrying import is_pure
from .http_sources import NotMovable, Source

SECURITY_CLASS = "mcp.server.transport_security.TransportSecuritySettings"
SECURITY = imported("mcp.server.transport_security", "TransportSecuritySettings")
LOOPBACK_LISTS = (
    'allowed_hosts=["127.0.0.1:*", "localhost:*", "[::1]:*"], '
    'allowed_origins=["http://127.0.0.1:*", "http://localhost:*", "http://[::1]:*"]'
)
LOOPBACK_ONLY = f"{SECURITY}({LOOPBACK_LISTS})"
UNCHECKED = f"{SECURITY}(enable_dns_rebinding_protection=False)"


def is_loopback(program: Program, host: Source) -> bool | None:
    """None if only run time tells."""
    if host.is_local:
        return None
    hosts = program.constants(host.node) if host.node else {ast.literal_eval(host.template)}
    answers = {name in LOOPBACK for name in hosts or ()}
    return answers.pop() if len(answers) == 1 else None


def is_surely_set(program: Program, security: ast.expr) -> bool:
    return program.must_be(security, SECURITY_CLASS)


def as_constructed(program: Program, given: Source, host: Source) -> Source:
    """What v1's constructor made of `transport_security`: the default for loopback, and else None."""
    if given.node and is_surely_set(program, given.node):
        return given
    on_loopback = is_loopback(program, host)
    if on_loopback is False:
        return given
    default = LOOPBACK_ONLY
    if on_loopback is None:
        if not host.node or not is_pure(program, host.node):
            raise NotMovable("whether the Host header is checked hangs on a host that is computed at run time")
        default += f" if {copy(host.node)} in ({', '.join(map(literal, LOOPBACK))}) else None"
    if given.code == "None" or is_none(given.node):
        return Source(default, is_local=on_loopback is None)
    alternative = default if on_loopback else f"({default})"
    return Source(f"{copy(given.node) if given.node else given.code} or {alternative}", is_local=True)
