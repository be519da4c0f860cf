"""What `fix` changes and what `check` still finds, for the description of a port."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from mcp_migrate.contract.findings import Severity
from mcp_migrate.engine.run import Run
from mcp_migrate.output.places import relative
from mcp_migrate.verify.records import FixedRule, Leftover, Port


def describe(fixing: Run, fixed_tree: Path, checking: Run, new_tree: Path) -> Port:
    port = Port(fixed=_by_rule(fixing, fixed_tree))
    for change in fixing.changes:
        name = relative(change.path, fixed_tree)
        if not (new_tree / name).is_file() or (new_tree / name).read_bytes() != change.after:
            port.edited_otherwise.append(name)
    for found in checking.diagnostics:
        if found.severity is not Severity.NOTE:
            name = relative(found.path, new_tree)
            port.left.append(Leftover(name, found.line, found.severity.value, found.rule, found.message))
    return port


def _by_rule(fixing: Run, tree: Path) -> list[FixedRule]:
    files = defaultdict(list)
    for outcome in fixing.outcomes:
        for fixed in outcome.fixed:
            files[fixed.rule].append(relative(fixed.path, tree))
    rules = fixing.knowledge.rules
    found = [FixedRule(rule, rules[rule].summary, len(names), sorted(set(names))) for rule, names in files.items()]
    return sorted(found, key=lambda fixed: (-fixed.places, fixed.rule))
