"""What a requirement means for the code beside it."""

import random

import pytest
from packaging.specifiers import SpecifierSet

from mcp_migrate.workspace.manifests.versions import Versions
from mcp_migrate.workspace.settings import Major

V1 = "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a')\n"
V2 = "from mcp.server.mcpserver import MCPServer\n\nmcp = MCPServer('a')\n"
PYPROJECT = '[project]\nname = "a"\ndependencies = ["mcp>=1.2"]\n'


def said(findings):
    return sorted(f"{each.severity.value} {each.rule}" for each in findings)


@pytest.mark.parametrize(
    ("requirements", "expected"),
    [
        *((each, ["error mcp-requirement"]) for each in ("mcp", "MCP[cli]>=1.2", "mcp~=1.9", "mcp==1.*", "mcp<3")),
        *((each, ["error mcp-requirement"]) for each in ("mcp<=2", "mcp!=2.1", "mcp<2; os_name == 'nt'")),
        ("mcp @ git+https://example.com/sdk.git@v1.9.0", ["error mcp-requirement"]),
        *((each, []) for each in ("mcp>=2,<3", "mcp~=2.3", "mcp==2.*", "mcp==2.0.0b1", "mcp!=1.*,!=0.*,<3")),
        ("mcp @ git+https://example.com/sdk.git@main", []),
        ("mcp>=2.3", ["warning mcp-uncapped"]),
        ("mcp-foo\nmcp_types\nfastmcp>=4", ["warning mcp-undeclared"]),
        ("mcp\n-c constraints.txt", []),
    ],
)
def test_under_v2_code(requirements, expected, project):
    files = {"constraints.txt": "mcp>=2.3,<3\n"} if "-c" in requirements else {}
    assert (
        said(project.write({"server.py": V2, "requirements.txt": requirements, **files}).check(ignore=())) == expected
    )


def test_a_release_that_the_text_hides_needs_a_person(project):
    project.write({"server.py": V1, "Dockerfile": "ARG SDK=1.9.4\nRUN pip install mcp==${SDK}\n"})
    assert [(each.rule, each.line) for each in project.fix()] == [("mcp-source", 2)]


def test_an_undeclared_sdk_is_declared_with_the_migration(project):
    assert project.write({"server.py": V1, "requirements.txt": "rich\n"}).fix(ignore=()) == []
    assert project.read("requirements.txt") == "rich\nmcp>=2.3,<3\n"


def test_a_low_python_floor_is_a_note(project):
    project.write({"server.py": V2, "pyproject.toml": PYPROJECT.replace("1.2", "2,<3") + 'requires-python = ">=3.9"\n'})
    done = project.run("check", "--verbose")
    assert (done.returncode, "pyproject.toml:4:20: note [python-floor]" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("code", "requirements", "expected"),
    [
        ("import httpx", "mcp>=2.3,<3", ["error lost-transitive"]),
        ("import httpx", "mcp>=2.3,<3\nopenai", ["warning lost-transitive"]),
        ("import httpx2", "mcp>=2.3,<3", []),
        ("import dotenv", "mcp[cli]>=2.3,<3", []),
        ("import certifi", "mcp>=2.3,<3\nrequests", []),
    ],
)
def test_what_v2_does_not_bring(code, requirements, expected, project):
    assert said(project.write({"server.py": f"{code}\n{V2}", "requirements.txt": requirements}).check()) == expected


def test_a_development_group_does_not_serve_the_server(project):
    project.write(
        {"server.py": f"import httpx\n{V1}", "pyproject.toml": PYPROJECT + '[dependency-groups]\ndev = ["httpx"]\n'}
    )
    project.fix()
    assert 'dependencies = ["httpx>=0.27,<1", "mcp>=2.3,<3"]' in project.read("pyproject.toml")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "pytest.ini",
            "[pytest]\nfilterwarnings =\n    error\n",
            "[pytest]\nfilterwarnings =\n    error\n    FILTER\n",
        ),
        ("pytest.ini", "[pytest]\naddopts = -W error -q\n", "[pytest]\naddopts = -W error -WFILTER -q\n"),
        (
            "pyproject.toml",
            '[tool.pytest]\nfilterwarnings = ["error"]\n',
            '[tool.pytest]\nfilterwarnings = ["error", "FILTER"]\n',
        ),
        ("pytest.ini", "[pytest]\nfilterwarnings = error::ResourceWarning\n", None),
    ],
)
def test_warnings_as_errors(name, before, after, project):
    tool = "@mcp.tool()\nasync def f(ctx: Context):\n    await ctx.info('x')\n"
    code = V1.replace("import FastMCP", "import Context, FastMCP") + tool
    project.write({"server.py": code, "requirements.txt": "mcp", name: before}).fix()
    assert project.read(name) == (after or before).replace("FILTER", "default::mcp.MCPDeprecationWarning")


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("pyproject.toml", '[project]\ndependencies = ["mcp"]\nname = \n', 3),
        ("pyproject.toml", '[project]\ndependencies = ["mcp>=>1"]\n', 2),
        ("pyproject.toml", '[project]\ndependencies = "mcp"\n', 2),
        ("Pipfile", "[packages]\nmcp = 1\n", 2),
        ("tool.py", '# /// script\n# dependencies = ["mcp"]\n# ///\nprint(]\n', 4),
        ("requirements.txt", "rich\nmcp=1.2\n", 2),
        ("setup.cfg", "[options]\ninstall_requires = mcp\nnonsense\n", 3),
        ("setup.py", "from setuptools import setup\nsetup(install_requires=['mcp']\n", 2),
        ("environment.yml", "dependencies:\n  - mcp\n - rich\n", 3),
        ("uv.lock", '[[package]]\nname = "mcp"\n<<<<<<< HEAD\n', 3),
        (".mcp.json", '{"args": ["run", "--with", "mcp"]\n"x": 1}', 2),
        ("a.ipynb", '{"cells": ["import mcp"\n"x"]}', 2),
    ],
)
def test_a_malformed_file_is_named_and_left(name, text, line, project):
    done = project.write({"server.py": V1, name: text}).run("fix")
    assert (done.returncode, project.read(name)) == (2, text)
    assert f"error: {name}:{line}: " in done.stderr


