"""Each sample runs after `fix`, against the real v2 class, whose methods that serve only print their arguments."""

import ast
import subprocess
import sys
from textwrap import dedent

import pytest

HEAD = "import os\nimport sys\n\nfrom mcp.server.fastmcp import FastMCP\n\n"
DRIVER = """
import runpy, sys
from mcp.server.mcpserver import MCPServer
from inspect import signature

def spy(name):
    accepted = signature(getattr(MCPServer, name))
    def record(self, **options):
        accepted.bind(self, **options)
        security = options.get("transport_security")
        if security:
            options["transport_security"] = security.enable_dns_rebinding_protection and security.allowed_hosts
        calls.append((name.removeprefix("run_").removesuffix("_async"), options))
    async def run(self, **options):
        record(self, **options)
    setattr(MCPServer, name, run if name.startswith("run") else record)

for name in ("run_stdio_async", "run_sse_async", "run_streamable_http_async", "sse_app", "streamable_http_app"):
    spy(name)
sys.path.insert(0, "")
calls = []
for line in sys.argv[1:]:
    sys.argv = ["main.py", *line.split()]
    runpy.run_path("main.py", run_name="__main__")
print(calls)
"""
LOOPBACK = ["127.0.0.1:*", "localhost:*", "[::1]:*"]


def written(project, main, requirement="mcp>=1.24,<2", **modules):
    files = {f"{name}.py": dedent(text).replace("HEAD\n", HEAD) for name, text in {"main": main, **modules}.items()}
    return project.write({"requirements.txt": requirement + "\n", **files})


def errors(findings):
    return [finding for finding in findings if finding.severity == "error"]


def served(project, *command_lines):
    assert errors(project.fix()) == []
    assert errors(project.check()) == []
    command = [sys.executable, "-B", "-c", DRIVER, *(command_lines or [""])]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return ast.literal_eval(done.stdout.splitlines()[-1])


def test_an_assignment_before_run_becomes_its_argument(project):
    written(
        project,
        'HEAD\nmcp = FastMCP("a")\n\ndef main(p):\n    mcp.settings.port = p + 1\n    mcp.run("sse")\n\nmain(6)\n',
    )
    assert served(project) == [("sse", {"port": 7})]
    assert 'def main(p):\n    mcp.run("sse", port=p + 1)\n' in project.read("main.py")


def test_a_conditional_assignment_becomes_a_local(project):
    main = """
        HEAD
        mcp = FastMCP("a", port=1)

        def main(port=None):
            if port:
                mcp.settings.port = int(port)
            print(mcp.settings.port)
            mcp.run("sse")

        main(*sys.argv[1:])
    """
    assert served(written(project, main), "", "2") == [("sse", {"port": 1}), ("sse", {"port": 2})]
    assert "global" not in project.read("main.py")


def test_assignments_under_a_test_of_the_transport_go_to_its_branch(project):
    main = """
        HEAD
        mcp = FastMCP("a")

        def main(transport, port):
            if transport != "stdio":
                mcp.settings.port = port
            mcp.run(transport)

        main(sys.argv[1], 5)
    """
    assert served(written(project, main), "stdio", "sse") == [("stdio", {}), ("sse", {"port": 5})]
    assert "!=" not in project.read("main.py")


@pytest.mark.parametrize(
    "choice",
    [
        "import config\nconfig.TRANSPORT = sys.argv[1]\nmcp.run(config.TRANSPORT)",
        'def serve(transport="stdio"):\n    mcp.run(transport)\n\nglobals()["serve"](sys.argv[1])',
        'class Options:\n    transport = "stdio"\n\noptions = Options()\n'
        'setattr(options, "trans" + "port", sys.argv[1])\nmcp.run(options.transport)',
        'chosen = "stdio"\nif chosen == "stdio":\n    chosen = sys.argv[1]\n    mcp.run(chosen)',
    ],
)
def test_a_transport_that_only_looks_like_stdio_keeps_the_settings(project, choice):
    written(project, f'HEAD\nmcp = FastMCP("a", port=3)\n{choice}\n', config='TRANSPORT = "stdio"\n')
    assert served(project, "sse") == [("sse", {"port": 3})]


def test_settings_are_dropped_where_only_stdio_can_run(project):
    written(project, 'HEAD\nmcp = FastMCP("a", port=int(os.getenv("PORT", "3")))\nmcp.run()\n')
    assert served(project) == [("stdio", {})]
    assert "PORT" not in project.read("main.py")


def test_each_transport_gets_only_what_it_accepts(project):
    written(project, 'HEAD\nmcp = FastMCP("a", sse_path="/s", json_response=True)\nmcp.run(sys.argv[1])\n')
    assert served(project, "sse", "streamable-http") == [
        ("sse", {"sse_path": "/s"}),
        ("streamable_http", {"json_response": True}),
    ]


