"""How modules are tied to a library by their imports, found without parsing them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator

from mcp_migrate.model.closure import closure
from mcp_migrate.model.imports import ImportResolver, stem_of
from mcp_migrate.model.module import Module


class ImportGraph:
    """For each module, those that it imports and those that import it."""

    def __init__(self, modules: list[Module], imports: ImportResolver) -> None:
        by_stem = {stem_of(module.path): module for module in modules}
        self.needs: dict[Module, set[Module]] = {}
        self.users: dict[Module, list[Module]] = defaultdict(list)
        for module in modules:
            self.needs[module] = {by_stem[stem] for stem in _imported(module, imports) if stem in by_stem}
            for needed in self.needs[module]:
                self.users[needed].append(module)


def near_library(graph: ImportGraph, package: str) -> set[Module]:
    """Those that name the package, those that import them, and what any of these imports directly."""
    naming = (module for module in graph.needs if _names(module, package))
    leading = closure(naming, graph.users.__getitem__)
    return set(leading).union(*(graph.needs[module] for module in leading))


def _names(module: Module, package: str) -> bool:
    """Also as a part of a word, in any case."""
    if module.has_word(package):
        return True
    return bool(re.search(rf"{package}(?<![a-z]{package})(?![a-z])", module.file.text.lower()))


def can_get(module: Module, name: str, package: str, imports: ImportResolver) -> bool:
    """Whether something that an outside package calls `name` can arrive in the module under that name."""
    pending = [module]
    for user in pending:
        if _may_read_from(user, name, package, imports):
            return True
        for line in user.search.import_lines:
            if not line.is_from or (name not in line.names and "*" not in line.names):
                continue
            stem = imports.resolve(user, line.source, line.level)
            if not stem and line.source.partition(".")[0] == package:
                return True
            source = imports.module(stem) if stem else None
            if source and source not in pending:
                pending.append(source)
    return False


def _may_read_from(module: Module, name: str, package: str, imports: ImportResolver) -> bool:
    """Whether it has `x.name` for an `x` that is not plainly another library, as in `asyncio.Task`."""
    search = module.search
    if not search.reads_member(name):
        return False
    if package in search.imported_packages or search.has_string(name):
        return True
    plain = {imported for line in search.import_lines if not line.is_from for imported in line.names}
    return any(qualifier not in plain or imports.resolve(module, qualifier) for qualifier in search.qualifiers(name))


def _imported(module: Module, imports: ImportResolver) -> Iterator[str]:
    for line in module.search.import_lines:
        yield from imports.stems_in(module, line)
    if module.is_test:  # pytest hands it the fixtures of these.
        folder = module.sort_key
        while os.sep in folder:
            folder = folder.rpartition(os.sep)[0]
            yield f"{folder}{os.sep}conftest"
