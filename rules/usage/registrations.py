"""The uses of the low-level server's decorators, and what the registered functions can return."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

from mcp_migrate.api import (
    FUNCTIONS,
    UNKNOWN,
    Callable,
    Collection,
    Const,
    Display,
    Function,
    FunctionNode,
    Object,
    Program,
    Row,
    Value,
    Values,
    body_of,
    call_of,
    callees,
    escaping,
    function_of,
    informative,
    instances,
    is_mapping,
    is_super,
    is_vague,
    last_name,
    parent,
    positionals,
    raised_classes,
    reach,
    remembered,
    returned,
    wrappers,
)

from .. import sdk
from .evidence import Access, Evidence, all_accesses, computed_accesses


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
ALL_SHAPES = frozenset({"result", "pair", "dict", "items", "str", "bytes", "none"})


class Registration(NamedTuple):
    kind: str
    access: Access
    call: ast.Call | None
    """`server.list_tools()`. None if the method is handed on uncalled."""
    decorated: ast.FunctionDef | ast.AsyncFunctionDef | None
    functions: list[Callable]
    """Empty if the model cannot tell which they are."""


@remembered
def _uses(program: Program) -> list[tuple[str, Access]]:
    found = []
    for kind in METHODS if program.uses_of(sdk.LOWLEVEL) or program.mentioning("_mcp_server") else ():
        found += [(kind, each) for each in computed_accesses(program, kind, sdk.LOWLEVEL)]
        for access in all_accesses(program, kind, [sdk.LOWLEVEL], exclusive=False):
            guessed = access.evidence in (Evidence.GUESS, Evidence.MIXED) and _decorates(program, kind, access)
            if (guessed or access.evidence is Evidence.SDK) and not _is_supplied(program, kind, access):
                found.append((kind, access._replace(evidence=Evidence.SDK)))
    return found


def _is_supplied(program: Program, kind: str, access: Access) -> bool:
    """Whether every server that this can be has the decorator from a subclass, although its annotation does not say."""
    suppliers = [each for each in program.subclasses(sdk.LOWLEVEL) if program.defines(program.lineage(each), kind)]
    if not suppliers or is_super(access.receiver):
        return False
    made = [each for each in program.origins(access.receiver) if program.is_a(each, sdk.LOWLEVEL)]
    plain = [each for each in made if not program.is_a(each, *suppliers)]
    return not program.calls_to(sdk.LOWLEVEL) and not program.mentioning("_mcp_server") if plain or not made else True


def _decorates(program: Program, kind: str, access: Access) -> bool:
    """Only the low-level server has these as decorators without arguments; `completion` is on both servers."""
    call = call_of(access.node)
    if not call or positionals(call) or (kind == "completion" and program.uses_of(sdk.SERVER)):
        return False
    return bool(_decorated_by(call) or call_of(call))


def _decorated_by(call: ast.Call) -> FunctionNode | None:
    holder = parent(call)
    return holder if isinstance(holder, FUNCTIONS) and call in holder.decorator_list else None


def _is_misuse(call: ast.Call) -> bool:
    return (
        bool(positionals(call))
        or isinstance(parent(call), ast.Await)
        or any(each.arg in ("name", "uri") for each in call.keywords)
    )


def misuses(program: Program) -> list[tuple[str, ast.Call]]:
    """Calls that take a decorator for the handler, as in `await server.call_tool(name, arguments)`."""
    return [(kind, call) for kind, access in _uses(program) if (call := call_of(access.node)) and _is_misuse(call)]


@remembered
def registrations(program: Program) -> list[Registration]:
    found = []
    for kind, access in _uses(program):
        if not (call := call_of(access.node)):
            found.append(Registration(kind, access, None, None, []))
        elif not _is_misuse(call):
            decorated, applied = _decorated_by(call), call_of(call)
            given = program.functions(applied.args[0]) if applied and applied.args else []
            found.append(Registration(kind, access, call, decorated, [decorated] if decorated else given))
    return found


def shapes(program: Program, registration: Registration) -> frozenset[str]:
    """The kinds of value that the registered function can return."""
    found = union_of(_shapes_of(program, each) for each in registration.functions) or ALL_SHAPES
    for wrapper in (each for function in registration.functions for each in wrappers(program, function)):
        made = informative(returned(program.tracing_flow, wrapper))
        found |= union_of(_shape(each) for each in made if not isinstance(each, Function))
    return found


def union_of(parts: Iterable[frozenset[str]]) -> frozenset[str]:
    return frozenset[str]().union(*parts)


def _shapes_of(program: Program, function: Callable) -> frozenset[str]:
    actual: Values = returned(program.tracing_flow, function)
    annotation = getattr(function, "returns", None)
    if any(map(is_vague, actual)):
        actual = frozenset(each for each in actual if not is_vague(each)) | (
            instances(program.flow, annotation) if annotation else UNKNOWN
        )
    falls_off = isinstance(function.body, list) and _completes(function.body)
    return union_of(map(_shape, actual)) | {"none"} if falls_off else union_of(map(_shape, actual))


def _shape(value: Value) -> frozenset[str]:
    if isinstance(value, Const):
        name = "none" if value.value is None else type(value.value).__name__
    elif isinstance(value, Object):
        name = (
            "result"
            if sdk.is_protocol_type(value.cls) and re.search("(?<!Task)Result$", str(value.cls))
            else str(value.cls).removeprefix("builtins.").partition(".")[0]
        )
    elif is_mapping(value):
        name = "dict"
    elif (
        isinstance(value, Row)
        or (isinstance(value, Display) and isinstance(value.node, ast.Tuple))
        or getattr(value, "kind", "") == "tuple"
    ):
        return frozenset({"pair", "items"})
    else:
        name = "items" if isinstance(value, Display | Collection) else ""
    return frozenset({name}) & ALL_SHAPES or ALL_SHAPES


def _completes(body: list[ast.stmt]) -> bool:
    """Whether running the block can reach its end."""
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        return _completes(last.body) or _completes(last.orelse)
    if isinstance(last, ast.Try):
        return _completes(last.orelse or last.body) or any(_completes(each.body) for each in last.handlers)
    if isinstance(last, ast.With | ast.AsyncWith):
        return _completes(last.body)
    if isinstance(last, ast.Match):
        has_default = isinstance(last.cases[-1].pattern, ast.MatchAs) and not last.cases[-1].guard
        return not has_default or any(_completes(each.body) for each in last.cases)
    return not isinstance(last, ast.Return | ast.Raise)


def raises_own_errors(program: Program, registration: Registration) -> bool:
    failures = escaping(program, *registration.functions)
    return not registration.functions or any(sdk.MCP_ERROR not in raised_classes(program, each) for each in failures)


def is_repeatable(program: Program, function: Callable) -> bool:
    """Whether calling it once more per request is cheap and changes nothing."""
    for node in (each for reached in reach(program, function) for each in body_of(program, reached)):
        if isinstance(
            node, ast.Await | ast.Global | ast.Nonlocal | ast.AugAssign | ast.With | ast.AsyncWith | ast.AsyncFor
        ):
            return False
        if isinstance(node, ast.Call) and not callees(program, node) and not _only_builds(program, node):
            return False
    return True


def _only_builds(program: Program, call: ast.Call) -> bool:
    name = last_name(call.func)
    if name in ("append", "extend") and isinstance(call.func, ast.Attribute):
        filled = (each.node for each in program.values(call.func.value) if isinstance(each, Display))
        return any(function_of(each) is function_of(call) for each in filled)
    return name[:1].isupper() or name in (
        "model_json_schema",
        "schema",
        "join",
        "items",
        "values",
        "keys",
        "get",
        "format",
        "list",
        "dict",
        "sorted",
        "str",
        "len",
        "strip",
    )
