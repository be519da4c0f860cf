"""The edits that give the current request to code which read it from the server, or from `request_ctx`."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Edit,
    Program,
    RemoveItem,
    Replace,
    call_taking,
    is_load,
    last_name,
    module_of,
    parameters,
    remembered,
    scope_of,
)

from .. import sdk
from ..usage.constructors import constructor_calls
from ..usage.current_request import request_ctx
from ..usage.evidence import Access
from ..usage.moving import adopt_helper, uses_through
from ..usage.references import Reference
from ..usage.registrations import served
from ..usage.servers import servers
from .current import context_reads, read_through, tracking
from .signatures import is_rebound
from .sites import sites
from .stores import stored_functions


@remembered
def passed_reads(program: Program) -> list[ast.expr]:
    """The reads that go with the old signature of their function."""
    functions = [site.owned for site in sites(program).values() if site.owned]
    functions += stored_functions(program).values()
    return [read for function in functions for read in context_reads(program, function)]


def _own_parameter(program: Program, read: ast.AST) -> str:
    """The name of `ctx`, if the read stands in a handler that is written for v2."""
    function = scope_of(read)
    if not isinstance(function, ast.AsyncFunctionDef) or read not in context_reads(program, function):
        return ""
    if not any(function in handler.functions for handler in served(program)) or function.decorator_list:
        return ""
    given = parameters(function)[-2:]
    return given[0].arg if len(given) == 2 and not is_rebound(given[0]) else ""


def _has_server(program: Program) -> bool:
    return bool(servers(program) or constructor_calls(program, sdk.LOWLEVEL))


def member_edits(program: Program, access: Access) -> list[Edit]:
    node, probe = access.node, call_taking(access.node)
    if name := _own_parameter(program, node):
        return [Replace(node, name)]
    if not _has_server(program):
        return []
    if isinstance(node, ast.Attribute):
        return [Replace(node, f"{request_ctx()}.get()"), *tracking(program, node)] if is_load(node) else []
    if probe and last_name(probe.func) == "hasattr":
        return [Replace(probe, "True")]
    if probe and last_name(probe.func) == "getattr":
        return [Replace(probe, f"{request_ctx()}.get()"), *tracking(program, node)]
    return []


def variable_edits(program: Program, reference: Reference) -> list[Edit]:
    places = [place for place in uses_through(program, reference) if not isinstance(place, ast.alias)]
    left = [place for place in places if read_through(place) not in passed_reads(program)]
    if not left and isinstance(reference.node, ast.alias):
        return [RemoveItem(reference.node)]
    if not _has_server(program):
        return []
    edits = adopt_helper(program, reference, request_ctx())
    if not edits:
        return []
    edits = [
        edit for edit in edits if not (isinstance(edit, Replace) and edit.node in places and edit.node not in left)
    ]
    for place in left:
        if read_through(place) or not module_of(place).is_test:
            edits += tracking(program, place)
    return edits
