"""Runs inside a side's own pytest, as a plugin, and writes down how each test ends.

It writes as it goes, so a suite that crashes or hangs still tells how far it came.
"""

from __future__ import annotations

import json
import os
from typing import Any

VARIABLE = "MCP_MIGRATE_TESTS"
ALL_PASSED, SOME_FAILED = 0, 1
JOURNAL = os.environ.get(VARIABLE, os.devnull)
"""Read now, since tests often replace the environment."""
_open, _dumps = open, json.dumps
"""And they mock these."""


def _record(name: str, outcome: str, text: str) -> None:
    with _open(JOURNAL, "a", encoding="utf-8") as file:
        file.write(_dumps([name, outcome, text]) + "\n")


def pytest_runtest_logreport(report: Any) -> None:
    if not report.passed:
        _record(report.nodeid, report.outcome, report.longreprtext)
    elif report.when == "call":
        _record(report.nodeid, "passed", "")


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        _record(report.nodeid, report.outcome, report.longreprtext)


def pytest_sessionfinish(exitstatus: int) -> None:
    if exitstatus in (ALL_PASSED, SOME_FAILED):
        _record("", "complete", "")
