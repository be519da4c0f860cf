"""The high-level servers that a project builds."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from mcp_migrate.api import (
    FUNCTIONS,
    Object,
    Program,
    assigned_value,
    is_super,
    is_within,
    module_of,
    remembered,
    variables,
)

from .. import sdk
from .arguments import indirect_constructions, through_subclasses


@dataclass(eq=False)
class Server:
    """One call of the SDK's class, or one of the project's direct subclasses with all its descendants."""

    site: ast.Call | ast.ClassDef
    base: ast.expr
    """The expression that names the SDK's class."""
    constructions: list[ast.Call] = field(default_factory=list)
    """The calls whose arguments reach the SDK's constructor."""
    classes: list[ast.ClassDef] = field(default_factory=list)
    presets: list[ast.keyword] = field(default_factory=list)
    """The keywords of a `partial` that stands for the class."""

    def overrides(self, name: str) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
        members = (each for cls in self.classes for each in variables(module_of(cls), name).get(cls, ()))
        return [each for each in members if isinstance(each, FUNCTIONS)]


@remembered
def servers(program: Program) -> list[Server]:
    found = [_built_by(program, call) for call in program.calls_to(sdk.SERVER)]
    found += [Server(call, base, [call]) for base, call in indirect_constructions(program, sdk.SERVER)]
    for cls in program.subclasses(sdk.SERVER):
        if base := next((each for each in cls.bases if sdk.SERVER in program.symbols(each)), None):
            server = Server(cls, base, classes=[cls, *program.subclasses(cls)])
            server.constructions = through_subclasses(program, sdk.SERVER, server.classes)
            found.append(server)
    return found


def _built_by(program: Program, call: ast.Call) -> Server:
    for value in map(assigned_value, program.definitions(call.func)):
        if isinstance(value, ast.Call) and "functools.partial" in program.symbols(value.func):
            return Server(call, value.args[0], [call], presets=value.keywords)
    return Server(call, call.func, [call])


def servers_of(program: Program, receiver: ast.expr) -> list[Server]:
    """The servers that the expression can be. If only its type is known, every server that it could be."""
    if is_super(receiver):
        return [server for server in servers(program) if is_within(receiver, server.classes)]
    made = (part for each in program.origins(receiver) if isinstance(each, Object) for part in (each.site, each.cls))
    numbers = {number for each in made for number in _numbers(program).get(each, ())}
    return [servers(program)[each] for each in sorted(numbers)] or _untraced(program, module_of(receiver).is_test)


@remembered
def _numbers(program: Program) -> dict[object, list[int]]:
    """The places in `servers` of those that each call or class makes."""
    found: dict[object, list[int]] = {}
    for number, server in enumerate(servers(program)):
        for maker in {server.site, *server.classes}:
            found.setdefault(maker, []).append(number)
    return found


@remembered
def _untraced(program: Program, in_test: bool) -> list[Server]:
    return [each for each in servers(program) if in_test or not module_of(each.site).is_test]


def constructions(program: Program) -> list[ast.Call]:
    return [call for server in servers(program) for call in server.constructions]
