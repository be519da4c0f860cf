"""Lock files. They are read, never edited."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import SourceFile, Span, reading_json
from mcp_migrate.workspace.manifests.base import Declaration, Manifest, Place, Role
from mcp_migrate.workspace.manifests.names import canonical
from mcp_migrate.workspace.manifests.pep508 import Requirement, name_in
from mcp_migrate.workspace.manifests.toml import Toml
from mcp_migrate.workspace.manifests.versions import Versions

REFRESH = {
    "uv.lock": "uv lock --upgrade-package {}",
    "poetry.lock": "poetry update --lock {}",
    "pdm.lock": "pdm update --no-sync {}",
    "Pipfile.lock": "pipenv lock",
    "pixi.lock": "pixi update {}",
    "conda-lock.yml": "conda-lock lock --update {}",
}
UNUSED_LINES = regex(r'\n(?: +\{ ?(?:url|file|name) = "[^\n]*\},|(?:sdist|source) = \{[^\n]*\})(?=\r?\n)')
"""Downloads, and dependencies without their versions, which are nine tenths of a lock."""
CONDA_ARCHIVE = regex(r".*/(?P<name>[^/]+)-(?P<version>[^-/]+)-[^-/]+")


class Locked(Declaration):
    def __init__(self, place: Place, name: str, fields: dict[str, Any]) -> None:
        super().__init__(place, name)
        self.version, self._fields = str(fields.get("version", "")).lstrip("="), fields

    @cached_property
    def versions(self) -> Versions | None:
        return Versions.parse(f"=={self.version}")

    @cached_property
    def span(self) -> Span:
        file, name = self.manifest.file, re.escape(self.name).replace(r"\-", "[-_.]")
        version = re.escape(self.version)
        # Apart, and each with a literal first: a lock is long, and such a pattern is found a hundred times as fast.
        in_toml = rf'\n(name = "(?i:{name})")\s+version = "{version}"'
        in_json = rf'("(?i:{name})": \{{)'
        in_url = rf"/((?i:{name})-{version})(?:-|\.tar)"
        for pattern in (in_toml, in_json, in_url):
            if found := re.search(pattern, file.text):
                return Span(file, *found.span(1))
        return Span(file, 0, 0)

    def validate(self) -> None:
        """A package from a folder has no version."""

    def brings(self, name: str) -> bool:
        if any(True for _ in self.needs(name)):
            return True
        # uv's lists are cut before the lock is parsed.
        file, start, end = self.span
        entry = file.text[start:].partition("\n[")[0] if end else ""
        return f'{{ name = "{name}"' in entry

    def needs(self, name: str) -> Iterator[Versions | None]:
        """What it asks of that package. Only Poetry and PDM record it."""
        listed = self._fields.get("dependencies") or ()
        for each in listed:
            if isinstance(listed, dict) and canonical(each) == name:
                choices = listed[each] if isinstance(listed[each], list) else [listed[each]]
                texts = (one.get("version", "*") if isinstance(one, dict) else one for one in choices)
                yield Versions.parse_dialect("||".join(map(str, texts)))
            elif isinstance(each, str) and canonical(name_in(each) or "") == name:
                yield Requirement(self.place, each, lambda: self.span).versions


def read_lock(file: SourceFile) -> Manifest:
    manifest, name = Manifest(file), file.path.name
    if name == "Pipfile.lock":
        packages = _pipenv_packages(file)
    elif name in ("pixi.lock", "conda-lock.yml"):
        packages = _conda_packages(file)
    else:
        data = Toml(file, UNUSED_LINES.sub("\n", file.text)).data
        packages = [(fields.get("name"), fields) for fields in _listed(data)]
    place = Place(manifest, Role.LOCKED)
    manifest.declarations += (Locked(place, str(name), fields) for name, fields in packages if isinstance(fields, dict))
    if name.endswith(".py.lock"):
        manifest.refresh = f"uv lock --script {shlex.quote(file.path.stem)} --upgrade-package {{}}"
    else:
        manifest.refresh = REFRESH.get(name) or _pylock_refresh(file)
    return manifest


def _listed(data: Any) -> list[dict[str, Any]]:
    if not isinstance(data, dict):
        return []
    packages = data.get("package") or data.get("packages")
    if not isinstance(packages, list):
        return []
    return [fields for fields in packages if isinstance(fields, dict)]


def _conda_packages(file: SourceFile) -> list[tuple[Any, Any]]:
    import yaml

    from mcp_migrate.workspace.manifests.yaml_nodes import reading_yaml

    with reading_yaml(file):
        data = yaml.load(file.text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    packages = []
    for fields in _listed(data):
        if archive := CONDA_ARCHIVE.fullmatch(str(fields.get("conda"))):
            fields = archive.groupdict()
        packages.append((fields.get("name"), {"version": fields.get("version", "")}))
    return packages


def _pipenv_packages(file: SourceFile) -> list[tuple[Any, Any]]:
    with reading_json(file.path):
        sections = json.loads(file.text.lstrip("\ufeff"))
    tables = (sections[name] for name in sections if name != "_meta") if isinstance(sections, dict) else ()
    return [item for table in tables if isinstance(table, dict) for item in table.items()]


def _pylock_refresh(file: SourceFile) -> str:
    name = shlex.quote(file.path.name)
    if 'created-by = "pip"' in file.text:
        return f"pip lock . -o {name}"
    if 'created-by = "pdm"' in file.text:
        return REFRESH["pdm.lock"]
    if file.path.with_name("uv.lock").is_file():
        return f"uv export -o {name} --upgrade-package {{}}"
    source = "pyproject.toml" if file.path.with_name("pyproject.toml").is_file() else "requirements.txt"
    return f"uv pip compile {source} -o {name} --upgrade-package {{}}"
