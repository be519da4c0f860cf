"""The places that can only run on one of the majors."""

from __future__ import annotations

import ast

from mcp_migrate.api import Program, keyword, remembered

from .. import sdk
from .references import references

V2_MEMBERS = ("add_request_handler", "add_notification_handler", "get_request_handler")
V2_KEYWORDS = ("on_list_tools", "on_call_tool", "on_list_resources", "on_list_prompts")


@remembered
def only_in(program: Program, major: str) -> list[ast.AST]:
    has, lacks = (sdk.v1(), sdk.v2()) if major == "v1" else (sdk.v2(), sdk.v1())
    code = (each for each in references(program) if not isinstance(each.node, ast.Constant))
    return [each.node for each in code if sdk.exists(has, each.path) and not sdk.exists(lacks, each.path)]


@remembered
def v2_signs(program: Program) -> list[ast.AST]:
    members = [each for name in V2_MEMBERS for each in program.members(sdk.LOWLEVEL, name)]
    built = [call for call in program.calls_to(sdk.LOWLEVEL) if any(keyword(call, name) for name in V2_KEYWORDS)]
    return [*only_in(program, "v2"), *members, *built]
