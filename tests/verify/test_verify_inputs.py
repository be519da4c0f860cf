"""Choosing the sides and the command, and refusing what cannot be used."""

import subprocess
import sys

import pytest
from verify_support import EXAMPLE, FIXTURES, commit, copy, git, replace, verify

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.text.source import BadInput
from mcp_migrate.verify.calls import read_calls, read_only_calls
from mcp_migrate.verify.commands import found_command
from mcp_migrate.verify.declared import Declared
from mcp_migrate.verify.options import CannotVerify, Options
from mcp_migrate.verify.records import Subject
from mcp_migrate.verify.sides import Original

SERVER = 'from mcp.server.fastmcp import FastMCP\nmcp = FastMCP("s")\n'
MAIN = 'if __name__ == "__main__":\n    mcp.run()\n'


@pytest.fixture
def sides(tmp_path):
    return lambda path, **options: Original(knowledge(), Options(path, **options), tmp_path / "scratch").sides(
        lambda step: None
    )


def test_the_old_side_skips_a_half_done_port_and_the_commits_of_a_merged_branch(project, sides):
    copy(EXAMPLE, project)
    commit(project, "Start")
    git(project, "switch", "--quiet", "--create", "port")
    commit(project.write({"notes.txt": "still v1"}), "Prepare")
    project.fix()
    commit(project, "Port")
    git(project, "switch", "--quiet", "-")
    expected = commit(project, "Unrelated")
    replace(project, "pyproject.toml", "mcp>=1.2", "mcp>=2.3,<3")
    commit(project, "Raise the requirement only")
    git(project, "merge", "--quiet", "--no-edit", "port")
    old, new = sides(project.root)
    assert (old.source, new.source) == (f"commit {expected} (Unrelated)", "the working tree")
    assert not (old.tree / "notes.txt").exists()


def test_a_project_in_a_subfolder_keeps_its_neighbours(project, sides):
    project.write({"a/requirements.txt": "mcp<2\n", "a/server.py": SERVER + MAIN, "shared/data.txt": "x"})
    commit(project, "Start")
    project.fix()
    for side in sides(project.root / "a"):
        assert (side.project.root / "../shared/data.txt").read_text() == "x"


def test_a_shallow_clone_is_told_to_fetch_more(project, sides, tmp_path):
    copy(EXAMPLE, project)
    commit(project, "Start")
    project.fix()
    commit(project, "Port")
    git(project, "clone", "--quiet", "--depth=1", project.root.as_uri(), tmp_path / "clone")
    with pytest.raises(CannotVerify, match="fetch-depth: 0"):
        sides(tmp_path / "clone")


def test_an_unknown_base(project):
    copy(EXAMPLE, project)
    commit(project, "Start")
    done = verify(project, "--base", "nowhere")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith("error: --base: the repository has no commit `nowhere`.\n")


def test_a_ported_project_outside_git(project, sides):
    copy(EXAMPLE, project)
    project.fix()
    with pytest.raises(CannotVerify, match="not in a git repository"):
        sides(project.root)


def test_a_package_is_run_as_a_module(project, sides):
    main = "from .server import mcp\nmcp.run()\n"
    project.write({"requirements.txt": "mcp\n", "app/__init__.py": "", "app/server.py": SERVER + MAIN})
    old, _ = sides(project.write({"app/__main__.py": main, "tests/test_app.py": SERVER + MAIN}).root)
    assert found_command(old) == ["python", "-m", "app"]


def test_two_servers_need_a_command(project, sides):
    old, _ = sides(project.write({"requirements.txt": "mcp\n", "a.py": SERVER + MAIN, "b.py": SERVER + MAIN}).root)
    with pytest.raises(CannotVerify, match=r"`-- python a\.py`, `-- python b\.py`"):
        found_command(old)


