"""The example in each rule's documentation is real: the rule fires on it, and what it fixes is then gone."""

import re

import pytest

from mcp_migrate import migration
from mcp_migrate.registry import all_rules
from mcp_migrate.run import Run
from mcp_migrate.settings import Major, Settings

CODE_RULES = [each for each in all_rules().values() if ".dependencies." not in each.check.__module__]


def files_of(example):
    source, _, test = example.partition("# test_server.py\n")
    requirement = re.search(r"# requires (\S+)", example)
    files = {"server.py": source + "\n", "requirements.txt": (requirement[1] if requirement else "mcp<2") + "\n"}
    return {**files, "test_server.py": test + "\n"} if test else files


def findings(project, job):
    run = Run.of(job, Settings((project.root,), written_for=Major.V1))
    assert not run.failed
    return run


@pytest.mark.parametrize("rule", CODE_RULES, ids=lambda rule: rule.id)
def test_fires_on_its_example(rule, project):
    project.write(files_of(rule.before))
    found = [each for each in findings(project, migration.check).diagnostics if each.rule == rule.id]
    assert found
    if all(each.fix == "safe" for each in found):
        assert rule.id not in {each.rule for each in findings(project, migration.fix).diagnostics}
