"""Whatever happens during a write, the tree is as it was, or the next run completes it."""

import json
import multiprocessing
import resource
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.engine import migration, writing
from mcp_migrate.engine.outcome import Change
from mcp_migrate.engine.run import Run
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.settings import Settings

SERVER = "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a', 'Use it.')\n"
FILES = {"a.py": SERVER, "pkg/b.py": SERVER + "#" * 5000 + "\n", "requirements.txt": "mcp\n"}
DIE_AT_STEP = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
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


@pytest.mark.parametrize("large", ["a.py", "requirements.txt"])
def test_a_full_disk(large, project):
    files = {"a.py": SERVER, "requirements.txt": "mcp\n"}
    before = project.write(files | {large: files[large] + "#" * 5000 + "\n"}).snapshot()
    done = project.run("fix", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert (done.returncode, project.snapshot()) == (2, before)
    assert "File too large; nothing" in done.stderr
    assert "a bug" not in done.stderr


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


def kill_among_the_renames(project):
    """Leaves some files written and some not, and gives the folder that the others wait in."""
    script = """
import os, signal, sys
def die(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("b.py"):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
import mcp_migrate.__main__
"""
    subprocess.run([sys.executable, "-c", script, "fix"], cwd=project.write(FILES).root)
    assert "MCPServer" in project.read("a.py")
    assert project.read("pkg/b.py") == FILES["pkg/b.py"]
    (stage,) = project.root.glob(".mcp-migrate-pending*")
    return stage


def test_only_a_fix_of_those_files_completes_a_killed_one_and_says_so(project, migrated):
    kill_among_the_renames(project)
    half = project.snapshot()
    for arguments in ["pin"], ["diff"], ["fix", "a.py"]:
        done = project.run(*arguments)
        assert (done.returncode, project.snapshot()) == (2, half)
        assert "a fix was interrupted" in done.stderr
    done = project.run("fix")
    assert "Completed a fix that was interrupted, in pkg/b.py and requirements.txt." in done.stderr
    assert project.snapshot() == migrated


def test_a_killed_fix_that_was_undone_is_forgotten(project):
    kill_among_the_renames(project)
    assert project.write(FILES).run("pin").returncode == 0
    assert project.snapshot() == {
        name: text.encode() for name, text in (FILES | {"requirements.txt": "mcp<2\n"}).items()
    }


def test_a_killed_fix_does_not_overwrite_later_edits(project):
    kill_among_the_renames(project)
    edited = project.write({"pkg/b.py": "print('mine')\n"}).snapshot()
    done = project.run("fix")
    assert (done.returncode, project.snapshot()) == (2, edited)
    assert "files have changed since" in done.stderr


def test_a_stage_that_arrives_with_a_copy_of_the_tree_moves_nothing(project, tmp_path):
    kill_among_the_renames(project)
    copy = type(project)(shutil.copytree(project.root, tmp_path / "copy"))
    before = copy.snapshot()
    done = copy.run("fix")
    assert (done.returncode, copy.snapshot()) == (2, before)
    assert "was not left by us" in done.stderr


@pytest.mark.parametrize("folder", ["", "vendor/"])
@pytest.mark.parametrize("name", ["../outside.py", ".git/hook", "extra.py"])
def test_a_journal_that_is_not_ours_moves_nothing(folder, name, project):
    stage = f"{folder}.mcp-migrate-pending"
    journal = json.dumps({"seal": [1, 1], "files": [[name, None, 0]]})
    project.write({**FILES, f"{stage}/journal.json": journal, f"{stage}/seal": "", f"{stage}/0": "x"})
    done = project.run("fix", "--exclude", "vendor")
    assert done.returncode == 2
    assert "was not left by us" in done.stderr
    assert project.read(f"{stage}/0") == "x"
    assert not (project.root / folder / name).exists()


def test_a_folder_that_only_has_the_name_of_a_stage_is_kept(project):
    assert project.write({**FILES, ".mcp-migrate-pending/notes.txt": "mine"}).run("fix").returncode == 0
    assert project.read(".mcp-migrate-pending/notes.txt") == "mine"


def test_of_two_writers_at_once_one_writes_all_and_the_other_nothing(project):
    names = [f"file{number}.txt" for number in range(200)]
    project.write(dict.fromkeys(names, "old"))
    with ThreadPoolExecutor() as pool:
        plans = [[Change(project.root / name, b"old", text) for name in names] for text in (b"one", b"two")]
        attempts = [pool.submit(writing.write, changes) for changes in plans]
    (failure,) = filter(None, (attempt.exception() for attempt in attempts))
    assert "changed while we worked" in failure.cause
    assert set(project.snapshot().values()) in ({b"one"}, {b"two"})


def test_projects_in_several_processes_give_the_same_result(project, migrated):
    padding = {f"pad{number}.py": "" for number in range(80)}
    for team in "xyz":
        project.write({f"{team}/{name}": text for name, text in (FILES | padding).items()})
    assert project.run("fix").returncode == 0
    after = project.snapshot()
    assert all(after[f"{team}/{name}"] == migrated[name] for team in "xyz" for name in FILES)


def test_the_pool_of_processes_is_gone_when_the_results_are_in(project):
    for team in "xyz":
        project.write({f"{team}/{name}": text for name, text in FILES.items()})
        project.write({f"{team}/pad{number}.py": "" for number in range(80)})
    threads = threading.active_count()
    assert project.check()
    assert (threading.active_count(), multiprocessing.active_children()) == (threads, [])
