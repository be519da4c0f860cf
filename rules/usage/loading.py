"""Which of the project's modules a module loads."""

from __future__ import annotations

from mcp_migrate.api import Module, Program, closure, remembered

LOADERS = ("import_module", "__import__", "entry_points", "spec_from_file_location", "runpy", "pkgutil", "exec")


def is_script(module: Module) -> bool:
    return module.path.name == "__main__.py" or module.has_word("__main__")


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


@remembered
def stands_alone(program: Program, module: Module) -> bool:
    """Whether it is a script that loads nothing of the project, and that no other module names for loading."""
    if not is_script(module) or loads_by_name(module) or imported_modules(program, module, only_at_top=False):
        return False
    for other in program.mentioning(module.path.stem):
        if loads_by_name(other) or module in imported_modules(program, other, only_at_top=False):
            return False
    return True


def loads_by_name(module: Module) -> bool:
    return module.has_word(*LOADERS)
