"""Running the rules over a group of projects, and deciding which findings and fixes stand."""

from __future__ import annotations

import ast
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.contract.findings import Finding, Fix, Severity
from mcp_migrate.contract.knowledge import Knowledge
from mcp_migrate.contract.rule import Rule
from mcp_migrate.edits import Edit, ReplaceText, path_of
from mcp_migrate.engine.selection import Selection
from mcp_migrate.engine.suppressions import UNUSED_RULE, suppressions
from mcp_migrate.engine.todos import TODO_RULE, rule_named_by, todos_at
from mcp_migrate.engine.verdicts import Verdict
from mcp_migrate.model.module import module_of, span
from mcp_migrate.text.source import Span
from mcp_migrate.workspace.program import Program
from mcp_migrate.workspace.projects import Origin, Project
from mcp_migrate.workspace.settings import Major

NO_EVIDENCE = "nothing shows which SDK this project is written for; pass --from v1 or --from v2"


class Analyser(NamedTuple):
    knowledge: Knowledge
    examine_inner: Callable[[Analyser, Project, Finding], Finding | None]
    """Completes a finding that points at a program in a string. That takes a whole fix, which lies above analysis."""


class Analysis:
    def __init__(self, analyser: Analyser, program: Program) -> None:
        self.analyser = analyser
        self.program = program
        self.verdicts: list[Verdict] = []
        self.bugs: list[str] = []
        self.halted_because = ""
        """Why nothing at all may be written in this group."""


def analyse(
    analyser: Analyser, projects: list[Project], origins: dict[Path, Origin] | None = None, known: Program | None = None
) -> Analysis:
    """`origins` are those of the projects that this run has ported already. `known` has the same code."""
    knowledge = analyser.knowledge
    program = known or knowledge.program(projects)
    analysis = Analysis(analyser, program)
    program.projects = projects
    _judge_origins(knowledge, program, origins or {})
    owners = {project.root: (project, Selection(project)) for project in projects}
    staying = all(project.target is Major.V1 for project in projects)
    # Which suppressions are unused is known only once every other rule has run.
    for rule in sorted(knowledge.rules.values(), key=lambda each: each.id == UNUSED_RULE):
        try:
            for finding in rule.check(program) if rule.guards_v1 or not staying else ():
                place = _place_of(finding.at)
                owner = owners.get(projects[0].tree.roots[place.file.path])
                if owner and (verdict := _judge(analyser, program, rule, finding, *owner, place)):
                    analysis.verdicts.append(verdict)
        except Exception as error:
            analysis.bugs.append(f"rule {rule.id} failed on {_file_in(error) or projects[0].root}: {error!r}")
    analysis.verdicts = _without_echoes(_distinct(analysis.verdicts))
    analysis.halted_because = _reason_to_halt(analysis.verdicts)
    for verdict in analysis.verdicts:
        obstacles = (_obstacle(program, verdict, edit) for edit in verdict.finding.edits)
        if reason := next(filter(None, obstacles), analysis.halted_because):
            verdict.withhold(reason)
    return analysis


def _judge_origins(knowledge: Knowledge, program: Program, ported: dict[Path, Origin]) -> None:
    for project in program.projects:
        stated, project.is_ported = project.settings.written_for, project.root in ported
        project.origin = ported.get(project.root) or (
            Origin(stated.value) if stated else knowledge.judge_origin(program, project)
        )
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
    return (
        place._replace(end=min(place.end, place.file.line_end(place.start)))
        if isinstance(getattr(at, "body", 0), list)
        else place
    )


def _file_in(error: Exception) -> Path | None:
    """The file of the last node that the failing code held."""
    found, trace = None, error.__traceback__
    while trace:
        nodes = (
            each for each in trace.tb_frame.f_locals.values() if isinstance(each, ast.AST) and hasattr(each, "parent")
        )
        found, trace = next((module_of(each).path for each in nodes), found), trace.tb_next
    return found