def test_a_factorys_arguments_are_passed_where_it_is_served(project):
    factory = 'HEAD\ndef build(port, host="::"):\n    return FastMCP("a", host=host, port=port)\n'
    main = 'from factory import build\n\nfor number in (1, 2):\n    server = build(number)\n    server.run("sse")\n'
    calls = served(written(project, main, factory=factory))
    assert calls == [("sse", {"host": "::", "port": 1}), ("sse", {"host": "::", "port": 2})]


def test_a_factory_may_have_several_callers_that_each_serve_the_result(project):
    main = """
        HEAD
        def build(offset):
            return FastMCP("a", port=10 + offset)

        def first():
            build(1).run("sse")

        def second():
            server = build(2)
            server.run("sse")

        first()
        second()
    """
    assert served(written(project, main)) == [("sse", {"port": 11}), ("sse", {"port": 12})]


def test_a_global_that_another_module_assigns_is_read_when_it_was(project):
    app = 'HEAD\nPORT = 1\nmcp = FastMCP("a", port=PORT)\n\ndef serve():\n    mcp.run("sse")\n'
    assert served(written(project, "import app\napp.PORT = 2\napp.serve()\n", app=app)) == [("sse", {"port": 1})]


def test_a_holder_keeps_them_as_attributes(project):
    main = """
        HEAD
        class Service:
            def __init__(self, port):
                self.server = FastMCP("a", port=port * 2)

            def serve(self):
                self.server.run("sse")

        first, second = Service(1), Service(2)
        second.server.settings.port += 1
        first.serve()
        second.serve()
    """
    assert served(written(project, main)) == [("sse", {"port": 2}), ("sse", {"port": 5})]


def test_servers_built_in_two_branches_share_a_variable(project):
    main = """
        HEAD
        class Own(FastMCP):
            pass

        def local():
            Own("c").run()

        def main(mode):
            if mode == "open":
                server = Own("a", host="0.0.0.0")
            else:
                server = Own("b", stateless_http=len(mode) > 1)
            server.streamable_http_app()

        main(sys.argv[1])
    """
    assert served(written(project, main), "open", "shut") == [
        ("streamable_http_app", {"host": "0.0.0.0", "stateless_http": False}),
        ("streamable_http_app", {"host": "127.0.0.1", "stateless_http": True}),
    ]


def test_a_functions_own_mapping_gives_up_its_settings(project):
    main = """
        HEAD
        def main():
            options = {"instructions": "Hi.", "port": "4"}
            mcp = FastMCP("a", **options)
            mcp.run("sse")

        main()
    """
    assert served(written(project, main)) == [("sse", {"port": 4})]


@pytest.mark.parametrize(
    ("given", "assignments", "checks"),
    [
        ("", "mcp.settings.host = sys.argv[2]", LOOPBACK),
        ("", "if sys.argv[2]:\n    mcp.settings.host = sys.argv[2]", LOOPBACK),
        (", host=sys.argv[1]", "mcp.settings.host = sys.argv[2]", LOOPBACK),
        (", host=sys.argv[2]", "mcp.settings.host = sys.argv[1]", False),
        (", transport_security=os.environ.get('NO')", "mcp.settings.host = sys.argv[2]", LOOPBACK),
        ("", "mcp.settings.transport_security = None", False),
        ("", "mcp.settings.transport_security.allowed_hosts.append('x')", [*LOOPBACK, "x"]),
    ],
)
def test_host_checking_stays_as_the_constructor_decided(project, given, assignments, checks):
    written(project, f'HEAD\nmcp = FastMCP("a"{given})\n{assignments}\nmcp.run("sse")\n')
    [(_, options)] = served(project, "localhost 0.0.0.0")
    assert options["transport_security"] == checks


def test_before_host_checking_existed_a_later_host_is_not_held_to_loopback(project):
    main = 'HEAD\nmcp = FastMCP("a")\nmcp.settings.host = "0.0.0.0"\nmcp.run("sse")\n'
    written(project, main, "mcp==1.14.0")
    assert "settings-host-rebinding" not in [finding.rule for finding in project.check()]
    assert served(project) == [("sse", {"host": "0.0.0.0"})]


@pytest.mark.parametrize(
    "code",
    [
        'def build():\n    return FastMCP("a", port=1)',
        'a, b = FastMCP("a", port=1), FastMCP("b", port=2)\nfor server in (a, b):\n    server.run("sse")',
        'def build():\n    return FastMCP("a")\n\na = build()\nb = build()\na.settings.port = 1\nb.run("sse")',
        'def build(n):\n    return FastMCP("a", port=n + 1)\n\na = build(1)\nb = build(2)\na.run("sse")',
        'import hosting\nmcp = FastMCP("a", port=1)\nhosting.serve(mcp)\nmcp.run()',
        'class Own(FastMCP):\n    pass\n\ndef public():\n    return Own("a", port=1)\n\nOwn("b").run("sse")',
    ],
)
def test_what_has_no_plain_rewrite_is_named_and_keeps_its_settings(project, code):
    written(project, f"HEAD\n{code}\n")
    left = errors(project.fix())
    assert left
    assert {finding.rule for finding in left} <= {"ctor-transport", "settings-fields"}
    assert "port" in left[0].source


