"""Reading and reshaping the arguments of a call to the SDK."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import takewhile

from mcp_migrate.api import (
    FUNCTIONS,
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
    given = (each for each in program.uses_of(cls) if _is_handed_on(each))
    found = ((each, call) for each in given for call in indirect_calls(program, each))
    return [
        (each, call)
        for each, call in found
        if call not in program.calls_to(cls)
        and all(_builds(program, v, cls) for v in informative(program.values(call.func)))
    ]


def _is_handed_on(node: ast.expr) -> bool:
    places = ast.arguments | ast.Dict | ast.List | ast.Tuple
    return bool(call_taking(node) or isinstance(parent(node), places)) and not in_annotation(node)


def _builds(program: Program, value: Value, cls: str) -> bool:
    if isinstance(value, Class):
        return _passes_through(program, program.lineage(value.node), cls)
    return isinstance(value, Symbol) and value.name == cls


def through_subclasses(program: Program, base: str, subclasses: list[ast.ClassDef] | None = None) -> list[ast.Call]:
    found = []
    for cls in program.subclasses(base) if subclasses is None else subclasses:
        lineage = program.lineage(cls)
        if _passes_through(program, lineage, base):
            found += program.constructions(cls)
        for position, owner in enumerate(lineage[: lineage.index(base)], 1):
            for call in _calls_upward(owner) if isinstance(owner, ast.ClassDef) else ():
                named = isinstance(call.func, ast.Attribute) and named_base(call) and program.above(call.func)
                found += [call] * _passes_through(program, named or lineage[position:], base)
    return list(dict.fromkeys(found))


def _calls_upward(cls: ast.ClassDef) -> list[ast.Call]:
    accesses = (each for each in module_of(cls).attributes.get("__init__", ()) if is_super(each.value))
    return [call for each in accesses if (call := call_of(each)) and enclosing(call, ast.ClassDef) is cls]


def _passes_through(program: Program, lineage: list[str | ast.ClassDef], base: str) -> bool:
    """Whether the arguments for the first of these classes reach the SDK's constructor as they are."""
    between = program.bindings_in(lineage[: lineage.index(base)], "__init__") if base in lineage else [None]
    return all(isinstance(each, FUNCTIONS) and _hands_up(each, base) for each in between)


def _hands_up(method: FunctionNode, base: str) -> bool:
    """Keywords of its own and a leading `name` do not matter."""
    signature = sdk.v1().signature(base)
    takes_ours = any(each.arg in signature["parameters"] for each in method.args.kwonlyargs) if signature else False
    named = [each.arg for each in (*method.args.posonlyargs, *method.args.args)][1:]
    if not (rest := method.args.vararg):
        return only_forwards(method)
    owner, own = parent(method), [*named, f"*{rest.arg}"]
    upward = _calls_upward(owner) if isinstance(owner, ast.ClassDef) else []
    in_order = all([*map(ast.unparse, positionals(each))] == own for each in upward)
    return only_forwards(method) or (bool(upward) and in_order and not takes_ours and named in ([], ["name"]))


def beyond_the_name(call: ast.Call) -> ast.expr | None:
    """The second positional argument. A constructor's own `*args` is settled where it is called."""
    second, method = next(iter(positionals(call)[1:]), None), function_of(call)
    is_passed_up = isinstance(second, ast.Starred) and method and method.name == "__init__" and method.args.vararg
    return None if is_passed_up and last_name(positionals(call)[0]) == "name" else second


def bind(call: ast.Call, name: str, method: str | None = None) -> dict[str, ast.expr]:
    """The arguments that are written out, by the name of v1's parameter."""
    written = takewhile(lambda each: not isinstance(each, ast.Starred), positionals(call))
    return dict(zip(v1_positions(name, method), written, strict=False)) | {
        k.arg: k.value for k in call.keywords if k.arg
    }


def positionals_to_keywords(call: ast.Call, name: str, keep: int) -> list[Edit]:
    """Nothing if a `*args` hides which parameter an argument fills."""
    if any(isinstance(each, ast.Starred) for each in call.args):
        return []
    named = list(zip(v1_positions(name), positionals(call), strict=False))[keep:]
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


def keys_of(program: Program, mapping: ast.expr) -> Keywords:
    """The keys that a dict is written with, or is given later."""
    found: Keywords = {}
    _collect(program, mapping, found, ())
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
        for part in [value.node, *changes(program.tracing_flow, value)]:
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


def value_for(key: ast.AST) -> ast.expr | None:
    holder = parent(key)
    if isinstance(holder, ast.Dict) and key in holder.keys:
        return holder.values[holder.keys.index(key)]
    return key.value if isinstance(key, ast.keyword) else assigned_value(holder) if holder else None


def all_arguments(program: Program, call: ast.Call, name: str, method: str | None = None) -> list[tuple[str, ast.expr]]:
    """Like `bind`, with the values that its `*sequence` and `**mappings` are seen to hold."""
    names = v1_positions(name, method)
    unpacked = (
        (parameter, value_for(key)) for parameter, keys in unpacked_keywords(program, call).items() for key in keys
    )
    return [
        *bind(call, name, method).items(),
        *(
            each
            for given in _spread(program, positionals(call))
            for each in zip(names, given, strict=False)
            if each[1] not in call.args
        ),
        *((parameter, value) for parameter, value in unpacked if parameter and value),
    ]


def _spread(program: Program, given: list[ast.expr]) -> Iterator[list[ast.expr]]:
    """The lists of arguments that one which ends in `*rest` can stand for."""
    if not given or not isinstance(last := given[-1], ast.Starred):
        return
    for value in program.origins(last.value):
        if isinstance(value, Display) and isinstance(value.node, ast.Tuple | ast.List):
            yield [*given[:-1], *value.node.elts]
    function = function_of(last)
    if function and function.args.vararg in program.definitions(last.value):
        yield from ([*given[:-1], *each.extra(function)] for each in program.invocations(function))
