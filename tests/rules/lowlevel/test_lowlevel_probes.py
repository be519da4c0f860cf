import pytest

V1 = """\
from mcp.server import Server

def build():
    server = Server("tides", version="1")
    @server.call_tool()
    async def call(name, arguments):
        return []
    return server
"""
PORTED = """\
import sys
from mcp.server import Server

server = Server("tides", version="1", on_list_tools=print)
"""


@pytest.mark.parametrize(
    "probe", ['if not hasattr(Server, "list_tools"):\n    sys.exit("old")', 'assert hasattr(server, "call_tool")']
)
def test_a_demand_for_the_decorators_is_an_error_in_a_hand_port(project, probe):
    project.write({"server.py": f"{PORTED}{probe}\n", "requirements.txt": "mcp>=2.3,<3\n"})
    assert [found.rule for found in project.check()] == ["decorator-probe"]
    assert project.fix() == []
    assert '"add_request_handler")' in project.read("server.py")


@pytest.mark.parametrize(
    "probe",
    [
        'IS_V2 = not hasattr(Server, "list_tools")',
        'assert not hasattr(server, "call_tool")',
        'assert hasattr(sys, "call_tool")',
    ],
)
def test_other_probes_are_left_alone(project, probe):
    project.write({"server.py": f"{PORTED}{probe}\n", "requirements.txt": "mcp>=2.3,<3\n"})
    assert project.check() == []


@pytest.mark.parametrize(
    ("test", "is_named"),
    [
        ("double.return_value.call_tool.return_value = print", True),
        ("double.return_value = Mock(call_tool=lambda: print)", True),
        ("class Fake:\n            def call_tool(self): ...", True),
        ("double.assert_called_once()", False),
        ("session = Mock()\n        session.call_tool = Mock()", False),
    ],
)
def test_a_test_that_stands_in_for_a_decorator_is_named(project, test, is_named):
    head = (
        'from unittest.mock import Mock, patch\n\ndef test_it():\n    with patch("tides.Server") as double:\n        '
    )
    project.write({"tides.py": V1, "test_tides.py": f"{head}{test}\n", "requirements.txt": "mcp<2\n"})
    assert bool(project.fix()) == is_named
    assert ("todo[decorator-doubles]" in project.read("test_tides.py")) == is_named


def test_a_mock_that_is_passed_for_the_server_is_named(project):
    source = "from mcp.server import Server\n\ndef add(server: Server):\n    server.call_tool()(print)\n"
    test = "from unittest.mock import Mock\nfrom tides import add\n\ndef test_it():\n    double = Mock()\n"
    test += "    add(double)\n    double.call_tool.assert_called_once()\n"
    project.write({"tides.py": source, "test_tides.py": test, "requirements.txt": "mcp<2\n"})
    assert [found.line for found in project.check() if found.rule == "decorator-doubles"] == [7]


@pytest.mark.parametrize(
    ("opening", "value", "left"),
    [
        ("stdio_server()", "False", []),
        ("stdio_server()", "True", ["stateless-handshake"]),
        ("transport.connect()", "False", []),
        ("transport.connect()", "flag", ["run-stateless"]),
    ],
)
def test_stateless_goes_only_where_clients_shake_hands_anyway(project, opening, value, left):
    code = f"""\
from mcp.server import Server
from mcp.server.stdio import stdio_server

async def serve(server: Server, transport, options, flag):
    async with {opening} as (read, write):
        await server.run(read, write, options, stateless={value})
"""
    project.write({"server.py": code, "requirements.txt": "mcp<2\n"})
    assert [found.rule for found in project.fix()] == left
