"""Requirements that are written as `name = "^1.2"` in a TOML table: Poetry, Pipenv, pixi and uv's sources."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property, partial, reduce
from operator import getitem
from typing import Any

from mcp_migrate.edits import Edit, ReplaceText
from mcp_migrate.text.source import Span
from mcp_migrate.workspace.manifests.base import Declaration, Place
from mcp_migrate.workspace.manifests.names import canonical
from mcp_migrate.workspace.manifests.pep508 import Quoted, versions_at
from mcp_migrate.workspace.manifests.toml import Key, Toml
from mcp_migrate.workspace.manifests.versions import Versions

SOURCE_KEYS = ("git", "url", "path", "file")
CONDITION_KEYS = ("optional", "python", "markers", "platform")
REVISION_KEYS = ("tag", "rev", "ref", "branch")


class Entry(Declaration):
    def __init__(self, place: Place, toml: Toml, table: Key, key: Key) -> None:
        """`key` goes on from `table` to the name, and to an index where Poetry lists several constraints."""
        name, _, extras_in_key = str(key[0]).partition("[")
        super().__init__(place, name)
        self._toml, self._table, self._key = toml, table, (*table, *key)
        value = toml.get(*self._key)
        self._fields = value if isinstance(value, dict) else {}
        strings = [name for name in (*SOURCE_KEYS, "version") if isinstance(self._fields.get(name), str)]
        self._string = self._key if isinstance(value, str) else (*self._key, strings[0]) if strings else None
        if strings and strings[0] in SOURCE_KEYS:
            revisions = (f"@{self._fields[name]}" for name in REVISION_KEYS if name in self._fields)
            self.source = self._fields[strings[0]] + next(revisions, "")
        extras = self._fields.get("extras")
        if not isinstance(extras, list):
            extras = re.findall(r"[\w.-]+", extras_in_key)
        self.extras = frozenset(map(str, extras))
        self.marker = str(self._fields.get("markers") or self._fields.get("python") or "")

    @cached_property
    def versions(self) -> Versions | None:
        if self.source:
            return versions_at(self.source)
        if self._string:
            return Versions.parse_dialect(self._toml.get(*self._string))
        return Versions() if self._fields else None

    @cached_property
    def span(self) -> Span:
        if self._string:
            return self._toml.span(self._string)
        start = max(self._toml.text.find(f"\n{self._key[len(self._table)]}") + 1, 0)
        return Span(self._toml.file, start, self._toml.file.line_end(start))

    @property
    def is_optional(self) -> bool:
        return super().is_optional or bool(self._fields.get("optional"))

    def with_versions(self, specifier: str) -> list[Edit]:
        if self.source:
            return []
        return [ReplaceText(self.span, specifier)] if self._string else self._set(self._key, "version", specifier)

    def without_extra(self, extra: str) -> list[Edit]:
        if "extras" not in self._fields:
            return []
        return self._set(self._key, "extras", sorted(self.extras - {extra}))

    def with_neighbour(self, name: str, specifier: str) -> list[Edit]:
        """It is installed under the same conditions, and with the same of Poetry's extras."""
        conditions = {key: value for key, value in self._fields.items() if key in CONDITION_KEYS}
        if len(self._key) > len(self._table) + 1:  # Other constraints cover the other cases.
            conditions = {key: value for key, value in conditions.items() if key == "optional"}
        edits = self._entry_for(name, _value(specifier or "*", conditions, self._quote))
        if conditions.get("optional"):
            edits += [edit for listed in self._in_extras() for edit in listed.with_neighbour(name, "")]
        return edits

    @property
    def _quote(self) -> str:
        file, start, _ = self.span
        return "'" if file.text[start - 1] == "'" else '"'

    def _entry_for(self, name: str, value: Any) -> list[Edit]:
        file, start, _ = self.span
        if not file.line_at(start).lstrip(" \t\"'").lower().startswith(self.name):
            return self._set(self._table, name, value)
        at = file.line_start(start)
        line = f"{file.indent_at(start)}{name} = {value.as_string()}{file.newline}"
        return [ReplaceText(Span(file, at, at), line)]

    def _in_extras(self) -> Iterator[Quoted]:
        for key, names in self._toml.matching("tool.poetry.extras.*"):
            for index, listed in enumerate(names if isinstance(names, list) else ()):
                if canonical(str(listed)) == self.name:
                    yield Quoted(self.place, listed, partial(self._toml.span, (*key, index)))

    def _set(self, table: Key, name: str, value: object) -> list[Edit]:
        return self._toml.changed(lambda document: reduce(getitem, table, document).update({name: value}))


def _value(specifier: str, conditions: dict[str, object], quote: str) -> Any:
    import tomlkit

    version = tomlkit.string(specifier, literal=quote == "'")
    if not conditions:
        return version
    table = tomlkit.inline_table()
    table.update({"version": version, **conditions})
    return table


def entries(place: Place, toml: Toml, table: Key) -> list[Entry]:
    found = []
    for name, value in toml.get(*table).items():
        if isinstance(value, list):
            found += [Entry(place, toml, table, (name, index)) for index in range(len(value))]
        else:
            found.append(Entry(place, toml, table, (name,)))
    return found
