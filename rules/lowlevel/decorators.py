"""The low-level server's decorators are gone. Each function stays as it is, and an adapter registers it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Callable,
    Edit,
    Finding,
    InsertAfter,
    Program,
    Remove,
    Replace,
    Severity,
    bindings,
    copy,
    default_of,
    fresh_name,
    helper,
    imported,
    indented,
    is_plain,
    is_super,
    keyword,
    module_of,
    parameters,
    parent,
    remembered,
    rule,
)

from .. import sdk
from ..usage.common_names import ANY, CALLABLE
from ..usage.early_releases import STRUCTURED_SINCE, runs_before
from ..usage.registrations import (
    ALL_SHAPES,
    METHODS,
    Registration,
    is_repeatable,
    misuses,
    raises_own_errors,
    registrations,
    shapes,
    union_of,
)
from ..usage.subclassing import use_subclass
from . import adapters
from .adapters import REQUEST_CONTEXT, SERVER, Needs, type_
from .doubled import SUBCLASS, bases_to_replace

HANDLER = helper("Handler", f'Handler = {imported("typing", "TypeVar")}("Handler", bound={CALLABLE}[..., {ANY}])')
ADAPTER_NAMES = {
    "ctx",
    "params",
    "arguments",
    "tool",
    "output",
    "content",
    "structured",
    "error",
    "invalid",
    "listed",
    "uri",
    "data",
    "item",
    "contents",
    "completion",
}


@rule(
    "lowlevel-decorators",
    before='from mcp.server import Server\n\nserver = Server("tides")\n\n@server.list_prompts()\nasync def list_prompts():\n    return []',
    after="async def list_prompts():\n    return []\n\nasync def on_list_prompts(ctx, params):\n    return ListPromptsResult(prompts=await list_prompts())\n\n"
    'server.add_request_handler("prompts/list", PaginatedRequestParams, on_list_prompts)',
    proves_v1=True,
    covers={sdk.LOWLEVEL: METHODS},
)
def lowlevel_decorators(program: Program) -> Iterator[Finding]:
    """`@server.list_tools()` and the other decorators of the low-level server are gone.

    They also did work that v2 leaves to the handler: wrapping results, defaulting the arguments, validating
    input and output against the tool's schemas, and turning exceptions into error results. The fix keeps each
    function and its signature, and adds an adapter with the parts of that work that the function needs.
    Where tests replace the decorators, they stay, as methods of a subclass.
    """
    for registration in registrations(program):
        message = f"The low-level server has no `{registration.kind}()` on v2."
        advice = f'Register a handler for "{METHODS[registration.kind].name}" with `add_request_handler`.'
        yield registration.access.finding(message, advice, _edits(program, registration))
    for kind, call in misuses(program):
        message = f"`{kind}` does not exist on v2. On v1 it made a decorator, so this failed there too."
        yield Finding(call, message, "Call the handler's own function.", severity=Severity.WARNING)


@remembered
def _of_kind(program: Program, kind: str) -> list[Registration]:
    """A test that only replaces or probes the decorator says nothing of the functions that it gets."""
    found = [each for each in registrations(program) if each.kind == kind]
    return [each for each in found if each.call or not module_of(each.access.node).is_test] or found


def _is_inline(program: Program, registration: Registration) -> bool:
    """Whether the adapter can stand below the function. Otherwise the project gets a decorator of its own."""
    function = registration.decorated
    if bases_to_replace(program):
        return False
    if not function or len(_of_kind(program, registration.kind)) > 1 or isinstance(parent(function), ast.ClassDef):
        return False
    receiver = registration.access.receiver
    names = {function.name, *(each.id for each in ast.walk(receiver) if isinstance(each, ast.Name))}
    outermost = function.decorator_list[0] is registration.call
    return (
        outermost
        and is_plain(receiver)
        and len(bindings(function.name, function)) == 1
        and names.isdisjoint(ADAPTER_NAMES)
        and not _in_loop(function)
    )


def _in_loop(function: ast.AST) -> bool:
    holder = parent(function)
    return isinstance(holder, ast.For | ast.While) or (
        isinstance(holder, ast.If | ast.With | ast.Try) and _in_loop(holder)
    )


def _edits(program: Program, registration: Registration) -> list[Edit]:
    call, kind, receiver = registration.call, registration.kind, registration.access.receiver
    if bases_to_replace(program):
        return _as_method(program, kind)
    if not call:
        return []
    function = registration.decorated
    server = "self" if is_super(receiver) else copy(receiver)
    if function and _is_inline(program, registration):
        name = fresh_name(f"on_{kind}", function)
        gap = "\n\n\n" if isinstance(parent(function), ast.Module) else "\n\n"
        code = _adapter(name, _needs(program, kind, function.name, server), gap)
        return [Remove(call), InsertAfter(function, gap[1:] + code + gap[1:])]
    options = "".join(f", {copy(each)}" for each in call.keywords)
    return [Replace(call, f"{_decorator(program, kind)}({server}{options})")]


@remembered
def _as_method(program: Program, kind: str) -> list[Edit]:
    options = ", **options" * (kind == "call_tool" and _validate_input(program) == "validate_input")
    method = f"def {kind}(self{options and f'{options}: {ANY}'}) -> {ANY}:\n    return {_decorator(program, kind)}(self{options})"
    return [edit for base in bases_to_replace(program) for edit in use_subclass(program, base, SUBCLASS, method)]


def _adapter(name: str, needs: Needs, gap: str) -> str:
    endpoint = METHODS[needs.kind]
    add = "add_notification_handler" if needs.kind == "progress_notification" else "add_request_handler"
    head = f"async def {name}(ctx: {REQUEST_CONTEXT}, params: {type_(endpoint.params)}) -> {adapters.return_type(needs.kind)}:"
    return f'{head}\n{indented(adapters.body(needs))}{gap}{needs.server}.{add}("{endpoint.name}", {type_(endpoint.params)}, {name})'


@remembered
def _decorator(program: Program, kind: str) -> str:
    needs = _needs(program, kind, "function", "server")
    option = ", *, validate_input: bool = True" if needs.validate_input == "validate_input" else ""
    inner = _adapter("handle", needs, "\n\n") + "\nreturn function"
    lines = [
        f"def on_{kind}(server: {SERVER}{option}) -> {CALLABLE}[[{HANDLER}], {HANDLER}]:",
        f'    """Register a function as the server\'s handler for {METHODS[kind].name}."""\n',
        f"    def register(function: {HANDLER}) -> {HANDLER}:",
        indented(inner, 2),
        "\n    return register",
    ]
    return helper(f"on_{kind}", "\n".join(lines))


