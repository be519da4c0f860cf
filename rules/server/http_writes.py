"""Assignments to `server.settings`: which one is in force at a place, and how they are taken out."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Edit,
    Program,
    Remove,
    Replace,
    ReplaceText,
    Span,
    argument,
    assigned_value,
    bindings,
    block_of,
    call_of,
    copy,
    dominates,
    excludes,
    function_of,
    module_of,
    parent,
    reaching,
    regex,
    scope_of,
    span,
    starts_at,
    statement_of,
    uses,
)

from ..usage.http_transports import can_run, outcome
from ..usage.http_usage import SETTINGS, HttpUsage
from ..usage.linting import is_enabled
from .http_carrying import is_pure

COMMENTS_AT_END = regex(r"(?m)(^[ \t]*\r?\n)?(^[ \t]*#.*\n)+\Z")
"""With the blank line before them."""


class Undecided(Exception):
    """Which assignment is in force is only known at run time."""


def value_in_force(
    program: Program, usage: HttpUsage, writes: list[ast.expr], at: ast.AST, transport: str
) -> ast.expr | None:
    """The value that was assigned last when `at` runs for that transport. None if the constructor's still holds."""
    call = call_of(at) if transport else None
    chosen = argument(call, "transport", 0) if call else None
    found = None
    for write in sorted(writes, key=starts_at):
        statement = parent(write)
        if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
            raise Undecided
        if scope_of(write) is not scope_of(at):
            if len(writes) == 1 and _follows_construction(usage, statement):
                return statement.value
            if _is_for_another_run(usage, write, at):
                continue
            raise Undecided
        if excludes(write, at) or (chosen and not can_run(program, write, chosen, transport)):
            continue
        if starts_at(write) > starts_at(at) or not dominates(_certain_part(program, statement, chosen, transport), at):
            raise Undecided
        if not _is_on_same_server(write, at):
            raise Undecided
        found = statement.value
    return found


def _is_on_same_server(write: ast.expr, at: ast.AST) -> bool:
    """One factory or class can give two servers."""
    if not isinstance(write, ast.Attribute) or not isinstance(at, ast.Attribute):
        return False
    return is_one_object([server_of(write.value) or write.value, server_of(at.value) or at.value])


def is_one_object(receivers: list[ast.expr | None]) -> bool:
    spellings = {ast.dump(receiver) if receiver else None for receiver in receivers}
    origins = {tuple(reaching(receiver)) for receiver in receivers if isinstance(receiver, ast.Name)}
    return len(spellings) == 1 and len(origins) <= 1


def _certain_part(program: Program, statement: ast.stmt, chosen: ast.expr | None, transport: str) -> ast.stmt:
    """The outermost `if` that is sure to run the statement for that transport."""
    holder = parent(statement)
    while chosen and isinstance(holder, ast.If):
        if outcome(program, holder.test, chosen, transport) != (statement in holder.body):
            break
        statement, holder = holder, parent(holder)
    return statement


def _follows_construction(usage: HttpUsage, statement: ast.stmt) -> bool:
    calls = usage.constructions
    return len(calls) == 1 and _only_settings_between(usage, statement_of(calls[0]), statement)


def _is_for_another_run(usage: HttpUsage, write: ast.expr, at: ast.AST) -> bool:
    """Whether the write leads straight to a `run()` of its own, which lasts until the process ends."""
    if not any(serving.access is at and serving.listens for serving in usage.servings):
        return False
    runs = [serving.access for serving in usage.servings if serving.listens and serving.call]
    return any(statement_of(run) in block_of(statement_of(write)) and starts_at(write) < starts_at(run) for run in runs)


def stands_just_before(usage: HttpUsage, value: ast.expr, at: ast.AST) -> bool:
    first, last = statement_of(value), statement_of(at)
    if not isinstance(last, ast.Expr | ast.Assign | ast.Return) or scope_of(value) is not scope_of(at):
        return False
    return first is last or _only_settings_between(usage, first, last)


