"""A throwaway environment for each side, from what that side declares."""

from __future__ import annotations

import json
import os
import platform
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from uv import find_uv_bin

from mcp_migrate.verify import pytest_witness, witness
from mcp_migrate.verify.commands import import_root
from mcp_migrate.verify.declared import Declared
from mcp_migrate.verify.options import Options
from mcp_migrate.verify.processes import Log, finished, started
from mcp_migrate.verify.records import Failure
from mcp_migrate.verify.sides import NEW, OLD, Side

V1, V2 = "mcp<2", "mcp>=2.3,<3"
PLUGIN = "_mcp_migrate_pytest_witness"
LEADS_ELSEWHERE = (
    "PYTHONPATH",
    "PYTHONHOME",
    "CONDA_PREFIX",
    "UV_PYTHON",
    "UV_SYSTEM_PYTHON",
    "PYTHONDONTWRITEBYTECODE",
)
# The copies have no history for a build to take its version from.
VERSION_STAND_INS = (
    *("SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION"),
    *("UV_DYNAMIC_VERSIONING_BYPASS", "POETRY_DYNAMIC_VERSIONING_BYPASS"),
)
# Importing the SDK here compiles it for both sides at once, and outside the server's time limit.
INSPECTION = """
import importlib.metadata as m, json, sysconfig
version = next((each.version for each in m.distributions(name="mcp")), "")
try:
    import mcp.server
except Exception:
    pass
print(json.dumps([sysconfig.get_path("purelib"), version]))
"""


def variables_for(side: Side) -> dict[str, str]:
    """The user's own, with the side's environment active."""
    variables = {name: value for name, value in os.environ.items() if name not in LEADS_ELSEWHERE}
    return variables | {
        "PATH": os.pathsep.join([str(side.programs), os.environ.get("PATH", os.defpath)]),
        "VIRTUAL_ENV": str(side.environment),
        "UV_PROJECT_ENVIRONMENT": str(side.environment),
        "UV_NO_SYNC": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTHONHASHSEED": "0",  # The order of a set is no difference between the sides.
        "COLUMNS": "1000",  # A value that a log handler wraps over two lines could not be recognised and hidden.
    }


def located(command: list[str], side: Side) -> list[str]:
    """With the full path of its program, as the side's environment finds it."""
    name = command[0]
    program = shutil.which(str(side.project.root / name) if "/" in name else name, path=variables_for(side)["PATH"])
    if not program:
        raise Failure(f"could not be started: there is no program `{name}` in its environment")
    return [program, *command[1:]]


class Installer:
    def __init__(self, side: Side, command: list[str], options: Options) -> None:
        self.side, self.command, self.options = side, command, options
        self.declared = Declared(side, command, options.extras)
        self.notes: list[str] = []

    async def install(self, add_sdk: bool, for_tests: bool) -> str:
        """Returns the version of the SDK that the side got, which is empty if it got none."""
        python = str(self.side.programs / "python")
        uv = [find_uv_bin(), "--quiet", "--color=never", "--no-python-downloads"]
        if not self.side.environment.exists():
            await self._run([*uv, "venv", "--no-project", "--python", self._interpreter(), str(self.side.environment)])
        wanted = [*self.declared.arguments(), *self.options.packages]
        if self.side.name != NEW:
            wanted.append(V1)
        elif add_sdk:
            wanted.append(V2)
        if for_tests:
            wanted += self.declared.arguments_for_tests()
            if any("pytest" in word for word in self.options.test_command):
                wanted += ["pytest", "pytest-timeout"]
        install = [*uv, "pip", "install", "--python", python, *wanted]
        # The old side really ran with its lock file. The new side's is often still to be renewed.
        is_installed = self.side.name == OLD and await self._install_locked(install)
        if wanted and not is_installed:
            await self._run(install)
        packages, version = json.loads(await self._run([python, "-I", "-c", INSPECTION]))
        self._furnish(Path(packages))
        return str(version)

    async def _install_locked(self, install: list[str]) -> bool:
        if not (versions := self.declared.locked_versions()):
            return False
        (self.side.home / "locked.txt").write_text("\n".join(versions), "utf-8")
        try:
            await self._run(
                [*install, "--constraints", os.path.relpath(self.side.home / "locked.txt", self.side.project.root)]
            )
        except Failure:
            self.notes.append(
                "The old side's lock file could not be followed, so it got the newest versions that it allows."
            )
            return False
        return True

    def _interpreter(self) -> str:
        if chosen := self.options.python:
            return os.path.abspath(chosen) if os.path.isfile(chosen) else chosen
        try:
            fits = SpecifierSet(self.declared.python).contains(platform.python_version(), prereleases=True)
        except InvalidSpecifier:
            fits = True
        return sys.executable if fits else self.declared.python

    def _furnish(self, packages: Path) -> None:
        shutil.copy(witness.__file__, packages / "_mcp_migrate_witness.py")
        lines = ["import _mcp_migrate_witness; _mcp_migrate_witness.watch()"]
        if not self.options.command and self.command[1:2] in (["-m"], ["-c"]):
            files = self.side.launch.runnable or [path for path, _ in self.side.launch.objects]
            lines += sorted({str(import_root(path, self.side)) for path in files})
        shutil.copy(pytest_witness.__file__, packages / f"{PLUGIN}.py")
        (packages / "_mcp_migrate_witness.pth").write_text("\n".join(lines) + "\n", "utf-8")

    async def _run(self, command: Sequence[str]) -> str:
        """Returns the last line of its output."""
        output, log = Log(), Log()
        variables = dict.fromkeys(VERSION_STAND_INS, "0.0.0") | variables_for(self.side)
        async with started(command, self.side.project.root, variables) as process:
            code = await finished(process, output, log, self.options.install_timeout)
        if code is None:
            cause = f"could not be installed within {self.options.install_timeout:g} s (--install-timeout)"
            raise Failure(cause, list(log.lines), is_own_fault=False)
        if code:
            # Anything but a conflict may be the network's doing.
            text = " ".join(log.lines)
            is_conflict = "No solution found" in text and not re.search("network|index URL", text)
            raise Failure("could not be installed", list(log.lines), is_own_fault=is_conflict)
        return output.lines[-1] if output.lines else ""
