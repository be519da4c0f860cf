"""The calls whose arguments reach the constructor of one of the SDK's classes."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    FUNCTIONS,
    Class,
    FunctionNode,
    Program,
    Symbol,
    Value,
    call_of,
    call_taking,
    enclosing,
    in_annotation,
    indirect_calls,
    informative,
    is_super,
    last_name,
    module_of,
    named_base,
    only_forwards,
    parent,
    positionals,
    remembered,
)

from .. import sdk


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


def is_upward(call: ast.Call) -> bool:
    """Whether it is a subclass's call of its base's constructor."""
    return last_name(call.func) == "__init__"