def _judge(
    analyser: Analyser,
    program: Program,
    rule: Rule,
    finding: Finding,
    project: Project,
    selection: Selection,
    place: Span,
) -> Verdict | None:
    knowledge = analyser.knowledge
    path = place.file.path
    names = [rule.id, rule_named_by(place)] if rule.id == TODO_RULE else [rule.id]
    if suppressions(program).silence(rule.id, finding.at, place.file):
        return None
    if selection.excludes(path) or any(selection.ignores(name, path) for name in names):
        return None
    if project.target is Major.V1 and not rule.guards_v1:
        return None
    if isinstance(finding.at, ast.AST) and knowledge.is_shim(program, finding.at):
        return None
    if finding.inner:
        examined = analyser.examine_inner(analyser, project, finding)
        if not examined:
            return None
        finding = examined
    fix = Fix.NONE if not finding.edits else Fix.SAFE if finding.safe else Fix.UNSAFE
    severity, selected = finding.severity or rule.severity, any(map(selection.selects, names))
    verdict = Verdict(
        rule,
        finding,
        project,
        _origin_at(knowledge, program, project, finding.at),
        selection,
        place,
        severity,
        fix,
        selected,
    )
    return verdict if verdict.weigh_history() else None


def _origin_at(knowledge: Knowledge, program: Program, project: Project, at: ast.AST | Span) -> Origin:
    judged_v1 = project.origin is Origin.V1 and not project.settings.written_for
    is_ahead = judged_v1 and isinstance(at, ast.AST) and module_of(at) in knowledge.ported_files(program)
    return Origin.V2 if is_ahead else project.origin


def _distinct(verdicts: list[Verdict]) -> list[Verdict]:
    """In the order of the text, each said once, and a note once per project."""
    found: dict[object, Verdict] = {}
    for each in sorted(
        verdicts, key=lambda each: (each.place.file.path, each.place.start, -each.place.end, each.rule.id)
    ):
        general = each.severity is Severity.NOTE and not each.finding.edits and not each.rule.announced
        where = (each.project.root, each.covered) if general else (each.place.file.path, *each.place[1:])
        first = found.setdefault((each.rule.id, where, each.finding.message), each)
        if first is not each:
            first.finding.edits = [*first.finding.edits, *each.finding.edits]
    return list(found.values())


def _without_echoes(verdicts: list[Verdict]) -> list[Verdict]:
    """A finding and the todo comment that marks it count once: as the finding while it is an error, else as the comment."""
    todos = {(each.place.file.path, each.place.start): each for each in verdicts if each.rule.id == TODO_RULE}
    marked, echoes = {path for path, _ in todos}, set()
    for each in (each for each in verdicts if each.shown and each.place.file.path in marked):
        for comment in todos_at(each.rule.id, each.finding.at):
            if (todo := todos.get((comment.file.path, comment.start))) and (each.is_error or each.fix is Fix.NONE):
                echoes.add(todo if each.is_error else each)
    return [each for each in verdicts if each not in echoes]


def _obstacle(program: Program, verdict: Verdict, edit: Edit) -> str:
    """Why this part of the verdict's fix may not be written, if it may not."""
    path, rule = path_of(edit), verdict.rule.id
    at, file = (edit.span, edit.span.file) if isinstance(edit, ReplaceText) else (edit.node, module_of(edit.node).file)
    if not verdict.project.settings.covers(path):
        return f"it also has to change {path.name}, which is outside the paths given"
    if verdict.selection.excludes(path):
        return f"it also has to change {path.name}, which is excluded"
    if verdict.selection.ignores(rule, path) or suppressions(program).silence(rule, at, file):
        return f"it also has to change a place in {path.name} where this rule is ignored"
    if path.is_symlink() and not path.resolve().is_relative_to(verdict.project.root):
        return f"{path.name} is a link that leaves the project"
    return ""


def _reason_to_halt(verdicts: list[Verdict]) -> str:
    if blocker := next((each for each in verdicts if each.blocks), None):
        return blocker.finding.message.removesuffix(".")
    if any(each.undecided for each in verdicts):
        return NO_EVIDENCE
    if stranded := next((each for each in verdicts if each.rests_on_v1 and each.is_error and not each.covered), None):
        return f"it would hide that {stranded.place.file.path.name}, outside the paths given, was written for v1"
    return ""
