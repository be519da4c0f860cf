"""Modules and names that have a counterpart on v2."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.api import Finding, History, Package, Program, Rename, Symbol, module_of, onward, rule, string_of

from ..usage.comparisons import compared_with
from ..usage.moving import findings, move
from ..usage.references import imports_module, references


@rule(
    "fastmcp-module",
    before="from mcp.server.fastmcp import Image",
    after="from mcp.server.mcpserver import Image",
    on_both="name",
    symptoms=[r"No module named 'mcp\.server\.fastmcp"],
)
def fastmcp_module(program: Program) -> Iterator[Finding]:
    """`mcp.server.fastmcp` and its submodules are now `mcp.server.mcpserver`.

    The old import raises ModuleNotFoundError, which an `except ImportError` turns into a feature that is
    silently off. Patch targets, `importorskip` strings and logger names follow.
    """
    return findings(program, "fastmcp-module")


@rule(
    "fastmcp-class",
    before="from mcp.server.fastmcp import FastMCP",
    after="from mcp.server.mcpserver import MCPServer",
    on_both="name",
    symptoms=[r"cannot import name 'FastMCP'"],
)
def fastmcp_class(program: Program) -> Iterator[Finding]:
    """`FastMCP` is now `MCPServer`.

    The name changes wherever the project uses or re-exports it. A project that has an `MCPServer` of its own
    keeps the old name as an alias. The standalone `fastmcp` package is never touched.
    """
    yield from findings(program, "fastmcp-class")
    stubs_the_module = any(module.is_test and module.has_word("modules") for module in program.mentioning("FastMCP"))
    if not stubs_the_module or imports_module(program, "fastmcp"):
        return
    for access in program.attributes("FastMCP"):
        is_real = any(isinstance(value, Package | Symbol) for value in program.values(access.value))
        if module_of(access).is_test and not is_real:
            edits = [Rename(access, "FastMCP", "MCPServer")]
            yield Finding(access, "This stand-in for the SDK's module offers `FastMCP`.", "Write `MCPServer`.", edits)


@rule(
    "fastmcp-error",
    before="from mcp.server.fastmcp.exceptions import FastMCPError",
    after="from mcp.server.mcpserver.exceptions import MCPServerError",
    on_both="name",
)
def fastmcp_error(program: Program) -> Iterator[Finding]:
    """`FastMCPError` is now `MCPServerError`."""
    return findings(program, "fastmcp-error")


@rule(
    "mcp-error-name",
    before="from mcp import McpError",
    after="from mcp import MCPError",
    on_both="name",
    symptoms=[r"cannot import name 'McpError'"],
)
def mcp_error_name(program: Program) -> Iterator[Finding]:
    """`McpError` is now `MCPError`, also where it is compared with the `__name__` of a class."""
    yield from findings(program, "mcp-error-name")
    spelling_it = set(map(module_of, program.strings("McpError")))
    for module in spelling_it.difference(program.mentioning("MCPError")):
        for name in onward(program, *module.attributes.get("__name__", ())):
            for text in compared_with(program, name):
                if string_of(text) == "McpError":
                    edits = [Rename(text, "McpError", "MCPError")]
                    yield Finding(text, "On v2 this class is called `MCPError`.", "Write `MCPError`.", edits)


@rule(
    "type-aliases", before="from mcp.types import Content", after="from mcp.types import ContentBlock", on_both="name"
)
def type_aliases(program: Program) -> Iterator[Finding]:
    """Type aliases such as `Content`, `Cursor` and `ClientRequestType` are gone.

    Each use becomes the type that the alias stood for.
    """
    return findings(program, "type-aliases")


@rule(
    "task-constants",
    before="from mcp.types import TASK_REQUIRED\n\nmode = TASK_REQUIRED",
    after='mode = "required"',
    on_both="name",
)
def task_constants(program: Program) -> Iterator[Finding]:
    """The `TASK_*` constants are gone; their strings remain valid."""
    return findings(program, "task-constants")


@rule("incidental-imports", before="from mcp.types import AnyUrl", after="from pydantic import AnyUrl", on_both="name")
def incidental_imports(program: Program) -> Iterator[Finding]:
    """A name that a v1 module merely imported has to come from the module that defines it."""
    return findings(program, "incidental-imports")


@rule(
    "moved-names",
    before="from mcp.shared.session import ProgressFnT",
    after="from mcp.shared.dispatcher import ProgressFnT",
    on_both="name",
)
def moved_names(program: Program) -> Iterator[Finding]:
    """Some names moved to another module."""
    return findings(program, "moved-names")


@rule(
    "protocol-constants",
    before="from mcp.types import LATEST_PROTOCOL_VERSION",
    after="from mcp.types.version import LATEST_HANDSHAKE_VERSION",
    history=History.FROM_V1,
    on_both="name",
)
def protocol_constants(program: Program) -> Iterator[Finding]:
    """`LATEST_PROTOCOL_VERSION` is now a version that `initialize` cannot negotiate.

    Code written for v1 sends it in a handshake or compares it with the result of one.
    """
    for reference in references(program):
        if reference.path.endswith(".LATEST_PROTOCOL_VERSION"):
            yield Finding(
                reference.node,
                "On v2, `LATEST_PROTOCOL_VERSION` is 2026-07-28, which no handshake reaches.",
                "Write `mcp.types.version.LATEST_HANDSHAKE_VERSION`.",
                move(program, reference, "mcp.types.version.LATEST_HANDSHAKE_VERSION") or (),
            )
