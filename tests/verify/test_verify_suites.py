"""`verify --tests`."""

import pytest
from verify_support import FIXTURES, commit, copy, git, replace, report_of, verify

from mcp_migrate.verify.suites import SuiteRun


@pytest.fixture
def library(project):
    copy(FIXTURES / "library", project)
    return project


def test_only_a_test_that_passed_steadily_is_lost(library, tmp_path):
    commit(library, "Start")
    replace(library, "pyproject.toml", "mcp>=1.10", "mcp>=2.3")
    code, report = report_of(library, "--tests", VERDICTS_MARK=str(tmp_path / "mark"))
    tests = report["tests"]
    (lost,) = tests["lost"]
    assert (code, lost["name"], lost["rule"]) == (1, "tests/test_verdicts.py::test_verdict[fine]", "camel-attribute")
    assert lost["error"].startswith("AttributeError: 'CallToolResult' object has no attribute 'isError'")
    assert (tests["passed_before"], tests["failed_before"]) == (2, 1)
    assert tests["varying"] == ["tests/test_verdicts.py::test_passes_only_once"]


def test_our_port_keeps_the_tests_and_is_described_for_a_pull_request(library):
    done = verify(library, "--tests", "--output-format", "markdown")
    _, changed, left, proved = done.stdout.split("\n### ")
    assert done.returncode == 0
    assert "| `camel-attribute` | Fields of the protocol types are snake_case. | 1 | `verdicts.py` |" in changed
    assert "no error and no warning" in left
    assert "Tests that passed before and still do: 2 of 2." in proved


SERVER = 'from mcp.server.fastmcp import FastMCP\n\nserver = FastMCP("verdicts", "Judges.")\nserver.run()\n'


def test_a_project_for_both_majors_is_tried_on_v1_too(library):
    commit(library.write({"serve.py": SERVER}), "Start")
    library.fix()
    library.write(
        {"pyproject.toml": git(library, "show", "HEAD:pyproject.toml") + '\n[tool.mcp-migrate]\ntarget = "both"\n'}
    )
    code, report = report_of(library, "--tests", "--client", "legacy", "--", "python", "serve.py")
    (problem,), (lost,) = report["problems"], report["tests"]["lost"]
    assert (code, report["differences"]) == (1, [])
    assert [report[side]["sdk"][0] for side in ("old", "new", "new_on_v1")] == ["1", "2", "1"]
    assert problem["message"] == "The new server on v1 exited with code 1 during its start."
    assert (lost["name"], lost["side"]) == ("tests/test_verdicts.py::test_verdict[fine]", "new_on_v1")


def test_a_command_that_is_not_pytest_counts_as_one_test(library):
    commit(library, "Start")
    replace(library, "pyproject.toml", "mcp>=1.10", "mcp>=2.3")
    done = verify(library, "--test-command", "python -c 'from mcp import McpError'")
    assert done.returncode == 1
    assert "Lost 1 test: ImportError: cannot import name 'McpError'" in done.stdout
    assert "explain mcp-error-name" in done.stdout
    assert "only its exit code was compared" in done.stdout


def test_a_suite_that_passes_nothing_on_the_old_side_proves_nothing(library):
    code, report = report_of(library, "--test-command", "python -m pytest -k only_once")
    (problem,) = report["problems"]
    assert (code, report["tests"]) == (2, None)
    assert problem["message"] == "The old test suite has no test that passes."
    assert problem["advice"].startswith("It needs `VERDICTS_MARK`.")


@pytest.mark.parametrize(
    ("code", "records", "why"),
    [
        (1, [("a.py::t", "passed", ""), ("a.py::t", "failed", "E   OSError: in teardown")], "OSError: in teardown"),
        (1, [("a.py", "failed", "import x\nE   ImportError: no x")], "ImportError: no x"),
        (
            1,
            [("a.py::t", "failed", ">   assert f() == 2\nE   assert 1 == 2\n\na.py:3: AssertionError")],
            "assert 1 == 2",
        ),
        (0, [("a.py::t", "skipped", "")], "It is now skipped, or expected to fail."),
        (0, [("a.py::t2", "passed", ""), ("", "complete", "")], "It is no longer among the tests."),
        (0, [("a.py::t2", "passed", "")], "The run ended with code 0 before it: ValueError: in conftest"),
        (None, [], "It was not reached in time (--test-timeout)."),
        (4, [], "The run ended with code 4 before it: ValueError: in conftest"),
    ],
)
def test_each_way_of_losing_a_test_is_told_apart(code, records, why):
    run = SuiteRun(code, ["E   ValueError: in conftest"])
    for record in records:
        run.note(*record)
    assert "a.py::t" not in run.passed
    assert run.why_not("a.py::t")[0] == why
