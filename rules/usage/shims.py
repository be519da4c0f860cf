"""Code by which a project supports both majors on purpose."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Module,
    Program,
    alternatives,
    ancestors,
    assigned_value,
    block_of,
    bound_name,
    call_taking,
    expectations_around,
    handlers_around,
    is_load,
    is_within,
    last_name,
    module_of,
    occurrences,
    parent,
    regex,
    remembered,
    statement_of,
    string_of,
    uses,
    walk,
)

from .. import sdk
from .signs import only_in, v2_signs

IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}
SKIPS = {"skipif", "skipIf", "skipUnless"}
ASKS_VERSION = regex(r"""version\(\s*["']mcp["']""")
NAMES_THE_BOUNDARY = regex(r"""(?<![\w.:])(?<!, )2(?![\w\]])|[=!]= ["']?1\b(?!\.\d)|["']1\.?["']|> 1\b(?!\.)""")
"""In a test that tells 1.x from 2.x, and not one 1.x release from another."""


@remembered
def shims(program: Program) -> list[ast.AST]:
    """The code that runs on one major only, and the `try` and `if` statements that choose it."""
    return [*_choices(program), *_decided_by_version(program)]


@remembered
def _choices(program: Program) -> list[ast.AST]:
    old, new = only_in(program, "v1"), v2_signs(program)
    found = []
    for signs, others in ((new, old), (old, new)):
        for sign in signs:
            for choice in filter(_is_fallback, ancestors(sign)):
                if _chooses_sdk(program, choice, sign, others):
                    found.append(choice)
    return found


def _is_fallback(node: ast.AST) -> bool:
    if isinstance(node, ast.Try):
        caught = {last_name(cls) for handler in node.handlers for cls in alternatives(handler.type)}
        return bool(caught & {*IMPORT_ERRORS, "AttributeError", "TypeError", "Exception"})
    return isinstance(node, ast.If | ast.IfExp) and bool(node.orelse)


def _chooses_sdk(program: Program, choice: ast.AST, sign: ast.AST, others: list[ast.AST]) -> bool:
    """`sign` stands in the choice and needs one major; `others` need the other."""
    body = getattr(choice, "body", [])
    for rival in _with_uses(others, module_of(sign)):
        if is_within(rival, choice) and is_within(rival, body) != is_within(sign, body):
            return True
    flags = _flags_set_in(choice)
    if any(_is_under_test_of(other, flags) for other in others):
        return True
    return isinstance(choice, ast.If | ast.IfExp) and _probes_sdk(program, choice.test)


def _with_uses(signs: list[ast.AST], module: Module) -> Iterator[ast.AST]:
    """The signs in that file, and where it uses the names that they import."""
    for sign in signs:
        if module_of(sign) is module:
            yield sign
            if isinstance(sign, ast.alias):
                yield from uses(bound_name(sign), sign)


def _flags_set_in(choice: ast.AST) -> set[str]:
    """The variables by which a shim tells other code which SDK it found."""
    flags = {last_name(getattr(choice, "test", None))}
    for node in walk(choice):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
            flags.add(last_name(node.targets[0]))
    return flags - {""}


def _is_under_test_of(node: ast.AST, flags: set[str]) -> bool:
    if not flags:
        return False
    tests = [outer.test for outer in ancestors(node) if isinstance(outer, ast.If | ast.IfExp)]
    return any(last_name(part) in flags for test in tests for part in walk(test))


def _probes_sdk(program: Program, test: ast.expr) -> bool:
    """Whether the test looks at what the installed SDK has."""
    parts = [test]
    for name in walk(test):
        if isinstance(name, ast.Name | ast.Attribute):
            parts += filter(None, map(assigned_value, program.definitions(name)))
    return any(_is_probe(program, node) for part in parts for node in walk(part))


def _is_probe(program: Program, call: ast.AST) -> bool:
    if not isinstance(call, ast.Call) or not call.args:
        return False
    name, subject = last_name(call.func), call.args[0]
    if name == "hasattr":
        return program.is_instance(subject, sdk.LOWLEVEL) or any(map(program.library.owns, program.symbols(subject)))
    return name == "find_spec" and "mcpserver" in (string_of(subject) or "")


def _decided_by_version(program: Program) -> Iterator[ast.AST]:
    for answer in _major_tests(program):
        for outer in ancestors(answer):
            if isinstance(outer, ast.If | ast.IfExp) and is_within(answer, outer.test):
                yield from _branches(outer)
            elif isinstance(outer, ast.Call) and last_name(outer.func) in SKIPS:
                yield _skipped_by(outer)


def _major_tests(program: Program) -> list[ast.AST]:
    """The expressions that say whether v2 is installed, followed through the variables that hold the answer."""
    pending: list[tuple[ast.AST, bool]] = [(call, False) for call in _version_lookups(program)]
    found = []
    for node, is_answer in pending:
        tests = [outer for outer in ancestors(node) if isinstance(outer, ast.Compare | ast.Call)]
        tells_majors = is_answer or any(map(_names_the_boundary, tests))
        if tells_majors:
            found.append(node)
        for read in _reads_of_result(program, node, is_answer):
            if (read, tells_majors) not in pending:
                pending.append((read, tells_majors))
    return found


def _names_the_boundary(test: ast.AST) -> bool:
    compares = isinstance(test, ast.Compare) or last_name(getattr(test, "func", None)) == "startswith"
    return compares and bool(NAMES_THE_BOUNDARY.search(ast.unparse(test)))


def _version_lookups(program: Program) -> Iterator[ast.Call]:
    for module in program.mentioning(sdk.PACKAGE):
        if not ASKS_VERSION.search(module.file.text):
            continue
        for text in module.strings.get(sdk.PACKAGE, ()):
            call = call_taking(text)
            if call and last_name(call.func).endswith("version"):
                yield call


def _reads_of_result(program: Program, node: ast.AST, is_answer: bool) -> list[ast.AST]:
    """Where the variable or the function is used that gets its value from the node."""
    statement = statement_of(node)
    value = getattr(statement, "value", None)
    if is_answer and value is not node and not isinstance(value, ast.UnaryOp | ast.BoolOp):
        return []
    if isinstance(statement, ast.Return):
        function = next(outer for outer in ancestors(node) if isinstance(outer, ast.FunctionDef | ast.AsyncFunctionDef))
        return [reference for reference, _ in program.references(function)]
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return []
    targets = [name for name in walk(statement) if isinstance(name, ast.Name) and not is_load(name)]
    return [place for name in targets for place in occurrences(program, name.id, name) if is_load(place)]


def _branches(choice: ast.If | ast.IfExp) -> Iterator[ast.AST]:
    """A test that only refuses the wrong SDK chooses nothing. After an early return, the rest is the other branch."""
    if isinstance(choice, ast.IfExp) or choice.orelse:
        yield choice
    elif isinstance(choice.body[-1], ast.Return):
        block = block_of(choice)
        yield from block[block.index(choice) :]
    elif not _refuses(choice.body[-1]):
        yield choice


def _refuses(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return last_name(statement.value.func) in ("exit", "print", "warn", "warning", "error")
    return isinstance(statement, ast.Raise)


def _skipped_by(mark: ast.Call) -> ast.AST:
    statement = statement_of(mark)
    if isinstance(statement, ast.Assign) and last_name(statement.targets[0]) == "pytestmark":
        return parent(statement) or statement
    return statement


@remembered
def _shim_flags(program: Program) -> set[str]:
    return {flag for choice in _choices(program) for flag in _flags_set_in(choice)}


def is_shim(program: Program, node: ast.AST) -> bool:
    if shims(program) and (is_within(node, shims(program)) or _is_under_test_of(node, _shim_flags(program))):
        return True
    return _is_meant_to_fail(program, node)


def _is_meant_to_fail(program: Program, node: ast.AST) -> bool:
    """A test, written for v2, that a name of v1 is gone."""
    expected = {last_name(cls) for call in expectations_around(node) for cls in alternatives(call.args[0])}
    return bool(expected & IMPORT_ERRORS) and module_of(node) in map(module_of, v2_signs(program))


def is_optional(node: ast.AST) -> bool:
    """Whether the code carries on if an import here fails."""
    for handler in handlers_around(node):
        if _catches_import_error(handler) and not isinstance(handler.body[-1], ast.Raise):
            return True
    return False


def in_import_fallback(node: ast.AST) -> bool:
    return any(_catches_import_error(outer) for outer in ancestors(node) if isinstance(outer, ast.ExceptHandler))


def _catches_import_error(handler: ast.ExceptHandler) -> bool:
    return any(last_name(cls) in IMPORT_ERRORS for cls in alternatives(handler.type))
