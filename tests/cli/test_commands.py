"""What `check`, `fix`, `diff` and `explain` say, and how they exit."""

import os
import re
import subprocess
import sys

import pytest
from samples import CAMEL, HAND_PORTED, MANUAL, SERVER, V1, environment, git, in_terminal

from mcp_migrate import __version__

needs_pty = pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
ANSI = re.compile(r"\x1b\[[\d;]*m")


def test_a_finding_shows_place_rule_code_cause_advice_and_fixability(project):
    done = project.write(V1).run("check")
    finding = next(each for each in done.stdout.split("\n\n") if "[ctor-transport]" in each)
    heading, message, code, carets, advice = finding.splitlines()
    assert heading == "server.py:3:40: error [ctor-transport] (fixable)"
    assert "`port`" in message
    assert code[carets.index("^") : carets.rindex("^") + 1] == "port=9000"
    assert "run()" in advice
    assert done.returncode == 1
    assert "Next: `mcp-migrate diff`" in done.stderr
    assert "Next" not in done.stdout


def test_the_next_step_repeats_paths_and_options(project):
    done = project.write({"my app/server.py": SERVER}).run("check", "my app", "--ignore", "todo")
    assert "`mcp-migrate fix 'my app' --ignore todo`" in done.stderr


def test_the_offer_to_pin_keeps_the_options_that_pin_takes(project):
    done = project.write(V1).run("check", "--from", "v1", "--ignore", "todo", "--exclude", "vendor/")
    assert "`mcp-migrate pin --from v1 --exclude vendor/`" in done.stderr


def test_a_run_with_nothing_to_do_says_so(project):
    assert "Nothing here uses the MCP SDK" in project.run("check").stderr
    project.write(V1).fix()
    for command, said in ("check", "nothing that breaks"), ("fix", "Nothing was changed"), ("diff", "patch is empty"):
        done = project.run(command)
        assert (done.returncode, done.stdout) == (0, "")
        assert said in done.stderr
        assert "Next: nothing to do" in done.stderr


def test_errors_left_by_fix_open_the_summary_and_the_way_back_works(project):
    before = project.write(V1 | {"a.py": MANUAL, "b.py": MANUAL}).snapshot()
    for command in ("init",), ("add", "."), ("commit", "-m", "v1"):
        git(project.root, *command, check=True)
    done = project.run("fix")
    assert done.returncode == 1
    assert done.stderr.startswith("This will not work on v2 until these 2 places are edited.")
    assert "`git stash`, and run `mcp-migrate pin`" in done.stderr
    git(project.root, "stash", check=True)
    assert project.snapshot() == before


def test_errors_outside_the_paths_given_are_counted(project):
    done = project.write(HAND_PORTED | {"a.py": CAMEL, "b.py": CAMEL}).run("fix", "a.py")
    assert (done.returncode, project.read("b.py")) == (0, CAMEL)
    assert "Not shown: 1 error outside the paths given" in done.stderr


def test_notes_need_verbose(project):
    project.write(V1)
    assert " note " not in project.run("check").stdout
    assert "note [default-version]" in project.run("check", "--verbose").stdout


def test_exit_code_flags(project):
    project.write(HAND_PORTED)
    assert project.run("check").returncode == 0
    assert project.run("check", "--fail-on", "warning").returncode == 1
    assert project.write({"a.py": CAMEL}).run("check", "--exit-zero").returncode == 0
    assert project.write({"b.py": "import mcp ("}).run("check", "--exit-zero").returncode == 2


def test_an_unusable_file_is_named_and_the_others_are_fixed(project):
    done = project.write(V1 | {"bad.py": "import mcp\ndef (:\n"}).run("fix")
    assert done.returncode == 2
    assert "error: bad.py:2: invalid Python" in done.stderr
    assert "MCPServer" in project.read("server.py")


def test_each_project_of_a_monorepo_gets_a_verdict(project):
    project.write({f"old/{name}": text for name, text in V1.items()})
    project.write({f"new/{name}": text for name, text in HAND_PORTED.items()})
    said = project.run("check").stderr
    assert "new: written for v2, 1 warning" in said
    assert re.search(r"old: written for v1, \d errors", said)


