"""After `fix` and `pin`: only what is left, and a next step that works."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from samples import MANUAL, PYPROJECT, SERVER, V1, commit, environment

from mcp_migrate.output.commands import requoted

LOCK = 'version = 1\n\n[[package]]\nname = "mcp"\nversion = "1.30.0"\n'
LOCKED = V1 | {"uv.lock": LOCK}
BLOCKED = LOCKED | {"pyproject.toml": PYPROJECT.replace('1.2",', '1.2", "fastmcp>=3,<4",'), "ws.py": MANUAL}
REFRESH = "import pathlib; lock = pathlib.Path('uv.lock'); lock.write_text(lock.read_text().replace('1.30.0', '2.3.0'))"


def within(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.fixture
def with_uv(tmp_path):
    """`with_uv(code)` is an environment in which `uv` runs that code."""

    def build(code):
        (tmp_path / "uv").write_text(f"#!{sys.executable}\nprint('Resolved')\n{code}\n")
        (tmp_path / "uv").chmod(0o755)
        return environment(PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return build


def test_a_blocked_project_gets_its_blocker_and_nothing_else(project):
    done = project.write(BLOCKED).run("fix", "--output-format", "concise")
    assert done.returncode == 1
    assert re.findall(r"error \[(.*?)\]", done.stdout) == ["dependency-blocker"]
    opening, cause, step = done.stderr.splitlines()
    assert opening == "Nothing was changed."
    assert "holds `mcp` below 2" in cause
    assert step.startswith("Next: `mcp-migrate fix --target both`")
    assert "`mcp-migrate pin`" in step


def test_the_locks_of_all_migrated_projects_are_named_beside_a_blocked_one(project):
    for name in "abcd":
        project.write(within(f"src/{name}", LOCKED))
    step = project.write(within("held", BLOCKED)).run("fix").stderr.partition("Next:")[2]
    assert "`mcp-migrate pin held`" in step
    assert "refresh 4 locks with `mcp-migrate fix --lock`" in step
    assert re.search("`uv lock [^`]*` in these folders of src: a, b, c and d\n", step)


def test_lock_refreshes_each_lock_in_its_folder(project, with_uv):
    project.write(within("a", LOCKED) | within("b", LOCKED))
    done = project.run("fix", "--lock", "--output-format", "json", env=with_uv(REFRESH))
    said = json.loads(done.stdout)
    assert (done.returncode, said["next_steps"]) == (0, [])
    assert {"a/uv.lock", "b/uv.lock"} < set(said["changed_files"])
    assert project.run("check").returncode == 0


def test_lock_leaves_the_lock_of_a_blocked_project(project, with_uv):
    project.write(BLOCKED).run("fix", "--lock", env=with_uv(REFRESH))
    assert project.read("uv.lock") == LOCK


@pytest.mark.parametrize(
    ("code", "said"),
    [("raise SystemExit(3)", "failed with exit code 3"), ("", "did not change it"), (None, "cannot be run")],
)
def test_a_lock_that_is_not_refreshed_fails_the_run(code, said, project, with_uv):
    done = project.write(LOCKED).run("fix", "--lock", env=environment(PATH="") if code is None else with_uv(code))
    assert done.returncode == 2
    assert re.search(f"error: uv.lock: `uv lock [^`]*` {said}", done.stderr)
    assert "MCPServer" in project.read("server.py")


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize("own_work", [{"draft.py": SERVER}, {"server.py": SERVER + "# mine\n"}])
def test_the_way_back_restores_what_git_has_no_copy_of(own_work, in_git, project, tmp_path):
    project.write(V1 | {"ws.py": MANUAL})
    if in_git:
        commit(project.root)
    before = project.write(own_work).snapshot()
    said = project.run("fix", env=environment(TMPDIR=str(tmp_path))).stderr
    assert project.snapshot() != before
    subprocess.run(shlex.split(re.search("go back with `(.*?)`", said)[1]), cwd=project.root, check=True)
    assert project.snapshot() == before


def test_pin_on_a_migrated_project_says_to_go_back_first(project):
    project.write(V1).fix()
    before = project.snapshot()
    done = project.run("pin")
    assert (done.returncode, project.snapshot()) == (1, before)
    assert "Next: Go back to the v1 code first" in done.stderr


def test_pin_without_a_requirement_claims_nothing(project):
    done = project.write({"server.py": SERVER}).run("pin")
    assert done.returncode == 1
    assert "stays below v2" not in done.stderr
    assert "no requirement on `mcp`" in done.stderr


@pytest.mark.parametrize(
    ("platform", "printed"),
    [("linux", "uv export -o 'my lock.txt' -P 'mcp<2'"), ("win32", 'uv export -o "my lock.txt" -P "mcp<2"')],
)
def test_commands_are_quoted_for_the_shell(platform, printed, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    assert requoted("uv export -o 'my lock.txt' -P 'mcp<2'") == printed


def test_the_note_on_library_errors_is_one_line_for_all_servers(project):
    server = SERVER.replace("mcp.run", "@mcp.tool()\ndef read(path: str):\n    return open(path).read()\nmcp.run")
    for name in "ab":
        project.write(within(name, V1 | {"server.py": server}))
    done = project.run("fix")
    assert (done.stdout + done.stderr).count("--keep-error-text all") == 1
    assert "--keep-error-text" not in project.run("fix").stderr
