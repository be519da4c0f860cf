"""Running the project's own tests on each side, and finding those that the port lost."""

from __future__ import annotations

import json
import os
import re
import shlex
from dataclasses import dataclass, field

from mcp_migrate.verify import pytest_witness
from mcp_migrate.verify.commands import given_command
from mcp_migrate.verify.environments import PLUGIN, located, variables_for
from mcp_migrate.verify.processes import LOG_LINES, Log, finished, started
from mcp_migrate.verify.records import Failure, LostTest, SuiteResult
from mcp_migrate.verify.sides import Side
from mcp_migrate.verify.trial import Trial

# One broken file or test must not keep the others from running.
PYTEST_OPTIONS = "--continue-on-collection-errors --maxfail=0 --color=no"
ERROR_LINE = re.compile(r"(?m)^(?:E +(?=assert )|E? *\|? *(?=[\w.]*(?:Error|Exception|Failed|Warning)(?::|$)))(.+)")


@dataclass
class SuiteRun:
    code: int | None
    """None if it ran out of time."""
    log: list[str]
    passed: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)
    """The traceback of each test, or of a file or folder that could not be collected."""
    skipped: dict[str, str] = field(default_factory=dict)
    is_complete: bool = False
    """The exit code does not tell, since a test can end the process and `make` has codes of its own."""

    def note(self, name: str, outcome: str, text: str) -> None:
        if outcome == "complete":
            self.is_complete = True
        elif outcome == "failed":
            self.failed.setdefault(name, text)
            self.passed.discard(name)
        elif outcome == "skipped":
            self.skipped[name] = text
        elif name not in self.failed:
            self.passed.add(name)

    def why_not(self, test: str) -> tuple[str, str]:
        """In one line, and in full."""
        for name, text in self.failed.items():
            if _is_within(test, name):
                return _error_in(text), text
        for name, text in self.skipped.items():
            if _is_within(test, name):
                return "It is now skipped, or expected to fail.", text
        log = "\n".join(self.log)
        if self.code is None:
            return "It was not reached in time (--test-timeout).", ""
        if self.is_complete:
            return "It is no longer among the tests.", ""
        return f"The run ended with code {self.code} before it: {_error_in(log)}", log


def _is_within(test: str, collector: str) -> bool:
    return test == collector or test.startswith((f"{collector}::", f"{collector}/"))


def _error_in(text: str) -> str:
    """The last exception that a traceback names, which is the one that ended it."""
    errors = ERROR_LINE.findall(text) or text.strip().splitlines() or ["no output"]
    return str(errors[-1]).strip()


class Suites:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.options = trial, trial.options
        self.result = SuiteResult(shlex.join(self.options.test_command))

    async def compare(self, old: Side, others: list[Side]) -> None:
        before = await self._try(old)
        if not before or not self._is_usable(old, before):
            return
        runs = []
        for side in others:
            if after := await self._try(side):
                runs.append((side, after))
        if not runs:
            return
        steady = before.passed
        if any(steady - after.passed for _, after in runs):
            again = await self._try(old, " again, to see which vary")
            if not again or not self._is_usable(old, again):
                return
            steady = before.passed & again.passed
        self.result.passed_before, self.result.failed_before = len(steady), len(before.failed)
        self.result.varying = sorted(before.passed - steady)
        for side, after in runs:
            self.result.lost += [self._lost(test, side, after) for test in sorted(steady - after.passed)]
        self.trial.report.tests = self.result

    def _is_usable(self, old: Side, run: SuiteRun) -> bool:
        if run.code is None:
            cause = f"did not end within {self.options.test_timeout:g} s (--test-timeout)"
        elif not run.passed:
            cause = "has no test that passes"
        elif not run.is_complete:
            cause = f"broke off with code {run.code}"
        else:
            return True
        log = run.log
        if run.is_complete and run.failed and not self.result.is_one_test:
            log = list(dict.fromkeys(map(_error_in, run.failed.values())))[:LOG_LINES]
        self.trial.fail(old, "test suite", Failure(cause, log), is_start=True)
        return False

    def _lost(self, test: str, side: Side, run: SuiteRun) -> LostTest:
        error, text = run.why_not(test)
        rule = self.trial.likely_rule(error, text)
        return LostTest(test, side.name, error, rule)

    async def _try(self, side: Side, why: str = "") -> SuiteRun | None:
        self.trial.say(f"Running the {side.its('tests')}{why} (limit {self.options.test_timeout:g} s)")
        try:
            return await self._run(side)
        except Failure as failure:
            self.trial.fail(side, "test suite", failure)
        except OSError as error:
            self.trial.fail(side, "test suite", Failure(f"could not be started: {error.strerror}"))
        finally:
            self.trial.place.end_strays()
        return None

    async def _run(self, side: Side) -> SuiteRun:
        side.reset()
        journal, log = side.home / "tests", Log()
        journal.write_text("")
        variables = variables_for(side) | {
            pytest_witness.VARIABLE: str(journal),
            "PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} -p {PLUGIN} {PYTEST_OPTIONS}",
            "PYTEST_TIMEOUT": str(self.options.timeout),
        }
        command = located(given_command(self.options.test_command, side, self.trial.top), side)
        async with started(command, side.project.root, variables) as process:
            code = await finished(process, log, log, self.options.test_timeout)
        run = SuiteRun(code, [side.without_paths(line) for line in log.lines])
        for line in journal.read_text("utf-8").split("\n")[:-1]:
            run.note(*map(side.without_paths, json.loads(line)))
        if side is self.trial.old and not (run.passed or run.failed or run.skipped):
            self.result.is_one_test = True
        if self.result.is_one_test:
            run.is_complete = True
            run.note(self.result.command, "passed" if code == 0 else "failed", "\n".join(run.log))
        return run
