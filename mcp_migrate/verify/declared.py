"""What a side declares that it needs, as arguments for `uv pip install`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import tomli
from packaging.utils import canonicalize_name

from mcp_migrate.verify.sides import Side
from mcp_migrate.workspace.manifests import Kind, Manifest, Role
from mcp_migrate.workspace.manifests.base import PROJECT_FILES
from mcp_migrate.workspace.manifests.pyproject import TomlManifest

SDK = "mcp"
NAMES_SDK = re.compile(r"\s*mcp(?![\w.-])", re.IGNORECASE)
FOR_TESTS = ("dev", "test", "tests", "testing")
"""The names of the groups, extras and requirements files that a suite needs."""
REQUIREMENTS_FOR_TESTS = (
    "requirements[-_.]{}.txt",
    "{}[-_]requirements.txt",
    "requirements/{}.txt",
    "{}/requirements.txt",
)
LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock")


class Declared:
    def __init__(self, side: Side, command: list[str], extras: list[str]) -> None:
        self.side, self.root, self.extras = side, side.project.root, extras
        self.pyproject = _toml(_text(self.root / "pyproject.toml"))
        self.project = self.pyproject.get("project", {})
        launched = [self.root / word for word in command[:2]]
        scripts = (found for found in side.project.manifests if found.is_script and found.file.path in launched)
        self.inline = next((script.toml.data for script in scripts if isinstance(script, TomlManifest)), None)
        """The metadata of the script that the command runs, which then stands for the project's."""

    @property
    def python(self) -> str:
        return str((self.inline or self.project).get("requires-python", ""))

    @property
    def has_sdk(self) -> bool:
        return _has_sdk(self.inline.get("dependencies", ())) if self.inline else bool(self._manifests_with_sdk())

    def _manifests_with_sdk(self) -> list[Manifest]:
        found = []
        for manifest in self.side.project.manifests:
            if manifest.is_script or self.side.project.manifest_kinds.get(manifest.file.path) is Kind.COMMANDS:
                continue
            if any(declared.role is not Role.LOCKED for declared in manifest.named(SDK)):
                found.append(manifest)
        return found

    def arguments(self) -> list[str]:
        """What a user of the project would install. A development group could hide that a dependency is missing."""
        if self.inline:
            return [*map(str, self.inline.get("dependencies", ()))]
        found, with_sdk = self._project_arguments(), self._manifests_with_sdk()
        if found and any(manifest.file.path.name in PROJECT_FILES for manifest in with_sdk):
            return found
        if (self.root / "requirements.txt").is_file():
            return [*found, "--requirements", "requirements.txt"]
        if not with_sdk:
            return found
        if with_sdk[0].file.path.suffix in (".txt", ".in"):
            return [*found, "--requirements", str(with_sdk[0].file.path)]
        # A format that uv does not read, such as a Pipfile.
        required = [declared for declared in with_sdk[0].declarations if declared.role is Role.REQUIRED]
        return found + [declared.text for declared in required if declared.name not in ("python", "pip")]

    def _project_arguments(self) -> list[str]:
        extras, groups = self.extras, []
        if not extras and not _has_sdk(self.project.get("dependencies", ())):
            extras = _smallest_with_sdk(self.project.get("optional-dependencies", {}))
            if not extras:
                groups = _smallest_with_sdk(self.pyproject.get("dependency-groups", {}))
        return [*(f"--group={name}" for name in groups), *self._with_extras(extras)]

    def _with_extras(self, extras: list[str]) -> list[str]:
        if self._is_package():
            return ["--editable", f".[{','.join(extras)}]" if extras else "."]
        if self.project.get("dependencies") or extras:
            return ["--requirements", "pyproject.toml", *(f"--extra={name}" for name in extras)]
        return []

    def _is_package(self) -> bool:
        tools = self.pyproject.get("tool", {})
        builds = "build-system" in self.pyproject or "scripts" in self.project or (self.root / "setup.py").exists()
        return builds and bool(tools.get("uv", {}).get("package", tools.get("poetry", {}).get("package-mode", True)))

    def arguments_for_tests(self) -> list[str]:
        """What its developers install besides."""
        groups = self.pyproject.get("dependency-groups", {})
        found = [f"--group={name}" for name in FOR_TESTS if name in groups]
        extras = [name for name in FOR_TESTS if name in self.project.get("optional-dependencies", {})]
        if self._is_package() and "optional-dependencies" not in self.project:
            # A build may know extras that pyproject.toml does not. Those that it lacks are passed over.
            extras = list(FOR_TESTS)
        if extras:
            found += self._with_extras(extras)
        for pattern, name in product(REQUIREMENTS_FOR_TESTS, FOR_TESTS):
            found += [f"--requirements={path.relative_to(self.root)}" for path in self.root.glob(pattern.format(name))]
        tools = self.pyproject.get("tool", {})
        found += tools.get("uv", {}).get("dev-dependencies", [])
        return [*found, *self._in_other_tools_tables(tools)]

    def _in_other_tools_tables(self, tools: dict[str, Any]) -> Iterator[str]:
        """uv does not read the development dependencies of these."""
        poetry = tools.get("poetry", {})
        names = [*poetry.get("dev-dependencies", ()), *_toml(_text(self.root / "Pipfile")).get("dev-packages", ())]
        for group in FOR_TESTS:
            names += poetry.get("group", {}).get(group, {}).get("dependencies", ())
            yield from tools.get("pdm", {}).get("dev-dependencies", {}).get(group, ())
        wanted = set(map(canonicalize_name, names))
        for manifest in self.side.project.manifests:
            if manifest.file.path in (self.root / "pyproject.toml", self.root / "Pipfile"):
                for declared in manifest.declarations:
                    if declared.name in wanted and not declared.source:
                        yield declared.text

    def locked_versions(self) -> list[str]:
        folders = (folder for folder in (self.root, *self.root.parents) if folder.is_relative_to(self.side.tree))
        lock = next(filter(Path.is_file, (folder / name for folder in folders for name in LOCK_FILES)), None)
        if not lock or self.inline:
            return []
        entries = [entry for entry in _toml(_text(lock)).get("package", ()) if "name" in entry and "version" in entry]
        times = Counter(entry["name"] for entry in entries)
        published = (entry for entry in entries if "registry" in entry.get("source", ["registry"]))
        return [f"{entry['name']}=={entry['version']}" for entry in published if times[entry["name"]] == 1]


def _has_sdk(requirements: Any) -> bool:
    return any(NAMES_SDK.match(str(requirement)) for requirement in requirements)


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
