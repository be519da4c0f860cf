"""A plain variable for a setting whose value cannot be written where it is needed.

It is a local, an attribute of the project's own class, or a global: the first that every place can reach.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from itertools import combinations, count
from typing import NamedTuple

from mcp_migrate.api import (
    FUNCTIONS,
    Edit,
    FunctionNode,
    InsertBefore,
    Module,
    Program,
    Replace,
    ancestors,
    assigned_targets,
    assigned_value,
    block_of,
    copy,
    enclosing,
    excludes,
    fresh_name,
    function_of,
    imported,
    is_plain,
    is_super,
    is_within,
    last_name,
    module_of,
    reaching,
    scope_of,
    span,
    starts_at,
    statement_of,
)

from ..usage.http_transports import is_settled
from .http_carrying import carried, global_at, is_unconditional, module_at
from .http_sources import NotMovable, Source, Sources, is_upward
from .http_writes import is_one_object

GLOBAL = "global "
LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Place(NamedTuple):
    """Where a setting is read, assigned or passed on."""

    node: ast.expr | ast.stmt
    server: ast.expr | None
    """The expression that means the server there."""


class Variable(NamedTuple):
    edits: list[Edit]
    spelt_at: Callable[[Place], str | None]
    """None where it is out of reach."""


class Need(NamedTuple):
    name: str
    default: str
    sources: Sources
    places: list[Place]
    """With the writes."""
    writes: list[ast.expr]


def variable_for(program: Program, need: Need) -> Variable:
    for kind in (_local, _attribute, _global):
        variable = kind(program, need)
        if variable and all(map(variable.spelt_at, need.places)):
            return variable
    raise NotMovable(f"no variable can take `{need.name}` from where it is set to where it is needed")


def merged(edits: list[Edit]) -> list[Edit]:
    """With one insertion before each statement, and one `global` in each function."""
    inserted: dict[ast.stmt, list[str]] = {}
    for edit in dict.fromkeys(edits):
        if isinstance(edit, InsertBefore):
            inserted.setdefault(edit.node, []).append(edit.code)
    result: list[Edit] = [edit for edit in edits if not isinstance(edit, InsertBefore)]
    for statement, lines in inserted.items():
        names = [line.removeprefix(GLOBAL) for line in lines if line.startswith(GLOBAL)]
        lines = [line for line in lines if not line.startswith(GLOBAL)]
        if names:
            lines.insert(0, GLOBAL + ", ".join(names))
        if isinstance(statement, (*FUNCTIONS, ast.ClassDef)) and not function_of(statement):
            lines.append("\n")
        result.append(InsertBefore(statement, "\n".join(lines)))
    return result


def _local(program: Program, need: Need) -> Variable | None:
    nodes = [place.node for place in need.places] or list(need.sources)
    function = function_of(nodes[0])
    if not function or any(function_of(write) is not function for write in need.writes):
        return None
    name = _free_name(need.name, [function])
    if all(function_of(call) is function for call in need.sources):
        if not _is_one_at_a_time(list(need.sources)):
            return None
        edits = _assignments(name, need)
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
        edits = [InsertBefore(start, f"{_declared(name, need.name, initial)} = {initial}")]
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
        edits = _assignments(f"self.{name}", need)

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
    has_slots = program.defines(lineage, "__slots__") or any(
        "slots" in ast.unparse(each) for each in cls.decorator_list
    )
    return not has_slots and not any(isinstance(base, str) and base.startswith("pydantic") for base in lineage)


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


def _global(program: Program, need: Need) -> Variable | None:
    calls = list(need.sources)
    if not _is_built_once(program, calls):
        return None
    modules = dict.fromkeys(module_of(node) for node in (*calls, *(place.node for place in need.places)))
    for home in modules:
        variable = _global_in(program, need, home, list(modules))
        if variable and all(map(variable.spelt_at, need.places)):
            return variable
    return None


def _global_in(program: Program, need: Need, home: Module, modules: list[Module]) -> Variable | None:
    is_built_here = all(module_of(call) is home for call in need.sources)
    own_writes = [write for write in need.writes if module_of(write) is home]
    setters: list[ast.expr] = [*need.sources, *own_writes] if is_built_here else own_writes
    functions = list(dict.fromkeys(filter(None, map(function_of, setters))))
    is_constant = is_built_here and not need.writes and not functions
    name = _free_name(need.name.upper() if is_constant else need.name, [module.tree for module in modules])
    edits: list[Edit] = []
    if is_built_here:
        if any(isinstance(scope_of(call), ast.ClassDef | ast.Lambda) for call in need.sources):
            return None
        initial = need.default if all(map(function_of, need.sources)) else None
    else:
        initial = _literal_of(need.sources)
        if not initial or not own_writes:
            return None
    if initial:
        users = [*setters, *(place.node for place in need.places if module_of(place.node) is home)]
        first = next(statement for statement in home.tree.body if any(is_within(user, statement) for user in users))
        edits.append(InsertBefore(first, f"{_declared(name, need.name, initial)} = {initial}"))
    edits += [InsertBefore(_first_statement(function), GLOBAL + name) for function in functions]
    if is_built_here:
        edits += _assignments(name, need)

    def spelt_at(place: Place) -> str | None:
        if module_of(place.node) is home:
            return name
        is_through_module = isinstance(place.server, ast.Attribute)
        if is_constant and all(map(is_unconditional, need.sources)) and not is_through_module:
            return global_at(program, home, name, place.node)
        module = module_at(program, home, place.node)
        return f"{module}.{name}" if module else None

    return Variable(edits, spelt_at)


def _literal_of(sources: Sources) -> str | None:
    found = set()
    for source in sources.values():
        if source.is_local or (source.node and not isinstance(source.node, ast.Constant)):
            return None
        found.add(source.spelt(span(source.node).text) if source.node else source.template)
    return found.pop() if len(found) == 1 else None


def _first_statement(function: FunctionNode) -> ast.stmt:
    return function.body[1] if ast.get_docstring(function) is not None else function.body[0]


def _is_one_at_a_time(calls: list[ast.Call]) -> bool:
    """Whether the server that was built last is the only one in use."""
    if any(isinstance(outer, LOOPS) for call in calls for outer in ancestors(call)):
        return False
    for first, second in combinations(calls, 2):
        targets = [list(map(ast.dump, assigned_targets(call))) for call in (first, second)]
        if not excludes(first, second) and (not targets[0] or targets[0] != targets[1]):
            return False
    return True


def _is_built_once(program: Program, calls: list[ast.Call], seen: tuple[FunctionNode, ...] = ()) -> bool:
    """Whether the project has one of these servers at a time, so that a global can stand for it."""
    if not _is_one_at_a_time(calls):
        return False
    for function in filter(None, map(function_of, calls)):
        if function in seen:
            return False
        callers = [found.call for found in program.invocations(function) if not module_of(found.call).is_test]
        if not _is_built_once(program, callers, (*seen, function)):
            return False
    return True


def _assignments(target: str, need: Need) -> list[Edit]:
    """Before each constructor call, unless the setting is assigned straight after it."""
    edits: list[Edit] = []
    for call, source in need.sources.items():
        statement = statement_of(call)
        if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return):
            raise NotMovable("the server is built inside a larger statement")
        if source.node or source.is_local or not _is_overwritten(statement, need):
            declared = target if function_of(call) else _declared(target, need.name, source.code)
            edits.append(InsertBefore(statement, f"{declared} = {source.code}"))
    return edits


def _is_overwritten(construction: ast.stmt, need: Need) -> bool:
    block = block_of(construction)
    for statement in block[block.index(construction) + 1 :]:
        if not isinstance(statement, ast.Assign) or ".settings." not in ast.unparse(statement.targets[0]):
            return False
        touching = [place.node for place in need.places if is_within(place.node, statement)]
        if touching:
            return touching == statement.targets
    return False


def _declared(target: str, setting: str, initial: str) -> str:
    """A type checker cannot infer a variable's type from None."""
    if initial != "None":
        return target
    types = {
        "event_store": imported("mcp.server.streamable_http", "EventStore"),
        "transport_security": imported("mcp.server.transport_security", "TransportSecuritySettings"),
    }
    return f"{target}: {types.get(setting, 'int')} | None"


def _free_name(wanted: str, scopes: list[ast.AST]) -> str:
    """A name that these scopes do not use yet."""
    prefix = "HTTP_" if wanted.isupper() else "http_"
    for number in count():
        name = {0: wanted, 1: prefix + wanted}.get(number, f"{wanted}_{number}")
        if not any(_has_name(scope, name) for scope in scopes):
            break
    return name


def _has_name(scope: ast.AST, name: str) -> bool:
    module = module_of(scope)
    return any(is_within(node, scope) for node in (*module.names.get(name, ()), *module.definitions.get(name, ())))
