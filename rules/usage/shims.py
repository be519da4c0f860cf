"""Code by which a project supports both majors on purpose."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Module,
    Program,
    alternatives,
    ancestors,
    assigned_value,
    bound_name,
    expectations_around,
    handlers_around,
    is_within,
    last_name,
    module_of,
    remembered,
    string_of,
    uses,
)

from .. import sdk
from .signs import only_in, v2_signs

IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}


def _is_fallback(node: ast.AST) -> bool:
    if isinstance(node, ast.Try):
        caught = {last_name(each) for handler in node.handlers for each in alternatives(handler.type)}
        return bool(caught & {*IMPORT_ERRORS, "AttributeError", "TypeError", "Exception"})
    return isinstance(node, ast.If | ast.IfExp) and bool(node.orelse)


@remembered
def shims(program: Program) -> list[ast.AST]:
    """The `try` and `if` statements that choose between code for v1 and code for v2."""
    old, new = only_in(program, "v1"), v2_signs(program)
    found = []
    for signs, others in ((new, old), (old, new)):
        for sign, choice in ((one, each) for one in signs for each in filter(_is_fallback, ancestors(one))):
            body, flags = getattr(choice, "body", []), _flags_set_in(choice)
            rivals = (each for each in _with_uses(others, module_of(sign)) if is_within(each, choice))
            opposed = any(is_within(each, body) != is_within(sign, body) for each in rivals)
            flagged = any(_is_under_test_of(each, flags) for each in others)
            if opposed or flagged or (isinstance(choice, ast.If | ast.IfExp) and _probes_sdk(program, choice.test)):
                found.append(choice)
    return found


def _with_uses(signs: list[ast.AST], module: Module) -> list[ast.AST]:
    """The signs in that file, and where it uses the names that they import."""
    own = [each for each in signs if module_of(each) is module]
    return [*own, *(use for each in own if isinstance(each, ast.alias) for use in uses(bound_name(each), each))]


def _flags_set_in(choice: ast.AST) -> set[str]:
    """The variables by which a shim tells other code which SDK it found."""
    stores = (each for each in ast.walk(choice) if isinstance(each, ast.Assign))
    flags = {last_name(each.targets[0]) for each in stores if isinstance(each.value, ast.Constant)}
    return (flags | {last_name(getattr(choice, "test", None))}) - {""}


def _is_under_test_of(node: ast.AST, flags: set[str]) -> bool:
    tests = (each.test for each in ancestors(node) if isinstance(each, ast.If | ast.IfExp))
    return bool(flags) and any(last_name(each) in flags for test in tests for each in ast.walk(test))


def _probes_sdk(program: Program, test: ast.expr) -> bool:
    """Whether the test asks which SDK is installed."""
    names = (each for each in ast.walk(test) if isinstance(each, ast.Name | ast.Attribute))
    parts = [test, *filter(None, (assigned_value(binding) for each in names for binding in program.definitions(each)))]
    for call in (each for part in parts for each in ast.walk(part) if isinstance(each, ast.Call) and each.args):
        name, subject = last_name(call.func), call.args[0]
        if name == "hasattr" and (
            program.is_instance(subject, sdk.LOWLEVEL) or any(map(program.library.owns, program.symbols(subject)))
        ):
            return True
        if (name.endswith("version") and string_of(subject) == sdk.PACKAGE) or (
            name == "find_spec" and "mcpserver" in (string_of(subject) or "")
        ):
            return True
    return False


@remembered
def _shim_flags(program: Program) -> set[str]:
    return {flag for shim in shims(program) for flag in _flags_set_in(shim)}


def is_shim(program: Program, node: ast.AST) -> bool:
    choices = shims(program)
    if choices and (any(each in choices for each in ancestors(node)) or _is_under_test_of(node, _shim_flags(program))):
        return True
    return _is_meant_to_fail(program, node)


def _is_meant_to_fail(program: Program, node: ast.AST) -> bool:
    """A test, written for v2, that a name of v1 is gone."""
    expected = (last_name(each) for call in expectations_around(node) for each in alternatives(call.args[0]))
    return not IMPORT_ERRORS.isdisjoint(expected) and module_of(node) in map(module_of, v2_signs(program))


def is_optional(node: ast.AST) -> bool:
    """Whether the code carries on if an import here fails."""
    handlers = (each for each in handlers_around(node) if not isinstance(each.body[-1], ast.Raise))
    return any(map(_catches_import_error, handlers))


def in_import_fallback(node: ast.AST) -> bool:
    return any(_catches_import_error(each) for each in ancestors(node) if isinstance(each, ast.ExceptHandler))


def _catches_import_error(handler: ast.ExceptHandler) -> bool:
    return any(last_name(each) in IMPORT_ERRORS for each in alternatives(handler.type))
