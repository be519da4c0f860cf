"""Where helpers are written: in the one file that needs them, or in one module that the project's files share."""

from __future__ import annotations

import ast
import os
import re
from collections import defaultdict
from pathlib import Path

from mcp_migrate.edits import InsertAfter, InsertBefore, NodeEdit, RemoveItem, Rename, code_of
from mcp_migrate.edits.code import Helper, markers
from mcp_migrate.model.closure import closure
from mcp_migrate.model.module import Module, module_of, parent
from mcp_migrate.model.nodes import function_of, starts_at, statement_of
from mcp_migrate.model.scopes import variables
from mcp_migrate.model.written_imports import imports, project_imports
from mcp_migrate.rewrite.import_statements import Statement, anchor_for, import_run, support_module
from mcp_migrate.rewrite.preamble import end_of_preamble
from mcp_migrate.rewrite.shared_state import imported_first, shares_state
from mcp_migrate.rewrite.spelling import is_script
from mcp_migrate.rewrite.written_helpers import modules_with
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import SourceFile
from mcp_migrate.workspace.program import Program

DEFINITION = regex(r"@|(async )?def |class ")
LINES_IN_PLACE = 45
PATCH_TARGETS = (ast.Constant, ast.Attribute)


class HelperPlan:
    def __init__(self, program: Program, edits: list[NodeEdit]) -> None:
        self.program = program
        self.created: dict[Module, Module] = {}
        """New modules, each with the module whose style it follows."""
        self.renamed: set[ast.AST] = {
            edit.node for edit in edits if isinstance(edit, Rename) and isinstance(edit.node, PATCH_TARGETS)
        }
        self._removed = {edit.node for edit in edits if isinstance(edit, RemoveItem)}
        self._uses: dict[Module, dict[Helper, list[ast.AST]]] = defaultdict(dict)
        self._homes: dict[tuple[Module, Helper], Module] = {}
        self._names: dict[tuple[Module, Helper], str] = {}
        """Of the helpers in each home, those that were there included."""
        self._to_write: dict[Module, list[Helper]] = defaultdict(list)
        for edit in edits:
            for helper in _helpers_in(code_of(edit)):
                self._uses[module_of(edit.node)].setdefault(helper, []).append(edit.node)
        for group in self._groups():
            self._place(group)

    def locate(self, user: Module, helper: Helper) -> tuple[Module, str]:
        home = self._homes[user, helper]
        return home, self._names[home, helper]

    def edits(self) -> list[NodeEdit]:
        return [self._definitions(home, helpers) for home, helpers in self._to_write.items()]

    def _groups(self) -> list[list[Module]]:
        """The users that can share a module: source first, so that tests find its helpers in place."""
        groups: dict[tuple[bool, Path, Path], list[Module]] = defaultdict(list)
        for user in sorted(self._uses, key=lambda module: module.path):
            package = self.program.imports.top_package(user)
            place = user.path if package and self._stands_alone(user) else package or user.root
            groups[user.is_test, user.root, place].append(user)
        ordered = [groups[key] for key in sorted(groups)]
        if not any(helper.shared for user in self._uses for helper in self._needed_by(user)):
            return ordered
        source = [self._imported_first(group) for group in ordered if not group[0].is_test]
        return imported_first(self.program, source) + ordered[len(source) :]

    def _imported_first(self, users: list[Module]) -> list[Module]:
        return [user for (user,) in imported_first(self.program, [[user] for user in users])]

    def _stands_alone(self, user: Module) -> bool:
        """A script that imports nothing of the project may be run where it cannot."""
        if not is_script(user) or project_imports(self.program, user):
            return False
        return not any(helper.shared for helper in self._needed_by(user))

    def _needed_by(self, user: Module) -> list[Helper]:
        return closure(self._uses[user], lambda helper: _helpers_in(helper.source))

    def _place(self, group: list[Module]) -> None:
        homeless: dict[Module, list[Helper]] = defaultdict(list)
        for user in group:
            for helper in self._uses[user]:
                if home := self._reachable_home(user, helper):
                    self._homes[user, helper] = home
                else:
                    homeless[user].append(helper)
        common = self._common_home(list(homeless)) if homeless else None
        for user, helpers in homeless.items():
            for helper in helpers:
                self._settle(user, helper, common or user)

    def _reachable_home(self, user: Module, helper: Helper) -> Module | None:
        """A module that has the helper, or will have it, and that the user can import at no cost."""
        for module in modules_with(self.program, helper):
            self._names[module, helper] = helper.name
        homes = [home for home, held in self._names if held == helper]
        return next((home for home in homes if self._can_take(user, helper, home)), None)

    def _can_take(self, user: Module, helper: Helper, home: Module) -> bool:
        if home is user or imports(self.program, user, home):
            return True
        package = self.program.imports.top_package(home)
        if home.is_test and not (package and user.is_test):
            return False  # pytest need not put a folder of loose test files on the path.
        if helper.shared and shares_state(self.program, user, home):
            return True
        is_neighbour = user.is_test or (package and package == self.program.imports.top_package(user))
        return self._is_support(home) and home.root == user.root and bool(is_neighbour)

    def _is_support(self, module: Module) -> bool:
        return module.path.stem.rstrip("_") == support_module(self.program)

    def _settle(self, user: Module, helper: Helper, home: Module) -> None:
        home = self._reachable_home(user, helper) or home
        self._homes[user, helper] = home
        if (home, helper) in self._names:
            return
        for required in _helpers_in(helper.source):
            self._settle(home, required, home)
        name = helper.name
        while self._is_taken(home, name):
            name += "_"
        self._names[home, helper] = name
        self._to_write[home].append(helper)

    def _is_taken(self, home: Module, name: str) -> bool:
        """A helper may take over the name of an import that it replaces."""
        if any(self._names[home, helper] == name for helper in self._to_write.get(home, ())):
            return True
        bound = [binding for found in variables(home, name).values() for binding in found]
        return not self._removed.issuperset(bound) if bound else name in home.names

    def _common_home(self, users: list[Module]) -> Module | None:
        """None if each user gets its own copy, because no module could be imported by all of them."""
        folder = Path(os.path.commonpath([user.path.parent for user in users]))
        # pytest imports a file outside any package on its own, whatever the folders above it are.
        has_loose_test = any(user.is_test and not self.program.imports.top_package(user) for user in users)
        in_package = self.program.imports.is_package(str(folder)) and not has_loose_test
        if len(users) == 1 and self._keeps_its_own(users[0], in_package):
            return users[0]
        if in_package:
            return self._support_in(folder, users[0])
        for host in filter(self._can_host, users):
            if all(user is host or imports(self.program, user, host) for user in users):
                return host
        if self.program.project_of(users[0].tree).is_built or users[0].is_test:
            return None
        if any(user.path.parent != folder and not project_imports(self.program, user) for user in users):
            return None
        return self._support_in(folder, users[0])

    def _keeps_its_own(self, user: Module, in_package: bool) -> bool:
        """In a package, helpers that would fill a page or stand inside a `try` or `if` go into a module of their own."""
        if self._stands_alone(user):
            return True
        if not self._can_host(user):
            return False
        if not in_package or user.is_test:
            return True
        lines = sum(helper.source.count("\n") + 1 for helper in self._needed_by(user))
        return user.tree in self._anchors(user) and lines <= LINES_IN_PLACE

    def _can_host(self, user: Module) -> bool:
        """Whether it imports the library in one place at module level, where the helpers can follow."""
        anchors = self._anchors(user)
        return len(anchors) == 1 and not any(anchor and function_of(anchor) for anchor in anchors.values())

    def _anchors(self, user: Module) -> dict[ast.AST | None, ast.stmt | None]:
        """The imports of the library that serve its uses of helpers, one for each block."""
        found: dict[ast.AST | None, ast.stmt | None] = {}
        for place in self._places(user):
            anchor = anchor_for(user, self.program.library.package, place)
            found.setdefault(parent(anchor) if anchor else user.tree, anchor)
        return found

    def _places(self, user: Module) -> list[ast.AST]:
        """Where it uses helpers, in the order of its text."""
        return sorted((node for nodes in self._uses.get(user, {}).values() for node in nodes), key=starts_at)

    def _support_in(self, folder: Path, model: Module) -> Module:
        package = self.program.library.package
        docstring = f'"""What this project needs on top of the `{package}` package."""'
        path = folder / f"{support_module(self.program)}.py"
        for module in [*self.created, *self.program.modules]:
            if module.path == path and module.tree.body:
                return module
        while path.exists():
            path = path.with_stem(f"{path.stem}_")
        created = Module(SourceFile(path, docstring + model.file.newline), model.root)
        self.created[created] = model
        return created

    def _definitions(self, home: Module, helpers: list[Helper]) -> NodeEdit:
        sources = [self._source_as(helper, self._names[home, helper]) for helper in helpers]
        last = self._last_before_helpers(home)
        if not last:
            return InsertBefore(home.tree.body[0], "\n\n\n".join(sources) + "\n\n")
        blank_lines = "\n\n" if isinstance(parent(last), ast.Module) else "\n"
        above = blank_lines if DEFINITION.match(sources[0]) or not isinstance(last, Statement | ast.Expr) else "\n"
        return InsertAfter(last, above + f"\n{blank_lines}".join(sources) + blank_lines)

    def _source_as(self, helper: Helper, name: str) -> str:
        return re.sub(rf"(?<![\w.\0\"]){helper.name}\b", name, helper.source)

    def _last_before_helpers(self, home: Module) -> ast.stmt | None:
        body = home.tree.body
        if self._is_support(home):
            return body[-1]
        anchors = list(self._anchors(home).values())
        anchor = anchors[0] if len(anchors) == 1 else None
        places = self._places(home)
        if not anchor:
            on_top = (each for each in body if isinstance(each, Statement))
            anchor = next((each for each in on_top if not places or starts_at(each) < starts_at(places[0])), None)
        if not anchor:
            return body[0] if ast.get_docstring(home.tree) is not None else None
        last = end_of_preamble(self.program, import_run(anchor)[-1], places)
        return self._after_earlier_helpers(home, last)

    def _after_earlier_helpers(self, home: Module, last: ast.stmt) -> ast.stmt:
        """New helpers may use those that were there."""
        earlier = [name for (module, _), name in self._names.items() if module is home]
        bound = [binding for name in earlier for binding in variables(home, name).get(home.tree, ())]
        definitions = [statement_of(binding) for binding in bound if not isinstance(binding, ast.alias)]
        return max([last, *definitions], key=starts_at)


def _helpers_in(code: str) -> list[Helper]:
    return [Helper.decode(payload) for payload in markers(code, "h")]
