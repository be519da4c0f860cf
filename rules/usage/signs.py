"""The places that can only run on one of the majors."""

from __future__ import annotations

import ast

from mcp_migrate.api import Program, remembered

from .. import sdk
from .references import references

V2_MEMBERS = ("add_request_handler", "add_notification_handler", "get_request_handler")


@remembered
def only_in(program: Program, major: str) -> list[ast.AST]:
    has, lacks = (sdk.v1(), sdk.v2()) if major == "v1" else (sdk.v2(), sdk.v1())
    code = (reference for reference in references(program) if not isinstance(reference.node, ast.Constant))
    return [
        reference.node
        for reference in code
        if sdk.exists(has, reference.path) and not sdk.exists(lacks, reference.path)
    ]


@remembered
def v2_signs(program: Program) -> list[ast.AST]:
    members = [access for name in V2_MEMBERS for access in program.members(sdk.LOWLEVEL, name)]
    built = [call for call in program.calls_to(sdk.LOWLEVEL) if _is_given_handlers(call)]
    return [*only_in(program, "v2"), *members, *built]


def _is_given_handlers(server: ast.Call) -> bool:
    return any((given.arg or "").startswith("on_") for given in server.keywords)
