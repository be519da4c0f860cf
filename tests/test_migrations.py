"""Each fixture is a v1 project whose `main.py` prints what it does. After `fix` it must print the same on v2.

`v2/` holds the files that `fix` changes. Run with UPDATE_FIXTURES=1 to write them afresh, then read the diff.
"""

import os
import shutil
import subprocess

import pytest
from conftest import ROOT, Project

FIXTURES = ROOT / "fixtures" / "migrations"
NAMES = sorted(each.name for each in FIXTURES.iterdir())
V1 = ("mcp==1.30.0", "pytest")
V2 = ("mcp>=2.3,<3", "pytest", "httpx")


def copy_of(name, project):
    shutil.copytree(FIXTURES / name / "v1", project.root, dirs_exist_ok=True)
    return project


def observe(python, project):
    env = {**os.environ, "PYTHONPATH": str(ROOT / "tests" / "support"), "PYTHONDONTWRITEBYTECODE": "1", "NO_PROXY": "*"}
    done = subprocess.run([python, "main.py"], cwd=project.root, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.strip()
    return done.stdout


@pytest.mark.parametrize("name", NAMES)
def test_gives_the_expected_text(name, project):
    before = copy_of(name, project).snapshot()
    assert [each for each in project.fix() if each.severity == "error"] == []
    after = project.snapshot()
    changed = {path: data for path, data in after.items() if before.get(path) != data}
    expected = Project(FIXTURES / name / "v2")
    if os.environ.get("UPDATE_FIXTURES"):
        shutil.rmtree(expected.root, ignore_errors=True)
        expected.write(changed)
    assert changed
    assert changed == expected.snapshot()
    assert [each for each in project.check() if each.severity == "error"] == []
    project.fix()
    assert project.snapshot() == after


@pytest.mark.parametrize("name", NAMES)
def test_behaves_as_it_did_on_v1(name, project, sdk_python):
    on_v1 = observe(sdk_python(*V1), copy_of(name, project))
    project.fix()
    assert observe(sdk_python(*V2), project) == on_v1
