"""v2 hides the text of exceptions from clients. What the project raises on purpose must still arrive."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    VALIDATORS,
    Callable,
    Edit,
    ErrorText,
    Failure,
    Finding,
    History,
    Module,
    Program,
    Replace,
    Severity,
    call_of,
    catches_all,
    copy,
    decorator_names,
    function_of,
    handlers_around,
    keyword,
    module_of,
    remembered,
    rule,
)

from .. import sdk
from ..usage.evidence import is_from_v1
from ..usage.handlers import KINDS, handlers_of, registrations_of
from ..usage.samples import SERVER
from ..usage.servers import Server, extend, servers
from . import error_boundary as boundary
from .lost_text import has_boundary, has_session_calls, losses, lost, protocol_errors, session_calls

PLAIN_EXCEPTIONS = {
    "Exception",
    "ValueError",
    "RuntimeError",
    "TypeError",
    "LookupError",
    "PermissionError",
    "FileNotFoundError",
    "NotImplementedError",
}
MAX_DIRECT_EDITS = 12
"""Beyond this many raises, one boundary is the smaller change."""


def _as_tool_error(program: Program, failure: Failure) -> Edit | None:
    """The edit that raises ToolError instead, if nothing depends on the old type."""
    call, function = getattr(failure, "exc", None), function_of(failure)
    if not isinstance(call, ast.Call) or not function or not _only_tools_run(program, function, failure, ()):
        return None
    if b"mcp" not in module_of(failure).words or len(call.args) != 1 or call.keywords:
        return None
    if program.symbols(call.func) & {f"builtins.{name}" for name in PLAIN_EXCEPTIONS}:
        return Replace(call.func, boundary.TOOL_ERROR)
    data = call.args[0]
    if (
        sdk.MCP_ERROR in program.symbols(call.func)
        and isinstance(data, ast.Call)
        and (message := keyword(data, "message"))
    ):
        return Replace(call, f"{boundary.TOOL_ERROR}({copy(message.value)})", overrides=True)
    return None


def _only_tools_run(program: Program, function: Callable, at: ast.AST, seen: tuple[Callable, ...]) -> bool:
    """Whether each way to `at` starts in a tool and passes no `except` that looks at the type."""
    registered = registrations_of(program).get(function, [])
    looks_at_type = any(
        not catches_all(program, each) or "isinstance" in ast.dump(each) for each in handlers_around(at)
    )
    wrapped = any(each not in (h.registration for h in registered) for each in getattr(function, "decorator_list", ()))
    if looks_at_type or wrapped or function in seen or any(each.kind != "tool" for each in registered):
        return False
    others = [each for each, _ in program.references(function) if each not in (handler.given for handler in registered)]
    name = getattr(function, "name", "")
    if any(
        module.is_test and b"raises" in module.words
        for module in program.mentioning(name)
        if module is not module_of(function)
    ):
        return False
    callers = [(function_of(each), each) for each in others]
    return bool(registered or others) and all(
        caller and call_of(each) and _only_tools_run(program, caller, each, (*seen, function))
        for caller, each in callers
    )


def _import_names(program: Program, module: Module) -> set[str]:
    """The top-level names that the module can have at run time."""
    package = program.imports.top_package(module)
    parts = (package or module.path.with_suffix("")).relative_to(module.root.parent).parts[1:]
    names = {package.name if package else module.path.stem}
    # A folder without __init__.py may be imported as a namespace; in a package, a script may import its neighbours.
    names.update(each for each in parts[:-1] if each.isidentifier() and each != "src")
    return names | {module.path.stem} if package and _is_imported_bare(program, module.path.stem) else names


@remembered
def _is_imported_bare(program: Program, name: str) -> bool:
    lines = ((module, line) for module in program.mentioning(name) for line in module.search.import_lines)
    return any(name in line.absolute_modules and program.imports.top_level(module, name) for module, line in lines)


def keeps_all_text(program: Program) -> bool:
    return program.projects[0].settings.keep_error_text is ErrorText.ALL


@remembered
def _finder(program: Program) -> str:
    failures = lost(program, *KINDS)
    packages = {name for module in {module_of(each) for each in failures} for name in _import_names(program, module)}
    in_validator = any(decorator_names(function_of(each) or each) & VALIDATORS for each in failures)
    return boundary.finder(None if keeps_all_text(program) else packages, in_validator)


@remembered
def _direct_edits(program: Program) -> dict[Failure, Edit] | None:
    """None if the project needs the boundary. Then that serves every tool, and no raise changes."""
    failures = lost(program, *KINDS)
    if (
        keeps_all_text(program)
        or len(failures) > MAX_DIRECT_EDITS
        or any(loss.kind != "tool" for loss in losses(program))
    ):
        return None
    edits = {each: edit for each in failures if (edit := _as_tool_error(program, each))}
    return edits if len(edits) == len(failures) and not has_session_calls(program) else None


@remembered
def _override(program: Program, kind: str) -> str:
    """It is the same for all servers, since they share one subclass."""
    if kind == "prompt":
        return boundary.for_prompts(_finder(program), bool(program.method_calls(sdk.SERVER, "get_prompt")))
    if kind != "tool":
        return (boundary.for_resources if kind == "resource" else boundary.for_completions)(_finder(program))
    failures, everything = lost(program, kind), keeps_all_text(program)
    find = _finder(program) if everything or failures - protocol_errors(program) else None
    return boundary.for_tools(
        find, everything or bool(failures & protocol_errors(program)) or has_session_calls(program)
    )


@remembered
def _boundary(program: Program, server: Server, kind: str) -> list[Edit]:
    return extend(program, server, _override(program, kind))


def _findings(program: Program, kinds: tuple[str, ...], protocol: bool, message: str, advice: str) -> Iterator[Finding]:
    as_protocol = protocol_errors(program)
    for server, kind, failures in (each for each in losses(program) if each.kind in kinds):
        own = [each for each in failures if (each in as_protocol) == protocol]
        if own and (direct := _direct_edits(program)) is not None:
            yield from (Finding(each, message, advice, [direct[each]]) for each in own)
        elif own:
            more = f" The same goes for {len(own) - 1} more." * (len(own) > 1)
            yield Finding(own[0], message + more, advice, _boundary(program, server, kind))


@rule(
    "tool-exception-text",
    before=SERVER + '@mcp.tool()\ndef tide(port: str) -> str:\n    raise ValueError("Unknown port; call list_ports")',
    after='@mcp.tool()\ndef tide(port: str) -> str:\n    raise ToolError("Unknown port; call list_ports")',
    history=History.SUSPECT,
    since="2.1",
)
def tool_exception_text(program: Program) -> Iterator[Finding]:
    """A tool's exception reaches the model only as "Error executing tool NAME", unless it is a `ToolError`.

    A few plain raises that nothing else depends on become `ToolError`. Otherwise the exceptions keep their
    types, and one override of `call_tool` shows the text of those that come from a `raise` in the project's own
    code. The text of accidental exceptions stays hidden, as v2 intends.
    """
    message = 'On v2 the model gets only "Error executing tool", without this message.'
    yield from _findings(
        program, ("tool",), False, message, "Raise `ToolError`, or convert it where the server calls its tools."
    )
    if lost(program, "tool") - protocol_errors(program) and _direct_edits(program) is None:
        for call in filter(_has_error_read, _calls_past_the_server(program)):
            edit = Replace(call, f"{boundary.around_call(_finder(program))}({copy(call)})")
            message = "On v2 the exception from this call lacks the text that the tool raised."
            yield Finding(call, message, "Read it from `__cause__`.", [edit])


def _calls_past_the_server(program: Program) -> list[ast.Call]:
    found = [*program.method_calls(sdk.TOOL_MANAGER, "call_tool")]
    if program.mentioning("_tool_manager"):
        found += program.method_calls("mcp.server.fastmcp.tools.base.Tool", "run")
    return [each for each in found if is_from_v1(program, each)]


def _has_error_read(call: ast.Call) -> bool:
    """Whether its exception is caught by name or expected, in its function or by the tests that it serves."""
    expects_text = module_of(call).is_test and not module_of(call).words.isdisjoint((b"raises", b"assertRaises"))
    return expects_text or any(each.name for each in handlers_around(call))


@rule(
    "tool-mcp-error",
    before="from mcp import McpError\nfrom mcp.types import ErrorData\n"
    + SERVER
    + '@mcp.tool()\ndef tide() -> str:\n    raise McpError(ErrorData(code=-32602, message="No such port"))',
    after='@mcp.tool()\ndef tide() -> str:\n    raise ToolError("No such port")',
    history=History.FROM_V1,
)
def tool_mcp_error(program: Program) -> Iterator[Finding]:
    """An `McpError` that leaves a tool was a failed result, and is now a protocol error.

    Clients raise on a protocol error instead of showing it to the model.
    """
    message, advice = (
        "On v2 an `MCPError` from here fails the request, and the model does not see it.",
        "Raise `ToolError`.",
    )
    yield from _findings(program, ("tool",), True, message, advice)
    for server in servers(program):
        for call in session_calls(program, server)[:1]:
            yield Finding(call, message, advice, _boundary(program, server, "tool"))


@rule(
    "resource-exception-text",
    before=SERVER + '@mcp.resource("tide://{port}")\ndef tide(port: str) -> str:\n    raise ValueError("Unknown port")',
    after='@mcp.resource("tide://{port}")\ndef tide(port: str) -> str:\n    raise ResourceError("Unknown port")',
    history=History.SUSPECT,
)
def resource_exception_text(program: Program) -> Iterator[Finding]:
    """The text of a resource's exception is hidden, unless it is a `ResourceError`.

    The fix is one override of `read_resource`, as for tools.
    """
    return _findings(
        program,
        ("resource",),
        False,
        "On v2 a client that reads the resource does not get this message.",
        "Raise `ResourceError`.",
    )


@rule(
    "prompt-exception-text",
    before=SERVER + '@mcp.prompt()\ndef plan(port: str) -> str:\n    raise ValueError("Unknown port")',
    after='@mcp.prompt()\ndef plan(port: str) -> str:\n    raise MCPError(0, "Unknown port")',
    history=History.SUSPECT,
    since="2.1",
)
def prompt_exception_text(program: Program) -> Iterator[Finding]:
    """The text of an exception in a prompt or a completion is hidden, unless it is an `MCPError`.

    The fix is one override of `get_prompt` or `completion`, as for tools.
    """
    message = "On v2 a client that asks for the prompt or completion does not get this message."
    return _findings(program, ("prompt", "completion"), False, message, "Raise `MCPError`.")


@rule(
    "library-error-text",
    before=SERVER + "@mcp.tool()\ndef tide(port: str) -> str:\n    return open(port).read()",
    after="# mcp-migrate fix --keep-error-text all",
    severity=Severity.NOTE,
    history=History.FROM_V1,
    announced=True,
    since="2.1",
)
def library_error_text(program: Program) -> Iterator[Finding]:
    """Errors from libraries, such as "Connection refused", no longer reach the model.

    v2 hides them on purpose, since they can hold paths, addresses and secrets. `--keep-error-text all` brings
    v1's text back for every exception.
    """
    for server in servers(program):
        kinds = [kind for kind in KINDS if handlers_of(program, server, kind)]
        if kinds and keeps_all_text(program):
            edits = [
                edit for kind in kinds if not has_boundary(server, kind) for edit in _boundary(program, server, kind)
            ]
            message = "On v2 the text of this server's exceptions is hidden."
            yield from [
                Finding(
                    server.site, message, "Convert them where it calls its handlers.", edits, severity=Severity.ERROR
                )
            ] * bool(edits)
        elif kinds and not module_of(server.site).is_test:
            message = f'Library errors ("Connection refused") from the server in {module_of(server.site).path.name} no longer reach the model.'
            yield Finding(
                server.site, message, "To keep them, go back to the v1 code and run `fix --keep-error-text all`."
            )
