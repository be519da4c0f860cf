"""Which of the project's modules a module loads."""

from __future__ import annotations

from mcp_migrate.api import Module, Program, closure, remembered


def is_at_top(module: Module, start: int) -> bool:
    """Whether an import always runs. Its start is the line break or the colon before it."""
    return module.file.text[start] != ":" and not module.file.indent_at(start + 1)


@remembered
def imported_modules(program: Program, module: Module, only_at_top: bool) -> list[Module]:
    """The project's modules that it imports."""
    lines = (line for line in module.search.import_lines if not only_at_top or is_at_top(module, line.start))
    stems = (stem for line in lines for stem in program.imports.stems_in(module, line))
    return list(filter(None, map(program.imports.module, stems)))


@remembered
def loaded_by(program: Program, start: Module, only_at_top: bool = False) -> dict[Module, None]:
    """The module, and all that it imports directly or through others, nearest first."""
    return dict.fromkeys(closure([start], lambda module: imported_modules(program, module, only_at_top)))
