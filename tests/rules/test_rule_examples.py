"""The example in each rule's documentation is real: the rule fires on it, and `after` is what `fix` writes."""

import ast
import re

import pytest
from conftest import ROOT

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.engine import migration
from mcp_migrate.engine.run import Run
from mcp_migrate.model.budget import Budget
from mcp_migrate.workspace.settings import Major, Settings

NOT_PYTHON = re.compile(r"\.(dependencies|build_files)\b")
"""The examples of these modules' rules are manifests and commands, and are tested beside them."""
CODE_RULES = [rule for rule in knowledge().rules.values() if not NOT_PYTHON.search(rule.check.__module__)]


def files_of(example):
    source, _, test = example.partition("# test_server.py\n")
    requirement = re.search(r"# requires (\S+)", example)
    files = {"server.py": source + "\n", "requirements.txt": (requirement[1] if requirement else "mcp<2") + "\n"}
    if '# target = "both"' in example:
        files["pyproject.toml"] = '[tool.mcp-migrate]\ntarget = "both"\n'
    return {**files, "test_server.py": test + "\n"} if test else files


def run(project, job):
    done = Run.of(job, knowledge(), Settings((project.root,), written_for=Major.V1))
    assert not done.failed
    return done


def statements_of(code):
    return {ast.unparse(node) for node in ast.walk(ast.parse(code)) if isinstance(node, ast.stmt)}


@pytest.mark.parametrize("rule", CODE_RULES, ids=lambda rule: rule.id)
def test_fires_on_its_example_and_fix_writes_what_it_shows(rule, project, monkeypatch):
    if rule.id == "unfollowed-code":  # Its example is cut short.
        monkeypatch.setattr(Budget, "depth", 2)
    project.write(files_of(rule.before))
    found = [each for each in run(project, migration.check).diagnostics if each.rule == rule.id]
    assert found
    if any(each.fix != "safe" for each in found):
        return
    fixed = run(project, migration.fix)
    assert rule.id not in {each.rule for each in fixed.diagnostics}
    written = "\n".join(each.after.decode() for each in fixed.changes if each.path.suffix == ".py")
    shown = [ast.unparse(statement) for statement in ast.parse(rule.after).body]
    assert shown
    assert [each for each in shown if each not in statements_of(written)] == [], written


def test_every_declared_rule_is_in_the_catalogue():
    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "rules").rglob("*.py")]
    declared = {id for source in sources for id in re.findall(r'@rule\(\s*"([\w-]+)"', source)}
    assert declared == knowledge().rules.keys() - {"todo", "unused-suppression"}
