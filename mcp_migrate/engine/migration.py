"""Checking and fixing one group of projects, in memory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic, Fix
from mcp_migrate.contract.knowledge import Knowledge
from mcp_migrate.engine import inner_programs
from mcp_migrate.engine.analysis import Analyser, Analysis, analyse
from mcp_migrate.engine.outcome import Change, Outcome, moved
from mcp_migrate.engine.selection import in_scope, is_asked_for, require_known_rules
from mcp_migrate.engine.verdicts import Verdict
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.projects import Origin, Project
from mcp_migrate.workspace.settings import Major

MAX_PASSES = 5


def check(knowledge: Knowledge, projects: list[Project]) -> Outcome:
    return with_analysis(knowledge, projects, check_analysed)


def fix(knowledge: Knowledge, projects: list[Project]) -> Outcome:
    return with_analysis(knowledge, projects, fix_analysed)


def check_analysed(analysis: Analysis) -> Outcome:
    return _with_examples(analysis, _with_edits(analysis, _outcome(analysis)), check_analysed)


def fix_analysed(analysis: Analysis) -> Outcome:
    outcome = _fixed(analysis)
    if outcome.bugs:
        return outcome
    return _with_examples(analysis, outcome, check_analysed if analysis.halted_because else fix_analysed)


def _with_examples(analysis: Analysis, outcome: Outcome, job: Callable[[Analysis], Outcome]) -> Outcome:
    for project in analysis.program.projects:
        if project.documents and project.target is Major.V2 and project.origin is not Origin.BOTH:
            from mcp_migrate.engine.examples import add_examples

            add_examples(analysis.analyser, outcome, project, job)
    return outcome


def with_analysis(knowledge: Knowledge, projects: list[Project], job: Callable[[Analysis], Outcome]) -> Outcome:
    """Do the job, unless the group is out of scope or its configuration cannot be used."""
    try:
        for project in projects:
            require_known_rules(project, knowledge.rules)
        projects = in_scope(projects)
    except BadInput as failure:
        return Outcome({}, failures=[failure])
    if not projects:
        return Outcome({})
    analyser = Analyser(knowledge, partial(inner_programs.examine, fix_analysed))
    return job(analyse(analyser, projects))


def _outcome(analysis: Analysis) -> Outcome:
    projects, verdicts = analysis.program.projects, analysis.verdicts
    asked_for = list(filter(is_asked_for, projects))
    found = [each.diagnostic() for each in verdicts if each.shown]
    outcome = Outcome(
        {project.root: project.origin for project in asked_for},
        diagnostics=found,
        found=list(found),
        bugs=analysis.bugs,
        targets={project.root: project.target for project in asked_for},
        undecided=sorted({each.project.root for each in verdicts if each.undecided}),
        unselected=sum(each.is_error and each.covered and not each.selected for each in verdicts),
        outside=sum(each.is_error and not each.covered for each in verdicts),
        settings=projects[0].settings,
    )
    for project in projects:
        tree = project.tree
        unparsed = [module.failure for module in project.modules if module.failure]
        for failure in [*unparsed, *(tree.failures[path] for path in project.paths if path in tree.failures)]:
            (outcome.failures if tree.mentions_library(failure.path) else outcome.skipped).append(failure)
    return outcome


def _with_edits(analysis: Analysis, outcome: Outcome) -> Outcome:
    if not outcome.settings.with_edits:
        return outcome
    from mcp_migrate.engine.fixes import EditRenderer

    renderer = EditRenderer(analysis)
    for index, verdict in enumerate(each for each in analysis.verdicts if each.shown):
        try:
            if verdict.fix in (Fix.SAFE, Fix.UNSAFE):
                outcome.diagnostics[index] = outcome.diagnostics[index]._replace(edits=tuple(renderer.edits(verdict)))
        except Exception as error:
            outcome.bugs.append(f"rule {verdict.rule.id} on {verdict.place.file.path} gave a broken fix: {error!r}")
    return outcome


def _fixed(first: Analysis) -> Outcome:
    """Fix, and analyse the result again until nothing more applies. So a second run has nothing to do."""
    untouched, passes = _outcome(first), _Passes(first)
    if untouched.settings.todo or any(each.applies for each in first.verdicts):
        passes.run()
    last = passes.analysis
    if last.bugs:
        return replace(untouched, bugs=last.bugs)
    if last is first:
        return _with_edits(first, untouched)
    outcome = replace(
        _with_edits(last, _outcome(last)),
        origins=untouched.origins,
        targets=untouched.targets,
        found=untouched.found,
        fixed=passes.fixed,
        changes=passes.changes(),
    )
    outcome.diagnostics += moved(_still_true(first, outcome), outcome.changes)
    return outcome


class _Passes:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.tree = analysis, analysis.program.projects[0].tree
        self.fixed: list[Diagnostic] = []
        self._originals: dict[Path, bytes | None] = {}
        self._ported: dict[Path, Origin] = {}

    def run(self) -> None:
        for done in range(MAX_PASSES + 1):
            verdicts = self.analysis.verdicts
            fixing = [each for each in verdicts if each.applies]
            fixing = [each for each in fixing if not each.finding.late] or fixing
            if not fixing or self.analysis.bugs:
                break
            if done == MAX_PASSES:
                self.analysis.bugs.append(f"rule {fixing[0].rule.id} does not settle on {fixing[0].place.file.path}")
            else:
                self._step(fixing, [each for each in verdicts if each.rests_on_v1 and not each.applies])
        marking = [
            each for each in self.analysis.verdicts if each.project.settings.todo and each.shown and each.takes_todo
        ]
        if marking and not self.analysis.bugs and not self.analysis.halted_because:
            self._step([], marking)

    def _step(self, fixing: list[Verdict], marking: list[Verdict]) -> None:
        from mcp_migrate.engine.fixes import BrokenFix, apply

        try:
            changes = apply(self.analysis, fixing, marking)
        except BrokenFix as error:
            self.analysis.bugs.append(str(error))
            return
        self.fixed += [each.diagnostic() for each in fixing]
        for change in changes:
            self._originals.setdefault(change.path, change.before)
        moving = (each.project for each in fixing if each.project.target is Major.V2)
        self._ported.update({each.root: Origin.V2 for each in moving if each.origin is Origin.V1})
        new = [change.path for change in changes if change.before is None]
        projects = [
            each.reloaded(path for path in new if self.tree.roots[path] == each.root)
            for each in self.analysis.program.projects
        ]
        program = self.analysis.program
        same_code = not new and {each.path for each in changes}.isdisjoint(each.path for each in program.modules)
        is_settled = same_code and all(each.project.is_ported for each in (*fixing, *marking))
        self.analysis = analyse(self.analysis.analyser, projects, self._ported, program if is_settled else None)

    def changes(self) -> list[Change]:
        changes = (Change(path, before, self.tree.read(path)) for path, before in sorted(self._originals.items()))
        return [each for each in changes if each.before != each.after]


def _still_true(first: Analysis, outcome: Outcome) -> list[Diagnostic]:
    """What only v1 code gives rise to, and no todo comment keeps alive."""
    said = {(each.rule, each.path) for each in outcome.diagnostics}
    undone = (each for each in first.verdicts if each.shown and each.rests_on_v1 and not each.applies)
    return [
        each.diagnostic() for each in undone if not each.takes_todo and (each.rule.id, each.place.file.path) not in said
    ]
