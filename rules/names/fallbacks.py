"""A project's own stand-ins for the SDK's servers."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import Finding, History, Program, Severity, bindings, rule

from .. import sdk
from ..usage.shims import in_import_fallback


@rule(
    "server-stand-in",
    before="try:\n    from mcp.server.fastmcp import FastMCP\nexcept ImportError:\n\n    class FastMCP: ...",
    after="# Run the module without the SDK, and define there whatever it lacks.",
    severity=Severity.WARNING,
    history=History.FROM_V1,
    on_both="moot",
)
def server_stand_in(program: Program) -> Iterator[Finding]:
    """A class that takes the server's place where the SDK is not installed still imitates v1.

    The migrated code may call methods that it lacks, and use names that are only imported with the SDK.
    """
    for server in (sdk.SERVER, sdk.LOWLEVEL):
        name = server.rpartition(".")[2]
        for module in program.searched_for(name, lambda search, word: f"class {word}" in search.text):
            for cls in module.definitions.get(name, ()):
                if module.is_test or not isinstance(cls, ast.ClassDef) or not in_import_fallback(cls):
                    continue
                if any(server in program.symbols(other) for other in bindings(name, cls)):
                    message = "Without the SDK, migrated code may need names and methods that this fallback lacks."
                    yield Finding(cls, message, "Run the module without the SDK, and add them.")
