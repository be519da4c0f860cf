"""Dumps of the protocol types: their keys changed, and results have new ones."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    History,
    Object,
    Program,
    Rename,
    Replace,
    Severity,
    Values,
    call_of,
    call_taking,
    keyword,
    last_name,
    module_of,
    nested,
    onward,
    operand,
    parent,
    remembered,
    rule,
    unpacked,
)

from .. import sdk
from ..usage.arguments import unpacked_keywords

DUMPS = ("model_dump", "model_dump_json", "dict", "json")
ADAPTER_DUMPS = ("dump_python", "dump_json")
NEVER_NONE = {"result_type", "ttl_ms", "cache_scope"}
RESULT = "from mcp.types import CallToolResult\n\ndef as_dict(result: CallToolResult):\n    return result."


@cache
def _has_renamed_field(cls: str, seen: frozenset[str] = frozenset()) -> bool:
    """In itself, or in anything that it holds."""
    fields = sdk.v1().fields(cls)
    held = {name for field in fields for name in _names_in(sdk.v1().member(cls, field)) if sdk.is_protocol_type(name)}
    return any(each in sdk.renamed_fields() for each in fields) or any(
        _has_renamed_field(each, seen | {cls}) for each in held - seen - {cls}
    )


def _names_in(declared: Any) -> list[str]:
    return (
        [name for each in declared for name in _names_in(each)]
        if isinstance(declared, list)
        else [declared] * bool(declared)
    )


def _sdk_classes(program: Program, values: Values) -> set[str]:
    """The protocol types that these values are, less the request's meta, which has a rule of its own."""
    found = {next(filter(sdk.is_protocol_type, program.classes_of(each)), "") for each in values}
    return {each for each in found if isinstance(each, str) and each and not each.endswith(".Meta")}


def _held_classes(program: Program, cls: ast.ClassDef) -> set[str]:
    """The protocol types in the fields of one of the project's own models."""
    fields = (each for each in cls.body if isinstance(each, ast.AnnAssign) and last_name(each.target)[:1] != "_")
    annotations = (each.annotation for each in fields if "ClassVar" not in ast.dump(each.annotation))
    named = {
        name
        for annotation in annotations
        for part in ast.walk(annotation)
        if isinstance(part, ast.Name | ast.Attribute)
        for name in program.symbols(part)
    }
    return set(filter(sdk.is_protocol_type, named))


@remembered
def _dumps(program: Program) -> list[tuple[ast.Call, ast.expr]]:
    found = (each for name in DUMPS for each in program.attributes(name))
    dumps = [(call, each.value) for each in found if (call := call_of(each))]
    adapted = (call_of(each) for name in ADAPTER_DUMPS for each in program.attributes(name))
    dumps += [(call, call.args[0]) for call in adapted if call and call.args]
    return [(call, model) for call, model in dumps if "by_alias" not in unpacked_keywords(program, call)]


def _dumped(program: Program, call: ast.Call, model: ast.expr) -> Values:
    """A `TypeAdapter` also dumps containers, and says of which type."""
    if not isinstance(call.func, ast.Attribute) or call.func.attr not in ADAPTER_DUMPS:
        return program.values(model)
    return nested(program.flow, program.values(model) | program.values(call.func.value))