PROJECT = '[project]\nname = "p"\nversion = "1"\n'


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({"requirements.txt": "mcp\n", "requirements-dev.txt": "httpx\n"}, "--requirements requirements.txt"),
        ({"pyproject.toml": PROJECT + 'dependencies = ["mcp"]\n[build-system]\nrequires = []\n'}, "--editable ."),
        (
            {"pyproject.toml": PROJECT + 'optional-dependencies = { all = ["mcp", "httpx"], serve = ["mcp"] }\n'},
            "--requirements pyproject.toml --extra=serve",
        ),
        ({"server.py": '# /// script\n# dependencies = ["mcp", "six"]\n# ///\n' + SERVER}, "mcp six"),
    ],
)
def test_a_side_gets_what_its_users_would_install(project, sides, files, arguments):
    old, _ = sides(project.write({"server.py": SERVER, **files}).root)
    assert Declared(old, ["python", "server.py"], []).arguments() == arguments.split()


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        (
            {"requirements.txt": "mcp\n", "requirements-dev.txt": "six\n", "requirements-docs.txt": ""},
            "--requirements=requirements-dev.txt",
        ),
        (
            {"pyproject.toml": PROJECT + 'dependencies = ["mcp"]\n[dependency-groups]\ntest = []\ndocs = []\n'},
            "--group=test",
        ),
        (
            {"pyproject.toml": PROJECT + 'dependencies = ["mcp"]\noptional-dependencies.dev = []\n[build-system]\n'},
            "--editable .[dev]",
        ),
        ({"pyproject.toml": PROJECT + 'dependencies = ["mcp"]\n[tool.uv]\ndev-dependencies = ["six"]\n'}, "six"),
        (
            {
                "pyproject.toml": '[tool.poetry.dependencies]\nmcp = "^1"\n[tool.poetry.group.dev.dependencies]\nSix = ">=1"\n'
            },
            "six>=1",
        ),
        ({"Pipfile": '[packages]\nmcp = "*"\n[dev-packages]\nsix = "*"\n'}, "six"),
    ],
)
def test_its_tests_get_what_its_developers_would_install(project, sides, files, arguments):
    old, _ = sides(project.write({"server.py": SERVER, **files}).root)
    assert Declared(old, [], []).arguments_for_tests() == arguments.split()


def test_a_library_is_pointed_to_its_tests(project, sides):
    copy(FIXTURES / "library", project)
    with pytest.raises(CannotVerify, match="verify --tests"):
        found_command(sides(project.root)[0])


def test_only_published_packages_are_held_to_their_locked_versions(project, sides):
    entry = '[[package]]\nname = "{}"\nversion = "1.9.0"\nsource = {{ {} = "." }}\n'
    copy(EXAMPLE, project)
    old, _ = sides(
        project.write({"uv.lock": entry.format("mcp", "registry") + entry.format("weather", "virtual")}).root
    )
    assert Declared(old, [], []).locked_versions() == ["mcp==1.9.0"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[\n{", "invalid JSON"),
        ("{}", "must hold a list"),
        ('[{"tool": "a"}, {"tool": "a", "args": {}}]', "entry 2 must have one of"),
        ('[{"tool": "a", "arguments": []}]', "must be an object"),
        ('[{"prompt": "a", "arguments": {"n": 1}}]', "must be strings"),
        ('[{"tool": "a", "answers": "decline"}]', '"answers" must be a list'),
        ('[{"tool": "a", "answers": [{"row": 7}]}]', '"answers" must be a list'),
        ('[{"tool": "a", "answers": [{"roots": ["no uri"]}]}]', '"answers" must be a list'),
    ],
)
def test_a_bad_calls_file(project, text, cause):
    with pytest.raises(BadInput, match=cause):
        read_calls(project.write({"calls.json": text}).root / "calls.json")


def test_made_up_arguments_follow_the_schema():
    properties = {"n": {"type": "integer", "minimum": 5}, "unit": {"$ref": "#/$defs/Unit"}, "note": {"type": "string"}}
    schema = {"properties": properties, "required": ["n", "unit"], "$defs": {"Unit": {"enum": ["m", "ft"]}}}
    answers = {
        Subject("tool", "depth"): {"inputSchema": schema, "annotations": {"readOnlyHint": True}},
        Subject("tool", "drain"): {"inputSchema": schema, "annotations": {"readOnlyHint": False}},
    }
    assert [*map(str, read_only_calls(answers))] == [
        'depth {"n": 5, "unit": "m"}',
        "depth {}",
        'depth {"n": [], "unit": "m"}',
    ]


def test_without_the_extra_it_says_how_to_get_it(project):
    code = """
import importlib.metadata as metadata
def missing(name): raise metadata.PackageNotFoundError(name)
metadata.version = missing
from mcp_migrate.cli import main
main()
"""
    done = subprocess.run([sys.executable, "-c", code, "verify"], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 2
    assert "'.[verify]'" in done.stderr
