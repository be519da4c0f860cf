"""setup.py and noxfile.py, read and never run."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from mcp_migrate.edits import AddItem, Edit, Replace
from mcp_migrate.model.linking import nodes_in
from mcp_migrate.model.module import Module, last_name, parent
from mcp_migrate.model.nodes import function_of, string_of
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import Span
from mcp_migrate.workspace.manifests.base import Include, Manifest, Place, Role
from mcp_migrate.workspace.manifests.pep508 import Requirement, name_in
from mcp_migrate.workspace.manifests.requirements import read_lines

ROLES = {"install_requires": Role.REQUIRED, "extras_require": Role.OPTIONAL, "tests_require": Role.DEVELOPMENT}
OPENING = regex(r"""[a-zA-Z]*("{3}|'{3}|"|')""")


class PythonString(Requirement):
    """One that has a string literal to itself."""

    def __init__(self, place: Place, module: Module, node: ast.Constant) -> None:
        super().__init__(place, str(node.value), partial(_inside, module, node))
        self._node = node
        opening = OPENING.match(module.span(node).text)
        self._quote = opening[1][0] if opening else '"'

    def _respelt(self, start: int, end: int, text: str) -> list[Edit]:
        return [Replace(self._node, self._literal(self.written[:start] + text + self.written[end:]))]

    def with_neighbour(self, name: str, specifier: str) -> list[Edit]:
        holder = parent(self._node)
        if not isinstance(holder, ast.List | ast.Tuple | ast.Set | ast.Call):
            return []
        marker = "".join(self.written.partition(";")[1:])
        return [AddItem(holder, self._literal(name + specifier + marker), before=self._node)]

    def _literal(self, value: str) -> str:
        if self._quote in value or "\\" in value or not value.isprintable():
            return repr(value)
        return self._quote + value + self._quote


def read_setup(module: Module) -> Manifest:
    manifest, seen = Manifest(module.file), set[ast.AST]()
    manifest.builds = True
    for keyword, role in ROLES.items():
        for value in _given(module, keyword):
            for string in _strings(module, value, seen):
                group = parent(string) if role is Role.OPTIONAL else None
                _read_string(Place(manifest, role, group), module, string)
    for value in _given(module, "python_requires"):
        if isinstance(value, ast.Constant):
            place = Place(manifest, Role.CONSTRAINT)
            manifest.pythons = [Requirement(place, f"python{value.value!s}", partial(_inside, module, value))]
    if module.failure:
        raise module.failure
    return manifest


def read_noxfile(module: Module) -> Manifest:
    manifest, seen = Manifest(module.file), set[ast.AST]()
    manifest.runs_commands = True
    for call in module.nodes(ast.Call):
        if not _installs(call):
            continue
        words = [string_of(argument) or "" for argument in call.args]
        # Resolved together with the project's own requirement, a word here can only narrow it.
        with_project = any(word.startswith((".", "-e", "-r")) for word in words)
        if with_project:
            manifest.include_project(module.path.parent)
        place = Place(manifest, Role.CONSTRAINT if with_project else Role.DEVELOPMENT, function_of(call))
        for argument in call.args:
            for string in _strings(module, argument, seen):
                _read_string(place, module, string)
    return manifest


def _installs(call: ast.Call) -> bool:
    method = last_name(call.func)
    if method in ("run", "run_install", "run_always"):
        return {"pip", "install"} <= {string_of(argument) for argument in call.args}
    return method == "install"


def _read_string(place: Place, module: Module, string: ast.Constant | ast.JoinedStr) -> None:
    manifest, inside = place.manifest, _inside(module, string)
    if isinstance(string, ast.JoinedStr):
        if name_in(inside.text):
            formatted = Requirement(place, inside.text, partial(_inside, module, string))
            formatted.is_editable = False
            manifest.declarations.append(formatted)
        return
    text = str(string.value)
    if text.endswith((".txt", ".in")):
        manifest.includes.append(Include(module.path.parent / text))
    elif "\n" in inside.text and "\n" in text:
        read_lines(place, inside)
    elif name_in(text):
        manifest.declarations.append(PythonString(place, module, string))


def _given(module: Module, keyword: str) -> Iterator[ast.expr]:
    """As an argument, or as an item of the dict that is unpacked into the call."""
    yield from (each.value for each in module.nodes(ast.keyword) if each.arg == keyword)
    for key in module.strings.get(keyword, ()):
        holder = parent(key)
        if isinstance(holder, ast.Dict) and key in holder.keys:
            yield holder.values[holder.keys.index(key)]
        elif isinstance(holder, ast.Subscript) and isinstance(statement := parent(holder), ast.Assign):
            yield statement.value


def _strings(module: Module, node: ast.AST | None, seen: set[ast.AST]) -> Iterator[ast.Constant | ast.JoinedStr]:
    """The strings that can end up in this value, and the names of the files that it is read from."""
    if node is None or node in seen:
        return
    seen.add(node)
    if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        yield node
    elif isinstance(node, ast.Call) and last_name(node.func) not in ("list", "dict", "sorted", "split", "splitlines"):
        files = nodes_in(node, ast.Constant)
        yield from (each for each in files if (string_of(each) or "").endswith((".txt", ".in")))
    else:
        for part in _parts(module, node):
            yield from _strings(module, part, seen)


def _parts(module: Module, node: ast.AST) -> list[ast.AST | None]:
    if isinstance(node, ast.Name):
        return [value for use in module.names.get(node.id, ()) for value in _stored(use)]
    if isinstance(node, ast.Dict):
        return [*node.values]
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    if isinstance(node, ast.Call):
        return [node.func] if isinstance(node.func, ast.Attribute) else [*node.args, *node.keywords]
    if isinstance(node, ast.Subscript | ast.Attribute):
        return [node.value]
    if isinstance(node, ast.List | ast.Tuple | ast.Set | ast.BinOp | ast.Starred | ast.keyword):
        return [*ast.iter_child_nodes(node)]
    return []


def _stored(use: ast.AST) -> list[ast.expr | None]:
    """What this mention of a variable puts into it."""
    holder = parent(use)
    if isinstance(holder, ast.Subscript):
        return _stored(holder)
    if isinstance(holder, ast.Assign | ast.AugAssign | ast.AnnAssign) and holder.value is not use:
        return [holder.value]
    call = parent(holder) if last_name(holder) in ("append", "extend", "update") else None
    return [*call.args] if isinstance(call, ast.Call) else []


def _inside(module: Module, string: ast.expr) -> Span:
    written = module.span(string)
    opening = OPENING.match(written.text)
    return Span(written.file, written.start + opening.end(), written.end - len(opening[1])) if opening else written
