"""What the SDK now makes of a tool's annotations."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Class,
    Finding,
    History,
    Program,
    Project,
    Severity,
    assigned_value,
    keyword,
    module_of,
    nodes_in,
    parameters,
    parent,
    remembered,
    rule,
    walk,
)

from ..usage.arguments import add_keyword
from ..usage.declared import declarations
from ..usage.early_releases import STRUCTURED_SINCE, runs_before
from ..usage.handlers import Handler, handlers
from ..usage.models import named_models
from ..usage.samples import SERVER
from .return_types import keeps_to_annotation

CONTENT_BLOCKS = {
    f"mcp.types.{name}"
    for name in ("TextContent", "ImageContent", "AudioContent", "EmbeddedResource", "ResourceLink", "ContentBlock")
}
CONSTRAINTS = {"gt", "ge", "lt", "le", "multiple_of", "min_length", "max_length", "pattern", "strict"}


def _return_annotations(program: Program) -> Iterator[tuple[Handler, ast.expr]]:
    for handler in handlers(program):
        decided = keyword(handler.registration, "structured_output")
        if handler.kind != "tool" or decided:
            continue
        for function in handler.functions:
            if annotation := getattr(function, "returns", None):
                yield handler, annotation


@remembered
def _unwrapping_reads(program: Program) -> list[ast.AST]:
    """Where the project takes `["result"]` out of structured content."""
    if not any(map(program.mentioning, ("structuredContent", "structured_content"))):
        return []
    reads = map(parent, program.strings("result"))
    return [read for read in reads if read and "structured" in ast.dump(read).lower()]


@rule(
    "typing-dict-output",
    before="from typing import Dict\n" + SERVER + "@mcp.tool()\ndef tide() -> Dict[str, int]: ...",
    after='height = result.structured_content["height"]',
    severity=Severity.NOTE,
    history=History.FROM_V1,
)
def typing_dict_output(program: Program) -> Iterator[Finding]:
    """From 2.4, a tool annotated `typing.Dict[str, X]` loses the `{"result": ...}` wrapper of its structured content.

    It is a warning if the project reads that key itself.
    """
    if not program.mentioning("Dict"):
        return
    for _, annotation in _return_annotations(program):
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
)
def content_output(program: Program) -> Iterator[Finding]:
    """A tool that is annotated with content blocks no longer has an output schema or structured content.

    For a list, that was only a second copy of `content`. For a single block it is an error, since the block's
    fields were the tool's published output schema.
    """
    if not any(program.mentioning(name) for cls in CONTENT_BLOCKS for name in program.library.spellings(cls)):
        return
    for handler, annotation in _return_annotations(program):
        is_one_block = program.symbols(annotation) & CONTENT_BLOCKS - {"mcp.types.ContentBlock"}
        if is_one_block and not runs_before(program, annotation, STRUCTURED_SINCE):
            message = "On v2 this tool loses its output schema and structured content."
            advice = "Pass `structured_output=True` to keep both, or `False` if clients only read `content`."
            # Unsafe, since the schema still differs, as the block's does.
            edit = AddItem(handler.registration, "structured_output=True")
            yield Finding(annotation, message, advice, [edit], safe=False, severity=Severity.ERROR)
        elif _symbols_in(program, annotation) & CONTENT_BLOCKS:
            message = "On v2 tools that return content blocks have no structured content."
            yield Finding(annotation, message, "Have clients read `content`, which is the same.")


def _symbols_in(program: Program, annotation: ast.expr) -> set[str]:
    names = nodes_in(annotation, ast.Name, ast.Attribute)
    return {symbol for name in names for symbol in program.symbols(name)}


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
    if not named_models(program):
        return
    tools = (function for handler in handlers(program) if handler.kind == "tool" for function in handler.functions)
    taken = [parameter.annotation for tool in tools for parameter in parameters(tool)]
    given = dict.fromkeys(annotation for _, annotation in _return_annotations(program))
    seen: set[str] = set()
    for annotation in filter(None, (*taken, *given)):
        models = _symbols_in(program, annotation).intersection(named_models(program))
        is_unpublished = annotation in given and not models.isdisjoint({*CONTENT_BLOCKS, "mcp.types.CallToolResult"})
        if models - seen and not is_unpublished and not module_of(annotation).is_test:
            message = f"`{min(models - seen).rpartition('.')[2]}` is part of this tool's schema, and differs on v2."
            yield Finding(annotation, message, "Check that clients can follow, or use a model of your own.")
            seen |= models


@rule(
    "structured-output",
    before="# requires mcp==1.6.0\n" + SERVER + "@mcp.tool()\ndef tide() -> int: ...",
    after="@mcp.tool(structured_output=False)\ndef tide() -> int: ...",
    history=History.FROM_V1,
)
def structured_output(program: Program) -> Iterator[Finding]:
    """Since 1.10, a tool's return annotation becomes an output schema that its results must fit.

    In a project that runs an earlier release, nothing ever checked those annotations, so a tool whose annotation is
    wrong starts to fail. The fix turns structured output off for each annotated tool. If only the lock is that old,
    some users run a later release already, so it does that only where a tool is seen to return something else.
    """
    message = "On v2 this tool's return annotation becomes an output schema, and results are checked against it."
    advice = "Pass `structured_output=False`, or make sure that the annotation is right."
    doubtful = []
    for handler in handlers(program):
        call = handler.registration
        if (
            handler.kind != "tool"
            or keyword(call, "structured_output")
            or not runs_before(program, call, STRUCTURED_SINCE)
        ):
            continue
        annotated = [function for function in handler.functions if getattr(function, "returns", None)]
        if handler.functions and not annotated:
            continue
        fits = {keeps_to_annotation(program, function) for function in annotated} or {None}
        if False in fits or _is_held_back(program.project_of(call)):
            yield Finding(call, message, advice, [add_keyword(call, "structured_output=False")])
        elif None in fits:
            doubtful.append(call)
    if doubtful:
        more = f" The same goes for {len(doubtful) - 1} more." if len(doubtful) > 1 else ""
        yield Finding(doubtful[0], message + more, advice, severity=Severity.WARNING)


def _is_held_back(project: Project) -> bool:
    """Whether a requirement admits no release with structured output."""
    ranges = (declared.versions for declared in declarations(project))
    return any(versions and not versions.admits(STRUCTURED_SINCE) for versions in ranges)


@rule(
    "typed-dict-constraints",
    before="from typing import Annotated, TypedDict\nfrom pydantic import Field\n"
    + SERVER
    + "class Tide(TypedDict):\n    height: Annotated[int, Field(ge=0)]\n\n@mcp.tool()\ndef tide() -> Tide: ...",
    after="class Tide(TypedDict):\n    height: int",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def typed_dict_constraints(program: Program) -> Iterator[Finding]:
    """Constraints on the keys of a TypedDict that a tool returns are now enforced.

    v1 dropped them. A result that breaks one now fails the call.
    """
    if not program.mentioning("TypedDict") or not program.mentioning("Annotated"):
        return
    returned = (value for _, annotation in _return_annotations(program) for value in program.values(annotation))
    classes = dict.fromkeys(value.node for value in returned if isinstance(value, Class))
    for cls in classes:
        lineage = program.lineage(cls)
        if not any(isinstance(base, str) and base.endswith(".TypedDict") for base in lineage):
            continue
        members = (member for base in lineage if isinstance(base, ast.ClassDef) for member in base.body)
        for member in members:
            if isinstance(member, ast.AnnAssign) and _is_constrained(program, member.annotation):
                message = f"v1 ignored this constraint. On v2 a tool whose `{cls.name}` breaks it fails."
                yield Finding(member, message, "Make sure that results keep to it, or remove it.")
                break


def _is_constrained(program: Program, annotation: ast.expr) -> bool:
    aliases = filter(None, map(assigned_value, program.definitions(annotation)))
    for call in (node for root in (annotation, *aliases) for node in walk(root) if isinstance(node, ast.Call)):
        if any(given.arg in CONSTRAINTS for given in call.keywords):
            return True
        if any(name.startswith("annotated_types.") for name in program.symbols(call.func)):
            return True
    return False
