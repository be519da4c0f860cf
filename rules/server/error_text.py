"""v2 hides the text of exceptions from clients. What the project raises on purpose must still arrive."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Failure,
    Finding,
    History,
    Origin,
    Program,
    Replace,
    Severity,
    module_of,
    rule,
)

from ..usage.evidence import is_from_v1
from ..usage.handlers import KINDS, handlers_of
from ..usage.samples import SERVER
from ..usage.servers import Server, servers
from .error_boundary import ANY_CAUSE, can_show, lacks_boundary, left_to_boundary, with_boundary
from .error_plan import keeps_all_text, mended_at_source
from .lost_text import Loss, is_protocol_error, losses, session_calls
from .own_boundary import Passage, passages
from .past_the_server import calls_that_lose_text


def _findings(program: Program, kinds: tuple[str, ...], protocol: bool, message: str, advice: str) -> Iterator[Finding]:
    """One for each place to edit: a `raise`, an exception class, or a server's boundary."""
    if keeps_all_text(program) and not protocol:
        return
    said: set[tuple[Edit, ...]] = set()
    for loss in losses(program):
        if loss.kind not in kinds:
            continue
        failures = [failure for failure in loss.failures if is_protocol_error(program, failure) == protocol]
        for failure in failures:
            edits = tuple(mended_at_source(program).get(failure, ()))
            if edits and edits not in said:
                said.add(edits)
                yield Finding(failure, message, advice, edits)
        yield from _at_the_boundary(program, loss, set(failures), message, advice)


def _at_the_boundary(
    program: Program, loss: Loss, failures: set[Failure], message: str, advice: str
) -> Iterator[Finding]:
    shown, doubtful = [], []
    for failure in left_to_boundary(program, loss.server, loss.kind):
        if failure not in failures:
            continue
        if can_show(program, loss.server, loss.kind, failure):
            shown.append(failure)
        elif failure in loss.reached:
            yield Finding(failure, message, advice)
        else:
            doubtful.append(failure)
    if doubtful:
        yield Finding(doubtful[0], message, f"If a handler gets here: {advice}", severity=Severity.WARNING)
    if len(shown) > 1:
        message += f" The same goes for {len(shown) - 1} more."
    if shown:
        yield Finding(shown[0], message, advice, with_boundary(program, loss.server))


@rule(
    "tool-exception-text",
    before=SERVER + '@mcp.tool()\ndef tide(port: str) -> str:\n    raise ValueError("Unknown port; call list_ports")',
    after='raise ToolError("Unknown port; call list_ports")',
    history=History.SUSPECT,
    on_both="error-text",
    symptoms=[r"Error executing tool [\w.-]+('|$)"],
)
def tool_exception_text(program: Program) -> Iterator[Finding]:
    """A tool's exception reaches the model only as "Error executing tool NAME", unless it is a `ToolError`.

    The fix raises `ToolError`, or makes it a base of the project's exception class. Where code relies on the old
    type, it raises a class with both bases. For modules that must not import the SDK, one override of `call_tool`
    names the classes whose text is shown.
    """
    message = 'On v2 the model gets only "Error executing tool", without this message.'
    yield from _findings(program, ("tool",), False, message, "Raise `ToolError`, or a subclass of it.")
    for call, edits in calls_that_lose_text(program).items():
        message = "On v2 the exception from this call lacks the text that the tool raised."
        yield Finding(call, message, "Use the server's `call_tool`, or read the error's `__cause__`.", edits)


@rule(
    "tool-mcp-error",
    before="from mcp import McpError\nfrom mcp.types import ErrorData\n"
    + SERVER
    + '@mcp.tool()\ndef tide() -> str:\n    raise McpError(ErrorData(code=-32602, message="No such port"))',
    after='raise ToolError("No such port")',
    history=History.FROM_V1,
    on_both="error-text",
)
def tool_mcp_error(program: Program) -> Iterator[Finding]:
    """An `McpError` that leaves a tool was a failed result, and is now a protocol error.

    Clients raise on a protocol error instead of showing it to the model.
    """
    message = "On v2 an `MCPError` from here fails the request, and the model does not see it."
    advice = "Raise `ToolError`."
    yield from _findings(program, ("tool",), True, message, advice)
    for server in servers(program):
        if is_from_v1(program, server.site) and (calls := session_calls(program, server)):
            yield Finding(calls[0], message, advice, with_boundary(program, server))


