"""The findings of all rules for one project that is to run on both majors, and what its compat module must hold."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from mcp_migrate.api import (
    Edit,
    Failure,
    Finding,
    Program,
    Project,
    Rule,
    Severity,
    Span,
    WriteModule,
    ancestors,
    code_of,
    markers,
    module_of,
    project_name,
    raised_classes,
)

from .. import sdk
from ..usage.early_releases import runs_before
from ..usage.handlers import handlers
from ..usage.references import references
from ..usage.registrations import registrations
from ..usage.shims import is_shim
from .compat_module import FILE_NAME, Needs, exports_of, holds, is_compat
from .exports import canonical
from .moves import move_of
from .policy import FEATURE_FOR, MOOT, ON_MANIFESTS, ONLY_WITH_A_FIX, RESPELT
from .undoing import compat_imports

RULE = "compat-module"
FOR_BOTH = "This has to work on v1 and on v2."
BY_HAND = "No spelling serves both majors: test `MCP_V2` from the compat module. For v2:"


class Plan:
    def __init__(self, program: Program, project: Project, found: list[tuple[Rule, Finding]]) -> None:
        self.program, self.project = program, project
        self.findings: dict[str, list[Finding]] = defaultdict(list)
        self._needs = Needs()
        self._served: list[ast.AST] = []
        """The places that rely on a feature."""
        self._moved: set[ast.AST] = set()
        self._note_present_uses()
        self._move_names(needs_lowlevel=any(FEATURE_FOR.get(rule.id) for rule, _ in found))
        for rule, finding in found:
            if finding.at not in self._moved and rule.id not in MOOT:
                self._weigh(rule, finding)
        self._add_writes()

    def _note_present_uses(self) -> None:
        exports: dict[str, str] = {}
        for path in self.project.compat_paths:
            exports |= exports_of(self.program.tree.text(path))
        for alias in compat_imports(self.program, self.project):
            if alias.name in exports:
                self._needs.exports[alias.name] = exports[alias.name]
            else:
                self._needs.functions.add(alias.name)

    def _move_names(self, needs_lowlevel: bool) -> None:
        for reference in references(self.program):
            node, path = reference
            if (
                module_of(node).root != self.project.root
                or is_compat(self.program, node)
                or is_shim(self.program, node)
            ):
                continue
            move = move_of(self.program, reference)
            if not move or (canonical(path) == sdk.LOWLEVEL and not needs_lowlevel):
                continue
            if move.export and canonical(self._needs.exports.setdefault(move.export, path)) != canonical(path):
                continue  # Another name of the SDK is spelt the same.
            self._moved.add(node)
            if move.edits:
                message = f"`{path}` is not the same on both majors."
                self.findings[RULE].append(Finding(node, message, "Take it from the compat module.", move.edits))

    def _weigh(self, rule: Rule, finding: Finding) -> None:
        at = finding.at
        if isinstance(at, Span) or rule.id in ON_MANIFESTS:
            self.findings[rule.id].append(replace(finding))
        elif rule.id in FEATURE_FOR and (finding.edits or rule.id not in ONLY_WITH_A_FIX):
            self._add_feature(FEATURE_FOR[rule.id], at)
        else:
            self._respell(rule, finding)

    def _respell(self, rule: Rule, finding: Finding) -> None:
        edits = RESPELT[rule.id](self.program, finding) if rule.id in RESPELT else None
        if edits is None and (finding.severity or rule.severity) is Severity.NOTE and finding.edits:
            return
        if edits is None:
            advice = f"{BY_HAND} {finding.advice}" if finding.edits else finding.advice
            self.findings[rule.id].append(replace(finding, advice=advice, edits=()))
        elif edits or not finding.edits:
            self.findings[rule.id].append(replace(finding, advice=_advice(finding, edits), edits=edits))

    def _add_feature(self, feature: str, at: ast.AST) -> None:
        self._served.append(at)
        self._needs.features.add(feature)
        failure = next((node for node in (at, *ancestors(at)) if isinstance(node, Failure)), None)
        if failure:
            for cls in raised_classes(self.program, failure)[:1]:
                self._needs.own_errors.add(cls.name if isinstance(cls, ast.ClassDef) else cls.rpartition(".")[2])

    def _complete_needs(self) -> None:
        needs = self._needs
        for registration in registrations(self.program):
            needs.features.add(registration.kind.upper())
            needs.checks_input = not runs_before(self.program, registration.access.node, "1.10")
        if "PROMPTS" in needs.features and any(handler.kind == "completion" for handler in handlers(self.program)):
            needs.features.add("COMPLETIONS")
        for finding in (finding for found in self.findings.values() for finding in found):
            needs.functions |= {name for name, _ in _compat_names(finding)} - needs.exports.keys()

    def _add_writes(self) -> None:
        """Each fix that uses the compat module brings it up to date."""
        self._complete_needs()
        if not self._needs.exports and not self._needs.functions:
            return
        text = self._needs.text()
        for finding in (finding for found in self.findings.values() for finding in found):
            paths = {path for _, path in _compat_names(finding)}
            finding.edits = [
                *finding.edits,
                *(edit for path in sorted(paths) for edit in self._write(path, text, finding.at)),
            ]
        for path in self.project.compat_paths:
            at = self._served[0] if self._served else self.program.tree.module(path).tree  # type: ignore[union-attr]
            if edits := self._write(path, text, at):
                message = "The compat module lacks something that the project now needs on v2."
                self.findings[RULE].append(Finding(at, message, "Run `mcp-migrate fix`.", edits))

    def _write(self, path: Path, text: str, at: ast.AST | Span) -> list[Edit]:
        if path in self.project.compat_paths and holds(self.program.tree.text(path), text):
            return []
        return [WriteModule(path, self.project.root, text)]


def _advice(finding: Finding, edits: list[Edit]) -> str:
    names = sorted({name for name, _ in _compat_names(replace(finding, edits=edits))})
    return f"Use `{names[0]}` from the compat module." if names else finding.advice


def _compat_names(finding: Finding) -> set[tuple[str, Path]]:
    """What its edits take from a compat module, and from which."""
    found = set()
    for edit in finding.edits:
        module = getattr(edit, "module", None)
        if isinstance(module, Path):
            found.add((getattr(edit, "name", ""), module))
        for payload in markers(code_of(edit), "p"):
            name, path = project_name(payload)
            if path.name == FILE_NAME:
                found.add((name, path))
    return found
