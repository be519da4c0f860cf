"""The files of a run, read once, with pending changes laid over them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from mcp_migrate.model.imports import ImportResolver
from mcp_migrate.model.module import Module
from mcp_migrate.text.source import BadInput, SourceFile, read_bytes

PYTHON_SUFFIXES = (".py", ".pyw")
NOTEBOOK_SUFFIX = ".ipynb"
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")


class Tree:
    def __init__(self, roots: dict[Path, Path], library: str, advisory: bool = False) -> None:
        self.roots, self.library = roots, library
        """The root of the project that each file belongs to."""
        self.advisory = advisory
        """True for code that nothing runs, such as a block in Markdown: its findings are at most warnings."""
        self._word = re.compile(rb"%s(?<![a-z_./@-]%s)(?![\w./-])" % (library.encode(), library.encode()))
        self._name = re.compile(rb"%s(?<![a-z]%s)(?![a-z])" % (library.encode(), library.encode()))
        self._import = re.compile(rb" %s(?:(?<=from %s)|(?<=import %s))\b" % ((library.encode(),) * 3))
        self.failures: dict[Path, BadInput] = {}
        self.discards: list[Callable[[], None]] = []
        """They break cycles, after which reference counts free a project twice as fast as the collector would."""
        self._data: dict[Path, bytes] = {}
        self._modules: dict[Path, Module | None] = {}

    def read(self, path: Path) -> bytes:
        if path not in self._data:
            self._data[path] = read_bytes(path)
        return self._data[path]

    def mentions_library(self, path: Path) -> bool:
        """True also for a file that cannot be read, since nobody can say."""
        try:
            data = self.read(path)
        except BadInput as failure:
            self.failures[path] = failure
            return True
        if path.name.endswith(PYTHON_SUFFIXES):
            return bool(self._name.search(data))
        if path.name.endswith(MARKDOWN_SUFFIXES):
            return bool(self._import.search(data))
        # UTF-16 has a zero in each ASCII character.
        return bool(self._word.search(data.replace(b"\0", b"").lower()) or self._import.search(data))

    def module(self, path: Path) -> Module | None:
        if path not in self._modules:
            try:
                self._modules[path] = module = Module(self._code(path), self.roots[path])
                self.discards.append(module.discard)
            except BadInput as failure:
                self._modules[path], self.failures[path] = None, failure
        return self._modules[path]

    def _code(self, path: Path) -> SourceFile:
        if path.suffix != NOTEBOOK_SUFFIX:
            return SourceFile.python(path, self.read(path))
        from mcp_migrate.workspace.notebook import Notebook

        return Notebook(path, self.read(path), self.library)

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
        from mcp_migrate.workspace.manifests import reading

        reading.read(self, path)
        if path.name.endswith((*PYTHON_SUFFIXES, NOTEBOOK_SUFFIX)):
            module = self.module(path)
            if failure := (module.tree and module.failure if module else self.failures[path]):
                raise failure

    def release(self, paths: Iterable[Path]) -> None:
        """Free the memory of a project that is done, and drop its pending changes."""
        while self.discards:
            self.discards.pop()()
        self._modules.clear()
        for path in paths:
            self._data.pop(path, None)
