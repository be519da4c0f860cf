"""The project's functions that run although no call names them."""

from __future__ import annotations

import ast

from mcp_migrate.model.linking import walk
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import FunctionNode, Module, last_name, module_of, parent
from mcp_migrate.model.nodes import Callable
from mcp_migrate.model.remembering import remembered

SPECIAL_METHODS = (
    *("__getitem__", "__setitem__", "__delitem__", "__contains__", "__iter__", "__aiter__", "__getattr__"),
    *("__setattr__", "__get__", "__set__", "__exit__", "__aexit__", "__new__", "_missing_", "__missing__"),
)
CALLING_BASES = (
    *("NodeVisitor", "NodeTransformer", "HTMLParser", "JSONEncoder", "Auth", "AuthBase", "HTTPAdapter"),
    *("BaseTransport", "AsyncBaseTransport", "HTTPTransport", "AsyncHTTPTransport"),
)
"""Classes of libraries that call the methods of their subclasses."""
SIGNS = (*SPECIAL_METHODS, *CALLING_BASES, "setter", "singledispatch", "singledispatchmethod")


def implicitly_run(model: Model, functions: list[Callable]) -> list[Callable]:
    """The special methods, setters, hooks and overloads of what these functions' modules name."""
    modules = set(map(module_of, functions))
    return [
        function
        for function, owner in _implicit(model)
        if module_of(function) in modules or not modules.isdisjoint(model.mentioning(owner))
    ]


@remembered
def _implicit(model: Model) -> list[tuple[Callable, str]]:
    sources = dict.fromkeys(module for word in SIGNS for module in model.mentioning(word) if not module.is_test)
    searched = (module for module in sources if module.has_word("raise") and model.may_search(module, "raise"))
    return [*(found for module in searched for found in _in_module(module)), *_event_hooks(model)]


def _event_hooks(model: Model) -> list[tuple[Callable, str]]:
    """Those of HTTP clients, each with the name of the module that builds the client."""
    given = [hooks for hooks in model.keywords("event_hooks") if not module_of(hooks).is_test]
    named = [node for hooks in given for node in walk(hooks) if isinstance(node, ast.Name | ast.Attribute)]
    return [(function, module_of(node).path.stem) for node in named for function in model.functions(node)]


def _in_module(module: Module) -> list[tuple[Callable, str]]:
    """Each with the name of its class or generic function."""
    found: list[tuple[Callable, str]] = []
    functions: list[FunctionNode] = [*module.nodes(ast.FunctionDef), *module.nodes(ast.AsyncFunctionDef)]
    for function in functions:
        extended = _extended_by(function)
        cls = parent(function)
        if isinstance(cls, ast.ClassDef):
            is_implicit = function.name in SPECIAL_METHODS or "setter" in extended or "register" in extended
            if is_implicit or any(last_name(base) in CALLING_BASES for base in cls.bases):
                found.append((function, cls.name))
        elif "register" in extended and module.has_word("singledispatch"):
            found.append((function, extended["register"]))
    return found


def _extended_by(function: FunctionNode) -> dict[str, str]:
    """`{"setter": "size"}` for `@size.setter`."""
    decorators = (getattr(decorator, "func", decorator) for decorator in function.decorator_list)
    return {method.attr: last_name(method.value) for method in decorators if isinstance(method, ast.Attribute)}
