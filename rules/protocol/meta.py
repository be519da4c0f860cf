"""A request's `meta` was a model, and is now a dict."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    Program,
    Replace,
    call_of,
    call_taking,
    catches_all,
    caught_classes,
    copy,
    handlers_around,
    helper,
    imported,
    is_load,
    last_name,
    onward,
    operand,
    parent,
    rule,
    string_of,
)

from ..usage.common_names import ANY
from ..usage.evidence import is_from_v1
from .meta_doubles import as_dict, doubles, is_faked, key_for

CLASSES = ("mcp.types.RequestParams.Meta", "mcp.types.NotificationParams.Meta")
MESSAGE, ADVICE = "On v2 `meta` is a dict, with `progress_token` for the token.", "Use `meta.get(...)`."
WIRE_META = helper(
    "wire_meta",
    f'''
    def wire_meta(meta: {imported("collections.abc", "Mapping")}[str, {ANY}]) -> dict[str, {ANY}]:
        """A request's meta, with the keys that it has on the wire."""
        return {{"progressToken" if key == "progress_token" else key: value for key, value in meta.items()}}
    ''',
)


@rule(
    "request-meta",
    before="from mcp.types import CallToolRequestParams\n\ndef token(params: CallToolRequestParams):\n    return params.meta.progressToken",
    after='return params.meta.get("progress_token")',
    proves_v1=True,
)
def request_meta(program: Program) -> Iterator[Finding]:
    """A request's `meta` is a dict.

    Attribute access raises, and `getattr(meta, "key", None)` silently gives None.
    """
    reads = [*program.attributes("meta"), *filter(None, map(call_taking, program.strings("meta")))]
    sources = [each for each in reads if program.is_instance(each, *CLASSES)]
    sources += [
        each.value
        for each in program.attributes("progressToken")
        if last_name(each.value) == "meta" and program.is_unknown(each.value)
    ]
    uses = (
        each for each in onward(program, *sources) if program.is_instance(each, *CLASSES) or program.is_unknown(each)
    )
    found = [each for use in uses if not is_faked(program, use) and (each := _use(program, use))]
    yield from (Finding(place, MESSAGE, ADVICE, edits) for place, edits in found)
    yield from doubles(program, reads_meta=bool(found))
    for cls in (
        each
        for each in program.attributes("Meta")
        if any(name.startswith("mcp.types.") for name in program.symbols(each.value))
        or program.is_instance(each.value, *(name.removesuffix(".Meta") for name in CLASSES))
    ):
        call = call_of(cls)
        if call:
            edit = Replace(call, as_dict(call))
        else:
            edit = Replace(
                cls,
                imported("mcp.types", "RequestParamsMeta")
                if "Notification" not in last_name(cls.value)
                else f"dict[str, {ANY}]",
            )
        yield Finding(
            cls,
            "The `Meta` classes do not exist on v2.",
            "Use a dict.",
            [edit] * (not isinstance(parent(cls), ast.Attribute)),
        )


def _use(program: Program, meta: ast.expr) -> tuple[ast.AST, list[Edit]] | None:
    holder, call = parent(meta), call_taking(meta)
    if (isinstance(holder, ast.Attribute) and not hasattr(dict, holder.attr)) or (
        isinstance(holder, ast.Attribute) and holder.attr == "__dict__"
    ):
        return holder, _attribute(program, holder)
    function = last_name(call.func) if call and call.args[:1] == [meta] else ""
    if call and function in ("getattr", "hasattr") and len(call.args) > 1:
        name = string_of(call.args[1])
        key, mapping = key_for(name) if name else copy(call.args[1]), f"({copy(meta)} or {{}})"
        if name in ("get", "items", "keys"):
            return None
        if name in ("model_extra", "model_dump"):
            return call, [Replace(call, f"{operand(meta)} is not None" if function == "hasattr" else copy(meta))] * (
                function == "hasattr" or name == "model_extra"
            )
        if function == "hasattr":
            return call, [
                Replace(call, f"{operand(meta)} is not None" if name == "progressToken" else f"{key} in {mapping}")
            ]
        default = [copy(each) for each in call.args[2:] if getattr(each, "value", 0) is not None]
        return call, [Replace(call, f"{mapping}.get({', '.join([key, *default])})")]
    if call and function in ("dict", "vars") and is_from_v1(program, call):
        return call, [Replace(call, f"{WIRE_META}({copy(meta)})")]
    return None


def _attribute(program: Program, access: ast.Attribute) -> list[Edit]:
    meta, name, call = operand(access.value), access.attr, call_of(access)
    if name == "model_extra":
        return [Replace(access, f'{{key: value for key, value in {meta}.items() if key != "progress_token"}}')]
    if call or name == "__dict__":
        return [Replace(call or access, f"{WIRE_META}({meta})")] * (name in ("model_dump", "__dict__"))
    if name in ("progressToken", "progress_token") and is_load(access):
        return [Replace(access, f'{meta}.get("progress_token")')]
    edits: list[Edit] = [Replace(access, f"{meta}[{key_for(name)}]")]
    for handler in handlers_around(access):
        if (
            handler.type
            and "builtins.AttributeError" in caught_classes(program, handler)
            and not catches_all(program, handler)
        ):
            edits.append(
                AddItem(handler.type, "KeyError, TypeError")
                if isinstance(handler.type, ast.Tuple)
                else Replace(handler.type, f"({copy(handler.type)}, KeyError, TypeError)")
            )
    return edits
