"""Applying all the edits of one Python file."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mcp_migrate.edits import (
    AddItem,
    InsertAfter,
    InsertBefore,
    MoveImport,
    NodeEdit,
    Remove,
    RemoveItem,
    Rename,
    Replace,
)
from mcp_migrate.edits.code import ATOMS, MARKER, Helper
from mcp_migrate.model.module import Module, outermost_fstring, parent
from mcp_migrate.model.nodes import block_of
from mcp_migrate.rewrite import statements
from mcp_migrate.rewrite.helpers import HelperPlan
from mcp_migrate.rewrite.imports import Import, ImportPlan
from mcp_migrate.rewrite.lists import Layout, ListEditor
from mcp_migrate.rewrite.regions import container_of, region_of
from mcp_migrate.rewrite.splice import Clash, Patch, Rank, Splicer, fixed
from mcp_migrate.rewrite.style import NEW, Style
from mcp_migrate.text import syntax
from mcp_migrate.workspace.program import Program

HEADER_FIRST = -1000
TIGHT_PLACES = (
    ast.Attribute,
    ast.Await,
    ast.BinOp,
    ast.UnaryOp,
    ast.Compare,
    ast.BoolOp,
    ast.IfExp,
    ast.Starred,
    ast.comprehension,
)


class FileRewriter:
    def __init__(self, program: Program, module: Module, helpers: HelperPlan, style: Style) -> None:
        self.program, self.module, self.helpers, self.style = program, module, helpers, style
        self.file, self.splicer = module.file, Splicer(module.file)

    def apply(self, edits: list[NodeEdit], text_patches: list[Patch]) -> str:
        moves = [each for each in edits if isinstance(each, MoveImport)]
        moves += [
            MoveImport(each.node, "." * holder.level + (holder.module or ""), each.new)
            for each in edits
            if isinstance(each, Rename)
            and isinstance(each.node, ast.alias)
            and isinstance(holder := parent(each.node), ast.ImportFrom)
        ]
        dropped = [each.node for each in edits if isinstance(each, RemoveItem) and isinstance(each.node, ast.alias)]
        self.imports = ImportPlan(self.program, self.module, moves, dropped)
        body = [each for each in edits if not isinstance(each.node, ast.alias)]
        # The first rendering tells which imports are needed; the second adds their edits to what is already made.
        self.splicer.add([*text_patches, *self._patches(body, body)])
        draft = self.splicer.whole()
        opaque = [(each.start, each.end) for each in text_patches]  # They may hold the names that they replace.
        header = self.imports.edits([*self.splicer.kept, *opaque], self.helpers.renamed)
        header += statements.rescued_comments(self.module, [*body, *header], draft)
        self.splicer.add(list(self._patches(header, [*body, *header], is_header=True)))
        return self.style.wrap(self.splicer.whole())

    def _patches(self, edits: list[NodeEdit], everything: list[NodeEdit], is_header: bool = False) -> Iterator[Patch]:
        lists: dict[ast.AST, list[AddItem | RemoveItem]] = {}
        gone = {each.node for each in everything if isinstance(each, Remove)}
        filled = {
            parent(each.node)
            for each in everything
            if isinstance(each, InsertBefore | InsertAfter) and each.code[:1] != "#"
        }
        for edit in edits:
            if isinstance(edit, AddItem | RemoveItem):
                lists.setdefault(edit.node if isinstance(edit, AddItem) else container_of(edit.node), []).append(edit)
            elif isinstance(edit, Rename):
                yield self._rename(edit)
            elif isinstance(edit, Replace):
                _, start, end = self.module.span(edit.node)
                yield Patch(
                    start, end, partial(self._replacement, edit), Rank.OVERRIDE if edit.overrides else Rank.REPLACE
                )
            elif isinstance(edit, Remove):
                block = block_of(edit.node)
                emptied = block[-1:] == [edit.node] and gone.issuperset(block) and parent(edit.node) not in filled
                yield from statements.removal(self.module, edit.node, keep_block=emptied)
            elif isinstance(edit, InsertBefore | InsertAfter):
                patch = self._insertion(edit)
                yield patch._replace(rank=HEADER_FIRST) if is_header else patch
        multiline = [
            e.node
            for e in edits
            if isinstance(e, InsertBefore | InsertAfter) or (isinstance(e, Replace) and "\n" in e.code)
        ]
        yield from statements.separation(self.module, self.style, multiline)
        for container, changes in lists.items():
            yield self._list(container, changes)

    def _expand(self, code: str, at: ast.AST, indent: str) -> str:
        def resolve(marker: re.Match[str]) -> str:
            kind, payload = marker.groups()
            if kind == "s":
                start, end = map(int, payload.split(":"))
                line = re.split(r"[\r\n]", marker.string[: marker.start()])
                here = re.sub(r"\S.*", "", line[-1].replace(NEW, "")) if len(line) > 1 else indent
                return _reindented(self.splicer.render(start, end), self.file.indent_at(start), here)
            if kind == "i":
                return self.imports.name_for(Import(*payload.split(":")), at)
            if kind == "h":
                home, name = self.helpers.locate(self.module, Helper.decode(payload))
                return self._from_project(home.path, name, at)
            name, path = payload.split(":")
            return self._from_project(Path(bytes.fromhex(path).decode()), name, at)

        return self._mark(at) + MARKER.sub(resolve, self.style.adapt(code, indent, at))

    def _from_project(self, path: Path, name: str, at: ast.AST) -> str:
        if path == self.module.path:
            return name
        return self.imports.name_for(
            Import(self.helpers.module_name(self.module, path), name), at, beside=self.program.library.package
        )

    def _mark(self, node: ast.AST) -> str:
        """A line that was too long already is not ours to split."""
        line = self.file.line_at(self.module.span(node).start)
        return NEW if len(line) <= self.style.limit and not outermost_fstring(node) else ""

    def _indent_of(self, node: ast.AST) -> str:
        if isinstance(node, ast.stmt):
            return statements.indent_of(self.module, self.style, node)
        return self.file.indent_at(self.module.span(node).start)

    def _replacement(self, edit: Replace) -> str:
        text = self._expand(edit.code, edit.node, self._indent_of(edit.node))
        if not isinstance(edit.node, ast.expr):
            return text
        holder = parent(edit.node)
        heads_a_chain = edit.node in (
            getattr(holder, "func", None),
            holder.value if isinstance(holder, ast.Subscript) else None,
        )
        shape = syntax.parse_expression(text.replace(NEW, ""))
        _, start, end = self.module.span(edit.node)
        enclosed = self.file.text[start - 1 : start] + self.file.text[end : end + 1] == "()"
        loose = (
            shape
            and not isinstance(shape, (*ATOMS, ast.Tuple))
            and type(shape) is not type(edit.node)
            and not _is_enclosed(text)
        )
        tight = isinstance(holder, TIGHT_PLACES) or heads_a_chain
        broken = re.search(r"[\r\n]", text) and not isinstance(shape, ATOMS) and not _is_enclosed(text)
        in_field = outermost_fstring(edit.node) and (loose or text.startswith("{"))
        return f"({text})" if ((loose and tight) or broken or in_field) and not enclosed else text

    def _rename(self, edit: Rename) -> Patch:
        _, start, end = self.module.span(edit.node)
        if isinstance(edit.node, ast.Attribute):
            start = end - len(edit.old)
        elif isinstance(edit.node, ast.MatchClass):
            start = self.module.span(edit.node.cls).end
            end = self.module.span(edit.node.kwd_patterns[edit.node.kwd_attrs.index(edit.old)]).start
        found = list(re.compile(rf"(?<!\w){re.escape(edit.old)}(?!\w)").finditer(self.file.text, start, end))
        if not found:
            raise Clash(f"{edit.old} is not written out at line {self.file.position(start)[0]}")
        match = found[-1 if isinstance(edit.node, ast.MatchClass) else 0]
        mark = (
            self._mark(edit.node) if len(edit.new) > len(edit.old) and not isinstance(edit.node, ast.Constant) else ""
        )
        return fixed(*match.span(), mark + edit.new, Rank.RENAME)

    def _insertion(self, edit: InsertBefore | InsertAfter) -> Patch:
        indent = self._indent_of(edit.node)
        return statements.insertion(self.module, edit, indent, lambda code: NEW + self._expand(code, edit.node, indent))

    def _list(self, container: ast.AST, changes: list[AddItem | RemoveItem]) -> Patch:
        region, indent = region_of(container), self.file.indent_at(self.module.span(container).start)
        numbers = {item.node: number for number, item in enumerate(region.items)}
        # Reach over the bracket or keyword, so that this patch lies outside any edit of a lone item.
        margin = int(region.bracketed or not isinstance(container, ast.Tuple))
        start, end = region.start - margin, region.end + region.bracketed

        def make() -> str:
            editor = ListEditor(self.file.text, region, Layout(self.style.newline, indent, self.style.step))
            texts = {}
            first_keyword = next((numbers[each] for each in getattr(container, "keywords", ())), None)
            for number, change in enumerate(changes, len(region.items)):
                if isinstance(change, AddItem):
                    texts[number] = self._expand(change.code, container, indent + self.style.step)
                    positional = isinstance(container, ast.Call) and not re.match(r"\w+=|\*\*", change.code)
                    editor.add(
                        number,
                        numbers[change.before] if change.before else first_keyword if positional else None,
                        change.comment,
                    )
                    first_keyword = number if first_keyword is None and not positional else first_keyword
            for change in {each.node: each for each in changes if isinstance(each, RemoveItem)}.values():
                editor.remove(numbers[change.node], keep_comment=not change.comment_moved)
            for number, item in enumerate(region.items):
                if number in editor.order:
                    text = self.splicer.render(item.start, item.end)
                    shares_brackets = (
                        isinstance(item.node, ast.GeneratorExp)
                        and item.end == region.end != self.module.span(item.node).end
                    )
                    texts[number] = f"({text})" if shares_brackets else text
            if isinstance(container, ast.With | ast.AsyncWith) and not region.bracketed:
                return self.file.text[start : region.start] + self._with_items(
                    [texts[each] for each in editor.order], indent
                )
            lone = (
                isinstance(container, ast.Tuple)
                and len(editor.order) == 1
                and not isinstance(parent(container), ast.Subscript)
            )
            return self.file.text[start : region.start] + editor.code(texts, lone) + self.file.text[region.end : end]

        return Patch(start, end, make, Rank.LIST)

    def _with_items(self, items: list[str], indent: str) -> str:
        """Items that span lines read best in parentheses, one below the other."""
        if not any("\n" in each for each in items):
            return NEW + ", ".join(items)
        inner, newline = indent + self.style.step, self.style.newline
        lines = "".join(f"{inner}{NEW}{_reindented(each, indent, inner)},{newline}" for each in items)
        return f"({newline}{lines}{indent})"


def _is_enclosed(text: str) -> bool:
    text = text.replace(NEW, "")
    return (
        text.startswith("(")
        and isinstance(call := syntax.parse_expression(f"f{text}"), ast.Call)
        and isinstance(call.func, ast.Name)
    )


def _reindented(text: str, old: str, new: str) -> str:
    """Shift the continuation lines of moved code, unless some of them may be inside a string."""
    if old == new or re.search(r"\"\"\"|'''|\\\r?\n", text):
        return text
    return re.sub(rf"(?<=\n){re.escape(old)}(?=[^\r\n])", new, text)
