"""A doubt that a hand-ported project gives rise to all over is said once."""

from __future__ import annotations

from collections import defaultdict

from mcp_migrate.contract.findings import Diagnostic, Severity
from mcp_migrate.contract.rule import History
from mcp_migrate.engine.verdicts import Verdict

MAX_REPEATS = 3


def said_once(verdicts: list[Verdict]) -> list[Diagnostic]:
    """One for each verdict. Of many equal warnings the first stays, and the others become notes with their fixes."""
    diagnostics = [verdict.diagnostic() for verdict in verdicts]
    groups = defaultdict(list)
    for index, verdict in enumerate(verdicts):
        if verdict.severity is Severity.WARNING and verdict.rule.history is History.SUSPECT:
            groups[verdict.project.root, verdict.rule.id, verdict.finding.message].append(index)
    for indexes in groups.values():
        if len(indexes) <= MAX_REPEATS:
            continue
        first, *others = sorted(indexes, key=lambda index: diagnostics[index].order)
        message = f"{diagnostics[first].message} The same goes for {len(others)} more, which `--verbose` lists."
        diagnostics[first] = diagnostics[first]._replace(message=message)
        for index in others:
            diagnostics[index] = diagnostics[index]._replace(severity=Severity.NOTE)
    return diagnostics
