"""Who would notice if a `raise` gave another type of exception."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import chain

from mcp_migrate.api import (
    VALIDATORS,
    Callable,
    Failure,
    Program,
    alternatives,
    call_taking,
    callees,
    catches_all,
    decorator_names,
    enclosing,
    function_of,
    handlers_around,
    last_name,
    module_of,
    own_nodes,
    parent,
    reach,
    remembered,
    walk,
    wrappers,
)

from .. import sdk
from ..usage.handlers import reached_by_handlers, registrations_of
from .call_ways import are_all_ways_seen, handlers_of_calls, leading_to, runs_a_handler
from .raised import UNIVERSAL, classes_of

SDK_ERRORS = (sdk.TOOL_ERROR, sdk.RESOURCE_ERROR, "mcp.server.fastmcp.exceptions.FastMCPError")


def relies_on_type(program: Program, failure: Failure) -> bool:
    """False only if nothing between the `raise` and the SDK can tell its class from another."""
    function = function_of(failure)
    names = {str(cls).rpartition(".")[2] for cls in classes_of(program, failure) if _is_specific(cls)}
    if not names:
        return False
    if isinstance(failure, ast.Assert) and not program.mentioning("AssertionError"):
        return False
    if not function or not all(are_all_ways_seen(program, caller) for caller in leading_to(program, function)):
        return True
    for handler in (*handlers_around(failure), *_handlers_above(program, function)):
        if any(last_name(cls) in names or _is_variable(program, cls) for cls in alternatives(handler.type)):
            return True
    callers = list(leading_to(program, function))
    callers += [wrapper for caller in callers for wrapper in wrappers(program, caller)]
    if any(_names_in(program, reader) & names for reader in (*_cause_readers(program), *callers)):
        return True
    return any(_documents(caller, names) for caller in callers)


def tells_its_class(program: Program, failure: Failure) -> bool:
    """Whether an `except` that ends the exception reads the name of its class, which a subclass would change."""
    function = function_of(failure)
    further_up = _handlers_above(program, function) if function else ()
    for handler in chain(handlers_around(failure), further_up):
        if not _ends_and_reads_class(program, handler):
            continue
        caught = {name for cls in alternatives(handler.type) for name in program.symbols(cls)}
        if catches_all(program, handler) or caught.intersection(classes_of(program, failure)):
            return True
    return False


def _handlers_above(program: Program, function: Callable) -> Iterator[ast.ExceptHandler]:
    for caller in leading_to(program, function):
        yield from handlers_of_calls(program, caller)


@remembered
def _ends_and_reads_class(program: Program, handler: ast.ExceptHandler) -> bool:
    nodes = walk(handler)
    if any(isinstance(node, ast.Raise) and not node.exc for node in nodes):
        return False
    return any(_reads_class(node, handler.name) for node in nodes)


def is_in_validator(program: Program, failure: Failure) -> bool:
    """Whether pydantic may wrap it in a ValidationError."""
    function = function_of(failure)
    if not function or {"builtins.ValueError", "builtins.AssertionError"}.isdisjoint(classes_of(program, failure)):
        return False
    return function in _run_by_validators(program)


@remembered
def _run_by_validators(program: Program) -> set[Callable]:
    validators = [function for function in reached_by_handlers(program) if decorator_names(function) & VALIDATORS]
    return set(reach(program, *validators, surely=True))


def meets_catcher_of_sdk_errors(program: Program, statement: ast.AST) -> bool:
    """Whether an `except ToolError` or the like would start to catch what is raised here."""
    return statement in _guarded_for_sdk_errors(program) or function_of(statement) in _guarded_for_sdk_errors(program)


@remembered
def _guarded_for_sdk_errors(program: Program) -> set[ast.AST]:
    found: set[ast.AST] = set()
    for use in (use for cls in SDK_ERRORS for use in program.uses_of(cls)):
        guarded = [] if module_of(use).is_test else _guarded_by(use)
        nodes = [node for statement in guarded for node in walk(statement)]
        called = [callee for node in nodes if not runs_a_handler(node) for callee in callees(program, node)]
        found.update(nodes, reach(program, *called, *_wrapped_by(program, nodes)))
    return found


def _guarded_by(use: ast.expr) -> list[ast.stmt]:
    """The `try` block whose exceptions are tested for this class, by `except` or by `isinstance`."""
    handler = enclosing(use, ast.ExceptHandler)
    if not handler:
        return []
    test = call_taking(use) or call_taking(parent(use) or use)
    if use in alternatives(handler.type) or (test and last_name(test.func) == "isinstance"):
        return getattr(parent(handler), "body", [])
    return []


def _wrapped_by(program: Program, nodes: list[ast.AST]) -> list[Callable]:
    """What a wrapper calls with `function(*args, **kwargs)`. If that is unknown, it may be any handler."""
    found: list[Callable] = []
    for call in nodes:
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and any(not k.arg for k in call.keywords):
            found += program.functions(call.func) or list(registrations_of(program))
    return found


@remembered
def _cause_readers(program: Program) -> list[Callable]:
    """The functions that look at the exception behind the SDK's."""
    readers = (function_of(access) for access in program.attributes("__cause__"))
    calling = [reader for reader in dict.fromkeys(readers) if reader]
    return [reader for reader in calling if any(runs_a_handler(node) for node in own_nodes(reader))]


@remembered
def _names_in(program: Program, function: Callable) -> set[str]:
    """What it and its decorators name, other than in `raise Name(...)` and `except Name`."""
    skipped: set[ast.AST] = set()
    found = set()
    for node in walk(function):
        if isinstance(node, ast.Raise):
            skipped.add(getattr(node.exc, "func", node.exc) or node)
        elif isinstance(node, ast.ExceptHandler):
            skipped.update(alternatives(node.type))
        elif isinstance(node, ast.Name) and node not in skipped:
            found.add(node.id)
    return found


def _documents(function: Callable, names: set[str]) -> bool:
    text = "" if isinstance(function, ast.Lambda) else ast.get_docstring(function, clean=False) or ""
    return any(name in text for name in names)


def _is_specific(cls: str | ast.ClassDef) -> bool:
    return isinstance(cls, str) and cls not in UNIVERSAL


@remembered
def _is_variable(program: Program, caught: ast.expr) -> bool:
    """As in `except EXPECTED:`, which may stand for any classes."""
    return any(isinstance(binding, ast.Name | ast.arg) for binding in program.definitions(caught))


def _reads_class(node: ast.AST, name: str | None) -> bool:
    if isinstance(node, ast.Call) and last_name(node.func) in ("type", "repr"):
        return [last_name(given) for given in node.args] == [name]
    if isinstance(node, ast.FormattedValue):
        return node.conversion == ord("r") and last_name(node.value) == name
    return isinstance(node, ast.Attribute) and node.attr == "__class__" and last_name(node.value) == name
