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
    walk,
)

from ..usage.handlers import context_parameter, registrations_of
from .libraries import FETCHING, is_among, is_pure, outside_names
from .writes import CACHES, change_to, changed_object, is_fresh, is_local, root_of

IMMUTABLE = frozenset(
    {
        *("builtins.bool", "builtins.bytes", "builtins.float", "builtins.frozenset", "builtins.int", "builtins.len"),
        *("builtins.range", "builtins.str", "builtins.tuple"),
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
        pending += [piece for piece in dict.fromkeys(further) if piece not in seen]
        seen.update(further)
    if not any(map(_has_table, pending)):
        return None
    changed = (changed_object(node) for code in pending for node in walk(code))
    return next((value for value in changed if value and not is_fresh(program, value)), None)


def _has_table(code: ast.AST) -> bool:
    if not isinstance(code, ast.expr) or isinstance(code, ast.Lambda):
        return False
    return any(isinstance(node, TABLES) for node in walk(code))


def _shared_parameter(program: Program, function: Callable) -> ast.AST | None:
    """A use of what the handler is given besides plain data: its object, its context, or a path."""
    given = parameters(function)
    for parameter in given:
        is_path = parameter.annotation and any(last_name(node) in PATHS for node in walk(parameter.annotation))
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
            further += _class_variables(node)
        if not isinstance(node, ast.Name) or not is_load(node) or _is_bound_within(node, code):
            continue
        meant = _meant_by(program, node)
        if meant is None:
            return node, []
        further += meant
    return None, further


def _running(program: Program, code: ast.AST) -> Iterator[ast.AST]:
    """Its nodes, without annotations and without the decorators that register it."""
    registered = []
    if isinstance(code, FUNCTIONS):
        registered = [handler.registration for handler in registrations_of(program).get(code, ())]
    pending = [code]
    for node in pending:
        yield node
        hints = (getattr(node, "annotation", None), getattr(node, "returns", None))
        pending += [child for child in ast.iter_child_nodes(node) if child not in hints and child not in registered]


def _class_variables(cls: ast.ClassDef) -> Iterator[ast.expr]:
    """Their values."""
    for line in cls.body:
        if isinstance(line, ast.Assign):
            yield line.value
        if isinstance(line, ast.AnnAssign) and line.value and "ClassVar" in ast.dump(line.annotation):
            yield line.value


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
    return any(isinstance(default, TABLES) for default in (*signature.defaults, *signature.kw_defaults))


def _is_bound_within(name: ast.Name, code: ast.AST) -> bool:
    found = bindings(name.id, name)
    return bool(found) and all(is_within(binding, code) and not isinstance(binding, ast.alias) for binding in found)


def _meant_by(program: Program, name: ast.expr) -> list[ast.AST] | None:
    """The project's code and constants behind a name. None if it may be something shared."""
    holder = parent(name)
    if any(isinstance(meant, Package) for meant in program.values(name)):
        return _meant_by(program, holder) if isinstance(holder, ast.Attribute) else None
    definitions = program.definitions(name)
    if all(isinstance(binding, ast.alias) for binding in definitions):
        names = outside_names(program, name)
        is_known = bool(names) and all(_is_safe_on_threads(program, dotted) for dotted in names)
        return [] if is_known or last_name(name) in ("__name__", "__file__") else None
    if all(isinstance(binding, (*FUNCTIONS, ast.ClassDef)) for binding in definitions):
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
    if any(variable in program.definitions(use) for use in program.stores(last_name(variable))):
        return False
    if not _holds_no_state(program, value):
        return False
    if not any(isinstance(node, TABLES) for node in walk(value)):
        return True
    reads = (use for use in program.mentions(last_name(variable)) if variable in program.definitions(use))
    return not any(map(change_to, reads))


def _holds_no_state(program: Program, value: ast.AST) -> bool:
    """An empty table is there to be filled. The names in the value are looked at later."""
    if isinstance(value, ast.Lambda):
        return True
    if isinstance(value, ast.Dict | ast.List) and not (value.values if isinstance(value, ast.Dict) else value.elts):
        return bool(isinstance(parent(value), TABLES))
    if isinstance(value, ast.Call) and not _makes_immutable(program, value):
        return False
    return all(_holds_no_state(program, child) for child in ast.iter_child_nodes(value))


def _makes_immutable(program: Program, call: ast.Call) -> bool:
    if names := program.symbols(call.func):
        return all(is_among(name, IMMUTABLE) or name in READ_A_TABLE for name in names)
    return isinstance(call.func, ast.Attribute) and call.func.attr in (*dir(str), "items", "keys", "values")
