"""The functions that may be behind a registration or a call that the model cannot follow."""

from __future__ import annotations

import ast
from pathlib import Path

from mcp_migrate.api import Callable, FunctionNode, Module, Program, call_of, is_load, last_name, parent, remembered

REFLECTION = {"getmembers", "globals", "vars", "dir", "import_module", "entry_points", "attrgetter", "methodcaller"}


@remembered
def handed_on(program: Program, folder: Path) -> tuple[Callable, ...]:
    """Those that code names without calling them, or decorates with a decorator of its own."""
    named = {name for module in _sources(program, folder) for name in _named_as_values(module)}
    found: list[Callable] = []
    for module in _sources(program, folder):
        found += module.nodes(ast.Lambda)
        for function in _functions(module):
            decorators = (getattr(decorator, "func", decorator) for decorator in function.decorator_list)
            if function.name in named or any(map(program.functions, decorators)):
                found.append(function)
    return tuple(found)


@remembered
def any_function(program: Program, folder: Path) -> tuple[Callable, ...]:
    """For code that looks functions up by name: all that raise."""
    sources = (module for module in _sources(program, folder) if b"raise" in module.words)
    return tuple(function for module in sources for function in _functions(module))


def looks_up_by_name(module: Module) -> bool:
    if any(word.encode() in module.words for word in REFLECTION - {"dir", "vars"}) or b"__dict__" in module.words:
        return True
    for call in module.nodes(ast.Call):
        is_computed = len(call.args) > 1 and not isinstance(call.args[1], ast.Constant)
        if last_name(call.func) in REFLECTION or (last_name(call.func) == "getattr" and is_computed):
            return True
    return False


def _sources(program: Program, folder: Path) -> list[Module]:
    return [module for module in program.modules if not module.is_test and module.path.is_relative_to(folder)]


def _functions(module: Module) -> list[FunctionNode]:
    functions: list[FunctionNode] = [*module.nodes(ast.FunctionDef), *module.nodes(ast.AsyncFunctionDef)]
    return [function for function in functions if function.name not in ("main", "__init__", "__getattr__")]


def _named_as_values(module: Module) -> set[str]:
    found = set()
    for node in (*module.nodes(ast.Name), *module.nodes(ast.Attribute)):
        if is_load(node) and not call_of(node) and not isinstance(parent(node), ast.Attribute):
            found.add(last_name(node))
    return found
