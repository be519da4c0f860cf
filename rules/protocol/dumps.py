"""Dumps of the protocol types: their keys changed, and results have new ones."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache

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
    assigned_targets,
    call_taking,
    copy,
    function_of,
    keyword,
    last_name,
    module_of,
    onward,
    reaching,
    rule,
    statement_of,
    unpacked,
    walk,
)

from .. import sdk
from ..usage.arguments import add_keyword
from ..usage.client_code import is_client_module
from ..usage.evidence import is_foreign, is_from_v1
from ..usage.mappings import unpacked_keywords
from .dump_calls import Dump, all_dumps, dumped, plain_dumps, raw_dumps, takes_pydantics_keywords
from .dump_doubts import doubt_about
from .dump_readers import copied_into, fields_read, held_types
from .keys import key_used_on, mapping_read_by

NEVER_NONE = {"result_type", "ttl_ms", "cache_scope"}
RESULT = "from mcp.types import CallToolResult\n\ndef as_dict(result: CallToolResult):\n    return result."
SNAKE_KEYS = "On v2 this gives snake_case keys."


@cache
def _has_renamed_field(cls: str) -> bool:
    """In itself, or in anything that it holds."""
    types = [cls]
    for holder in types:
        for field in sdk.v1().fields(holder):
            if field in sdk.renamed_fields():
                return True
            types += held_types(holder, field).difference(types)
    return False


def _sdk_classes(program: Program, values: Values) -> set[str]:
    """The protocol types that these values are, less the request's meta, which has a rule of its own."""
    found = {next(filter(sdk.is_protocol_type, program.classes_of(value)), None) for value in values}
    return {cls for cls in found if isinstance(cls, str) and not cls.endswith(".Meta")}


def _held_classes(program: Program, cls: ast.ClassDef) -> set[str]:
    """The protocol types in the fields of one of the project's own models."""
    named = set()
    for field in cls.body:
        if not isinstance(field, ast.AnnAssign):
            continue
        if last_name(field.target).startswith("_") or "ClassVar" in ast.dump(field.annotation):
            continue
        for part in walk(field.annotation):
            if isinstance(part, ast.Name | ast.Attribute):
                named |= program.symbols(part)
    return set(filter(sdk.is_protocol_type, named))


@rule(
    "model-dump",
    before="from mcp.types import Tool\n\ndef as_dict(tool: Tool):\n    return tool.model_dump()",
    after="return tool.model_dump(by_alias=True)",
    history=History.FROM_V1,
    on_both="same",
)
def model_dump(program: Program) -> Iterator[Finding]:
    """A plain `model_dump()` of a protocol type now has snake_case keys.

    `by_alias=True` brings the camelCase keys back. One difference remains: `meta` is then spelt `_meta`. Code that
    is seen to read that key follows. The fix is unsafe where the same call may dump another model with aliases. A dump
    that only copies fields into another protocol type stays as it is.
    """
    for dump in plain_dumps(program):
        values = dumped(program, dump)
        own = [value.cls for value in values if isinstance(value, Object) and isinstance(value.cls, ast.ClassDef)]
        classes = _sdk_classes(program, values).union(*(_held_classes(program, cls) for cls in own))
        if any(map(_has_renamed_field, classes)):
            yield from _of_sdk_types(program, dump, classes, own)
        elif _looks_like_the_sdks(program, dump):
            message = f"If this is one of the SDK's types: {SNAKE_KEYS.lower()}"
            edits = [_by_alias(program, dump.call)]
            yield Finding(dump.call, message, "Pass `by_alias=True`.", edits, safe=False, severity=Severity.WARNING)
    for node, models in raw_dumps(program):
        fields = (field for cls in _sdk_classes(program, models) for field in sdk.v1().fields(cls))
        if not sdk.renamed_fields().keys().isdisjoint(fields):
            yield Finding(node, SNAKE_KEYS, "Use `model_dump(by_alias=True)`, which also dumps what it holds.")


def _of_sdk_types(program: Program, dump: Dump, classes: set[str], own: list[ast.ClassDef]) -> Iterator[Finding]:
    """`own` are the project's classes among what it dumps."""
    if not own and _needs_no_aliases(program, dump.call, classes):
        return
    uses = onward(program, dump.call)
    copying = [use for use in uses if _fills_protocol_type(program, use)]
    if copying:
        if not all(use in copying or _is_only_kept(use) for use in uses):
            advice = "Dump it again with `by_alias=True` for its other uses. Copying its fields needs the new names."
            yield Finding(dump.call, SNAKE_KEYS, advice)
        return
    if not takes_pydantics_keywords(program, dump):
        yield Finding(dump.call, SNAKE_KEYS, "Pass `by_alias=True` where this dumps one of the SDK's types.")
        return
    edits = [_by_alias(program, dump.call)]
    if not own:
        edits += _meta_keys(program, dump.call, classes)
    doubt = doubt_about(program, dump, own, uses)
    yield Finding(dump.call, SNAKE_KEYS, f"Pass `by_alias=True`. {doubt}".strip(), edits, safe=not doubt)


def _fills_protocol_type(program: Program, use: ast.expr) -> bool:
    """Then its keys have to be the names of fields, which changed as they did."""
    target = copied_into(use)
    return bool(target and _sdk_classes(program, program.values(target)))


