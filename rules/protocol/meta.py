"""A request's `meta` was a model, and is now a dict."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    Object,
    Program,
    Replace,
    call_of,
    call_taking,
    catches_all,
    caught_classes,
    copy,
    handlers_around,
    imported,
    is_load,
    is_none,
    keyword,
    last_name,
    module_of,
    onward,
    parent,
    rule,
    string_of,
)

from .. import sdk
from ..templates import template
from ..usage.common_names import ANY
from ..usage.evidence import is_double, is_from_v1
from .meta_doubles import as_dict, doubles, is_faked, key_for

CLASSES = ("mcp.types.RequestParams.Meta", "mcp.types.NotificationParams.Meta")
MESSAGE, ADVICE = "On v2 `meta` is a dict, with `progress_token` for the token.", "Use `meta.get(...)`."


@rule(
    "request-meta",
    before="from mcp.types import CallToolRequestParams\n\ndef token(params: CallToolRequestParams):\n    return params.meta.progressToken",
    after='return params.meta.get("progress_token")',
    proves_v1=True,
    on_both="meta",
)
def request_meta(program: Program) -> Iterator[Finding]:
    """A request's `meta` is a dict.

    Attribute access raises, and `getattr(meta, "key", None)` silently gives None.
    """
    found = []
    for use in onward(program, *_sources(program)):
        if is_faked(program, use) or not (program.is_instance(use, *CLASSES) or program.is_unknown(use)):
            continue
        if rewrite := _use(program, use):
            place, edits = rewrite
            found.append(Finding(place, MESSAGE, ADVICE, [] if _may_be_own_object(program, use) else edits))
    yield from found
    yield from doubles(program, reads_meta=bool(found))
    for cls in program.attributes("Meta"):
        if _is_params(program, cls.value):
            yield Finding(cls, "The `Meta` classes do not exist on v2.", "Use a dict.", _without_class(cls))


def _sources(program: Program) -> Iterator[ast.expr]:
    for read in (*program.attributes("meta"), *map(call_taking, program.strings("meta"))):
        if read and program.is_instance(read, *CLASSES):
            yield read
    for access in program.attributes("progressToken"):
        if last_name(access.value) == "meta" and program.is_unknown(access.value):
            yield access.value


def _may_be_own_object(program: Program, use: ast.expr) -> bool:
    objects = (value for value in program.values(use) if isinstance(value, Object) and not is_double(value))
    return any(isinstance(value.cls, ast.ClassDef) and not program.is_a(value, *CLASSES) for value in objects)


def _is_params(program: Program, owner: ast.expr) -> bool:
    if any(map(sdk.is_protocol_type, program.symbols(owner))):
        return True
    return program.is_instance(owner, *(name.removesuffix(".Meta") for name in CLASSES))


def _without_class(cls: ast.Attribute) -> list[Edit]:
    if call := call_of(cls):
        return [Replace(call, as_dict(call))]
    if isinstance(parent(cls), ast.Attribute):
        return []
    if "Notification" in last_name(cls.value):
        return [Replace(cls, f"dict[str, {ANY}]")]
    return [Replace(cls, imported("mcp.types", "RequestParamsMeta"))]


def _use(program: Program, meta: ast.expr) -> tuple[ast.AST, list[Edit]] | None:
    """The place that treats it as a model, if there is one, with its fix."""
    holder, call = parent(meta), call_taking(meta)
    if isinstance(holder, ast.Attribute) and (holder.attr == "__dict__" or not hasattr(dict, holder.attr)):
        return holder, _attribute(program, holder)
    if not call or call.args[:1] != [meta]:
        return None
    function = last_name(call.func)
    if function in ("dict", "vars") and is_from_v1(program, call):
        return call, [Replace(call, _on_the_wire(program, meta))]
    if function not in ("getattr", "hasattr") or len(call.args) < 2:
        return None
    if string_of(call.args[1]) in ("get", "items", "keys"):
        return None
    code = _probe(call) if function == "hasattr" else _lookup(call)
    return call, [Replace(call, code)] if code else []


def _probe(call: ast.Call) -> str:
    if string_of(call.args[1]) in ("model_extra", "model_dump", "progressToken"):
        return f"{copy(call.args[0])} is not None"
    return f"{_key(call.args[1])} in ({copy(call.args[0])} or {{}})"


def _lookup(call: ast.Call) -> str | None:
    meta, name, *default = call.args
    if string_of(name) == "model_dump":
        return None
    if string_of(name) == "model_extra":
        return copy(meta)
    arguments = [_key(name), *(copy(value) for value in default if not is_none(value))]
    return f"({copy(meta)} or {{}}).get({', '.join(arguments)})"


def _key(name: ast.expr) -> str:
    written = string_of(name)
    return key_for(written) if written else copy(name)


def _on_the_wire(program: Program, meta: ast.expr) -> str:
    is_sent = _forwards_meta(program)
    result = imported("mcp.types", "RequestParamsMeta") if is_sent else f"dict[str, {ANY}]"
    function = template("request_meta").helper("wire_meta", META=result, QUOTED_META=f'"{result}"', IS_SENT=is_sent)
    return f"{function}({copy(meta)})"


def _forwards_meta(program: Program) -> bool:
    """Whether a client session is given one, for which a type checker wants the SDK's type."""
    calls = program.method_calls(sdk.CLIENT_SESSION, "call_tool")
    return any(keyword(call, "meta") for call in calls if not module_of(call).is_test)


def _attribute(program: Program, access: ast.Attribute) -> list[Edit]:
    meta, name, call = copy(access.value), access.attr, call_of(access)
    if name == "model_extra":
        return [Replace(access, f'{{key: value for key, value in {meta}.items() if key != "progress_token"}}')]
    if name == "__dict__" or (call and name == "model_dump"):
        return [Replace(call or access, _on_the_wire(program, access.value))]
    if call:
        return []
    if name in ("progressToken", "progress_token") and is_load(access):
        return [Replace(access, f'{meta}.get("progress_token")')]
    return [Replace(access, f"{meta}[{key_for(name)}]"), *_catching_missing_keys(program, access)]


def _catching_missing_keys(program: Program, access: ast.Attribute) -> Iterator[Edit]:
    for handler in handlers_around(access):
        if "builtins.AttributeError" not in caught_classes(program, handler) or catches_all(program, handler):
            continue
        if isinstance(handler.type, ast.Tuple):
            yield from (AddItem(handler.type, name) for name in ("KeyError", "TypeError"))
        elif handler.type:
            yield Replace(handler.type, f"({copy(handler.type)}, KeyError, TypeError)")
