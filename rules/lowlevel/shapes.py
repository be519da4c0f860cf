"""What a function behind a decorator can return, and whether it is safe to call again."""

from __future__ import annotations

import ast
import builtins
import re

from mcp_migrate.api import (
    NONE,
    Callable,
    Collection,
    Const,
    Display,
    Function,
    Object,
    Program,
    Row,
    Value,
    Values,
    callees,
    function_of,
    informative,
    instances,
    is_mapping,
    last_name,
    module_of,
    own_nodes,
    reach,
    remembered,
    returned,
    wrappers,
)

from .. import sdk
from ..usage.declared import declarations
from ..usage.early_releases import STRUCTURED_SINCE
from ..usage.registrations import Registration

Shapes = frozenset[str]
ALL_SHAPES = frozenset({"result", "pair", "dict", "items", "str", "bytes", "none"})
BUILTIN_SHAPES = {"list": "items", "dict": "dict", "str": "str", "bytes": "bytes", "NoneType": "none"}
FILLING_CALLS = {"append", "extend", "insert", "update", "setdefault", "sort"}
HARMLESS_CALLS = {*dir(builtins), *dir(str), "items", "keys", "values", "copy", "deepcopy", "getenv", "dedent"}
HARMLESS_CALLS |= {"model_json_schema", "schema", "debug", "info", "warning", "error"}
HARMLESS_CALLS -= {"open", "input", "exec", "eval", "next", "setattr", "delattr"}
PURE_MODULES = ("inspect.", "typing.", "re.", "textwrap.", "dataclasses.", "itertools.", "json.loads", "json.dumps")


@remembered
def shapes_of(program: Program, function: Callable, trust_annotation: bool) -> Shapes:
    results: list[ast.expr | None] = [statement.value for statement in returns(function)]
    if isinstance(function, ast.Lambda):
        results = [function.body]
    annotation = getattr(function, "returns", None) if trust_annotation else None
    found: set[str] = set()
    for result in results:
        seen = _shapes_in(program.origins(result) if result else NONE)
        if isinstance(result, ast.Call) and _makes_text(program, result):
            seen = frozenset({"str"})
        elif seen == ALL_SHAPES and annotation:
            seen = _shapes_in(instances(program.flow, annotation))
        found |= seen
    if not isinstance(function, ast.Lambda) and completes(function.body):
        found.add("none")
    for wrapper in wrappers(program, function):
        for value in informative(returned(program.tracing_flow, wrapper)):
            if not isinstance(value, Function):
                found |= _shape(value)
    return frozenset(found)


def shapes(program: Program, group: list[Registration]) -> Shapes:
    """The kinds of value that the registered functions can return. Empty if they only raise."""
    found: set[str] = set()
    for registration in group:
        # Tools often return dicts or nothing under an annotation that promises a list, and v1 took them.
        trusted = registration.kind != "call_tool" or module_of(registration.access.node).is_test
        if not registration.functions:
            found |= ALL_SHAPES
        for function in registration.functions:
            found |= shapes_of(program, function, trusted)
        if is_held_to_plain_tools(program, registration):
            found -= {"pair", "dict"}
    return frozenset(found)


def is_held_to_plain_tools(program: Program, registration: Registration) -> bool:
    """Whether no release that the project admits validated tools. An old lock is no proof: users install without it."""
    required = declarations(program.project_of(registration.access.node))
    return any(declared.versions and not declared.versions.admits(STRUCTURED_SINCE) for declared in required)


def returns(function: Callable) -> list[ast.Return]:
    return [node for node in own_nodes(function) if isinstance(node, ast.Return)]


def _makes_text(program: Program, call: ast.Call) -> bool:
    return program.symbols(call.func) in ({"json.dumps"}, {"builtins.str"})


def _shapes_in(values: Values) -> Shapes:
    return frozenset(shape for value in values for shape in _shape(value)) or ALL_SHAPES


def _shape(value: Value) -> Shapes:
    if is_mapping(value):
        return frozenset({"dict"})
    if isinstance(value, Display) and isinstance(value.node, ast.Tuple):
        is_spread = any(isinstance(element, ast.Starred) for element in value.node.elts)
        return frozenset({"pair", "items"} if is_spread or len(value.node.elts) == 2 else {"items"})
    if isinstance(value, Row) or (isinstance(value, Collection) and value.kind == "tuple"):
        return frozenset({"pair", "items"})
    if isinstance(value, Display | Collection):
        return frozenset({"items"})
    name = ""
    if isinstance(value, Const):
        name = type(value.value).__name__
    elif isinstance(value, Object) and isinstance(value.cls, str):
        if sdk.is_protocol_type(value.cls) and re.search("(?<!Task)Result$", value.cls):
            return frozenset({"result"})
        name = value.cls.removeprefix("builtins.")
    return frozenset({BUILTIN_SHAPES[name]}) if name in BUILTIN_SHAPES else ALL_SHAPES


def completes(body: list[ast.stmt]) -> bool:
    """Whether running the block can reach its end."""
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        return completes(last.body) or completes(last.orelse)
    if isinstance(last, ast.Try):
        return completes(last.orelse or last.body) or any(completes(clause.body) for clause in last.handlers)
    if isinstance(last, ast.With | ast.AsyncWith):
        return completes(last.body)
    if isinstance(last, ast.Match):
        final = last.cases[-1]
        has_default = isinstance(final.pattern, ast.MatchAs) and not final.pattern.pattern and not final.guard
        return not has_default or any(completes(case.body) for case in last.cases)
    return not isinstance(last, ast.Return | ast.Raise)


def is_repeatable(program: Program, function: Callable) -> bool:
    """Whether calling it once more per request is cheap and changes nothing."""
    reached = reach(program, function)
    return not any(_is_costly(program, node, reached) for caller in reached for node in own_nodes(caller))


def _is_costly(program: Program, node: ast.AST, reached: list[Callable]) -> bool:
    if isinstance(node, ast.Await):
        return not callees(program, node.value)
    if isinstance(node, ast.AugAssign):
        if isinstance(node.target, ast.Subscript):
            return not _is_made_in(program, node.target.value, reached)
        return not isinstance(node.target, ast.Name)
    if isinstance(node, ast.Call):
        return not callees(program, node) and not _only_builds(program, node, reached)
    return isinstance(node, ast.Global | ast.Nonlocal | ast.With | ast.AsyncWith | ast.AsyncFor)


def _only_builds(program: Program, call: ast.Call, reached: list[Callable]) -> bool:
    name = last_name(call.func)
    if name in FILLING_CALLS and isinstance(call.func, ast.Attribute):
        return _is_made_in(program, call.func.value, reached)
    symbols = program.symbols(call.func)
    if symbols and all(symbol.startswith(PURE_MODULES) for symbol in symbols):
        return True
    if name == "get":  # Not `httpx.get`.
        return all(symbol.startswith("os.") for symbol in program.symbols(call.func))
    return name[:1].isupper() or name in HARMLESS_CALLS


def _is_made_in(program: Program, container: ast.expr, functions: list[Callable]) -> bool:
    displays = [value.node for value in program.origins(container) if isinstance(value, Display)]
    return bool(displays) and all(function_of(display) in functions for display in displays)