def _needs_no_aliases(program: Program, dump: ast.Call, classes: set[str]) -> bool:
    """Whether its readers see none of the keys that changed, or just one, on the spot, which `dump-key` renames."""
    for use in onward(program, dump):
        if not _sees_one_key(use):
            return False
        read = key_used_on(use)
        if not read:
            continue
        if any(_has_renamed_field(held) for cls in classes for held in held_types(cls, read.name)):
            return False
        if "_" in read.name or (use is not dump and not read.name.islower()):
            return False
    return True


def _sees_one_key(use: ast.expr) -> bool:
    return _is_only_kept(use) or key_used_on(use) is not None


def _is_only_kept(use: ast.expr) -> bool:
    """Whether it is only put into a local variable, or has its type tested."""
    if targets := assigned_targets(use):
        return all(isinstance(target, ast.Name) and function_of(target) for target in targets)
    call = call_taking(use)
    return call is not None and last_name(call.func) == "isinstance"


def _looks_like_the_sdks(program: Program, dump: Dump) -> bool:
    if not is_client_module(module_of(dump.call)) or not dump.method.startswith("model_"):
        return False
    if not re.search("result|response|tool|content|resource|prompt", last_name(dump.model)):
        return False
    return program.is_unknown(dump.model) and not is_foreign(program, dump.model)


def _by_alias(program: Program, call: ast.Call) -> Edit:
    given = keyword(call, "by_alias")
    return Replace(given.value, "True") if given else _with_default(program, call, "by_alias", "True")


def _with_default(program: Program, call: ast.Call, name: str, value: str) -> Edit:
    """A keyword that gives way to one in the call's `**mapping`, if that cannot be seen through."""
    if None not in unpacked_keywords(program, call):
        return add_keyword(call, f"{name}={value}")
    mapping = unpacked(call)[-1]
    return Replace(mapping, f'{{"{name}": {value}, **{copy(mapping)}}}')


def _meta_keys(program: Program, dump: ast.Call, classes: set[str]) -> list[Edit]:
    if not program.strings("meta"):
        return []
    return [Rename(read.key, "meta", "_meta") for _, read in fields_read(program, dump, classes) if read.name == "meta"]


@rule(
    "dump-key",
    before=RESULT + 'model_dump()["isError"]',
    after='return result.model_dump()["is_error"]',
    on_both="dump-key",
)
def dump_key(program: Program) -> Iterator[Finding]:
    """A camelCase key is read from a plain dump, whose keys are snake_case on v2.

    `get` then gives its default in silence. In a project that is written for v1, `model-dump` deals with most.
    """
    if not any(mapping_read_by(text) for name in sdk.renamed_fields() for text in program.strings(name)):
        return
    for dump in plain_dumps(program):
        classes = _sdk_classes(program, dumped(program, dump))
        if not classes or None in unpacked_keywords(program, dump.call):
            continue
        if is_from_v1(program, dump.call) and not _needs_no_aliases(program, dump.call, classes):
            continue
        for mapping, read in fields_read(program, dump.call, classes):
            new = sdk.snake_case(read.name)
            if read.name not in sdk.renamed_fields() or _is_tried_too(read.key, new):
                continue
            message = f"This reads `{read.name}` from a dump that has `{new}` on v2."
            advice = f"Write `{new}`, or dump with `by_alias=True`."
            edits = [Rename(read.key, read.name, new)]
            yield Finding(read.key, message, advice, edits, safe=_is_only(mapping, dump.call))


def _is_tried_too(key: ast.expr, spelling: str) -> bool:
    others = module_of(key).strings.get(spelling, ())
    return any(statement_of(other) is statement_of(key) for other in others)


def _is_only(mapping: ast.expr, dump: ast.Call) -> bool:
    """Whether no other dict, such as one from the wire, can be read here."""
    if function_of(mapping) is not function_of(dump):
        return False
    names = (node for node in walk(mapping) if isinstance(node, ast.Name))
    return all(len(reaching(name)) == 1 for name in names)


@rule(
    "result-new-fields",
    before=RESULT + "model_dump(by_alias=True)",
    after='return result.model_dump(by_alias=True, exclude={"result_type"})',
    history=History.FROM_V1,
    on_both="same",
)
def result_new_fields(program: Program) -> Iterator[Finding]:
    """Results have new fields, such as `resultType`, which show up in their dumps."""
    for dump in all_dumps(program):
        call, model = dump.call, dump.model
        new = _new_fields(program, model)
        given = keyword(call, "exclude")
        if not new or all(map(_sees_one_key, onward(program, call))):
            continue
        if any(keyword(call, name) for name in ("include", "exclude_unset", "exclude_defaults")):
            continue
        if unpacked_keywords(program, call).keys() & {None, "exclude"} or (given and "result_type" in ast.dump(given)):
            continue
        names = ", ".join(f'"{name}"' for name in new)
        edits: list[Edit] = []
        if not given and takes_pydantics_keywords(program, dump):
            edits = [AddItem(call, f"exclude={{{names}}}")]
        elif given and isinstance(given.value, ast.Set):
            edits = [AddItem(given.value, f'"{name}"') for name in new]
        yield Finding(call, "On v2 this dump has keys that v1's results lacked.", f"Pass `exclude={{{names}}}`.", edits)


def _new_fields(program: Program, model: ast.expr) -> list[str]:
    if not _sdk_classes(program, program.values(model)):
        return []
    classes = _sdk_classes(program, program.origins(model))
    classes = classes.union(*(held_types(cls, "root") for cls in classes))
    return sorted({field for cls in classes for field in sdk.v2().fields(cls) if field in NEVER_NONE})
