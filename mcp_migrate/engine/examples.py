"""Running the rules over the examples in a project's Markdown.

Nothing runs such a block, and one block cannot import another. So each is a project of its own, which says nothing
about the real one.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic, Fix, Severity, TextEdit
from mcp_migrate.edits import code_of
from mcp_migrate.edits.code import markers
from mcp_migrate.engine.analysis import Analyser, Analysis
from mcp_migrate.engine.outcome import Change, Outcome
from mcp_migrate.engine.snippets import analysed, following_host
from mcp_migrate.text.source import SourceFile
from mcp_migrate.workspace import manifests
from mcp_migrate.workspace.markdown import Block, python_blocks
from mcp_migrate.workspace.projects import Origin, Project

Job = Callable[[Analysis], Outcome]


def add_examples(analyser: Analyser, outcome: Outcome, project: Project, job: Job) -> None:
    for path in project.documents:
        _add_document(analyser, outcome, project, path, job)


def _add_document(analyser: Analyser, outcome: Outcome, project: Project, path: Path, job: Job) -> None:
    """The tree has the document as the rules for its prose have left it."""
    file = manifests.decode(path, project.tree.read(path))
    text = file.text
    for block, analysis in reversed(_examples(analyser, project, file)):
        undone = [verdict.diagnostic() for verdict in analysis.verdicts if verdict.shown and not verdict.applies]
        own = job(analysis)
        outcome.bugs += own.bugs
        if own.failures:  # A fragment.
            continue
        changes = [change for change in own.changes if change.before is not None]
        for change in changes:
            code = (change.after or b"").decode(errors="surrogateescape")
            text = text[: block.span.start] + block.indented(code) + text[block.span.end :]
        outcome.diagnostics += _placed(undone if changes else own.diagnostics, block)
        outcome.found += _placed(own.found, block)
        outcome.fixed += _placed(own.fixed, block)
    if text != file.text:
        outcome.add_change(Change(path=path, before=project.tree.read(path), after=file.encode(text)))


def _examples(analyser: Analyser, project: Project, file: SourceFile) -> list[tuple[Block, Analysis]]:
    """The blocks that import the library, less those that show v1 on purpose."""
    imports = re.compile(rf"\b(from|import) +{project.tree.library}\b")
    blocks = [block for block in python_blocks(file) if imports.search(block.span.text)]
    analyses = [analysed(analyser, project, file.path, block.code, advisory=True) for block in blocks]
    origins = [analysis.program.projects[0].origin for analysis in analyses]
    examples = []
    for index, block in enumerate(blocks):
        is_beside_v2 = origins[index] is Origin.V1 and Origin.V2 in origins[max(index - 1, 0) : index + 2]
        if is_beside_v2 or block.is_labelled_old or _shows_both(block, origins[index]):
            continue
        analysis = following_host(project, analyses[index])
        if _needs_helper(analysis):  # Its author would sooner write the example anew than pad it.
            for verdict in analysis.verdicts:
                verdict.soften()
        examples.append((block, analysis))
    return examples


def _needs_helper(analysis: Analysis) -> bool:
    edits = [edit for verdict in analysis.verdicts if verdict.applies for edit in verdict.finding.edits]
    return any(markers(code_of(edit), "h") for edit in edits)


def _shows_both(block: Block, origin: Origin) -> bool:
    return origin is Origin.V1 and bool(re.search(r"(?im)^\W*#\W*(after|new|now|v2)\b", block.code))


def _placed(diagnostics: list[Diagnostic], block: Block) -> list[Diagnostic]:
    kept = [found for found in diagnostics if found.severity is not Severity.NOTE or found.fix is Fix.SAFE]
    return [_in_document(diagnostic, block) for diagnostic in kept]


def _in_document(diagnostic: Diagnostic, block: Block) -> Diagnostic:
    path = block.span.file.path
    line, column = block.position(diagnostic.line, diagnostic.column)
    end_line, end_column = block.position(diagnostic.end_line, diagnostic.end_column)
    edits = tuple(
        TextEdit(
            path=path,
            start=block.position(*edit.start),
            end=block.position(*edit.end),
            content=edit.content.replace("\n", "\n" + block.indent),
        )
        for edit in diagnostic.edits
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
