"""The format `sarif`: SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mcp_migrate import __version__
from mcp_migrate.contract.findings import Diagnostic
from mcp_migrate.contract.rule import Rule
from mcp_migrate.output.json_format import dumps
from mcp_migrate.output.places import checkout, fingerprints, relative
from mcp_migrate.output.rule_docs import as_markdown
from mcp_migrate.output.stream import visible
from mcp_migrate.output.view import View, in_full

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render(view: View) -> str:
    base, findings = checkout(), view.diagnostics
    ids = sorted({diagnostic.rule for diagnostic in findings})
    notifications = [
        {
            "level": level,
            "message": _message(problem.cause),
            "locations": [_location(problem.path, base, {"startLine": problem.line or 1})],
        }
        for level, problems in (("error", view.failures), ("warning", view.skipped))
        for problem in problems
    ]
    notifications += ({"level": "error", "message": _message(bug)} for bug in view.bugs)
    run = {
        "tool": {
            "driver": {
                "name": "mcp-migrate",
                "version": __version__,
                "rules": [_rule(view.run.knowledge.rules[rule]) for rule in ids],
            }
        },
        "invocations": [{"executionSuccessful": not view.run.failed, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": [
            _result(diagnostic, ids.index(diagnostic.rule), fingerprint, base)
            for diagnostic, fingerprint in zip(findings, fingerprints(findings), strict=True)
        ],
    }
    return dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(rule.explanation.split())},
        "help": {"text": rule.explanation, "markdown": as_markdown(rule)},
        "defaultConfiguration": {"level": rule.severity.value},
    }


def _result(diagnostic: Diagnostic, rule_index: int, fingerprint: str, base: Path) -> dict[str, Any]:
    region = {
        "startLine": diagnostic.line,
        "startColumn": diagnostic.column,
        "endLine": diagnostic.end_line,
        "endColumn": diagnostic.end_column,
    }
    return {
        "ruleId": diagnostic.rule,
        "ruleIndex": rule_index,
        "level": diagnostic.severity.value,
        "message": _message(in_full(diagnostic)),
        "locations": [_location(diagnostic.path, base, region)],
        "partialFingerprints": {"mcpMigrate/v1": fingerprint},
    }


def _message(text: str) -> dict[str, str]:
    """In a SARIF message `{0}` is a placeholder, and `[text](target)` a link."""
    unlinked = re.sub(r"[\\\[\]]", r"\\\g<0>", visible(text)) if "](" in text else visible(text)
    return {"text": re.sub("[{}]", r"\g<0>\g<0>", unlinked)}


def _location(path: Path, base: Path, region: dict[str, int]) -> dict[str, Any]:
    artifact = {"uri": quote(os.fsencode(relative(path, base))), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}
