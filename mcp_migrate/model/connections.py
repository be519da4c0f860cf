"""How modules are tied to a library by their imports, found without parsing them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from mcp_migrate.model.imports import ImportResolver, stem_of
from mcp_migrate.model.module import Module


def near_library(modules: list[Module], imports: ImportResolver, package: str) -> set[Module]:
    """Those that name the package, those that import them, and what any of these imports directly."""
    by_stem = {stem_of(each.path): each for each in modules}
    needs = {each: {by_stem[stem] for stem in _imported(each, imports) if stem in by_stem} for each in modules}
    users: dict[Module, set[Module]] = defaultdict(set)
    for module, needed in needs.items():
        for each in needed:
            users[each].add(module)
    named = re.compile(rf"{package}(?<![a-z]{package})(?![a-z])")
    naming = (each for each in modules if package.encode() in each.words or named.search(each.file.text.lower()))
    leading = _closure(naming, users)
    return leading.union(*(needs[module] for module in leading))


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


def _imported(module: Module, imports: ImportResolver) -> Iterator[str | None]:
    for level, source, names, _, _ in module.search.import_lines:
        if not level and not source:
            yield from (imports.resolve(module, each) for each in names)
        elif stem := imports.resolve(module, source, level):
            yield from (stem, *(stem + os.sep + name for name in names))
    if module.is_test:  # pytest hands it the fixtures of these.
        folder = module.sort_key
        while os.sep in folder:
            folder = folder.rpartition(os.sep)[0]
            yield f"{folder}{os.sep}conftest"


def _closure(start: Iterable[Module], edges: dict[Module, set[Module]]) -> set[Module]:
    found = set(pending := list(start))
    for module in pending:
        pending += (fresh := edges[module] - found)
        found |= fresh
    return found
