"""YAML as pyyaml's nodes, which know where they stand."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import BadInput, SourceFile, Span

TEMPLATE_STATEMENT = regex(r"\{%.*?%\}|^[ \t]*\{\{.*\}\}(?=[ \t]*\r?$)", re.MULTILINE)
TEMPLATE_VALUE = regex(r"\{\{.*?\}\}")


@contextmanager
def reading_yaml(file: SourceFile) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise BadInput(file.path, f"invalid YAML: {error.problem}", line) from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise BadInput(file.path, "invalid YAML: it holds a character that is not allowed") from error
    except RecursionError as error:
        raise BadInput(file.path, "invalid YAML: nested too deeply") from error


def documents(file: SourceFile) -> list[Node]:
    """The tags of Jinja and Helm are masked, so a value has to be taken from the file, with `inside`."""
    text = TEMPLATE_STATEMENT.sub(lambda tag: " " * len(tag[0]), file.text)
    text = TEMPLATE_VALUE.sub(lambda tag: "_" * len(tag[0]), text)
    with reading_yaml(file):
        return list(yaml.compose_all(text, yaml.SafeLoader))


def walk(roots: list[Node]) -> Iterator[tuple[str, Node]]:
    """Each value once, in the file's order, with the nearest key above it."""
    pending = [("", root) for root in reversed(roots)]
    seen = set()
    while pending:
        key, node = pending.pop()
        if node in seen:  # An alias.
            continue
        seen.add(node)
        yield key, node
        if isinstance(node, MappingNode):
            pending += [(str(name.value), value) for name, value in reversed(node.value)]
        elif isinstance(node, SequenceNode):
            pending += [(key, item) for item in reversed(node.value)]


def value_at(node: Node | None, key: str) -> Node | None:
    if not isinstance(node, MappingNode):
        return None
    return next((value for name, value in node.value if name.value == key), None)


def items_of(node: Node | None) -> list[Node]:
    return node.value if isinstance(node, SequenceNode) else []


def scalars_of(node: Node | None) -> list[ScalarNode]:
    return [item for item in items_of(node) if isinstance(item, ScalarNode)]


def is_inline(node: Node | None) -> bool:
    """Whether it is a list in brackets, where a comma ends a bare item."""
    return isinstance(node, SequenceNode) and bool(node.flow_style)


def written(file: SourceFile, scalar: ScalarNode) -> Span:
    """With its quotes, and without its anchor or tag."""
    start, end = scalar.start_mark.index, scalar.end_mark.index
    properties = re.compile(r"(?:[&!]\S*\s+)*").match(file.text, start, end)
    return Span(file, properties.end() if properties else start, end)


def inside(file: SourceFile, scalar: ScalarNode) -> Span:
    _, start, end = written(file, scalar)
    if scalar.style in ("'", '"'):
        return Span(file, start + 1, end - 1)
    return Span(file, start, end)
