"""The ways by which a function comes to run, which its exceptions take back."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Callable,
    Module,
    Program,
    alternatives,
    call_of,
    call_taking,
    callees,
    function_of,
    handlers_around,
    last_name,
    module_of,
    parent,
    remembered,
    statement_of,
    steps_of,
    walk,
    wrappers,
)

from ..usage.handlers import reached_by_handlers, registrations_of
from .own_boundary import OVERRIDDEN

TRANSPARENT = {"staticmethod", "classmethod", "cache", "lru_cache", "wraps"}
"""Decorators that do not look at exceptions."""
RUN_THEIR_ARGUMENT = {"to_thread", "run_sync", "run_in_executor"}


def leading_to(program: Program, start: Callable) -> Iterator[Callable]:
    """The function, its callers, theirs, and so on up. Each step up is a search, so stop as soon as you can."""
    functions, seen = [start], {start}
    for function in functions:
        yield function
        callers = [caller for caller in _direct_callers(program, function) if caller not in seen]
        functions += callers
        seen.update(callers)


@remembered
def handlers_of_calls(program: Program, function: Callable) -> list[ast.ExceptHandler]:
    """The `except` clauses around its calls, and those in its decorators' wrappers."""
    in_wrappers = [step for wrapper in wrappers(program, function) for step in steps_of(program, wrapper)]
    sites = [*_call_sites(program, function), *in_wrappers]
    return list(dict.fromkeys(handler for site in sites for handler in handlers_around(site)))


@remembered
def are_all_ways_seen(program: Program, function: Callable) -> bool:
    """False if code that we cannot see may call it."""
    name = getattr(function, "name", "")
    if name.startswith("__") and name != "__init__":
        return False
    registered = [handler.registration for handler in registrations_of(program).get(function, ())]
    references = _references(program, function)
    if module_of(function).is_test and not registered and not references:
        return True
    decorators = [decorator for decorator in getattr(function, "decorator_list", ()) if decorator not in registered]
    if not all(_is_transparent(program, decorator) for decorator in decorators):
        return False
    is_used = registered or _call_sites(program, function) or name == "main" or function in _wrapped(program)
    return bool(is_used) and all(map(_is_called, references)) and not _is_tested_unseen(program, function)


def runs_a_handler(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) in OVERRIDDEN.values()


@remembered
def _direct_callers(program: Program, function: Callable) -> list[Callable]:
    calling = filter(None, map(function_of, _call_sites(program, function)))
    return list(dict.fromkeys([*calling, *_wrapped(program).get(function, ())]))


def _call_sites(program: Program, function: Callable) -> list[ast.AST]:
    return [*_references(program, function), *_steps_to(program).get(function, ())]


@remembered
def _references(program: Program, function: Callable) -> list[ast.expr]:
    """Less those that register it, and the `return` of a decorator's wrapper."""
    given = [handler.given for handler in registrations_of(program).get(function, ())]
    found = [reference for reference, _ in program.references(function) if reference not in given]
    if function in _wrapped(program):
        return [reference for reference in found if not isinstance(parent(reference), ast.Return)]
    return found


@remembered
def _steps_to(program: Program) -> dict[Callable, list[ast.AST]]:
    """Each function that handlers can reach, with the places in that reach that may run it."""
    functions = reached_by_handlers(program)
    found: dict[Callable, list[ast.AST]] = {function: [] for function in functions}
    for function in functions:
        for step in steps_of(program, function):
            for callee in callees(program, step):
                found[callee].append(step)
    return found


@remembered
def _wrapped(program: Program) -> dict[Callable, list[Callable]]:
    """The wrappers in the project's decorators, each with the functions that it stands for."""
    found: dict[Callable, list[Callable]] = {}
    for function in reached_by_handlers(program):
        for wrapper in wrappers(program, function):
            found.setdefault(wrapper, []).append(function)
    return found


def _is_transparent(program: Program, decorator: ast.expr) -> bool:
    """The project's own decorators count, if they are given nothing, since their wrappers are read."""
    if isinstance(decorator, ast.Call):
        return last_name(decorator.func) in TRANSPARENT
    return last_name(decorator) in TRANSPARENT or bool(program.functions(decorator))


def _is_called(reference: ast.expr) -> bool:
    taker = call_taking(reference)
    return bool(call_of(reference) or (taker and last_name(taker.func) in RUN_THEIR_ARGUMENT))


def _is_tested_unseen(program: Program, function: Callable) -> bool:
    """Whether a test that expects exceptions may get at the function by a way that the model cannot follow."""
    followed = {module_of(reference) for reference, _ in program.references(function)}
    name = getattr(function, "name", "")
    tests = (module for module in program.mentioning(name) if module.is_test and module not in followed)
    return name != "__init__" and any(_expects_builtin_error(program, module) for module in tests)


@remembered
def _expects_builtin_error(program: Program, module: Module) -> bool:
    for call in module.nodes(ast.Call):
        if call.args and last_name(call.func).startswith(("raises", "assertRaises")):
            if any(map(runs_a_handler, walk(statement_of(call)))):
                continue  # The SDK wraps what it lets out.
            expected = set(map(last_name, alternatives(call.args[0])))
            if not expected <= {"Exception", "ToolError", "ResourceError", "McpError"}:
                return True
    return False
