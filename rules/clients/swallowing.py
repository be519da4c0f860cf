"""The `except` clauses in which an error of the SDK ends."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Program,
    call_taking,
    catches_all,
    caught_classes,
    enclosing,
    function_of,
    last_name,
    parent,
    regex,
    walk,
)

MAKE_TEXT = {"str", "repr", "type", "print", "format", "debug", "info", "warning", "error", "exception", "critical"}
FETCH_THE_ERROR = {"exc_info", "exception"}
NEVER_THE_SDKS = regex(r"^(asyncio|json|fastapi|starlette)\.|^builtins\.(?!.*Exception)")


def ends_all_errors(program: Program, handler: ast.ExceptHandler) -> bool:
    """Whether it takes whatever the clauses above leave, and none of them lets an error of the SDK go on."""
    statement = parent(handler)
    if not isinstance(statement, ast.Try) or _hands_on(handler) or not catches_all(program, handler):
        return False
    # A failed request cancels the caller. The error itself comes where the connection is left.
    if _is_in_async_with(statement) or any(map(_fills_exit_stack, statement.body)):
        return False
    above = statement.handlers[: statement.handlers.index(handler)]
    return not any(_hands_on(clause) and _may_catch_sdk_error(program, clause) for clause in above)


def _is_in_async_with(statement: ast.stmt) -> bool:
    block = enclosing(statement, ast.AsyncWith)
    return block is not None and function_of(block) is function_of(statement)


def _fills_exit_stack(statement: ast.stmt) -> bool:
    """Whether it fills a caller's exit stack."""
    calls = [node for node in walk(statement) if isinstance(node, ast.Call)]
    given = [value for call in calls for value in (*call.args, *(named.value for named in call.keywords))]
    entering = [call for call in calls if last_name(call.func) == "enter_async_context"]
    return bool(entering) or any(last_name(value).endswith("stack") for value in given)


def _may_catch_sdk_error(program: Program, handler: ast.ExceptHandler) -> bool:
    classes = caught_classes(program, handler)
    return not classes or any(isinstance(cls, str) and not NEVER_THE_SDKS.search(cls) for cls in classes)


def _hands_on(handler: ast.ExceptHandler) -> bool:
    """Whether it raises, be it only with the error as a cause, or does more with the error than to make text of it."""
    for node in walk(handler):
        if isinstance(node, ast.Raise):
            return True
        if isinstance(node, ast.Attribute) and node.attr in FETCH_THE_ERROR and last_name(node.value) == "sys":
            return True
        if isinstance(node, ast.Name) and node.id == handler.name and not _becomes_text(node):
            return True
    return False


def _becomes_text(error: ast.Name) -> bool:
    call = call_taking(error)
    return last_name(call.func) in MAKE_TEXT if call else isinstance(parent(error), ast.FormattedValue)
