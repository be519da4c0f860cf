"""Finding nodes across modules by their spelling. Files are parsed only when a search needs them."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import filterfalse
from typing import Any

from mcp_migrate.model.budget import Budget, Cut
from mcp_migrate.model.closure import closure
from mcp_migrate.model.connections import ImportGraph, can_get, near_library
from mcp_migrate.model.fillings import is_filled
from mcp_migrate.model.imports import ImportResolver
from mcp_migrate.model.library import Library
from mcp_migrate.model.linking import NodeT
from mcp_migrate.model.module import PLACE, Module, bound_name, last_name, module_of, parent
from mcp_migrate.model.nodes import FUNCTIONS, assigned_targets, call_taking, is_load
from mcp_migrate.model.scopes import uses, variables
from mcp_migrate.text.search import Sign, TextSearch

Test = Callable[[ast.expr], bool]
Spelling = tuple[str, Module]
"""A name, as one module has it."""


class Index:
    def __init__(self, modules: list[Module], imports: ImportResolver, library: Library) -> None:
        self.modules, self.imports, self.library = modules, imports, library
        self.budget = Budget()
        self._results: dict[Hashable, list[Any]] = {}

    @cached_property
    def _by_word(self) -> dict[bytes, list[Module]]:
        index = defaultdict(list)
        for module in self.modules:
            for word in module.search.words():
                index[word].append(module)
        return index

    def mentioning(self, word: str) -> list[Module]:
        return self._by_word.get(word.encode(), [])

    def searched_for(self, word: str, sign: Sign | None = None, home: Module | None = None) -> list[Module]:
        """The modules that have the word and show the sign, as far as the budget goes.

        `home` is always searched, and so is every module for a name that gives the library away.
        """
        is_free = self.library.is_distinctive(word)
        found = []
        for module in self.mentioning(word):
            if module is not home:
                if sign and not module.shows(sign, word):
                    continue
                if not is_free and not self.may_search(module, word):
                    continue
            found.append(module)
        return found

    def may_search(self, module: Module, word: str) -> bool:
        """If the budget says no, that is recorded."""
        if not self.is_rationed(module) or self.budget.opens(module):
            return True
        self.budget.cut(module, word)
        return False

    def is_rationed(self, module: Module) -> bool:
        """Whether work on it comes out of the budget."""
        return not self.is_small and not self.is_near(module)

    @cached_property
    def is_small(self) -> bool:
        """Whether the budget covers all of it."""
        if _length(self.modules) < Budget.far_characters:
            return True
        return _length(filterfalse(self.is_near, self.modules)) < Budget.far_characters

    def is_near(self, module: Module) -> bool:
        """Whether it leads to the library by its imports, or is imported by a module that does."""
        return module in self._near

    @cached_property
    def _near(self) -> set[Module]:
        return near_library(self.import_graph, self.library.package)

    @cached_property
    def import_graph(self) -> ImportGraph:
        return ImportGraph(self.modules, self.imports)

    @property
    def cuts(self) -> list[Cut]:
        """Where the searches so far were cut short."""
        return list(self.budget.cuts)

    def nodes(self, word: str, *kinds: type[NodeT]) -> list[NodeT]:
        """The nodes of these types in the files that contain the word."""
        return self.in_order(node for module in self.mentioning(word) for node in module.nodes(*kinds))

    def attributes(self, name: str, sign: Sign = TextSearch.has_attribute) -> list[ast.Attribute]:
        return [node for module in self.searched_for(name, sign) for node in module.attributes.get(name, ())]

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
        return self._kept((name, beside), lambda: self._find_keywords(name, beside))

    def _find_keywords(self, name: str, beside: tuple[str, ...]) -> list[ast.keyword]:
        modules = set(self.mentioning(name)).intersection(*map(self.mentioning, beside))
        showing = [module for module in modules if module.shows(TextSearch.has_keyword, name)]
        return self.in_order(given for module in showing for given in module.keywords.get(name, ()))

    def strings(self, word: str) -> list[ast.Constant]:
        """The string literals that are exactly this word."""
        return self._kept((word, "strings"), lambda: self._find_strings(word))

    def _find_strings(self, word: str) -> list[ast.Constant]:
        modules = self.searched_for(word, TextSearch.has_string)
        return [node for module in modules for node in module.strings.get(word, ())]

    def in_order(self, nodes: Iterable[NodeT]) -> list[NodeT]:
        return sorted(set(nodes), key=PLACE)

    def mentions(
        self, name: str, sign: Sign | None = None, home: Module | str | None = None, means: Test | None = None
    ) -> list[ast.expr]:
        """The expressions that may mean something called `name`, under that name or an alias of it.

        `home` is the module or outside package that defines it. Under the name itself, only that module and those
        that show the sign are searched. An expression that fails `means` is left out, and gives no alias.
        """
        if not self.mentioning(name):
            return []
        found: dict[ast.expr, None] = {}
        pending = list(self._reads(name, sign, home))
        aliases: set[tuple[str, Module]] = set()
        for read in filter(means, pending):
            if read in found:
                continue
            found[read] = None
            for target in assigned_targets(unwrapped(read)):
                alias, module = last_name(target), module_of(target)
                if isinstance(target, ast.Name) and _is_local(target):
                    pending += uses(alias, target)
                elif alias not in ("", name) and (alias, module) not in aliases:
                    aliases.add((alias, module))
                    pending += self._reads(alias, TextSearch.takes_from_elsewhere, module)
        return list(found)

    def _reads(self, name: str, sign: Sign | None, home: Module | str | None) -> list[ast.expr]:
        """Under that name, or under one that an import gives it."""
        key = name, sign, home
        if key not in self._results:
            places = closure(self._searched_from(name, sign, home), self._renamed)
            self._results[key] = [read for place in places for read in self._reads_at(place)]
        return self._results[key]

    def _searched_from(self, name: str, sign: Sign | None, home: Module | str | None) -> list[Spelling]:
        modules = self.searched_for(name, sign, home if isinstance(home, Module) else None)
        if sign and isinstance(home, str):
            modules = [module for module in modules if can_get(module, name, home, self.imports)]
        return [(name, module) for module in modules]

    def _renamed(self, place: Spelling) -> Iterator[Spelling]:
        name, module = place
        for alias in module.renamed_imports.get(name, ()):
            yield from self._searched_from(bound_name(alias), TextSearch.takes_from_elsewhere, module)

    def _reads_at(self, place: Spelling) -> list[ast.expr]:
        if place not in self._results:
            self._results[place] = _reads_in(*place)
        return self._results[place]


def _length(modules: Iterable[Module]) -> int:
    return sum(len(module.file.text) for module in modules)


def _reads_in(name: str, module: Module) -> list[ast.expr]:
    written: list[ast.Name | ast.Attribute] = [*module.names.get(name, ()), *module.attributes.get(name, ())]
    reads: list[ast.expr] = [node for node in written if type(node.ctx) is ast.Load]
    if module.search.has_getattr:
        for taker in map(call_taking, module.strings.get(name, ())):
            if taker and last_name(taker.func) == "getattr":
                reads.append(taker)
    return reads


def _is_local(variable: ast.Name) -> bool:
    owners = variables(module_of(variable), variable.id)
    return any(variable in found and isinstance(scope, FUNCTIONS) for scope, found in owners.items())


def unwrapped(node: ast.expr, only_generic: bool = False) -> ast.AST:
    """Step out of `node[T]`, and out of `partial(node)` or `a if c else node`, which still stand for it."""
    holder = parent(node)
    if type(holder) is ast.Subscript:
        return holder if holder.value is node else node
    if only_generic:
        return node
    if type(holder) is ast.Call:
        return holder if holder.func is not node and last_name(holder.func) == "partial" else node
    return holder if type(holder) is ast.IfExp or type(holder) is ast.BoolOp else node