def test_pin_holds_until_fix_is_told_to_move(project):
    project.write({"server.py": V1, "pyproject.toml": PYPROJECT})
    assert [project.run(each).returncode for each in ("check", "pin", "check", "fix")] == [1, 0, 0, 0]
    assert project.read("server.py") == V1
    project.write({"requirements.txt": "mcp\n"})
    assert [project.run(each).returncode for each in ("check", "fix")] == [1, 0]
    assert (project.read("requirements.txt"), project.read("server.py")) == ("mcp<2\n", V1)
    assert project.run("fix", "--target", "v2").returncode == 0
    assert project.read("server.py") == V2
    assert project.read("pyproject.toml").rstrip() == PYPROJECT.replace("1.2", "2.3,<3").rstrip()


def test_pin_without_pyproject_says_to_pass_the_target(project):
    done = project.write({"server.py": V1, "requirements.txt": "mcp>=1.2\n"}).run("pin")
    assert (done.returncode, "`--target v1`" in done.stderr) == (0, True)


def test_pin_refuses_v2_code(project):
    before = project.write({"server.py": V2, "pyproject.toml": PYPROJECT}).snapshot()
    assert said(project.fix(target=Major.V1)) == ["error mcp-requirement"]
    assert project.snapshot() == before


def test_a_capped_specifier_loses_v2_and_nothing_else():
    choose = random.Random(5)
    releases = [
        f"{major}.{minor}.{patch}" for major in range(4) for minor in (0, 1, 2, 9, 10, 30) for patch in (0, 1, 4)
    ]
    releases += ["2.0.0a1", "2.0.0rc1", "1.9.0.post1"]

    def clause():
        operator, version = choose.choice(["==", "!=", ">=", "<=", ">", "<", "~="]), choose.choice(releases[:-3])
        parts = version.split(".")[: choose.randint(1 + (operator == "~="), 3)]
        return operator + ".".join(parts) + ".*" * (operator in ("==", "!=") and choose.random() < 0.5)

    for _ in range(500):
        text = ",".join(clause() for _ in range(choose.randint(0, 3)))
        before, after = (
            set(SpecifierSet(each).filter(releases, True)) for each in (text, Versions.parse(text).capped(2))
        )
        assert not [each for each in after if each[0] >= "2"], text
        assert after >= {each for each in before if each[0] == "1"}, text
        if any(release[0] < "2" for release in before):
            assert after <= before, text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run.sh", 'echo "pip install mcp"\nuv run server.py --with mcp\npip install -r requirements.txt mcp-foo\n'),
        ("ci.yml", "steps:\n  - name: pip install mcp\n    run: pip install -e . mcp\n"),
        ("Dockerfile", 'RUN echo "pip install mcp" # uv add mcp\nCMD ["uvx", "--with", "mcp<2", "another"]\n'),
    ],
)
def test_words_that_install_nothing_for_this_code(name, text, project):
    assert project.write({"server.py": V1, "requirements.txt": "mcp", name: text}).fix() == []
    assert project.read(name) == text


def test_a_package_that_a_command_adds_to_the_project_is_installed_with_its_requirements(project):
    manifest = '[project]\nname = "a"\nversion = "1"\ndependencies = ["httpx"]\n'
    files = {"server.py": "import httpx\n" + V1, "pyproject.toml": manifest, "setup.sh": "uv add mcp\n"}
    assert project.write(files).fix() == []
    assert project.read("setup.sh") == 'uv add "mcp>=2.3,<3"\n'


def test_a_project_that_uses_only_fastmcp_is_left_alone(project):
    files = {"server.py": "from fastmcp import FastMCP\n", "requirements.txt": "fastmcp<3\nmcp<2\n"}
    assert project.write(files).check() == []


def test_an_undeclared_sdk_goes_into_the_main_requirements(project):
    project.write({"server.py": V1, "requirements-docs.txt": "sphinx\n", "requirements.txt": "rich\n"}).fix(ignore=())
    assert project.read("requirements-docs.txt") == "sphinx\n"
    assert project.read("requirements.txt") == "rich\nmcp>=2.3,<3\n"


def test_an_optional_sdk_is_not_made_a_requirement(project):
    code = "try:\n    from mcp.server.fastmcp import FastMCP\nexcept ImportError:\n    pass\n"
    left = project.write({"server.py": code, "requirements.txt": "rich\n"}).fix(ignore=())
    assert [(each.rule, each.fix.value) for each in left] == [("mcp-undeclared", "unsafe")]
    assert project.read("requirements.txt") == "rich\n"
