"""Running the rules over a group of projects, and deciding which findings and fixes stand."""

from __future__ import annotations

import ast
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.contract.findings import Finding, Fix, Severity
from mcp_migrate.contract.knowledge import Knowledge
from mcp_migrate.contract.rule import Rule
from mcp_migrate.engine.comments import commented_files, directives, is_commented
from mcp_migrate.engine.selection import Selection
from mcp_migrate.engine.suppressions import suppressions
from mcp_migrate.engine.todos import TODO, TODO_RULE, rule_named_by, todos_at
from mcp_migrate.engine.verdicts import Verdict, is_possible
from mcp_migrate.engine.withholding import reason_to_halt, reason_to_withhold
from mcp_migrate.model.module import Module, module_of, span
from mcp_migrate.text.source import Span
from mcp_migrate.workspace.program import Program
from mcp_migrate.workspace.projects import Origin, Project
from mcp_migrate.workspace.settings import Major


class Analyser(NamedTuple):
    knowledge: Knowledge
    examine_inner: Callable[[Analyser, Project, Finding], Finding | None]
    """Completes a finding that points at a program in a string. That takes a whole fix, which lies above analysis."""


class Analysis:
    def __init__(self, analyser: Analyser, program: Program) -> None:
        self.analyser = analyser
        self.program = program
        self.projects = {project.root: project for project in program.projects}
        self.selections = {project.root: Selection(project) for project in program.projects}
        self.verdicts: list[Verdict] = []
        self.bugs: list[str] = []
        self.halted_because = ""
        """Why nothing at all may be written in this group."""

    def discard(self, stale: list[Module]) -> None:
        """Free all that holds nodes, so that these modules' old and new trees are never in memory together."""
        for verdict in self.verdicts:
            del verdict.finding
        self.verdicts = []
        self.program.discard()
        for module in stale:
            module.discard()


def analyse(
    analyser: Analyser, projects: list[Project], origins: dict[Path, Origin] | None = None, known: Program | None = None
) -> Analysis:
    """`origins` are those of the projects that this run has ported already. `known` has the same code."""
    knowledge = analyser.knowledge
    program = known or knowledge.program(projects)
    program.projects = projects
    _judge_origins(knowledge, program, origins or {})
    analysis = Analysis(analyser, program)
    for rule in sorted(_rules_that_count(knowledge, program), key=lambda rule: rule.turn):
        try:
            for finding in knowledge.findings_of(program, rule):
                verdict = _judge(analysis, rule, finding)
                if verdict:
                    analysis.verdicts.append(verdict)
        except Exception as error:
            analysis.bugs.append(f"rule {rule.id} failed on {_file_in(error) or projects[0].root}: {error!r}")
    analysis.verdicts = _without_echoes(_distinct(analysis.verdicts))
    analysis.halted_because = reason_to_halt(analysis.verdicts)
    for verdict in analysis.verdicts:
        reason = reason_to_withhold(program, verdict) or analysis.halted_because
        if reason:
            verdict.withhold(reason)
    return analysis


def _rules_that_count(knowledge: Knowledge, program: Program) -> list[Rule]:
    """Less those whose every finding would be dropped."""
    rules = list(knowledge.rules.values())
    if all(project.target is Major.V1 for project in program.projects):
        return [rule for rule in rules if rule.guards_v1]
    marked = {todo[1] for file in commented_files(program) for todo in directives(file, TODO)}
    origins = {project.origin for project in program.projects}
    return [rule for rule in rules if rule.id in marked or any(is_possible(rule, origin) for origin in origins)]


def _judge_origins(knowledge: Knowledge, program: Program, ported: dict[Path, Origin]) -> None:
    for project in program.projects:
        project.is_ported = project.root in ported
        if project.is_ported:
            project.origin = ported[project.root]
        elif project.compat_paths:
            project.origin = Origin.V1  # That is the spelling which a compat module serves.
        elif project.settings.written_for:
            project.origin = Origin(project.settings.written_for.value)
        else:
            project.origin = knowledge.judge_origin(program, project)
    # Projects that move together run in one environment, so one without evidence follows the rest.
    sides = {each.origin for each in program.projects} - {Origin.UNKNOWN, Origin.BOTH}
    for project in program.projects:
        if project.origin is Origin.UNKNOWN and len(sides) == 1:
            (project.origin,) = sides


