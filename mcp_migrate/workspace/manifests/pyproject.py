"""pyproject.toml, the TOML files of single tools, and PEP 723 script blocks."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from mcp_migrate.text.source import BadInput, SourceFile
from mcp_migrate.workspace.manifests.base import Include, Manifest, Place, Role
from mcp_migrate.workspace.manifests.names import canonical
from mcp_migrate.workspace.manifests.pep508 import Quoted, name_in
from mcp_migrate.workspace.manifests.tables import Entry, entries
from mcp_migrate.workspace.manifests.toml import Key, Toml

LISTS = {
    "project.dependencies": Role.REQUIRED,
    "project.optional-dependencies.*": Role.OPTIONAL,
    "dependency-groups.*": Role.DEVELOPMENT,
    "tool.uv.dev-dependencies": Role.DEVELOPMENT,
    "tool.uv.constraint-dependencies": Role.CONSTRAINT,
    "tool.uv.override-dependencies": Role.CONSTRAINT,
    "tool.pdm.dev-dependencies.*": Role.DEVELOPMENT,
    "tool.rye.dev-dependencies": Role.DEVELOPMENT,
    "tool.hatch.envs.*.*dependencies": Role.DEVELOPMENT,
    "tool.tox.env_run_base.deps": Role.DEVELOPMENT,
    "tool.tox.env.*.deps": Role.DEVELOPMENT,
}
TABLES = {
    "tool.poetry.dependencies": Role.REQUIRED,
    "tool.poetry.dev-dependencies": Role.DEVELOPMENT,
    "tool.poetry.group.*.dependencies": Role.DEVELOPMENT,
    "tool.pdm.resolution.overrides": Role.CONSTRAINT,
    "tool.pixi.*dependencies": Role.REQUIRED,
    "tool.pixi.feature.*.*dependencies": Role.OPTIONAL,
    "tool.pipenv.packages": Role.REQUIRED,
    "tool.pipenv.dev-packages": Role.DEVELOPMENT,
}
SOURCES = "tool.uv.sources"
FROM_FILES = (
    "tool.setuptools.dynamic.dependencies.file",
    "tool.setuptools.dynamic.optional-dependencies.*.file",
    "tool.hatch.metadata.hooks.requirements_txt.files",
)
PREFIXES = {
    "pyproject.toml": "",
    "Pipfile": "tool.pipenv.",
    **{f"{tool}.toml": f"tool.{tool}." for tool in ("uv", "hatch", "pixi", "tox")},
}
"""A tool's own file holds what would stand below this prefix in pyproject.toml."""
SCRIPT_BLOCK = re.compile(r"(?m)^\ufeff?# /// script[ \t]*\r?\n((?:#(?: .*)?\r?\n)+?)# ///[ \t]*\r?$")


class TomlManifest(Manifest):
    def __init__(self, file: SourceFile, text: str | None = None, prefixes: tuple[str, ...] = ()) -> None:
        super().__init__(file)
        self.toml, self._prefixes = Toml(file, text), prefixes or (PREFIXES[file.path.name],)
        for pattern, role in LISTS.items():
            for key in self._keys(pattern, list):
                self._read_list(Place(self, role, key), key)
            for key in self._keys(pattern, str) if role is Role.REQUIRED else ():
                raise BadInput(file.path, "`dependencies` must be a list", file.position(self.toml.span(key).start)[0])
        for pattern, role in TABLES.items():
            for key in self._keys(pattern, dict):
                self.declarations += entries(Place(self, role, key), self.toml, key)
        for key in self._keys(SOURCES, dict):
            self.declarations += (each for each in entries(Place(self, Role.CONSTRAINT), self.toml, key) if each.source)
        for key in (key for pattern in FROM_FILES for key in self._keys(pattern, list, str)):
            names = self.toml.get(*key)
            self.includes += (
                Include(file.path.parent / str(each)) for each in ([names] if isinstance(names, str) else names)
            )
        pythons = self._keys("project.requires-python", str)
        self.pythons = [Entry(Place(self, Role.CONSTRAINT), self.toml, key[:-1], key[-1:]) for key in pythons]
        self.pythons += (each for each in self.declarations if each.name == "python")
        self.project_name = canonical(
            str(self.toml.get("project", "name") or self.toml.get("tool", "poetry", "name") or "")
        )
        self.builds = "build-system" in self.toml.data
        lengths = (self.toml.get("tool", tool, "line-length") for tool in ("ruff", "black"))
        self.line_length = next((each for each in lengths if isinstance(each, int)), None)

    def _keys(self, pattern: str, *kinds: type) -> list[Key]:
        prefix = next((each for each in self._prefixes if pattern.startswith(each)), None)
        found = () if prefix is None else self.toml.matching(pattern.removeprefix(prefix))
        return [key for key, value in found if isinstance(value, kinds)]

    def _read_list(self, place: Place, key: Key) -> None:
        for index, text in enumerate(self.toml.get(*key)):
            if isinstance(text, str) and name_in(text):
                self.declarations.append(Quoted(place, text, partial(self.toml.span, (*key, index))))

    def has_member(self, folder: Path) -> bool:
        parts = folder.relative_to(self.file.path.parent).parts

        def listed(key: str) -> bool:
            patterns = (Path(str(each)).parts for each in self.toml.get("tool", "uv", "workspace", key) or ())
            return any(
                fnmatchcase("/".join(parts), "/".join(each)) and (len(each) == len(parts) or "**" in each)
                for each in patterns
            )

        return listed("members") and not listed("exclude")


def read_script(file: SourceFile) -> Manifest | None:
    if not (block := SCRIPT_BLOCK.search(file.text)):
        return None
    before = re.sub(r"[^\n]", " ", file.text[: block.start(1)])
    manifest = TomlManifest(file, before + re.sub(r"(?m)^#", " ", block[1]), ("project.", ""))
    manifest.is_script = True
    return manifest
