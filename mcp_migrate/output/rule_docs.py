"""A rule's documentation, for `explain`, SARIF and the reference."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from mcp_migrate.contract.rule import History, Rule
from mcp_migrate.output.stream import SEVERITY_STYLES, Stream

APPLIES = {
    History.ANY: "",
    History.FROM_V1: "Only in projects written for v1.",
    History.SUSPECT: "In a project written for v2, at most a warning, and its fix is unsafe.",
}


def _paragraphs(rule: Rule) -> list[str]:
    scope = APPLIES[rule.history]
    if rule.guards_v1:
        scope += " Also checked in projects that stay on v1."
    return list(filter(None, [*rule.explanation.split("\n\n"), scope.strip()]))


def _examples(rule: Rule) -> list[tuple[str, str]]:
    examples = ("Before", rule.before), ("After", rule.after)
    return [(label, textwrap.dedent(code).strip("\n").rstrip()) for label, code in examples if code.strip()]


def as_text(rule: Rule, out: Stream) -> Iterator[str]:
    yield f"{out.paint(rule.id, 'bold')} ({out.paint(rule.severity.value, SEVERITY_STYLES[rule.severity.value])})"
    for paragraph in _paragraphs(rule):
        yield from ("", out.prose(" ".join(paragraph.split())))
    for (label, code), colour in zip(_examples(rule), ("red", "green"), strict=False):
        yield from ("", out.paint(f"{label}:", "bold"))
        yield from (out.paint(f"    {line}".rstrip(), colour) for line in code.splitlines())


def index(rules: dict[str, Rule], out: Stream) -> Iterator[str]:
    width = max(map(len, rules))
    for rule in rules.values():
        severity = out.paint(f"{rule.severity.value:7}", SEVERITY_STYLES[rule.severity.value])
        yield out.prose(rule.summary, " " * (width + 11), f"{rule.id:{width}}  {severity}  ")


def as_markdown(rule: Rule) -> str:
    blocks = _paragraphs(rule)
    for label, code in _examples(rule):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        blocks.append(f"{label}:\n\n{fence}python\n{code}\n{fence}")
    return "\n\n".join(blocks)
