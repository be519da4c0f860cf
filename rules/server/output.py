"""What the SDK now makes of a tool's annotations."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Finding,
    History,
    Program,
    Severity,
    block,
    keyword,
    module_of,
    parameters,
    parent,
    remembered,
    rule,
)

from ..usage.common_names import ANY
from ..usage.early_releases import STRUCTURED_SINCE, runs_before
from ..usage.handlers import Handler, handlers, handlers_of
from ..usage.models import named_models
from ..usage.samples import SERVER
from ..usage.servers import extend, servers

CONTENT_BLOCKS = {
    f"mcp.types.{name}"
    for name in ("TextContent", "ImageContent", "AudioContent", "EmbeddedResource", "ResourceLink", "ContentBlock")
}


def _return_annotations(program: Program) -> Iterator[tuple[Handler, ast.expr]]:
    for handler in handlers(program):
        decided = keyword(handler.registration, "structured_output")
        for function in handler.functions if handler.kind == "tool" and not decided else ():
            if annotation := getattr(function, "returns", None):
                yield handler, annotation


@remembered
def _unwrapping_reads(program: Program) -> list[ast.AST]:
    """Where the project takes `["result"]` out of structured content."""
    reads = (
        (parent(each) for each in program.strings("result"))
        if any(map(program.mentioning, ("structuredContent", "structured_content")))
        else ()
    )
    return [each for each in reads if each and "structured" in ast.dump(each).lower()]


@rule(
    "typing-dict-output",
    before="from typing import Dict\n" + SERVER + "@mcp.tool()\ndef tide() -> Dict[str, int]: ...",
    after='height = result.structured_content["height"]',
    severity=Severity.NOTE,
    history=History.FROM_V1,
    since="2.4",
)
def typing_dict_output(program: Program) -> Iterator[Finding]:
    """From 2.4, a tool annotated `typing.Dict[str, X]` loses the `{"result": ...}` wrapper of its structured content.

    It is a warning if the project reads that key itself.
    """
    for _, annotation in _return_annotations(program) if program.mentioning("Dict") else ():
        if isinstance(annotation, ast.Subscript) and "typing.Dict" in program.symbols(annotation.value):
            message = 'From 2.4 the structured content of tools that return `typing.Dict` is not wrapped in `{"result": ...}`.'
            yield Finding(
                annotation,
                message,
                'Update clients that read `["result"]`.',
                severity=Severity.WARNING if _unwrapping_reads(program) else None,
            )
            return


@rule(
    "content-output",
    before="from mcp.types import TextContent\n" + SERVER + "@mcp.tool()\ndef tide() -> list[TextContent]: ...",
    after="text = result.content[0].text",
    severity=Severity.NOTE,
    history=History.FROM_V1,
    since="2.1",
)
def content_output(program: Program) -> Iterator[Finding]:
    """A tool that is annotated with content blocks no longer has an output schema or structured content.

    For a list, that was only a second copy of `content`. For a single block it is an error, since the block's
    fields were the tool's published output schema.
    """
    is_named = any(program.mentioning(name) for each in CONTENT_BLOCKS for name in program.library.spellings(each))
    for handler, annotation in _return_annotations(program) if is_named else ():
        if program.symbols(annotation) & CONTENT_BLOCKS - {"mcp.types.ContentBlock"} and not runs_before(
            program, annotation, STRUCTURED_SINCE
        ):
            advice = "Pass `structured_output=True` to keep both, or `False` if clients only read `content`."
            edits = [
                AddItem(handler.registration, "structured_output=True")
            ]  # The schema still differs, as the block's does.
            yield Finding(
                annotation,
                "On v2 this tool loses its output schema and structured content.",
                advice,
                edits,
                False,
                Severity.ERROR,
            )
        elif any(
            program.symbols(each) & CONTENT_BLOCKS
            for each in ast.walk(annotation)
            if isinstance(each, ast.Name | ast.Attribute)
        ):
            yield Finding(
                annotation,
                "On v2 tools that return content blocks have no structured content.",
                "Have clients read `content`, which is the same.",
            )


@rule(
    "sdk-type-schema",
    before="from mcp.types import Resource\n" + SERVER + "@mcp.tool()\ndef share(resource: Resource) -> str: ...",
    after="class Shared(BaseModel):\n    uri: str\n\n@mcp.tool()\ndef share(resource: Shared) -> str: ...",
    history=History.FROM_V1,
)
def sdk_type_schema(program: Program) -> Iterator[Finding]:
    """A tool that takes or returns one of the SDK's models publishes that model's schema, which v2 changed.

    It has new fields, and no longer admits unknown ones. Each model is reported once.
    """
    tools = (function for each in handlers(program) if each.kind == "tool" for function in each.functions)
    taken = [each.annotation for tool in tools for each in parameters(tool)] if named_models(program) else []
    given = dict.fromkeys(each for _, each in _return_annotations(program)) if named_models(program) else {}
    seen: set[str] = set()
    for annotation in filter(None, (*taken, *given)):
        names = (each for each in ast.walk(annotation) if isinstance(each, ast.Name | ast.Attribute))
        models = {name for each in names for name in program.symbols(each)}.intersection(named_models(program))
        is_unpublished = annotation in given and not models.isdisjoint({*CONTENT_BLOCKS, "mcp.types.CallToolResult"})
        if models - seen and not is_unpublished and not module_of(annotation).is_test:
            message = f"`{min(models - seen).rpartition('.')[2]}` is part of this tool's schema, and differs on v2."
            yield Finding(annotation, message, "Check that clients can follow, or use a model of your own.")
            seen |= models


UNSTRUCTURED = block(f"""
    def add_tool(self, *args: {ANY}, **kwargs: {ANY}) -> None:
        # Results stay plain content, and are not checked against return annotations.
        super().add_tool(*args, **kwargs | {{"structured_output": False}})
""")


@rule(
    "structured-output",
    before="# requires mcp==1.6.0\n" + SERVER + "@mcp.tool()\ndef tide() -> int: ...",
    after="@mcp.tool(structured_output=False)\ndef tide() -> int: ...",
    history=History.FROM_V1,
)
def structured_output(program: Program) -> Iterator[Finding]:
    """Since 1.10, a tool's return annotation becomes an output schema that its results must fit.

    In a project that requires an earlier release, nothing ever checked those annotations, so a tool whose
    annotation is wrong starts to fail. The fix turns structured output off for the server.
    """
    for server in (each for each in servers(program) if runs_before(program, each.site, STRUCTURED_SINCE)):
        tools = (function for each in handlers_of(program, server, "tool") for function in each.functions)
        if not server.overrides("add_tool") and any(getattr(each, "returns", None) for each in tools):
            message = "On v2 the tools' return annotations become output schemas, and results are checked against them."
            yield Finding(
                server.site,
                message,
                "Pass `structured_output=False`, or make sure that they are right.",
                extend(program, server, UNSTRUCTURED),
            )
