"""Letting ruff lay out what we wrote, so that the project's formatter and import order stay content.

A file that ruff accepted before is given to it whole, which can only move our code. In any other file, it lays out
just the statements in which we made a line too long.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from pathlib import Path

from mcp_migrate.model.module import Module
from mcp_migrate.rewrite.checking import is_same_code
from mcp_migrate.rewrite.pieces import PIECES, own_span
from mcp_migrate.rewrite.rewriter import Rewritten
from mcp_migrate.rewrite.ruff import FORMAT, SORT_IMPORTS, Ruff, Texts, ruff_for
from mcp_migrate.rewrite.splice import Splicer, fixed
from mcp_migrate.rewrite.style import Style
from mcp_migrate.text.import_lines import import_lines
from mcp_migrate.text.source import LINE_END, SourceFile
from mcp_migrate.workspace.program import Program
from mcp_migrate.workspace.projects import Project

TELLING_LENGTH = 20
FOLLOWING_LENGTH = 200


def formatted(program: Program, results: list[Rewritten]) -> list[Rewritten]:
    texts = {result.file.path: result.text for result in results}
    for project in program.projects:
        own = [result for result in results if result.example and result.example.root == project.root]
        if own:
            texts |= _formatted_in(project, own)
    return [result._replace(text=texts[result.file.path]) for result in results]


def _formatted_in(project: Project, results: list[Rewritten]) -> Texts:
    styles = {result.file.path: result.style for result in results if result.style}
    examples = {result.file.path: result.example for result in results if result.example}
    texts = {result.file.path: result.text for result in results}
    old = {result.file.path: result.file.text for result in results}
    # Code from a notebook, a document or a string is nothing that the project's formatter sees.
    modules = [path for path in texts if path.suffix == ".py" and path.parent.is_dir()]
    if not modules and not any(_new_long_lines(old[path], texts[path], styles[path]) for path in texts):
        return texts
    before = {path: examples[path].file.text for path in modules}
    with ruff_for(project, {path: f"{text}\n{texts[path]}" for path, text in before.items()}) as ruff:
        # A new file has no order of imports to keep.
        unsorted = {path: text if examples[path].path == path else "" for path, text in before.items()}
        unsorted = {path: text for path, text in unsorted.items() if _imports(text) != _imports(texts[path])}
        texts |= _where_accepted(ruff, SORT_IMPORTS, unsorted, texts)
        laid_out = _where_accepted(ruff, FORMAT, before, texts)
        texts |= {path: text for path, text in laid_out.items() if is_same_code(path, text, texts[path])}
        others = {path: text for path, text in old.items() if path not in laid_out}
        texts |= _with_long_lines_split(ruff, others, texts, styles)
    return texts


def _imports(text: str) -> list[str]:
    """Each import statement, with the start of what follows it, since ruff sets the blank lines between."""
    return [text[line.start : line.end + FOLLOWING_LENGTH] for line in import_lines(text)]


def _where_accepted(ruff: Ruff, command: tuple[str, ...], before: Texts, after: Texts) -> Texts:
    """The result of the command for each file whose text it would have left as it was before."""
    twins = {path: path.with_stem(f"{path.stem}__before__") for path in before}
    given = {twins[path]: text for path, text in before.items()} | {path: after[path] for path in before}
    made = ruff.run(command, given)
    return {path: made[path] for path in before if made.get(twins[path]) == before[path]}


def _with_long_lines_split(ruff: Ruff, old: Texts, texts: Texts, styles: dict[Path, Style]) -> Texts:
    long_lines = {path: _new_long_lines(text, texts[path], styles[path]) for path, text in old.items()}
    by_layout: dict[tuple[int, str], list[Path]] = defaultdict(list)
    for path, numbers in long_lines.items():
        if numbers:
            by_layout[styles[path].limit, styles[path].step].append(path)
    found = {}
    for (limit, step), paths in by_layout.items():
        # Documents and notebooks have no place of their own in the shadow.
        stand_ins = {path: ruff.root / f"__{number}__.py" for number, path in enumerate(paths)}
        made = ruff.run(_format_like(limit, step), {stand_ins[path]: texts[path] for path in paths})
        for path in paths if made else ():
            found[path] = _transplanted(
                _parsed(path, texts[path]), _parsed(path, made[stand_ins[path]]), long_lines[path]
            )
    return found


def _format_like(limit: int, step: str) -> tuple[str, ...]:
    indentation = 'format.indent-style="tab"' if step == "\t" else f"indent-width={len(step)}"
    settings = [f"line-length={limit}", indentation, 'format.quote-style="preserve"']
    return (*FORMAT, "--isolated", *(f"--config={setting}" for setting in settings))


def _new_long_lines(old: str, new: str, style: Style) -> set[int]:
    """Their numbers. A line that was too long already, known by how it begins or ends, is not ours to split."""
    known = {part for line in _long_lines(old, style.limit).values() for part in _ends_of(line)}
    return {number for number, line in _long_lines(new, style.limit).items() if known.isdisjoint(_ends_of(line))}


def _long_lines(text: str, limit: int) -> dict[int, str]:
    lines = enumerate(LINE_END.split(text), 1)
    return {number: line for number, line in lines if len(line.expandtabs(4)) > limit}


def _ends_of(line: str) -> tuple[str, str]:
    return line.lstrip()[:TELLING_LENGTH], line[-TELLING_LENGTH:]


def _transplanted(ours: Module, laid_out: Module, lines: set[int]) -> str:
    """Our text, in which the statements on those lines are as ruff has them."""
    pieces, twins = _pieces(ours), _pieces(laid_out)
    if len(pieces) != len(twins):
        return ours.file.text
    splicer = Splicer(ours.file)
    for piece, twin in zip(pieces, twins, strict=True):
        file, start, end = own_span(ours, piece)
        if lines.isdisjoint(range(file.position(start)[0], file.position(end)[0] + 1)):
            continue
        new = own_span(laid_out, twin)
        if file.indent_at(start) == new.file.indent_at(new.start) and ast.dump(piece) == ast.dump(twin):
            splicer.add([fixed(start, end, new.text)])
    return splicer.whole()


def _pieces(module: Module) -> list[ast.AST]:
    found: list[ast.AST] = [module.tree]
    for node in found:
        found += [child for child in ast.iter_child_nodes(node) if isinstance(child, PIECES)]
    return found[1:]


def _parsed(path: Path, text: str) -> Module:
    return Module(SourceFile(path, text), path.parent)
