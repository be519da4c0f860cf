"""From the edits of a program to the new text of its files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.edits import Edit, NodeEdit, ReplaceText, RewordComment, WriteModule
from mcp_migrate.model.module import Module, module_of
from mcp_migrate.model.remembering import remembered
from mcp_migrate.rewrite import background
from mcp_migrate.rewrite.helpers import HelperPlan
from mcp_migrate.rewrite.plan import Planner
from mcp_migrate.rewrite.splice import Splicer, fixed
from mcp_migrate.rewrite.style import Style, style_of
from mcp_migrate.text.source import SourceFile, Span
from mcp_migrate.workspace.program import Program


class Rewritten(NamedTuple):
    file: SourceFile
    text: str
    style: Style | None = None
    """Only for Python code."""
    example: Module | None = None
    """The module whose style it follows: itself as it was, unless it is new."""
    is_deleted: bool = False


def rewrite(program: Program, edits: Iterable[Edit]) -> list[Rewritten]:
    """Equal edits count once, so two findings may ask for the same thing."""
    on_nodes: list[NodeEdit] = []
    whole_modules: list[Rewritten] = []
    on_text: dict[Path, list[ReplaceText]] = defaultdict(list)
    for edit in dict.fromkeys(edits):
        if isinstance(edit, RewordComment):
            file = module_of(edit.node).file
            edit = ReplaceText(Span(file, edit.start, file.line_end(edit.start)), edit.text)
        if isinstance(edit, WriteModule):
            whole_modules.append(_whole_module(edit))
        elif isinstance(edit, ReplaceText):
            on_text[edit.span.file.path].append(edit)
        else:
            on_nodes.append(edit)
    helpers = HelperPlan(program, on_nodes)
    by_module: dict[Module, list[NodeEdit]] = defaultdict(list)
    for edit in [*on_nodes, *helpers.edits()]:
        by_module[module_of(edit.node)].append(edit)
    jobs = []
    for module, own in by_module.items():
        style = _style(program, helpers.created.get(module, module))
        jobs.append(Planner(program, module, helpers, own).job(style, on_text.pop(module.path, [])))
    results = []
    for job, text in zip(jobs, background.carry_out(jobs), strict=True):
        results.append(Rewritten(job.module.file, text, job.style, helpers.created.get(job.module, job.module)))
    for text_edits in on_text.values():
        text_edits.sort(key=_order_at_one_place)
        splicer = Splicer(text_edits[0].span.file)
        splicer.add([fixed(edit.span.start, edit.span.end, edit.text) for edit in text_edits])
        results.append(Rewritten(splicer.file, splicer.whole()))
    return [result for result in results if result.text != result.file.text] + whole_modules


def _order_at_one_place(edit: ReplaceText) -> tuple[bool, bool, str]:
    """The rest of the line, then new entries in alphabetical order, then a comment on what follows."""
    is_comment = edit.text.lstrip().startswith("#")
    return is_comment, edit.text.startswith(("\r", "\n")), edit.text


def _whole_module(edit: WriteModule) -> Rewritten:
    blank = Module(SourceFile(edit.path, ""), edit.root)
    if edit.text is None:
        return Rewritten(blank.file, "", is_deleted=True)
    return Rewritten(blank.file, edit.text, style_of(blank, None), blank)


@remembered
def _style(program: Program, model: Module) -> Style:
    return style_of(model, program.project_of(model.tree).line_length)
