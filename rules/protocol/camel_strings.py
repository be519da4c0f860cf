"""camelCase fields that are named in strings which pydantic or `str.format` reads."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    Const,
    Display,
    Finding,
    Program,
    Rename,
    argument,
    call_of,
    call_taking,
    changes,
    is_load,
    iterated,
    last_name,
    onward,
    parent,
    remembered,
    string_of,
    walk,
)

from .. import sdk
from ..usage.evidence import is_foreign, supplied_by_project
from ..usage.mappings import keys_of
from .keys import key_used_on
from .renaming import SDK_ALONE, is_inherited_field, renamed

TAKE_FIELD_NAMES = {
    "model_copy": ["update"],
    **dict.fromkeys(("model_dump", "model_dump_json"), ("include", "exclude")),
}
FIELD_DECORATORS = ("field_validator", "field_serializer", "validator")
FIELD_TABLES = ("model_fields", "model_fields_set", "__fields__", "__fields_set__")
IGNORED = ", so this key is ignored"


def among_fields(program: Program) -> Iterator[Finding]:
    """`"mimeType" in resource.model_fields_set`, and `Tool.model_fields["inputSchema"]`."""
    for name in FIELD_TABLES:
        for table in program.attributes(name):
            keys = filter(None, map(key_used_on, onward(program, table)))
            old = [key for key in keys if key.name in sdk.renamed_fields()]
            if old and _is_protocol_model(program, table.value):
                yield from (renamed(key.key, key.name) for key in old)


def _is_protocol_model(program: Program, owner: ast.expr) -> bool:
    classes = [cls for value in program.values(owner) for cls in program.classes_of(value)]
    return any(map(sdk.is_protocol_type, [*program.symbols(owner), *classes]))


def in_format_strings(program: Program) -> Iterator[Finding]:
    """`"{tool.inputSchema}".format(tool=tool)`."""
    for name in sdk.renamed_fields():
        field = rf"\{{(\w*)([\w.\[\]]*)\.{name}\b"
        for module in program.mentioning(name):
            if not module.has_word("format"):
                continue
            for value, texts in module.strings.items():
                if name in value:
                    for text in texts:
                        yield from _formatted(program, text, name, re.findall(field, value))


def _formatted(program: Program, text: ast.Constant, name: str, fields: list[tuple[str, str]]) -> Iterator[Finding]:
    for head, path in fields:
        methods = (use for use in map(parent, onward(program, text)) if use and last_name(use) == "format")
        for call in filter(None, map(call_of, methods)):
            given = argument(call, head, None if head.isidentifier() else int(head or 0))
            if given and not path and program.is_instance(given, *sdk.renamed_fields()[name]):
                yield renamed(text, name)
            elif path or not given or program.is_unknown(given):
                yield renamed(text, name, safe=name in SDK_ALONE)


def validated_in_subclasses(program: Program) -> Iterator[Finding]:
    """`@field_validator("inputSchema")` in a subclass of a protocol type."""
    for name in sdk.renamed_fields():
        for text in program.strings(name):
            call = call_taking(text)
            if call and last_name(call.func) in FIELD_DECORATORS and is_inherited_field(program, text, name):
                yield renamed(text, name)


def given_to_methods(program: Program) -> Iterator[Finding]:
    """The keys of `model_copy(update=...)`, `include=` and `exclude=`."""
    for model, given in _field_arguments(program):
        yield from _ignored_keys(program, model, given.value, selects=given.arg != "update")


@remembered
def _field_arguments(program: Program) -> list[tuple[ast.expr, ast.keyword]]:
    found = []
    for method, parameters in TAKE_FIELD_NAMES.items():
        for parameter in parameters:
            for given in program.keywords(parameter, method):
                call = call_taking(given.value)
                if call and isinstance(call.func, ast.Attribute) and call.func.attr == method:
                    found.append((call.func.value, given))
    return found


def computed_keys(program: Program) -> Iterator[tuple[ast.expr, ast.expr]]:
    """The keys of those dicts and sets that are no literals, each with the model."""
    for model, given in _field_arguments(program):
        for value in program.values(given.value):
            if not isinstance(value, Display):
                continue
            stores = (change for change in changes(program.flow, value) if isinstance(change, ast.Subscript))
            keys = [*getattr(value.node, "keys", ()), *getattr(value.node, "elts", ())]
            keys += [store.slice for store in stores]
            if isinstance(value.node, ast.DictComp):
                keys.append(value.node.key)
            yield from ((model, key) for key in keys if key and not isinstance(key, ast.Constant))


def _ignored_keys(program: Program, model: ast.expr, given: ast.expr, selects: bool) -> Iterator[Finding]:
    displays = [value.node for value in program.values(given) if isinstance(value, Display)]
    keys = keys_of(program, given)
    for display in displays:
        for item in getattr(display, "elts", ()):
            keys.setdefault(string_of(item), []).append(item)
    for use in filter(None, map(key_used_on, onward(program, *displays))):  # Perhaps in a function that fills it.
        if isinstance(use.value, ast.Subscript) and not is_load(use.value):
            keys.setdefault(use.name, []).append(use.key)
    for name, places in keys.items():
        if name not in sdk.renamed_fields():
            continue
        if has_field(program, model, name):
            yield from _renamed_in_mapping(program, displays, name, places)
        elif name in SDK_ALONE and program.is_unknown(model) and not is_foreign(program, model):
            yield from (renamed(place, name, IGNORED, safe=False) for place in places)
    if selects and _is_protocol_model(program, model):
        yield from (renamed(key, name, IGNORED) for key, name in _nested_selections(displays))
        yield from _gathered_elsewhere(program, model, given, set(keys))


def _gathered_elsewhere(
    program: Program, model: ast.expr, given: ast.expr, written: set[str | None]
) -> Iterator[Finding]:
    """Names that reach the selection by way of other collections, which may serve other ends too."""
    items = iterated(program.tracing_flow, program.origins(given))
    names = {item.value for item in items if isinstance(item, Const) and isinstance(item.value, str)}
    for owner, key in computed_keys(program):
        if owner is model:
            written = written | set(map(str, program.seen_constants(key)))
    old = [name for name in sorted(names - written) if name in sdk.renamed_fields()]
    old = [name for name in old if sdk.snake_case(name) not in names and has_field(program, model, name)]
    if old:
        listed = ", ".join(f"`{name}`" for name in old)
        yield Finding(given, f"This can name {listed}, which v2 ignores here.", "Name those fields in snake_case.")


def has_field(program: Program, model: ast.expr, name: str) -> bool:
    if program.is_instance(model, *sdk.renamed_fields()[name]):
        return True
    if name not in SDK_ALONE or not program.is_unknown(model):
        return False
    return not is_foreign(program, model) and not supplied_by_project(program, name)


def _renamed_in_mapping(
    program: Program, displays: list[ast.expr], name: str, places: list[ast.AST]
) -> Iterator[Finding]:
    """Whatever else picks that key out of the same dict follows. If the dict also goes elsewhere, a person decides."""
    uses = onward(program, *displays)
    reads = [key.key for key in map(key_used_on, uses) if key and key.name == name and key.key not in places]
    is_private = not any(_leaves(program, use) for use in uses)
    for place in dict.fromkeys(places):
        finding = renamed(place, name, IGNORED, safe=is_private)
        finding.edits = [*finding.edits, *(Rename(read, name, sdk.snake_case(name)) for read in reads)]
        reads = []
        yield finding


def _leaves(program: Program, use: ast.expr) -> bool:
    """Whether something other than a protocol type gets to see the dict's keys."""
    if isinstance(parent(use), ast.FormattedValue) or use in getattr(parent(use), "elts", ()):
        return True
    if isinstance(holder := parent(use), ast.Dict):
        return holder.keys[holder.values.index(use)] is not None if use in holder.values else False
    call = call_taking(use)
    if not call or last_name(call.func) in (*TAKE_FIELD_NAMES, "len", "bool"):
        return False
    return not program.functions(call.func) and not _is_protocol_model(program, call.func)


def _nested_selections(displays: list[ast.expr]) -> Iterator[tuple[ast.AST, str]]:
    """`exclude={"tools": {"__all__": {"inputSchema"}}}`."""
    for display in displays:
        for inner in getattr(display, "values", ()):
            for node in walk(inner):
                name = string_of(node)
                if name in SDK_ALONE:
                    yield node, name
