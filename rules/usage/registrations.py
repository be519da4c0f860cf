"""How functions become handlers of the low-level server: by v1's decorators, or as v2 has it."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import (
    Callable,
    Program,
    argument,
    call_of,
    call_taking,
    is_super,
    last_name,
    parent,
    positionals,
    remembered,
)

from .. import sdk
from .constructors import constructor_calls
from .evidence import Access, Evidence, all_accesses, computed_accesses
from .syntax import decorated_by


class Endpoint(NamedTuple):
    name: str
    params: str
    request: str
    """The class that keyed it in `request_handlers`."""


METHODS = {
    "list_tools": Endpoint("tools/list", "PaginatedRequestParams", "ListToolsRequest"),
    "call_tool": Endpoint("tools/call", "CallToolRequestParams", "CallToolRequest"),
    "list_resources": Endpoint("resources/list", "PaginatedRequestParams", "ListResourcesRequest"),
    "list_resource_templates": Endpoint(
        "resources/templates/list", "PaginatedRequestParams", "ListResourceTemplatesRequest"
    ),
    "read_resource": Endpoint("resources/read", "ReadResourceRequestParams", "ReadResourceRequest"),
    "subscribe_resource": Endpoint("resources/subscribe", "SubscribeRequestParams", "SubscribeRequest"),
    "unsubscribe_resource": Endpoint("resources/unsubscribe", "UnsubscribeRequestParams", "UnsubscribeRequest"),
    "list_prompts": Endpoint("prompts/list", "PaginatedRequestParams", "ListPromptsRequest"),
    "get_prompt": Endpoint("prompts/get", "GetPromptRequestParams", "GetPromptRequest"),
    "set_logging_level": Endpoint("logging/setLevel", "SetLevelRequestParams", "SetLevelRequest"),
    "completion": Endpoint("completion/complete", "CompleteRequestParams", "CompleteRequest"),
    "progress_notification": Endpoint("notifications/progress", "ProgressNotificationParams", "ProgressNotification"),
}


class Registration(NamedTuple):
    kind: str
    access: Access
    call: ast.Call | None
    """`server.list_tools()`. None if the method is handed on uncalled."""
    decorated: ast.FunctionDef | ast.AsyncFunctionDef | None
    functions: list[Callable]
    """Empty if the model cannot tell which they are."""


class Served(NamedTuple):
    """A handler `(ctx, params)`, as v2 takes it."""

    method: str
    call: ast.Call
    """The server's construction, or its `add_request_handler(...)`."""
    functions: list[Callable]


def has_lowlevel_server(program: Program) -> bool:
    return bool(program.uses_of(sdk.LOWLEVEL) or program.mentioning("_mcp_server"))


@remembered
def decorator_uses(program: Program) -> list[tuple[str, Access]]:
    """Each place that names a decorator, with its kind."""
    if not has_lowlevel_server(program):
        return []
    found = []
    for kind in METHODS:
        found += [(kind, access) for access in computed_accesses(program, kind, sdk.LOWLEVEL)]
        for access in all_accesses(program, kind, [sdk.LOWLEVEL], exclusive=False):
            guessed = access.evidence in (Evidence.GUESS, Evidence.MIXED) and _decorates(program, kind, access)
            if (guessed or access.evidence is Evidence.SDK) and not _is_supplied(program, kind, access):
                found.append((kind, access._replace(evidence=Evidence.SDK)))
    return found


def _is_supplied(program: Program, kind: str, access: Access) -> bool:
    """Whether every server that this can be has the decorator from a subclass, although its annotation does not say."""
    suppliers = [cls for cls in program.subclasses(sdk.LOWLEVEL) if program.defines(program.lineage(cls), kind)]
    if not suppliers or is_super(access.receiver):
        return False
    made = [value for value in program.origins(access.receiver) if program.is_a(value, sdk.LOWLEVEL)]
    if made and all(program.is_a(value, *suppliers) for value in made):
        return True
    return not program.calls_to(sdk.LOWLEVEL) and not program.mentioning("_mcp_server")


def _decorates(program: Program, kind: str, access: Access) -> bool:
    """Only the low-level server has these as decorators without arguments; `completion` is on both servers."""
    call = call_of(access.node)
    if not call or positionals(call) or (kind == "completion" and program.uses_of(sdk.SERVER)):
        return False
    return bool(decorated_by(call) or call_of(call))


def _is_misuse(call: ast.Call) -> bool:
    return (
        bool(positionals(call))
        or isinstance(parent(call), ast.Await)
        or any(given.arg in ("name", "uri") for given in call.keywords)
    )


def misuses(program: Program) -> list[tuple[str, ast.Call]]:
    """Calls that take a decorator for the handler, as in `await server.call_tool(name, arguments)`."""
    calls = [(kind, call_of(access.node)) for kind, access in decorator_uses(program)]
    return [(kind, call) for kind, call in calls if call and _is_misuse(call)]


def is_probe(access: Access) -> bool:
    test = call_taking(access.node)
    return test is not None and last_name(test.func) == "hasattr"


@remembered
def registrations(program: Program) -> list[Registration]:
    found = []
    for kind, access in decorator_uses(program):
        call = call_of(access.node)
        if is_probe(access) or (call and _is_misuse(call)):
            continue
        decorated = decorated_by(call) if call else None
        applied = call_of(call) if call else None
        functions: list[Callable] = []
        if decorated:
            functions = [decorated]
        elif applied and applied.args:
            functions = program.functions(applied.args[0])
        found.append(Registration(kind, access, call, decorated, functions))
    return found


@remembered
def served(program: Program) -> list[Served]:
    if not program.uses_of(sdk.LOWLEVEL):
        return []
    found = []
    for call in constructor_calls(program, sdk.LOWLEVEL):
        for given in call.keywords:
            kind = (given.arg or "").removeprefix("on_")
            if kind in METHODS:
                found.append(Served(METHODS[kind].name, call, program.functions(given.value)))
    for call in program.method_calls(sdk.LOWLEVEL, "add_request_handler"):
        method, handler = argument(call, "method", 0), argument(call, "handler", 2)
        if method and handler:
            found += [Served(str(name), call, program.functions(handler)) for name in program.seen_constants(method)]
    return found
