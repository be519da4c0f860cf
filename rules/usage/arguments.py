"""Reading and reshaping the arguments of a call to the SDK."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import takewhile

from mcp_migrate.api import (
    FUNCTIONS,
    AddItem,
    Class,
    Const,
    Display,
    Edit,
    FunctionNode,
    Object,
    Program,
    Replace,
    Symbol,
    Value,
    assigned_value,
    call_of,
    call_taking,
    changes,
    copy,
    enclosing,
    function_of,
    in_annotation,
    indirect_calls,
    informative,
    is_none,
    is_super,
    last_name,
    module_of,
    named_base,
    only_forwards,
    parameters,
    parent,
    positionals,
    reaching,
    remembered,
    string_of,
    uses,
)

from .. import sdk

ENVIRONMENT_READS = ("os.environ.get", "os.getenv")
Keywords = dict[str | None, list[ast.AST]]
"""Where each keyword is given. The key None holds the mappings whose keys cannot be seen."""


def v1_positions(name: str, method: str | None = None) -> list[str]:
    signature = sdk.v1().signature(name, method)
    return list(signature["parameters"])[: signature["positional"]] if signature else []


@remembered
def constructor_calls(program: Program, cls: str) -> list[ast.Call]:
    """The calls whose arguments reach an SDK class's constructor: direct, through a subclass, or by `super()`."""
    handed_on = (call for _, call in indirect_constructions(program, cls))
    return list(dict.fromkeys([*program.calls_to(cls), *handed_on, *through_subclasses(program, cls)]))


@remembered
def indirect_constructions(program: Program, cls: str) -> list[tuple[ast.expr, ast.Call]]:
    """The calls of a parameter or table entry that holds the class, each with the expression that put it there."""
    found = []
    for use in filter(_is_handed_on, program.uses_of(cls)):
        for call in indirect_calls(program, use):
            if call in program.calls_to(cls):
                continue
            if all(_builds(program, callee, cls) for callee in informative(program.values(call.func))):
                found.append((use, call))
    return found


def _is_handed_on(node: ast.expr) -> bool:
    places = ast.arguments | ast.Dict | ast.List | ast.Tuple
    return bool(call_taking(node) or isinstance(parent(node), places)) and not in_annotation(node)


def _builds(program: Program, value: Value, cls: str) -> bool:
    if isinstance(value, Class):
        return _passes_through(program, program.lineage(value.node), cls)
    return isinstance(value, Symbol) and value.name == cls


def through_subclasses(program: Program, base: str, subclasses: list[ast.ClassDef] | None = None) -> list[ast.Call]:
    if subclasses is None:
        subclasses = program.subclasses(base)
    found = []
    for cls in subclasses:
        lineage = program.lineage(cls)
        if _passes_through(program, lineage, base):
            found += program.constructions(cls)
        for position, owner in enumerate(lineage[: lineage.index(base)], 1):
            for call in _calls_upward(owner):
                named = isinstance(call.func, ast.Attribute) and named_base(call) and program.above(call.func)
                if _passes_through(program, named or lineage[position:], base):
                    found.append(call)
    return list(dict.fromkeys(found))


def _calls_upward(cls: ast.AST | str | None) -> list[ast.Call]:
    """The calls of `super().__init__` in one of the project's classes."""
    if not isinstance(cls, ast.ClassDef):
        return []
    calls = (call_of(access) for access in module_of(cls).attributes.get("__init__", ()) if is_super(access.value))
    return [call for call in calls if call and enclosing(call, ast.ClassDef) is cls]


def _passes_through(program: Program, lineage: list[str | ast.ClassDef], base: str) -> bool:
    """Whether the arguments for the first of these classes reach the SDK's constructor as they are."""
    if base not in lineage:
        return False
    between = program.bindings_in(lineage[: lineage.index(base)], "__init__")
    return all(isinstance(method, FUNCTIONS) and _hands_up(method, base) for method in between)


def _hands_up(method: FunctionNode, base: str) -> bool:
    """Keywords of its own and a leading `name` do not matter."""
    if only_forwards(method):
        return True
    named = [parameter.arg for parameter in (*method.args.posonlyargs, *method.args.args)][1:]
    if not method.args.vararg or named not in ([], ["name"]):
        return False
    signature = sdk.v1().signature(base)
    if signature and any(parameter.arg in signature["parameters"] for parameter in method.args.kwonlyargs):
        return False
    received = [*named, f"*{method.args.vararg.arg}"]
    upward = _calls_upward(parent(method))
    return bool(upward) and all(list(map(ast.unparse, positionals(call))) == received for call in upward)


def beyond_the_name(call: ast.Call) -> ast.expr | None:
    """The second positional argument. A constructor's own `*args` is settled where it is called."""
    given = positionals(call)
    if len(given) < 2:
        return None
    if isinstance(given[1], ast.Starred) and last_name(given[0]) == "name":
        method = function_of(call)
        if method and method.name == "__init__" and method.args.vararg:
            return None
    return given[1]


def bind(call: ast.Call, name: str, method: str | None = None) -> dict[str, ast.expr]:
    """The arguments that are written out, by the name of v1's parameter."""
    written = takewhile(lambda given: not isinstance(given, ast.Starred), positionals(call))
    by_position = dict(zip(v1_positions(name, method), written, strict=False))
    return by_position | {given.arg: given.value for given in call.keywords if given.arg}


def add_keyword(call: ast.Call, code: str) -> AddItem:
    """Before any `**mapping`."""
    return AddItem(call, code, before=next((given for given in call.keywords if not given.arg), None))


