"""What the protocol types accept: unknown fields are now dropped, and schemas are checked."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Display,
    Finding,
    History,
    Program,
    Rename,
    Severity,
    changes,
    item_of,
    last_name,
    module_of,
    rule,
    string_of,
    unpacked,
)

from .. import sdk
from ..usage.arguments import all_arguments
from ..usage.models import named_models

KEEP_EXTRAS = ("mcp.types.ClientCapabilities", "mcp.types.ServerCapabilities")
TOOL = "from mcp.types import Tool\n\n"


def _unknown_keywords(program: Program) -> Iterator[tuple[ast.keyword, bool]]:
    """Each keyword that was no field on v1, with whether it is one now."""
    for cls in named_models(program):
        old = {*sdk.v1().fields(cls), "_meta", None} - {"meta"}
        for given in (each for call in program.calls_to(cls) for each in call.keywords if each.arg not in old):
            if (is_field := sdk.snake_case(given.arg or "") in sdk.v2().fields(cls)) or cls not in KEEP_EXTRAS:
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
        if any(
            sdk.is_protocol_type(cls) and cls not in KEEP_EXTRAS and not str(cls).endswith(".Meta")
            for each in program.values(access.value)
            for cls in program.classes_of(each)[:1]
        ):
            yield Finding(access, "On v2 this type keeps no extra fields.", advice)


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
    "result-validation",
    before="from mcp.server import Server\n" + TOOL + 'server = Server("a")\ntool = Tool(name="a", inputSchema={})',
    after='Tool(name="a", inputSchema={"type": "object"})',
)
def result_validation(program: Program) -> Iterator[Finding]:
    """A tool schema without `"type": "object"` now fails the whole of `tools/list`."""
    serves = program.uses_of(sdk.LOWLEVEL) or program.uses_of(sdk.SERVER)
    for call in program.calls_to("mcp.types.Tool") if serves else ():
        if module_of(call).is_test and b"Server" not in module_of(call).words:
            continue  # It stands for what some server sent, and is never listed.
        given = (
            each for name, each in all_arguments(program, call, "mcp.types.Tool") if name.lower().endswith("schema")
        )
        for schema in (value for each in given for value in program.origins(each) if isinstance(value, Display)):
            if (entries := _entries(schema.node)) is None or any(changes(program.tracing_flow, schema)):
                continue
            kind, node = entries.get("type"), schema.node
            if not kind or (string_of(kind) or "object") != "object":
                code = '"type": "object"' if isinstance(node, ast.Dict) else 'type="object"'
                first = next(map(item_of, entries.values()), None)
                yield Finding(
                    node,
                    'v2 refuses to list tools if a schema is not of `"type": "object"`.',
                    "Make it an object schema.",
                    [AddItem(node, code, before=first)] * (not kind),
                )


def _entries(mapping: ast.expr) -> dict[str | None, ast.expr] | None:
    """None unless all of them are written out."""
    if isinstance(mapping, ast.Dict) and None not in mapping.keys:
        return dict(zip(map(string_of, mapping.keys), mapping.values, strict=True))
    if (
        isinstance(mapping, ast.Call)
        and last_name(mapping.func) == "dict"
        and not mapping.args
        and not unpacked(mapping)
    ):
        return {each.arg: each.value for each in mapping.keywords}
    return None


@rule(
    "camel-keyword",
    before=TOOL + 'Tool(name="a", inputSchema={"type": "object"})',
    after='Tool(name="a", input_schema={"type": "object"})',
    severity=Severity.NOTE,
)
def camel_keyword(program: Program) -> Iterator[Finding]:
    """camelCase keywords still work on v2, but type checkers only know the snake_case ones.

    So `fix` leaves them alone. `fix --unsafe-fixes --select camel-keyword` renames them.
    """
    for cls in named_models(program):
        for given in (each for call in program.calls_to(cls) for each in call.keywords):
            if given.arg and cls in sdk.renamed_fields().get(given.arg, ()):
                new = sdk.snake_case(given.arg)
                yield Finding(
                    given,
                    f"Type checkers expect `{new}=` on v2.",
                    f"Write `{new}=`.",
                    [Rename(given, given.arg, new)],
                    safe=False,
                )
