import subprocess
import sys

SERVING = """
from mcp.server.fastmcp import FastMCP

def {name}(server: FastMCP, app):
    return server.settings.host, server.settings.port

def test_sse(port=9001):
    server = FastMCP("a", port=port)
    assert {name}(server, server.sse_app()) == ("127.0.0.1", 9001)

def test_http():
    server = FastMCP("b", port=9002)
    assert {name}(server, server.streamable_http_app()) == ("127.0.0.1", 9002)
"""


def test_a_helper_for_several_servers_takes_the_setting_as_a_parameter(project):
    project.write({"test_serving.py": SERVING.format(name="address")})
    assert project.fix() == []
    assert "def address(server: MCPServer, app, port: int):" in project.read("test_serving.py")
    command = [sys.executable, "-B", "-c", "import test_serving as tests; tests.test_sse(); tests.test_http()"]
    subprocess.run(command, cwd=project.root, check=True)


def test_a_helper_that_is_handed_on_keeps_its_signature(project):
    project.write({"test_serving.py": SERVING.format(name="address") + "\nHELPERS = [address]\n"})
    assert "settings-fields" in {found.rule for found in project.fix()}
    assert "def address(server: MCPServer, app):" in project.read("test_serving.py")


def test_a_place_that_reads_two_servers_gets_the_value_of_neither(project):
    code = SERVING.format(name="address").replace("port=port", "port=9001") + "\nHELPERS = [address]\n"
    project.write({"test_serving.py": code})
    assert "settings-fields" in {found.rule for found in project.fix()}
    assert "server.settings.port" in project.read("test_serving.py")


def test_each_constructor_is_named_where_one_call_serves_several_and_no_fix_exists(project):
    maker = "from mcp.server.fastmcp import FastMCP\n\n\ndef make(given):\n    return FastMCP('a', {}=given)\n"
    serving = "import one, two\n\nfor server in [one.make(1), two.make('h')]:\n    server.run('sse')\n"
    left = project.write({"one.py": maker.format("port"), "two.py": maker.format("host"), "main.py": serving}).fix()
    assert [(each.path.name, each.message) for each in left if each.rule == "ctor-transport"] == [
        ("one.py", "The v2 constructor does not take `port`."),
        ("two.py", "The v2 constructor does not take `host`."),
    ]