def _needs(program: Program, kind: str, function: str, server: str) -> Needs:
    group = _of_kind(program, kind)
    needs = Needs(kind, function, server, union_of(shapes(program, each) for each in group) or ALL_SHAPES)
    if kind != "call_tool":
        needs = needs._replace(keeps_error_text=any(raises_own_errors(program, each) for each in group))
    if kind in adapters.LISTINGS:
        remembers = (
            kind == "list_tools"
            and bool(_of_kind(program, "call_tool"))
            and not _lists_directly(program)
            and _looks_up_tools(program)
        )
        return needs._replace(request=_request_argument(program, group), remembers_tools=remembers)
    if kind != "call_tool":
        return needs
    lister = _lists_directly(program)
    direct = f"next((tool for tool in await {lister}() if tool.name == params.name), None)"
    find = direct if lister else f"await {adapters.FIND_TOOL}({server}, ctx, params.name)"
    return needs._replace(
        find_tool=find if _of_kind(program, "list_tools") and _looks_up_tools(program) else "",
        validate_input=_validate_input(program),
        validate_output=_has_output_schemas(program),
        elicits_urls=bool(program.mentioning("UrlElicitationRequiredError")),
    )


def _validate_input(program: Program) -> str:
    group = _of_kind(program, "call_tool")
    given = [found.value for each in group if each.call and (found := keyword(each.call, "validate_input"))]
    if not given:
        return "True"
    if not _is_inline(program, group[0]):
        return "validate_input"
    return repr(given[0].value) if isinstance(given[0], ast.Constant) else f"({copy(given[0])})"


def _has_output_schemas(program: Program) -> bool:
    """Tools that are fetched or loaded may have one that the source never mentions."""
    return any(map(program.mentioning, ("outputSchema", "output_schema"))) or any(
        not module.is_test for module in program.mentioning("ClientSession")
    )


def _looks_up_tools(program: Program) -> bool:
    validated = not runs_before(program, _of_kind(program, "call_tool")[0].access.node, STRUCTURED_SINCE)
    return validated and (_validate_input(program) != "False" or _has_output_schemas(program))


@remembered
def _lists_directly(program: Program) -> str:
    """The name of the listing function, if the tool adapter can simply call it."""
    listing, calling = _of_kind(program, "list_tools"), _of_kind(program, "call_tool")
    if (
        len(listing) != 1
        or len(calling) != 1
        or not (_is_inline(program, listing[0]) and _is_inline(program, calling[0]))
    ):
        return ""
    lister, caller = listing[0].decorated, calling[0].decorated
    if not lister or not caller or parameters(lister) or len(lister.decorator_list) > 1:
        return ""
    same_server = ast.dump(listing[0].access.receiver) == ast.dump(calling[0].access.receiver)
    plain = "result" not in shapes(program, listing[0]) and is_repeatable(program, lister)
    return lister.name if same_server and plain and bindings(lister.name, caller) == [lister] else ""


def _request_argument(program: Program, group: list[Registration]) -> str:
    """v1 passed the request to a listing function that had a parameter annotated with its class."""
    request = METHODS[group[0].kind].request
    taken = [_request_parameter(program, function, request) for each in group for function in each.functions]
    made = f"{type_(request)}(params=params)"
    if not any(taken) or group[0].kind == "list_resource_templates":
        return ""
    if all(taken):
        return f"{taken[0]}={made}" if len(set(taken)) == 1 and not _positional_only(group) else made
    return f"*[{made}] * bool({imported('inspect')}.signature(function).parameters)"


def _positional_only(group: list[Registration]) -> bool:
    return any(function.args.posonlyargs for each in group for function in each.functions)


def _request_parameter(program: Program, function: Callable, request: str) -> str:
    typed = (
        each
        for each in parameters(function)
        if each.annotation
        and f"mcp.types.{request}" in program.symbols(getattr(each.annotation, "quoted", each.annotation))
    )
    return next((each.arg for each in typed if not default_of(function, each)), "")
