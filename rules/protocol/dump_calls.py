"""The places where a model is dumped."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.api import (
    Function,
    Program,
    TextSearch,
    Values,
    assigned_value,
    call_of,
    call_taking,
    is_none,
    iterated,
    keyword,
    last_name,
    module_of,
    named_on,
    nested,
    onward,
    parameters,
    parent,
    reaching,
    remembered,
)

from ..usage.client_code import client_modules
from ..usage.evidence import computed_lookups, is_foreign
from ..usage.mappings import unpacked_keywords

DUMPS = ("model_dump", "model_dump_json", "dict", "json")
ADAPTER_DUMPS = ("dump_python", "dump_json")


class Dump(NamedTuple):
    call: ast.Call
    model: ast.expr
    method: str


@remembered
def all_dumps(program: Program) -> list[Dump]:
    found = [dump for method in DUMPS for dump in _calls_of(program, method)]
    for method in ADAPTER_DUMPS:
        found += [Dump(call, call.args[0], method) for call, _, _ in _calls_of(program, method) if call.args]
    return [dump for dump in found if "by_alias" not in unpacked_keywords(program, dump.call)]


def _calls_of(program: Program, method: str) -> Iterator[Dump]:
    """A generic serialiser first takes the method, perhaps with `getattr`, and calls it later."""
    is_own_name = method.startswith("model_")
    taken: list[tuple[ast.expr, ast.expr]] = [(access, access.value) for access in program.attributes(method)]
    if is_own_name:
        taken += [(lookup, lookup.args[0]) for lookup in _lookups_of(program, method)]
    for bound, owner in taken:
        uses = onward(program, bound) if is_own_name and not call_of(bound) else [bound]
        for call in filter(None, map(call_of, uses)):
            is_unbound = is_own_name and call.args and program.symbols(owner)
            yield Dump(call, call.args[0] if is_unbound else owner, method)


def _lookups_of(program: Program, method: str) -> Iterator[ast.Call]:
    texts = program.strings(method)
    for call in filter(None, map(call_taking, filter(named_on, texts))):
        if last_name(call.func) == "getattr":
            yield call
    listing = {module_of(text) for text in texts if not named_on(text)}
    if not listing:
        return
    for call in computed_lookups(program, "getattr"):
        if module_of(call) in listing and method in program.seen_constants(call.args[1]):
            yield call


def takes_pydantics_keywords(program: Program, dump: Dump) -> bool:
    """False if the same call is seen to run some other method, such as a `to_dict`."""
    for callee in program.values(dump.call.func):
        if not isinstance(callee, Function) or module_of(callee.node).is_test:
            continue
        if not callee.node.args.kwarg and "by_alias" not in [given.arg for given in parameters(callee.node)]:
            return False
    if not dump.method.startswith("model_") and dump.method in DUMPS and is_foreign(program, dump.model):
        return False
    if not isinstance(dump.call.func, ast.Name):
        return True
    values = filter(None, map(assigned_value, reaching(dump.call.func)))
    return all(name in DUMPS for value in values for name in _methods_named(program, value))


def _methods_named(program: Program, value: ast.expr) -> set[object]:
    if isinstance(value, ast.BoolOp):
        return {name for part in value.values for name in _methods_named(program, part)}
    if isinstance(value, ast.IfExp):
        return _methods_named(program, value.body) | _methods_named(program, value.orelse)
    if isinstance(value, ast.Call) and last_name(value.func) == "getattr" and len(value.args) > 1:
        return program.constants(value.args[1]) or {None}
    return set() if is_none(value) else {last_name(value)}


def plain_dumps(program: Program) -> Iterator[Dump]:
    for dump in all_dumps(program):
        given = keyword(dump.call, "by_alias")
        if not given or program.constants(given.value) == {False}:
            yield dump


def dumped(program: Program, dump: Dump) -> Values:
    """A `TypeAdapter` also dumps containers, and says of which type."""
    values = program.values(dump.model)
    if dump.method in ADAPTER_DUMPS and isinstance(dump.call.func, ast.Attribute):
        return nested(program.flow, values | program.values(dump.call.func.value))
    return values


def raw_dumps(program: Program) -> Iterator[tuple[ast.expr, Values]]:
    """The places that take a model's fields under their Python names, each with the models that may be meant."""
    yield from ((node, program.values(model)) for node, model in _opened_models(program))
    if not client_modules(program):
        return
    for module in program.searched_for("vars", lambda search, _: search.has_keyword("default")):
        for function in module.names.get("vars", ()):
            call = call_taking(function)
            if call and call.args and getattr(parent(function), "arg", "") == "default":
                yield function, nested(program.flow, program.values(call.args[0]))
    for method in program.attributes("model_dump"):
        call = call_taking(method)
        if call and last_name(call.func) == "map" and len(call.args) == 2:
            yield method, iterated(program.flow, program.values(call.args[1]))


def _opened_models(program: Program) -> Iterator[tuple[ast.expr, ast.expr]]:
    """`model.__dict__`, `vars(model)`, `dict(model)`, and a loop over it or over its `model_fields`."""
    for table in program.attributes("model_fields"):
        if isinstance(parent(table), ast.For | ast.comprehension):
            owner = table.value
            if isinstance(owner, ast.Call) and last_name(owner.func) == "type" and owner.args:
                owner = owner.args[0]
            yield table, owner
    yield from ((access, access.value) for access in program.attributes("__dict__"))
    if not client_modules(program):
        return
    for module in client_modules(program):
        loops: list[ast.For | ast.comprehension] = [*module.nodes(ast.For), *module.nodes(ast.comprehension)]
        for loop in loops:
            if isinstance(loop.target, ast.Tuple) and isinstance(loop.iter, ast.Name | ast.Attribute):
                yield loop.iter, loop.iter
    for function in ("vars", "dict"):
        for module in program.searched_for(function, _is_called_on_a_value):
            for call in filter(None, map(call_of, module.names.get(function, ()))):
                if call.args and program.symbols(call.func) == {f"builtins.{function}"}:
                    yield call, call.args[0]


def _is_called_on_a_value(search: TextSearch, function: str) -> bool:
    return bool(re.search(rf"{function}\((?<![\w.]{function}\()\s*\w+\b(?!\s*=)", search.text))
