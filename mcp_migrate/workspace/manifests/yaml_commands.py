"""Commands in workflows, compose files and other YAML, and the packages of pre-commit hooks."""

from __future__ import annotations

from collections.abc import Iterator

from yaml import Node, ScalarNode

from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import SourceFile, Span
from mcp_migrate.workspace.manifests.shell import Word, commands_in
from mcp_migrate.workspace.manifests.yaml_nodes import is_inline, items_of, scalars_of, value_at, walk, written

PROSE_KEYS = {"name", "description", "title", "label", "placeholder", "summary"}
TYPE_CHECKER = regex(r"mypy|pyright|pylint|pyrefly|pytype|\bty\b")


def commands_of(file: SourceFile, roots: list[Node]) -> Iterator[list[Word]]:
    """The words of each shell command, and of each list, which may be one of arguments."""
    for key, node in walk(roots):
        if key in PROSE_KEYS:
            continue
        if isinstance(node, ScalarNode):
            yield from _commands_in_scalar(file, node)
        else:
            yield _words_of(file, node)


def hook_packages(file: SourceFile, roots: list[Node]) -> Iterator[tuple[list[Word], bool]]:
    """What each pre-commit hook installs, and whether that is for the project's own code."""
    for root in roots:
        for repository in items_of(value_at(root, "repos")):
            is_local = _text_at(repository, "repo") == "local"
            for hook in items_of(value_at(repository, "hooks")):
                words = _words_of(file, value_at(hook, "additional_dependencies"))
                yield words, is_local or bool(TYPE_CHECKER.search(_text_at(hook, "id")))


def _text_at(node: Node, key: str) -> str:
    found = value_at(node, key)
    return found.value if isinstance(found, ScalarNode) else ""


def _commands_in_scalar(file: SourceFile, scalar: ScalarNode) -> Iterator[list[Word]]:
    _, start, end = written(file, scalar)
    if scalar.style in ("|", ">"):
        start = min(file.next_line(start), end)
    return commands_in(Span(file, start, end), is_folded=scalar.style != "|")


def _words_of(file: SourceFile, sequence: Node | None) -> list[Word]:
    words = []
    for scalar in scalars_of(sequence):
        span = written(file, scalar)
        if not span.text:
            continue
        lead = file.text[file.line_start(span.start) : span.start]
        if not is_inline(sequence):
            words.append(Word(span, "", file.newline + lead))
            continue
        separator = ", " if lead.strip() else f",{file.newline}{lead}"
        words.append(Word(span, "" if scalar.style else '"', separator))
    return words
