"""Checking and fixing one group of projects, in memory."""

from __future__ import annotations

import ast
import difflib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.analysis import Analysis, Verdict, analyse
from mcp_migrate.findings import Diagnostic, Severity
from mcp_migrate.projects import Origin, Project
from mcp_migrate.rewrite.edits import Edit
from mcp_migrate.settings import Major
from mcp_migrate.source import BadInput
from mcp_migrate.todos import todo_for

MAX_PASSES = 4


class Change(NamedTuple):
    path: Path
    before: bytes | None
    """None for a new file."""
    after: bytes


@dataclass
class Outcome:
    """What became of a group of projects. Plain data, so that it can come from another process."""

    origins: dict[Path, Origin]
    diagnostics: list[Diagnostic] = field(default_factory=list)
    """After `fix`: what is left, at its place in the new text."""
    fixed: list[Diagnostic] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    failures: list[BadInput] = field(default_factory=list)
    """Files that mention the SDK and could not be used."""
    skipped: list[BadInput] = field(default_factory=list)
    """Other files that could not be used."""
    bugs: list[str] = field(default_factory=list)


class BrokenFix(Exception):
    """Our edits clash or do not parse."""


def check(projects: list[Project]) -> Outcome:
    return _outcome(analyse(projects))


def _outcome(analysis: Analysis) -> Outcome:
    projects = analysis.program.projects
    outcome = Outcome({project.root: project.origin for project in projects}, bugs=analysis.bugs)
    outcome.diagnostics = [each.diagnostic() for each in analysis.verdicts if each.shown]
    for project in projects:
        tree = project.tree
        unparsed = [module.failure for module in project.modules if module.failure]
        for failure in [*unparsed, *(tree.failures[path] for path in project.paths if path in tree.failures)]:
            (outcome.failures if tree.mentions_library(failure.path) else outcome.skipped).append(failure)
    return outcome


def fix(projects: list[Project]) -> Outcome:
    """Fix, and analyse the result again until nothing more applies. So a second run has nothing to do."""
    first = analysis = analyse(projects)
    untouched = _outcome(first)
    tree, originals, fixed = projects[0].tree, dict[Path, bytes | None](), list[Diagnostic]()
    for _ in range(MAX_PASSES):
        applying = [each for each in analysis.verdicts if each.applies]
        if not applying or analysis.bugs:
            break
        try:
            changes = _apply(analysis, applying)
        except BrokenFix as error:
            analysis.bugs.append(str(error))
            break
        fixed += [each.diagnostic() for each in applying]
        for change in changes:
            originals.setdefault(change.path, change.before)
        new = [change.path for change in changes if change.before is None]
        projects = [each.reloaded(path for path in new if tree.roots[path] == each.root) for each in projects]
        moving = (each.project for each in applying if each.project.target is Major.V2)
        ported = {each.root for each in moving if each.origin is Origin.V1}
        analysis = analyse(projects, dict.fromkeys(ported, Origin.V2))
    else:
        stuck = next((each for each in analysis.verdicts if each.applies), None)
        analysis.bugs += [f"rule {stuck.rule.id} does not settle on {stuck.place.file.path}"] if stuck else []
    if analysis.bugs:
        return replace(untouched, bugs=analysis.bugs)
    outcome = replace(_outcome(analysis), origins=untouched.origins, fixed=fixed)
    outcome.changes = [Change(path, before, tree.read(path)) for path, before in sorted(originals.items())]
    if analysis is not first:
        outcome.diagnostics += _still_true(first, outcome)
    return outcome


def _apply(analysis: Analysis, applying: list[Verdict]) -> list[Change]:
    edits = [edit for each in applying for edit in each.finding.edits]
    for each in analysis.verdicts:
        undone = each.rests_on_v1 and each.severity is Severity.ERROR and not each.applies
        if undone and isinstance(each.finding.at, ast.AST) and not each.place.file.path.is_symlink():
            edits += todo_for(each.rule.id, f"{each.finding.message} {each.finding.advice}", each.finding.at)
    try:
        return _rewritten(analysis, edits)
    except Exception as error:
        raise BrokenFix(f"{_culprit(analysis, applying)} gave a broken fix: {error!r}") from error


def _rewritten(analysis: Analysis, edits: list[Edit], keep: bool = True) -> list[Change]:
    from mcp_migrate import syntax
    from mcp_migrate.rewrite.rewriter import rewrite

    projects = analysis.program.projects
    tree, changes = projects[0].tree, []
    for file, text in rewrite(analysis.program, edits):
        path, data = file.path, file.encode(text)
        changes.append(Change(path, tree.read(path) if path in tree.roots else None, data))
        if not keep:
            syntax.parse(path, text) if path.suffix == ".py" else None
    for path, _, data in changes if keep else ():
        tree.change(
            path, data, max((each.root for each in projects if each.root in path.parents), key=lambda r: len(r.parts))
        )
        tree.verify(path)
    return changes


def _culprit(analysis: Analysis, applying: list[Verdict]) -> str:
    """The first rule whose fixes fail on their own."""
    for rule in dict.fromkeys(each.rule.id for each in applying):
        own = [each for each in applying if each.rule.id == rule]
        try:
            _rewritten(analysis, [edit for each in own for edit in each.finding.edits], keep=False)
        except Exception as error:
            return f"rule {rule} on {getattr(error, 'path', own[0].place.file.path)}"
    return f"a combination of rules on {applying[0].project.root}"


def _still_true(first: Analysis, outcome: Outcome) -> list[Diagnostic]:
    """The warnings and notes that only v1 code gives rise to, moved to their new lines."""
    said = {(each.rule, each.path) for each in outcome.diagnostics}
    changes = {change.path: change for change in outcome.changes}
    found = []
    for verdict in first.verdicts:
        if verdict.shown and verdict.rests_on_v1 and not verdict.applies and verdict.severity is not Severity.ERROR:
            diagnostic = verdict.diagnostic()
            if (diagnostic.rule, diagnostic.path) not in said:
                found.append(_moved(diagnostic, changes.get(diagnostic.path), verdict.place.file.encoding))
    return found


def _moved(diagnostic: Diagnostic, change: Change | None, encoding: str) -> Diagnostic:
    if not change or change.before is None:
        return diagnostic
    old, new = change.before.splitlines(), change.after.splitlines()
    blocks = difflib.SequenceMatcher(None, old, new).get_opcodes()
    _, old_start, _, new_start, new_end = next(each for each in blocks if each[2] >= diagnostic.line)
    line = max(min(new_start + diagnostic.line - old_start, new_end), 1)
    source = new[line - 1].decode(encoding, "replace")
    moved = replace(diagnostic, line=line, end_line=diagnostic.end_line + line - diagnostic.line, source=source)
    indent = len(source) - len(source.lstrip())
    return (
        moved
        if source == diagnostic.source
        else replace(moved, column=indent + 1, end_line=line, end_column=len(source) + 1)
    )
