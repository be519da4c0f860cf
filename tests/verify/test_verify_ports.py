"""The whole command, on good and bad ports, with the real SDKs on both sides."""

import json

from verify_support import EXAMPLE, FIXTURES, commit, copy, free_ports, git, replace, report_of, verify

HARBOURS = json.dumps([{"tool": "forecast", "arguments": {"harbour": name}} for name in ("hull", "oslo")])


def test_the_example_is_the_same_as_its_migrated_copy(project):
    copy(EXAMPLE, project)
    before = project.write({"calls.json": HARBOURS}).snapshot()
    done = verify(project, "--calls", "calls.json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "New: a migrated copy of the working tree, mcp 2." in done.stdout
    assert "2 tool calls" in done.stdout
    assert "no longer reports the SDK's" in done.stdout
    assert "Each call will be made 4 times" in done.stderr
    assert "Each call was made 4 times" in done.stdout
    assert project.snapshot() == before


def test_a_port_that_loses_instructions_and_an_error_message(project):
    copy(EXAMPLE, project)
    commit(project, "Start")
    newest_v1 = commit(project.write({"calls.json": HARBOURS}), "Add calls")
    project.fix()
    replace(project, "server.py", "instructions=", "")
    replace(project, "server.py", "raise ToolError(", "raise ValueError(")
    commit(project, "Port")
    code, report = report_of(
        project, "--calls", "calls.json", "--client", "legacy", "--", "uv", "run", project.root / "server.py"
    )
    assert (code, report["old"]["source"]) == (1, f"commit {newest_v1} (Add calls)")
    found = {each["kind"]: each for each in report["differences"]}
    assert found.keys() == {"identity", "instructions", "call"}
    assert (found["instructions"]["old"], found["instructions"]["rule"]) == (
        "Forecasts for three harbours.",
        "ctor-positional",
    )
    assert "No forecast for oslo" in found["call"]["old"]
    assert (found["call"]["new"], found["call"]["rule"]) == ("Error executing tool forecast", "tool-exception-text")
    assert report["times_called"] == 2
    assert git(project, "status", "--porcelain") == ""


def test_a_low_level_server_is_the_same_and_only_read_only_tools_are_guessed_at(project, tmp_path):
    copy(FIXTURES / "lowlevel", project)
    code, report = report_of(project, "--calls", "calls.json", "--call-read-only", SHELF_ASHES=str(tmp_path / "ashes"))
    assert (code, report["differences"], report["problems"]) == (0, [], [])
    assert (report["tools_called"], report["tools_not_called"]) == (["price"], ["burn"])
    assert (report["compared"]["call"], report["compared"]["get"]) == (5, 1)
    assert not (tmp_path / "ashes").exists()


def test_a_port_that_loses_input_validation(project):
    copy(FIXTURES / "lowlevel", project)
    commit(project, "Start")
    copy(FIXTURES / "lowlevel-port", project)
    done = verify(project, "--calls", "calls.json", "--output-format", "markdown")
    assert done.returncode == 1
    assert "**Differs: 1 difference.**" in done.stdout
    assert "The new side differs from it in `" in done.stdout
    assert "warning `lowlevel-validation`" in done.stdout.partition("### What is left")[2]
    (row,) = (line for line in done.stdout.splitlines() if line.startswith("| `call"))
    _, what, old, new, why, _ = row.split("|")
    assert '{"copies": -2}' in what
    assert "Input validation error: -2 is less than the minimum of 1" in old
    assert '"-14"' in new
    assert "explain lowlevel-" in why


def test_an_http_server_is_the_same_and_is_found_by_its_script(project):
    copy(FIXTURES / "http", project)
    code, report = report_of(project, "--calls", "calls.json", "--call-read-only", TIDES_PORT=free_ports(1)[0])
    assert (code, report["differences"], report["problems"]) == (0, [], [])
    assert (report["new"]["command"], report["new"]["transport"]) == ("tides", "streamable-http")
    assert [report["compared"][kind] for kind in ("resource", "template", "read", "call")] == [1, 1, 2, 3]


def ported_http_fixture(project):
    copy(FIXTURES / "http", project)
    commit(project, "Start")
    project.fix()


def test_a_port_that_loses_the_port(project):
    ported_http_fixture(project)
    old, new = free_ports(2)
    # Without the argument it would take 8000, which a test cannot count on being free.
    replace(project, "src/tides/server.py", 'int(os.environ["TIDES_PORT"])', new)
    done = verify(project, "--client", "legacy", TIDES_PORT=old)
    assert done.returncode == 1
    assert (
        f'transport: port\n  old: "${{TIDES_PORT}}"\n  new: {new}\n  See `mcp-migrate explain ctor-transport`'
        in done.stdout
    )
    assert "Differs: 1 difference." in done.stdout
    assert "No tool was called" in done.stdout


def test_a_port_that_loses_httpx_shows_its_log_but_no_secret(project):
    ported_http_fixture(project)
    project.write({"pyproject.toml": git(project, "show", "HEAD:pyproject.toml").replace("mcp>=1.10", "mcp>=2.3")})
    project.write({".gitignore": ".env*\n", ".env.local": "TIDES_LOGIN='neap and spring'\n"})
    replace(
        project,
        "src/tides/server.py",
        "import os\n",
        'import os\nprint(os.environ["TIDES_KEY"], open(".env.local").read())\n',
    )
    done = verify(project, TIDES_PORT=free_ports(1)[0], TIDES_KEY="ebb-and-flow")
    assert done.returncode == 1
    assert "The new server exited with code 1 during its start." in done.stdout
    assert "No module named 'httpx'\n  See `mcp-migrate explain lost-transitive`" in done.stdout
    assert "${TIDES_KEY} TIDES_LOGIN='${TIDES_LOGIN}'" in done.stdout


NEEDS_A_TOKEN = """
import os

from mcp.server.fastmcp import FastMCP

mcp = FastMCP("locked", instructions=os.environ["LOCKED_TOKEN"])
"""


def test_a_script_that_lacks_a_setting_is_told_which(project):
    code, report = report_of(project.write({"locked.py": NEEDS_A_TOKEN}), "locked.py")
    (problem,) = report["problems"]
    assert (code, problem["side"]) == (2, "old")
    assert "`LOCKED_TOKEN=VALUE mcp-migrate verify ...`" in problem["advice"]
    assert "The new server installs, and stops at the same point as the old one." in report["notes"]
