"""Whatever happens during a write, the tree is as it was, or the next run completes it."""

import json
import resource
import signal
import subprocess
import sys

import pytest

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.engine import migration, writing
from mcp_migrate.engine.run import Run
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.settings import Settings

SERVER = "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a', 'Use it.')\n"
FILES = {"a.py": SERVER, "pkg/b.py": SERVER + "#" * 5000 + "\n", "requirements.txt": "mcp\n"}
DIE_AT_STEP = """
import os, sys
left = int(sys.argv.pop(1)); number = int(sys.argv.pop(1))
def count(event, arguments):
    global left
    if event in ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir") and "pending" in str(arguments[0]):
        left -= 1
        if left == -1:
            os.kill(os.getpid(), number)
sys.addaudithook(count)
import mcp_migrate.__main__
"""


@pytest.fixture
def migrated(project, tmp_path):
    twin = type(project)(tmp_path / "twin").write(FILES)
    twin.fix()
    return twin.snapshot()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_signal_at_any_step(number, project, migrated):
    original, states = project.write(FILES).snapshot(), set()
    for step in range(40):
        command = [sys.executable, "-c", DIE_AT_STEP, str(step), str(int(number)), "fix"]
        done = subprocess.run(command, cwd=project.write(FILES).root, capture_output=True, text=True)
        if done.returncode == 0:
            break
        assert "Traceback" not in done.stderr
        now = project.snapshot()
        assert all(now[name] in (original[name], migrated[name]) for name in FILES)
        states.add(written := sum(now[name] == migrated[name] for name in FILES))
        if 0 < written < len(FILES):
            assert project.run("check").returncode == 2
        assert (project.run("fix").returncode, project.snapshot()) == (0, migrated)
    assert done.returncode == 0
    assert states == ({0, 1, 2, 3} if number == signal.SIGKILL else {0, 3})


def test_a_full_disk(project):
    before = project.write(FILES).snapshot()
    done = project.run("fix", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert (done.returncode, project.snapshot()) == (2, before)
    assert "pkg/b.py: File too large" in done.stderr


def test_a_read_only_file(project):
    before = project.write(FILES).snapshot()
    (project.root / "pkg/b.py").chmod(0o444)
    done = project.run("fix")
    assert (done.returncode, project.snapshot()) == (2, before)
    assert "pkg/b.py: is read-only" in done.stderr


def test_a_file_that_changed_since_it_was_read(project):
    run = Run.of(migration.fix, knowledge(), Settings((project.write(FILES).root,)))
    edited = project.write({"pkg/b.py": "print('mine')\n"}).snapshot()
    with pytest.raises(BadInput, match="changed while we worked"):
        writing.write(run.changes)
    assert project.snapshot() == edited


@pytest.mark.parametrize("journal", [json.dumps([["../outside.py", None]]), json.dumps([[".git/hook", None]]), "{"])
def test_a_journal_that_is_not_ours_moves_nothing(journal, project):
    before = project.write(
        {**FILES, ".mcp-migrate-pending/journal.json": journal, ".mcp-migrate-pending/0": "x"}
    ).snapshot()
    done = project.run("fix")
    assert (done.returncode, project.snapshot()) == (2, before)
    assert "was not left by us" in done.stderr
    assert not (project.root.parent / "outside.py").exists()


def test_projects_in_several_processes_give_the_same_result(project, migrated):
    padding = {f"pad{number}.py": "" for number in range(80)}
    for team in "xyz":
        project.write({f"{team}/{name}": text for name, text in (FILES | padding).items()})
    assert project.run("fix").returncode == 0
    after = project.snapshot()
    assert all(after[f"{team}/{name}"] == migrated[name] for team in "xyz" for name in FILES)