def _place_of(at: ast.AST | Span) -> Span:
    """A block is pointed at by its first line."""
    if isinstance(at, Span):
        return at
    place = span(at)
    if isinstance(getattr(at, "body", None), list):
        return place._replace(end=min(place.end, place.file.line_end(place.start)))
    return place


def _file_in(error: Exception) -> Path | None:
    """The file of the last node that the failing code held."""
    found = None
    trace = error.__traceback__
    while trace:
        for value in trace.tb_frame.f_locals.values():
            if isinstance(value, ast.AST) and hasattr(value, "parent"):
                found = module_of(value).path
                break
        trace = trace.tb_next
    return found


def _judge(analysis: Analysis, rule: Rule, finding: Finding) -> Verdict | None:
    """None if the finding does not count."""
    analyser, program = analysis.analyser, analysis.program
    place = _place_of(finding.at)
    path = program.tree.saved_path(place.file.path)
    project = analysis.projects.get(program.tree.roots[path])
    if not project or suppressions(program).silence(rule.id, finding.at, place.file):
        return None
    selection = analysis.selections[project.root]
    names = [rule.id, rule_named_by(place)] if rule.id == TODO_RULE else [rule.id]
    if selection.excludes(path) or any(selection.ignores(name, path) for name in names):
        return None
    if project.target is Major.V1 and not rule.guards_v1:
        return None
    if isinstance(finding.at, ast.AST) and analyser.knowledge.is_shim(program, finding.at):
        return None
    if finding.inner:
        examined = analyser.examine_inner(analyser, project, finding)
        if not examined:
            return None
        finding = examined
    verdict = Verdict(
        rule=rule,
        finding=finding,
        project=project,
        origin=_origin_at(analysis, project, rule, finding),
        selection=selection,
        place=place,
        severity=finding.severity or rule.severity,
        fix=_fix_of(finding),
        selected=any(map(selection.selects, names)),
    )
    return verdict if verdict.weigh_history() else None


def _fix_of(finding: Finding) -> Fix:
    if not finding.edits:
        return Fix.NONE
    return Fix.SAFE if finding.safe else Fix.UNSAFE


def _origin_at(analysis: Analysis, project: Project, rule: Rule, finding: Finding) -> Origin:
    at = finding.at
    if not isinstance(at, ast.AST):
        return project.origin
    module = module_of(at)
    # An earlier run that did not make this fix left a comment, which is evidence that the code came from v1.
    is_marked = is_commented(analysis.program, module.file) and any(todos_at(rule.id, at))
    if is_marked and _fix_of(finding) is Fix.SAFE:
        return Origin.V1
    is_judged_v1 = project.origin is Origin.V1 and not project.settings.written_for and project.target is not Major.BOTH
    if is_judged_v1 and module in analysis.analyser.knowledge.ported_files(analysis.program):
        return Origin.V2
    return project.origin


def _distinct(verdicts: list[Verdict]) -> list[Verdict]:
    """In the order of the text, each said once, and a note once per project."""
    found: dict[object, Verdict] = {}
    for verdict in sorted(verdicts, key=_text_order):
        file, start, end = verdict.place
        is_general = verdict.severity is Severity.NOTE and not verdict.finding.edits and not verdict.rule.announced
        where = (verdict.project.root, verdict.covered) if is_general else (file.path, start, end)
        first = found.setdefault((verdict.rule.id, where, verdict.finding.message), verdict)
        if first is not verdict:
            first.finding.edits = [*first.finding.edits, *verdict.finding.edits]
    return list(found.values())


def _text_order(verdict: Verdict) -> tuple[Path, int, int, str]:
    file, start, end = verdict.place
    return file.path, start, -end, verdict.rule.id


def _without_echoes(verdicts: list[Verdict]) -> list[Verdict]:
    """A finding and the todo comment that marks it count once: as the finding while it is an error, else as the comment."""
    todos = {(todo.place.file.path, todo.place.start): todo for todo in verdicts if todo.rule.id == TODO_RULE}
    marked = {path for path, _ in todos}
    echoes = set()
    for verdict in verdicts:
        if verdict.place.file.path not in marked or not verdict.shown:
            continue
        for comment in todos_at(verdict.rule.id, verdict.finding.at):
            todo = todos.get((comment.file.path, comment.start))
            if todo and verdict.is_error:
                echoes.add(todo)
            elif todo and verdict.fix is Fix.NONE:
                echoes.add(verdict)
    return [verdict for verdict in verdicts if verdict not in echoes]
