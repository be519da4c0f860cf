import pytest

SERVER = "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a')\n"
V1 = {"requirements.txt": "mcp<2\n", "server.py": SERVER}


def places(found):
    return [(each.rule, each.path.name) for each in found if each.rule not in ("fastmcp-class", "mcp-requirement")]


def test_the_image_of_the_server_itself_moves_with_it(project):
    code = f'{SERVER}NEEDS = ["mcp[cli]>=1.2,<2", "httpx"]\nimage = base.uv_pip_install(NEEDS)\n'
    assert project.write({**V1, "server.py": code}).fix() == []
    assert '["mcp[cli]>=2.3,<3", "httpx"]' in project.read("server.py")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("deploy.py", 'image = base.pip_install("mcp==1.9.4")\n'),
        ("boot.py", 'run([sys.executable, "-m", "pip", "install", "mcp~=1.9"])\n'),
        ("host.py", 'run(["uv", "run", "--with", "mcp<2", "server.py"])\n'),
        ("bin/cli.js", 'spawn("uv", ["run", "--with", "mcp==1.9.4", "server.py"]);\n'),
        (".devcontainer/devcontainer.json", """{"postCreateCommand": "pip install 'mcp==1.*'"}\n"""),
        ("part/manifest.json", '{"requirements": ["mcp==1.9.4"]}\n'),
    ],
)
def test_another_install_of_v1_is_named_and_its_fix_is_a_guess(project, name, text):
    project.write({**V1, name: text})
    assert places(project.check()) == [("stray-pin", name.rpartition("/")[2])]
    assert project.fix(unsafe_fixes=True) == []
    assert "mcp>=2.3,<3" in project.read(name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("deploy.py", 'image = base.pip_install("mcp>=1.9", "fastmcp==1.0", "some-mcp==1.2")\n'),
        ("host.py", 'run(["uv", "tool", "run", "--with", "mcp<2", "other-server"])\n'),
        ("hints.py", """HINT = "Run pip install 'mcp<2'"\n"""),
        ("bin/cli.js", """console.error("Run pip install 'mcp<2'");\n"""),
        ("test_image.py", 'image = base.pip_install("mcp==1.9.4")\n'),
        ("manifest.json", '{"command": "uv", "args": ["run", "--with", "mcp==1.9.4", "server.py"]}\n'),
    ],
)
def test_other_mentions_are_no_stray_pins(project, name, text):
    assert places(project.write({**V1, name: text}).check()) == []


@pytest.mark.parametrize(("day", "expected"), [("2025-06-01", [("release-cutoff", "Dockerfile")]), ("2099-01-01", [])])
def test_a_cutoff_in_a_variable_counts(project, day, expected):
    assert places(project.write({**V1, "Dockerfile": f"ENV UV_EXCLUDE_NEWER={day}\nRUN uv sync\n"}).fix()) == expected


def test_a_hidden_import_in_a_build_script_follows(project):
    project.write({**V1, "build.py": 'run(["server.py", "--hidden-import=mcp.server.fastmcp"])\n'}).fix()
    assert '"--hidden-import=mcp.server.mcpserver"' in project.read("build.py")
