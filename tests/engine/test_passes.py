"""What holds across the passes of a fix."""

import pytest

from mcp_migrate.api import Finding, History, ReplaceText, Span, rule
from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.engine import migration
from mcp_migrate.engine.run import Run
from mcp_migrate.workspace.settings import Settings

V1 = "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a')\n"
V2 = "from mcp.server.mcpserver import MCPServer\n\nmcp = MCPServer('a')\n"


def run_with(extra_rule, job, project):
    (outcome,) = Run.of(job, knowledge().with_rules(extra_rule), Settings((project.root,))).outcomes
    return outcome


def test_a_fix_that_breaks_a_file_is_named_and_nothing_is_kept(project):
    @rule("vandal", before="", after="")
    def vandal(program):
        file = program.projects[0].manifests[0].file
        yield Finding(Span(file, 0, 0), "", "", [ReplaceText(Span(file, 0, 0), "[")])

    project.write({"server.py": V2, "pyproject.toml": '[project]\nname = "a"\ndependencies = ["mcp>=2.3,<3"]\n'})
    outcome = run_with(vandal, migration.fix, project)
    assert outcome.changes == []
    (bug,) = outcome.bugs
    assert bug.startswith(f"rule vandal on {project.root / 'pyproject.toml'} gave a broken fix")


@pytest.mark.parametrize(
    ("code", "runs"),
    [(V1, True), (V2, False), (V2 + "# mcp-migrate: todo[old-habit] Mend this.\nmcp.run()\n", True)],
    ids=["v1", "v2", "v2 with a todo"],
)
def test_a_rule_about_code_from_v1_runs_only_where_it_can_count(code, runs, project):
    asked = []

    @rule("old-habit", before="", after="", history=History.FROM_V1)
    def old_habit(program):
        asked.append(program)
        return ()

    run_with(old_habit, migration.check, project.write({"server.py": code}))
    assert bool(asked) is runs


def test_a_large_rewrite_gives_the_same_text_in_one_process_or_two(project):
    reads = "".join(f"    print(result.isError, {number})\n" for number in range(100))
    code = f"from mcp.types import CallToolResult\n\n\ndef show(result: CallToolResult):\n{reads}"
    files = {f"part{number}.py": f"{code}    return {number}\n" for number in range(6)}
    assert project.write({**files, "requirements.txt": "mcp<2\n"}).run("fix").returncode == 0
    for name, text in files.items():
        assert project.read(name) == text.replace("isError", "is_error")