def test_a_half_ported_server_is_not_given_a_setting_twice(project):
    main = 'from mcp.server.mcpserver import MCPServer\nmcp = MCPServer("a")\nprint(mcp.settings.port)\nmcp.run("sse", port=1)\n'
    [left] = errors(written(project, main, "mcp>=2.3").fix())
    assert left.rule == "settings-fields"
    assert "print(mcp.settings.port)" in project.read("main.py")


def test_a_variable_that_is_rebound_is_read_through_its_module(project):
    written(project, "from app import cli\n")
    server = HEAD + 'mcp = FastMCP("a")\n\ndef move(to):\n    mcp.settings.port = to\n'
    cli = 'from .server import mcp, move\n\nmove(9)\nmcp.run("sse")\n'
    project.write({"app/__init__.py": "", "app/server.py": server, "app/cli.py": cli})
    assert served(project) == [("sse", {"port": 9})]


@pytest.mark.parametrize(
    ("module", "name", "use"),
    [
        ('mcp = FastMCP("a", port=len(sys.argv))', "mcp", "mcp"),
        ('def build():\n    return FastMCP("a", port=len(sys.argv))', "build", "build()"),
    ],
)
def test_a_server_that_is_imported_late_still_is(project, module, name, use):
    main = f'def main():\n    from app.server import {name}\n\n    server = {use}\n    server.run("sse")\n\nmain()\n'
    written(project, main).write({"app/__init__.py": "", "app/server.py": f"{HEAD}{module}\n"})
    assert served(project) == [("sse", {"port": 1})]
    assert project.read("main.py").startswith("def main():")


def test_a_local_goes_with_the_setting_that_was_its_only_use(project):
    main = 'HEAD\ndef main():\n    port = int(os.getenv("PORT", "1"))\n    FastMCP("a", port=port).run()\n\nmain()\n'
    assert served(written(project, main)) == [("stdio", {})]
    assert "PORT" not in project.read("main.py")


def test_a_launcher_that_builds_the_app_is_named(project):
    written(project, 'HEAD\nmcp = FastMCP("a", json_response=True)\nmcp.run()\n')
    project.write({"Dockerfile": "RUN pip install mcp\nCMD uvicorn --factory main:mcp.streamable_http_app\n"})
    [left] = errors(project.fix())
    assert "Dockerfile" in left.advice


def test_an_unseen_mapping_is_named_and_the_rest_still_moves(project):
    written(project, 'HEAD\nimport json\nmcp = FastMCP("a", port=1, **json.load(sys.stdin))\nmcp.run("sse")\n')
    [left] = errors(project.fix())
    assert "settings-out-of-sight" in left.message
    assert 'mcp.run("sse", port=1)' in project.read("main.py")


def test_an_assertion_on_another_run_is_left_alone(project):
    main = 'HEAD\nmcp = FastMCP("a", port=1)\n\nclass App:\n    def run(self, transport):\n        mcp.run("sse")\n'
    test = """
        from unittest.mock import patch

        def test_it():
            with patch("main.App.run") as run:
                pass
            run.assert_called_with(transport="sse")
    """
    assert errors(written(project, main, test_main=test).fix()) == []
    assert project.read("test_main.py") == dedent(test)


def test_a_test_that_cannot_follow_is_named(project):
    main = 'HEAD\ndef build(port):\n    server = FastMCP("a", port=port)\n    server.run("sse")\n    return server\n'
    test = "from main import build\n\ndef test_it():\n    assert build(1).settings.port == 1\n"
    [left] = errors(written(project, main, test_main=test).fix())
    assert (left.rule, left.path.name) == ("settings-fields", "test_main.py")
    assert 'server.run("sse", port=port)' in project.read("main.py")


def test_a_function_and_the_main_block_each_pass_their_own_settings(project):
    code = (
        f"{HEAD}mcp = FastMCP('a')\n\n\ndef serve(port):\n    mcp.settings.port = port\n    mcp.run('sse')\n\n\n"
        "if __name__ == '__main__':\n    mcp.settings.port = 9001\n    mcp.run('sse')\n"
    )
    assert project.write({"server.py": code}).fix() == []
    assert project.read("server.py").endswith(
        "def serve(port):\n    mcp.run('sse', port=port)\n\n\nif __name__ == '__main__':\n    mcp.run('sse', port=9001)\n"
    )
