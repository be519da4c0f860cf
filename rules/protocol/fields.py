"""What the protocol types accept: unknown fields are now dropped, and keywords are snake_case."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Class,
    Finding,
    History,
    Program,
    Rename,
    Severity,
    Symbol,
    call_taking,
    keyword,
    module_of,
    rule,
)

from .. import sdk
from ..usage.models import named_models

KEEP_EXTRAS = ("mcp.types.ClientCapabilities", "mcp.types.ServerCapabilities")
TOOL = "from mcp.types import Tool\n\n"


def _unknown_keywords(program: Program) -> Iterator[tuple[ast.keyword, bool]]:
    """Each keyword that was no field on v1, with whether it is one now."""
    for cls in named_models(program):
        old = {*sdk.v1().fields(cls), "_meta", None} - {"meta"}
        for given in (given for call in program.calls_to(cls) for given in call.keywords if given.arg not in old):
            is_field = sdk.snake_case(given.arg or "") in sdk.v2().fields(cls)
            if is_field or cls not in KEEP_EXTRAS:
                yield given, is_field


@rule(
    "extra-fields",
    before=TOOL + 'Tool(name="a", inputSchema={"type": "object"}, owner="ops")',
    after='Tool(name="a", inputSchema={"type": "object"}, _meta={"owner": "ops"})',
    history=History.SUSPECT,
)
def extra_fields(program: Program) -> Iterator[Finding]:
    """The protocol types now drop fields that they do not know.

    v1 kept them and sent them. `_meta` is the place for such data, but moving it there changes the wire, so
    whoever reads it has to follow.
    """
    advice = "Move it into `_meta` and update its readers, or remove it."
    for given, is_field in _unknown_keywords(program):
        if not is_field:
            yield Finding(given, f"v2 drops `{given.arg}`, which is not a field of this type.", advice)
    for access in program.attributes("model_extra"):
        classes = (cls for value in program.values(access.value) for cls in program.classes_of(value)[:1])
        if any(map(_drops_extras, classes)):
            yield Finding(access, "On v2 this type keeps no extra fields.", advice)


def _drops_extras(cls: str | ast.ClassDef) -> bool:
    return sdk.is_protocol_type(cls) and cls not in KEEP_EXTRAS and not str(cls).endswith(".Meta")


@rule(
    "snake-kwargs-wake",
    before="from mcp.types import CallToolResult\n\nCallToolResult(content=[], is_error=True)",
    after="CallToolResult(content=[], is_error=True)  # now really marks the result as failed",
    history=History.FROM_V1,
)
def snake_kwargs_wake(program: Program) -> Iterator[Finding]:
    """A snake_case keyword did nothing on v1, and sets the real field on v2.

    That is probably what was meant, but clients will see something else than before.
    """
    for given, is_field in _unknown_keywords(program):
        if is_field and not module_of(given).is_test:
            yield Finding(
                given,
                f"`{given.arg}=` had no effect on v1, and takes effect on v2.",
                "Keep it if that is what you want, else remove it.",
            )


@rule(
    "camel-keyword",
    before=TOOL + 'Tool(name="a", inputSchema={"type": "object"})',
    after='Tool(name="a", input_schema={"type": "object"})',
    severity=Severity.NOTE,
    history=History.SUSPECT,
    on_both="camel-keyword",
)
def camel_keyword(program: Program) -> Iterator[Finding]:
    """camelCase keywords still work on v2, but type checkers only know the snake_case ones.

    `fix` renames them as it migrates a project. In one that is on v2 already, that takes `--unsafe-fixes`. With
    `--target both` they stay, since v1 would ignore the new ones; a project that has a type checker then builds the
    object through the compat module.
    """
    for name, owners in sdk.renamed_fields().items():
        new = sdk.snake_case(name)
        classes = [cls for cls in owners if sdk.is_protocol_type(cls) and not cls.endswith(".Meta")]
        for given in program.keywords(name):
            call = call_taking(given.value)
            if not call or keyword(call, new):
                continue
            if _only_builds(program, call, classes):
                edit = Rename(given, name, new)
                yield Finding(given, f"Type checkers expect `{new}=` on v2.", f"Write `{new}=`.", [edit])


def _only_builds(program: Program, call: ast.Call, classes: list[str]) -> bool:
    """Whether the keywords go to nothing but the fields of one of these classes."""
    callees = program.values(call.func)
    for callee in callees:
        if not isinstance(callee, Symbol | Class):
            return False
        lineage = program.lineage(callee.name if isinstance(callee, Symbol) else callee.node)
        if set(classes).isdisjoint(lineage) or program.defines(lineage, "__init__"):
            return False
    return bool(callees)
