"""Migrating a program that stands in a string, as a script of its own."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic, Finding
from mcp_migrate.edits import ReplaceText
from mcp_migrate.engine.analysis import Analyser, Analysis
from mcp_migrate.engine.outcome import Outcome
from mcp_migrate.engine.snippets import analysed, following_host
from mcp_migrate.workspace.projects import Project
from mcp_migrate.workspace.settings import Major

Fixer = Callable[[Analysis], Outcome]


def examine(fix: Fixer, analyser: Analyser, host: Project, finding: Finding) -> Finding | None:
    """The finding with the program's first error and its fix. None if the program is right on v2."""
    literal = finding.inner
    assert literal
    errors, code = _migrated(fix, analyser, host, literal.span.file.path, literal.code)
    if not errors:
        return None
    edits = []
    if code and literal.is_editable and host.target is Major.V2:
        edits.append(ReplaceText(literal.span, literal.with_code(code)))
    first = errors[0]
    message = f"Line {first.line} of this program: {first.message}"
    return replace(finding, message=message, advice=first.advice, edits=edits)


def _migrated(fix: Fixer, analyser: Analyser, host: Project, path: Path, code: str) -> tuple[list[Diagnostic], str]:
    """Its errors, and its new code if that has none. Of a text that does not parse, only the imports count."""
    analysis = analysed(analyser, host, path, code, advisory=False)
    outcome = fix(following_host(host, analysis))
    if outcome.bugs:
        raise RuntimeError(outcome.bugs[0])
    if outcome.failures:
        imports = _only_imports(code, host.tree.library)
        if imports == code.rstrip("\n"):
            return [], ""
        errors, _ = _migrated(fix, analyser, host, path, imports)
        return errors, ""
    errors = [diagnostic for diagnostic in outcome.found if diagnostic.is_error]
    if len(outcome.changes) != 1 or any(diagnostic.is_error for diagnostic in outcome.diagnostics):
        return errors, ""
    return errors, (outcome.changes[0].after or b"").decode(errors="surrogateescape")


def _only_imports(code: str, package: str) -> str:
    """Each import of the package stays on its line."""
    imports = re.compile(rf";?[ \t]*(?:from {package}[\w.]* import|import {package}\b)")
    return "\n".join(line.strip() if imports.match(line) else "" for line in code.splitlines())
