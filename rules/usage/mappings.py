"""The keys that a dict or a `**mapping` is seen to hold."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    FUNCTIONS,
    NONE,
    Display,
    FunctionNode,
    Program,
    assigned_value,
    changes,
    last_name,
    ordered,
    parameters,
    parent,
    reaching,
    string_of,
    uses,
)

Keywords = dict[str | None, list[ast.AST]]
"""Where each keyword is given. The key None holds the mappings whose keys cannot be seen."""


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
    for value in ordered(program.origins(mapping) - NONE):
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
