"""Whether a function is shown to share nothing with other calls.

Code gets at a file, a socket or a lasting object only through a name from outside its body, so each of those
names is looked at: it has to be a constant, a pure library, or more code of which the same holds.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    FUNCTIONS,
    Callable,
    Package,
    Program,
    assigned_value,
    bindings,
    decorator_names,
    in_annotation,
    is_load,
    is_within,
    last_name,
    parameters,
    parent,
    remembered,
    takes_self,
    uses,
)

from ..usage.handlers import context_parameter, registrations_of
from .libraries import FETCHING, is_among, is_pure, outside_names
from .writes import CACHES, change_to, changed_object, is_fresh, is_local, root_of

IMMUTABLE = frozenset(
    {
        *(
            f"builtins.{name}"
            for name in ("bool", "bytes", "float", "frozenset", "int", "len", "range", "str", "tuple")
        ),
        *("collections.namedtuple", "datetime", "decimal.Decimal", "enum", "fractions", "logging.getLogger", "math"),
        *("os.environ.get", "os.getenv", "os.path", "pydantic.Field", "re.compile", "string", "structlog.get_logger"),
        *("dataclasses.field", "pydantic.ConfigDict", "textwrap", "typing", "typing_extensions", "zoneinfo"),
        "mcp.server.fastmcp.utilities.logging.get_logger",
    }
)
"""What these make holds no state that a call could change."""
READ_A_TABLE = {f"builtins.{name}" for name in ("dir", "enumerate", "getattr", "max", "min", "sorted", "sum", "zip")}
TABLES = (ast.Dict, ast.List, ast.Set, ast.DictComp, ast.ListComp, ast.SetComp)
PATHS = {"Path", "FilePath", "DirectoryPath", "NewPath"}


@remembered
def shared_by(program: Program, function: Callable) -> ast.AST | None:
    """The nearest place that keeps it from being shown to share nothing."""
    if own := _shared_parameter(program, function):
        return own
    pending: list[ast.AST] = [function]
    seen = set(pending)
    for code in pending:
        shared, further = _examine(program, code)
        if shared:
            return shared
        pending += [each for each in dict.fromkeys(further) if each not in seen]
        seen.update(further)
    if not any(_has_table(each) for each in pending):
        return None
    changed = (changed_object(node) for code in pending for node in ast.walk(code))
    return next((each for each in changed if each and not is_fresh(program, each)), None)


def _has_table(code: ast.AST) -> bool:
    return (
        isinstance(code, ast.expr)
        and not isinstance(code, ast.Lambda)
        and any(isinstance(each, TABLES) for each in ast.walk(code))
    )


def _shared_parameter(program: Program, function: Callable) -> ast.AST | None:
    """A use of what the handler is given besides plain data: its object, its context, or a path."""
    given = parameters(function)
    for parameter in given:
        is_path = parameter.annotation and any(last_name(each) in PATHS for each in ast.walk(parameter.annotation))
        is_owner = parameter is given[0] and takes_self(function)
        is_more_than_data = is_path or is_owner or parameter is context_parameter(program, function)
        if is_more_than_data and (found := uses(parameter.arg, parameter)):
            return found[0]
    return None


@remembered
def _examine(program: Program, code: ast.AST) -> tuple[ast.AST | None, list[ast.AST]]:
    """The first place in this function, class or value that may share something, and the code that it refers to."""
    further: list[ast.AST] = []
    for node in _running(program, code):
        if _keeps_state(program, node):
            return node, []
        if isinstance(node, ast.ClassDef):
            further += [
                each.value
                for each in node.body
                if _is_class_variable(each) and isinstance(each, ast.Assign | ast.AnnAssign) and each.value
            ]
        if not isinstance(node, ast.Name) or not is_load(node) or _is_bound_within(node, code):
            continue
        meant = _meant_by(program, node)
        if meant is None:
            return node, []
        further += meant
    return None, further


def _running(program: Program, code: ast.AST) -> Iterator[ast.AST]:
    """Its nodes, without annotations and without the decorators that register it."""
    registered = (
        [each.registration for each in registrations_of(program).get(code, ())] if isinstance(code, FUNCTIONS) else []
    )
    pending = [code]
    for node in pending:
        yield node
        hints = (getattr(node, "annotation", None), getattr(node, "returns", None))
        pending += [each for each in ast.iter_child_nodes(node) if each not in hints and each not in registered]


def _is_class_variable(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.AnnAssign):
        return "ClassVar" in ast.dump(statement.annotation)
    return isinstance(statement, ast.Assign)


def _keeps_state(program: Program, node: ast.AST) -> bool:
    if isinstance(node, ast.Global | ast.Nonlocal):
        return True
    if isinstance(node, FUNCTIONS) and decorator_names(node) & CACHES:
        return last_name(node.returns) not in ("bool", "bytes", "float", "int", "str")
    changed = changed_object(node)
    if not changed or not isinstance(root := root_of(changed), ast.Name) or in_annotation(root):
        return False
    if root.id == "cls" or not is_local(root):
        return not program.symbols(changed) or last_name(changed) == "environ"
    return any(map(_has_mutable_default, bindings(root.id, root)))


def _has_mutable_default(parameter: ast.AST) -> bool:
    signature = parent(parameter)
    if not isinstance(signature, ast.arguments):
        return False
    return any(isinstance(each, TABLES) for each in (*signature.defaults, *signature.kw_defaults))


def _is_bound_within(name: ast.Name, code: ast.AST) -> bool:
    found = bindings(name.id, name)
    return bool(found) and all(is_within(each, code) and not isinstance(each, ast.alias) for each in found)


def _meant_by(program: Program, name: ast.expr) -> list[ast.AST] | None:
    """The project's code and constants behind a name. None if it may be something shared."""
    holder = parent(name)
    if any(isinstance(each, Package) for each in program.values(name)):
        return _meant_by(program, holder) if isinstance(holder, ast.Attribute) else None
    definitions = program.definitions(name)
    if all(isinstance(each, ast.alias) for each in definitions):
        names = outside_names(program, name)
        is_known = bool(names) and all(_is_safe_on_threads(program, each) for each in names)
        return [] if is_known or last_name(name) in ("__name__", "__file__") else None
    if all(isinstance(each, (*FUNCTIONS, ast.ClassDef)) for each in definitions):
        return definitions
    value = assigned_value(definitions[0]) if len(definitions) == 1 else None
    if value and program.must_be(value, "logging.getLogger", "logging.Logger"):
        return []
    return [value] if value and _is_constant(program, definitions[0], value) else None


