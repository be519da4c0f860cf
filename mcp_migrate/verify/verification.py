"""A whole run of `verify`: the sides, an environment for each, their servers and their tests, and a report."""

from __future__ import annotations

import logging
import os
import shlex
import warnings
from collections.abc import Iterator

import anyio

from mcp_migrate.contract.knowledge import Knowledge
from mcp_migrate.verify import secrets
from mcp_migrate.verify.calls import Call, read_calls
from mcp_migrate.verify.commands import found_command, given_command
from mcp_migrate.verify.environments import Installer
from mcp_migrate.verify.hearings import Hearings
from mcp_migrate.verify.options import Options
from mcp_migrate.verify.processes import workplace
from mcp_migrate.verify.records import Failure, Report
from mcp_migrate.verify.redaction import Redactor, redacted
from mcp_migrate.verify.sides import NEW, NEW_ON_V1, Original, Side
from mcp_migrate.verify.suites import Suites
from mcp_migrate.verify.trial import Say, Trial


def verify(knowledge: Knowledge, options: Options, say: Say) -> Report:
    """`say` is told each step."""
    calls = read_calls(options.calls) if options.calls else []
    # The client logs what it cannot parse, which would bypass the redactor.
    logging.disable()
    warnings.simplefilter("ignore")
    with workplace() as place:
        trial = Trial(Original(knowledge, options, place.folder), place, say)
        redactor = Redactor(_known_secrets(trial, calls))
        anyio.run(Verification(trial, calls).run)
    return trial.report if options.show_secrets else redacted(trial.report, redactor)


def _known_secrets(trial: Trial, calls: list[Call]) -> Iterator[secrets.Variable]:
    yield from os.environ.items()
    for side in trial.sides:
        beside_code = [path.parent for path in side.project.python_paths]
        yield from secrets.in_dotenv_files([side.tree, side.project.root, *beside_code])
    for name, value in trial.options.headers.items():
        yield f"AUTH_HEADER {name}", value
    yield from secrets.in_command([*trial.options.command, *trial.options.test_command])
    for call in calls:
        yield from secrets.in_fields([call.arguments, *call.replies])


class Verification:
    def __init__(self, trial: Trial, calls: list[Call]) -> None:
        self.trial, self.options, self.calls = trial, trial.options, calls
        self.commands = {side.name: self._command(side) for side in trial.sides}
        for name, command in self.commands.items():
            trial.report.sides[name].command = shlex.join(command)

    def _command(self, side: Side) -> list[str]:
        if self.options.command:
            return given_command(self.options.command, side, self.trial.top)
        return found_command(side) if self.options.wants_server else []

    async def run(self) -> None:
        """The servers come first, while no development dependency can hide that another is missing."""
        sides = self.trial.sides
        if self.options.wants_server:
            sides = await self._installed(sides, for_tests=False)
            if sides:
                await Hearings(self.trial, self.commands, self.calls).compare(sides[0], sides[1:])
        if self.options.test_command and sides:
            sides = await self._installed(sides, for_tests=True)
            if sides:
                await Suites(self.trial).compare(sides[0], sides[1:])

    async def _installed(self, sides: list[Side], for_tests: bool) -> list[Side]:
        """Those that could be installed. Empty unless the old side and another are among them."""
        installers = [Installer(side, self.commands[side.name], self.options) for side in sides]
        add_sdk = not any(installer.declared.has_sdk for installer in installers)
        if add_sdk:
            self.trial.note("The project does not declare `mcp`, so it was added to both sides.")
        failures: dict[str, Failure] = {}

        async def install(installer: Installer) -> None:
            try:
                await self._install(installer, add_sdk, for_tests)
            except Failure as failure:
                failures[installer.side.name] = failure

        async with anyio.create_task_group() as tasks:
            for installer in installers:
                tasks.start_soon(install, installer)
        has_old = self.trial.old.name not in failures
        for side in sides:
            if side.name in failures:
                self.trial.fail(
                    side, "test suite" if for_tests else "server", failures[side.name], is_comparable=has_old
                )
        ready = [side for side in sides if side.name not in failures]
        return ready if has_old and len(ready) > 1 else []

    async def _install(self, installer: Installer, add_sdk: bool, for_tests: bool) -> None:
        side = installer.side
        purpose = " for its tests" if for_tests else ""
        self.trial.say(f"Installing the {side.its('side')}{purpose}, from {side.source}")
        version = await installer.install(add_sdk, for_tests)
        side.keep()
        self.trial.report.sides[side.name].sdk = version
        for note in installer.notes:
            self.trial.note(note)
        if side.name == NEW and version.partition(".")[0] in ("", "0", "1"):
            installed = f"mcp {version}" if version else "no mcp"
            # Another dependency may hold it on v1, which is a reason to support both.
            may_be_held = NEW_ON_V1 in self.commands
            raise Failure(f"is not on v2: what it declares installs {installed}", is_own_fault=not may_be_held)
