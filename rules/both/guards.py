"""Code that works on v2 alone, in a project that is to run on v1 too."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    Major,
    Origin,
    Program,
    Rename,
    call_taking,
    function_of,
    is_load,
    last_name,
    statement_of,
    string_of,
    walk,
)

from .. import sdk
from ..usage.evidence import Evidence, accesses
from ..usage.signs import v2_signs
from .compat_module import is_compat

AS_ON_V1 = "Write it as v1 has it, and run `mcp-migrate fix`."
CLASSES = (sdk.SERVER, sdk.LOWLEVEL, sdk.CONTEXT, sdk.CLIENT_SESSION, sdk.SERVER_SESSION, sdk.MCP_ERROR)


def only_on_v2(program: Program) -> Iterator[Finding]:
    for finding in (*_names(program), *_fields(program), *_members(program), *_keywords(program)):
        assert isinstance(finding.at, ast.AST)
        if program.project_of(finding.at).target is Major.BOTH and not is_compat(program, finding.at):
            yield finding


def _names(program: Program) -> Iterator[Finding]:
    for sign in v2_signs(program):
        if program.project_of(sign).origin is Origin.V2:
            advice = "The target `both` starts from code for v1. Go back to that, or stay with `--target v2`."
            yield Finding(sign, "The project is written for v2, and v1 does not have this.", advice, blocks=True)
        else:
            yield Finding(sign, "v1 does not have this.", AS_ON_V1)


def _fields(program: Program) -> Iterator[Finding]:
    for old, classes in sdk.renamed_fields().items():
        new = sdk.snake_case(old)
        message, advice = f"`{new}` is `{old}` on v1.", f"Write `{old}`."
        for access in accesses(program, new, *classes):
            if access.evidence is not Evidence.GUESS and not _stands_near(old, access.node):
                yield access.finding(message, advice, [Rename(access.node, new, old)])
        for given in program.keywords(new):
            call = call_taking(given.value)
            if call and not program.symbols(call.func).isdisjoint(classes) and not _stands_near(old, given):
                # v1 ignores such a keyword, so renaming it changes what the code does there.
                yield Finding(given, message, advice, [Rename(given, new, old)], safe=False)


def _stands_near(name: str, place: ast.AST) -> bool:
    """Whether the code around tries that name too. To name it to the compat module is no such try."""
    beside = walk(statement_of(place))
    return _is_probed(name, place) or any(name in (last_name(node), getattr(node, "arg", "")) for node in beside)


def _is_probed(name: str, place: ast.AST) -> bool:
    texts = (node for node in walk(function_of(place) or statement_of(place)) if string_of(node) == name)
    return any(call and last_name(call.func) in ("getattr", "hasattr") for call in map(call_taking, texts))


def _members(program: Program) -> Iterator[Finding]:
    for cls in CLASSES:
        new = {name for base in sdk.v2().lineage(cls) for name in sdk.v2().members(base)}
        for name in sorted(new):
            if sdk.v1().has_member(cls, name) or not program.mentioning(name):
                continue
            if any(program.is_instance(store.value, cls) for store in program.stores(name)):
                continue  # The project gives it that attribute.
            for node, _, evidence, _ in accesses(program, name, cls):
                is_read = isinstance(node, ast.Attribute) and is_load(node)
                if is_read and evidence is Evidence.SDK and not _is_probed(name, node):
                    yield Finding(node, f"v1 does not have `{name}`.", AS_ON_V1)


def _keywords(program: Program) -> Iterator[Finding]:
    for cls in CLASSES:
        for method in filter(program.mentioning, sdk.v1().members(cls)):
            old = sdk.v1().signature(cls, method)
            if method == "__init__" or not old or any(name.startswith("**") for name in old["parameters"]):
                continue
            for call in program.method_calls(cls, method):
                for given in call.keywords:
                    if given.arg and given.arg not in old["parameters"]:
                        yield Finding(given, f"v1 does not take `{given.arg}=`.", AS_ON_V1)
