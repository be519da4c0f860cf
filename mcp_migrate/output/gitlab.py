"""The format `gitlab`: a Code Quality report."""

from __future__ import annotations

from mcp_migrate.output.json_format import dumps
from mcp_migrate.output.places import checkout, fingerprints, relative
from mcp_migrate.output.stream import visible
from mcp_migrate.output.view import View, in_full

SEVERITIES = {"error": "major", "warning": "minor", "note": "info"}


def render(view: View) -> str:
    base = checkout()
    return dumps(
        [
            {
                "check_name": diagnostic.rule,
                "description": visible(in_full(diagnostic)),
                "severity": SEVERITIES[diagnostic.severity.value],
                "fingerprint": fingerprint,
                "location": {
                    "path": relative(diagnostic.path, base),
                    "lines": {"begin": diagnostic.line, "end": diagnostic.end_line},
                },
            }
            for diagnostic, fingerprint in zip(view.diagnostics, fingerprints(view.diagnostics), strict=True)
        ]
    )
