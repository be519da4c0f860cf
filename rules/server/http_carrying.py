"""Writing an expression at another place, where it has the value that it had at its own."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    FUNCTIONS,
    Module,
    Program,
    assigned_value,
    bindings,
    bound_name,
    copy,
    default_of,
    dominates,
    from_project,
    function_of,
    imported,
    is_type_only,
    is_within,
    last_name,
    module_of,
    parent,
    reaching,
    scope_of,
    span,
    starts_at,
    statement_of,
    unpacked,
    walk,
)

from ..usage.arguments import ENVIRONMENT_READS
from ..usage.http_transports import is_settled

HARMLESS = (*ENVIRONMENT_READS, "builtins.int", "builtins.float", "builtins.str", "builtins.bool")


def carried(program: Program, value: ast.expr, at: ast.AST, server: ast.expr | None = None) -> str | None:
    """None unless that is shown to be the same value. `server` is the expression at `at` that means the server."""
    is_here = module_of(value) is module_of(at)
    if isinstance(value, ast.Constant):
        return copy(value) if is_here and isinstance(value.value, str) else span(value).text
    if isinstance(value, ast.Attribute):
        owner = carried(program, value.value, at, server)
        return f"{owner}.{value.attr}" if owner and is_settled(program, value.attr) else None
    if not isinstance(value, ast.Name):
        return None
    found = bindings(value.id, value)
    if found and isinstance(scope_of(found[0]), ast.Module) and not is_settled(program, value.id):
        return None  # Another module may assign it.
    if is_here and _means_the_same(value, at):
        return value.id
    if len(found) != 1:
        return None
    if isinstance(found[0], ast.arg):
        return _argument_for(program, found[0], at, server)
    return None if is_here else _global_of(program, value, at)


def _means_the_same(name: ast.Name, at: ast.AST) -> bool:
    found = bindings(name.id, name)
    here, there = function_of(at), function_of(name)
    if name.id == "self" and here and there:
        return parent(here) is parent(there) and bool(bindings("self", at))
    if not found or found != bindings(name.id, at):
        return False
    if scope_of(found[0]) is scope_of(at) and not any(dominates(binding, at) for binding in found):
        return False
    if len(found) == 1:
        return True
    return all(scope_of(binding) is scope_of(name) and starts_at(binding) < starts_at(name) for binding in found)


def _argument_for(program: Program, parameter: ast.arg, at: ast.AST, server: ast.expr | None) -> str | None:
    """What was passed for a factory's parameter, where the caller serves the result."""
    factory = scope_of(parameter)
    call = call_that_gave(server)
    if not isinstance(factory, FUNCTIONS) or not call or factory.decorator_list:
        return None
    for invocation in program.invocations(factory):
        if invocation.call is not call or unpacked(call) or program.functions(call.func) != [factory]:
            continue
        passed = invocation.argument_for(factory, parameter) or default_of(factory, parameter)
        return carried(program, passed, at) if passed else None
    return None


def call_that_gave(server: ast.expr | None) -> ast.Call | None:
    if isinstance(server, ast.Name) and len(reaching(server)) == 1:
        server = assigned_value(reaching(server)[0])
    return server if isinstance(server, ast.Call) else None


def _global_of(program: Program, name: ast.Name, at: ast.AST) -> str | None:
    """A global of another module, taken from the module that defines it."""
    binding = bindings(name.id, name)[0]
    if not isinstance(scope_of(binding), ast.Module):
        return None
    defined = program.definitions(name)
    own = bindings(name.id, at)
    if len(own) == 1 and dominates(own[0], at) and program.definitions(own[0]) == defined and not is_type_only(own[0]):
        return name.id
    if len(defined) != 1 or not isinstance(defined[0], ast.Name):
        return None
    if not is_unconditional(defined[0]) or not import_of(program, module_of(name), at):
        return None
    return global_at(program, module_of(defined[0]), defined[0].id, at, through=module_of(name))


def is_unconditional(node: ast.AST) -> bool:
    """Whether it runs whenever its module is imported."""
    return statement_of(node) in module_of(node).tree.body


def import_of(program: Program, home: Module, at: ast.AST) -> ast.alias | None:
    """The import by which `home` has been loaded when `at` runs."""
    for alias in module_of(at).nodes(ast.alias):
        if is_type_only(alias) or not is_within(at, scope_of(alias)):
            continue
        if any(module_of(found) is home for found in program.definitions(alias)) or _names_module(program, alias, home):
            return alias
    return None


def _names_module(program: Program, alias: ast.alias, home: Module) -> bool:
    statement = parent(alias)
    level, dotted = 0, alias.name
    if isinstance(statement, ast.ImportFrom):
        level = statement.level
        dotted = f"{statement.module}.{alias.name}" if statement.module else alias.name
    sources = (dotted, dotted.rpartition(".")[0]) if isinstance(statement, ast.ImportFrom) else (dotted,)
    stems = [program.imports.resolve(module_of(alias), source, level) for source in sources if source]
    return any(stem and program.imports.module(stem) is home for stem in stems)


def global_at(program: Program, home: Module, name: str, at: ast.AST, through: Module | None = None) -> str | None:
    """A global that is never rebound. None where importing it would load `through` sooner than it is now."""
    if home is module_of(at):
        return name if not any(scope_of(found) is not home.tree for found in bindings(name, at)) else None
    alias = import_of(program, through or home, at)
    if not alias or not is_unconditional(alias):
        return None
    return from_project(home.path, name)


def module_at(program: Program, home: Module, at: ast.AST) -> str | None:
    """The module itself, through which a global is read that can be rebound."""
    alias = import_of(program, home, at)
    if not alias:
        return None
    statement = parent(alias)
    if isinstance(statement, ast.Import):
        return alias.asname or alias.name
    if alias.name == home.path.stem and not any(module_of(found) is home for found in program.definitions(alias)):
        return bound_name(alias)
    if not is_unconditional(alias) or home.path.stem == "__init__":
        return None
    if not isinstance(statement, ast.ImportFrom):
        return None
    package, _, last = (statement.module or "").rpartition(".")
    if last != home.path.stem:
        return None
    return imported("." * statement.level + package, last) if package or statement.level else imported(last)


def late_import(program: Program, home: Module, at: ast.AST) -> ast.ImportFrom | None:
    """The `from home import ...` that a function runs before `at`, so as not to load the server sooner."""
    alias = import_of(program, home, at)
    statement = parent(alias) if alias else None
    if not isinstance(statement, ast.ImportFrom) or is_unconditional(statement):
        return None
    source = program.imports.source_of(module_of(at), statement)
    return statement if source and program.imports.module(source) is home else None


def is_pure(program: Program, value: ast.expr) -> bool:
    """Whether leaving it out, or evaluating it twice, changes nothing."""
    for node in walk(value):
        if isinstance(node, ast.NamedExpr | ast.Await):
            return False
        if isinstance(node, ast.Call) and last_name(node.func) != "get":
            called = program.symbols(node.func)
            if not called or not all(name in HARMLESS or name.startswith("mcp.") for name in called):
                return False
    return True
