"""The compat module passes the gates of the project that gets it."""

import subprocess
import sys

import pytest
from mcp_migrate.rules.both.exports import STAND_INS
from mcp_migrate.rules.both.needs import offered_functions
from mcp_migrate.rules.both.ways import WAYS
from mcp_migrate.rules.templates import template

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.engine import migration
from mcp_migrate.engine.run import Run
from mcp_migrate.workspace.projects import COMPAT_MARK
from mcp_migrate.workspace.settings import Major, Settings

PYPROJECT = '[project]\nname = "tides"\nversion = "1.0"\ndependencies = ["mcp>=1.10"]\n'
SERVER = 'from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP("tides")\n'
READER = "from mcp.types import CallToolResult\n\n\ndef failed(result: CallToolResult):\n    return result.isError\n"
NOTICE = "# Copyright 2025 Harbour Ltd.\n# SPDX-License-Identifier: MIT\n"


def with_everything(project):
    """A stub that lists every feature, and a module that imports every name, make `fix` write it all."""
    lines = template("compat").path.read_text().splitlines()
    flags = {
        word for line in lines if line.endswith(" = ANY") for word in line.split(" = ")[:-1] if word.isidentifier()
    }
    features = ", ".join(flag.lower().replace("_", "-") for flag in sorted(flags))
    imports = [f"from _mcp_compat import {name}" for name in offered_functions() - flags - {"OWN_ERRORS"}]
    imports += ["from {} import {}".format(*path.rsplit(".", 1)) for path in STAND_INS]
    project.write({"_mcp_compat.py": f'"""{COMPAT_MARK}\nFeatures: {features}."""\n', "app.py": "\n".join(imports)})
    project.fix()
    assert "class _RaisingClient" in project.read("_mcp_compat.py")


