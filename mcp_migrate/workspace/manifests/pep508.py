"""Requirements that are written as `name[extras]>=1; marker`, wherever they stand."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Callable
from functools import cached_property
from urllib.parse import unquote

from mcp_migrate.edits import Edit, ReplaceText
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import Span
from mcp_migrate.workspace.manifests.base import Declaration, Place
from mcp_migrate.workspace.manifests.names import canonical
from mcp_migrate.workspace.manifests.versions import Versions

PARTS = regex(
    r"""\s*(?P<name>[A-Za-z0-9][\w.-]*)(?P<extras>\s*\[[^\]]*\])?(?:\s|\\(?=\s))*
    (?: (?P<source>@\s*\S+) | \(?(?P<versions>[<>=!~][^;)]*?|)\)? ) (?:\s|\\(?=\s))* (?:;(?P<marker>.*))?""",
    re.VERBOSE | re.DOTALL,
)
EGG = regex(r"[#&]egg=([\w.-]+)")
ARCHIVE = regex(r"(?:\S*/)?([A-Za-z][\w.]*)-\d[^/\s]*\.(?:whl|tar\.gz|zip)(?:[#?]\S*)?$")
REPOSITORY = regex(r"git\+\S+?/([\w.-]+?)(?:\.git)?(?:@[^\s@]+)?$")
RELEASE_IN_URL = regex(r"(?:@v?|/v|-)(\d+)((?:\.\d+)+|\.x)(?:$|[#&-]|\.(?:zip|tar))")
FIRST_WORD = regex(r"\s*([A-Za-z0-9][\w.-]*)(?=[\s\[(<>=!~;@^]|$)")
ENDS_ITS_LINE = regex(r",[ \t]*[#\r\n]")
SHORTEST_SORTED_LIST = 3
"""A shorter one is as likely in order by chance."""


def name_in(text: str) -> str | None:
    """None for a folder. A repository that does not say what it installs goes by its own name."""
    found = ARCHIVE.match(text) or FIRST_WORD.match(text) or EGG.search(text) or REPOSITORY.match(text)
    return found[1] if found else None


def versions_at(source: str) -> Versions | None:
    """What a tag, a branch or a file name shows."""
    found = RELEASE_IN_URL.search(unquote(source))
    return found and Versions.parse(f"=={found[1]}{found[2].replace('x', '*')}")


class Requirement(Declaration):
    """A subclass says how the text is quoted, and how the list that holds it is laid out."""

    def __init__(self, place: Place, written: str, locate: Callable[[], Span]) -> None:
        super().__init__(place, name_in(written) or "")
        self.written, self._locate = written, locate
        is_archive = bool(ARCHIVE.match(written))
        self._parts = None if is_archive else PARTS.fullmatch(written)
        parts = self._parts.groupdict("") if self._parts else {}
        if not parts and (is_archive or "://" in written):
            parts = {"source": written}
        self.extras = frozenset(map(canonical, re.findall(r"[\w.-]+", parts.get("extras", ""))))
        self.source, self.marker = parts.get("source", "").lstrip("@ "), parts.get("marker", "").strip()

    @cached_property
    def span(self) -> Span:
        return self._locate()

    @cached_property
    def versions(self) -> Versions | None:
        if self.source:
            return versions_at(self.source)
        return self._parts and Versions.parse(self._parts["versions"].replace("\\", ""))

    def with_versions(self, specifier: str) -> list[Edit]:
        if not self._parts or self.source:
            return []
        if not self._parts["versions"]:
            end = max(self._parts.end("name"), self._parts.end("extras"))
            return self._respelt(end, end, specifier)
        spaced = specifier.replace(",", ", ") if ", " in self._parts["versions"] else specifier
        return self._respelt(*self._parts.span("versions"), spaced)

    def without_extra(self, extra: str) -> list[Edit]:
        kept = ",".join(sorted(self.extras - {extra}))
        return self._respelt(*self._parts.span("extras"), kept and f"[{kept}]") if self._parts else []

    def _respelt(self, start: int, end: int, text: str) -> list[Edit]:
        """Escapes, or a string in several pieces, can make the file's text differ from the value."""
        file, at, _ = self.span
        if not (self.is_editable and self.span.text.startswith(self.written[:end])):
            return []
        return [ReplaceText(Span(file, at + start, at + end), text)]

    @property
    def written_marker(self) -> str:
        return "".join(self.span.text.partition(";")[1:])

    @property
    def lead(self) -> str:
        """What stands before it on its line."""
        file, start, _ = self.span
        return file.text[file.line_start(start) : start].lstrip("\ufeff")

    def _sorted_place(self, name: str) -> tuple[Requirement | None, Requirement | None]:
        """The entries before and after that package, if the list is kept in alphabetical order with one to a line."""
        listed = [each for each in self.manifest.declarations if each.place == self.place]
        alike = [
            each for each in listed if isinstance(each, type(self)) and each.is_editable and each.lead == self.lead
        ]
        names = [each.name for each in alike]
        if len(alike) != len(listed) or len(names) < SHORTEST_SORTED_LIST or names != sorted(names):
            return None, None
        padded = [None, *alike, None]
        index = bisect(names, name)
        return padded[index], padded[index + 1]


class Joined(Requirement):
    """One of several on a line of setup.cfg, with semicolons between them."""

    def with_neighbour(self, name: str, specifier: str) -> list[Edit]:
        file, start, _ = self.span
        return [ReplaceText(Span(file, start, start), f"{name}{specifier}; ")]


class Quoted(Requirement):
    """A string in a list of TOML."""

    def with_neighbour(self, name: str, specifier: str) -> list[Edit]:
        file, start, _ = self.span
        quote = file.text[start - 1]
        item = f"{quote}{name}{specifier}{self.written_marker}{quote},"
        lead = self.lead[:-1]
        if lead.strip("# \t"):  # In a script block each line begins with a comment sign.
            return [ReplaceText(Span(file, start - 1, start - 1), f"{item} ")]
        earlier, later = self._sorted_place(name)
        if earlier and ENDS_ITS_LINE.match(file.text, earlier.span.end + 1):
            at = file.next_line(earlier.span.end)
        else:
            at = file.line_start((later or self).span.start)
        return [ReplaceText(Span(file, at, at), f"{lead}{item}{file.newline}")]


class Line(Requirement):
    """One that has a line to itself, perhaps after a dash, a comment sign or a tox factor."""

    def with_neighbour(self, name: str, specifier: str) -> list[Edit]:
        if not self.is_editable:
            return []
        file, start, _ = self.span
        lead = self.lead
        quote = lead[-1:] if lead.endswith(("'", '"')) else ""
        if lead.rstrip().endswith("="):
            lead = file.indent_at(start) + "    "
        elif lead.startswith("-e"):
            lead = ""
        item = f"{name}{specifier}{self.written_marker}{quote}"
        earlier, later = self._sorted_place(name)
        if later and not earlier:
            at = later.span.start
            return [ReplaceText(Span(file, at, at), item + file.newline + lead)]
        at = file.line_end((earlier or self).span.end)
        return [ReplaceText(Span(file, at, at), file.newline + lead + item)]
