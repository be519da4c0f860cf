"""What a project takes from its compat module, and the module's text, from which that can be read back."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from mcp_migrate.api import COMPAT_MARK

from .. import sdk
from ..templates import template
from .exports import stand_in, twin

PARTS = (
    "compat_values",
    "compat_fields",
    "compat_makers",
    "compat_http_errors",
    "compat_clients",
    "compat_requests",
    "compat_lowlevel",
    "compat_server",
)
DOCSTRING = f'''"""Lets this project run on v1 and on v2 of the MCP SDK.

{COMPAT_MARK}
`mcp-migrate fix` adds what the project comes to need, and
`mcp-migrate fix --target v2` takes it out.
{{features}}"""'''
FOR_CHECKERS = '''if TYPE_CHECKING:

    def __getattr__(name: str) -> _Dynamic:
        """Let the names below stand in annotations, as no variable may."""

else:
'''
FEATURE_LIST = re.compile(r"(?m)^Features: ([\w\s,-]+)\.")
EXPORT = re.compile(
    r"""(?m)(ImportError\):\s*)?^[ \t]+([A-Za-z]\w*): Any = _pick\(\s*["']((?:mcp|httpx\.)[\w.]*)["']"""
)
DEFINITION = re.compile(r"(?m)^(?:def |[ \t]+(?=sdk_httpx: ))?([A-Za-z]\w*)(?:\(| =|: Any =|: tuple\[|: Callable\[)")
SDK_HTTPX = "sdk_httpx: Any = _httpx"
OWN_ERRORS = re.compile(r"(?m)^_OWN_ERRORS[^=]*= \(([^)]*)\)")
IMPLIED = {
    "session-proxy": {"questions", "progress", "changes"},
    "tool-errors": {"tool-calls"},
    "handler-tables": {"lowlevel-inside"},
    "current-request": {"session-proxy", "tool-calls", "handler-tables"},
}
"""Each is needed with any of the others."""


class Feature(NamedTuple):
    """Something that the compat module does on v2. It is a flag of the templates, in lower case."""

    name: str


class Export(NamedTuple):
    """A name that the compat module passes on."""

    path: str
    """Its dotted name on v1."""
    is_optional: bool = False
    """Whether the project copes with a release of v1 that lacks it."""

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def code(self) -> str:
        on_v2 = stand_in(self.path) or f'"{twin(self.path) or self.path}"'
        line = f'{self.name}: Any = _pick("{self.path}", {on_v2})'
        return f"with suppress(AttributeError, ImportError):\n    {line}" if self.is_optional else line


class OwnError(NamedTuple):
    """A class of exceptions whose text clients are to see."""

    name: str


Need = Feature | Export | OwnError


@cache
def offered_functions() -> set[str]:
    """With the constants: all that a project can import from its compat module besides the SDK's names."""
    texts = (template(part).path.read_text(encoding="utf-8") for part in ("compat", *PARTS))
    return {name for text in (*texts, SDK_HTTPX) for name in DEFINITION.findall(text)}


@cache
def accessors() -> dict[str, str]:
    """By the name of a field on v1: the function that reads it."""
    names = {name: f"get_{sdk.snake_case(name)}" for name in sdk.renamed_fields()}
    return {name: function for name, function in names.items() if function in offered_functions()}


@cache
def makers() -> dict[str, str]:
    """By the name of a protocol class: the function that builds it from either major's keywords."""
    return _by_class("compat_makers", r"Callable\[\.\.\., types")


@cache
def pairs() -> dict[str, str]:
    """By the name of an exception: the tuple of httpx's class and the SDK's."""
    return _by_class("compat_http_errors", r"tuple\[type\[httpx")


def _by_class(part: str, annotation: str) -> dict[str, str]:
    text = template(part).path.read_text(encoding="utf-8")
    return {cls: name for name, cls in re.findall(rf"(?m)^(\w+): {annotation}\.(\w+)", text)}


@dataclass
class Needs:
    exports: dict[str, Export] = field(default_factory=dict)
    functions: set[str] = field(default_factory=set)
    features: set[str] = field(default_factory=set)
    own_errors: set[str] = field(default_factory=set)

    def add(self, need: Need) -> None:
        if isinstance(need, Export):
            known = self.exports.setdefault(need.name, need)
            self.exports[need.name] = known._replace(is_optional=known.is_optional or need.is_optional)
        elif isinstance(need, Feature):
            self.features.add(need.name)
        else:
            self.own_errors.add(need.name)

    def has(self, need: Need) -> bool:
        if isinstance(need, Export):
            return need.name in self.exports
        return need.name in (self.features if isinstance(need, Feature) else self.own_errors)

    def add_those_of(self, text: str) -> None:
        """Those that a compat module serves, however it was formatted since it was written."""
        for guard, _, path in EXPORT.findall(text):
            self.add(Export(path, is_optional=bool(guard)))
        self.functions |= set(DEFINITION.findall(text)) - self.exports.keys()
        self.features.update(re.findall(r"[\w-]+", "".join(FEATURE_LIST.findall(text))))
        self.own_errors.update(re.findall(r"\w+", "".join(OWN_ERRORS.findall(text))))

    def are_met_by(self, text: str) -> bool:
        there = Needs()
        there.add_those_of(text)
        has_names = self.exports.keys() <= there.exports.keys() and self.functions <= there.functions
        has_errors = self.own_errors <= there.own_errors or "_OWN_ERRORS" not in self.text()
        return has_names and has_errors and self.features <= there.features

    def text(self) -> str:
        listed = textwrap.fill(f"Features: {', '.join(sorted(self.features))}.", 72, break_on_hyphens=False)
        docstring = DOCSTRING.format(features=f"\n{listed}\n" if self.features else "")
        exports = [export for _, export in sorted(self.exports.items())]
        roots = {"MCP_V2", *self.functions, *(stand_in(export.path) for export in exports)}
        hidden = [export.code for export in exports]
        if "sdk_httpx" in self.functions:
            hidden.append(SDK_HTTPX)
            roots.add("_httpx")
        if exports:
            roots.add("_pick")
        code = template("compat").module(roots, *map(template, PARTS), **self._fillings())
        if not hidden:
            return f"{docstring}\n\n{code}\n"
        future, _, code = code.partition("\n\n")
        imports = "" if "TYPE_CHECKING" in code else "from typing import TYPE_CHECKING\n"
        if any(export.is_optional for export in exports):
            imports += "from contextlib import suppress\n"
        lines = textwrap.indent("\n".join(hidden), "    ")
        return f"{docstring}\n\n{future}\n\n{imports}{code}\n\n\n{FOR_CHECKERS}{lines}\n"

    def _fillings(self) -> dict[str, str | bool]:
        features = set(self.features)
        for feature, causes in IMPLIED.items():
            if features & causes:
                features.add(feature)
        flags = re.findall(r"(\w+) = (?=.*ANY)", template("compat").path.read_text(encoding="utf-8"))
        fillings: dict[str, str | bool] = {flag: flag.lower().replace("_", "-") in features for flag in flags}
        fillings["OWN_ERRORS"] = repr(tuple(sorted(self.own_errors)))
        return fillings
