"""The places where a test gives a stand-in an attribute of some name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    Class,
    Module,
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

from .evidence import NAMESPACE

RECORD_TYPES = ("namedtuple", "NamedTuple", "make_dataclass", "type")


def fields_named(program: Program, name: str) -> list[ast.Name]:
    names = (node for module in program.mentioning(name) for node in module.names.get(name, ()))
    return [node for node in names if not is_load(node) and isinstance(parent(statement_of(node)), ast.ClassDef)]


def given_to_doubles(program: Program, name: str) -> Iterator[ast.AST]:
    """Fields of a test's own classes, and the keywords and strings from which a mock or record is made."""
    tests = [module for module in program.mentioning(name) if module.is_test]
    fields = [field for field in fields_named(program, name) if module_of(field).is_test]
    yield from fields

    own_types = set[ast.AST](filter(None, (enclosing(field, ast.ClassDef) for field in fields)))
    for text in _lists_of_names(tests, name):
        holder = parent(text)
        display = holder if isinstance(holder, ast.Dict | ast.List | ast.Tuple) else text
        call = call_taking(display)
        if not call or text in getattr(display, "values", ()):
            continue
        if last_name(call.func) in RECORD_TYPES and display in call.args[1:]:
            own_types.add(call)
            yield text
        elif getattr(parent(display), "arg", "") in (None, "spec", "spec_set") and _makes_mock(program, call):
            yield text

    for module in tests:
        for given in module.keywords.get(name, ()):
            call = call_taking(given.value)
            if call and _makes_double(program, call, own_types):
                yield given


def _lists_of_names(tests: list[Module], name: str) -> Iterator[ast.Constant]:
    """The strings that are the name, or have it among others, as `namedtuple` and `configure_mock` take them."""
    for module in tests:
        for value, texts in module.strings.items():
            if name in value and re.fullmatch(rf"([\w.]+[., ] *)*{name}([., ] *\w+)*", value):
                yield from texts


def _makes_double(program: Program, call: ast.Call, own_types: set[ast.AST]) -> bool:
    for callee in program.values(call.func):
        made_by = callee.node if isinstance(callee, Class) else getattr(callee, "site", None)
        if made_by in own_types:
            return True
    is_namespace = any(getattr(value, "cls", "") == NAMESPACE for value in program.values(call))
    return is_namespace or _makes_mock(program, call)


def _makes_mock(program: Program, call: ast.Call) -> bool:
    return any(map(is_mock, program.values(call))) and not last_name(call.func).startswith("assert")
