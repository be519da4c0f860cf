"""Which of the project's exceptions can leave a function."""

from __future__ import annotations

import ast
import builtins

from mcp_migrate.model.linking import walk
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import last_name, parent
from mcp_migrate.model.nodes import (
    Callable,
    alternatives,
    assigned_targets,
    call_taking,
    function_of,
    handlers_around,
    own_nodes,
)
from mcp_migrate.model.reach import callees, forwards, steps_of, wrappers
from mcp_migrate.model.remembering import remembered
from mcp_migrate.model.scopes import uses
from mcp_migrate.model.values import Class, Object, Symbol

Failure = ast.Raise | ast.Assert


@remembered
def raised_classes(model: Model, failure: Failure) -> list[str | ast.ClassDef]:
    """The class of the exception with all its bases. Empty for a re-raise."""
    if isinstance(failure, ast.Assert):
        return _with_builtin_bases(["builtins.AssertionError"])
    if not failure.exc or any(isinstance(each, ast.ExceptHandler) for each in model.definitions(failure.exc)):
        return []
    found: list[str | ast.ClassDef] = []
    for value in model.values(failure.exc):
        if isinstance(value, (Class, Symbol)):
            found += model.lineage(value.node if isinstance(value, Class) else value.name)
        elif isinstance(value, Object) and not isinstance(value.site, (ast.Name, ast.Attribute)):
            found += model.lineage(value.cls)
        elif isinstance(failure.exc, ast.Call):
            found.append("builtins.Exception")
    return _with_builtin_bases(found)


def _with_builtin_bases(classes: list[str | ast.ClassDef]) -> list[str | ast.ClassDef]:
    real = (
        getattr(builtins, each[9:], None) for each in classes if isinstance(each, str) and each.startswith("builtins.")
    )
    return [
        *classes,
        *(f"builtins.{base.__name__}" for each in real if isinstance(each, type) for base in each.__mro__),
    ]


def caught_classes(model: Model, handler: ast.ExceptHandler) -> set[str | ast.ClassDef]:
    values = (value for each in alternatives(handler.type) for value in model.values(each))
    named = {
        each.node if isinstance(each, Class) else each.name for each in values if isinstance(each, (Class, Symbol))
    }
    return named if handler.type else {"builtins.BaseException"}


def catches_all(model: Model, handler: ast.ExceptHandler) -> bool:
    return bool(caught_classes(model, handler) & {"builtins.Exception", "builtins.BaseException"})


@remembered
def _reraises(model: Model, handler: ast.ExceptHandler) -> bool:
    raises = (each for each in walk(handler) if isinstance(each, ast.Raise))
    if any(each.exc is None or (handler.name and last_name(each.exc) == handler.name) for each in raises):
        return True
    return _is_raised_later(handler)


def _is_raised_later(handler: ast.ExceptHandler) -> bool:
    """As in a loop of attempts, which keeps the last exception or a list of them."""
    function = function_of(handler)
    if not handler.name or not function:
        return False
    keepers: set[str] = set()
    for use in uses(handler.name, handler.body[0]):
        keepers.update(map(last_name, assigned_targets(use)))
        call = call_taking(use)
        if call and isinstance(call.func, ast.Attribute) and call.func.attr == "append":
            keepers.add(last_name(call.func.value))
    if not keepers:
        return False
    raises = [node for node in own_nodes(function) if isinstance(node, ast.Raise)]
    return any(_is_taken_from(node.exc, keepers) for node in raises if node.exc)


def _is_taken_from(raised: ast.expr, keepers: set[str]) -> bool:
    if isinstance(raised, ast.BoolOp):
        return any(_is_taken_from(choice, keepers) for choice in raised.values)
    if isinstance(raised, ast.Subscript):
        return _is_taken_from(raised.value, keepers)
    return isinstance(raised, (ast.Name, ast.Attribute)) and last_name(raised) in keepers


def _swallowed(model: Model, at: ast.AST, classes: list[str | ast.ClassDef] | None) -> bool:
    """Whether an exception of these classes ends in an `except` around `at`. With None: whether any exception does."""
    passed_on_by = None
    for handler in handlers_around(at):
        matches = catches_all(model, handler) or classes is None or caught_classes(model, handler).intersection(classes)
        if matches and parent(handler) is not passed_on_by:
            if _reraises(model, handler):
                passed_on_by = parent(handler)
            elif classes is not None or catches_all(model, handler):
                return True
    return False


@remembered
def _swallows_everything(model: Model, wrapper: Callable) -> bool:
    forwarding = (
        each for each in own_nodes(wrapper) if isinstance(each, ast.Call) and any(not k.arg for k in each.keywords)
    )
    return any(_swallowed(model, each, None) for each in forwarding)


@remembered
def _ways_in(model: Model, *functions: Callable) -> dict[Callable, list[frozenset[ast.AST]]]:
    """The functions from which an exception can get out, each with the guarded calls on the ways that lead to it."""
    pending: list[tuple[Callable, frozenset[ast.AST]]] = [(each, frozenset()) for each in functions]
    ways: dict[Callable, list[frozenset[ast.AST]]] = {}
    for function, guards in pending:
        # A way with no fewer guards than an earlier one lets nothing new out. Of many ways, the common guards count.
        if any(earlier <= guards for earlier in ways.get(function, ())):
            continue
        around = wrappers(model, function)
        pending += [(each, guards) for each in around]
        if any(_swallows_everything(model, each) for each in around):
            continue
        seen = ways.setdefault(function, [])
        seen.append(guards := guards.intersection(*seen[2:]))
        for callee, guard in _open_steps(model, function):
            pending.append((callee, guards | {guard} if guard else guards))
    return ways


@remembered
def _open_steps(model: Model, function: Callable) -> list[tuple[Callable, ast.AST | None]]:
    """What it runs and may let an exception out of, each with the call if an `except` stands around that."""
    found: dict[tuple[Callable, ast.AST | None], None] = {}
    for node in steps_of(model, function):
        guard = node if isinstance(node, ast.Call) and any(handlers_around(node)) else None
        if not guard or not _swallowed(model, node, None):
            found.update(dict.fromkeys((callee, guard) for callee in callees(model, node)))
    return list(found)


def unguarded_reach(model: Model, *functions: Callable) -> list[Callable]:
    """Like `reach`, less what only runs inside an `except Exception` that ends the exception."""
    return list(_ways_in(model, *functions))


def escaping(model: Model, *functions: Callable) -> list[Failure]:
    """The project's own `raise` and `assert` statements whose exception can leave one of these functions."""
    found = []
    for function, ways in _ways_in(model, *functions).items():
        for failure, classes in _uncaught_in(model, function):
            is_stopped = (any(_swallowed(model, step, classes) for step in way) for way in ways)
            if not all(is_stopped):
                found.append(failure)
    return found


@remembered
def _uncaught_in(model: Model, function: Callable) -> list[tuple[Failure, list[str | ast.ClassDef]]]:
    """What it raises and does not catch itself, each with its classes."""
    found = []
    for node in own_nodes(function):
        if type(node) is ast.Raise or type(node) is ast.Assert:
            classes = raised_classes(model, node)
            if classes and not _swallowed(model, node, classes):
                found.append((node, classes))
    return found


def is_dynamic(model: Model, node: ast.AST) -> bool:
    """Whether this calls something that the model cannot name, such as a function from a registry."""
    if not isinstance(node, ast.Call) or isinstance(node.func, ast.Attribute) or not model.is_unknown(node.func):
        return False
    return not forwards(node) and last_name(node.func) != "super" and not _swallowed(model, node, None)
