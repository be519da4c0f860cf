"""`report`."""

import os

import pytest
from markdown_it import MarkdownIt
from samples import CAMEL, MANUAL, PYPROJECT, SERVER, V1, V2_PYPROJECT, as_json, configured

RICH_SERVER = """\
from mcp.server.auth.settings import AuthSettings
from mcp.server.fastmcp import Context, FastMCP

from elsewhere import lifespan, verifier

mcp = FastMCP("tides", lifespan=lifespan, token_verifier=verifier, auth=AuthSettings())


async def confirm(ctx):
    return await ctx.elicit("Sure?", dict)


@mcp.tool()
async def erase(ctx: Context):
    await confirm(ctx)


@mcp.tool()
async def ponder(ctx: Context):
    await ctx.session.create_message([], max_tokens=1)
    await confirm(ctx)


@mcp.resource("tides://today")
def today(): ...


app = mcp.streamable_http_app()
"""
LOWLEVEL_AND_CLIENT = """\
from mcp import ClientSession
from mcp.client.sse import sse_client
from mcp.server import Server
from mcp.server.stdio import stdio_server

server = Server("relay")


@server.call_tool()
async def call(name, arguments):
    await server.request_context.session.list_roots()
    async with sse_client("url") as streams, ClientSession(*streams) as session:
        return await session.call_tool(name, arguments)


streams = stdio_server()
"""


def reported(project):
    (found,) = as_json(project, "report")["projects"]
    return found


def used(report):
    return {name: value for name, value in report["uses"].items() if value}


def topics(report):
    return {each["topic"] for each in report["deployment"]}


def test_inventory_of_an_http_server_leaves_out_its_tests(project):
    report = reported(project.write(V1 | {"server.py": RICH_SERVER, "tests/test_it.py": SERVER}))
    assert used(report) == {
        "servers": 1,
        "tools": 2,
        "resources": 1,
        "mounted_apps": 1,
        "tools_that_elicit": 2,
        "tools_that_sample": 1,
        "server_transports": ["Streamable HTTP"],
        "oauth": ["server"],
    }
    assert topics(report) >= {"sticky routing", "Host checks", "body limits", "lifespan"}


def test_inventory_of_a_lowlevel_server_and_a_client(project):
    report = reported(project.write(V1 | {"server.py": LOWLEVEL_AND_CLIENT}))
    assert used(report) == {
        "servers": 1,
        "lowlevel_handlers": 1,
        "clients": 1,
        "tools_that_list_roots": 1,
        "server_transports": ["stdio"],
        "client_transports": ["SSE"],
    }
    assert topics(report) == {"requests to the client"}


def test_a_stateless_server_needs_no_sticky_routing(project):
    server = SERVER.replace("port=9000", "stateless_http=True").replace('"sse"', '"streamable-http"')
    assert topics(reported(project.write(V1 | {"server.py": server}))) == {"Host checks", "body limits"}


@pytest.mark.parametrize(
    ("files", "breaks", "action"),
    [
        (V1, True, "migrate now"),
        (V1 | {"pyproject.toml": PYPROJECT.replace("1.2", "1.2,<2")}, False, "migrate now"),
        (V1 | {"ws.py": MANUAL}, True, "migrate with manual steps"),
        ({"server.py": SERVER}, None, "migrate now"),
        ({"pyproject.toml": V2_PYPROJECT, "a.py": "from mcp.server import MCPServer\n"}, False, "nothing to do"),
        (
            {"pyproject.toml": V2_PYPROJECT, "a.py": f"from mcp.server import MCPServer\n{CAMEL}"},
            True,
            "finish the port",
        ),
    ],
    ids=["unbounded", "capped", "manual", "undeclared", "v2", "hand-ported"],
)
def test_fresh_install_and_recommendation(project, files, breaks, action):
    before = project.write(files).snapshot()
    report = reported(project)
    assert (report["fresh_install"]["breaks"], report["recommendation"]["action"]) == (breaks, action)
    assert project.snapshot() == before


def test_manual_steps_point_at_the_files_as_they_are(project):
    (step,) = reported(project.write(V1 | {"server.py": SERVER.replace("9000", "\n    9000\n") + MANUAL}))["manual"]
    assert (step["path"], step["start"]["line"]) == ("server.py", 7)


def test_a_pinned_project_is_told_what_moving_takes(project):
    pyproject = configured('target = "v1"', PYPROJECT.replace("1.2", "1.2,<2"))
    report = reported(project.write(V1 | {"pyproject.toml": pyproject}))
    assert report["pinned"]
    assert "`mcp-migrate fix --target v2`" in report["recommendation"]["reasons"][0]


def test_a_file_that_cannot_be_parsed_withholds_the_advice(project):
    done = project.write(V1 | {"bad.py": "import mcp ("}).run("report")
    assert done.returncode == 2
    assert "Recommendation: cannot tell yet" in done.stdout
    assert "bad.py:1" in done.stderr


def test_a_monorepo_gets_one_table(project):
    project.write(
        {f"{folder}/{name}": text for folder in ("a", "b") for name, text in V1.items()} | {"b/ws.py": MANUAL}
    )
    done = project.run("report")
    header, first, second = (line.split() for line in done.stdout.splitlines()[-3:])
    assert done.returncode == 0
    assert (first[:3], first[header.index("Manual")], second[header.index("Manual")]) == (
        ["a", "v1", "breaks"],
        "0",
        "1",
    )


@pytest.mark.skipif(os.name == "nt", reason="no such file names")
def test_odd_text_stays_text_in_markdown(project):
    odd = "<img src=x>|`[a](b)*c*\n# d\x1b"
    todo = "import mcp\n# mcp-migrate: todo[x] <script> ![a](b) `` ` **c** <http://d>\n"
    project.write({f"{folder}/{name}": text for folder in (odd, "b") for name, text in (V1 | {"t.py": todo}).items()})
    text = project.run("report", "--output-format", "markdown").stdout
    html = MarkdownIt().enable("table").render(text)
    assert "\x1b" not in text
    assert "<td><code>&lt;img src=x&gt;|\\x60[a](b)*c*\\n# d\\x1b</code></td>" in html
    assert "&lt;script&gt; ![a](b)" in html
    assert not any(tag in html for tag in ("<img", "<script", "<a ", "<em>", "<strong>c"))
