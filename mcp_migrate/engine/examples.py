"""Running the rules over the examples in a project's Markdown.

Nothing runs such a block, and one block cannot import another. So each is a project of its own, which says nothing
about the real one.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic, Fix, Severity, TextEdit
from mcp_migrate.edits import Edit, code_of
from mcp_migrate.edits.code import markers
from mcp_migrate.engine.analysis import Analyser, Analysis
from mcp_migrate.engine.outcome import Change, Outcome, moved
from mcp_migrate.engine.snippets import analysed, following_host
from mcp_migrate.workspace import manifests
from mcp_migrate.workspace.markdown import HISTORY, Block, python_blocks
from mcp_migrate.workspace.projects import Origin, Project

Job = Callable[[Analysis], Outcome]


def add_examples(analyser: Analyser, outcome: Outcome, project: Project, job: Job) -> None:
    for path in project.documents:
        if not path.is_symlink() and not HISTORY.search(path.relative_to(project.root).as_posix()):
            _add_document(analyser, outcome, project, path, job)


def _add_document(analyser: Analyser, outcome: Outcome, project: Project, path: Path, job: Job) -> None:
    file = manifests.decode(path, project.tree.read(path))
    imports = re.compile(rf"\b(from|import) +{project.tree.library}\b")
    blocks = [each for each in python_blocks(file) if imports.search(each.span.text)]
    analyses = [analysed(analyser, project, path, each.code, advisory=True) for each in blocks]
    origins = [each.program.projects[0].origin for each in analyses]
    text, left, found = file.text, [], []
    for index, (block, analysis) in reversed(list(enumerate(zip(blocks, analyses, strict=True)))):
        beside_v2 = origins[index] is Origin.V1 and Origin.V2 in origins[max(index - 1, 0) : index + 2]
        if beside_v2 or block.is_labelled_old or _shows_both(block, origins[index]):
            continue
        analysis = following_host(project, analysis)
        if any(_needs_helper(edit) for each in analysis.verdicts if each.applies for edit in each.finding.edits):
            for each in analysis.verdicts:  # Its author would sooner write the example anew than pad it.
                each.soften()
        undone = [each.diagnostic() for each in analysis.verdicts if each.shown and not each.applies]
        result = job(analysis)
        outcome.bugs += result.bugs
        if result.failures:  # A fragment.
            continue
        changes = [each for each in result.changes if each.before is not None]
        for change in changes:
            code = change.after.decode(errors="surrogateescape")
            text = text[: block.span.start] + block.indented(code) + text[block.span.end :]
        left += _placed(undone if changes else result.diagnostics, block)
        found += _placed(result.found, block)
        outcome.fixed += _placed(result.fixed, block)
    changed = [Change(path, project.tree.read(path), file.encode(text))] * (text != file.text)
    outcome.changes += changed
    outcome.found += found
    outcome.diagnostics += moved(left, changed)


def _needs_helper(edit: Edit) -> bool:
    return bool(markers(code_of(edit), "h"))


def _shows_both(block: Block, origin: Origin) -> bool:
    return origin is Origin.V1 and bool(re.search(r"(?im)^\W*#\W*(after|new|now|v2)\b", block.code))


def _placed(diagnostics: list[Diagnostic], block: Block) -> list[Diagnostic]:
    return [
        _in_document(each, block) for each in diagnostics if each.severity is not Severity.NOTE or each.fix is Fix.SAFE
    ]


def _in_document(diagnostic: Diagnostic, block: Block) -> Diagnostic:
    path = block.span.file.path
    line, column = block.position(diagnostic.line, diagnostic.column)
    end_line, end_column = block.position(diagnostic.end_line, diagnostic.end_column)
    edits = tuple(
        TextEdit(
            path,
            block.position(*each.start),
            block.position(*each.end),
            each.content.replace("\n", "\n" + block.indent),
        )
        for each in diagnostic.edits
    )
    return diagnostic._replace(
        path=path,
        source=block.indent + diagnostic.source,
        edits=edits,
        line=line,
        column=column,
        end_line=end_line,
        end_column=end_column,
    )
