"""The findings of all rules for one project that is to run on both majors, and what its compat module must hold."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from mcp_migrate.api import (
    Edit,
    Finding,
    MoveImport,
    Origin,
    Program,
    Project,
    Rename,
    Rule,
    Severity,
    Span,
    WriteModule,
    code_of,
    markers,
    module_of,
    project_name,
)

from .. import sdk
from ..usage.references import Reference, references
from ..usage.registrations import METHODS, registrations
from ..usage.shims import is_shim
from .blame import blaming
from .compat_module import FILE_NAME, STEM, compat_imports, compat_path, is_compat
from .early_code import outgrown
from .exports import canonical, works_on_both
from .header import shared_header
from .http_errors import STATUS_ERRORS, STATUS_RULE, own_transports
from .importing import failing_imports
from .moves import move_of
from .needs import Export, Feature, Need, Needs, offered_functions
from .steps import Steps
from .ways import ON_NAMES, OWN, WAYS

RULE = "compat-module"
BY_HAND = "No spelling serves both majors, so branch on `MCP_V2` from the compat module. For v2:"
ON_LOWLEVEL = {"lowlevel", "current-request", "questions", "changes", "progress"}
"""With any of these features, a low-level server has to be the compat module's."""


class Plan:
    def __init__(self, program: Program, project: Project, found: list[tuple[Rule, Finding]]) -> None:
        self.program, self.project = program, project
        self.findings: dict[str, list[Finding]] = defaultdict(list)
        self._needs = Needs()
        self._asked_by: dict[Need, ast.AST | Span] = {}
        self._moved: set[ast.AST | Span] = set()
        self._note_present_needs()
        for rule, finding in found:
            if rule.on_both not in ON_NAMES:
                self._settle(rule, finding)
        self._note_lowlevel_needs()
        stuck = {finding.at for rule, finding in found if rule.on_both == ON_NAMES[1] and not finding.edits}
        for reference in references(program):
            if reference.node not in stuck and self._has_to_move(reference):
                self._move(reference)
        for rule, finding in found:
            if rule.on_both in ON_NAMES and finding.at not in self._moved:
                self._settle(rule, finding)
        self._add_writes()
        self.findings[RULE] += [each for each in outgrown(program) if self._is_ours(each.at)]
        self.findings[RULE] += failing_imports(program, project)
        if self._needs.has(STATUS_ERRORS):
            self.findings[STATUS_RULE] += own_transports(program, project)

    def _note_present_needs(self) -> None:
        """What a compat module has, it keeps: the findings that asked for it are gone."""
        for path in self.project.compat_paths:
            self._needs.add_those_of(self.program.tree.text(path))
        for alias in compat_imports(self.program, self.project):
            if alias.name in offered_functions():
                self._needs.functions.add(alias.name)

    def _note_lowlevel_needs(self) -> None:
        if not self._needs.features & {"lowlevel", "lowlevel-inside"}:
            return
        for registration in registrations(self.program):
            self._ask(Feature(registration.kind.replace("_", "-")), registration.access.node)
        wanted = {kind: kind.replace("_", "-") for kind in METHODS if self.program.strings(kind)}
        wanted |= dict.fromkeys(("request_handlers", "notification_handlers"), "handler-tables")
        wanted |= dict.fromkeys(("request_context", "request_ctx"), "current-request")
        for word, feature in wanted.items():
            for module in self.program.mentioning(word):
                if module.root == self.project.root:
                    self._ask(Feature(feature), next(iter(module.attributes.get(word, ())), module.tree))

    def _is_ours(self, at: ast.AST | Span) -> bool:
        return isinstance(at, ast.AST) and module_of(at).root == self.project.root

    def _has_to_move(self, reference: Reference) -> bool:
        node, path = reference
        if not self._is_ours(node) or is_compat(self.program, node) or is_shim(self.program, node):
            return False
        if canonical(path) == sdk.LOWLEVEL:
            return not self._needs.features.isdisjoint(ON_LOWLEVEL)
        # A shim of its own copes with what such a name does on either major.
        return not (self.project.origin is Origin.BOTH and works_on_both(path))

    def _move(self, reference: Reference) -> None:
        steps = move_of(self.program, reference)
        if steps is None or self._clashes(steps):
            return
        node, path = reference
        self._moved.add(node)
        edits = self._take(steps, node)
        if edits:
            message = f"`{path}` is not the same on both majors."
            self.findings[RULE].append(Finding(node, message, "Take it from the compat module.", edits))

    def _clashes(self, steps: Steps) -> bool:
        """Whether the compat module passes on something else under the same name."""
        exports = [step for step in steps if isinstance(step, Export)]
        return any(canonical(self._needs.exports.get(new.name, new).path) != canonical(new.path) for new in exports)

    def _settle(self, rule: Rule, finding: Finding) -> None:
        way = rule.on_both
        if way == OWN:
            self.findings[rule.id].append(replace(finding))
            return
        is_in_code = isinstance(finding.at, ast.AST)
        if isinstance(finding.at, ast.AST) and is_shim(self.program, finding.at):
            return
        with blaming(rule.id):
            steps = WAYS[way](self.program, finding) if way and (is_in_code or way == "moot") else None
        if steps is None or self._clashes(steps):
            self.findings[rule.id].append(_by_hand(rule, finding))
        elif edits := self._take(steps, finding.at):
            names = sorted(name for name, _ in _compat_names(edits))
            advice = f"Use `{names[0]}` from the compat module." if names else finding.advice
            self.findings[rule.id].append(replace(finding, advice=advice, edits=edits, late=False))

    def _take(self, steps: Steps, at: ast.AST | Span) -> list[Edit]:
        """Note the needs among the steps, and give the edits."""
        edits = []
        for step in steps:
            if isinstance(step, Need):
                self._ask(step, at)
            else:
                edits.append(step)
        return edits

    def _ask(self, need: Need, at: ast.AST | Span) -> None:
        self._needs.add(need)
        self._asked_by.setdefault(need, at)

    def _add_writes(self) -> None:
        """Each fix that uses the compat module brings it up to date."""
        findings = [finding for found in self.findings.values() for finding in found]
        for finding in findings:
            self._needs.functions |= {name for name, _ in _compat_names(finding.edits)} - self._needs.exports.keys()
        used = list(map(self._paths_for, findings))
        outdated = [path for path in sorted(set(self.project.compat_paths).union(*used)) if not self._is_met_at(path)]
        if not outdated:
            return
        text = shared_header(self.project) + self._needs.text()
        writes = {path: WriteModule(path, self.project.root, text) for path in outdated}
        for finding, paths in zip(findings, used, strict=True):
            finding.edits = [*finding.edits, *(writes[path] for path in outdated if path in paths)]
        for path in outdated:
            if path in self.project.compat_paths and (at := self._first_unmet(path)):
                message = "The compat module lacks something that this needs on v2."
                self.findings[RULE].append(Finding(at, message, "Run `mcp-migrate fix`.", [writes[path]]))

    def _paths_for(self, finding: Finding) -> set[Path]:
        paths = {path for _, path in _compat_names(finding.edits)}
        for edit in finding.edits:
            if isinstance(edit, Rename) and STEM in edit.new:  # The target of a patch.
                paths.add(compat_path(self.program, module_of(edit.node)))
        return paths

    def _is_met_at(self, path: Path) -> bool:
        return path in self.project.compat_paths and self._needs.are_met_by(self.program.tree.text(path))

    def _first_unmet(self, path: Path) -> ast.AST | Span | None:
        there = Needs()
        there.add_those_of(self.program.tree.text(path))
        for need, at in self._asked_by.items():
            if not there.has(need):
                return at
        missing = self._needs.functions - there.functions
        return next((alias for alias in compat_imports(self.program, self.project) if alias.name in missing), None)


def _by_hand(rule: Rule, finding: Finding) -> Finding:
    """What `fix` would have mended for v2 must not pass as a mere note."""
    if not finding.edits:
        return replace(finding)
    severity = finding.severity or rule.severity
    if severity is Severity.NOTE and finding.safe:
        severity = Severity.WARNING
    return replace(finding, advice=f"{BY_HAND} {finding.advice}", edits=(), severity=severity)


def _compat_names(edits: Iterable[Edit]) -> set[tuple[str, Path]]:
    """What these edits take from a compat module, and from which."""
    found = set()
    for edit in edits:
        if isinstance(edit, MoveImport) and isinstance(edit.module, Path):
            found.add((edit.name, edit.module))
        for payload in markers(code_of(edit), "p"):
            found.add(project_name(payload))
    return {(name, path) for name, path in found if path.name == FILE_NAME}
