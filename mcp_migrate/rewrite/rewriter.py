"""From the edits of a program to the new text of its files."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from mcp_migrate.edits import Edit, NodeEdit, ReplaceText
from mcp_migrate.model.model import remembered
from mcp_migrate.model.module import Module, module_of
from mcp_migrate.rewrite.helpers import HelperPlan
from mcp_migrate.rewrite.python import FileRewriter
from mcp_migrate.rewrite.splice import Patch, Splicer, fixed
from mcp_migrate.rewrite.style import Style
from mcp_migrate.text.source import SourceFile
from mcp_migrate.workspace.program import Program


class Rewritten(NamedTuple):
    file: SourceFile
    text: str


@remembered
def _style(program: Program, model: Module) -> Style:
    return Style(model, next((each.line_length for each in program.projects if each.root == model.root), None))


def rewrite(program: Program, edits: Iterable[Edit]) -> list[Rewritten]:
    """Equal edits count once, so two findings may ask for the same thing."""
    unique = list(dict.fromkeys(edits))
    on_nodes = [each for each in unique if not isinstance(each, ReplaceText)]
    helpers = HelperPlan(program, on_nodes)
    by_module: dict[Module, list[NodeEdit]] = {}
    for edit in [*on_nodes, *helpers.edits()]:
        by_module.setdefault(module_of(edit.node), []).append(edit)
    on_text: dict[SourceFile, list[Patch]] = {}
    for each in unique:
        if isinstance(each, ReplaceText):
            file = next((module.file for module in by_module if module.path == each.span.file.path), each.span.file)
            on_text.setdefault(file, []).append(fixed(each.span.start, each.span.end, each.text))
    results = []
    for module, own in by_module.items():
        style = _style(program, helpers.created.get(module, module))
        text = FileRewriter(program, module, helpers, style).apply(own, on_text.pop(module.file, []))
        results.append(Rewritten(module.file, text))
    for file, patches in on_text.items():
        splicer = Splicer(file)
        splicer.add(patches)
        results.append(Rewritten(file, splicer.whole()))
    return [each for each in results if each.text != each.file.text]
