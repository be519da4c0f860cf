"""Files that declare, lock or install dependencies."""

from __future__ import annotations

import codecs
import re
from enum import Enum, auto
from pathlib import Path

from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import BadInput, SourceFile, read_bytes
from mcp_migrate.workspace.manifests.base import Declaration, Manifest, Role

__all__ = [
    "Declaration",
    "Kind",
    "Manifest",
    "Role",
    "decode",
    "is_manifest",
    "is_project_root",
    "is_workspace_of",
    "kind_of",
]


class Kind(Enum):
    LOCK = auto()
    TOML = auto()
    INI = auto()
    SETUP = auto()
    REQUIREMENTS = auto()
    NOX = auto()
    CONDA = auto()
    RECIPE = auto()
    COMMANDS = auto()


FILE_NAMES = {
    Kind.LOCK: r"(uv|poetry|pdm|Pipfile|pixi|.+\.py)\.lock|conda-lock\.yml|pylock(\.[^.]+)?\.toml",
    Kind.TOML: r"(pyproject|uv|hatch|pixi|tox)\.toml|Pipfile",
    Kind.INI: r"setup\.cfg|(tox|pytest)\.ini",
    Kind.REQUIREMENTS: r"(?i:(.*[^a-z])?(requirements?|constraints?|reqs)([^a-z].*)?\.(txt|in|lock|pip))",
    Kind.CONDA: r"(?i:(.*[^a-z])?(environment|env|conda)([^a-z].*)?\.ya?ml)",
    Kind.RECIPE: r"(meta|recipe)\.yaml",
    Kind.COMMANDS: r"(?i:.*\.(sh|bash|zsh|ps1|bat|cmd|mk|just|ya?ml)|.*(mcp|claude|settings|config|manifest).*\.jsonc?"
    r"|.*(mcp|settings|config|mise|fly|railway|nixpacks).*\.toml"
    r"|.*(docker|container|make|just|proc)file(?!.*\.(md|py|txt)$).*)",
}
FILE_NAME = regex("|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in FILE_NAMES.items()), re.ASCII)
REQUIREMENT_FOLDERS = ("requirements", "constraints")
SIGNS = {Kind.CONDA: rb"(^|\r|\xef\xbb\xbf)dependencies *:", Kind.RECIPE: rb"(^|\r) *requirements *:"}
"""Other YAML files have such names too."""


def kind_of(path: Path) -> Kind | None:
    name = path.name
    if name == "noxfile.py":
        return Kind.NOX
    if name.endswith(".py"):
        return Kind.SETUP if name == "setup.py" and not path.with_name("__init__.py").exists() else None
    if name.endswith((".txt", ".in")) and path.parent.name in REQUIREMENT_FOLDERS:
        return Kind.REQUIREMENTS
    found = FILE_NAME.fullmatch(name)
    if not found or not found.lastgroup:
        return None
    kind = Kind[found.lastgroup]
    if kind in SIGNS and not _contains(path, SIGNS[kind]):
        return Kind.COMMANDS
    return kind


def is_manifest(path: Path) -> bool:
    """Whether a file of this kind makes its folder a project, where there is no better root."""
    kind = kind_of(path)
    if kind is Kind.SETUP:
        return _calls_setup(path)
    return kind in (Kind.TOML, Kind.INI, Kind.REQUIREMENTS, Kind.CONDA) and path.name != "pytest.ini"


def decode(path: Path, data: bytes) -> SourceFile:
    """PowerShell writes UTF-16. Bytes that are not UTF-8, such as a Latin-1 comment, pass through as they are."""
    encoding = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(data[:2])
    return (
        SourceFile.decode(path, data, encoding) if encoding else SourceFile(path, data.decode(errors="surrogateescape"))
    )


def _contains(path: Path, pattern: bytes) -> bool:
    try:
        return bool(re.search(pattern, path.read_bytes(), re.MULTILINE))
    except OSError:
        return False


def _calls_setup(path: Path) -> bool:
    return _contains(path, rb"\b(setuptools|distutils)\b(?s:.*)\bsetup\(")


def is_project_root(folder: Path) -> bool:
    declares = _contains(folder / "pyproject.toml", rb"^(\xef\xbb\xbf)?[ \t]*\[\s*(project|tool\.poetry)\s*[].]")
    return declares or _calls_setup(folder / "setup.py")


def is_workspace_of(folder: Path, member: Path) -> bool:
    if not _contains(path := folder / "pyproject.toml", rb"uv\.workspace|^\s*workspace *[.=]"):
        return False
    from mcp_migrate.workspace.manifests.pyproject import TomlManifest

    try:
        return TomlManifest(decode(path, read_bytes(path))).has_member(member)
    except BadInput:  # Named when its project is read.
        return False