@rule(
    "model-dump",
    before=RESULT + "model_dump()",
    after="return result.model_dump(by_alias=True)",
    history=History.FROM_V1,
)
def model_dump(program: Program) -> Iterator[Finding]:
    """A plain `model_dump()` of a protocol type now has snake_case keys.

    `by_alias=True` brings the camelCase keys back. One difference remains: `meta` is then spelt `_meta`. Code that
    is seen to read that key follows.
    """
    message = "On v2 this gives snake_case keys."
    for call, model in _dumps(program):
        given = keyword(call, "by_alias")
        if given and program.constants(given.value) != {False}:
            continue
        values = _dumped(program, call, model)
        own = [each.cls for each in values if isinstance(each, Object) and isinstance(each.cls, ast.ClassDef)]
        classes = _sdk_classes(program, values).union(*(_held_classes(program, each) for each in own))
        edits = [Replace(given.value, "True") if given else _with_default(program, call, "by_alias", "True")]
        if any(map(_has_renamed_field, classes)):
            edits += [Rename(each, "meta", "_meta") for each in _meta_keys(program, call) if not own]
            aliased = any(
                "alias" in (each.arg or "") for cls in own for each in ast.walk(cls) if isinstance(each, ast.keyword)
            )
            yield Finding(
                call,
                message,
                "Pass `by_alias=True`." + " Mind the project's own aliases." * aliased,
                edits,
                safe=not aliased,
            )
        elif (
            program.is_unknown(model)
            and b"ClientSession" in module_of(call).words
            and re.search("result|response|tool|content|resource|prompt", last_name(model))
            and last_name(call.func).startswith("model_")
        ):
            yield Finding(
                call,
                f"If this is one of the SDK's types: {message.lower()}",
                "Pass `by_alias=True`.",
                edits,
                False,
                Severity.WARNING,
            )
    raw: list[tuple[ast.expr, ast.expr]] = [(each, each.value) for each in program.attributes("__dict__")]
    raw += (
        [
            (call, call.args[0])
            for name in ("vars", "dict")
            for call in program.calls_to(f"builtins.{name}")
            if call.args
        ]
        if program.mentioning("ClientSession")
        else []
    )
    for node, model in raw:
        if any(
            field in sdk.renamed_fields()
            for cls in _sdk_classes(program, program.values(model))
            for field in sdk.v1().fields(cls)
        ):
            yield Finding(node, message, "Use `model_dump(by_alias=True)`, which also dumps what it holds.")


def _with_default(program: Program, call: ast.Call, name: str, value: str) -> Edit:
    """A keyword that gives way to one in the call's `**mapping`, if that cannot be seen through."""
    if None not in unpacked_keywords(program, call):
        return AddItem(call, f"{name}={value}", before=next((each for each in call.keywords if not each.arg), None))
    mapping = unpacked(call)[-1]
    return Replace(mapping, f'{{"{name}": {value}, **{operand(mapping)}}}')


def _meta_keys(program: Program, dump: ast.Call) -> list[ast.Constant]:
    """The strings that pick `meta` out of this dump, or out of a part of it."""
    keys, holders = program.strings("meta"), set[ast.AST | None]()
    for use in onward(program, dump) if keys else ():
        holder = parent(use)
        while isinstance(holder, ast.Subscript | ast.Attribute):
            holders.add(holder)
            holder = parent(holder)
        holders.update([holder] * isinstance(holder, ast.Compare))
    return [each for each in keys if parent(each) in holders or getattr(call_taking(each), "func", each) in holders]


@rule(
    "result-new-fields",
    before=RESULT + "model_dump(by_alias=True)",
    after='return result.model_dump(by_alias=True, exclude={"result_type"})',
    history=History.FROM_V1,
)
def result_new_fields(program: Program) -> Iterator[Finding]:
    """Results have new fields, such as `resultType`, which show up in their dumps."""
    for call, model in _dumps(program):
        classes = _sdk_classes(program, program.values(model)) and _sdk_classes(program, program.origins(model))
        members = {
            name
            for cls in classes
            if "root" in sdk.v1().fields(cls)
            for name in _names_in(sdk.v1().member(cls, "root"))
        }
        new = {field for cls in classes | members for field in sdk.v2().fields(cls) if field in NEVER_NONE}
        given = keyword(call, "exclude")
        if (
            not new
            or any(keyword(call, name) for name in ("include", "exclude_unset", "exclude_defaults"))
            or unpacked_keywords(program, call).keys() & {None, "exclude"}
            or (given and "result_type" in ast.dump(given))
        ):
            continue
        names = ", ".join(f'"{each}"' for each in sorted(new))
        edits: list[Edit] = (
            [AddItem(call, f"exclude={{{names}}}")]
            if not given
            else [AddItem(given.value, names)] * isinstance(given.value, ast.Set)
        )
        yield Finding(call, "On v2 this dump has keys that v1's results lacked.", f"Pass `exclude={{{names}}}`.", edits)
