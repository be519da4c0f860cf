"""TOML in a file or in a comment block: its values, where they stand, and edits that keep its layout."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from mcp_migrate.edits import Edit, ReplaceText
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import BadInput, SourceFile, Span

Key = tuple[str | int, ...]
STRING_OR_COMMENT = regex(
    r'#[^\n]*|"""((?s:\\.|[^\\])*?)"""|' r"'''((?s:.)*?)'''|" r'"((?:\\.|[^"\\\n])*)"|' r"'([^'\n]*)'"
)
PROBE = "\ue000"


class Toml:
    """tomli reads, since it is twenty times as fast. tomlkit is loaded only to change a table."""

    def __init__(self, file: SourceFile, text: str | None = None) -> None:
        """`text` stands for the file's, with the same lines, and for `span` with the same offsets."""
        import tomli

        self.file, self.text = file, (file.text if text is None else text).replace("\ufeff", " ", 1)
        try:
            self.data: dict[str, Any] = tomli.loads(self.text)
        except tomli.TOMLDecodeError as error:
            raise BadInput(file.path, f"invalid TOML: {error.msg}", error.lineno) from error
        except RecursionError as error:
            raise BadInput(file.path, "invalid TOML: nested too deeply") from error

    def get(self, *key: str | int) -> Any:
        return _at(self.data, key)

    def matching(self, pattern: str) -> Iterator[tuple[Key, Any]]:
        """The values at a dotted path, in which a part may be a glob."""
        found: list[tuple[Key, Any]] = [((), self.data)]
        for part in pattern.split("."):
            tables = [(key, value) for key, value in found if isinstance(value, dict)]
            fits = partial(fnmatchcase, pat=part) if "*" in part else part.__eq__
            found = [((*key, name), table[name]) for key, table in tables for name in table if fits(name)]
        yield from found

    def span(self, key: Key) -> Span:
        """The inside of the string at that key. Neither library keeps positions, so look-alikes are probed."""
        import tomli

        value = self.get(*key)
        tokens = [each.span(each.lastindex) for each in STRING_OR_COMMENT.finditer(self.text) if each.lastindex]
        alike = [(a, b) for a, b in tokens if self.text[a:b] == value or re.search(r"[\\\n]", self.text[a:b])]
        for start, end in alike[:-1]:
            if _at(tomli.loads(self.text[:end] + PROBE + self.text[end:]), key) == value + PROBE:
                return Span(self.file, start, end)
        return Span(self.file, *alike[-1])

    def changed(self, change: Callable[[Any], object]) -> list[Edit]:
        """The edits for what `change` does to the document."""
        import tomlkit

        from mcp_migrate.text.diff import hunks

        document = tomlkit.parse(self.text)
        change(document)
        found = hunks(self.text, document.as_string())
        return [
            ReplaceText(Span(self.file, start, end), re.sub(r"(?<!\r)\n", self.file.newline, text))
            for start, end, text in found
        ]


def _at(data: Any, key: Key) -> Any:
    try:
        for part in key:
            data = data[part]
    except (KeyError, IndexError, TypeError):
        return None
    return data