@pytest.mark.parametrize(("width", "python"), [(79, "py310"), (120, "py314")])
def test_it_is_clean_under_all_of_ruffs_rules(project, width, python):
    settings = f'line-length = {width}\ntarget-version = "{python}"\nlint.select = ["ALL"]\n'
    settings += 'lint.ignore = ["COM812", "CPY001"]\n'
    with_everything(project.write({"pyproject.toml": PYPROJECT, "ruff.toml": settings}))
    for command in (["check"], ["format", "--check"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--no-cache", "_mcp_compat.py"]
        done = subprocess.run(ruff, cwd=project.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("openings", "header"),
    [
        ([NOTICE, f"#!/usr/bin/env python\n{NOTICE}# ruff: noqa: E501\n", ""], NOTICE + "\n"),
        ([NOTICE, "", ""], ""),
        (["# Copyright Ann\n", "# Copyright Bob\n"], ""),
        (["# Tides, by port.\n"] * 2, ""),
    ],
)
def test_it_carries_the_notice_that_the_other_files_share(project, openings, header):
    files = {f"app{number}.py": opening + SERVER for number, opening in enumerate(openings)}
    assert project.write({"pyproject.toml": PYPROJECT, **files}).fix(target=Major.BOTH) == []
    assert project.read("_mcp_compat.py").startswith(header + '"""')


def test_a_field_is_read_with_its_type_there_and_back(project):
    project.write({"pyproject.toml": PYPROJECT, "app.py": READER}).fix(target=Major.BOTH)
    assert "def get_is_error(result: object) -> bool:" in project.read("_mcp_compat.py")
    project.fix(target=Major.V2)
    assert project.read("app.py") == READER.replace("isError", "is_error")


LAZY = """from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mcp.types import CallToolResult


def failed(result: "CallToolResult"):
    return result.isError
"""


@pytest.mark.parametrize(("table", "indent"), [("[project.optional-dependencies]\nmcp", "    "), ("dependencies", "")])
def test_a_module_stays_importable_where_the_sdk_is_an_extra(project, table, indent):
    project.write({"pyproject.toml": PYPROJECT.replace("dependencies", table), "app.py": LAZY})
    assert project.fix(target=Major.BOTH) == []
    imports = [line for line in project.read("app.py").splitlines() if "_mcp_compat" in line]
    assert imports == [f"{indent}from _mcp_compat import get_is_error"]
    project.fix(target=Major.V2)
    assert project.read("app.py").split() == LAZY.replace("isError", "is_error").split()


def crash(*arguments):
    raise KeyError("tide")


def bugs(project):
    project.write({"pyproject.toml": PYPROJECT, "app.py": READER})
    run = Run.of(migration.check, knowledge(), Settings((project.root,), target=Major.BOTH))
    return [bug.partition(" failed on ")[0] for outcome in run.outcomes for bug in outcome.bugs]


def test_a_crash_in_a_rule_is_reported_under_its_id(project, monkeypatch):
    from mcp_migrate.rules.both.targeting import FOR_V2

    monkeypatch.setitem(FOR_V2, "mount-path", FOR_V2["mount-path"]._replace(check=crash))
    assert bugs(project) == ["rule mount-path"]


def test_so_is_a_crash_in_the_spelling_of_its_fix(project, monkeypatch):
    monkeypatch.setitem(WAYS, "attribute", crash)
    assert bugs(project) == ["rule camel-attribute"]


LISTING = 'from mcp.types import Tool\n\ntools: list[Tool] = [Tool(name="tide", inputSchema={})]\n'


@pytest.mark.parametrize(
    ("files", "callee"),
    [
        ({"mypy.ini": ""}, "make_tool"),
        ({"pyproject.toml": PYPROJECT + "\n[tool.pyright]\n"}, "make_tool"),
        ({"mypy.ini": "", "test_app.py": 'from unittest.mock import patch\n\npatch("app.Tool")\n'}, "Tool"),
        ({}, "Tool"),
    ],
)
def test_old_keywords_are_kept_from_a_type_checker_if_there_is_one(project, files, callee):
    assert project.write({"pyproject.toml": PYPROJECT, "app.py": LISTING, **files}).fix(target=Major.BOTH) == []
    assert f'list[Tool] = [{callee}(name="tide", inputSchema={{}})]' in project.read("app.py")
    project.fix(target=Major.V2)
    assert project.read("app.py") == LISTING.replace("inputSchema", "input_schema")


def test_a_test_that_only_builds_the_class_changes_in_its_import(project):
    test = LISTING.replace(": list[Tool]", "")
    project.write({"pyproject.toml": PYPROJECT, "mypy.ini": "", "test_app.py": test}).fix(target=Major.BOTH)
    assert project.read("test_app.py") == test.replace("mcp.types", "_mcp_compat")


@pytest.mark.parametrize("builder", ["app.py", "test_app.py"])
def test_a_class_that_has_to_move_keeps_its_name_from_a_namesake(project, builder):
    files = {builder: LISTING.replace(": list[Tool]", ""), "wrap.py": "from mcp.server.fastmcp.tools import Tool\n"}
    assert project.write({"pyproject.toml": PYPROJECT, "mypy.ini": "", **files}).fix(target=Major.BOTH) == []
    assert project.read("wrap.py") == "from _mcp_compat import Tool\n"
    assert "make_tool(" in project.read(builder)


EARLIER_MODULE = f'''"""{COMPAT_MARK}"""

MCP_V2 = not version("mcp").startswith("1.")
sdk_httpx: Any = _pick("httpx", "httpx2")


def sdk_field(value: Any, name: str, default: Any = _REQUIRED) -> Any: ...
'''


def test_a_module_in_an_earlier_spelling_is_accepted_and_taken_out(project):
    project.write({"pyproject.toml": PYPROJECT + "\n[tool.mypy]\n", "listing.py": "import mcp"}).fix(target=Major.BOTH)
    reader = READER.replace("result.isError", 'sdk_field(result, "isError"), sdk_httpx.Timeout')
    reader = "from _mcp_compat import sdk_field, sdk_httpx\n" + reader
    project.write({"_mcp_compat.py": EARLIER_MODULE, "app.py": reader, "listing.py": LISTING})
    assert project.check() == []
    project.fix(target=Major.V2)
    assert "_mcp_compat.py" not in project.snapshot()
    assert "result.is_error" in project.read("app.py")


def test_it_imports_no_name_twice_where_ruff_cannot_tidy_it(project):
    with_everything(project.write({"pyproject.toml": PYPROJECT, "ruff.toml": 'extend = "missing.toml"\n'}))
    assert project.read("_mcp_compat.py").count("import TYPE_CHECKING") == 1
