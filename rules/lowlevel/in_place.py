"""Making a function that only the server calls into the v2 handler itself."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Edit,
    FunctionNode,
    InsertAfter,
    Program,
    Replace,
    copy,
    is_none,
    last_name,
    statement_of,
)

from ..usage.registrations import METHODS, Registration
from . import results
from .current import context_reads
from .results import EMPTY, LISTINGS, NO_COMPLETION, RESULTS, arguments_for, request_parameter
from .shapes import completes, returns, shapes
from .signatures import Parameter, at_the_start, free_name, from_request, is_rebound, new_head, parameter_for, reads_of
from .tool_calls import remembering, remembers_tools

SHORT = 50
"""The characters of an expression that fit on one line with the result around it."""


def as_handler(program: Program, registration: Registration, function: FunctionNode, server: str) -> list[Edit]:
    kind = registration.kind
    ctx = parameter_for(function, "ctx", context_reads(program, function))
    if request_parameter(program, function, kind):
        params = from_request(function, METHODS[kind], [])
    else:
        params = _unpacking(program, registration, function)
    edits = [*new_head(function, METHODS[kind], ctx.name, params.name), *ctx.edits, *params.edits]
    if function.returns and kind not in ("get_prompt", "progress_notification"):
        edits.append(Replace(function.returns, results.return_type(kind), overrides=True))
    if kind in LISTINGS:
        return edits + _listing(program, registration, function, server)
    if kind == "read_resource":
        return edits + _contents(program, registration, function, params.name)
    if kind == "completion":
        return edits + _completions(program, function)
    if kind in RESULTS or kind == "progress_notification":
        return edits
    edits += [Replace(statement, f"return {EMPTY}") for statement in returns(function)]
    return edits + _at_the_end(function, EMPTY)


def _unpacking(program: Program, registration: Registration, function: FunctionNode) -> Parameter:
    """The old parameters that are read become variables."""
    old = function.args.args
    if not any(map(reads_of, old)) and not (registration.kind == "read_resource" and returns(function)):
        return Parameter(free_name(function, "_params"), [])
    name = free_name(function, "params")
    values = arguments_for(program, [registration], name)
    lines = [f"{parameter.arg} = {value}" for parameter, value in zip(old, values, strict=True) if reads_of(parameter)]
    return Parameter(name, at_the_start(function, lines))


def _listing(program: Program, registration: Registration, function: FunctionNode, server: str) -> list[Edit]:
    kind = registration.kind
    is_list = shapes(program, [registration]) == {"items"}
    remembers = remembers_tools(program, registration)
    edits: list[Edit] = []
    for statement in returns(function):
        value = statement.value
        if value is None or not (is_list or remembers):
            continue
        lines, listing = [], copy(value)
        if len(ast.unparse(value)) > SHORT:
            # A variable leaves a long list indented as it is.
            variable = free_name(function, LISTINGS[kind][1] if is_list else "listing", prefix="listed")
            lines, listing = [f"{variable} = {listing}"], variable
        if is_list:
            listing = results.listing_result(kind, listing if _is_list(function, value) else f"list({listing})")
        if remembers:
            listing = remembering(server, listing)
        edits.append(Replace(statement, "\n".join([*lines, f"return {listing}"])))
    return edits


def _is_list(function: FunctionNode, value: ast.expr) -> bool:
    declared = function.returns.value if isinstance(function.returns, ast.Subscript) else function.returns
    if isinstance(value, ast.List | ast.ListComp) or last_name(declared) in ("list", "List"):
        return True
    return declared is None and not isinstance(value, ast.Tuple | ast.GeneratorExp)


def _contents(program: Program, registration: Registration, function: FunctionNode, params: str) -> list[Edit]:
    old = function.args.args[0]
    uri = f"str({old.arg})" if reads_of(old) and not is_rebound(old) else f"{params}.uri"
    found = shapes(program, [registration])
    values = [statement.value for statement in returns(function) if statement.value]
    edits: list[Edit] = []
    for value in values:
        if len(values) == 1 and found == {"str"}:
            result = results.text_result(uri, copy(value))
        else:
            result = results.resource_result(program, found, uri, copy(value))
        edits.append(Replace(statement_of(value), f"return {result}"))
    return edits


def _completions(program: Program, function: FunctionNode) -> list[Edit]:
    edits: list[Edit] = []
    for statement in returns(function):
        value = statement.value
        if value is None or is_none(value):
            completion = NO_COMPLETION
        elif isinstance(value, ast.Call) and program.symbols(value.func) == {"mcp.types.Completion"}:
            completion = copy(value)
        else:
            completion = f"{copy(value)} or {NO_COMPLETION}"
        edits.append(Replace(statement, f"return {results.completion_result(completion)}"))
    return edits + _at_the_end(function, results.completion_result(NO_COMPLETION))


def _at_the_end(function: FunctionNode, result: str) -> list[Edit]:
    if not completes(function.body):
        return []
    last = function.body[-1]
    return [Replace(last, f"return {result}") if isinstance(last, ast.Pass) else InsertAfter(last, f"return {result}")]
