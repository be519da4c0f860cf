"""The places where a test gives a stand-in an attribute of some name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    Class,
    Program,
    call_taking,
    enclosing,
    is_load,
    is_mock,
    last_name,
    module_of,
    parent,
    statement_of,
)

RECORD_TYPES = ("namedtuple", "NamedTuple", "make_dataclass", "type")


def fields_named(program: Program, name: str) -> list[ast.Name]:
    stores = (each for module in program.mentioning(name) for each in module.names.get(name, ()) if not is_load(each))
    return [each for each in stores if isinstance(parent(statement_of(each)), ast.ClassDef)]


def given_to_doubles(program: Program, name: str) -> Iterator[ast.AST]:
    """Fields of a test's own classes, and the keywords and strings from which a mock or record is made."""
    tests = [module for module in program.mentioning(name) if module.is_test]
    fields = [each for each in fields_named(program, name) if module_of(each).is_test]
    holders = {Class(cls) for each in fields if (cls := enclosing(each, ast.ClassDef))}
    yield from fields
    word = re.compile(rf"([\w.]+[., ] *)*{name}([., ] *\w+)*")
    texts = [each for module in tests for text in module.strings if name in text for each in module.strings[text]]
    record_types = set[ast.AST]()
    for text in (each for each in texts if word.fullmatch(str(each.value))):
        display = holder if isinstance(holder := parent(text), ast.Dict | ast.List | ast.Tuple) else text
        call = call_taking(display) if text not in getattr(display, "values", ()) else None
        if call and last_name(call.func) in RECORD_TYPES and display in call.args[1:]:
            record_types.add(call)
            yield text
        elif call and getattr(parent(display), "arg", "") in (None, "spec", "spec_set") and _makes_mock(program, call):
            yield text
    for given in (each for module in tests for each in module.nodes(ast.keyword) if each.arg == name):
        if not (call := call_taking(given.value)):
            continue
        callees = program.values(call.func)
        is_namespace = any(getattr(each, "cls", "") == "types.SimpleNamespace" for each in program.values(call))
        is_record = any(getattr(each, "site", None) in record_types for each in callees)
        if is_namespace or is_record or holders & callees or _makes_mock(program, call):
            yield given


def _makes_mock(program: Program, call: ast.Call) -> bool:
    return any(map(is_mock, program.values(call))) and not last_name(call.func).startswith("assert")
