"""The code that fixes add, taken from real modules that ruff and mypy check. They are read, never imported."""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from mcp_migrate.edits.code import helper, imported
from mcp_migrate.model.module import Module, bound_name, last_name, parent
from mcp_migrate.model.nodes import default_of, function_with, in_annotation, is_within, starts_at
from mcp_migrate.model.scopes import bindings
from mcp_migrate.text.source import SourceFile, Span

Fillings = dict[str, str | bool]
Substitution = tuple[int, int, str]
SHARED = "# shared"
"""Ends the first line of a definition that holds state, and so must never be copied."""


class Template:
    """A module of definitions. The names that one of them uses come along: as imports, or as further helpers.

    Any global of the module can be filled in by keyword. A string is code that takes its place. A bool decides
    each `if NAME:` and `if not NAME:`, so that only the branch that the project reaches is written. False for
    `function.parameter` leaves out that parameter, which has a line to itself and a default to take its place.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._made: dict[object, str] = {}

    def helper(self, name: str, /, **fillings: str | bool) -> str:
        """A reference to the definition, which is written into the project once."""
        definition = self._definition(name)
        first_line = self._module.file.line_at(self._module.span(definition).start)
        source = self.source(name, **fillings).replace(f"  {SHARED}", "")
        return helper(name, source, shared=first_line.endswith(SHARED))

    def source(self, name: str, /, **fillings: str | bool) -> str:
        """The definition itself, to stand where an edit puts it. Filling in its own name renames it."""
        key = name, *sorted(fillings.items())
        if key not in self._made:
            self._made[key] = self._code([self._definition(name)], fillings, name)
        return self._made[key]

    def body(self, name: str, /, **fillings: str | bool) -> str:
        """The statements of a function or the members of a class, without the docstring."""
        definition = self._definition(name)
        assert isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        statements = definition.body[1:] if ast.get_docstring(definition) else definition.body
        return self._code(statements, fillings, name)

    def module(self, names: Iterable[str], /, *more: Template, **fillings: str | bool) -> str:
        """The text of one module with these definitions and those that they use, from this and further templates."""
        linkers = [_Linker(part.path) for part in (self, *more)]
        wanted = set(names)
        definitions: list[str] = []
        for linker in reversed(linkers):  # Each takes names only from those before it.
            definitions[:0] = linker.linked(wanted, fillings)
        imports = {line for linker in linkers for line in linker.imports}
        for_checkers = {line for linker in linkers for line in linker.imports_for_checkers} - imports
        lines = ["from __future__ import annotations", "", *sorted(imports)]
        if for_checkers:
            lines += ["from typing import TYPE_CHECKING", "", "if TYPE_CHECKING:"]
            lines += [f"    {line}" for line in sorted(for_checkers)]
        return "\n".join([*lines, "".join(definitions)])

    @cached_property
    def _module(self) -> Module:
        return Module(SourceFile(self.path, self.path.read_text(encoding="utf-8")), self.path.parent)

    def _definition(self, name: str) -> ast.stmt:
        tree = self._module.tree
        binding = bindings(name, tree)[0]
        return next(statement for statement in tree.body if is_within(binding, statement))

    def _code(self, statements: list[ast.stmt], fillings: Fillings, own_name: str) -> str:
        """The statements' whole lines, filled in and without indentation."""
        file = self._module.file
        first = next(iter(getattr(statements[0], "decorator_list", ())), statements[0])
        cursor = file.line_start(self._module.span(first).start)
        while file.line_at(cursor - 1).lstrip().startswith("#"):
            cursor = file.line_start(cursor - 1)
        end = file.line_end(self._module.span(statements[-1]).end)
        code = self._filled(Span(file, cursor, end), statements, fillings, own_name)
        return textwrap.dedent(code).strip("\n")

    def _filled(self, place: Span, nodes: Iterable[ast.AST], fillings: Fillings, own_name: str) -> str:
        substitutions = [each for node in nodes for each in self._substitutions(node, fillings, own_name)]
        file, cursor, last = place
        pieces = []
        for start, end, code in sorted(substitutions):
            if end > cursor:  # Or else it stands on a line that is left out.
                pieces += [file.text[cursor:start], code]
                cursor = end
        return "".join([*pieces, file.text[cursor:last]])

    def _substitutions(self, node: ast.AST, fillings: Fillings, own_name: str) -> list[Substitution]:
        if isinstance(node, ast.If) and _decision(node.test, fillings) is not None:
            return [self._chosen_branch(node, fillings, own_name)]
        if fillings.get(f"{own_name}.{_parameter_named(node)}") is False:
            return [self._without_parameter(node, fillings, own_name)]
        if isinstance(node, ast.Name):
            _, start, end = self._module.span(node)
            return [(start, end, self._reference(node, fillings, own_name))]
        found = []
        if bound_name(node) == own_name and own_name in fillings and parent(node) is self._module.tree:
            file, start, _ = self._module.span(node)
            start = file.text.index(f" {own_name}", start) + 1
            found.append((start, start + len(own_name), str(fillings[own_name])))
        for child in ast.iter_child_nodes(node):
            found += self._substitutions(child, fillings, own_name)
        return found

    def _without_parameter(self, node: ast.AST, fillings: Fillings, own_name: str) -> Substitution:
        file, start, end = self._module.span(node)
        if isinstance(node, ast.arg):
            return file.line_start(start), file.next_line(start), ""
        if isinstance(node, ast.keyword):
            return file.text.rindex(",", 0, start), end, ""
        (parameter,) = bindings(last_name(node), node)
        assert isinstance(parameter, ast.arg)
        default = default_of(function_with(parameter), parameter)
        assert default
        return start, end, self._filled(self._module.span(default), [default], fillings, own_name)

    def _chosen_branch(self, choice: ast.If, fillings: Fillings, own_name: str) -> Substitution:
        file, start, end = self._module.span(choice)
        branch = choice.body if _decision(choice.test, fillings) else choice.orelse
        if not branch:
            return file.line_start(start) - 1, file.line_end(end), ""
        code = self._code(branch, fillings, own_name)
        return file.line_start(start), file.line_end(end), textwrap.indent(code, file.indent_at(start))

    def _reference(self, name: ast.Name, fillings: Fillings, own_name: str) -> str:
        found = bindings(name.id, name)
        if not found or found != bindings(name.id, self._module.tree):
            return name.id
        if name.id in fillings:
            return str(fillings[name.id])
        if name.id == own_name:
            return name.id
        if not isinstance(found[0], ast.alias):
            return self.helper(name.id, **fillings)
        statement = parent(found[0])
        if not isinstance(statement, ast.ImportFrom):
            return imported(found[0].name)
        if statement.level:
            return Template(self.path.with_stem(statement.module or "")).helper(found[0].name)
        return imported(statement.module or "", found[0].name)


