"""The format `json`, for editors and agents. docs/output.md describes its fields."""

from __future__ import annotations

import json
from typing import Any

from mcp_migrate import __version__
from mcp_migrate.contract.findings import Diagnostic, Fix, TextEdit
from mcp_migrate.output.places import fingerprints, shown
from mcp_migrate.output.view import View

SCHEMA = 1


def dumps(document: object) -> str:
    """All ASCII, so that it reads the same in every locale. `#` is escaped where it would start a workflow command."""
    return json.dumps(document, indent=2).replace("##[", "#\\u0023[") + "\n"


def render(view: View) -> str:
    findings = view.diagnostics
    return dumps(
        {
            **header(),
            "findings": [finding(*pair) for pair in zip(findings, fingerprints(findings), strict=True)],
            "projects": [
                {"root": shown(root), "written_for": origin.value, "target": view.targets[root].value}
                for root, origin in sorted(view.origins.items())
            ],
            "problems": problems(view),
            "changed_files": sorted(shown(change.path) for change in view.run.changes),
            "next_steps": [{"command": command, "folder": shown(folder)} for command, folder in view.next_steps],
            "summary": {
                "errors": len(view.errors),
                "warnings": len(view.warnings),
                "fixable": sum(diagnostic.fix is Fix.SAFE for diagnostic in findings),
                "fixed": len(view.fixed),
                "complete": not view.run.failed,
            },
        }
    )


def header() -> dict[str, Any]:
    return {"schema": SCHEMA, "version": __version__}


def problems(view: View) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for kind, files in ("unusable", view.failures), ("skipped", view.skipped):
        for file in files:
            found.append({"kind": kind, "path": shown(file.path), "line": file.line, "message": file.cause})
    for bug in view.bugs:
        found.append({"kind": "bug", "path": None, "line": None, "message": bug})
    return found


def finding(diagnostic: Diagnostic, fingerprint: str) -> dict[str, Any]:
    return {
        "rule": diagnostic.rule,
        "severity": diagnostic.severity.value,
        "project": shown(diagnostic.project),
        "path": shown(diagnostic.path),
        "start": _position(diagnostic.line, diagnostic.column),
        "end": _position(diagnostic.end_line, diagnostic.end_column),
        "source": diagnostic.source,
        "message": diagnostic.message,
        "advice": diagnostic.advice,
        "fix": diagnostic.fix.value,
        "withheld_because": diagnostic.withheld_because or None,
        "next_step": diagnostic.next_step or None,
        "edits": [_edit(edit) for edit in diagnostic.edits],
        "fingerprint": fingerprint,
    }


def _edit(edit: TextEdit) -> dict[str, Any]:
    return {
        "path": shown(edit.path),
        "start": _position(*edit.start),
        "end": _position(*edit.end),
        "content": edit.content,
        "creates_file": edit.creates_file,
    }


def _position(line: int, column: int) -> dict[str, int]:
    return {"line": line, "column": column}
