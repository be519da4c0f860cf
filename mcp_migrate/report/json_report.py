"""The report for programs. docs/output.md describes its fields."""

from __future__ import annotations

from typing import Any

from mcp_migrate.contract.findings import Diagnostic
from mcp_migrate.output.json_format import dumps, finding, header, problems
from mcp_migrate.output.places import fingerprints, shown
from mcp_migrate.output.view import View
from mcp_migrate.report.assessment import Assessment


def render(assessments: list[Assessment], view: View) -> str:
    return dumps(
        {**header(), "projects": [_project(assessment) for assessment in assessments], "problems": problems(view)}
    )


def _project(assessment: Assessment) -> dict[str, Any]:
    breaks, why = assessment.fresh_install
    return {
        "root": shown(assessment.root),
        "written_for": assessment.origin.value,
        "pinned": assessment.pinned,
        "fresh_install": {"breaks": breaks, "reason": why},
        "uses": {**assessment.inventory.counts, **assessment.inventory.features},
        "automatic": assessment.automatic_by_rule,
        "manual": _findings(assessment.manual),
        "warnings": _findings(assessment.warnings),
        "notes": _findings(assessment.notes),
        "blockers": _findings(assessment.blockers),
        "deployment": [point._asdict() for point in assessment.inventory.checkpoints],
        "recommendation": {"action": assessment.advice.value, "reasons": assessment.reasons},
    }


def _findings(diagnostics: list[Diagnostic]) -> list[dict[str, Any]]:
    return [finding(*pair) for pair in zip(diagnostics, fingerprints(diagnostics), strict=True)]
