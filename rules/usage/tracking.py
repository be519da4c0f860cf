"""Making a high-level server remember the request that it is handling."""

from __future__ import annotations

import ast

from mcp_migrate.api import AddItem, Edit, Program, Replace, copy, keyword

from .current_request import TRACK_REQUEST
from .servers import Server


def tracking(program: Program, owners: list[Server]) -> list[Edit]:
    """Install the middleware that remembers the current request."""
    return [
        _track(each)
        for server in owners
        for each in server.constructions
        if _reaches_sdk(program, each) and "track_request" not in ast.dump(each)
    ]


def _reaches_sdk(program: Program, construction: ast.Call) -> bool:
    """A subclass's `__init__` and its callers can both be constructions; the middleware goes to the inner one."""
    return not any(program.defines(program.classes_of(each), "__init__") for each in program.values(construction))


def _track(construction: ast.Call) -> Edit:
    if given := keyword(construction, "middleware"):
        return Replace(given.value, f"[*{copy(given.value)}, {TRACK_REQUEST}]")
    return AddItem(
        construction,
        f"middleware=[{TRACK_REQUEST}]",
        before=next((k for k in construction.keywords if not k.arg), None),
    )
