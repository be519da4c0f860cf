"""Write docs/rules.md from the rules' own docstrings and examples."""

from __future__ import annotations

from pathlib import Path

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.contract.rule import Rule
from mcp_migrate.output.rule_docs import as_markdown

TARGET = Path(__file__).parent.parent / "docs" / "rules.md"
INTRODUCTION = """\
# Rules

<!-- Generated from the rules by `python scripts/generate_rule_docs.py`. -->

An *error* will fail or misbehave on v2. A *warning* may differ, and the code shows a sign of it. A *note* is true of
every such project, and is shown by `report` and `--verbose`. The severity below is the rule's usual one.
`mcp-migrate explain RULE` prints an entry; [configuration](configuration.md) tells how to switch a rule off.

| Rule | Severity | Finds |
| --- | --- | --- |
"""


def reference() -> str:
    rules = knowledge().rules.values()
    entries = (f"\n## {rule.id}\n\n{as_markdown(rule)}\n" for rule in rules)
    return "".join([INTRODUCTION, *map(_row, rules), *entries])


def _row(rule: Rule) -> str:
    summary = rule.summary.replace("|", "\\|")
    return f"| [{rule.id}](#{rule.id}) | {rule.severity.value} | {summary} |\n"


if __name__ == "__main__":
    TARGET.write_bytes(reference().encode())