class _Linker(Template):
    """For code that stays in one module: it keeps its names, and notes what they refer to."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.used: set[str] = set()
        self.imports: set[str] = set()
        self.imports_for_checkers: set[str] = set()

    def linked(self, wanted: set[str], fillings: Fillings) -> list[str]:
        """Its part of what is wanted, in its own order. What that uses becomes wanted too."""
        sources: dict[ast.stmt, str] = {}
        pending = sorted(wanted)
        for name in pending:
            found = bindings(name, self._module.tree)
            if found and not isinstance(found[0], ast.alias):
                sources[self._definition(name)] = self.source(name, **fillings)
                pending += self.used.difference(pending)
        wanted.update(pending)
        pieces = []
        gap = "\n\n"
        for definition in sorted(sources, key=starts_at):
            is_variable = isinstance(definition, ast.Assign | ast.AnnAssign)
            pieces.append("\n" + (gap if is_variable else "\n\n") + sources[definition])
            gap = "" if is_variable else "\n\n"
        return pieces

    def _reference(self, name: ast.Name, fillings: Fillings, own_name: str) -> str:
        found = bindings(name.id, name)
        if not found or found != bindings(name.id, self._module.tree) or name.id in fillings:
            return super()._reference(name, fillings, own_name)
        statement = parent(found[0])
        if isinstance(statement, ast.ImportFrom) and not statement.level:
            is_for_checkers = in_annotation(name) and statement.module != "typing"
            imports = self.imports_for_checkers if is_for_checkers else self.imports
            imports.add(f"from {statement.module} import {name.id}")
        elif isinstance(statement, ast.Import):
            self.imports.add(f"import {name.id}")
        else:
            self.used.add(name.id)
        return name.id


def _parameter_named(node: ast.AST) -> str:
    """The name of a parameter, of a variable, or of a keyword that passes on the variable of the same name."""
    if isinstance(node, ast.keyword):
        return last_name(node.value) if last_name(node.value) == node.arg else ""
    return bound_name(node) if isinstance(node, ast.arg | ast.Name) else ""


def _decision(test: ast.expr, fillings: Fillings) -> bool | None:
    """None if the test is for run time."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        inner = _decision(test.operand, fillings)
        return None if inner is None else not inner
    filling = fillings.get(last_name(test)) if isinstance(test, ast.Name) else None
    return filling if isinstance(filling, bool) else None
