"""How the engine treats kinds of findings, shown with rules made up for the purpose."""

import subprocess
import sys

import pytest
from samples import SERVER, V1

PRELUDE = """
from mcp_migrate.contract.findings import Finding, Severity
from mcp_migrate.contract.rule import History, Rule
from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.edits import Replace
from mcp_migrate.text.source import Span

def add(id, make, severity=Severity.ERROR, history=History.ANY, **more):
    def check(program):
        return [make(each) for module in program.modules for each in module.names.get("MARK", ())]
    check.__doc__ = "Made up."
    knowledge().rules[id] = Rule(id, check, "", "", severity, history, **more)
"""


def run_with(project, rule, *arguments):
    script = f"{PRELUDE}\n{rule}\nimport mcp_migrate.__main__"
    return subprocess.run([sys.executable, "-c", script, *arguments], cwd=project.root, capture_output=True, text=True)


@pytest.fixture
def marked(project):
    return project.write(V1 | {"server.py": SERVER + "print(MARK)\nprint(MARK)\n"})


def test_a_next_step_is_an_error_in_check_and_only_printed_by_fix(marked):
    rule = 'add("lock", lambda at: Finding(at, "Stale.", "Refresh it.", next_step="uv lock"))'
    done = run_with(marked, rule, "fix", "--todo")
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.count("`uv lock`") == 1
    assert "todo" not in marked.read("server.py")
    assert run_with(marked, rule, "check").returncode == 1


def test_fix_announces_the_note_on_library_errors_once_for_the_run(marked):
    rule = 'add("library-error-text", lambda at: Finding(at, "Hidden.", "Opt in."), Severity.NOTE, History.FROM_V1, announced=True)'
    assert "library-error-text" not in run_with(marked, rule, "check").stdout
    done = run_with(marked, rule, "fix")
    assert (done.returncode, done.stdout, done.stderr.count("Note: Made up. Opt in.")) == (0, "", 1)


def test_a_blocker_holds_the_project_back_even_if_not_selected(marked):
    rule = 'add("dependency-blocker", lambda at: Finding(at, "x holds mcp below 2.", "Wait.", blocks=True))'
    before = marked.snapshot()
    assert "Next: `mcp-migrate pin`" in run_with(marked, rule, "fix", "--todo").stderr
    assert "x holds mcp below 2" in run_with(marked, rule, "fix", "--select", "fastmcp-*").stderr
    assert marked.snapshot() == before
    run_with(marked, rule, "fix", "--force")
    assert "MCPServer" in marked.read("server.py")


@pytest.mark.parametrize(
    "finding",
    ["1 / 0", 'Finding(at, "m", "a", [Replace(at, "(")])', 'Finding(at, "m", "a", [Replace(at, "[MARK]")])'],
    ids=["crashes", "does-not-parse", "never-settles"],
)
def test_a_faulty_rule_loses_only_its_project(marked, finding):
    marked.write({f"other/{name}": text for name, text in V1.items()})
    done = run_with(marked, f'add("faulty", lambda at: {finding})', "fix")
    assert done.returncode == 2
    assert "rule faulty" in done.stderr
    assert "server.py" in done.stderr
    assert "Traceback" not in done.stderr
    assert marked.read("server.py").startswith(SERVER)
    assert "MCPServer" in marked.read("other/server.py")


def test_an_undone_v1_error_is_reported_once_as_its_todo(marked):
    done = run_with(marked, 'add("x", lambda at: Finding(at, "m", "a"), history=History.SUSPECT)', "fix")
    assert (done.returncode, done.stdout.count("error [todo]"), done.stdout.count("warning [x]")) == (1, 2, 0)


def test_todo_marks_a_manifest(marked):
    place = "Span(file := program.projects[0].manifests[0].file, at := file.text.index('\"mcp'), at + 1)"
    rule = f'knowledge().rules["x"] = Rule("x", lambda program: [Finding({place}, "m", "a")], "", "")'
    for _ in range(2):
        assert run_with(marked, rule, "fix", "--todo").returncode == 1
        assert '[\n    # mcp-migrate: todo[x] m a\n    "mcp>=2.3,<3",' in marked.read("pyproject.toml")
    assert [each.rule for each in marked.check()] == ["todo"]


def test_report_advises_a_blocked_project_to_pin(marked):
    rule = 'add("dependency-blocker", lambda at: Finding(at, "x holds mcp below 2.", "Wait.", blocks=True))'
    said = run_with(marked, rule, "report").stdout
    assert "Recommendation: pin and wait" in said
    assert "x holds mcp below 2" in said
    assert "Left for a person" not in said


def test_a_rule_may_edit_the_prose_of_a_document_whose_examples_are_fixed(project):
    rule = """
from mcp_migrate.edits import ReplaceText
from mcp_migrate.text.source import SourceFile

def prose(program):
    for path in program.projects[0].documents:
        file = SourceFile(path, program.tree.read(path).decode())
        if file.text.startswith("Old"):
            yield Finding(Span(file, 0, 3), "m", "a", [ReplaceText(Span(file, 0, 3), "A\\nnew")])

knowledge().rules["prose"] = Rule("prose", prose, "", "")
"""
    project.write(V1 | {"README.md": "Old way:\n```python\nfrom mcp import McpError\n```\n"})
    assert run_with(project, rule, "fix").returncode == 0
    assert project.read("README.md") == "A\nnew way:\n```python\nfrom mcp import MCPError\n```\n"


def test_report_shows_the_note_of_any_rule(marked):
    rule = 'add("shared-key", lambda at: Finding(at, "Workers need one key.", "Share it."), Severity.NOTE, History.FROM_V1)'
    notes = run_with(marked, rule, "report").stdout.partition("Notes")[2]
    assert "Workers need one key. Share it. (`shared-key`)" in notes