def test_statistics_count_by_rule(project):
    done = project.write({"a.py": CAMEL, "b.py": CAMEL}).run("check", "--statistics")
    assert done.stdout.splitlines()[0].split() == ["2", "error", "camel-attribute", "2", "fixable"]


def test_the_patch_is_what_fix_writes(project):
    before = project.write(V1 | {'odd "name"\t.py': CAMEL.replace("\n", "\r\n").rstrip()}).snapshot()
    command = [sys.executable, "-m", "mcp_migrate", "diff"]
    done = subprocess.run(command, cwd=project.root, capture_output=True)
    assert (done.returncode, project.snapshot()) == (1, before)
    subprocess.run(["git", "apply"], cwd=project.root, input=done.stdout, check=True, capture_output=True)
    patched = project.snapshot()
    project.write(before).fix()
    assert patched == project.snapshot() != before


def test_explain(project):
    assert "Before:\n    from mcp" in project.run("explain", "ctor-transport").stdout
    assert re.search(r"(?m)^ctor-transport +error +HTTP settings", project.run("explain").stdout)
    done = project.run("explain", "ctor-transprot")
    assert done.returncode == 2
    assert "Did you mean `ctor-transport`?" in done.stderr


def test_version_help_and_completion(project):
    assert project.run("--version").stdout == f"mcp-migrate {__version__}\n"
    assert "Examples:" in project.run("fix", "--help").stdout
    asked = {"_MCP_MIGRATE_COMPLETE": "complete_bash", "COMP_WORDS": "mcp-migrate explain get-con", "COMP_CWORD": "2"}
    assert "get-context" in project.run(env=environment(**asked)).stdout.split()


def test_a_closed_pipe_is_quiet_and_keeps_the_exit_code(project):
    project.write(HAND_PORTED)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "mcp_migrate", "check"]
    done = subprocess.run(command, cwd=project.root, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 0
    assert done.stderr.startswith("Found 1 warning")
    assert "Broken" not in done.stderr


def test_an_ascii_locale_escapes_what_it_cannot_show(project):
    project.write({"a.py": CAMEL.replace("inputSchema", "inputSchema  # é")})
    done = project.run("check", env=environment(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0"))
    assert done.returncode == 1
    assert "# \\xe9" in done.stdout


def test_a_pipe_loads_neither_rich_nor_other_formats(project):
    loaded = project.write(V1).run("check", env=environment(PYTHONPROFILEIMPORTTIME="1")).stderr
    assert "mcp_migrate.output.text" in loaded
    assert not re.search(r"\| +(rich|libcst|mcp_migrate\.(report|output\.(sarif|json_format)))\b", loaded)


@needs_pty
@pytest.mark.parametrize("columns", [80, 120])
def test_a_terminal_gets_colour_and_lines_that_fit(project, columns):
    project.write(V1 | {"long.py": CAMEL.replace("return", f"return {'1, ' * 80}")})
    shown = in_terminal(project.root, "-m", "mcp_migrate", "check", columns=columns)
    assert ANSI.search(shown)
    assert max(len(line) for line in ANSI.sub("", shown).splitlines()) <= columns
    assert "tool.inputSchema" in shown


@needs_pty
def test_no_color(project):
    shown = in_terminal(project.write(V1).root, "-m", "mcp_migrate", "diff", NO_COLOR="1")
    assert "+mcp = MCPServer" in shown
    assert "\x1b" not in shown


@needs_pty
def test_a_long_run_in_a_terminal_shows_progress(project):
    project.write({f"{folder}/{name}": text for folder in "abc" for name, text in V1.items()})
    impatient = "from mcp_migrate.output import progress; progress.PATIENCE_SECONDS = -1; import mcp_migrate.__main__"
    assert re.search("Projects.*3/3", in_terminal(project.root, "-c", impatient, "check"))
