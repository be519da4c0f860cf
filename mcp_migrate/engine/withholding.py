"""Why a fix may not be written: for one finding, or for a whole group of projects."""

from __future__ import annotations

from mcp_migrate.edits import Edit, ReplaceText, WriteModule, path_of
from mcp_migrate.engine.selection import is_asked_for
from mcp_migrate.engine.suppressions import suppressions
from mcp_migrate.engine.verdicts import Verdict
from mcp_migrate.model.module import module_of
from mcp_migrate.workspace.program import Program
from mcp_migrate.workspace.projects import Origin
from mcp_migrate.workspace.settings import Major

NO_EVIDENCE = "nothing shows which SDK this project is written for; pass --from v1 or --from v2"


def reason_to_withhold(program: Program, verdict: Verdict) -> str:
    for edit in verdict.finding.edits:
        reason = _obstacle(program, verdict, edit)
        if reason:
            return reason
    return ""


def _obstacle(program: Program, verdict: Verdict, edit: Edit) -> str:
    tree, rule = program.tree, verdict.rule.id
    path = tree.saved_path(path_of(edit))
    if path in tree.read_only:
        return tree.read_only[path]
    if not verdict.project.settings.covers(path):
        return f"it also has to change {path.name}, which is outside the paths given"
    if verdict.selection.excludes(path):
        return f"it also has to change {path.name}, which is excluded"
    if path in tree.roots and all(project.root != tree.roots[path] for project in program.projects):
        return f"it also has to change {path.name}, which belongs to another project"
    if isinstance(edit, WriteModule):
        return ""
    if isinstance(edit, ReplaceText):
        is_silenced = suppressions(program).silence(rule, edit.span, edit.span.file)
    else:
        is_silenced = suppressions(program).silence(rule, edit.node, module_of(edit.node).file)
    if is_silenced or verdict.selection.ignores(rule, path):
        return f"it also has to change a place in {path.name} where this rule is ignored"
    return ""


def reason_to_halt(verdicts: list[Verdict]) -> str:
    for verdict in verdicts:
        if verdict.blocks:
            return verdict.finding.message.removesuffix(".")
    if any(verdict.undecided for verdict in verdicts):
        return NO_EVIDENCE
    outside = [verdict for verdict in verdicts if verdict.is_error and not verdict.covered]
    for verdict in outside:
        if _strands_member(verdict):
            return f"it shares a workspace with {verdict.project.root.name}, which is outside the paths given"
    for verdict in outside:
        if verdict.rests_on_v1:
            return f"it would hide that {verdict.path.name}, outside the paths given, was written for v1"
    return ""


def _strands_member(outside: Verdict) -> bool:
    """The members of a workspace are installed together, so one cannot stay behind on v1."""
    project = outside.project
    if project.origin is not Origin.V1 or project.target is not Major.V2 or outside.finding.next_step:
        return False
    return bool(project.workspaces) and not is_asked_for(project)
