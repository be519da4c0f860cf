"""Finding nodes across modules by their spelling. Files are parsed only when a search needs them."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from itertools import filterfalse
from operator import attrgetter
from typing import Any

from mcp_migrate.model.connections import connected
from mcp_migrate.model.containers import is_filled
from mcp_migrate.model.imports import ImportResolver
from mcp_migrate.model.module import Module, NodeT, last_name, module_of, parent
from mcp_migrate.model.nodes import FUNCTIONS, assigned_targets, call_taking, is_load
from mcp_migrate.model.scopes import uses, variables
from mcp_migrate.text.search import Sign, TextSearch

COMMON_WORD = 40
"""In more files than this."""
PLACE = attrgetter("owner.sort_key", "lineno", "col_offset")


class Index:
    def __init__(self, modules: list[Module], imports: ImportResolver, package: str) -> None:
        self.modules, self.imports, self._package = modules, imports, package
        self._results: dict[Hashable, list[Any]] = {}

    @cached_property
    def _by_word(self) -> dict[bytes, list[Module]]:
        index = defaultdict(list)
        for module in self.modules:
            for word in module.words:
                index[word].append(module)
        return index

    def mentioning(self, word: str) -> list[Module]:
        return self._by_word.get(word.encode(), [])

    def searched_for(self, word: str) -> list[Module]:
        """A word that is everywhere is looked for only in the modules that imports tie to the library."""
        modules = self.mentioning(word)
        return modules if len(modules) <= COMMON_WORD else [each for each in modules if each in self._connected]

    @cached_property
    def _connected(self) -> set[Module]:
        return connected(self.modules, self.imports, self._package)

    def nodes(self, word: str, *kinds: type[NodeT]) -> list[NodeT]:
        """The nodes of these types in the files that contain the word."""
        return self.in_order(node for module in self.mentioning(word) for node in module.nodes(*kinds))

    def attributes(self, name: str, sign: Sign = TextSearch.has_attribute) -> list[ast.Attribute]:
        modules = (each for each in self.searched_for(name) if each.shows(sign, name))
        return [node for module in modules for node in module.attributes.get(name, ())]

    def stores(self, name: str) -> list[ast.Attribute]:
        """The assignments to an attribute of that name."""
        return self._kept(
            (name, "stores"), lambda: list(filterfalse(is_load, self.attributes(name, TextSearch.stores_attribute)))
        )

    def filled(self, name: str) -> list[ast.Attribute]:
        """The attributes of that name whose container is added to on the spot."""
        return self._kept((name, "filled"), lambda: list(filter(is_filled, self.attributes(name))))

    def _kept(self, key: Hashable, search: Callable[[], list[NodeT]]) -> list[NodeT]:
        if key not in self._results:
            self._results[key] = search()
        return self._results[key]

    def keywords(self, name: str, *beside: str) -> list[ast.keyword]:
        """The keyword arguments of that name, in the files that also have the other words."""
        modules = set(self.mentioning(name)).intersection(*map(self.mentioning, beside))
        found = (
            each
            for module in modules
            if module.shows(TextSearch.has_keyword, name)
            for each in module.nodes(ast.keyword)
        )
        return self.in_order(each for each in found if each.arg == name)

    def strings(self, word: str) -> list[ast.Constant]:
        """The string literals that are exactly this word."""
        modules = (each for each in self.searched_for(word) if each.shows(TextSearch.has_string, word))
        return [node for module in modules for node in module.strings.get(word, ())]

    def in_order(self, nodes: Iterable[NodeT]) -> list[NodeT]:
        return sorted(set(nodes), key=PLACE)

    def mentions(self, name: str, sign: Sign | None = None, home: Module | None = None) -> list[ast.expr]:
        """The expressions that may mean something called `name`, under that name or an alias of it.

        Under the name itself, only `home` and the modules that show the sign are searched.
        """
        return self._kept((name, sign, home), lambda: self._find_mentions(name, sign, home))

    def _find_mentions(self, name: str, sign: Sign | None, home: Module | None) -> list[ast.expr]:
        found: dict[ast.expr, None] = {}
        names = [name]
        for spelling in names:
            for module in self.searched_for(spelling):
                if sign and spelling == name and module is not home and not module.shows(sign, name):
                    continue
                aliases = [each.asname for each in module.nodes(ast.alias) if each.name == spelling]
                for read in (reads := _reads(module, spelling)):
                    for target in () if read in found else assigned_targets(unwrapped(read)):
                        if isinstance(target, ast.Name) and _is_local(target):
                            reads += uses(target.id, target)
                        else:
                            aliases.append(last_name(target))
                    found[read] = None
                names += [each for each in dict.fromkeys(aliases) if each and each not in names]
        return list(found)


def _reads(module: Module, name: str) -> list[ast.expr]:
    written: list[ast.expr] = [*module.names.get(name, ()), *module.attributes.get(name, ())]
    takers = map(call_taking, module.strings.get(name, ())) if b"getattr" in module.words else ()
    return [*filter(is_load, written), *(each for each in takers if each and last_name(each.func) == "getattr")]


def _is_local(variable: ast.Name) -> bool:
    owners = variables(module_of(variable), variable.id)
    return any(variable in found and isinstance(scope, FUNCTIONS) for scope, found in owners.items())


def unwrapped(node: ast.expr, only_generic: bool = False) -> ast.AST:
    """Step out of `node[T]`, and out of `partial(node)` or `a if c else node`, which still stand for it."""
    holder = parent(node)
    if isinstance(holder, ast.Subscript) and holder.value is node:
        return holder
    chosen = isinstance(holder, ast.IfExp | ast.BoolOp)
    partial = isinstance(holder, ast.Call) and last_name(holder.func) == "partial" and holder.func is not node
    return holder if holder and not only_generic and (chosen or partial) else node
