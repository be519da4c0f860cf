"""Fields of the protocol types went from camelCase to snake_case."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import product

from mcp_migrate.api import (
    Const,
    Display,
    Finding,
    Program,
    Rename,
    Replace,
    Severity,
    argument,
    assigned_targets,
    call_of,
    call_taking,
    copy,
    enclosing,
    function_of,
    imported,
    is_load,
    is_mock,
    last_name,
    module_of,
    named_on,
    onward,
    parent,
    remembered,
    rule,
    scope_of,
    statement_of,
    string_of,
)

from .. import sdk
from ..usage.evidence import Access, Evidence, all_accesses, is_double, supplied_by_project
from .doubles import fields_named, given_to_doubles

SDK_ALONE = {
    *("inputSchema", "outputSchema", "structuredContent", "isError", "serverInfo", "uriTemplate", "resourceTemplates"),
    *("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint", "listChanged", "requestedSchema"),
    *("modelPreferences", "includeContext", "costPriority", "speedPriority", "intelligencePriority", "elicitationId"),
    *("progressToken", "taskSupport"),
}
"""Other libraries have the rest of the names too, such as `mimeType` and `requestId`."""
TAKE_FIELD_NAMES = {
    "model_copy": ["update"],
    **dict.fromkeys(("model_dump", "model_dump_json"), ("include", "exclude")),
}
FIELD_DECORATORS = ("field_validator", "field_serializer", "validator")
FIELD_TABLES = ("model_fields", "model_fields_set", "__fields__", "__fields_set__")
META = "mcp.types.RequestParams.Meta"


@remembered
def _accesses(program: Program, name: str) -> list[Access]:
    classes = [cls for cls in sdk.renamed_fields()[name] if cls != META]
    found = all_accesses(program, name, classes, exclusive=name in SDK_ALONE)
    return [each for each in found if not _reads_meta(program, each.receiver) and not _tries_both(each, name)]


def _reads_meta(program: Program, receiver: ast.expr) -> bool:
    return program.is_instance(receiver, META) or (last_name(receiver) == "meta" and program.is_unknown(receiver))


def _tries_both(access: Access, name: str) -> bool:
    """Code that looks for either spelling works on both majors as it is."""
    new, region = sdk.snake_case(name), function_of(access.node) or statement_of(access.node)
    if new.encode() not in module_of(region).words:
        return False
    probes = [
        each
        for each in ast.walk(region)
        if isinstance(each, ast.Call) and last_name(each.func) in ("getattr", "hasattr")
    ]
    probed = {
        string_of(each.args[1])
        for each in probes
        if len(each.args) > 1 and ast.dump(each.args[0]) == ast.dump(access.receiver)
    }
    read = any(
        isinstance(each, ast.Attribute) and each.attr == new and ast.dump(each.value) == ast.dump(access.receiver)
        for each in ast.walk(region)
    )
    return new in probed or (read and (name in probed or bool(enclosing(access.node, ast.Try))))


def _on_double(program: Program, access: Access) -> bool:
    values = program.values(access.receiver)
    return (
        access.evidence is not Evidence.MIXED
        and bool(values)
        and all(is_mock(each) or is_double(each) for each in values)
        and module_of(access.node).is_test
    )


def _findings(program: Program, kind: type[ast.AST], effect: str) -> Iterator[Finding]:
    for name in sdk.renamed_fields():
        new = sdk.snake_case(name)
        for access in _accesses(program, name) if program.mentioning(name) else ():
            if (
                isinstance(access.node, kind)
                and access.evidence is not Evidence.OTHER
                and not _on_double(program, access)
            ):
                likely = name in SDK_ALONE or b"ClientSession" in module_of(access.node).words
                if access.evidence is Evidence.GUESS and not likely and not _handles_sdk_objects(program, access):
                    continue
                edits = [Rename(access.node, name, new)]
                yield access.finding(
                    f"`{name}` is `{new}` on v2{effect}.",
                    f"Write `{new}`.",
                    edits,
                    None if likely else Severity.WARNING,
                )


def _handles_sdk_objects(program: Program, access: Access) -> bool:
    return bool(program.mentioning("ClientSession")) or b"mcp" in module_of(access.node).words


@rule(
    "camel-attribute",
    before="from mcp.types import Tool\n\ndef schema(tool: Tool):\n    return tool.inputSchema",
    after="from mcp.types import Tool\n\ndef schema(tool: Tool):\n    return tool.input_schema",
    proves_v1=True,
)
def camel_attribute(program: Program) -> Iterator[Finding]:
    """Fields of the protocol types are snake_case.

    The receiver decides: values are followed through assignments, calls, containers and other modules. The
    project's own classes, dict keys and constructor keywords stay. Test doubles follow the code they stand in for.
    """
    yield from _findings(program, ast.Attribute, "")
    for name, classes in sdk.renamed_fields().items():
        places: list[ast.AST] = [
            *(
                each
                for each in program.nodes(name, ast.MatchClass)
                if name in each.kwd_attrs and program.is_instance(each, *classes)
            ),
            *(
                each
                for each in fields_named(program, name)
                if set(classes).intersection(_lineage_around(program, each))
            ),
        ]
        yield from (_renamed(each, name) for each in places)
        yield from _doubles(program, name)


def _lineage_around(program: Program, field: ast.AST) -> list[str | ast.ClassDef]:
    cls = enclosing(field, ast.ClassDef)
    return program.lineage(cls) if cls else []


def _doubles(program: Program, name: str) -> Iterator[Finding]:
    if not any(module.is_test for module in program.mentioning(name)):
        return
    real = [each for each in _accesses(program, name) if not _on_double(program, each)]
    reads = {each.evidence for each in real if is_load(each.node) or isinstance(each.node, ast.Constant)}
    if Evidence.SDK not in reads:
        return
    assigned = (each.node for each in _accesses(program, name) if _on_double(program, each))
    places = dict.fromkeys([*assigned, *given_to_doubles(program, name)])
    new = sdk.snake_case(name)
    for place in places:
        message = f"This test double has `{name}`, but the code it stands in for reads `{new}` on v2."
        certain = reads == {Evidence.SDK} or b"mcp" in module_of(place).words
        yield Finding(
            place,
            message,
            f"Write `{new}`.",
            [Rename(place, name, new)],
            certain,
            None if certain else Severity.WARNING,
        )


@rule(
    "camel-string",
    before='from mcp.types import CallToolResult\n\ndef failed(result: CallToolResult):\n    return getattr(result, "isError", False)',
    after='from mcp.types import CallToolResult\n\ndef failed(result: CallToolResult):\n    return getattr(result, "is_error", False)',
    proves_v1=True,
)
def camel_string(program: Program) -> Iterator[Finding]:
    """A camelCase field that is named in a string is silently not found.

    `getattr` returns its default, `hasattr` is false, and `model_copy(update=...)`, `include=` and `exclude=`
    ignore the key.
    """
    yield from _findings(program, ast.Constant, ", so this finds nothing and raises nothing")
    yield from _looked_up_indirectly(program)
    yield from _among_fields(program)
    yield from _in_format_strings(program)
    yield from _validated_in_subclasses(program)
    for method, names in TAKE_FIELD_NAMES.items():
        for given in (each for name in names for each in program.keywords(name, method)):
            call = call_taking(given.value)
            if call and isinstance(call.func, ast.Attribute) and call.func.attr == method:
                yield from _keys(program, call.func.value, given.value)


def _among_fields(program: Program) -> Iterator[Finding]:
    """`"mimeType" in resource.model_fields_set`, and `Tool.model_fields["inputSchema"]`."""
    for table in (each for name in FIELD_TABLES for each in program.attributes(name)):
        owner = table.value
        owners = {*program.symbols(owner), *(cls for each in program.values(owner) for cls in program.classes_of(each))}
        for use in onward(program, table) if any(map(sdk.is_protocol_type, owners)) else ():
            holder = parent(use)
            lookup = call_of(holder) if isinstance(holder, ast.Attribute) else holder
            for key in (
                ast.iter_child_nodes(lookup) if isinstance(lookup, ast.Compare | ast.Subscript | ast.Call) else ()
            ):
                if (name := string_of(key)) in sdk.renamed_fields():
                    yield _renamed(key, name)


def _in_format_strings(program: Program) -> Iterator[Finding]:
    """`"{tool.inputSchema}".format(tool=tool)`."""
    for name, classes in sdk.renamed_fields().items():
        field = rf"\{{(\w*)([\w.\[\]]*)\.{name}\b"
        sources = (
            each for each in program.mentioning(name) if b"format" in each.words and re.search(field, each.file.text)
        )
        for text in (
            each for module in sources for value in module.strings if name in value for each in module.strings[value]
        ):
            methods = (each for each in map(parent, onward(program, text)) if each and last_name(each) == "format")
            for call, found in product(filter(None, map(call_of, methods)), re.finditer(field, str(text.value))):
                given = argument(call, found[1], int(found[1] or 0) if not found[1].isidentifier() else None)
                is_ours = bool(given and not found[2] and program.is_instance(given, *classes))
                if is_ours or found[2] or not given or program.is_unknown(given):
                    yield _renamed(text, name, safe=is_ours or name in SDK_ALONE)


def _validated_in_subclasses(program: Program) -> Iterator[Finding]:
    """`@field_validator("inputSchema")` in a subclass of a protocol type."""
    for name, classes in sdk.renamed_fields().items():
        for text in program.strings(name):
            decorates = (call := call_taking(text)) and last_name(call.func) in FIELD_DECORATORS
            if decorates and set(classes).intersection(_lineage_around(program, text)):
                yield _renamed(text, name)


def _renamed(node: ast.AST, name: str, effect: str = "", safe: bool = True) -> Finding:
    new = sdk.snake_case(name)
    return Finding(node, f"`{name}` is `{new}` on v2{effect}.", f"Write `{new}`.", [Rename(node, name, new)], safe)


def _looked_up_indirectly(program: Program) -> Iterator[Finding]:
    """`attrgetter("isError")`, and `getattr(result, key)` for a key that is also wanted as it is."""
    listed = [text for name in sdk.renamed_fields() for text in program.strings(name) if not named_on(text)]
    for text in listed:
        name, call = str(text.value), call_taking(text)
        if call and call in program.calls_to("operator.attrgetter") and not supplied_by_project(program, name):
            yield _renamed(text, name, safe=name in SDK_ALONE)
    travelling = {each.value for each in listed if _travels(each)}
    lookups = (
        call_of(each)
        for name in (("getattr", "hasattr", "setattr") if travelling else ())
        for module in program.mentioning(name)
        for each in module.names.get(name, ())
    )
    for call in filter(None, lookups):
        key = call.args[1] if len(call.args) > 1 and not isinstance(call.args[1], ast.Constant) else None
        names = (
            (each.value for each in program.origins(key) if isinstance(each, Const) and each.value in travelling)
            if key
            else ()
        )
        classes = [cls for name in names for cls in sdk.renamed_fields().get(str(name), ())]
        if key and classes and program.is_instance(call.args[0], *classes):
            edit = Replace(key, f"{imported('pydantic.alias_generators', 'to_snake')}({copy(key)})")
            yield Finding(
                key,
                "This can be a camelCase name, which v2's fields no longer have.",
                "Convert it with `to_snake`.",
                [edit],
            )


def _travels(text: ast.Constant) -> bool:
    """False for a string that is used on the spot, as the key of a wire message, or is tried beside its new spelling."""
    holder, call = parent(text), call_taking(text)
    beside = [*getattr(holder, "elts", ()), *(call.args if call else ())]
    if sdk.snake_case(str(text.value)) in map(string_of, beside):
        return False
    if isinstance(holder, ast.Dict) and text in holder.keys:
        is_table = isinstance(scope_of(holder), ast.Module | ast.ClassDef) and bool(assigned_targets(holder))
        return is_table and not module_of(text).is_test
    looks_up = call and last_name(call.func) in ("get", "pop", "setdefault") and isinstance(call.func, ast.Attribute)
    return not looks_up and not isinstance(holder, ast.Subscript | ast.Compare)


def _keys(program: Program, model: ast.expr, given: ast.expr) -> Iterator[Finding]:
    displays = (each.node for each in program.values(given) if isinstance(each, Display))
    for key in (node for display in displays for node in _own_keys(display)):
        name = key.arg if isinstance(key, ast.keyword) else string_of(key)
        if name in sdk.renamed_fields() and (
            program.is_instance(model, *sdk.renamed_fields()[name]) or (name in SDK_ALONE and program.is_unknown(model))
        ):
            yield _renamed(key, name, ", so this key is ignored")


def _own_keys(display: ast.expr) -> list[ast.AST]:
    if isinstance(display, ast.Dict):
        return [key for key in display.keys if key]
    return [*getattr(display, "elts", ()), *getattr(display, "keywords", ())]
