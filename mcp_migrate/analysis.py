"""Running the rules over a group of projects, and deciding what each finding means there."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path

from mcp_migrate.findings import Diagnostic, Finding, Fix, Severity
from mcp_migrate.model.module import module_of, span
from mcp_migrate.model.program import Program
from mcp_migrate.projects import Origin, Project
from mcp_migrate.registry import History, Rule, all_rules, knowledge
from mcp_migrate.rewrite.edits import path_of
from mcp_migrate.settings import Major
from mcp_migrate.source import Span

NO_EVIDENCE = "nothing shows which SDK this project is written for; pass --from v1 or --from v2"


@dataclass
class Verdict:
    """A finding in its project."""

    rule: Rule
    finding: Finding
    project: Project
    place: Span
    severity: Severity
    fix: Fix
    withheld_because: str = ""
    undecided: bool = False
    """An error if the project is written for v1, which nothing shows."""

    @property
    def shown(self) -> bool:
        return self.project.settings.covers(self.place.file.path)

    @property
    def applies(self) -> bool:
        return self.shown and (self.fix is Fix.SAFE or (self.fix is Fix.UNSAFE and self.project.settings.unsafe_fixes))

    @property
    def rests_on_v1(self) -> bool:
        """Whether it can no longer be found once the project is written for v2."""
        return self.rule.history is not History.ANY and self.project.origin is Origin.V1

    def withhold(self, reason: str) -> None:
        if self.fix in (Fix.SAFE, Fix.UNSAFE):
            self.fix, self.withheld_because = Fix.WITHHELD, reason

    def diagnostic(self) -> Diagnostic:
        file, start, end = self.place
        finding = self.finding
        return Diagnostic(
            *(self.rule.id, self.severity, file.path, *file.position(start), *file.position(end), file.line_at(start)),
            *(finding.message, finding.advice, self.fix, self.withheld_because, finding.next_step),
        )


@dataclass
class Analysis:
    program: Program
    verdicts: list[Verdict] = field(default_factory=list)
    bugs: list[str] = field(default_factory=list)


def program_for(projects: list[Project]) -> Program:
    modules = [module for project in projects for module in project.modules]
    return Program(projects, modules, projects[0].tree.imports, knowledge().library())


def analyse(projects: list[Project], origins: dict[Path, Origin] | None = None) -> Analysis:
    """`origins` says what is known already about which SDK a project is written for."""
    analysis = Analysis(program := program_for(projects))
    for project in projects:
        stated = project.settings.written_for
        project.origin = (origins or {}).get(project.root) or (
            Origin(stated.value) if stated else knowledge().judge_origin(program, project)
        )
    by_root = {project.root: project for project in projects}
    for rule in all_rules().values():
        try:
            for finding in rule.check(program):
                place = _place_of(finding.at)
                owner = by_root.get(projects[0].tree.roots[place.file.path])
                if owner and (verdict := _judge(program, rule, finding, owner, place)):
                    analysis.verdicts.append(verdict)
        except Exception as error:
            analysis.bugs.append(f"rule {rule.id} failed on {_file_in(error) or projects[0].root}: {error!r}")
    analysis.verdicts = _distinct(analysis.verdicts)
    _withhold_what_cannot_land(analysis.verdicts)
    return analysis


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


def _judge(program: Program, rule: Rule, finding: Finding, project: Project, place: Span) -> Verdict | None:
    if project.target is Major.V1 and not rule.guards_v1:
        return None
    if isinstance(finding.at, ast.AST) and knowledge().is_shim(program, finding.at):
        return None
    fix = Fix.NONE if not finding.edits else Fix.SAFE if finding.safe else Fix.UNSAFE
    verdict = Verdict(rule, finding, project, place, finding.severity or rule.severity, fix)
    if rule.history is not History.ANY and project.origin is not Origin.V1:
        if project.origin is Origin.BOTH or (project.origin is Origin.V2 and rule.history is History.FROM_V1):
            return None
        verdict.undecided = project.origin is Origin.UNKNOWN and verdict.severity is Severity.ERROR
        _soften(verdict)
    elif project.origin is Origin.BOTH and isinstance(finding.at, ast.AST):
        _soften(verdict)
    if place.file.advisory and verdict.severity is Severity.ERROR:
        verdict.severity = Severity.WARNING
    return verdict


def _soften(verdict: Verdict) -> None:
    verdict.severity = Severity.WARNING if verdict.severity is Severity.ERROR else verdict.severity
    verdict.fix = Fix.UNSAFE if verdict.fix is Fix.SAFE else verdict.fix


def _distinct(verdicts: list[Verdict]) -> list[Verdict]:
    """In the order of the text, each said once, and a note once per project."""
    found: dict[object, Verdict] = {}
    for each in sorted(
        verdicts, key=lambda each: (each.place.file.path, each.place.start, -each.place.end, each.rule.id)
    ):
        where = each.project.root if each.severity is Severity.NOTE and not each.finding.edits else each.place
        first = found.setdefault((each.rule.id, where, each.finding.message), each)
        if first is not each:
            first.finding.edits = [*first.finding.edits, *each.finding.edits]
    return list(found.values())


def _withhold_what_cannot_land(verdicts: list[Verdict]) -> None:
    for verdict in verdicts:
        settings, root = verdict.project.settings, verdict.project.root
        for path in {path_of(edit) for edit in verdict.finding.edits}:
            if not settings.covers(path):
                verdict.withhold(f"it also has to change {path.name}, which is outside the paths given")
            elif path.is_symlink() and not path.resolve().is_relative_to(root):
                verdict.withhold(f"{path.name} is a link that leaves the project")
    blocker = next((each for each in verdicts if each.finding.blocks and not each.project.settings.force), None)
    unseen = (each for each in verdicts if each.rests_on_v1 and each.severity is Severity.ERROR and not each.shown)
    if blocker:
        reason = re.sub(r"\.$", "", blocker.finding.message)
    elif any(each.undecided for each in verdicts):
        reason = NO_EVIDENCE
    elif stranded := next(unseen, None):
        reason = f"it would hide that {stranded.place.file.path.name}, outside the paths given, was written for v1"
    else:
        return
    for verdict in verdicts:
        verdict.withhold(reason)
