"""The type arguments of `Context`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    FUNCTIONS,
    Finding,
    History,
    Program,
    RemoveItem,
    Replace,
    Severity,
    ancestors,
    assigned_targets,
    assigned_value,
    closure,
    copy,
    in_annotation,
    last_name,
    parent,
    rule,
    uses,
    walk,
)

from .. import sdk
from ..usage.common_names import ANY, CONTEXT
from ..usage.evidence import is_from_v1
from ..usage.syntax import type_arguments


@rule(
    "context-generics",
    before="from mcp.server.fastmcp import Context\nfrom mcp.server.session import ServerSession\n\nAppContext = Context[ServerSession, dict]",
    after="AppContext = Context[dict]",
    on_both="type-arguments",
)
def context_generics(program: Program) -> Iterator[Finding]:
    """`Context` lost its first type argument, the session.

    Three arguments raise TypeError, and two silently mean something else.
    """
    for use in program.uses_of(sdk.CONTEXT):
        generic = parent(use)
        if not isinstance(generic, ast.Subscript) or generic.value is not use:
            continue
        first, *rest = type_arguments(generic)
        has_v1_order = (len(rest) > 1 or _spelt_for_v1(program, use)) and not _has_arguments_already(program, use)
        if has_v1_order or sdk.SERVER_SESSION in program.symbols(first):
            edit = RemoveItem(first) if rest else Replace(generic, copy(use))
            yield Finding(generic, "On v2 `Context` has no session argument.", "Drop the first argument.", [edit])


def _spelt_for_v1(program: Program, use: ast.expr) -> bool:
    return any(".fastmcp" in getattr(value, "path", "") for value in program.values(use)) and is_from_v1(program, use)


@rule(
    "context-lifespan-type",
    before="from mcp.server.fastmcp import Context\n\ndef port(ctx: Context):\n    return ctx.request_context.lifespan_context.port",
    after="def port(ctx: Context[Any]):\n    return ctx.request_context.lifespan_context.port",
    severity=Severity.WARNING,
    history=History.FROM_V1,
    on_both="moot",
)
def context_lifespan_type(program: Program) -> Iterator[Finding]:
    """To a type checker, the `lifespan_context` of a bare `Context` is now a dict.

    On v1 it could be anything. The fix says so where the code takes it for something else.
    """
    if not program.mentioning("lifespan_context"):
        return
    bare = [use for use in program.uses_of(sdk.CONTEXT) if getattr(parent(use), "value", None) is not use]
    if any(isinstance(parent(use), ast.Compare) for use in bare):
        return  # The project picks out its handlers' parameters by this very class.
    for use in filter(in_annotation, bare):
        if _has_arguments_already(program, use):
            continue
        parameter = next((outer for outer in ancestors(use) if isinstance(outer, ast.arg)), None)
        function = parent(parent(parameter) or parameter) if parameter else None
        if isinstance(function, FUNCTIONS) and _needs_lifespan_type(function):
            message = "On v2 type checkers take this context's `lifespan_context` for a dict."
            edit = Replace(use, f"{copy(use)}[{ANY}]")
            yield Finding(use, message, "Give `Context` the type that the lifespan yields.", [edit])


def _has_arguments_already(program: Program, use: ast.expr) -> bool:
    """Whether it is an alias of `Context[...]`, perhaps through further ones."""

    def aliased(name: ast.expr) -> Iterator[ast.expr]:
        return filter(None, map(assigned_value, program.definitions(name)))

    return any(isinstance(meaning, ast.Subscript) for meaning in closure([use], aliased))


def context_type(function: ast.AST) -> str:
    """The annotation for a context parameter of this function."""
    return f"{CONTEXT}[{ANY}]" if _needs_lifespan_type(function) else CONTEXT


def _needs_lifespan_type(function: ast.AST) -> bool:
    reads = (node for node in walk(function) if isinstance(node, ast.Attribute) and node.attr == "lifespan_context")
    return not all(map(_is_used_as_dict, reads))


def _is_used_as_dict(value: ast.expr) -> bool:
    holder = parent(value)
    if isinstance(holder, ast.Assign) and all(isinstance(target, ast.Name) for target in holder.targets):
        reads = (read for target in assigned_targets(value) for read in uses(last_name(target), target))
        return all(_is_looked_up_in(read) for read in reads)
    return _is_looked_up_in(value)


def _is_looked_up_in(value: ast.expr) -> bool:
    holder = parent(value)
    if isinstance(holder, ast.Attribute):
        return hasattr(dict, holder.attr)
    return isinstance(holder, ast.Subscript | ast.Compare | ast.If)
