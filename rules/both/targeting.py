"""Giving each rule's findings as the project's target wants them."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from mcp_migrate.api import Finding, Major, Program, Project, Rule, module_of, remembered, rules_in

from .. import catalogue, leftovers
from .blame import RuleCrashed, blaming
from .compat_module import is_compat
from .plan import RULE, Plan
from .ways import OWN

FOR_V2 = {each.id: each for each in (*catalogue.RULES, *rules_in(leftovers))}


def respelt_findings(program: Program, rule: Rule) -> Iterable[Finding]:
    if any(project.compat_paths and project.target is Major.V2 for project in program.projects):
        return _before_removal(program, rule)
    both = [project for project in program.projects if project.target is Major.BOTH]
    if not both or (rule.id != RULE and rule.id not in FOR_V2):
        return rule.check(program)
    findings = [finding for finding in _found(program, rule.id) if _project_of(program, finding) not in both]
    for project in both:
        plan = _plan_or_crash(program, project)
        if isinstance(plan, Plan):
            findings += plan.findings[rule.id]
        elif plan.rule_id == rule.id:
            raise plan.error
    return findings


def _before_removal(program: Program, rule: Rule) -> Iterable[Finding]:
    """The compat module goes first, unless something keeps the project from moving on to v2."""
    if rule.id == RULE:
        return rule.check(program)
    return [finding for finding in rule.check(program) if finding.blocks] if rule.on_both == OWN else ()


@remembered
def _plan_or_crash(program: Program, project: Project) -> Plan | RuleCrashed:
    try:
        with blaming(RULE):
            return _plan(program, project)
    except RuleCrashed as crash:
        return crash


def _plan(program: Program, project: Project) -> Plan:
    found = []
    for each in FOR_V2.values():
        with blaming(each.id):
            findings = _found(program, each.id)
        for finding in findings:
            is_in_compat = isinstance(finding.at, ast.AST) and is_compat(program, finding.at)
            if _project_of(program, finding) is project and not is_in_compat:
                found.append((each, finding))
    return Plan(program, project, found)


@remembered
def _found(program: Program, id: str) -> list[Finding]:
    return list(FOR_V2[id].check(program)) if id in FOR_V2 else []


def _project_of(program: Program, finding: Finding) -> Project | None:
    at = finding.at
    path = module_of(at).path if isinstance(at, ast.AST) else at.file.path
    return next((project for project in program.projects if project.root == program.tree.roots.get(path)), None)
