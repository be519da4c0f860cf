"""camelCase names that reach `getattr` and its kin through a variable."""

from __future__ import annotations

import ast
from collections.abc import Container, Iterator
from typing import NamedTuple

from mcp_migrate.api import (
    Finding,
    Program,
    Replace,
    Severity,
    ancestors,
    assigned_targets,
    call_taking,
    copy,
    function_of,
    imported,
    is_load,
    last_name,
    module_of,
    named_on,
    occurrences,
    onward,
    parent,
    regex,
    scope_of,
    span,
    statement_of,
)

from .. import sdk
from ..usage.evidence import computed_lookups, supplied_by_project
from ..usage.syntax import reads_of_item
from .camel_strings import computed_keys, has_field
from .renaming import SDK_ALONE, renamed

LOOKUPS = ("getattr", "hasattr", "setattr")
FROM_THE_MODEL = regex(r"model_fields|__fields__|__dict__|\b(dir|vars)\(")
"""Ways to get names that the object itself has."""


class Journey(NamedTuple):
    """Where a string goes."""

    keys: set[ast.expr]
    """The lookups that it is the key of."""
    has_other_uses: bool


def looked_up_indirectly(program: Program) -> Iterator[Finding]:
    listed = [text for name in sdk.renamed_fields() for text in program.strings(name) if not named_on(text)]
    for text in listed:
        name, call = str(text.value), call_taking(text)
        if call and call in program.calls_to("operator.attrgetter") and not supplied_by_project(program, name):
            yield renamed(text, name, safe=name in SDK_ALONE)
    travelling = list(filter(_travels, listed))
    if not travelling:
        return
    wanted = _sdk_keys(program, {str(text.value) for text in travelling})
    names = set[str]().union(*wanted.values())
    journeys = {text: _journey(program, text, wanted) for text in travelling if text.value in names}
    renamable = [text for text, journey in journeys.items() if journey.keys and not journey.has_other_uses]
    for text in renamable:
        yield renamed(text, str(text.value), ", so the lookup by this name finds nothing")
    for key, key_names in wanted.items():
        arriving = [text for text, journey in journeys.items() if key in journey.keys]
        if set(arriving) <= set(renamable) and key_names <= {text.value for text in arriving}:
            continue
        message = "This can be a camelCase name, which v2's fields no longer have."
        yield Finding(key, message, "Convert it with `to_snake`.", [_to_snake(key)])


def looked_up_by_data(program: Program) -> Iterator[Finding]:
    """A name that comes from a file or a user, and so still has v1's spelling."""
    classes = {cls for owners in sdk.renamed_fields().values() for cls in owners}
    for call in computed_lookups(program, "getattr"):
        model, key = call.args[:2]
        if module_of(call).is_test or not program.project_of(call).came_from_v1:
            continue
        if isinstance(key, ast.Call) or FROM_THE_MODEL.search(span(function_of(call) or call).text):
            continue
        if program.is_instance(model, *classes) and not program.seen_constants(key):
            message = "If this name comes from data and is in camelCase, v2's fields no longer have it."
            yield Finding(
                key, message, "Convert it with `to_snake`.", [_to_snake(key)], safe=False, severity=Severity.WARNING
            )


def _to_snake(key: ast.expr) -> Replace:
    return Replace(key, f"{imported('pydantic.alias_generators', 'to_snake')}({copy(key)})")


def _sdk_keys(program: Program, names: set[str]) -> dict[ast.expr, set[str]]:
    """The keys of lookups on protocol types, each with the camelCase fields that it is seen to name."""
    lookups = [(call.args[0], call.args[1]) for function in LOOKUPS for call in computed_lookups(program, function)]
    found: dict[ast.expr, set[str]] = {}
    for model, key in (*lookups, *computed_keys(program)):
        fields = {name for name in names if has_field(program, model, name)}
        if fields and (named := fields.intersection(program.seen_constants(key))):
            found[key] = named
    return found


def _travels(text: ast.Constant) -> bool:
    """False for a string that is used on the spot, as the key of a wire message, or is tried beside its new spelling."""
    holder, call = parent(text), call_taking(text)
    others = module_of(text).strings.get(sdk.snake_case(str(text.value)), ())
    if any(_are_alternatives(text, other) for other in others):
        return False
    if isinstance(holder, ast.Dict) and text in holder.keys:
        is_table = isinstance(scope_of(holder), ast.Module | ast.ClassDef) and bool(assigned_targets(holder))
        return is_table and not module_of(text).is_test
    looks_up = call and last_name(call.func) in ("get", "pop", "setdefault") and isinstance(call.func, ast.Attribute)
    return not looks_up and not isinstance(holder, ast.Subscript | ast.Compare)


def _are_alternatives(old: ast.Constant, new: ast.Constant) -> bool:
    """As against a table that maps one spelling to the other."""
    return statement_of(old) is statement_of(new) and not isinstance(parent(old), ast.Dict)


def _journey(program: Program, text: ast.Constant, wanted: Container[ast.expr]) -> Journey:
    keys: set[ast.expr] = set()
    has_other_uses = False
    pending: list[ast.expr] = [text]
    for node in pending:
        if node in wanted:
            keys.add(node)
        elif not _is_in_complaint(node):
            following = _next_places(program, node)
            has_other_uses = has_other_uses or not following
            pending += [place for place in following if place not in pending]
    return Journey(keys, has_other_uses)


def _is_in_complaint(node: ast.expr) -> bool:
    """The message of a failed assertion may as well have the new name."""
    statement = statement_of(node)
    return isinstance(statement, ast.Assert) and statement.msg in (node, *ancestors(node))


def _next_places(program: Program, node: ast.expr) -> list[ast.expr]:
    """The expressions that get the string next, alone or in a sequence."""
    holder = parent(node)
    if isinstance(holder, ast.Tuple | ast.List | ast.Set):
        return [holder]
    if isinstance(holder, ast.For | ast.comprehension) and isinstance(holder.target, ast.Name):
        return reads_of_item(holder.target)
    found = onward(program, node)[1:]
    for target in assigned_targets(node):
        if not isinstance(target, ast.Name) or isinstance(scope_of(target), ast.ClassDef):
            return []
        places = occurrences(program, target.id, target)
        found += [place for place in places if isinstance(place, ast.expr) and is_load(place)]
    return found
