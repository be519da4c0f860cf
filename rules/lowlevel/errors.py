"""Keeping the text of what handlers other than tools raise. v1 sent it to the client, and v2 sends only MCPError's."""

from __future__ import annotations

import ast
import builtins
from typing import NamedTuple

from mcp_migrate.api import (
    Callable,
    Edit,
    Failure,
    Program,
    Replace,
    bindings,
    copy,
    escaping,
    function_of,
    handlers_around,
    is_dynamic,
    is_type_only,
    last_name,
    module_of,
    raised_classes,
    remembered,
    starts_at,
    steps_of,
    string_of,
    unguarded_reach,
)

from .. import sdk
from ..templates import template
from ..usage.common_names import MCP_ERROR
from .signatures import type_

BAD_REQUEST = {"builtins.ValueError", "builtins.LookupError", "builtins.FileNotFoundError"}
NO_ERRORS = {"builtins.KeyboardInterrupt", "builtins.SystemExit", "asyncio.CancelledError"}
"""v1 let these pass too."""


class Failing(NamedTuple):
    """A handler's way to keep its text: raises that become MCPError, or classes for the middleware."""

    edits: list[Edit]
    classes: list[str]


def failing(program: Program, functions: list[Callable], at: ast.AST, may_rewrite: bool) -> Failing:
    """`may_rewrite` says that nothing but the SDK can catch what the function raises."""
    if any(_calls_unseen_code(program, function) for function in functions):
        return Failing([], ["Exception"])
    failures = [failure for failure in escaping(program, *functions) if _has_own_text(program, failure)]
    if not module_of(at).is_test:
        failures = [failure for failure in failures if not module_of(failure).is_test]
    rewritten = [_as_protocol_error(program, failure, functions) for failure in failures]
    if may_rewrite and all(rewritten):
        return Failing([edit for edit in rewritten if edit], [])
    return Failing([], [_class_name(program, failure, at) for failure in failures])


def boundary(server: str, classes: list[str]) -> str:
    names = ["Exception"] if "Exception" in classes else sorted(set(classes))
    return f"{server}.middleware.append({template('lowlevel').helper('show_errors')}({', '.join(names)}))"


@remembered
def _calls_unseen_code(program: Program, function: Callable) -> bool:
    if module_of(function).is_test:
        return False
    reached = unguarded_reach(program, function)
    return any(is_dynamic(program, step) for caller in reached for step in steps_of(program, caller))


def _has_own_text(program: Program, failure: Failure) -> bool:
    classes = raised_classes(program, failure)
    if isinstance(failure, ast.Assert):
        return failure.msg is not None
    if sdk.MCP_ERROR in classes or not NO_ERRORS.isdisjoint(classes):
        return False
    is_bare = not isinstance(failure.exc, ast.Call) or not (failure.exc.args or failure.exc.keywords)
    return not is_bare or "builtins.NotImplementedError" not in classes


def _as_protocol_error(program: Program, failure: Failure, functions: list[Callable]) -> Edit | None:
    """For a builtin exception with one message, which the handler itself raises and does not catch."""
    made = failure.exc if isinstance(failure, ast.Raise) else None
    if not isinstance(made, ast.Call) or len(made.args) != 1 or made.keywords:
        return None
    if function_of(failure) not in functions or handlers_around(failure):
        return None
    text, name = made.args[0], last_name(made.func)
    is_text = isinstance(text, ast.JoinedStr) or string_of(text) is not None or program.must_be(text, "builtins.str")
    if not is_text or name == "KeyError" or program.symbols(made.func) != {f"builtins.{name}"}:
        return None
    code = "INVALID_PARAMS" if f"builtins.{name}" in BAD_REQUEST else "INTERNAL_ERROR"
    return Replace(made, f"{MCP_ERROR}({type_(code)}, {copy(text)})")


def _class_name(program: Program, failure: Failure, at: ast.AST) -> str:
    """The nearest class of the exception that has a name where the handler is registered."""
    for cls in raised_classes(program, failure):
        if isinstance(cls, ast.ClassDef) and _is_named_at(program, cls, at):
            return cls.name
        if isinstance(cls, str) and cls.startswith("builtins.") and hasattr(builtins, cls[9:]):
            return cls[9:]
    return "Exception"


def _is_named_at(program: Program, cls: ast.ClassDef, at: ast.AST) -> bool:
    found = bindings(cls.name, at)
    if len(found) != 1 or starts_at(found[0]) > starts_at(at) or is_type_only(found[0]):
        return False
    return program.definitions(found[0]) == [cls]
