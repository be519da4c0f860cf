"""Each format under `check`, `fix` and `pin`. UPDATE_FIXTURES=1 writes the expected files anew."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from mcp_migrate.workspace.settings import Major

FIXTURES = Path(__file__).parents[2] / "fixtures" / "manifests"
FORMATS = sorted(each.name for each in FIXTURES.iterdir())
SERVER = 'import httpx\nfrom mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP("tides", instructions=httpx.__name__)\n'
TARGETS = {"fixed": Major.V2, "pinned": Major.V1}


def load(project, name):
    shutil.copytree(FIXTURES / name / "before", project.root, dirs_exist_ok=True)
    return project if name == "script" else project.write({"server.py": SERVER})


def changed(project, before):
    return {name: data for name, data in project.snapshot().items() if name != "server.py" and data != before[name]}


def expected(name, result):
    folder = FIXTURES / name / result
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in folder.rglob("*") if each.is_file()}


@pytest.mark.parametrize("name", FORMATS)
def test_check_points_at_the_requirement(name, project):
    found = [each for each in load(project, name).check() if each.rule == "mcp-requirement"]
    assert found
    for each in found:
        assert each.path.read_text().splitlines()[each.line - 1] == each.source
        assert re.match(r"(?i)mcp|[>^*]", each.source[each.column - 1 :])


@pytest.mark.parametrize("result", TARGETS)
@pytest.mark.parametrize("name", FORMATS)
def test_edits(name, result, project):
    before = load(project, name).snapshot()
    assert project.fix(target=TARGETS[result]) == []
    if os.environ.get("UPDATE_FIXTURES"):
        shutil.rmtree(FIXTURES / name / result, ignore_errors=True)
        type(project)(FIXTURES / name / result).write(changed(project, before))
    assert changed(project, before) == expected(name, result)
    after = project.snapshot()
    assert (project.fix(target=TARGETS[result]), project.snapshot()) == ([], after)
    assert result == "fixed" or after.get("server.py") == before.get("server.py")


def crlf(data):
    return data.replace(b"\n", b"\r\n")


SAVED = {"crlf": crlf, "bom": lambda data: b"\xef\xbb\xbf" + data}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("result", TARGETS)
@pytest.mark.parametrize("name", FORMATS)
def test_files_as_windows_saves_them(name, result, form, project):
    project.write({file: SAVED[form](data) for file, data in load(project, name).snapshot().items()})
    before = project.snapshot()
    assert project.fix(target=TARGETS[result]) == []
    assert changed(project, before) == {file: SAVED[form](data) for file, data in expected(name, result).items()}


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_requirements_keep_their_encoding(encoding, project):
    project.write({"server.py": SERVER, "requirements.txt": "mcp>=1.2  # café\r\nhttpx\r\n".encode(encoding)}).fix()
    assert project.snapshot()["requirements.txt"] == "mcp>=2.3,<3  # café\r\nhttpx\r\n".encode(encoding)


@pytest.mark.parametrize("name", ["setup-cfg", "conda", "frozen"])
def test_line_ends_of_old_macs(name, project):
    project.write({file: data.replace(b"\n", b"\r") for file, data in load(project, name).snapshot().items()}).fix()
    for file, data in expected(name, "fixed").items():
        assert project.snapshot()[file] == data.replace(b"\n", b"\r")


RESOLVED = {
    "pep621": "pyproject.toml",
    "requirements": "requirements.txt",
    "frozen": "requirements.txt",
    "setup-py": "setup.py",
    "setup-cfg": "setup.cfg",
    "script": "tool.py",
}


@pytest.mark.parametrize(("result", "major"), [("fixed", "2"), ("pinned", "1")])
@pytest.mark.parametrize("name", RESOLVED)
def test_a_real_resolver_picks_the_major(name, result, major, project):
    load(project, name).fix(target=TARGETS[result])
    command = [find_uv_bin(), "pip", "compile", "-q", "-p", sys.executable, RESOLVED[name]]
    resolved = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True).stdout
    assert re.findall(r"(?m)^mcp==(\d)", resolved) == [major]
    assert re.search(r"(?m)^httpx==", resolved)
