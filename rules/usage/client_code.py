"""The modules that look like a client's."""

from __future__ import annotations

from mcp_migrate.api import Module, Program, remembered

from .. import sdk


@remembered
def client_modules(program: Program) -> list[Module]:
    return [module for module in program.mentioning("ClientSession") if is_client_module(module)]


def is_client_module(module: Module) -> bool:
    """Whether it speaks of `ClientSession`, and does not mean aiohttp's."""
    if not module.has_word("ClientSession"):
        return False
    return not module.has_word("aiohttp") or sdk.PACKAGE in module.search.imported_packages
