"""v2 hides the text of exceptions from clients. What the project raises on purpose must still arrive."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    History,
    Program,
    Severity,
    rule,
)

from ..usage.samples import SERVER
from ..usage.servers import servers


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
    if servers(program):
        from .error_findings import lost_by_tools

        yield from lost_by_tools(program)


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
    if servers(program):
        from .error_findings import protocol_errors_in_tools

        yield from protocol_errors_in_tools(program)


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
    if servers(program):
        from .error_findings import lost_by_resources

        yield from lost_by_resources(program)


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
    if servers(program):
        from .error_findings import lost_by_prompts

        yield from lost_by_prompts(program)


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
    if servers(program):
        from .error_findings import lost_from_libraries

        yield from lost_from_libraries(program)
