"""Handlers that the project takes from the table. On v2 it gets an entry, whose `handler` takes `(ctx, params)`."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Edit,
    InsertAfter,
    Program,
    Replace,
    call_of,
    call_taking,
    copy,
    handlers_around,
    imported,
    is_none,
    last_name,
    module_of,
    onward,
    parent,
    remembered,
    statement_of,
)

from ..templates import template
from .current import tracking, variable_uses
from .lookups import Use, table_uses, variable_reads
from .stores import forwarded_calls, stored_functions


def lookup_edits(program: Program, use: Use, entry: str) -> list[Edit] | None:
    """`entry` is the code that gets the entry. None if the handler goes where an entry cannot follow."""
    reads = variable_reads(program, use.node)
    if reads is None:
        if use.action == "index" and isinstance(parent(use.node), ast.Expr):
            return None
        return _reading(program, use, use.node, entry)
    edits: list[Edit] = [Replace(use.node, entry)]
    for read in reads:
        more = _reading(program, use, read, last_name(read))
        if more is None:
            return None
        edits += more
    needs_entry = any(_is_inspected(read) or call_of(read) in forwarded_calls(program) for read in reads)
    if use.action == "index" and reads and (needs_entry or handlers_around(use.node)):
        guard = f"if {last_name(reads[0])} is None:\n    raise KeyError({copy(use.key)})"
        edits.append(InsertAfter(statement_of(use.node), guard))
    return edits


def _reading(program: Program, use: Use, read: ast.expr, entry: str) -> list[Edit] | None:
    call = call_of(read)
    if call in forwarded_calls(program):
        return []  # The handler around it passes its own `ctx` and `params`.
    if _is_tested(read):
        return [Replace(read, entry)] if read is use.node else []
    test = call_taking(read)
    if test and last_name(test.func) == "callable":
        return [Replace(test, f"{entry} is not None")]
    if _is_inspected(read):
        return [Replace(read, f"{entry}.handler")] if _keeps_functions(program, use) else None
    run = _runner(program)
    following = tracking(program, read) if _needs_request(program, read) else []
    if call and len(call.args) == 1 and not call.keywords:
        return [Replace(call, f"{run}({entry}, {copy(call.args[0])})"), *following]
    if any(_is_inspected(later) or _is_compared(later) for later in onward(program, read)):
        return None
    bound = f"{imported('functools', 'partial')}({run}, {entry})"
    may_be_missing = use.action == "get" and not any(map(_is_tested, variable_reads(program, use.node) or ()))
    return [Replace(read, f"{entry} and {bound}" if may_be_missing else bound), *following]


def _is_tested(read: ast.expr) -> bool:
    """Whether only its presence matters."""
    holder = parent(read)
    if isinstance(holder, ast.Compare):
        return is_none(holder.comparators[0])
    if isinstance(holder, ast.BoolOp):
        return _is_tested(holder)
    return isinstance(holder, ast.UnaryOp) or getattr(holder, "test", None) is read


def _is_inspected(read: ast.expr) -> bool:
    call = call_taking(read)
    if call and call.args[:1] == [read]:
        return last_name(call.func) in ("getattr", "hasattr", "setattr", "isinstance", "type", "id", "vars")
    return isinstance(parent(read), ast.Attribute)


def _is_compared(read: ast.expr) -> bool:
    return isinstance(parent(read), ast.Compare) and not _is_tested(read)


def _keeps_functions(program: Program, use: Use) -> bool:
    """Whether the table will hold the project's very functions, with the marks that it puts on them."""
    stores = [store for store in table_uses(program, "store") if use.endpoint in (store.endpoint, None)]
    return all(store.node in stored_functions(program) for store in stores)


def _needs_request(program: Program, read: ast.expr) -> bool:
    """Whether this may run during a request, for a handler that reads it."""
    is_read = any(map(program.mentioning, ("request_context", "request_ctx", "_mcp_server")))
    return is_read and not module_of(read).is_test


@remembered
def _runner(program: Program) -> str:
    """The helper passes on the current request only where there can be one."""
    unforwarded = []
    for use in table_uses(program, "index", "get"):
        for read in variable_reads(program, use.node) or [use.node]:
            if call_of(read) not in forwarded_calls(program) and not _is_tested(read) and not _is_inspected(read):
                unforwarded.append(read)
    in_source = any(_needs_request(program, read) for read in unforwarded)
    set_by_tests = any(module_of(use).is_test for use in variable_uses(program))
    return template("lowlevel").helper("call_handler", TRACKED=in_source or set_by_tests)
