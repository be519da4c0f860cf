"""What pytest and `patch` pass to a test."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from mcp_migrate.model import calls
from mcp_migrate.model.module import FunctionNode, Module, last_name, module_of
from mcp_migrate.model.nodes import FUNCTIONS, Callable, argument, decorator_names, parameters, takes_self
from mcp_migrate.model.remembering import remembered
from mcp_migrate.model.values import NOTHING, Collection, Value, Values, one, union

if TYPE_CHECKING:
    from mcp_migrate.model.flow import Flow
    from mcp_migrate.model.model import Model

REPLACEMENT_AT = {"patch": 1, "object": 2}
"""The position of the argument without which a patch makes a mock."""


def given_to_test(flow: Flow, function: Callable, parameter: ast.arg) -> Values:
    if not module_of(function).is_test or not isinstance(function, FUNCTIONS):
        return NOTHING
    patches = list(filter(_injects_mock, reversed(function.decorator_list)))
    position = parameters(function).index(parameter) - takes_self(function)
    if position < len(patches):
        return flow.values(patches[position])
    if not function.name.startswith("test") and not _is_fixture(function):
        return NOTHING
    results = union(calls.returned(flow, fixture) for fixture in _fixtures(flow.model, function, parameter.arg))
    return union(map(_yielded, results))


def _injects_mock(decorator: ast.expr) -> bool:
    if not isinstance(decorator, ast.Call):
        return False
    position = REPLACEMENT_AT.get(last_name(decorator.func))
    return position is not None and not argument(decorator, "new", position)


def _is_fixture(function: FunctionNode) -> bool:
    return "fixture" in decorator_names(function)


def _yielded(result: Value) -> Values:
    if isinstance(result, Collection) and ("generator" in result.kind or "iterator" in result.kind):
        return result.items
    return one(result)


def _fixtures(model: Model, user: FunctionNode, name: str) -> list[FunctionNode]:
    """Those of the nearest module that has any."""
    test = module_of(user)
    for module in (test, *_sources(model, test, name)):
        functions = (found for found in module.definitions.get(name, ()) if isinstance(found, FUNCTIONS))
        fixtures = [function for function in functions if function is not user and _is_fixture(function)]
        if fixtures:
            return fixtures
    return []


@remembered
def _sources(model: Model, test: Module, name: str) -> list[Module]:
    """Where else pytest looks, nearest first."""
    shared = _shared_modules(model, name)
    conftests = [module for module in shared if module.path.name == "conftest.py"]
    above = [conftest for conftest in conftests if test.path.is_relative_to(conftest.path.parent)]
    above.sort(key=lambda conftest: -len(conftest.path.parts))
    return [*above, *(module for module in shared if not module.path.name.startswith("conftest"))]


@remembered
def _shared_modules(model: Model, name: str) -> list[Module]:
    return [module for module in model.mentioning(name) if module.is_test and not module.path.name.startswith("test_")]
