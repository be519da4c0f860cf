"""pyproject.toml, the TOML files of single tools, and PEP 723 script blocks."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import BadInput, SourceFile, Span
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
    "tool.flit.metadata.requires": Role.REQUIRED,
    "tool.flit.metadata.requires-extra.*": Role.OPTIONAL,
    "tool.rye.dev-dependencies": Role.DEVELOPMENT,
    "tool.hatch.metadata.hooks.uv-dynamic-versioning.dependencies": Role.REQUIRED,
    "tool.hatch.metadata.hooks.uv-dynamic-versioning.optional-dependencies.*": Role.OPTIONAL,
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
    "tool.pixi.target.*.*dependencies": Role.REQUIRED,
    "tool.pixi.feature.*.target.*.*dependencies": Role.OPTIONAL,
    "tool.pixi.package.run-dependencies": Role.REQUIRED,
}
PIPFILE_ROLES = {"packages": Role.REQUIRED, "dev-packages": Role.DEVELOPMENT}
PIPFILE_SETTINGS = ("requires", "scripts", "pipenv")
"""Every other table is a category of packages."""
CUTOFFS = ("tool.uv.exclude-newer", "tool.uv.pip.exclude-newer", "tool.pixi.*.exclude-newer")
SOURCES = "tool.uv.sources"
FROM_FILES = (
    "tool.setuptools.dynamic.dependencies.file",
    "tool.setuptools.dynamic.optional-dependencies.*.file",
    "tool.hatch.metadata.hooks.requirements_txt.files",
    "tool.hatch.metadata.hooks.requirements_txt.optional-dependencies.*",
)
PREFIXES = {
    "pyproject.toml": "",
    "Pipfile": "tool.pipenv.",
    **{f"{tool}.toml": f"tool.{tool}." for tool in ("uv", "hatch", "pixi", "tox")},
}
"""A tool's own file holds what would stand below this prefix in pyproject.toml."""
SCRIPT_BLOCK = regex(r"(?m)^\ufeff?# /// script[ \t]*\r?\n((?:#(?: .*)?\r?\n)+?)# ///[ \t]*\r?$")


class TomlManifest(Manifest):
    def __init__(self, file: SourceFile, text: str | None = None, prefixes: tuple[str, ...] = ()) -> None:
        super().__init__(file)
        self.toml, self._prefixes = Toml(file, text), prefixes or (PREFIXES[file.path.name],)
        self._read_lists()
        self._read_tables()
        self._read_includes()
        self._read_cutoffs()
        for key in self._keys("tool.tox.legacy_tox_ini", str):
            from mcp_migrate.workspace.manifests.ini import read_options

            read_options(self, self.toml.span(key))
        for key in self._keys("project.requires-python", str):
            self.pythons.append(Entry(Place(self, Role.CONSTRAINT), self.toml, key[:-1], key[-1:]))
        self.pythons += self.named("python")
        name = self.toml.get("project", "name") or self.toml.get("tool", "poetry", "name")
        self.project_name = canonical(str(name or ""))
        self.builds = "build-system" in self.toml.data
        lengths = (self.toml.get("tool", tool, "line-length") for tool in ("ruff", "black"))
        self.line_length = next((length for length in lengths if isinstance(length, int)), None)

    def _read_lists(self) -> None:
        for key in self._keys("project.dependencies", str):
            line, _ = self.file.position(self.toml.span(key).start)
            raise BadInput(self.file.path, "`dependencies` must be a list", line)
        for pattern, role in LISTS.items():
            for key in self._keys(pattern, list):
                self._read_list(Place(self, role, key), key)

    def _read_tables(self) -> None:
        tables = [(key, role) for pattern, role in TABLES.items() for key in self._keys(pattern, dict)]
        for key in self._keys("tool.pipenv.*", dict):
            if key[-1] not in PIPFILE_SETTINGS:
                tables.append((key, PIPFILE_ROLES.get(str(key[-1]), Role.OPTIONAL)))
        for key, role in tables:
            self.declarations += entries(Place(self, role, key), self.toml, key)
        for key in self._keys(SOURCES, dict):
            sources = entries(Place(self, Role.CONSTRAINT), self.toml, key)
            self.declarations += [entry for entry in sources if entry.source]

    def _read_includes(self) -> None:
        for pattern in FROM_FILES:
            for key in self._keys(pattern, list, str):
                value = self.toml.get(*key)
                names = [value] if isinstance(value, str) else value
                self.includes += [Include(self.file.path.parent / str(name)) for name in names]

    def _read_cutoffs(self) -> None:
        for pattern in CUTOFFS:
            for key in self._keys(pattern, str):
                self.cutoffs[""] = self.toml.span(key)
        for key in self._keys("tool.uv.exclude-newer-package.*", str, bool):
            is_lifted = isinstance(self.toml.get(*key), bool)
            self.cutoffs[canonical(str(key[-1]))] = Span(self.file, 0, 0) if is_lifted else self.toml.span(key)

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
