"""Which modules of a large program can meet the library at all, found without parsing them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from mcp_migrate.model.imports import ImportResolver, stem_of
from mcp_migrate.model.module import Module


def connected(modules: list[Module], imports: ImportResolver, package: str) -> set[Module]:
    """Those that name the package, those that import them, and all that any of these imports."""
    by_stem = {stem_of(each.path): each for each in modules}
    needs = {each: {by_stem[stem] for stem in _imported(each, imports) if stem in by_stem} for each in modules}
    users: dict[Module, set[Module]] = defaultdict(set)
    for module, needed in needs.items():
        for each in needed:
            users[each].add(module)
    named = re.compile(rf"(?i)(?<![a-z]){package}(?![a-z])")
    naming = (each for each in modules if package in each.file.text.lower() and named.search(each.file.text))
    return _closure(_closure(naming, users), needs)


def _imported(module: Module, imports: ImportResolver) -> Iterator[str | None]:
    for level, source, names, _, _ in module.search.import_lines:
        if not level and not source:
            yield from (imports.resolve(module, each) for each in names)
        elif stem := imports.resolve(module, source, level):
            yield from (stem, *(os.path.join(stem, each) for each in names))
    if module.is_test:  # pytest hands it the fixtures of these.
        yield from (os.path.join(folder, "conftest") for folder in module.path.parents)


def _closure(start: Iterable[Module], edges: dict[Module, set[Module]]) -> set[Module]:
    found = set(pending := list(start))
    for module in pending:
        pending += (fresh := edges[module] - found)
        found |= fresh
    return found
