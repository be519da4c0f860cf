"""What a side declares that it needs, as arguments for `uv pip install`."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import Any

import tomli

from mcp_migrate.verify.sides import Side
from mcp_migrate.workspace.manifests import Kind, Manifest, Role
from mcp_migrate.workspace.manifests.base import PROJECT_FILES
from mcp_migrate.workspace.manifests.pyproject import TomlManifest

SDK = "mcp"
NAMES_SDK = re.compile(r"\s*mcp(?![\w.-])", re.IGNORECASE)
LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock")


class Declared:
    def __init__(self, side: Side, command: list[str], extras: list[str]) -> None:
        self.side, self.root, self.extras = side, side.project.root, extras
        self.pyproject = _toml(_text(self.root / "pyproject.toml"))
        self.project = self.pyproject.get("project", {})
        launched = [self.root / word for word in command[:2]]
        scripts = (each for each in side.project.manifests if each.is_script and each.file.path in launched)
        self.inline = next((each.toml.data for each in scripts if isinstance(each, TomlManifest)), None)
        """The metadata of the script that the command runs, which then stands for the project's."""

    @property
    def python(self) -> str:
        return str((self.inline or self.project).get("requires-python", ""))

    @property
    def has_sdk(self) -> bool:
        return _has_sdk(self.inline.get("dependencies", ())) if self.inline else bool(self._manifests_with_sdk())

    def _manifests_with_sdk(self) -> list[Manifest]:
        kinds = self.side.project.manifest_kinds
        shared = (
            each
            for each in self.side.project.manifests
            if not each.is_script and kinds.get(each.file.path) is not Kind.COMMANDS
        )
        return [each for each in shared if any(one.role is not Role.LOCKED for one in each.named(SDK))]

    def arguments(self) -> list[str]:
        """What a user of the project would install. A development group could hide that a dependency is missing."""
        if self.inline:
            return [*map(str, self.inline.get("dependencies", ()))]
        found, with_sdk = self._project_arguments(), self._manifests_with_sdk()
        if found and any(each.file.path.name in PROJECT_FILES for each in with_sdk):
            return found
        if (self.root / "requirements.txt").is_file():
            return [*found, "--requirements", "requirements.txt"]
        if with_sdk and with_sdk[0].file.path.suffix in (".txt", ".in"):
            return [*found, "--requirements", str(with_sdk[0].file.path)]
        # A format that uv does not read, such as a Pipfile.
        needed = (each for manifest in with_sdk[:1] for each in manifest.declarations)
        return [
            *found,
            *(each.text for each in needed if each.role is Role.REQUIRED and each.name not in ("python", "pip")),
        ]

    def _project_arguments(self) -> list[str]:
        tools, is_required = self.pyproject.get("tool", {}), _has_sdk(self.project.get("dependencies", ()))
        extras = self.extras or (
            [] if is_required else _smallest_with_sdk(self.project.get("optional-dependencies", {}))
        )
        groups = [] if is_required or extras else _smallest_with_sdk(self.pyproject.get("dependency-groups", {}))
        found = [f"--group={each}" for each in groups]
        builds = "build-system" in self.pyproject or "scripts" in self.project or (self.root / "setup.py").exists()
        if builds and tools.get("uv", {}).get("package", tools.get("poetry", {}).get("package-mode", True)):
            return [*found, "--editable", f".[{','.join(extras)}]" if extras else "."]
        if self.project.get("dependencies") or extras:
            return [*found, "--requirements", "pyproject.toml", *(f"--extra={each}" for each in extras)]
        return found

    def locked_versions(self) -> list[str]:
        folders = (each for each in (self.root, *self.root.parents) if each.is_relative_to(self.side.tree))
        lock = next(filter(Path.is_file, (folder / name for folder in folders for name in LOCK_FILES)), None)
        entries = _toml(_text(lock)).get("package", ()) if lock and not self.inline else ()
        packages = [each for each in entries if "name" in each and "version" in each]
        times = Counter(each["name"] for each in packages)
        published = (each for each in packages if "registry" in each.get("source", ["registry"]))
        return [f"{each['name']}=={each['version']}" for each in published if times[each["name"]] == 1]


def _has_sdk(requirements: Any) -> bool:
    return any(NAMES_SDK.match(str(each)) for each in requirements)


def _smallest_with_sdk(lists: dict[str, Any]) -> list[str]:
    return sorted((name for name in lists if _has_sdk(lists[name])), key=lambda name: len(lists[name]))[:1]


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def _toml(text: str) -> dict[str, Any]:
    """Empty if it is not valid; uv then says what is wrong with it."""
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError:
        return {}
