"""Test doubles of a request's `meta`, which have to become dicts with the code that reads them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    Program,
    Replace,
    assigned_value,
    copy,
    function_of,
    is_load,
    is_mock,
    last_name,
    module_of,
    parent,
)

from .. import sdk
from ..usage.evidence import Evidence, accesses, is_double

MESSAGE, ADVICE = "This test double has attributes where v2's `meta` has keys.", "Give it a dict as `meta`."


def key_for(name: str) -> str:
    return '"progress_token"' if name == "progressToken" else f'"{name}"'


def as_dict(call: ast.Call) -> str:
    """The call's keywords as a dict."""
    entries = []
    for given in call.keywords:
        entries.append(f"{key_for(given.arg)}: {copy(given.value)}" if given.arg else f"**{copy(given.value)}")
    return f"{{{', '.join(entries)}}}"


def is_faked(program: Program, node: ast.expr) -> bool:
    return module_of(node).is_test and any(is_mock(each) or is_double(each) for each in program.values(node))


def doubles(program: Program, reads_meta: bool) -> Iterator[Finding]:
    """`reads_meta` says whether the project takes keys from the real one."""
    entries: list[tuple[ast.Attribute, str]] = []
    for meta in (each for each in program.attributes("meta") if reads_meta and module_of(each).is_test):
        store = parent(meta)
        if isinstance(store, ast.Attribute) and not is_load(store) and is_faked(program, meta):
            entries.append((store, copy(meta)))
    if any(
        each.evidence is Evidence.SDK and not module_of(each.node).is_test
        for each in accesses(program, "client_id", sdk.CONTEXT)
    ):
        stores = (
            each for each in program.attributes("client_id") if not is_load(each) and _is_context(program, each.value)
        )
        entries += [(each, f"{copy(each.value)}.request_context.meta") for each in stores]
    started = set()
    for store in program.in_order(each for each, _ in entries):
        meta_code, statement, value = dict(entries)[store], parent(store), assigned_value(store)
        owner = function_of(store), next(each.id for each in ast.walk(store) if isinstance(each, ast.Name))
        if statement and value:
            entry = (
                f"[{key_for(store.attr)}] = {copy(value)}"
                if owner in started
                else f" = {{{key_for(store.attr)}: {copy(value)}}}"
            )
            started.add(owner)
            yield Finding(store, MESSAGE, ADVICE, [Replace(statement, meta_code + entry)])
    given = [assigned_value(each) for each in program.attributes("meta")] + [
        each.value for each in program.keywords("meta")
    ]
    for made in given if reads_meta else ():
        if isinstance(made, ast.Call) and is_faked(program, made) and not made.args:
            yield Finding(made, MESSAGE, ADVICE, [Replace(made, as_dict(made))])


def _is_context(program: Program, node: ast.expr) -> bool:
    return is_faked(program, node) and any(word in last_name(node).lower() for word in ("ctx", "context"))
