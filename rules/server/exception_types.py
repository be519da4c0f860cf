"""Who would notice if a `raise` gave another type of exception."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import (
    VALIDATORS,
    Callable,
    Failure,
    Module,
    Program,
    alternatives,
    call_of,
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
    statement_of,
    steps_of,
    walk,
    wrappers,
)

from .. import sdk
from ..usage.handlers import reached_by_handlers, registrations_of
from .own_boundary import OVERRIDDEN
from .raised import UNIVERSAL, classes_of

SDK_ERRORS = (sdk.TOOL_ERROR, sdk.RESOURCE_ERROR, "mcp.server.fastmcp.exceptions.FastMCPError")
TRANSPARENT = {"staticmethod", "classmethod", "cache", "lru_cache", "wraps"}
"""Decorators that do not look at exceptions."""
RUN_THEIR_ARGUMENT = {"to_thread", "run_sync", "run_in_executor"}


class Ways(NamedTuple):
    """How a function comes to run."""

    handlers: list[ast.ExceptHandler]
    """Those around the calls on the way."""
    functions: list[Callable]
    is_complete: bool
    """False if code that we cannot see may be on the way."""


def relies_on_type(program: Program, failure: Failure) -> bool:
    """False only if nothing between the `raise` and the SDK can tell its class from another."""
    function = function_of(failure)
    names = {str(cls).rpartition(".")[2] for cls in classes_of(program, failure) if _is_specific(cls)}
    if not names:
        return False
    if isinstance(failure, ast.Assert) and not program.mentioning("AssertionError"):
        return False
    if not function or not _ways(program, function).is_complete:
        return True
    ways = _ways(program, function)
    for handler in (*handlers_around(failure), *ways.handlers):
        if any(last_name(cls) in names or _is_variable(program, cls) for cls in alternatives(handler.type)):
            return True
    if any(_names_in(program, reader) & names for reader in (*_cause_readers(program), *ways.functions)):
        return True
    return any(_documents(caller, names) for caller in ways.functions)


def tells_its_class(program: Program, failure: Failure) -> bool:
    """Whether an `except` that ends the exception reads the name of its class, which a subclass would change."""
    function = function_of(failure)
    further_up = _ways(program, function).handlers if function else []
    for handler in (*handlers_around(failure), *further_up):
        if not _ends_and_reads_class(program, handler):
            continue
        caught = {name for cls in alternatives(handler.type) for name in program.symbols(cls)}
        if catches_all(program, handler) or caught.intersection(classes_of(program, failure)):
            return True
    return False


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
    validators = [function for function in _callers(program) if decorator_names(function) & VALIDATORS]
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
        called = [callee for node in nodes if not _runs_a_handler(node) for callee in callees(program, node)]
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


def _runs_a_handler(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) in OVERRIDDEN.values()


def _wrapped_by(program: Program, nodes: list[ast.AST]) -> list[Callable]:
    """What a wrapper calls with `function(*args, **kwargs)`. If that is unknown, it may be any handler."""
    found: list[Callable] = []
    for call in nodes:
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and any(not k.arg for k in call.keywords):
            found += program.functions(call.func) or list(registrations_of(program))
    return found


@remembered
def _callers(program: Program) -> dict[Callable, list[ast.AST]]:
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
    for function in _callers(program):
        for wrapper in wrappers(program, function):
            found.setdefault(wrapper, []).append(function)
    return found


@remembered
def _ways(program: Program, start: Callable) -> Ways:
    """Through its callers, theirs, and so on up."""
    functions, seen, is_complete = [start], {start}, True
    guards: list[ast.ExceptHandler] = []
    for function in functions:
        direct = _direct_ways(program, function)
        guards += direct.handlers
        is_complete = is_complete and direct.is_complete
        functions += [caller for caller in direct.functions if caller not in seen]
        seen.update(direct.functions)
    around = [wrapper for function in functions for wrapper in wrappers(program, function)]
    return Ways(list(dict.fromkeys(guards)), list(dict.fromkeys([*functions, *around])), is_complete)


@remembered
def _direct_ways(program: Program, function: Callable) -> Ways:
    sites, is_complete = _call_sites(program, function)
    callers = [*filter(None, map(function_of, sites)), *_wrapped(program).get(function, ())]
    sites += [step for wrapper in wrappers(program, function) for step in steps_of(program, wrapper)]
    guards = [handler for site in sites for handler in handlers_around(site)]
    return Ways(list(dict.fromkeys(guards)), list(dict.fromkeys(callers)), is_complete)


def _call_sites(program: Program, function: Callable) -> tuple[list[ast.AST], bool]:
    """With whether they are known to be all."""
    registered = registrations_of(program).get(function, [])
    given = [handler.given for handler in registered]
    references = [reference for reference, _ in program.references(function) if reference not in given]
    if function in _wrapped(program):
        references = [reference for reference in references if not isinstance(parent(reference), ast.Return)]
    sites = [*references, *_callers(program).get(function, ())]
    name = getattr(function, "name", "")
    if name.startswith("__") and name != "__init__":
        return sites, False
    if module_of(function).is_test and not registered and not references:
        return sites, True
    own = [handler.registration for handler in registered]
    decorators = [decorator for decorator in getattr(function, "decorator_list", ()) if decorator not in own]
    is_transparent = all(_is_transparent(program, decorator) for decorator in decorators)
    is_used = bool(registered or sites) or name == "main" or function in _wrapped(program)
    is_only_called = all(map(_is_called, references))
    return sites, is_used and is_transparent and is_only_called and not _is_tested_unseen(program, function)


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
            if any(map(_runs_a_handler, walk(statement_of(call)))):
                continue  # The SDK wraps what it lets out.
            expected = set(map(last_name, alternatives(call.args[0])))
            if not expected <= {"Exception", "ToolError", "ResourceError", "McpError"}:
                return True
    return False


@remembered
def _cause_readers(program: Program) -> list[Callable]:
    """The functions that look at the exception behind the SDK's."""
    readers = (function_of(access) for access in program.attributes("__cause__"))
    calling = [reader for reader in dict.fromkeys(readers) if reader]
    return [reader for reader in calling if any(_runs_a_handler(node) for node in own_nodes(reader))]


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