def _is_safe_on_threads(program: Program, name: str) -> bool:
    if name.startswith("decimal."):  # Each thread has a precision of its own.
        return not program.mentioning("getcontext") and not program.mentioning("setcontext")
    return is_pure(name) or name in FETCHING


@remembered
def _is_constant(program: Program, variable: ast.AST, value: ast.expr) -> bool:
    if any(variable in program.definitions(each) for each in program.stores(last_name(variable))):
        return False
    if not _holds_no_state(program, value):
        return False
    if not any(isinstance(each, TABLES) for each in ast.walk(value)):
        return True
    reads = (each for each in program.mentions(last_name(variable)) if variable in program.definitions(each))
    return not any(change_to(each) for each in reads)


def _holds_no_state(program: Program, value: ast.AST) -> bool:
    """An empty table is there to be filled. The names in the value are looked at later."""
    if isinstance(value, ast.Lambda):
        return True
    if isinstance(value, ast.Dict | ast.List) and not (value.values if isinstance(value, ast.Dict) else value.elts):
        return bool(isinstance(parent(value), TABLES))
    if isinstance(value, ast.Call) and not _makes_immutable(program, value):
        return False
    return all(_holds_no_state(program, each) for each in ast.iter_child_nodes(value))


def _makes_immutable(program: Program, call: ast.Call) -> bool:
    if names := program.symbols(call.func):
        return all(is_among(each, IMMUTABLE) or each in READ_A_TABLE for each in names)
    return isinstance(call.func, ast.Attribute) and call.func.attr in (*dir(str), "items", "keys", "values")
