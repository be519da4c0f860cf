"""Where a project uses the server's `get_context`."""

from __future__ import annotations

from mcp_migrate.api import Program, call_of, module_of, remembered

from .. import sdk
from ..usage.evidence import Access, accesses
from ..usage.servers import Server, servers_of


@remembered
def uses_of_get_context(program: Program) -> list[Access]:
    found = []
    for access in accesses(program, "get_context", sdk.SERVER):
        if not any(server.overrides("get_context") for server in servers_of(program, access.receiver)):
            found.append(access)
    return found


@remembered
def must_stay_a_method(program: Program) -> bool:
    """For tests that patch or call it, and for code that hands it on."""
    tests = (module for module in program.mentioning("get_context") if module.is_test)
    if any(text.endswith(".get_context") for module in tests for text in module.strings):
        return True
    return any(not call_of(access.node) or module_of(access.node).is_test for access in uses_of_get_context(program))


@remembered
def keeping_get_context(program: Program) -> set[Server]:
    """The servers that get the method back."""
    uses = uses_of_get_context(program)
    if not uses or not must_stay_a_method(program):
        return set()
    return {server for access in uses for server in servers_of(program, access.receiver)}
