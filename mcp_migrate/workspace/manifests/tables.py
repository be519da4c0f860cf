"""Requirements that are written as `name = "^1.2"` in a TOML table: Poetry, Pipenv, pixi and uv's sources."""

from __future__ import annotations

import re
from functools import cached_property, reduce
from operator import getitem

from mcp_migrate.edits import Edit, ReplaceText
from mcp_migrate.text.source import Span
from mcp_migrate.workspace.manifests.base import Declaration, Place
from mcp_migrate.workspace.manifests.pep508 import versions_at
from mcp_migrate.workspace.manifests.toml import Key, Toml
from mcp_migrate.workspace.manifests.versions import Versions

SOURCE_KEYS = ("git", "url", "path", "file")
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

    def with_versions(self, specifier: str) -> list[Edit]:
        if self.source:
            return []
        return [ReplaceText(self.span, specifier)] if self._string else self._set(self._key, "version", specifier)

    def without_extra(self, extra: str) -> list[Edit]:
        if "extras" not in self._fields:
            return []
        return self._set(self._key, "extras", sorted(self.extras - {extra}))

    def with_neighbour(self, name: str, specifier: str) -> list[Edit]:
        if len(self._key) == len(self._table) + 1 and not self._fields.keys() - {"version", "extras"}:
            file, start, _ = self.span
            if file.line_at(start).lstrip(" \t\"'").lower().startswith(self.name):
                at, quote = file.line_start(start), "'" if file.text[start - 1] == "'" else '"'
                line = f"{file.indent_at(start)}{name} = {quote}{specifier or '*'}{quote}{file.newline}"
                return [ReplaceText(Span(file, at, at), line)]
        return self._set(self._table, name, specifier or "*")

    def _set(self, table: Key, name: str, value: object) -> list[Edit]:
        return self._toml.changed(lambda document: reduce(getitem, table, document).update({name: value}))


def entries(place: Place, toml: Toml, table: Key) -> list[Entry]:
    found = []
    for name, value in toml.get(*table).items():
        if isinstance(value, list):
            found += [Entry(place, toml, table, (name, index)) for index in range(len(value))]
        else:
            found.append(Entry(place, toml, table, (name,)))
    return found
