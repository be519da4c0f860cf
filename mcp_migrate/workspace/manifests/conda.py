"""conda's environment files and recipes."""

from __future__ import annotations

import re
from functools import cached_property, partial

from yaml import Node

from mcp_migrate.edits import Edit, ReplaceText
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import SourceFile, Span
from mcp_migrate.workspace.manifests import yaml_nodes
from mcp_migrate.workspace.manifests.base import Manifest, Place, Role
from mcp_migrate.workspace.manifests.pep508 import Line
from mcp_migrate.workspace.manifests.requirements import read_line
from mcp_migrate.workspace.manifests.versions import Versions
from mcp_migrate.workspace.manifests.yaml_nodes import inside, is_inline, items_of, scalars_of, value_at

MATCH_SPEC = regex(r"(?:\S+::)?(?P<name>[\w.-]+)\s*(?P<versions>.*?)(?:(?<=[\d*])[= ]\w+)?")
VERSION_IN_BRACKETS = regex(r"""\[.*\bversion\s*=\s*(?:["']([^"']*)["']|([^,\]]*))""")
RECIPE_LISTS = {"run": Role.REQUIRED, "host": Role.CONSTRAINT, "requires": Role.CONSTRAINT}


class Package(Line):
    """`channel::name=1.9=build`, or `name[version='>=1.9']`."""

    def __init__(self, place: Place, span: Span, spec: re.Match[str], gap: str) -> None:
        """A recipe has a `gap` between a name and its versions."""
        super().__init__(place, spec["name"], partial(Span, span.file, span.start + spec.start("name"), span.end))
        self._versions, self._gap = spec["versions"], gap

    @cached_property
    def versions(self) -> Versions | None:
        if bracketed := VERSION_IN_BRACKETS.match(self._versions):
            return Versions.parse_dialect(bracketed[1] or bracketed[2] or "")
        return Versions.parse_dialect(self._versions)

    def with_versions(self, specifier: str) -> list[Edit]:
        if not self.is_editable:
            return []
        return [ReplaceText(self.span, self.name + self._gap + specifier.replace(" || ", "|"))]

    def with_neighbour(self, name: str, specifier: str) -> list[Edit]:
        return super().with_neighbour(name, (self._gap + specifier).rstrip())


def read_environment(file: SourceFile) -> Manifest:
    manifest = Manifest(file)
    place = Place(manifest, Role.REQUIRED)
    for root in yaml_nodes.documents(file):
        listed = value_at(root, "dependencies")
        _read_packages(place, listed, gap="")
        for item in items_of(listed):
            _read_for_pip(place, value_at(item, "pip"))
    manifest.pythons = manifest.named("python")
    return manifest


def read_recipe(file: SourceFile) -> Manifest:
    manifest = Manifest(file)
    for key, node in yaml_nodes.walk(yaml_nodes.documents(file)):
        if key in RECIPE_LISTS:
            _read_packages(Place(manifest, RECIPE_LISTS[key], node.start_mark.index), node, gap=" ")
    return manifest


def _read_packages(place: Place, listed: Node | None, gap: str) -> None:
    for scalar in scalars_of(listed):
        span = inside(place.manifest.file, scalar)
        if spec := MATCH_SPEC.fullmatch(span.text):
            package = Package(place, span, spec, gap)
            package.is_editable = not is_inline(listed)
            place.manifest.declarations.append(package)


def _read_for_pip(place: Place, listed: Node | None) -> None:
    for scalar in scalars_of(listed):
        if declaration := read_line(place, inside(place.manifest.file, scalar)):
            declaration.is_editable = not is_inline(listed)
