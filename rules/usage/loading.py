"""Which of the project's modules a module loads."""

from __future__ import annotations

import os

from mcp_migrate.api import Module, Program, remembered


def is_at_top(module: Module, start: int) -> bool:
    """Whether an import always runs. Its start is the line break or the colon before it."""
    return module.file.text[start] != ":" and not module.file.indent_at(start + 1)


@remembered
def imported_modules(program: Program, module: Module, only_at_top: bool) -> list[Module]:
    """The project's modules that it imports."""
    stems: list[str | None] = []
    for line in module.search.import_lines:
        if only_at_top and not is_at_top(module, line.start):
            continue
        if not line.is_from:
            stems += [program.imports.resolve(module, name) for name in line.names]
        elif source := program.imports.resolve(module, line.source, line.level):
            stems += [source, *(os.path.join(source, name) for name in line.names)]
    found = (program.imports.module(stem) for stem in stems if stem)
    return [loaded for loaded in found if loaded]


@remembered
def loaded_by(program: Program, start: Module, only_at_top: bool = False) -> dict[Module, None]:
    """The module, and all that it imports directly or through others, nearest first."""
    found, pending = {start: None}, [start]
    for module in pending:
        for other in imported_modules(program, module, only_at_top):
            if other not in found:
                found[other] = None
                pending.append(other)
    return found
