"""Programs inside other files, and faults of hand ports that hide behind a factory or a flag."""

import pytest

V1 = {"requirements.txt": "mcp>=1.24,<2\n", "app.py": "from mcp.server.fastmcp import FastMCP\n"}
V2 = {"requirements.txt": "mcp>=2.3,<3\nhttpx2\n"}


def rules_of(diagnostics):
    return [each.rule for each in diagnostics]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("package.json", '{"scripts": {"postinstall": "python -c \'%s\'"}}\n'),
        ("launch.js", 'spawnSync(python, ["-c", "%s"]);\n'),
        ("tox.ini", '[testenv]\ncommands = python -c "%s"\n'),
    ],
)
def test_a_one_line_probe_follows(project, name, form):
    assert not project.write({**V1, name: form % "from mcp.server.fastmcp import FastMCP"}).fix()
    assert project.read(name) == form % "from mcp.server.mcpserver import MCPServer"


def test_a_probe_that_python_starts_follows(project):
    form = 'import subprocess\nsubprocess.run(["python", "-c", "import mcp.server.%s"])\n'
    assert not project.write({**V1, "boot.py": form % "fastmcp"}).fix()
    assert project.read("boot.py") == form % "mcpserver"


@pytest.mark.parametrize(
    "program",
    ["from mcp.server.fastmcp import (\n    FastMCP,\n)", "import mcp.server.fastmcp as sdk\nsdk.FastMCP('a')"],
)
def test_a_longer_program_in_a_script_is_not_half_edited(project, program):
    script = f"#!/bin/sh\npython3 - <<'END'\n{program}\nEND\n"
    assert rules_of(project.write({**V1, "run.sh": script}).fix()) == ["named-in-build-file"]
    assert project.read("run.sh") == script


@pytest.mark.parametrize(
    ("maker", "left"),
    [
        ("def make(**more):\n    return httpx2.AsyncClient(**more)", ["http-client-timeout"]),
        ("def make(**more):\n    return httpx2.AsyncClient(timeout=60, **more)", []),
        (
            "class make(httpx2.AsyncClient):\n    def __init__(self):\n        super().__init__()",
            ["http-client-timeout"],
        ),
        ("class make(httpx2.AsyncClient):\n    def __init__(self):\n        super().__init__(timeout=60)", []),
    ],
)
def test_a_client_without_a_timeout_is_found_behind_its_maker(project, maker, left):
    code = (
        "import httpx2\nfrom mcp.client.streamable_http import streamable_http_client\n\n"
        f"{maker}\n\nlink = streamable_http_client(url, http_client=make())\n"
    )
    assert rules_of(project.write({**V2, "link.py": code}).check()) == left


def test_a_lookup_of_the_request_variable_is_an_error(project):
    code = 'from mcp.server.lowlevel import server\n\ncurrent = getattr(server, "request_ctx", None)\n'
    assert rules_of(project.write({**V2, "compat.py": code}).check()) == ["lowlevel-request-context"]


@pytest.mark.parametrize(
    "test",
    ['opens = body["method"] == "initialize"\n    if opens:', 'verb = body["method"]\n    if verb == "initialize":'],
)
def test_logic_on_the_handshake_is_followed_through_a_variable(project, test):
    code = (
        'from mcp.server import Server\n\nserver = Server("a", version="1")\nSEEN = []\n\n'
        f"def watch(body):\n    {test}\n        SEEN.append(body)\n"
    )
    assert rules_of(project.write({**V2, "server.py": code}).check()) == ["no-handshake"]


def test_a_script_that_names_only_the_old_module_follows(project):
    form = "#!/bin/sh\npyinstaller --hidden-import=mcp.server.%s app.py\n"
    assert not project.write({**V1, "build.sh": form % "fastmcp"}).fix()
    assert project.read("build.sh") == form % "mcpserver"
