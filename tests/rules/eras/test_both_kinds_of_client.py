"""Migrated servers give a 2025 client and a 2026-07-28 one the answers that v1 gave, on the oldest and newest 2.x."""

import json
import shutil
import subprocess

import pytest
from conftest import ROOT

FIXTURES = ROOT / "fixtures" / "eras"
RELEASES = {"oldest": ("mcp==2.3.0",), "newest": ("mcp>=2.3,<3", "pytest", "httpx")}
ABLE, UNABLE = True, False
CALLS = {
    "tools": [
        ((UNABLE, "depth", {"metres": 4}), ["5"]),
        ((ABLE, "release", {"berth": "no"}), ["kept", "Release no?"]),
        ((ABLE, "release", {"berth": "a"}), ["a", "Release a?"]),
        ((ABLE, "release", {"berth": "b", "force": True}), ["a b"]),
        ((UNABLE, "release", {"berth": "c"}), ["a b c"]),
        (
            (ABLE, "dredge", {"first": "no", "second": "a"}),
            ["['a'] in file:///work", "Dredge no?", "Dredge a?", "roots"],
        ),
        (
            (ABLE, "dredge", {"first": "a", "second": "a"}),
            ["['a', 'a'] in file:///work", "Dredge a?", "Dredge a?", "roots"],
        ),
        ((ABLE, "flood", {"berth": "no"}), ["decline", "Flood no?"]),
        ((UNABLE, "flood", {"berth": "a"}), ["unasked"]),
        ((ABLE, "shorten", {"text": "this"}), ["brief", "Shorten this (9)"]),
    ],
    "lowlevel": [
        ((ABLE, "open", {"gate": "no"}), ["shut", "Open no?"]),
        ((ABLE, "open", {"gate": "east"}), ["brief", "Open east?", "Log it (5)"]),
        ((UNABLE, "open", {"gate": "east"}), ["unasked"]),
    ],
}


def migrate(name, project):
    shutil.copytree(FIXTURES / name, project.root, dirs_exist_ok=True)
    assert project.fix() == []
    assert project.check() == []


def run(project, *command):
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("name", CALLS)
def test_questions_and_changes_reach_both(name, release, project, sdk_python):
    migrate(name, project)
    calls, answers = zip(*CALLS[name], strict=True)
    for mode in ("legacy", "auto"):
        seen = run(project, sdk_python(*RELEASES[release]), FIXTURES / "client.py", mode, json.dumps(calls))
        assert json.loads(seen) == {"calls": list(answers), "changes": 1}, mode


def test_tests_that_mock_a_question_or_take_a_handler_pass_unchanged(project, sdk_python):
    migrate("tools", project)
    assert project.read("test_guard.py") == (FIXTURES / "tools" / "test_guard.py").read_text()
    assert "2 passed" in run(project, sdk_python(*RELEASES["newest"]), "-m", "pytest", "-q")
