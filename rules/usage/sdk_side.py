"""Which modules can import from the SDK without making anything depend on it that did not."""

from __future__ import annotations

import ast
import os
import re

from mcp_migrate.api import Module, Program, remembered

from .loading import imported_modules


@remembered
def imports_sdk(program: Program, module: Module) -> bool:
    """Whether it does so itself, at the top and unconditionally."""
    if "mcp" not in module.search.imported_packages:
        return False
    for statement in module.tree.body:
        names = []
        if isinstance(statement, ast.Import):
            names = [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and not statement.level:
            names = [statement.module or ""]
        if any(name.partition(".")[0] == "mcp" for name in names):
            return True
    return False


@remembered
def is_loaded_with_sdk(program: Program, module: Module) -> bool:
    """Whether each chain of imports that ends in the module passes one that loads the SDK."""
    found = [module]
    for member in found:
        if _loads_sdk(program, member):
            continue
        importers = _importers(program, member)
        # Without importers, the module itself is a plugin that the server loads by name. Any other is a script.
        if _is_entry_point(program, member) or (not importers and member is not module):
            return False
        found += [importer for importer in importers if importer not in found]
    return True


def _is_entry_point(program: Program, module: Module) -> bool:
    is_public = module.path.name == "__init__.py" and program.imports.top_package(module) == module.path.parent
    has_main = module.has_word("__main__") or (module.has_word("main") and "main" in module.definitions)
    return is_public or has_main or _is_used_as_a_file(program, module)


@remembered
def _is_used_as_a_file(program: Program, module: Module) -> bool:
    """Code that names it by its file may run it in another interpreter, or install it into another program."""
    words = re.findall(r"\w+", module.path.stem)
    if not words or module.path.name == "__init__.py":
        return False
    spellings = [f"{before}{module.path.name}{quote}" for quote in "\"'" for before in (quote, "/")]
    others = (other for other in program.mentioning(words[-1]) if other is not module and not other.is_test)
    return any(spelling in other.file.text for other in others for spelling in spellings)


def _loads_sdk(program: Program, module: Module) -> bool:
    answers = _answers(program)
    found = [module]
    seen = {module}
    for member in found:
        if answers.get(member) or imports_sdk(program, member):
            answers[module] = True
            return True
        if member not in answers:
            found += _loaded_first(program, member) - seen
            seen |= _loaded_first(program, member)
    answers.update(dict.fromkeys(found, False))
    return False


@remembered
def _answers(program: Program) -> dict[Module, bool]:
    """Whether each module loads the SDK, as far as known. Most searches go through the same modules."""
    return {}


@remembered
def _loaded_first(program: Program, module: Module) -> set[Module]:
    package = program.imports.module(str(module.path.parent))
    return set(filter(None, [package, *imported_modules(program, module, only_at_top=True)]))


@remembered
def _importers(program: Program, module: Module) -> list[Module]:
    """Outside the tests. Whoever imports a part of a package imports the package."""
    is_package = module.path.name == "__init__.py"
    place = module.path.parent if is_package else module.path
    start = os.path.join(place, "") if is_package else str(place)
    found = []
    for other in program.mentioning(place.stem):
        if other.is_test or other is module:
            continue
        if any(str(loaded.path).startswith(start) for loaded in imported_modules(program, other, only_at_top=False)):
            found.append(other)
    return found