def _only_settings_between(usage: HttpUsage, first: ast.stmt, last: ast.stmt) -> bool:
    block = block_of(first)
    if last not in block or block.index(last) <= block.index(first):
        return False
    writes = {parent(write) for name in SETTINGS for write in usage.writes(name)}
    return writes.issuperset(block[block.index(first) + 1 : block.index(last)])


def server_of(settings: ast.expr) -> ast.expr | None:
    """`server`, for `server.settings` or a variable that holds it."""
    if isinstance(settings, ast.Name) and len(reaching(settings)) == 1:
        settings = assigned_value(reaching(settings)[0]) or settings
    return settings.value if isinstance(settings, ast.Attribute) and settings.attr == "settings" else None


def unused_aliases(receivers: list[ast.expr]) -> list[ast.stmt]:
    """Each `settings = server.settings` in a function that only these receivers read."""
    found = []
    for receiver in receivers:
        if not isinstance(receiver, ast.Name) or not function_of(receiver) or not server_of(receiver):
            continue
        statement = statement_of(reaching(receiver)[0])
        if all(use in receivers for use in uses(receiver.id, receiver)) and function_of(statement):
            found.append(statement)
    return list(dict.fromkeys(found))


def unused_locals(program: Program, dropped: list[ast.expr]) -> list[ast.stmt]:
    """Each `port = ...` in a function that only a dropped setting read."""
    found: list[ast.stmt] = []
    for value in dropped:
        if not isinstance(value, ast.Name) or uses(value.id, value) != [value]:
            continue
        binding, *others = bindings(value.id, value) or [value]
        statement = parent(binding)
        if others or not isinstance(statement, ast.Assign) or statement.targets != [binding]:
            continue
        if function_of(binding) is scope_of(binding) and is_pure(program, statement.value) and not _is_global(value):
            found.append(statement)
    return found


def _is_global(name: ast.Name) -> bool:
    return bindings(name.id, name) == bindings(name.id, module_of(name).tree)


def removing(program: Program, statements: list[ast.stmt]) -> list[Edit]:
    """With each `if` that would be left empty."""
    gone = dict.fromkeys(statements)
    for statement in statements:
        holder = parent(statement)
        if not isinstance(holder, ast.If) or not block_of(holder) or not is_pure(program, holder.test):
            continue
        is_elif = block_of(holder) == getattr(parent(holder), "orelse", None)
        if not is_elif and all(part in statements for part in (*holder.body, *holder.orelse)):
            gone[holder] = None
    outermost = [statement for statement in gone if parent(statement) not in gone]
    edits: list[Edit] = []
    for statement in outermost:
        edits += _joining_ifs(program, statement, outermost) or [Remove(statement)]
        if comment := _orphaned_comment(statement, outermost):
            edits.append(ReplaceText(comment, ""))
    return list(dict.fromkeys(edits))


def _joining_ifs(program: Program, statement: ast.stmt, gone: list[ast.stmt]) -> list[Edit]:
    """An `if` that would be left with only an `if` in it becomes one with that, where the linter demands it."""
    outer = parent(statement)
    if not isinstance(outer, ast.If) or outer.orelse or not span(outer).text.startswith("if"):
        return []
    inner, *rest = outer.body
    if not isinstance(inner, ast.If) or inner.orelse or inner in gone or not set(rest) <= set(gone):
        return []
    file, start, _ = span(outer)
    if "#" in file.text[start : span(inner).start] or not is_enabled(program, outer, "SIM102"):
        return []
    return [Replace(inner.test, f"{copy(outer.test)} and {copy(inner.test)}"), Replace(outer, copy(inner))]


def _orphaned_comment(first: ast.stmt, gone: list[ast.stmt]) -> Span | None:
    """The comment about settings that heads a paragraph of which nothing stays."""
    block = block_of(first)
    last = first
    for statement in block[block.index(first) + 1 :]:
        if statement.lineno > (last.end_lineno or 0) + 1:
            break
        if statement not in gone:
            return None
        last = statement
    file = span(first).file
    above = COMMENTS_AT_END.search(file.text, 0, file.line_start(span(first).start))
    if not above or "setting" not in above[0].lower() or first is module_of(first).tree.body[0]:
        return None
    return Span(file, *above.span())
