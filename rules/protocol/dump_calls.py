"""The places where a model is dumped."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.api import (
    Program,
    TextSearch,
    Values,
    call_of,
    call_taking,
    keyword,
    last_name,
    named_on,
    nested,
    onward,
    remembered,
)

from ..usage.arguments import unpacked_keywords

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
    taken: list[tuple[ast.expr, ast.expr]] = [(access, access.value) for access in program.attributes(method)]
    for text in program.strings(method) if method.startswith("model_") else ():
        lookup, owner = call_taking(text), named_on(text)
        if lookup and owner and last_name(lookup.func) == "getattr":
            taken.append((lookup, owner))
    for bound, owner in taken:
        uses = onward(program, bound) if method.startswith("model_") and not call_of(bound) else [bound]
        yield from (Dump(call, owner, method) for call in filter(None, map(call_of, uses)))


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


def raw_dumps(program: Program) -> Iterator[tuple[ast.expr, ast.expr]]:
    """`model.__dict__`, `vars(model)` and `dict(model)`."""
    yield from ((access, access.value) for access in program.attributes("__dict__"))
    if not program.mentioning("ClientSession"):
        return
    for function in ("vars", "dict"):
        for module in program.searched_for(function, _is_called_on_a_value):
            for call in filter(None, map(call_of, module.names.get(function, ()))):
                if call.args and program.symbols(call.func) == {f"builtins.{function}"}:
                    yield call, call.args[0]


def _is_called_on_a_value(search: TextSearch, function: str) -> bool:
    return bool(re.search(rf"{function}\((?<![\w.]{function}\()\s*\w+\b(?!\s*=)", search.text))
