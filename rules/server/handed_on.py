"""The functions that may be behind a registration or a call that the model cannot follow."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcp_migrate.api import (
    UNKNOWN,
    Callable,
    Function,
    FunctionNode,
    Module,
    Package,
    Program,
    bindings,
    call_of,
    call_taking,
    function_of,
    is_load,
    last_name,
    parent,
    remembered,
)

REFLECTION = {"getmembers", "globals", "vars", "dir", "import_module", "entry_points", "attrgetter", "methodcaller"}


@remembered
def handed_on(program: Program, folder: Path) -> tuple[Callable, ...]:
    """Those that code names without calling them, or decorates with a decorator of its own, or never names."""
    sources = _sources(program, folder)
    functions = [function for module in sources for function in _functions(module)]
    names = {function.name for function in functions}
    mentions = [node for module in sources for node in _mentions(module, names) if not _is_variable(node)]
    values = [node for node in mentions if not call_of(node)]
    values += [node for module in sources for node in module.nodes(ast.Lambda)]
    found = [function for node in values if not _goes_to_a_library(program, node) for function in _named(program, node)]
    mentioned = {last_name(node) for node in mentions if isinstance(node, ast.Attribute) or _named(program, node)}
    for function in functions:
        decorators = [getattr(decorator, "func", decorator) for decorator in function.decorator_list]
        is_unused = _is_public(function) and not decorators and function.name not in mentioned
        if is_unused or any(map(program.functions, decorators)):
            found.append(function)
    return tuple(dict.fromkeys(found))


def _is_variable(node: ast.expr) -> bool:
    """A function that a parameter or a local variable holds is named where it is put there."""
    found = bindings(node.id, node) if isinstance(node, ast.Name) else []
    return bool(found) and all(map(_is_local_store, found))


def _is_local_store(binding: ast.AST) -> bool:
    return isinstance(binding, ast.arg) or (isinstance(binding, ast.Name) and function_of(binding) is not None)


def _named(program: Program, node: ast.expr) -> list[Callable]:
    """Tracing finds the overrides that an annotation hides. It is slow, so it waits for a sign of a function."""
    is_function = any(isinstance(value, Function) for value in program.values(node))
    return program.functions(node) if is_function else []


def _goes_to_a_library(program: Program, value: ast.expr) -> bool:
    taker = call_taking(value)
    callees = program.symbols(taker.func) if taker else set()
    return bool(callees - {"functools.partial", "builtins.dict", "builtins.setattr"})


@remembered
def looked_up(program: Program, module: Module, folder: Path) -> tuple[Callable, ...]:
    """Those that the module may get at by a name that it computes."""
    searched: list[Module] = []
    for call in module.nodes(ast.Call):
        name = last_name(call.func)
        is_computed = len(call.args) > 1 and not isinstance(call.args[1], ast.Constant)
        if name not in REFLECTION and not (name == "getattr" and is_computed):
            continue
        holders = program.values(call.args[0]) if name in ("getattr", "getmembers") and call.args else UNKNOWN
        found = [program.imports.module(holder.stem) if isinstance(holder, Package) else None for holder in holders]
        if not found or None in found:
            sources = (source for source in _sources(program, folder) if source.has_word("raise"))
            return tuple(function for source in sources for function in _functions(source))
        searched += filter(None, found)
    searched = sorted(set(searched), key=lambda source: source.path)
    return tuple(function for source in searched for function in _functions(source) if _is_public(function))


def _is_public(function: FunctionNode) -> bool:
    return isinstance(parent(function), ast.Module) and not function.name.startswith("_")


@remembered
def _sources(program: Program, folder: Path) -> list[Module]:
    inside = (module for module in program.modules if not module.is_test and module.path.is_relative_to(folder))
    return [module for module in inside if program.may_search(module, "raise")]


def _functions(module: Module) -> list[FunctionNode]:
    functions: list[FunctionNode] = [*module.nodes(ast.FunctionDef), *module.nodes(ast.AsyncFunctionDef)]
    return [function for function in functions if function.name not in ("main", "__init__", "__getattr__")]


def _mentions(module: Module, names: set[str]) -> list[ast.expr]:
    by_name: list[Mapping[str, Sequence[ast.expr]]] = [module.names, module.attributes]
    nodes = (node for table in by_name for name, alike in table.items() if name in names for node in alike)
    return list(filter(is_load, nodes))
