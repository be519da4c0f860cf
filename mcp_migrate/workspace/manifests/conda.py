"""conda's environment files."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

from mcp_migrate.edits import ReplaceText
from mcp_migrate.text.source import BadInput, SourceFile, Span
from mcp_migrate.workspace.manifests.base import Manifest, Place, Role
from mcp_migrate.workspace.manifests.pep508 import Line
from mcp_migrate.workspace.manifests.requirements import read_line
from mcp_migrate.workspace.manifests.versions import Versions

MATCH_SPEC = re.compile(r"(?:\S+::)?(?P<name>[\w.-]+)(?P<rest>\s*(?P<versions>.*?)(?:(?<=[\d*])[= ]\w+)?)")


class Package(Line):
    """`channel::name=1.9=build`."""

    def __init__(self, place: Place, span: Span, spec: re.Match[str]) -> None:
        super().__init__(place, spec["name"], lambda: Span(span.file, span.start + spec.start("name"), span.end))
        self._spec = spec

    @cached_property
    def versions(self) -> Versions | None:
        return Versions.parse_dialect(self._spec["versions"])

    def with_versions(self, specifier: str) -> list[ReplaceText]:
        return [ReplaceText(self.span, self.name + specifier.replace(" || ", "|"))] * self.is_editable


def read_environment(file: SourceFile) -> Manifest:
    import yaml

    manifest = Manifest(file)
    try:
        root = yaml.compose(file.text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "it holds a control character"
        raise BadInput(file.path, f"invalid YAML: {cause}", mark and mark.line + 1) from error
    place = Place(manifest, Role.REQUIRED)
    for item in _listed(root, "dependencies"):
        if isinstance(item.value, str) and (spec := MATCH_SPEC.fullmatch((span := _inside(file, item)).text)):
            manifest.declarations.append(Package(place, span, spec))
        for each in _listed(item, "pip"):
            read_line(place, _inside(file, each))
    manifest.pythons = [each for each in manifest.declarations if each.name == "python"]
    for each in manifest.declarations:  # In a list on one line, the comma of a new specifier would split the item.
        each.is_editable = bool(
            re.match(r"\s*- +[\"']?(\S+::)?$", file.text[file.line_start(each.span.start) : each.span.start])
        )
    return manifest


def _listed(node: Any, key: str) -> list[Any]:
    pairs = node.value if node and node.id == "mapping" else ()
    return [item for name, value in pairs if name.value == key and value.id == "sequence" for item in value.value]


def _inside(file: SourceFile, scalar: Any) -> Span:
    quotes = int(getattr(scalar, "style", None) in ("'", '"'))
    return Span(file, scalar.start_mark.index + quotes, scalar.end_mark.index - quotes)