def positionals_to_keywords(call: ast.Call, name: str, keep: int) -> list[Edit]:
    """Nothing if a `*args` hides which parameter an argument fills."""
    if any(isinstance(given, ast.Starred) for given in call.args):
        return []
    named = list(zip(v1_positions(name), positionals(call), strict=False))[keep:]
    return [Replace(value, f"{parameter}={copy(value)}") for parameter, value in named]


def may_be_none(program: Program, node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
        return may_be_none(program, node.values[-1])
    return any(value == Const(None) or _is_read_without_default(value) for value in program.origins(node))


def _is_read_without_default(value: Value) -> bool:
    if not isinstance(value, Object) or value.cls not in ENVIRONMENT_READS or not isinstance(value.site, ast.Call):
        return False
    read = value.site
    return not read.keywords and (len(read.args) < 2 or is_none(read.args[1]))


def unpacked_keywords(program: Program, call: ast.Call, seen: tuple[ast.AST, ...] = ()) -> Keywords:
    """The keywords that a call's `**mappings` can hold."""
    found: Keywords = {}
    for given in call.keywords:
        if not given.arg:
            _collect(program, given.value, found, seen)
    return found


def keys_of(program: Program, mapping: ast.expr) -> Keywords:
    """The keys that a dict is written with, or is given later."""
    found: Keywords = {}
    _collect(program, mapping, found, ())
    return found


def _collect(program: Program, mapping: ast.expr, found: Keywords, seen: tuple[ast.AST, ...]) -> None:
    if mapping in seen:
        return
    seen = (*seen, mapping)
    if isinstance(mapping, ast.Name) and (function := _owner_of_kwargs(mapping)):
        _collect_forwarded(program, function, mapping, found, seen)
        return
    for value in program.origins(mapping) - {Const(None)}:
        if not isinstance(value, Display) or isinstance(value.node, ast.DictComp):
            found.setdefault(None, []).append(mapping)
            continue
        for part in [value.node, *changes(program.tracing_flow, value)]:
            _collect_part(program, part, found, seen)


def _owner_of_kwargs(name: ast.Name) -> FunctionNode | None:
    """The function whose `**kwargs` this reads."""
    for binding in reaching(name):
        signature = parent(binding)
        if isinstance(signature, ast.arguments) and signature.kwarg is binding:
            function = parent(signature)
            return function if isinstance(function, FUNCTIONS) else None
    return None


def _collect_part(program: Program, part: ast.AST, found: Keywords, seen: tuple[ast.AST, ...]) -> None:
    keys: list[ast.expr] = []
    merged: list[ast.expr] = []
    if isinstance(part, ast.Subscript):
        keys = [part.slice]
    elif isinstance(part, ast.Dict):
        keys = [key for key in part.keys if key]
        merged = [value for key, value in zip(part.keys, part.values, strict=True) if not key]
    elif isinstance(part, ast.Call) and last_name(part.func) == "setdefault":
        keys = part.args[:1]
    elif isinstance(part, ast.Call):
        merged = list(part.args)
        for given in part.keywords:
            if given.arg:
                found.setdefault(given.arg, []).append(given)
            else:
                merged.append(given.value)
    for key in keys:
        found.setdefault(string_of(key), []).append(key)
    for mapping in merged:
        _collect(program, mapping, found, seen)


def _collect_forwarded(
    program: Program, function: FunctionNode, mapping: ast.Name, found: Keywords, seen: tuple[ast.AST, ...]
) -> None:
    """What callers pass for a function's own `**kwargs`, and what the function adds to them."""
    for use in uses(mapping.id, mapping):
        holder = parent(use)
        if isinstance(holder, ast.Subscript) and isinstance(holder.ctx, ast.Store):
            _collect_part(program, holder, found, seen)
        elif isinstance(holder, ast.Attribute) and holder.attr in ("setdefault", "update"):
            _collect_part(program, parent(holder) or holder, found, seen)
    named = {parameter.arg for parameter in parameters(function)}
    callers = program.invocations(function)
    for call, _ in callers:
        written: Keywords = {given.arg: [given] for given in call.keywords if given.arg}
        for name, places in (written | unpacked_keywords(program, call, seen)).items():
            if name not in named:
                found.setdefault(name, []).extend(places)
    if not callers:
        found.setdefault(None, []).append(mapping)


def value_for(key: ast.AST) -> ast.expr | None:
    holder = parent(key)
    if isinstance(holder, ast.Dict) and key in holder.keys:
        return holder.values[holder.keys.index(key)]
    if isinstance(key, ast.keyword):
        return key.value
    return assigned_value(holder) if holder else None


def all_arguments(program: Program, call: ast.Call, name: str, method: str | None = None) -> list[tuple[str, ast.expr]]:
    """Like `bind`, with the values that its `*sequence` and `**mappings` are seen to hold."""
    found = list(bind(call, name, method).items())
    for spread in _spread(program, positionals(call)):
        pairs = zip(v1_positions(name, method), spread, strict=False)
        found += [(parameter, value) for parameter, value in pairs if value not in call.args]
    for parameter, keys in unpacked_keywords(program, call).items():
        if parameter:
            found += [(parameter, value) for value in map(value_for, keys) if value]
    return found


def _spread(program: Program, given: list[ast.expr]) -> Iterator[list[ast.expr]]:
    """The lists of arguments that one which ends in `*rest` can stand for."""
    if not given or not isinstance(last := given[-1], ast.Starred):
        return
    for value in program.origins(last.value):
        if isinstance(value, Display) and isinstance(value.node, ast.Tuple | ast.List):
            yield [*given[:-1], *value.node.elts]
    function = function_of(last)
    if function and function.args.vararg in program.definitions(last.value):
        yield from ([*given[:-1], *caller.extra(function)] for caller in program.invocations(function))
