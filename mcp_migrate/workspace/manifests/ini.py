"""setup.cfg and tox.ini."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import BadInput, SourceFile, Span
from mcp_migrate.workspace.manifests.base import Include, Manifest, Place, Role
from mcp_migrate.workspace.manifests.pep508 import Joined
from mcp_migrate.workspace.manifests.requirements import read_line

SECTION_OR_OPTION = regex(
    r"(?m)^\ufeff?[ \t]*\[(?P<section>[^\]\n]+)\]"
    r"|^(?P<indent>[ \t]*)(?P<option>[\w.-]+)[ \t]*[=:](?P<value>.*(?:\n(?:(?P=indent)[ \t].*|[ \t]*[#;].*|[ \t]*\r?$))*)"
)
ENTRY = regex(r"(?m)(?:^|\r)[ \t]*(?:[\w{}!,.-]+:[ \t]+)?([^\s;][^\r\n]*)")
"""tox may put factors before it."""
MARKER = regex(r";\s*\(?(python_|sys_|os_|platform_|implementation_|extra\b)")


def options(block: Span) -> Iterator[tuple[str, str, Span]]:
    """Section, name and value. configparser judges the text, but keeps no positions."""
    import configparser

    file, text = block.file, re.sub(r"\r(?!\n)", "\n", block.text)
    try:
        configparser.ConfigParser(interpolation=None, strict=False).read_string(text.lstrip("\ufeff"))
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        line += file.position(block.start)[0] - 1
        raise BadInput(file.path, "invalid INI: this line is neither a section nor an option", line) from error
    section = ""
    for found in SECTION_OR_OPTION.finditer(text):
        section = found["section"] or section
        if found["option"]:
            yield section, found["option"].replace("-", "_"), _part(block, found.span("value"))


def read_ini(file: SourceFile) -> Manifest:
    manifest = Manifest(file)
    manifest.builds = file.path.name == "setup.cfg" and "[options" in file.text
    if file.path.name == "tox.ini":
        manifest.include_project(file.path.parent)
    read_options(manifest, Span(file, 0, len(file.text)))
    return manifest


def read_options(manifest: Manifest, block: Span) -> None:
    for section, option, value in options(block):
        if role := _role(section, option):
            _read_value(Place(manifest, role, (section, option)), value, is_setuptools=section.startswith("options"))


def _read_value(place: Place, value: Span, is_setuptools: bool) -> None:
    text = value.text.strip()
    if text.startswith("file:"):
        for name in re.findall(r"[^\s,]+", text.removeprefix("file:")):
            place.manifest.includes.append(Include(value.file.path.parent / name))
    elif is_setuptools and ";" in text and len(value.text.rstrip().splitlines()) == 1 and not MARKER.search(text):
        for piece in re.finditer(r"[^;\s][^;\r\n]*", value.text):
            read_line(place, _part(value, piece.span()), Joined)
    else:
        for entry in ENTRY.finditer(value.text):
            read_line(place, _part(value, entry.span(1)))


def _part(whole: Span, offsets: tuple[int, int]) -> Span:
    return Span(whole.file, whole.start + offsets[0], whole.start + offsets[1])


def _role(section: str, option: str) -> Role | None:
    if section == "options.extras_require":
        return Role.OPTIONAL
    if (section, option) == ("options", "install_requires"):
        return Role.REQUIRED
    return Role.DEVELOPMENT if option in ("deps", "tests_require") else None
