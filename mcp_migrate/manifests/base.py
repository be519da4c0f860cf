"""What every kind of manifest offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mcp_migrate.rewrite.edits import ReplaceText
from mcp_migrate.source import SourceFile, Span


class Declaration(NamedTuple):
    manifest: Manifest
    requirement: Requirement
    key: tuple[str | int, ...]
    """Where the manifest finds it again."""

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    @property
    def span(self) -> Span:
        return self.manifest.span_of(self)


class Manifest(ABC):
    file: SourceFile
    declarations: list[Declaration]
    line_length: int | None = None
    builds = False

    @abstractmethod
    def __init__(self, path: Path, data: bytes) -> None: ...

    @staticmethod
    @abstractmethod
    def handles(path: Path) -> bool: ...

    @abstractmethod
    def span_of(self, declaration: Declaration) -> Span:
        """The text of the requirement, without quotes or comment."""

    @abstractmethod
    def add(self, requirement: str, beside: Declaration) -> ReplaceText: ...
