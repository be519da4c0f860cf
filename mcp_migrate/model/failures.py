"""Which of the project's exceptions can leave a function."""

from __future__ import annotations

import ast
import builtins

from mcp_migrate.model.linking import nodes_in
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
from mcp_migrate.model.values import Object, class_named, union

Failure = ast.Raise | ast.Assert


@remembered
def raised_classes(model: Model, failure: Failure) -> list[str | ast.ClassDef]:
    """The class of the exception with all its bases. Empty for a re-raise."""
    if isinstance(failure, ast.Assert):
        return _with_builtin_bases(["builtins.AssertionError"])
    if not failure.exc or ast.ExceptHandler in map(type, model.definitions(failure.exc)):
        return []
    found: list[str | ast.ClassDef] = []
    for value in model.values(failure.exc):
        if cls := class_named(value):
            found += model.lineage(cls)
        elif isinstance(value, Object) and not isinstance(value.site, (ast.Name, ast.Attribute)):
            found += model.lineage(value.cls)
        elif isinstance(failure.exc, ast.Call):
            found.append("builtins.Exception")
    return _with_builtin_bases(found)


def _with_builtin_bases(classes: list[str | ast.ClassDef]) -> list[str | ast.ClassDef]:
    found = list(classes)
    for cls in classes:
        if isinstance(cls, str) and cls.startswith("builtins."):
            real = getattr(builtins, cls.removeprefix("builtins."), None)
            found += [f"builtins.{base.__name__}" for base in getattr(real, "__mro__", ())]
    return found


@remembered
def caught_classes(model: Model, handler: ast.ExceptHandler) -> set[str | ast.ClassDef]:
    if not handler.type:
        return {"builtins.BaseException"}
    values = union(map(model.values, alternatives(handler.type)))
    return set(filter(None, map(class_named, values)))


def catches_all(model: Model, handler: ast.ExceptHandler) -> bool:
    return bool(caught_classes(model, handler) & {"builtins.Exception", "builtins.BaseException"})


@remembered
def _reraises(model: Model, handler: ast.ExceptHandler) -> bool:
    for statement in nodes_in(handler, ast.Raise):
        if not statement.exc or last_name(statement.exc) == handler.name:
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
    calls = (node for node in own_nodes(wrapper) if isinstance(node, ast.Call))
    forwarding = (call for call in calls if any(not named.arg for named in call.keywords))
    return any(_swallowed(model, call, None) for call in forwarding)


@remembered
def _ways_in(model: Model, *functions: Callable) -> dict[Callable, list[frozenset[ast.AST]]]:
    """The functions from which an exception can get out, each with the guarded calls on the ways that lead to it."""
    pending: list[tuple[Callable, frozenset[ast.AST]]] = [(function, frozenset()) for function in functions]
    ways: dict[Callable, list[frozenset[ast.AST]]] = {}
    for function, guards in pending:
        # A way with no fewer guards than an earlier one lets nothing new out.
        if function in ways and any(map(guards.issuperset, ways[function])):
            continue
        around = wrappers(model, function)
        pending += [(wrapper, guards) for wrapper in around]
        if any(_swallows_everything(model, wrapper) for wrapper in around):
            continue
        earlier = ways.setdefault(function, [])
        guards = guards.intersection(*earlier[2:])  # Of many ways, the common guards count.
        earlier.append(guards)
        for callee, guard in _open_steps(model, function):
            pending.append((callee, guards | {guard} if guard else guards))
    return ways


@remembered
def _open_steps(model: Model, function: Callable) -> list[tuple[Callable, ast.AST | None]]:
    """What it runs and may let an exception out of, each with the call if an `except` stands around that."""
    found: dict[tuple[Callable, ast.AST | None], None] = {}
    for step in steps_of(model, function):
        guard = step if isinstance(step, ast.Call) and handlers_around(step) else None
        if not guard or not _swallowed(model, step, None):
            for callee in callees(model, step):
                found[callee, guard] = None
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
