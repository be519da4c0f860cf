"""Fields of the protocol types went from camelCase to snake_case."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    Program,
    Rename,
    Severity,
    enclosing,
    function_of,
    is_load,
    is_mock,
    last_name,
    module_of,
    remembered,
    rule,
    statement_of,
    string_of,
    walk,
)

from .. import sdk
from ..usage.client_code import client_modules, is_client_module
from ..usage.declared import may_have_sdk
from ..usage.doubles import fields_named, given_to_doubles
from ..usage.evidence import Access, Evidence, all_accesses, is_double, is_foreign, is_used_as_method
from . import camel_strings
from .computed_names import looked_up_by_data, looked_up_indirectly
from .renaming import SDK_ALONE, is_inherited_field, renamed
from .stand_ins import renamed_stand_ins, with_stand_ins

META = "mcp.types.RequestParams.Meta"


@remembered
def _accesses(program: Program, name: str) -> list[Access]:
    classes = [cls for cls in sdk.renamed_fields()[name] if cls != META]
    found = all_accesses(program, name, classes, exclusive=name in SDK_ALONE)
    return [access for access in found if not _reads_meta(program, access.receiver) and not _tries_both(access, name)]


def _reads_meta(program: Program, receiver: ast.expr) -> bool:
    return program.is_instance(receiver, META) or (last_name(receiver) == "meta" and program.is_unknown(receiver))


def _tries_both(access: Access, name: str) -> bool:
    """Code that looks for either spelling works on both majors as it is."""
    new = sdk.snake_case(name)
    if not module_of(access.node).has_word(new):
        return False
    receiver = ast.dump(access.receiver)
    probed = set()
    is_read = False
    for node in walk(function_of(access.node) or statement_of(access.node)):
        if isinstance(node, ast.Call) and last_name(node.func) in ("getattr", "hasattr"):
            if len(node.args) > 1 and ast.dump(node.args[0]) == receiver:
                probed.add(string_of(node.args[1]))
        elif isinstance(node, ast.Attribute) and node.attr == new and ast.dump(node.value) == receiver:
            is_read = True
    if new in probed:
        return True
    return is_read and (name in probed or bool(enclosing(access.node, ast.Try)))


def _on_double(program: Program, access: Access) -> bool:
    if access.evidence is Evidence.MIXED or not module_of(access.node).is_test:
        return False
    values = program.values(access.receiver)
    return bool(values) and all(is_mock(value) or is_double(value) for value in values)


def _findings(program: Program, kind: type[ast.AST], effect: str) -> Iterator[Finding]:
    for name in filter(program.mentioning, sdk.renamed_fields()):
        new = sdk.snake_case(name)
        for access in with_stand_ins(program, _accesses(program, name), name):
            if not isinstance(access.node, kind) or access.evidence is Evidence.OTHER or _on_double(program, access):
                continue
            doubt = None
            if access.evidence is Evidence.GUESS and not _is_likely(program, access, name):
                if name not in SDK_ALONE and not _handles_sdk_objects(program, access):
                    continue
                doubt = Severity.WARNING
            edits = [Rename(access.node, name, new)]
            yield access.finding(f"`{name}` is `{new}` on v2{effect}.", f"Write `{new}`.", edits, doubt)


def _is_likely(program: Program, access: Access, name: str) -> bool:
    has_sign = name in SDK_ALONE or is_client_module(module_of(access.node))
    return has_sign and may_have_sdk(program) and not is_foreign(program, access.receiver)


def _handles_sdk_objects(program: Program, access: Access) -> bool:
    if module_of(access.node).has_word("mcp"):
        return True
    return bool(client_modules(program)) and not is_foreign(program, access.receiver)


@rule(
    "camel-attribute",
    before="from mcp.types import Tool\n\ndef schema(tool: Tool):\n    return tool.inputSchema",
    after="from mcp.types import Tool\n\ndef schema(tool: Tool):\n    return tool.input_schema",
    proves_v1=True,
    on_both="attribute",
    symptoms=[
        r"AttributeError: .* no attribute '(isError|[a-z]+Schema|structuredContent|mimeType|nextCursor|uriTemplate|[a-z]+Info|protocolVersion|[a-z]\w+Hint)'"
    ],
)
def camel_attribute(program: Program) -> Iterator[Finding]:
    """Fields of the protocol types are snake_case.

    The receiver decides: values are followed through assignments, calls, containers and other modules. The
    project's own classes and dict keys stay. Test doubles follow the code they stand in for.
    """
    yield from _findings(program, ast.Attribute, "")
    for name in filter(program.mentioning, sdk.renamed_fields()):
        for pattern in program.nodes(name, ast.MatchClass):
            if name in pattern.kwd_attrs and program.is_instance(pattern, *sdk.renamed_fields()[name]):
                yield renamed(pattern, name)
        for field in fields_named(program, name):
            if is_inherited_field(program, field, name):
                yield renamed(field, name)
        yield from renamed_stand_ins(program, _accesses(program, name), name)
        yield from _doubles(program, name)


def _doubles(program: Program, name: str) -> Iterator[Finding]:
    if not any(module.is_test for module in program.mentioning(name)):
        return
    real = [access for access in _accesses(program, name) if not _on_double(program, access)]
    reads = {access.evidence for access in real if is_load(access.node) or isinstance(access.node, ast.Constant)}
    if Evidence.SDK not in reads:
        return
    on_doubles = (access for access in _accesses(program, name) if _on_double(program, access))
    assigned = (access.node for access in on_doubles if not is_used_as_method(access.node))
    places = dict.fromkeys([*assigned, *given_to_doubles(program, name)])
    new = sdk.snake_case(name)
    for place in places:
        message = f"This test double has `{name}`, but the code it stands in for reads `{new}` on v2."
        certain = reads == {Evidence.SDK} or module_of(place).has_word("mcp")
        severity = None if certain else Severity.WARNING
        yield Finding(place, message, f"Write `{new}`.", [Rename(place, name, new)], safe=certain, severity=severity)


@rule(
    "camel-string",
    before='from mcp.types import CallToolResult\n\ndef failed(result: CallToolResult):\n    return getattr(result, "isError", False)',
    after='from mcp.types import CallToolResult\n\ndef failed(result: CallToolResult):\n    return getattr(result, "is_error", False)',
    proves_v1=True,
    on_both="field",
)
def camel_string(program: Program) -> Iterator[Finding]:
    """A camelCase field that is named in a string is silently not found.

    `getattr` returns its default, `hasattr` is false, and `model_copy(update=...)`, `include=` and `exclude=`
    ignore the key.
    """
    yield from _findings(program, ast.Constant, ", so this finds nothing and raises nothing")
    yield from looked_up_indirectly(program)
    yield from looked_up_by_data(program)
    yield from camel_strings.among_fields(program)
    yield from camel_strings.in_format_strings(program)
    yield from camel_strings.validated_in_subclasses(program)
    yield from camel_strings.given_to_methods(program)
