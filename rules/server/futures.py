"""Errors that reach a tool through a future or a background job, where their `raise` is out of its reach."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    History,
    NodeT,
    Program,
    Severity,
    assigned_value,
    call_of,
    callees,
    enclosing,
    escaping,
    last_name,
    module_of,
    own_nodes,
    parent,
    raised_classes,
    reach,
    regex,
    remembered,
    rule,
    walk,
)

from ..usage.handlers import handlers
from ..usage.samples import SERVER
from .own_boundary import SHOWN_AS_THEY_ARE, keeps_all_text

RAISES_ATTRIBUTE = regex(r"raise\b[^\n]*\.\w+\)?[ \t]*(?:from\b|[#;\r\n]|$)")
MAKE_A_FUTURE = ("create_future", "Future")


@rule(
    "future-exception-text",
    before=SERVER
    + "@mcp.tool()\nasync def ask():\n    pending[1] = loop.create_future()\n    return await pending[1]\n\n"
    'def refuse():\n    pending[1].set_exception(RuntimeError("The device said no"))',
    after='pending[1].set_exception(ToolError("The device said no"))',
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def future_exception_text(program: Program) -> Iterator[Finding]:
    """v2 also hides the text of an exception that a tool gets from a future.

    Which code awaits a future is not followed, so this is reported wherever a tool makes one. So is a tool that
    raises an exception which a background job has caught and kept in an attribute.
    """
    if keeps_all_text(program) or not any(project.came_from_v1 for project in program.projects):
        return
    if not handlers(program):
        return
    yield from _kept_errors(program)
    calls = [call for call in map(call_of, program.attributes("set_exception")) if call and call.args]
    if not calls or not any(last_name(call.func) in MAKE_A_FUTURE for call in _run_by_tools(program, ast.Call)):
        return
    for error in (call.args[0] for call in calls if not module_of(call).is_test):
        if not isinstance(error, ast.Call) or not error.args:
            continue
        classes = [cls for value in program.values(error) for cls in program.classes_of(value)]
        if SHOWN_AS_THEY_ARE["tool"].isdisjoint(classes):
            message = "If a tool awaits this future, v2 hides this text from the client."
            yield Finding(error, message, "Use `ToolError`, or a class that has it as a base.")


@remembered
def _run_by_tools(program: Program, kind: type[NodeT]) -> list[NodeT]:
    tools = [function for handler in handlers(program) if handler.kind == "tool" for function in handler.functions]
    nodes = (node for function in reach(program, *tools) for node in own_nodes(function))
    return [node for node in nodes if isinstance(node, kind)]


def _kept_errors(program: Program) -> Iterator[Finding]:
    for statement in _raises_of_attributes(program):
        stores = program.stores(last_name(statement.exc))
        if any(_keeps_hidden_error(program, store) for store in stores) and statement in _run_by_tools(
            program, ast.Raise
        ):
            message = "This raises an exception that was caught elsewhere, and v2 hides its text from the client."
            yield Finding(statement, message, "Raise `ToolError(str(error))` for those that the model should see.")


def _raises_of_attributes(program: Program) -> list[ast.Raise]:
    """As `raise job.error`, outside tests."""
    modules = program.searched_for("raise", lambda search, _: bool(RAISES_ATTRIBUTE.search(search.text)))
    statements = [statement for module in modules if not module.is_test for statement in module.nodes(ast.Raise)]
    return [statement for statement in statements if isinstance(statement.exc, ast.Attribute)]


def _keeps_hidden_error(program: Program, store: ast.Attribute) -> bool:
    """`job.error = error` in the `except` of a block that runs one of the project's own `raise` statements."""
    handler = enclosing(store, ast.ExceptHandler)
    if not handler or not handler.name or last_name(assigned_value(store)) != handler.name:
        return False
    guarded = [node for statement in getattr(parent(handler), "body", ()) for node in walk(statement)]
    called = [function for node in guarded for function in callees(program, node)]
    failures = [*escaping(program, *called), *(node for node in guarded if isinstance(node, ast.Raise) and node.exc)]
    return any(SHOWN_AS_THEY_ARE["tool"].isdisjoint(raised_classes(program, failure)) for failure in failures)
