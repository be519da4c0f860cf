"""The files of a run, read once, with pending changes laid over them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from mcp_migrate import manifests
from mcp_migrate.model.imports import ImportResolver
from mcp_migrate.model.module import Module
from mcp_migrate.source import BadInput, SourceFile, read_bytes

PYTHON_SUFFIXES = (".py", ".pyw")


class Tree:
    def __init__(self, roots: dict[Path, Path], library: str) -> None:
        self.roots, self.library = roots, library
        """The root of the project that each file belongs to."""
        self.failures: dict[Path, BadInput] = {}
        self._data: dict[Path, bytes] = {}
        self._modules: dict[Path, Module | None] = {}

    def read(self, path: Path) -> bytes:
        if path not in self._data:
            self._data[path] = read_bytes(path)
        return self._data[path]

    def mentions_library(self, path: Path) -> bool:
        """True also for a file that cannot be read, since nobody can say."""
        try:
            return self.library.encode() in self.read(path)
        except BadInput as failure:
            self.failures[path] = failure
            return True

    def module(self, path: Path) -> Module | None:
        if path not in self._modules:
            try:
                self._modules[path] = Module(SourceFile.python(path, self.read(path)), self.roots[path])
            except BadInput as failure:
                self._modules[path], self.failures[path] = None, failure
        return self._modules[path]

    @cached_property
    def imports(self) -> ImportResolver:
        return ImportResolver(
            (path for path in self.roots if path.name.endswith(PYTHON_SUFFIXES)), self.module, [self.library]
        )

    def change(self, path: Path, data: bytes, root: Path) -> None:
        """Make later reads see `data`. Nothing is written."""
        if path not in self.roots:
            self.roots[path] = root
            self.imports.add(path)
        self._data[path] = data
        self._modules.pop(path, None)

    def verify(self, path: Path) -> None:
        """Raise BadInput unless the file, as it now stands here, can be parsed."""
        if manifests.is_manifest(path):
            manifests.read(path, self.read(path))
        if path.name.endswith(PYTHON_SUFFIXES) and (module := self.module(path)) and module.tree and module.failure:
            raise module.failure

    def release(self, paths: Iterable[Path]) -> None:
        """Free the memory of a project that is done, and drop its pending changes."""
        self._modules.clear()
        for path in paths:
            self._data.pop(path, None)
