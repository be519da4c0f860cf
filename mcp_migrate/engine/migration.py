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
from mcp_migrate.engine.outcome import Outcome, moved
from mcp_migrate.engine.repeats import said_once
from mcp_migrate.engine.selection import in_scope, is_asked_for, require_known_rules
from mcp_migrate.engine.verdicts import Verdict
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.manifests import Role
from mcp_migrate.workspace.projects import Origin, Project
from mcp_migrate.workspace.settings import Major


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
    shown = [verdict for verdict in verdicts if verdict.shown]
    errors = [verdict for verdict in verdicts if verdict.is_error]
    outside = [verdict for verdict in errors if not verdict.covered]
    found = said_once(shown)
    outcome = Outcome(
        origins={project.root: project.origin for project in asked_for},
        diagnostics=found,
        found=list(found),
        bugs=analysis.bugs,
        targets={project.root: project.target for project in asked_for},
        undecided=sorted({verdict.project.root for verdict in verdicts if verdict.undecided}),
        unselected=sum(verdict.covered and not verdict.selected for verdict in errors),
        outside=[verdict.diagnostic() for verdict in outside],
        is_half_way=any(map(_is_rest_of_a_move, outside)),
        read_only={verdict.path: verdict.read_only_because for verdict in shown if verdict.read_only_because},
        halted_because=analysis.halted_because,
        undeclared=_undeclared(projects),
        settings=projects[0].settings,
    )
    tree = analysis.program.tree
    for project in projects:
        failures = [module.failure for module in project.modules if module.failure]
        failures += [tree.failures[path] for path in project.paths if path in tree.failures]
        for failure in failures:
            if tree.mentions_library(failure.path):
                outcome.failures.append(failure)
            else:
                outcome.skipped.append(failure)
    return outcome


def _is_rest_of_a_move(outside: Verdict) -> bool:
    project = outside.project
    if outside.finding.next_step:
        return False
    return project.came_from_v1 or outside.path in project.manifest_kinds


def _undeclared(projects: list[Project]) -> list[Path]:
    """Projects that move together are installed together, so a requirement in one of them holds them all."""
    staying = [project for project in projects if project.target is Major.V1 and _imports_library(project)]
    if not staying:
        return []
    for project in projects:
        for manifest in project.manifests:
            if any(declaration.role is not Role.LOCKED for declaration in manifest.named(project.tree.library)):
                return []
    return [project.root for project in staying]


def _imports_library(project: Project) -> bool:
    return any(project.tree.library in module.search.imported_packages for module in project.modules)


def _with_edits(analysis: Analysis, outcome: Outcome) -> Outcome:
    if not outcome.settings.with_edits:
        return outcome
    from mcp_migrate.engine.fixes import EditRenderer

    renderer = EditRenderer(analysis)
    saved_path = analysis.program.tree.saved_path
    shown = [verdict for verdict in analysis.verdicts if verdict.shown]
    for index, verdict in enumerate(shown):
        if verdict.fix not in (Fix.SAFE, Fix.UNSAFE):
            continue
        try:
            edits = tuple(edit._replace(path=saved_path(edit.path)) for edit in renderer.edits(verdict))
        except Exception as error:
            outcome.bugs.append(f"rule {verdict.rule.id} on {verdict.path} gave a broken fix: {error!r}")
        else:
            outcome.diagnostics[index] = outcome.diagnostics[index]._replace(edits=edits)
    return outcome


def _fixed(first: Analysis) -> Outcome:
    """Fix, and analyse the result again until nothing more applies. So a second run has nothing to do."""
    untouched = _outcome(first)
    if not untouched.settings.todo and not any(verdict.applies for verdict in first.verdicts):
        return _with_edits(first, untouched)
    from mcp_migrate.engine.passes import Passes

    lasting = _only_found_on_v1(first)
    passes = Passes(first)
    passes.run()
    last = passes.analysis
    if last.bugs:
        return replace(untouched, bugs=last.bugs)
    if last is first:
        return _with_edits(first, untouched)
    remaining = _with_edits(last, _outcome(last))
    outcome = replace(
        remaining,
        origins=untouched.origins,
        targets=untouched.targets,
        found=untouched.found,
        read_only=untouched.read_only | remaining.read_only,
        fixed=passes.fixed,
        changes=passes.changes(),
    )
    said = {(diagnostic.rule, diagnostic.path) for diagnostic in outcome.diagnostics}
    unsaid = [diagnostic for diagnostic in lasting if (diagnostic.rule, diagnostic.path) not in said]
    outcome.diagnostics += moved(unsaid, outcome.changes)
    return outcome


def _only_found_on_v1(first: Analysis) -> list[Diagnostic]:
    """What stays undone, though only v1 code gives rise to it and no todo comment keeps it alive."""
    found = []
    for verdict in first.verdicts:
        is_of_v1 = verdict.rests_on_v1 or (verdict.rule.announced and verdict.origin is Origin.V1)
        if is_of_v1 and verdict.shown and not verdict.applies and not verdict.takes_todo:
            found.append(verdict.diagnostic())
    return found
