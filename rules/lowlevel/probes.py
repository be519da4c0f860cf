"""Code that asks whether the decorators exist, and tests that put their own in their place."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    History,
    Module,
    Object,
    Package,
    Program,
    Rename,
    Value,
    call_of,
    enclosing,
    gives_up,
    is_mock,
    is_within,
    module_of,
    parameters,
    parent,
    rule,
    statement_of,
    takes_self,
)

from .. import sdk
from ..usage.evidence import is_double, is_from_v1
from ..usage.registrations import decorator_uses, is_probe, registrations
from ..usage.subclassing import patches_of
from .construction import IMPORT


@rule(
    "decorator-probe",
    before=IMPORT + 'assert hasattr(Server, "list_tools")',
    after='assert hasattr(Server, "add_request_handler")',
    on_both="lowlevel",
)
def decorator_probe(program: Program) -> Iterator[Finding]:
    """`hasattr(Server, "list_tools")` is false on v2, so a check for the right SDK now refuses it.

    A probe that chooses between code for v1 and code for v2 is left alone.
    """
    for kind, access in decorator_uses(program):
        if not is_probe(access):
            continue
        if not _is_demand(access.node) and not is_from_v1(program, access.node):
            continue
        message = f"The low-level server has no `{kind}` on v2, so this is always false."
        edits = [Rename(access.node, kind, "add_request_handler")] if isinstance(access.node, ast.Constant) else []
        yield Finding(access.node, message, "Look for `add_request_handler`, or remove the check.", edits)


def _is_demand(name: ast.expr) -> bool:
    """Whether the program stops if the probe fails."""
    statement, test = statement_of(name), parent(parent(name) or name)
    if isinstance(statement, ast.Assert):
        return not isinstance(test, ast.UnaryOp)
    if not isinstance(statement, ast.If) or not isinstance(test, ast.UnaryOp):
        return False
    return gives_up(statement.body[-1])


@rule(
    "decorator-doubles",
    before=IMPORT + 'def build():\n    server = Server("tides", version="1")\n    server.list_prompts()(prompts)\n\n'
    "# test_server.py\nfrom unittest.mock import patch\n\nfrom server import build\n\n"
    'def test_build():\n    with patch("server.Server") as double:\n        build()\n'
    "    double.return_value.list_prompts.assert_called_once()",
    after="async with Client(build()) as client:\n    await client.list_prompts()",
    history=History.FROM_V1,
    on_both="moot",
)
def decorator_doubles(program: Program) -> Iterator[Finding]:
    """A test that replaces the low-level server to catch what its decorators get now catches nothing.

    Handlers go to `add_request_handler`. Test them through `Client(server)`, which needs no transport.
    """
    kinds = sorted({registration.kind for registration in registrations(program)})
    if not kinds:
        return
    patches = _stand_ins(program)
    for test in dict.fromkeys(map(module_of, patches)):
        for kind in kinds:
            for place in _doubles(program, test, kind, patches):
                message = f"This stands in for the decorator `{kind}`, which the server no longer calls on v2."
                yield Finding(place, message, "Test the handler through `Client(server)`.")


def _stand_ins(program: Program) -> list[ast.AST]:
    """Where tests patch the server's class, or make something that they pass for a server."""
    found: list[ast.AST] = []
    for call in program.calls_to(sdk.LOWLEVEL):
        found += patches_of(program, call.func)
    for registration in registrations(program):
        for given in _arguments_for(program, registration.access.receiver):
            if module_of(given).is_test and any(_is_no_server(program, value) for value in program.values(given)):
                found.append(given)
    return found


def _arguments_for(program: Program, server: ast.expr) -> Iterator[ast.expr]:
    """What callers pass, if the server is a parameter."""
    for parameter in program.definitions(server):
        function = enclosing(parameter, ast.FunctionDef) or enclosing(parameter, ast.AsyncFunctionDef)
        if function and isinstance(parameter, ast.arg) and parameter in parameters(function):
            given = [call.argument_for(function, parameter) for call in program.invocations(function)]
            yield from (argument for argument in given if isinstance(argument, ast.expr))


def _is_no_server(program: Program, value: Value) -> bool:
    return is_mock(value) or (is_double(value) and not program.is_a(value, sdk.LOWLEVEL))


def _doubles(program: Program, test: Module, kind: str, patches: list[ast.AST]) -> Iterator[ast.AST]:
    for method in test.definitions.get(kind, ()):
        if isinstance(method, ast.FunctionDef) and takes_self(method) and len(parameters(method)) <= 2:
            yield method
    patching = [statement for statement in test.tree.body if any(is_within(text, statement) for text in patches)]
    for access in test.attributes.get(kind, ()):
        if is_within(access, patching) and not call_of(access) and not _is_something_else(program, access.value):
            yield access
    for given in test.nodes(ast.keyword):
        if given.arg == kind and is_within(given, patching):
            yield given


def _is_something_else(program: Program, receiver: ast.expr) -> bool:
    """A client, or a module or object of the project, may have a member of a decorator's name."""
    if program.is_instance(receiver, sdk.CLIENT_SESSION) or re.search("session|client", ast.unparse(receiver).lower()):
        return True
    for value in program.values(receiver):
        if isinstance(value, Package):
            return True
        if isinstance(value, Object) and isinstance(value.cls, ast.ClassDef) and not is_double(value):
            return True
    return False
