"""Which object a piece of code changes, and whether that object outlives the call."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    FUNCTIONS,
    Callable,
    Class,
    Program,
    assigned_value,
    bindings,
    decorator_names,
    function_of,
    is_load,
    last_name,
    own_nodes,
    parent,
    scope_of,
    sure_callees,
    walk,
)

from ..usage.handlers import context_parameter, registrations_of
from .libraries import READING, is_among, is_pure

CHANGING_METHODS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "move_to_end", "pop", "popitem"),
    *("popleft", "remove", "reverse", "setdefault", "sort", "update"),
    *("difference_update", "intersection_update", "symmetric_difference_update"),
}
CHANGING_FUNCTIONS = {"setattr", "delattr", "next", "heappush", "heappop", "insort", "shuffle"}
"""They change their first argument."""
WRITE_TO_SECOND = {"dump", "safe_dump"}
COPYING_METHODS = {"copy", "model_copy", "model_dump", "split", "rsplit", "splitlines", "json", "fetchall"}
PASSING_ON = {"getattr", "next", "min", "max", "cast", "vars", "choice", "to_thread", "run_sync", "wait_for"}
"""Pure functions whose result is one of their arguments, or a part of one."""
CACHES = {"cache", "lru_cache", "cached_property"}
CONSTRUCTORS = {"__init__", "__post_init__", "model_post_init"}
LITERALS = (ast.Constant, ast.JoinedStr, ast.Compare, ast.UnaryOp)
CONTAINERS = (ast.List, ast.Set, ast.Dict, ast.Tuple, ast.ListComp, ast.SetComp, ast.DictComp, ast.BinOp)


def changed_object(node: ast.AST) -> ast.expr | None:
    """The `x` of `x[key] = ...`, `x.field += ...`, `x.append(...)` and their kin."""
    if isinstance(node, ast.Subscript | ast.Attribute) and not is_load(node):
        return node.value
    if isinstance(node, ast.AugAssign) and isinstance(node.value, ast.List | ast.Set | ast.Dict):
        return node.target
    if not isinstance(node, ast.Call):
        return None
    if last_name(node.func) in WRITE_TO_SECOND and len(node.args) > 1:
        return node.args[1]
    if isinstance(node.func, ast.Attribute) and node.func.attr in CHANGING_METHODS:
        return None if isinstance(parent(node), ast.Await) else node.func.value
    if last_name(node.func) in CHANGING_FUNCTIONS and node.args:
        return node.args[0]
    return None


def holder_of(part: ast.expr) -> ast.expr | None:
    """The `x` of `x.field`, `x[key]` and `x.get(key)`."""
    if isinstance(part, ast.Attribute | ast.Subscript):
        return part.value
    if isinstance(part, ast.Call) and isinstance(part.func, ast.Attribute) and part.func.attr in ("get", "setdefault"):
        return part.func.value
    return None


def root_of(part: ast.expr) -> ast.expr:
    holder = holder_of(part)
    return root_of(holder) if holder else part


def change_to(value: ast.expr) -> ast.AST | None:
    """The code around this expression that changes its value, or a part of it."""
    for outer in (parent(value), parent(parent(value) or value)):
        if outer and changed_object(outer) is value:
            return outer
        if isinstance(outer, ast.expr) and holder_of(outer) is value and (change := change_to(outer)):
            return change
    return None


def is_set_once(target: ast.AST) -> bool:
    """`if client is None: client = ...`, which does nothing the second time."""
    guard = parent(parent(target) or target)
    if not assigned_value(target) or not isinstance(guard, ast.If) or len(guard.body) > 1 or guard.orelse:
        return False
    return ast.unparse(guard.test) == f"{ast.unparse(target)} is None"


def is_local(name: ast.Name) -> bool:
    """Whether the variable belongs to the function in which this use of it stands."""
    found = bindings(name.id, name)
    function = function_of(name)
    if not found or not function:
        return False
    if any(function_of(binding) is not function and scope_of(binding) is not function for binding in found):
        return False
    return not any(isinstance(line, ast.Global | ast.Nonlocal) and name.id in line.names for line in function.body)


def sole_value(program: Program, variable: ast.expr) -> ast.expr | None:
    """What is assigned to it, if that is its only definition."""
    definitions = program.definitions(variable)
    return assigned_value(definitions[0]) if len(definitions) == 1 else None


def is_fresh(program: Program, value: ast.expr, seen: frozenset[ast.AST] = frozenset(), deep: bool = False) -> bool:
    """Whether the object is shown to be made during this call. With `deep`, all that it holds as well."""
    if value in seen or isinstance(value, LITERALS):
        return True
    seen |= {value}
    if holder := holder_of(value):
        return is_fresh(program, holder, seen, deep=True)
    if isinstance(value, ast.Await):
        return is_fresh(program, value.value, seen, deep)
    if isinstance(value, ast.IfExp | ast.BoolOp):
        choices = value.values if isinstance(value, ast.BoolOp) else [value.body, value.orelse]
        return all(is_fresh(program, choice, seen, deep) for choice in choices)
    if isinstance(value, ast.Name):
        if not is_local(value):
            return False
        return all(_binds_fresh(program, binding, seen, deep) for binding in bindings(value.id, value))
    if isinstance(value, ast.Call) and (functions := sure_callees(program, value)) and not _constructs(program, value):
        return all(_returns_fresh(program, function, seen, deep) for function in functions)
    if not isinstance(value, (*CONTAINERS, ast.GeneratorExp)) and not _constructs(program, value):
        return False
    held = (node for node in walk(value) if isinstance(node, ast.Name) and is_load(node))
    return not deep or all(_is_no_variable(program, name) or is_fresh(program, name, seen, deep) for name in held)


def _returns_fresh(program: Program, function: Callable, seen: frozenset[ast.AST], deep: bool) -> bool:
    if decorator_names(function) & CACHES:
        return False
    results = (node.value for node in own_nodes(function) if isinstance(node, ast.Return))
    return all(is_fresh(program, result, seen, deep) for result in results if result)


def _is_no_variable(program: Program, name: ast.Name) -> bool:
    return not any(isinstance(binding, ast.Name | ast.arg) for binding in program.definitions(name))


def _constructs(program: Program, call: ast.expr) -> bool:
    if not isinstance(call, ast.Call) or last_name(call.func) in PASSING_ON:
        return False
    if last_name(call.func) in COPYING_METHODS or any(isinstance(value, Class) for value in program.values(call.func)):
        return True
    names = program.symbols(call.func)
    return bool(names) and all(is_pure(name) or is_among(name, READING) for name in names)


def _binds_fresh(program: Program, binding: ast.AST, seen: frozenset[ast.AST], deep: bool) -> bool:
    if isinstance(parent(binding), ast.AugAssign):
        return True
    if not isinstance(binding, ast.arg):
        value = assigned_value(binding)
        return value is not None and is_fresh(program, value, seen, deep)
    function = scope_of(binding)
    if not isinstance(function, FUNCTIONS):
        return False
    if binding.arg == "self":
        return function.name in CONSTRUCTORS and not deep
    if function in registrations_of(program):
        return binding is not context_parameter(program, function)
    return binding is function.args.kwarg and not deep
