"""What the SDK now does beside a project's own code: it records spans, and runs callbacks concurrently."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    ADD_MANY,
    ADD_ONE,
    Callable,
    Finding,
    History,
    Program,
    Severity,
    call_of,
    is_load,
    is_within,
    last_name,
    module_of,
    own_nodes,
    reaching,
    rule,
    starts_at,
)

from .. import sdk

TRACER = "mcp-python-sdk"
INSTALL_A_PROVIDER = (
    "opentelemetry.trace.set_tracer_provider",
    "azure.monitor.opentelemetry.configure_azure_monitor",
    "phoenix.otel.register",
    "logfire.configure",
)
NOTIFIED = ("message_handler", "logging_callback", "progress_callback")


@rule(
    "spans-exported",
    before="from opentelemetry import trace\nfrom mcp.server import Server\n\n"
    'trace.set_tracer_provider(provider)\nserver = Server("tides")',
    after='tracer = provider.get_tracer("tides")',
    history=History.FROM_V1,
)
def spans_exported(program: Program) -> Iterator[Finding]:
    """v2 records a span for every request with the global OpenTelemetry provider, so its exporter now gets those too.

    They hold the names of tools and prompts as the peer sent them, and error texts. Clients also send their
    trace ids along. If that is welcome, remove the todo comment. If not, take your tracers from a provider that
    is not global, or drop the spans of the scope `mcp-python-sdk`.
    """
    calls = [call for name in INSTALL_A_PROVIDER for call in program.calls_to(name) if not module_of(call).is_test]
    if not calls or any(TRACER in module.file.text for module in program.mentioning("sdk")):
        return
    peers = [use for cls in (sdk.SERVER, sdk.LOWLEVEL, sdk.CLIENT_SESSION) for use in program.uses_of(cls)]
    if all(module_of(use).is_test for use in peers):
        return
    for call in calls:
        yield Finding(
            call,
            "On v2 the global `TracerProvider` also exports a span for each MCP request, with names and error texts.",
            f"Keep that if it is welcome. If not, drop the scope `{TRACER}`, or do not make the provider global.",
            severity=None if last_name(call.func) == "set_tracer_provider" else Severity.WARNING,
        )


@rule(
    "callback-awaits",
    before="from mcp import ClientSession\n\nasync def on_log(params):\n    lines.append(await render(params))\n\n"
    "ClientSession(read, write, logging_callback=on_log)",
    after="async def on_log(params):\n    pending.append(params)",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def callback_awaits(program: Program) -> Iterator[Finding]:
    """A client's callbacks now run concurrently. v1 finished each before it read the next message.

    What one records after an `await` can be out of order, or still missing when the call that caused it returns.
    """
    if not program.uses_of(sdk.CLIENT_SESSION):
        return
    for name in NOTIFIED:
        for given in program.keywords(name):
            for callback in program.functions(given.value):
                if not module_of(callback).is_test and _records_after_await(callback):
                    yield Finding(
                        callback,
                        "On v2 this callback may still be waiting when the call returns, or when the next one starts.",
                        "Record the message before the first `await`, or wait for the callback where its result is read.",
                    )


def _records_after_await(callback: Callable) -> bool:
    nodes = own_nodes(callback)
    waits = [node for node in nodes if isinstance(node, ast.Await)]
    for node in nodes:
        change = _shared_change(node, callback)
        if change and any(is_within(wait, change) or starts_at(wait) < starts_at(change) for wait in waits):
            return True
    return False


def _shared_change(node: ast.AST, callback: Callable) -> ast.AST | None:
    """The statement or call, if the node changes something that outlives the callback."""
    if isinstance(node, ast.Assign | ast.AugAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return node if any(_is_shared(target, callback) for target in targets) else None
    if isinstance(node, ast.Attribute) and node.attr in (*ADD_ONE, *ADD_MANY, "clear") and _is_shared(node, callback):
        return call_of(node)
    return None


def _is_shared(target: ast.expr, callback: Callable) -> bool:
    while isinstance(target, ast.Attribute | ast.Subscript):
        target = target.value
    if not isinstance(target, ast.Name):
        return False
    if not is_load(target):
        declared = [node for node in own_nodes(callback) if isinstance(node, ast.Global | ast.Nonlocal)]
        return any(target.id in statement.names for statement in declared)
    return target.id == "self" or not any(is_within(binding, callback) for binding in reaching(target))