@rule(
    "resource-exception-text",
    before=SERVER + '@mcp.resource("tide://{port}")\ndef tide(port: str) -> str:\n    raise ValueError("Unknown port")',
    after='raise ResourceError("Unknown port")',
    history=History.SUSPECT,
    on_both="error-text",
)
def resource_exception_text(program: Program) -> Iterator[Finding]:
    """The text of a resource's exception is hidden, unless it is a `ResourceError`.

    The fixes are those for tools. Code that both share raises `ResourceError`, which tools show too.
    """
    message = "On v2 a client that reads the resource does not get this message."
    return _findings(program, ("resource",), False, message, "Raise `ResourceError`, or a subclass of it.")


@rule(
    "prompt-exception-text",
    before=SERVER + '@mcp.prompt()\ndef plan(port: str) -> str:\n    raise ValueError("Unknown port")',
    after='raise MCPError(INTERNAL_ERROR, "Unknown port")',
    history=History.SUSPECT,
    on_both="error-text",
)
def prompt_exception_text(program: Program) -> Iterator[Finding]:
    """The text of an exception in a prompt or a completion is hidden, unless it is an `MCPError`.

    The fix raises that. If a tool shares the code, or the old type matters, it overrides `get_prompt` or `completion`.
    """
    message = "On v2 a client that asks for the prompt or completion does not get this message."
    return _findings(program, ("prompt", "completion"), False, message, "Raise `MCPError`.")


@rule(
    "library-error-text",
    before=SERVER + "@mcp.tool()\ndef tide(port: str) -> str:\n    return open(port).read()",
    after="# mcp-migrate fix --keep-error-text all",
    severity=Severity.NOTE,
    announced=True,
    on_both="all-error-text",
)
def library_error_text(program: Program) -> Iterator[Finding]:
    """Errors from libraries, such as "Connection refused", no longer reach the model.

    v2 hides them on purpose, since they can hold paths, addresses and secrets. `--keep-error-text all` brings
    v1's text back for every exception, also in a project that is on v2 already.
    """
    serving = [server for server in servers(program) if any(handlers_of(program, server, kind) for kind in KINDS)]
    if keeps_all_text(program):
        for server in serving:
            yield from _showing_everything(program, server)
        return
    moving = [server for server in serving if is_from_v1(program, server.site) and not module_of(server.site).is_test]
    if moving:
        message = 'Errors from libraries ("Connection refused") no longer reach the model.'
        yield Finding(moving[0].site, message, "To keep them, run `fix --keep-error-text all`.")


def _showing_everything(program: Program, server: Server) -> Iterator[Finding]:
    if program.project_of(server.site).origin is Origin.BOTH:
        return
    edits = [edit for kind in KINDS for passage in passages(program, server, kind) for edit in _widened(passage, kind)]
    if any(lacks_boundary(program, server, kind) for kind in KINDS):
        edits += with_boundary(program, server)
    if edits:
        message = "On v2 the text of this server's exceptions is hidden."
        yield Finding(server.site, message, "Convert them where it calls its handlers.", edits, severity=Severity.ERROR)


def _widened(passage: Passage, kind: str) -> list[Edit]:
    """Let every exception pass a boundary that picks some."""
    test = passage.test
    if isinstance(test, ast.NamedExpr) and isinstance(test.value, ast.Call) and len(test.value.args) == 1:
        cause = f"{ast.unparse(test.value.args[0])}.__cause__"
        return [Replace(test.value, f"{cause} and {cause}.__cause__" if kind == "prompt" else cause)]
    if test and passage.classes and any(getattr(node, "id", "") == "cause" for node in ast.walk(test)):
        return [Replace(test, ANY_CAUSE)]
    return []
