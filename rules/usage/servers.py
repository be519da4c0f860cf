"""The high-level servers that a project builds."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from mcp_migrate.api import (
    FUNCTIONS,
    Module,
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
from .constructors import indirect_constructions, through_subclasses
from .loading import loads_by_name, stands_alone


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
        members = (member for cls in self.classes for member in variables(module_of(cls), name).get(cls, ()))
        return [member for member in members if isinstance(member, FUNCTIONS)]


@remembered
def servers(program: Program) -> list[Server]:
    found = [_built_by(program, call) for call in program.calls_to(sdk.SERVER)]
    found += [Server(call, base, [call]) for base, call in indirect_constructions(program, sdk.SERVER)]
    for cls in program.subclasses(sdk.SERVER):
        bases = [base for base in cls.bases if sdk.SERVER in program.symbols(base)]
        if bases:
            server = Server(cls, bases[0], classes=[cls, *program.subclasses(cls)])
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
    numbers: set[int] = set()
    for value in program.origins(receiver):
        if isinstance(value, Object):
            numbers.update(_numbers(program).get(value.site, ()), _numbers(program).get(value.cls, ()))
    if not numbers:
        return _untraced(program, module_of(receiver))
    return [servers(program)[number] for number in sorted(numbers)]


@remembered
def _numbers(program: Program) -> dict[object, list[int]]:
    """The places in `servers` of those that each call or class makes."""
    found: dict[object, list[int]] = {}
    for number, server in enumerate(servers(program)):
        for maker in {server.site, *server.classes}:
            found.setdefault(maker, []).append(number)
    return found


@remembered
def _untraced(program: Program, user: Module) -> list[Server]:
    found = [server for server in servers(program) if user.is_test or not module_of(server.site).is_test]
    return found if loads_by_name(user) else within_reach(program, found, user)


def within_reach(program: Program, candidates: list[Server], user: Module) -> list[Server]:
    """Less the servers of other scripts that stand alone, unless that leaves none."""
    if len(candidates) < 2:
        return candidates
    sites = {server: module_of(server.site) for server in candidates}
    return [server for server, site in sites.items() if site is user or not stands_alone(program, site)] or candidates


def constructions(program: Program) -> list[ast.Call]:
    return [call for server in servers(program) for call in server.constructions]


def instantiations(program: Program, cls: str) -> list[ast.Call]:
    """The calls of the class and of its subclasses, whatever those do with the arguments."""
    of_subclasses = [call for subclass in program.subclasses(cls) for call in program.constructions(subclass)]
    return [*program.calls_to(cls), *of_subclasses]
