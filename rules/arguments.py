"""Reading and reshaping the arguments of a call to the SDK."""

from __future__ import annotations

import ast

from mcp_migrate.model import calls, containers
from mcp_migrate.model.module import last_name, module_of, parent
from mcp_migrate.model.nodes import (
    FUNCTIONS,
    assigned_value,
    call_of,
    call_taking,
    enclosing,
    is_none,
    only_forwards,
    parameters,
    string_of,
)
from mcp_migrate.model.program import Program, remembered
from mcp_migrate.model.scopes import reaching, uses
from mcp_migrate.model.values import Const, Display, Object
from mcp_migrate.rewrite.code import copy
from mcp_migrate.rewrite.edits import Edit, Replace

from . import sdk

ENVIRONMENT_READS = ("os.environ.get", "os.getenv")
Keywords = dict[str | None, list[ast.AST]]
"""Where each keyword is given. The key None holds the mappings whose keys cannot be seen."""


def v1_positions(name: str, method: str | None = None) -> list[str]:
    signature = sdk.v1().signature(name, method)
    return list(signature["parameters"])[: signature["positional"]] if signature else []


@remembered
def constructor_calls(program: Program, cls: str) -> list[ast.Call]:
    """The calls whose arguments reach an SDK class's constructor: direct, through a subclass, or by `super()`."""
    return [*program.calls_to(cls), *through_subclasses(program, program.subclasses(cls))]


def through_subclasses(program: Program, subclasses: list[ast.ClassDef]) -> list[ast.Call]:
    found = []
    for cls in subclasses:
        if _passes_through(program, program.lineage(cls)):
            found += program.constructions(cls)
        for access in module_of(cls).attributes.get("__init__", ()):
            call = call_of(access)
            if call and calls.is_super(access.value) and enclosing(call, ast.ClassDef) is cls:
                found += [call] * _passes_through(program, program.lineage(cls)[1:])
    return found


def _passes_through(program: Program, lineage: list[str | ast.ClassDef]) -> bool:
    return all(map(only_forwards, program.bindings_in(lineage, "__init__")))


def bind(call: ast.Call, name: str, method: str | None = None) -> dict[str, ast.expr]:
    """The arguments that are written out, by the name of v1's parameter."""
    written = call.args[: next((i for i, each in enumerate(call.args) if isinstance(each, ast.Starred)), None)]
    return dict(zip(v1_positions(name, method), written, strict=False)) | {
        k.arg: k.value for k in call.keywords if k.arg
    }


def positionals_to_keywords(call: ast.Call, name: str, keep: int) -> list[Edit]:
    """Nothing if a `*args` hides which parameter an argument fills."""
    if any(isinstance(each, ast.Starred) for each in call.args):
        return []
    named = list(zip(v1_positions(name), call.args, strict=False))[keep:]
    return [Replace(value, f"{parameter}={copy(value)}") for parameter, value in named]


def may_be_none(program: Program, node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
        return may_be_none(program, node.values[-1])
    for value in program.origins(node):
        read = value.site if isinstance(value, Object) and value.cls in ENVIRONMENT_READS else None
        if value == Const(None) or (
            isinstance(read, ast.Call) and not read.keywords and (len(read.args) < 2 or is_none(read.args[1]))
        ):
            return True
    return False


def unpacked_keywords(program: Program, call: ast.Call, seen: tuple[ast.AST, ...] = ()) -> Keywords:
    """The keywords that a call's `**mappings` can hold."""
    found: Keywords = {}
    for mapping in (each.value for each in call.keywords if not each.arg):
        _collect(program, mapping, found, seen)
    return found


def _collect(program: Program, mapping: ast.expr, found: Keywords, seen: tuple[ast.AST, ...]) -> None:
    if mapping in seen:
        return None
    seen = (*seen, mapping)
    forwarded = (
        [each for each in reaching(mapping) if isinstance(each, ast.arg)] if isinstance(mapping, ast.Name) else []
    )
    function = parent(parent(forwarded[0]) or mapping) if forwarded else None
    if isinstance(function, FUNCTIONS) and function.args.kwarg in forwarded and isinstance(mapping, ast.Name):
        return _collect_forwarded(program, function, mapping, found, seen)
    for value in program.origins(mapping) - {Const(None)}:
        if not isinstance(value, Display) or isinstance(value.node, ast.DictComp):
            found.setdefault(None, []).append(mapping)
            continue
        for part in [value.node, *containers.changes(program.tracing_flow, value)]:
            _collect_part(program, part, found, seen)
    return None


def _collect_part(program: Program, part: ast.AST, found: Keywords, seen: tuple[ast.AST, ...]) -> None:
    keys: list[ast.expr | None] = [part.slice] if isinstance(part, ast.Subscript) else []
    merged: list[ast.expr] = []
    if isinstance(part, ast.Dict):
        keys, merged = (
            [key for key in part.keys if key],
            [v for k, v in zip(part.keys, part.values, strict=True) if not k],
        )
    elif isinstance(part, ast.Call) and last_name(part.func) == "setdefault":
        keys = [*part.args[:1]]
    elif isinstance(part, ast.Call):
        merged = [*part.args, *(each.value for each in part.keywords if not each.arg)]
        for given in (each for each in part.keywords if each.arg):
            found.setdefault(given.arg, []).append(given)
    for key in filter(None, keys):
        found.setdefault(string_of(key), []).append(key)
    for each in merged:
        _collect(program, each, found, seen)


def _collect_forwarded(
    program: Program,
    function: ast.FunctionDef | ast.AsyncFunctionDef,
    mapping: ast.Name,
    found: Keywords,
    seen: tuple[ast.AST, ...],
) -> None:
    """What callers pass for a function's own `**kwargs`, and what the function adds to them."""
    named, callers = {each.arg for each in parameters(function)}, program.invocations(function)
    for use in uses(mapping.id, mapping):
        holder = parent(use)
        change = (
            parent(holder) if isinstance(holder, ast.Attribute) and holder.attr in ("setdefault", "update") else holder
        )
        if (isinstance(change, ast.Subscript) and isinstance(change.ctx, ast.Store)) or (
            change is not holder and not call_taking(use)
        ):
            _collect_part(program, change or use, found, seen)
    for call, _ in callers:
        passed = {each.arg: [each] for each in call.keywords if each.arg} | unpacked_keywords(program, call, seen)
        for name, places in passed.items():
            if name not in named:
                found.setdefault(name, []).extend(places)
    if not callers:
        found.setdefault(None, []).append(mapping)


def _value_for(key: ast.AST) -> ast.expr | None:
    holder = parent(key)
    if isinstance(holder, ast.Dict) and key in holder.keys:
        return holder.values[holder.keys.index(key)]
    return key.value if isinstance(key, ast.keyword) else assigned_value(holder) if holder else None


def all_arguments(program: Program, call: ast.Call, name: str, method: str | None = None) -> list[tuple[str, ast.expr]]:
    """Like `bind`, with the values that its `**mappings` are seen to hold."""
    unpacked = (
        (parameter, _value_for(key)) for parameter, keys in unpacked_keywords(program, call).items() for key in keys
    )
    return [
        *bind(call, name, method).items(),
        *((parameter, value) for parameter, value in unpacked if parameter and value),
    ]
