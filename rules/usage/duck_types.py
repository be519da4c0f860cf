"""What a parameter is, going by what is done with it, where no caller and no annotation says."""

from __future__ import annotations

import ast

from mcp_migrate.api import FUNCTIONS, Model, call_of, parent, uses

from .. import sdk
from .references import imports_module

DECORATORS = {
    **dict.fromkeys(("tool", "resource", "prompt", "custom_route"), sdk.SERVER),
    **dict.fromkeys(("list_tools", "call_tool", "list_resources", "list_prompts", "get_prompt"), sdk.LOWLEVEL),
}


def duck_type(program: Model, parameter: ast.arg) -> str | None:
    """A plugin's `register(server)` gives its server away by decorating with it."""
    for access in map(parent, uses(parameter.arg, parameter)):
        if not isinstance(access, ast.Attribute) or access.attr not in DECORATORS:
            continue
        call = call_of(access)
        if call and (isinstance(parent(call), FUNCTIONS) or call_of(call)):
            cls = DECORATORS[access.attr]
            named = any(map(program.mentioning, program.library.spellings(cls)))
            return cls if named and not imports_module(program, "fastmcp") else None
    return None
