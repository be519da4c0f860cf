"""A throwaway environment for each side, from what that side declares."""

from __future__ import annotations

import json
import os
import platform
import re
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anyio
import tomlkit
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from tomlkit.exceptions import TOMLKitError
from uv import find_uv_bin

from mcp_migrate.verify import witness
from mcp_migrate.verify.commands import import_root
from mcp_migrate.verify.options import Options
from mcp_migrate.verify.processes import Log, exit_code, started
from mcp_migrate.verify.records import Failure
from mcp_migrate.verify.sides import Side

SDK = "mcp"
DEFAULT_SDK = {"old": "mcp<2", "new": "mcp>=2.3,<3"}
NAMES_SDK = re.compile(r"\s*mcp(?![\w.-])", re.IGNORECASE)
INLINE_METADATA = re.compile(rb"^# /// script\s*$", re.MULTILINE)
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


def declares_sdk(side: Side, command: list[str]) -> bool:
    named = (each.name for manifest in side.project.manifests for each in manifest.declarations)
    return SDK in named or bool(_inline_script(side, command))


def _inline_script(side: Side, command: list[str]) -> Path | None:
    scripts = (side.project.root / word for word in command[:2] if word.endswith(".py"))
    return next((each for each in scripts if each.is_file() and INLINE_METADATA.search(each.read_bytes())), None)


def _toml(path: Path) -> dict[str, Any]:
    """Empty if it cannot be read; uv then says what is wrong with it."""
    try:
        return tomlkit.parse(path.read_text("utf-8-sig")).unwrap()
    except (OSError, UnicodeDecodeError, TOMLKitError):
        return {}


class Installer:
    def __init__(self, side: Side, command: list[str], options: Options, add_sdk: bool) -> None:
        self.side, self.command, self.options, self.add_sdk = side, command, options, add_sdk
        self.root = side.project.root
        self.pyproject = _toml(self.root / "pyproject.toml")
        self.python = str(side.programs / "python")
        self.notes: list[str] = []

    async def install(self) -> str:
        """Returns the version of the SDK that the side got, which is empty if it got none."""
        uv = [find_uv_bin(), "--quiet", "--color=never", "--no-python-downloads"]
        await self._run([*uv, "venv", "--no-project", "--python", self._interpreter(), str(self.side.environment)])
        install = [*uv, "pip", "install", "--python", self.python, *self._declared()]
        install += [DEFAULT_SDK[self.side.name]] * (self.add_sdk or self.side.name == "old")
        if locked := self._locked():
            try:
                await self._run([*install, "--constraints", str(locked)])
            except Failure:
                self.notes.append(
                    "The old side's lock file could not be followed, so it got the newest versions that it allows."
                )
                locked = None
        if not locked and install[-1] != self.python:
            await self._run(install)
        packages, version = json.loads(await self._run([self.python, "-I", "-c", INSPECTION]))
        self._furnish(Path(packages))
        return str(version)

    def _interpreter(self) -> str:
        if self.options.python:
            return os.path.abspath(self.options.python) if os.path.isfile(self.options.python) else self.options.python
        wanted = str(self.pyproject.get("project", {}).get("requires-python", ""))
        try:
            return sys.executable if SpecifierSet(wanted).contains(platform.python_version(), True) else wanted
        except InvalidSpecifier:
            return sys.executable

    def _declared(self) -> list[str]:
        """What a user of the project would install: no development groups, and no extras that the server can do without."""
        if script := _inline_script(self.side, self.command):
            return ["--requirements", str(script)]
        project, tools = self.pyproject.get("project", {}), self.pyproject.get("tool", {})
        is_package = tools.get("uv", {}).get("package", tools.get("poetry", {}).get("package-mode", True))
        builds = "build-system" in self.pyproject or "scripts" in project or (self.root / "setup.py").exists()
        extras = self.options.extras or self._extras_with_sdk(project)
        found = []
        if builds and is_package:
            found = ["--editable", f".[{','.join(extras)}]" if extras else "."]
        elif project.get("dependencies") or extras:
            found = ["--requirements", "pyproject.toml", *(f"--extra={each}" for each in extras)]
        own = [
            each
            for each in self.side.project.manifests
            if each.file.path.suffix != ".py" or each.file.path.name == "setup.py"
        ]
        with_sdk = [each for each in own if any(declared.name == SDK for declared in each.declarations)]
        if found and any(each.file.path.name in ("pyproject.toml", "setup.py", "setup.cfg") for each in with_sdk):
            return found
        if (self.root / "requirements.txt").is_file():
            return [*found, "--requirements", "requirements.txt"]
        if with_sdk and with_sdk[0].file.path.suffix in (".txt", ".in"):
            return [*found, "--requirements", str(with_sdk[0].file.path)]
        return [*found, *(str(each.requirement) for manifest in with_sdk[:1] for each in manifest.declarations)]

    @staticmethod
    def _extras_with_sdk(project: dict[str, Any]) -> list[str]:
        if any(map(NAMES_SDK.match, project.get("dependencies", ()))):
            return []
        extras = project.get("optional-dependencies", {})
        return sorted(
            (name for name in extras if any(map(NAMES_SDK.match, extras[name]))), key=lambda name: len(extras[name])
        )[:1]

    def _locked(self) -> Path | None:
        """The versions that the old side really ran with. The new side's lock is often still to be renewed."""
        folders = (each for each in (self.root, *self.root.parents) if each.is_relative_to(self.side.tree))
        locks = (folder / name for folder in folders for name in ("uv.lock", "poetry.lock", "pdm.lock"))
        if self.side.name != "old" or not (lock := next(filter(Path.is_file, locks), None)):
            return None
        packages = [each for each in _toml(lock).get("package", ()) if "name" in each and "version" in each]
        times = Counter(each["name"] for each in packages)
        published = (each for each in packages if "registry" in each.get("source", {"registry": ""}))
        pins = [f"{each['name']}=={each['version']}\n" for each in published if times[each["name"]] == 1]
        (path := self.side.home / "locked.txt").write_text("".join(pins), "utf-8")
        return path

    def _furnish(self, packages: Path) -> None:
        shutil.copy(witness.__file__, packages / "_mcp_migrate_witness.py")
        lines = ["import _mcp_migrate_witness; _mcp_migrate_witness.watch()"]
        if not self.options.command and self.command[1:2] in (["-m"], ["-c"]):
            survey = self.side.survey
            lines += sorted({str(import_root(each, self.side)) for each in survey.runnable or dict(survey.objects)})
        (packages / "_mcp_migrate_witness.pth").write_text("\n".join(lines) + "\n", "utf-8")

    async def _run(self, command: Sequence[str]) -> str:
        """Returns the last line of its output."""
        output, log, code = Log(), Log(), None
        variables = dict.fromkeys(VERSION_STAND_INS, "0.0.0") | variables_for(self.side)
        async with started(command, self.root, variables) as process:
            with anyio.move_on_after(self.options.install_timeout):
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(output.follow, process.stdout)
                    tasks.start_soon(log.follow, process.stderr)
                code = await exit_code(process)
        if code is None:
            cause = f"could not be installed within {self.options.install_timeout:g} s (--install-timeout)"
            raise Failure(cause, list(log.lines), is_own_fault=False)
        if code:
            # Anything but a conflict may be the network's doing.
            text = " ".join(log.lines)
            is_conflict = "No solution found" in text and not re.search("network|index URL", text)
            raise Failure("could not be installed", list(log.lines), is_own_fault=is_conflict)
        return output.lines[-1] if output.lines else ""
