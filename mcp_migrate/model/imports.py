"""Which file of the tree an import means."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from mcp_migrate.model.module import Module
from mcp_migrate.text.import_lines import ImportLine

NEVER_INSTALLED = {"tests", "test", "examples", "scripts", "docs", "src", "app", "utils"}


def stem_of(path: Path) -> str:
    text = os.path.splitext(path)[0]
    return text.removesuffix(os.sep + "__init__")


class ImportResolver:
    """Sees every Python file of the run, so imports resolve across the projects of a monorepo."""

    def __init__(self, files: Iterable[Path], load: Callable[[Path], Module | None], outside: Iterable[str]) -> None:
        self._load, self._outside = load, {*outside, *sys.stdlib_module_names}
        self._files: dict[str, Path] = {}
        self._folders: set[str] = set()
        self._by_name: dict[str, set[str]] = {}
        self._resolved: dict[tuple[str, str], str | None] = {}
        self._paths: dict[tuple[str, str, str], list[str]] = {}
        for path in files:
            self.add(path)

    def add(self, path: Path) -> None:
        stem = stem_of(path)
        self._files[stem] = path
        self._resolved.clear()
        self._paths.clear()
        while True:
            folder, name = os.path.split(stem)
            self._by_name.setdefault(name, set()).add(stem)
            if folder in self._folders:
                return
            self._folders.add(folder)
            stem = folder

    def exists(self, stem: str) -> bool:
        return stem in self._files or stem in self._folders

    def module(self, stem: str) -> Module | None:
        return self._load(self._files[stem]) if stem in self._files else None

    def is_package(self, folder: str) -> bool:
        return folder in self._files and self._files[folder].name == "__init__.py"

    def top_level(self, importer: Module, dotted: str) -> str | None:
        """The stem of the first part of an absolute import, or None if it comes from outside."""
        key = importer.sort_key, dotted
        if key not in self._resolved:
            self._resolved[key] = self._nearest(importer.path, str(importer.root), dotted.split("."))
        return self._resolved[key]

    def file_of(self, importer: Path, root: Path, dotted: str) -> Path | None:
        """The file that an absolute import loads."""
        parts = dotted.split(".")
        top = self._nearest(importer, str(root), parts)
        return self._files.get(os.path.join(top, *parts[1:])) if top else None

    def _nearest(self, importer: Path, root: str, parts: list[str]) -> str | None:
        if parts[0] in self._outside or parts[0] not in self._by_name:
            return None
        here = os.path.dirname(importer)
        for stem in self._on_path(here, root, parts[0]):
            # A folder without __init__.py that merely shares a library's name does not hide that library.
            is_real = stem in self._files or len(parts) > 1 or os.path.dirname(stem) in (here, root)
            is_other = self._files.get(stem) != importer or self.is_package(stem)
            if is_real and is_other and self.exists(os.sep.join([stem, *parts[1:]])):
                return stem
        return None

    def _on_path(self, here: str, root: str, name: str) -> list[str]:
        """What that top-level name can mean in this folder, nearest first."""

        def distance(stem: str) -> tuple[int, int, str]:
            return -len(os.path.commonpath([os.path.dirname(stem), here])), len(stem), stem

        if (here, root, name) not in self._paths:
            found = (stem for stem in self._by_name[name] if self._is_importable(stem, here, root))
            self._paths[here, root, name] = sorted(found, key=distance)
        return self._paths[here, root, name]

    def _is_importable(self, stem: str, here: str, root: str) -> bool:
        base = os.path.dirname(stem)
        if base in (here, root) or stem.startswith(root + os.sep):
            return base in (here, root) or not self.is_package(base)
        # Of another project, only what it installs: its loose scripts and tests merely share names with ours.
        installed = self.is_package(stem) or os.path.basename(base) == "src"
        return installed and not self.is_package(base) and os.path.basename(stem) not in NEVER_INSTALLED

    def resolve(self, importer: Module, dotted: str, level: int = 0) -> str | None:
        parts = dotted.split(".") if dotted else []
        if level:
            folder = importer.sort_key.rsplit(os.sep, level)[0]
            return os.sep.join([folder, *parts])
        top = self.top_level(importer, dotted)
        return top and os.sep.join([top, *parts[1:]])

    def source_of(self, importer: Module, statement: ast.ImportFrom) -> str | None:
        return self.resolve(importer, statement.module or "", statement.level)

    def stems_in(self, importer: Module, line: ImportLine) -> list[str]:
        """Of the modules that the import may load, whether or not they exist."""
        if not line.is_from:
            return list(filter(None, (self.resolve(importer, name) for name in line.names)))
        source = self.resolve(importer, line.source, line.level)
        return [source, *(source + os.sep + name for name in line.names)] if source else []

    def top_package(self, module: Module) -> Path | None:
        """The outermost package folder around the module, within its project."""
        top = None
        for folder in module.path.parents:
            if not self.is_package(str(folder)) or folder == module.root.parent or not folder.name.isidentifier():
                break
            top = folder
        return top
