"""The loggers of the SDK's HTTP requests."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    History,
    InsertAfter,
    Program,
    Severity,
    assigned_targets,
    call_taking,
    copy,
    last_name,
    module_of,
    parent,
    regex,
    rule,
    span,
    statement_of,
    walk,
)

from .connections import connects_over_http, http_connections
from .httpx_objects import IMPORTS
from .logger_files import logger_entries

NAMES = ("httpx", "httpcore")
ABOUT_LOGGING = regex(r"(?i)logg|log_?level|noisy|quiet|silenc")
ADVICE = "Configure that logger too."


@rule(
    "httpx-logger",
    before=IMPORTS + 'sse_client(url)\nlogging.getLogger("httpx").setLevel("WARNING")',
    after='logging.getLogger("httpx").setLevel("WARNING")\nlogging.getLogger("httpx2").setLevel("WARNING")',
    history=History.SUSPECT,
    severity=Severity.WARNING,
    on_both="same",
)
def httpx_logger(program: Program) -> Iterator[Finding]:
    """The SDK's requests, with their URLs, are now logged under `httpx2` and `httpcore2`.

    A statement, a `dictConfig` entry or an item of a list that configures the old logger is repeated for the
    new one. So is an entry in a JSON or YAML file.
    """
    if not http_connections(program):
        return
    for name in NAMES:
        for text in program.strings(name):
            module = module_of(text)
            if f"{name}2" in module.strings or not connects_over_http(program, module):
                continue
            edits = _repeat(text, span(text).text.replace(name, f"{name}2"))
            if edits is not None:
                yield Finding(text, _message(name), ADVICE, edits)
    yield from _in_files(program)


def _message(name: str) -> str:
    return f"On v2 the SDK's requests are logged under `{name}2`."


def _repeat(text: ast.Constant, twin: str) -> list[Edit] | None:
    """None if the string names no logger."""
    holder, call = parent(text), call_taking(text)
    if call and last_name(call.func) in ("getLogger", "get_logger"):
        statement = statement_of(text)
        if not isinstance(statement, ast.Expr):
            return []
        return [InsertAfter(statement, span(statement).text.replace(span(text).text, twin))]
    if isinstance(holder, ast.Dict) and text in holder.keys and _is_about_logging(holder):
        return [AddItem(holder, f"{twin}: {copy(holder.values[holder.keys.index(text)])}")]
    if isinstance(holder, ast.List | ast.Tuple | ast.Set) and _is_about_logging(holder):
        return [AddItem(holder, twin)]
    return None


def _is_about_logging(table: ast.expr) -> bool:
    """Going by its key, its name, or the loop that goes through it."""
    holder = parent(table)
    if isinstance(holder, ast.Dict) and table in holder.values:
        key = holder.keys[holder.values.index(table)]
        return bool(key and ABOUT_LOGGING.search(span(key).text))
    if isinstance(holder, ast.For):
        return "getLogger" in span(holder).text
    names = [last_name(target) for target in assigned_targets(table)]
    if any(map(ABOUT_LOGGING.search, [*names, getattr(holder, "arg", None) or ""])):
        return True
    loops = [loop for loop in module_of(table).nodes(ast.For) if "getLogger" in span(loop).text]
    return any(last_name(part) in names for loop in loops for part in walk(loop.iter))


def _in_files(program: Program) -> Iterator[Finding]:
    if all(module_of(use).is_test for use in http_connections(program)):
        return
    for project in program.projects:
        for name, edits in logger_entries(project):
            yield Finding(name, _message(name.text), ADVICE, edits)
