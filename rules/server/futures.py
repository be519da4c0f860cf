"""Errors that reach a tool through a future, and so without a `raise` of the project's."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import Finding, History, Program, Severity, body_of, call_of, last_name, module_of, reach, rule

from ..usage.handlers import handlers
from ..usage.samples import SERVER
from .error_plan import keeps_all_text
from .own_boundary import SHOWN_AS_THEY_ARE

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

    Which code awaits a future is not followed, so this is reported wherever a tool makes one.
    """
    calls = [call for call in map(call_of, program.attributes("set_exception")) if call and call.args]
    if not calls or keeps_all_text(program) or not _tool_makes_future(program):
        return
    for error in (call.args[0] for call in calls if not module_of(call).is_test):
        if not isinstance(error, ast.Call) or not error.args:
            continue
        classes = [cls for value in program.values(error) for cls in program.classes_of(value)]
        if SHOWN_AS_THEY_ARE["tool"].isdisjoint(classes):
            message = "If a tool awaits this future, v2 hides this text from the client."
            yield Finding(error, message, "Use `ToolError`, or a class that has it as a base.")


def _tool_makes_future(program: Program) -> bool:
    tools = [function for handler in handlers(program) if handler.kind == "tool" for function in handler.functions]
    nodes = (node for function in reach(program, *tools) for node in body_of(program, function))
    return any(isinstance(node, ast.Call) and last_name(node.func) in MAKE_A_FUTURE for node in nodes)
