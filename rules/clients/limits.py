"""What a v2 client refuses that a v1 client took."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    Program,
    Severity,
    keyword,
    module_of,
    rule,
)

from .. import sdk


@rule(
    "sse-event-cap",
    before="from mcp.client.streamable_http import streamable_http_client\n\nstreamable_http_client(url)",
    after="streamable_http_client(url, max_sse_event_size=16 * 1024 * 1024)",
    severity=Severity.NOTE,
)
def sse_event_cap(program: Program) -> Iterator[Finding]:
    """An HTTP client now fails on a server-sent event over 1 MiB. JSON replies are exempt."""
    for call in (each for name in sdk.HTTP_TRANSPORTS for each in program.calls_to(name)):
        if not keyword(call, "max_sse_event_size") and not module_of(call).is_test:
            yield Finding(
                call,
                "v2 refuses a message over 1 MiB that arrives as a server-sent event.",
                "If results are that large, raise `max_sse_event_size`.",
            )
