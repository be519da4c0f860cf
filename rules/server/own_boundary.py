"""What a server's own overrides already let through, judged by what they do."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import (
    Class,
    ErrorText,
    Failure,
    FunctionNode,
    Program,
    Symbol,
    alternatives,
    ancestors,
    assigned_value,
    caught_classes,
    enclosing,
    is_within,
    last_name,
    module_of,
    reaching,
    regex,
    remembered,
    string_of,
    walk,
)

from .. import sdk
from ..usage.evidence import is_from_v1
from ..usage.servers import Server
from .raised import ALIASES, ExceptionClass, classes_of, is_class_name

OVERRIDDEN = {"tool": "call_tool", "resource": "read_resource", "prompt": "get_prompt", "completion": "completion"}
SHOWN_AS_THEY_ARE = {
    "tool": {sdk.TOOL_ERROR, sdk.RESOURCE_ERROR, "mcp.shared.exceptions.UrlElicitationRequiredError"},
    "resource": {sdk.RESOURCE_ERROR, sdk.MCP_ERROR},
    "prompt": {sdk.MCP_ERROR},
    "completion": {sdk.MCP_ERROR},
}
VALIDATION_ERROR = "pydantic.ValidationError"
DOTTED = regex(r"\w[\w.]*")


class Passage(NamedTuple):
    """A `raise` in an override that sends the text of a handler's exception."""

    test: ast.expr | None
    """What the exception must pass."""
    classes: set[ExceptionClass]
    """Those that the test names. If it names none, any exception may pass."""
    packages: set[str]
    """Those whose classes all pass."""
    methods: list[FunctionNode]
    """Those that the test leaves the choice to."""


@remembered
def passages(program: Program, server: Server, kind: str) -> list[Passage]:
    found = []
    for statement, handler in _conversions(program, server, kind):
        if kind != "completion" and not _tells_the_cause(statement, handler):
            continue
        guards = (outer for outer in ancestors(statement) if isinstance(outer, ast.If) and is_within(outer, handler))
        test = next((guard.test for guard in guards), None)
        passage = _passage(program, server, test)
        if (
            passage.classes
            or kind not in ("tool", "resource")
            or not _leans_on_v1(program, passage, statement, handler)
        ):
            found.append(passage)
    return found


def _leans_on_v1(program: Program, passage: Passage, statement: ast.Raise, handler: ast.ExceptHandler) -> bool:
    """Whether it rewords some errors only, and leaves the text of the others to the SDK."""
    if any(last_name(cls).startswith("Unexpected") for cls in alternatives(handler.type)):
        return False
    passes_on = any(isinstance(node, ast.Raise) and not node.exc for node in walk(handler))
    return (passes_on or passage.test is not None) and is_from_v1(program, statement)


def _passage(program: Program, server: Server, test: ast.expr | None) -> Passage:
    if not test:
        return Passage(None, set(), set(), [])
    classes = _classes_in(program, test)
    packages: set[str] = set()
    methods = _choosers(server, test)
    for statement in (statement for method in methods for statement in method.body):
        classes |= _classes_in(program, statement)
        words = [text for text in map(string_of, walk(statement)) if text and DOTTED.fullmatch(text)]
        classes.update(f"{module}.{name}" for module in words for name in words if is_class_name(name))
        packages.update(word.removesuffix(".") for word in words if word.endswith("."))
    return Passage(test, classes - {sdk.MCP_ERROR}, packages, methods)


def _choosers(server: Server, test: ast.expr) -> list[FunctionNode]:
    """The method in `if self.method(cause):`."""
    if not isinstance(test, ast.Call) or list(map(last_name, test.args)) != ["cause"]:
        return []
    return server.overrides(last_name(test.func))


def is_let_through(program: Program, server: Server, kind: str, failure: Failure) -> bool:
    classes = set(classes_of(program, failure))
    if kind == "tool" and sdk.MCP_ERROR in classes:
        return converts_protocol_errors(program, server)
    if "builtins.ValueError" in classes or "builtins.AssertionError" in classes:
        classes.add(VALIDATION_ERROR)
    classes.update([ALIASES[cls] for cls in ALIASES if cls in classes])
    return any(_passes(passage, classes) for passage in passages(program, server, kind))


def _passes(passage: Passage, classes: set[ExceptionClass]) -> bool:
    if not passage.classes and not passage.packages:
        return True
    for cls in classes:
        if isinstance(cls, ast.ClassDef) and any(_is_in(cls, package) for package in passage.packages):
            return True
    return not passage.classes.isdisjoint(classes)


def _is_in(cls: ast.ClassDef, package: str) -> bool:
    return f"/{package.replace('.', '/')}/" in f"{module_of(cls).path.with_suffix('').as_posix()}/"


def converts_protocol_errors(program: Program, server: Server) -> bool:
    return any(
        sdk.MCP_ERROR in caught_classes(program, handler) for _, handler in _conversions(program, server, "tool")
    )


@remembered
def _conversions(program: Program, server: Server, kind: str) -> list[tuple[ast.Raise, ast.ExceptHandler]]:
    """Where an override catches an exception, and raises one whose text is shown."""
    found = []
    for method in server.overrides(OVERRIDDEN[kind]):
        for statement in walk(method):
            if not isinstance(statement, ast.Raise):
                continue
            handler = enclosing(statement, ast.ExceptHandler)
            if handler and SHOWN_AS_THEY_ARE[kind].intersection(classes_of(program, statement)):
                found.append((statement, handler))
    return found


def _tells_the_cause(statement: ast.Raise, handler: ast.ExceptHandler) -> bool:
    """Whether its message holds the caught error's `__cause__`, or what the `if` around it found in that error."""
    for part in walk(statement.exc or statement):
        if last_name(part) == "__cause__":
            return True
        if not isinstance(part, ast.Name):
            continue
        for value in filter(None, map(assigned_value, reaching(part))):
            names = set(map(last_name, walk(value)))
            if "__cause__" in names or (handler.name in names and enclosing(value, ast.NamedExpr)):
                return True
    return False


def _classes_in(program: Program, test: ast.AST) -> set[ExceptionClass]:
    found: set[ExceptionClass] = set()
    for node in walk(test):
        if not isinstance(node, ast.Name | ast.Attribute):
            continue
        for value in program.values(node):
            if isinstance(value, Class):
                found.add(value.node)
            elif isinstance(value, Symbol) and is_class_name(value.name):
                found.add(value.name)
    return found


def keeps_all_text(program: Program) -> bool:
    return program.projects[0].settings.keep_error_text is ErrorText.ALL
