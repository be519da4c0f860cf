"""The report for programs. docs/output.md describes its fields."""

from __future__ import annotations

from typing import Any

from mcp_migrate.contract.findings import Diagnostic
from mcp_migrate.output.json_format import dumps, finding, header, problems
from mcp_migrate.output.places import fingerprints, shown
from mcp_migrate.output.view import View
from mcp_migrate.report.assessment import Assessment


def render(assessments: list[Assessment], view: View) -> str:
    return dumps({**header(), "projects": [_project(each) for each in assessments], "problems": problems(view)})


def _project(each: Assessment) -> dict[str, Any]:
    breaks, why = each.fresh_install
    return {
        "root": shown(each.root),
        "written_for": each.origin.value,
        "pinned": each.pinned,
        "fresh_install": {"breaks": breaks, "reason": why},
        "uses": {**each.inventory.counts, **each.inventory.features},
        "automatic": each.automatic_by_rule,
        "manual": _findings(each.manual),
        "warnings": _findings(each.warnings),
        "notes": _findings(each.notes),
        "blockers": _findings(each.blockers),
        "deployment": [point._asdict() for point in each.inventory.checkpoints],
        "recommendation": {"action": each.advice.value, "reasons": each.reasons},
    }


def _findings(diagnostics: list[Diagnostic]) -> list[dict[str, Any]]:
    return [finding(*pair) for pair in zip(diagnostics, fingerprints(diagnostics), strict=True)]
