"""The current request: a parameter where a handler reads it itself, and a context variable for code further off."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Edit,
    FunctionNode,
    InsertAfter,
    Program,
    Replace,
    assigned_targets,
    call_of,
    copy,
    function_of,
    is_load,
    is_plain,
    is_super,
    module_of,
    onward,
    parent,
    reach,
    remembered,
    scope_of,
)

from .. import sdk
from ..templates import template
from ..usage.constructors import constructor_calls
from ..usage.current_request import is_tracked, track_request
from ..usage.evidence import Evidence, accesses
from ..usage.moving import broken_references, uses_through
from ..usage.servers import servers
from ..usage.tracking import tracking as tracking_high_level


@remembered
def variable_uses(program: Program) -> list[ast.AST]:
    """The places that use the SDK's `request_ctx`."""
    references = broken_references(program, "lowlevel-request-context")
    places = [place for reference in references for place in uses_through(program, reference)]
    return [place for place in places if not isinstance(place, ast.alias)]


def read_through(use: ast.AST) -> ast.Call | None:
    """The `request_ctx.get()` that this use of the variable begins."""
    method = parent(use)
    return call_of(method) if isinstance(method, ast.Attribute) and method.attr == "get" else None


@remembered
def _all_reads(program: Program) -> list[ast.expr]:
    """Nothing where the project replaces the context, which a parameter would not see."""
    reads: list[ast.expr] = []
    for use in variable_uses(program):
        if read := read_through(use):
            reads.append(read)
        elif not module_of(use).is_test or isinstance(use, ast.Constant):
            return []
    for access in accesses(program, "request_context", sdk.LOWLEVEL):
        if access.evidence is Evidence.SDK and isinstance(access.node, ast.Attribute) and is_load(access.node):
            reads.append(access.node)
    return reads


def context_reads(program: Program, function: FunctionNode) -> list[ast.expr]:
    """Where the function itself reads the request. An inner function may run during another one."""
    return [read for read in _all_reads(program) if scope_of(read) is function]


def tracking(program: Program, user: ast.AST) -> list[Edit]:
    """Install the middleware on each server whose requests can reach `user`."""
    high_level = [server for server in servers(program) if _can_reach(program, server.site, user)]
    edits = tracking_high_level(program, high_level)
    for call in constructor_calls(program, sdk.LOWLEVEL):
        if not _can_reach(program, call, user) or is_tracked(program, call):
            continue
        statement, targets = parent(call), assigned_targets(call)
        if isinstance(statement, ast.Expr) and is_super(getattr(call.func, "value", call)):
            edits.append(InsertAfter(statement, f"self.middleware.append({track_request()})"))
        elif isinstance(statement, ast.stmt) and targets and is_plain(targets[0]):
            edits.append(InsertAfter(statement, f"{copy(targets[0])}.middleware.append({track_request()})"))
        else:
            edits.append(Replace(call, f"{template('current_request').helper('tracking_requests')}({copy(call)})"))
    return edits


def _can_reach(program: Program, server: ast.AST, user: ast.AST) -> bool:
    """A test's server counts if the project's code gets hold of it, or the test's handlers call the user."""
    test = module_of(server)
    if not test.is_test or test is module_of(user):
        return True
    if isinstance(server, ast.expr) and any(not module_of(use).is_test for use in onward(program, server)):
        return True
    functions: list[FunctionNode] = [*test.nodes(ast.AsyncFunctionDef), *test.nodes(ast.FunctionDef)]
    return function_of(user) in reach(program, *functions, surely=True)
