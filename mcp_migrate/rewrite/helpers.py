"""Where helpers are written: in the one file that needs them, or in one module that several files share."""

from __future__ import annotations

import ast
import os
import re
from pathlib import Path

from mcp_migrate.edits import ExtendHelper, InsertAfter, InsertBefore, NodeEdit, RemoveItem, Rename, code_of
from mcp_migrate.edits.code import Helper, indented, markers
from mcp_migrate.model.imports import stem_of
from mcp_migrate.model.module import Module, last_name, module_of, parent
from mcp_migrate.model.nodes import block_of, starts_at, statement_of
from mcp_migrate.model.scopes import variables
from mcp_migrate.rewrite.imports import SHARED_MODULE, Statement, anchor_for, as_written, import_run
from mcp_migrate.text.source import SourceFile
from mcp_migrate.workspace.program import Program

SHARED_DOCSTRING = '"""What this project needs on top of version 2 of the MCP SDK."""'


class HelperPlan:
    def __init__(self, program: Program, edits: list[NodeEdit]) -> None:
        self.program = program
        self.created: dict[Module, Module] = {}
        """New modules, each with the module whose style it follows."""
        self._members: dict[Helper, list[str]] = {}
        self._uses: dict[Module, dict[Helper, list[ast.AST]]] = {}
        self.renamed: set[ast.AST] = {
            each.node for each in edits if isinstance(each, Rename) and isinstance(each.node, ast.Constant)
        }
        self._removed = {each.node for each in edits if isinstance(each, RemoveItem)}
        for edit in edits:
            if isinstance(edit, ExtendHelper):
                members = self._members.setdefault(Helper.decode(markers(edit.helper, "h")[0]), [])
                members += [edit.code] * (edit.code not in members)
            else:
                for payload in markers(code_of(edit), "h"):
                    self._uses.setdefault(module_of(edit.node), {}).setdefault(Helper.decode(payload), []).append(
                        edit.node
                    )
        self._homes: dict[tuple[Module, Helper], Module] = {}
        self._contents: dict[Module, dict[Helper, str]] = {}
        for group in self._groups():
            self._place(group)

    def locate(self, user: Module, helper: Helper) -> tuple[Module, str]:
        home = self._homes[user, helper]
        return home, self._contents[home][helper]

    def _groups(self) -> list[list[Module]]:
        """The users that can share a module: source first, so that tests find its helpers in place."""
        groups: dict[tuple[bool, Path, Path], list[Module]] = {}
        for user in sorted(self._uses, key=lambda each: each.path):
            package = self.program.imports.top_package(user)
            alone = (
                _is_script(user) and not self._project_imports(user) and not any(h.shared for h in self._needs(user))
            )
            groups.setdefault(
                (user.is_test, user.root, user.path if alone and package else package or user.root), []
            ).append(user)
        return [groups[key] for key in sorted(groups)]

    def _source(self, helper: Helper) -> str:
        members = sorted(self._members.get(helper, ()), key=lambda code: "def __init__" not in code)
        return "\n\n".join([helper.source, *map(indented, members)])

    def _required(self, helper: Helper) -> list[Helper]:
        return [Helper.decode(payload) for payload in markers(self._source(helper), "h")]

    def _needs(self, user: Module) -> list[Helper]:
        needed = list(self._uses[user])
        for helper in needed:
            needed += [each for each in self._required(helper) if each not in needed]
        return needed

    def _place(self, group: list[Module]) -> None:
        for user in group:
            for helper in self._uses[user]:
                if home := self._reachable_home(user, helper):
                    self._homes[user, helper] = home
        homeless = [user for user in group if any((user, each) not in self._homes for each in self._uses[user])]
        common = self._common_home(homeless) if homeless else None
        for user in homeless:
            for helper in self._uses[user]:
                if (user, helper) not in self._homes:
                    self._settle(user, helper, common or user)

    def _reachable_home(self, user: Module, helper: Helper) -> Module | None:
        for home, helpers in self._contents.items():
            cheap = user.is_test and not home.is_test and (home in self.created or self._imports(user, home))
            # pytest need not put a folder of loose test files on the path.
            importable = not home.is_test or self.program.imports.top_package(home) or self._imports(user, home)
            if helper in helpers and ((helper.shared and importable) or cheap or home is user):
                return home
        return None

    def _settle(self, user: Module, helper: Helper, home: Module) -> None:
        home = self._homes[user, helper] = (helper.shared and self._reachable_home(user, helper)) or home
        contents = self._contents.setdefault(home, {})
        if helper not in contents:
            for required in self._required(helper):
                self._settle(home, required, home)
            name = helper.name
            while name in contents.values() or self._is_taken(home, name):
                name += "_"
            contents[helper] = name

    def _is_taken(self, home: Module, name: str) -> bool:
        """A helper may take over the name of an import that it replaces."""
        bound = [binding for found in variables(home, name).values() for binding in found]
        return not self._removed.issuperset(bound) if bound else name in home.names

    def _common_home(self, users: list[Module]) -> Module | None:
        """None if each user gets its own copy, because no module could be imported by all of them."""
        if len(users) == 1 and len(self._anchors(users[0])) == 1:
            return users[0]
        folder = Path(os.path.commonpath([user.path.parent for user in users]))
        # pytest imports a file outside any package on its own, whatever the folders above it are.
        is_loose_test = any(each.is_test and not self.program.imports.top_package(each) for each in users)
        if is_loose_test or not self.program.imports.is_package(str(folder)):
            hosts = (host for host in users if all(user is host or self._imports(user, host) for user in users))
            if host := next((each for each in hosts if len(self._anchors(each)) == 1), None):
                return host
            shipped = any(project.is_built and project.root == users[0].root for project in self.program.projects)
            if (
                shipped
                or users[0].is_test
                or any(user.path.parent != folder and not self._project_imports(user) for user in users)
            ):
                return None
        path = folder / f"{SHARED_MODULE}.py"
        while path.exists():
            path = path.with_stem(f"{path.stem}_")
        created = Module(SourceFile(path, SHARED_DOCSTRING + users[0].file.newline), users[0].root)
        self.created[created] = users[0]
        return created

    def _anchors(self, user: Module) -> set[ast.AST | None]:
        """The blocks in which the user imports the library for its helpers' sake."""
        places = (node for nodes in self._uses.get(user, {}).values() for node in nodes)
        anchors = (anchor_for(user, self.program.library.package, node) for node in places)
        return {parent(anchor) if anchor else user.tree for anchor in anchors}

    def _project_imports(self, user: Module) -> list[tuple[str, str]]:
        """What the user imports from the project, as written and as a stem."""
        found = []
        for written in map(as_written, user.nodes(ast.alias)):
            for dotted in (
                written.module,
                written.dotted if written.module.strip(".") else written.module + written.name,
            ):
                name = dotted.lstrip(".")
                if stem := self.program.imports.resolve(user, name, len(dotted) - len(name)):
                    found.append((dotted, stem))
        return found

    def _imports(self, user: Module, target: Module) -> bool:
        return any(stem == stem_of(target.path) for _, stem in self._project_imports(user))

    def module_name(self, user: Module, target: Path) -> str:
        """How `user` spells an import of `target`: the way it spells its other imports."""
        stem, here, imports = Path(stem_of(target)), user.path.parent, self.program.imports
        written = self._project_imports(user)
        for dotted, found in sorted(written, key=lambda each: each[1] != str(stem)):
            if found == str(stem):
                return dotted
            base = Path(found).parents[dotted.count(".")] if not dotted.startswith(".") else None
            if (
                base
                and stem.is_relative_to(base)
                and (stem.parent == base or stem.relative_to(base).parts[0] == dotted.split(".")[0])
            ):
                return ".".join(stem.relative_to(base).parts)
        common = Path(os.path.commonpath([here, stem.parent]))
        if any(dotted.startswith(".") for dotted, _ in written) or (
            imports.is_package(str(common)) and not _is_script(user) and (imports.top_package(user) or not user.is_test)
        ):
            return "." * (len(here.relative_to(common).parts) + 1) + ".".join(stem.relative_to(common).parts)
        package = imports.top_package(Module(SourceFile(target, ""), user.root))
        return ".".join(stem.relative_to(package.parent if package else stem.parent).parts)

    def edits(self) -> list[NodeEdit]:
        return [self._definitions(home, helpers) for home, helpers in self._contents.items()]

    def _definitions(self, home: Module, helpers: dict[Helper, str]) -> NodeEdit:
        sources = [
            re.sub(rf"(?<![\w.\0\"]){helper.name}\b", name, self._source(helper)) for helper, name in helpers.items()
        ]
        places = sorted((node for nodes in self._uses.get(home, {}).values() for node in nodes), key=starts_at)
        anchor = (
            anchor_for(home, self.program.library.package, places[0])
            if places and len(self._anchors(home)) == 1
            else None
        )
        if not anchor:
            imports = (each for each in home.tree.body if isinstance(each, Statement))
            anchor = next((each for each in imports if not places or starts_at(each) < starts_at(places[0])), None)
        if not anchor and home not in self.created:
            return InsertBefore(
                home.tree.body[int(ast.get_docstring(home.tree) is not None)], "\n\n\n".join([*sources, ""])[:-1]
            )
        last = import_run(anchor)[-1] if anchor else home.tree.body[0]
        block = block_of(last)
        for following in block[block.index(last) + 1 :]:
            if not (isinstance(following, ast.If) and last_name(following.test) == "TYPE_CHECKING"):
                break
            last = following
        gap = "\n\n\n" if isinstance(parent(statement_of(last)), ast.Module) else "\n\n"
        above = gap[1:] if re.match(r"@|(async )?def |class ", sources[0]) else "\n"
        return InsertAfter(last, above + gap.join(sources) + gap[1:])


def _is_script(module: Module) -> bool:
    return "__main__" in module.strings and module.path.name != "__main__.py"
