"""From verdicts to new text: their fixes, and the todo comments for what stays undone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from mcp_migrate.contract.findings import TextEdit
from mcp_migrate.edits import Edit, path_of
from mcp_migrate.engine.analysis import Analysis
from mcp_migrate.engine.outcome import Change
from mcp_migrate.engine.todos import marked_line, todo_for, todo_removal
from mcp_migrate.engine.verdicts import Verdict
from mcp_migrate.rewrite.rewriter import rewrite
from mcp_migrate.text import syntax
from mcp_migrate.text.diff import hunks
from mcp_migrate.text.source import SourceFile
from mcp_migrate.workspace.projects import Project


class BrokenFix(Exception):
    """Our edits clash or do not parse."""


def changes_for(analysis: Analysis, fixing: list[Verdict], marking: list[Verdict]) -> list[Change]:
    try:
        return _changes(analysis, [*_edits_of(fixing), *_todo_edits(analysis, fixing, marking)])
    except Exception as error:
        raise BrokenFix(f"{_culprit(analysis, fixing)} gave a broken fix: {error!r}") from error


def rules_by_file(fixing: list[Verdict]) -> dict[Path, set[str]]:
    found: dict[Path, set[str]] = defaultdict(set)
    for verdict in fixing:
        for edit in verdict.finding.edits:
            found[path_of(edit)].add(verdict.rule.id)
    return found


def keep(projects: list[Project], changes: list[Change], authors: dict[Path, set[str]]) -> None:
    """Change the tree, not the disk. `authors` are the rules to name if a file comes out broken."""
    tree = projects[0].tree
    for path, _, data in changes:
        if data is None:
            tree.delete(path)
            continue
        roots = [project.root for project in projects if project.root in path.parents]
        try:
            tree.change(path, data, max(roots, key=lambda root: len(root.parts)))
            tree.verify(path)
        except Exception as error:
            rules = " or ".join(sorted(authors.get(path) or set().union(*authors.values())))
            raise BrokenFix(f"rule {rules} on {path} gave a broken fix: {error!r}") from error


def _edits_of(verdicts: Iterable[Verdict]) -> list[Edit]:
    return [edit for verdict in verdicts for edit in verdict.finding.edits]


def _todo_edits(analysis: Analysis, fixing: list[Verdict], marking: list[Verdict]) -> Iterator[Edit]:
    """One comment for each rule and statement. One from an earlier run goes once all that it marks is fixed."""
    for verdicts in _by_statement(verdict for verdict in marking if verdict.takes_todo).values():
        sentences = [text for verdict in verdicts for text in (verdict.finding.message, verdict.finding.advice)]
        yield from todo_for(verdicts[0].rule.id, " ".join(dict.fromkeys(sentences)), verdicts[0].finding.at)
    undone = _by_statement(verdict for verdict in analysis.verdicts if not verdict.applies)
    for statement, verdicts in _by_statement(fixing).items():
        if statement not in undone:
            yield from todo_removal(verdicts[0].rule.id, verdicts[0].finding.at)


def _by_statement(verdicts: Iterable[Verdict]) -> dict[tuple[str, Path, int], list[Verdict]]:
    found: dict[tuple[str, Path, int], list[Verdict]] = {}
    for verdict in verdicts:
        statement = verdict.rule.id, verdict.place.file.path, marked_line(verdict.finding.at).start
        found.setdefault(statement, []).append(verdict)
    return found


def _changes(analysis: Analysis, edits: list[Edit]) -> list[Change]:
    tree = analysis.program.tree
    results = rewrite(analysis.program, edits)
    if any(result.style for result in results):
        from mcp_migrate.rewrite.formatting import formatted

        results = formatted(analysis.program, results)
    changes = []
    for result in results:
        path = result.file.path
        before = tree.read(path) if path in tree.roots else None
        changes.append(Change(path, before, None if result.is_deleted else result.file.encode(result.text)))
    return changes


def _culprit(analysis: Analysis, fixing: list[Verdict]) -> str:
    """The first rule whose fixes fail on their own."""
    for rule in dict.fromkeys(verdict.rule.id for verdict in fixing):
        own = [verdict for verdict in fixing if verdict.rule.id == rule]
        try:
            for file, text, *_ in rewrite(analysis.program, _edits_of(own)):
                if file.path.suffix == ".py":
                    syntax.parse(file.path, text)
        except Exception as error:
            return f"rule {rule} on {getattr(error, 'path', own[0].place.file.path)}"
    return f"a combination of rules on {analysis.program.projects[0].root}"


class EditRenderer:
    """Each fix on its own, as edits to the files as they are saved."""

    def __init__(self, analysis: Analysis) -> None:
        self.program, self.tree = analysis.program, analysis.program.projects[0].tree
        self._saved: dict[Path, SourceFile] = {}

    def edits(self, verdict: Verdict) -> Iterator[TextEdit]:
        for file, text, *_ in rewrite(self.program, verdict.finding.edits):
            new = _as_saved(file, file.encode(text))
            if file.path not in self.tree.roots:
                yield TextEdit(file.path, (1, 1), (1, 1), new.text, creates_file=True)
                continue
            if file.path not in self._saved:
                self._saved[file.path] = _as_saved(file, self.tree.read(file.path))
            old = self._saved[file.path]
            for start, end, content in hunks(old.text, new.text):
                yield TextEdit(file.path, old.position(start), old.position(end), content)


def _as_saved(file: SourceFile, data: bytes) -> SourceFile:
    """For a notebook that is its JSON, not the code that the rules saw."""
    return SourceFile(file.path, data.decode(file.encoding).removeprefix("\ufeff"))
