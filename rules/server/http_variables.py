"""A plain variable for a setting whose value cannot be written where it is needed.

It is a local, an attribute of the project's own class, or a global: the first that every place can reach.
"""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    InsertBefore,
    Program,
    Replace,
    assigned_targets,
    assigned_value,
    copy,
    enclosing,
    fresh_name,
    function_of,
    is_plain,
    is_super,
    is_within,
    last_name,
    reaching,
    starts_at,
    statement_of,
)

from ..usage.constructors import is_upward
from ..usage.http_transports import is_settled
from .http_carrying import carried
from .http_globals import global_for
from .http_needs import Need, Place, Variable, assignments, declared, free_name, is_one_at_a_time
from .http_sources import NotMovable, Source, Sources
from .http_writes import is_one_object


def variable_for(program: Program, need: Need) -> Variable:
    for kind in (_local, _attribute, global_for):
        variable = kind(program, need)
        if variable and all(map(variable.spelt_at, need.places)):
            return variable
    raise NotMovable(f"no variable can take `{need.name}` from where it is set to where it is needed")


def _local(program: Program, need: Need) -> Variable | None:
    nodes = [place.node for place in need.places] or list(need.sources)
    function = function_of(nodes[0])
    if not function or any(function_of(write) is not function for write in need.writes):
        return None
    name = free_name(need.name, [function])
    if all(function_of(call) is function for call in need.sources):
        if not is_one_at_a_time(list(need.sources)):
            return None
        edits = assignments(name, need)
    else:
        if not need.writes or not all(function_of(node) is function for node in nodes):
            return None
        if not is_one_object([place.server for place in need.places]):
            return None
        first = min(need.places, key=lambda place: starts_at(place.node))
        start = next(statement for statement in function.body if is_within(first.node, statement))
        initial = initial_at(program, need.sources, Place(start, first.server))
        if not initial:
            return None
        edits = [InsertBefore(start, f"{declared(name, need.name, initial)} = {initial}")]
    return Variable(edits, lambda place: name if is_within(place.node, function) else None)


def initial_at(program: Program, sources: Sources, place: Place) -> str | None:
    """The value that the constructor was given, if it is the same for each of them and can be written there."""
    found = set()
    for source in sources.values():
        if source.is_local:
            return None
        code = carried(program, source.node, place.node, place.server) if source.node else source.template
        if not code:
            return None
        is_literal = isinstance(source.node, ast.Constant)
        found.add(source.spelt(ast.unparse(source.node)) if source.node and is_literal else source.spelt(code))
        result = source.spelt(code)
    return result if len(found) == 1 else None


def _attribute(program: Program, need: Need) -> Variable | None:
    """Of the project's subclass, or of the object that holds the server."""
    holders = {_held_as(call) for call in need.sources}
    classes = {enclosing(call, ast.ClassDef) for call in need.sources}
    held_as, cls = holders.pop(), classes.pop()
    if holders or classes or held_as is None or not cls or not _takes_attributes(program, cls):
        return None
    family = [cls, *program.subclasses(cls), *(base for base in program.lineage(cls) if isinstance(base, ast.ClassDef))]
    name = need.name if not _has_member(program, family, need.name) else f"http_{need.name}"
    if (
        name != need.name
        and not need.writes
        and all(_is_stored(program, need.name, *item) for item in need.sources.items())
    ):
        name, edits = need.name, []
    elif _has_member(program, family, name):
        return None
    else:
        edits = assignments(f"self.{name}", need)

    def spelt_at(place: Place) -> str | None:
        owner = place.server
        if held_as:
            owner = owner.value if isinstance(owner, ast.Attribute) and owner.attr == held_as else None
        if owner and is_super(owner):
            return f"self.{name}"
        if owner and not held_as and isinstance(owner, ast.Call):
            return f"{receiver_name(owner)}.{name}" if isinstance(statement_of(owner), ast.Expr) else None
        return f"{ast.unparse(owner)}.{name}" if owner and is_plain(owner) else None

    if not held_as:
        for place in need.places:
            if isinstance(place.server, ast.Call) and not is_super(place.server):
                named = receiver_name(place.server)
                edits += [
                    InsertBefore(
                        statement_of(place.server), f"{named} = {copy(place.server.func)}{_arguments(place.server)}"
                    ),
                    Replace(place.server, named),
                ]
    return Variable(edits, spelt_at)


def _arguments(call: ast.Call) -> str:
    return "(" + ", ".join(map(copy, [*call.args, *call.keywords])) + ")"


def receiver_name(construction: ast.Call) -> str:
    return fresh_name("server", construction)


def _held_as(call: ast.Call) -> str | None:
    """The attribute of `self` that gets the server. It is empty if `self` is the server."""
    if is_upward(call):
        return ""
    for target in assigned_targets(call):
        if isinstance(target, ast.Attribute) and last_name(target.value) == "self":
            return target.attr
    return None


def _takes_attributes(program: Program, cls: ast.ClassDef) -> bool:
    lineage = program.lineage(cls)
    if program.defines(lineage, "__slots__"):
        return False
    if any("slots" in ast.unparse(decorator) for decorator in cls.decorator_list):
        return False
    return not any(isinstance(base, str) and base.startswith("pydantic") for base in lineage)


def _has_member(program: Program, family: list[ast.ClassDef], name: str) -> bool:
    own = [access for access in program.attributes(name) if last_name(access.value) == "self"]
    return program.defines(family, name) or any(is_within(access, family) for access in own)


def _is_stored(program: Program, name: str, call: ast.Call, source: Source) -> bool:
    """Whether the method already keeps this value for good, as in `self.port = port`."""
    if source.template != "{}" or not isinstance(source.node, ast.Name) or not is_settled(program, name):
        return False
    stores = [
        store for store in program.stores(name) if enclosing(store, ast.ClassDef) is enclosing(call, ast.ClassDef)
    ]
    method = function_of(call)
    if len(stores) != 1 or not method or statement_of(stores[0]) not in method.body:
        return False
    stored = assigned_value(stores[0])
    return (
        isinstance(stored, ast.Name)
        and last_name(stores[0].value) == "self"
        and reaching(stored) == reaching(source.node)
    )
