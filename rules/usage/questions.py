"""The requests and notifications that a project sends."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Program,
    call_of,
    call_taking,
    last_name,
    module_of,
    onward,
    parent,
    remembered,
)

from .. import sdk
from .evidence import accesses
from .references import imports_module

REQUESTS = {
    sdk.CONTEXT: ("elicit", "elicit_url"),
    sdk.SERVER_SESSION: ("elicit", "elicit_form", "elicit_url", "create_message", "list_roots", "send_ping"),
}


@remembered
def requests_to_client(program: Program) -> list[ast.Call]:
    return [call for cls, names in REQUESTS.items() for name in names for call in program.method_calls(cls, name)]


@remembered
def questions(program: Program) -> list[ast.Call]:
    """The requests to the client outside tests, those on an object that the model cannot follow included."""
    found = calls_of(program, REQUESTS)
    for name in ("elicit", "elicit_form", "create_message", "list_roots"):
        calls = (call_of(method) for method in program.attributes(name) if _looks_like_asking(program, method))
        found += filter(None, calls)
    return program.in_order(dict.fromkeys([*found, *_asked_indirectly(program)]))


def _asked_indirectly(program: Program) -> Iterator[ast.Call]:
    """The calls of a method that was first put aside, as by `ask = getattr(ctx, "elicit", None)`."""
    is_server = bool(program.uses_of(sdk.SERVER) or program.uses_of(sdk.LOWLEVEL))
    for name in REQUESTS[sdk.SERVER_SESSION]:
        is_telling = name.startswith("elicit") and is_server and not imports_module(program, "fastmcp")
        for access in accesses(program, name, *REQUESTS, exclusive=is_telling):
            if module_of(access.node).is_test or call_of(access.node):
                continue
            lookup = call_taking(access.node)
            if isinstance(access.node, ast.Attribute):
                yield from _calls_of_value(program, access.node)
            elif lookup and last_name(lookup.func) == "getattr":
                yield from _calls_of_value(program, lookup)


def _calls_of_value(program: Program, value: ast.expr) -> list[ast.Call]:
    held = onward(program, value)
    bound = [call for call in map(call_taking, held) if call and last_name(call.func) == "partial"]
    return list(filter(None, map(call_of, [*held, *onward(program, *bound)])))


def _looks_like_asking(program: Program, method: ast.Attribute) -> bool:
    if module_of(method).is_test or not program.has_unknown_receiver(method) or imports_module(program, "fastmcp"):
        return False
    if not program.uses_of(sdk.SERVER) and not program.uses_of(sdk.LOWLEVEL):
        return False
    if _is_session_of_context(method.value):
        return True
    is_own = any(method.attr in module.definitions and not module.is_test for module in program.mentioning(method.attr))
    return method.attr.startswith("elicit") and not is_own


def _is_session_of_context(receiver: ast.expr) -> bool:
    if not isinstance(receiver, ast.Attribute) or receiver.attr != "session":
        return False
    return last_name(receiver.value).endswith(("ctx", "context"))


def calls_of(program: Program, methods: dict[str, tuple[str, ...]]) -> list[ast.Call]:
    found = []
    for cls, names in methods.items():
        for name in names:
            found += program.method_calls(cls, name)
    return program.in_order(call for call in found if not module_of(call).is_test)


@remembered
def first_log_call(program: Program) -> list[ast.Call]:
    for module in program.mentioning("Context"):
        if module.is_test:
            continue
        for name in sdk.LOG_METHODS:
            for access in module.attributes.get(name, ()):
                call = call_of(access)
                if call and isinstance(parent(call), ast.Await) and program.is_member(access, sdk.CONTEXT):
                    return [call]
    return calls_of(program, {sdk.SERVER_SESSION: ("send_log_message",)})[:1]


def deprecated_calls(program: Program) -> list[ast.Call]:
    """Uses of the parts of the protocol for which v2 warns."""
    methods = {
        sdk.SERVER_SESSION: ("create_message", "list_roots"),
        sdk.CLIENT_SESSION: (
            "subscribe_resource",
            "unsubscribe_resource",
            "send_progress_notification",
            "set_logging_level",
        ),
    }
    return [*first_log_call(program), *calls_of(program, methods)]
