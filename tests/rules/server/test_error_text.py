"""Which messages reach a client after `fix`, and which edits bring that about."""

import pytest
from test_migrations import V2, observe

from mcp_migrate.workspace.settings import ErrorText

HEAD = 'from mcp.server.fastmcp import FastMCP\n{imports}\nmcp = FastMCP("tides")\n\n\n'
TOOL = "@mcp.tool()\nasync def tide(port: str) -> str:\n"
CHECK = 'def check(port):\n    if port == "x":\n        raise ValueError("Unknown port")\n    return str(int(port))\n'
CLI = 'from ports import check\n\nif __name__ == "__main__":\n    check("1")\n'


def server(body, imports=""):
    return HEAD.format(imports=imports) + body + '\n\nif __name__ == "__main__":\n    mcp.run()\n'


def fixed(project, files, **settings):
    assert project.write(files).fix(**settings) == []
    assert project.check(**settings) == []
    return project.read("server.py")


def arrives(project, sdk_python, *questions):
    """For each pair of an argument and a text, whether the tool's answer holds the text."""
    lines = [
        f"    server.tells({text!r}, 'tools/call', name='tide', arguments={{'port': {port!r}}})\n"
        for port, text in questions
    ]
    project.write({"main.py": "from wire import stdio\n\nwith stdio('server.py') as server:\n" + "".join(lines)})
    return [line.endswith("True") for line in observe(sdk_python(*V2), project).splitlines()]


def test_a_plain_raise_becomes_a_tool_error_without_any_helper(project):
    code = fixed(project, {"server.py": server(TOOL + '    raise ValueError("Unknown port")\n')})
    assert 'raise ToolError("Unknown port")' in code
    assert "class " not in code


@pytest.mark.parametrize(
    "user",
    [
        "def other():\n    try:\n        check('x')\n    except ValueError:\n        pass\n",
        "def other():\n    with contextlib.suppress(ValueError):\n        check('x')\n",
        "EXPECTED = (ValueError, OSError)\n\ndef other():\n    try:\n        check('x')\n    except EXPECTED:\n        pass\n",
        "parser.add_argument('port', type=check)\n",
    ],
)
def test_the_old_type_stays_where_something_may_catch_it(project, user):
    code = fixed(
        project, {"server.py": server(f"{CHECK}\n{TOOL}    return check(port)\n\n{user}", "import contextlib")}
    )
    assert 'raise ToolValueError("Unknown port")' in code
    assert "class ToolValueError(ValueError, ToolError):" in code


def test_an_unrelated_except_does_not_keep_the_old_type(project):
    body = "    try:\n        return str(int(port))\n    except ValueError:\n        raise ValueError('No number')\n"
    assert "raise ToolError('No number')" in fixed(project, {"server.py": server(TOOL + body)})


def test_only_the_root_of_the_projects_classes_gets_a_base(project):
    errors = "class TideError(LookupError):\n    pass\n\n\nclass NoPort(TideError):\n    pass\n"
    code = fixed(
        project,
        {"errors.py": errors, "server.py": server(TOOL + "    raise NoPort(port)\n", "from errors import NoPort")},
    )
    assert "class TideError(LookupError, ToolError):" in project.read("errors.py")
    assert "class NoPort(TideError):" in project.read("errors.py")
    assert "raise NoPort(port)" in code


def test_an_accident_of_the_same_class_stays_hidden(project, sdk_python):
    fixed(
        project, {"ports.py": CHECK, "server.py": server(TOOL + "    return check(port)\n", "from ports import check")}
    )
    assert arrives(project, sdk_python, ("x", "Unknown port"), ("y", "invalid literal")) == [True, False]


def test_a_module_that_runs_without_the_sdk_is_left_to_the_boundary(project, sdk_python):
    body = TOOL + "    return json.loads(port) if port == '{' else check(port)\n"
    code = fixed(
        project, {"ports.py": CHECK, "cli.py": CLI, "server.py": server(body, "import json\nfrom ports import check")}
    )
    assert project.read("ports.py") == CHECK
    assert "if type(cause) is ValueError:" in code
    assert arrives(project, sdk_python, ("x", "Unknown port"), ("{", "Expecting")) == [True, False]


def test_an_import_inside_a_function_does_not_make_a_module_depend_on_the_sdk(project):
    ports = CHECK + "\n\ndef serve():\n    import server\n"
    code = server(TOOL + "    return check(port)\n", "from ports import check")
    fixed(project, {"ports.py": ports, "cli.py": CLI, "server.py": code})
    assert project.read("ports.py") == ports


def test_the_boundary_shows_the_direct_cause_only(project, sdk_python):
    ports = (
        "from concurrent.futures import BrokenExecutor\n\nclass Refused(Exception):\n    pass\n\n"
        "def check(port):\n    try:\n        raise Refused('token swordfish')\n    except Refused as error:\n"
        "        if port == 'x':\n            raise\n        raise BrokenExecutor from error\n"
    )
    code = fixed(
        project,
        {
            "ports.py": ports,
            "cli.py": CLI,
            "server.py": server(TOOL + "    return check(port)\n", "from ports import check"),
        },
    )
    assert "isinstance(cause, Refused)" in code
    assert arrives(project, sdk_python, ("x", "swordfish"), ("y", "swordfish")) == [True, False]


def test_a_boundary_that_names_own_classes_closes_no_circle_of_imports(project, sdk_python):
    ports = (
        "import mcp\n\nclass Closed(Exception):\n    pass\n\ndef check(port):\n    if port == 'x':\n"
        "        raise Closed('Port is closed')\n\ndef count(port):\n    raise KeyError('No such port')\n"
    )
    body = (
        f"{TOOL}    check(port)\n    if port == 'y':\n        raise KeyError('Ask again')\n    return count(port)\n\n"
        "@mcp.prompt()\nasync def plan(port: str):\n    return check(port)\n"
    )
    fixed(project, {"ports.py": ports, "server.py": server(body, "from ports import check, count")})
    assert arrives(project, sdk_python, ("x", "Port is closed"), ("y", "Ask again"), ("z", "No such")) == [True] * 3


def test_nothing_starts_to_pass_an_except_for_tool_errors(project, sdk_python):
    body = (
        f"{CHECK}\n{TOOL}    if port == 'z':\n        return check('x')\n    try:\n        return check(port)\n"
        "    except ToolError:\n        raise\n    except Exception:\n        raise ToolError('It failed')\n"
    )
    fixed(project, {"server.py": server(body, "from mcp.server.fastmcp.exceptions import ToolError")})
    assert arrives(project, sdk_python, ("x", "Unknown port"), ("z", "Unknown port")) == [False, True]


def test_an_error_that_a_function_makes_is_known_by_its_annotation(project):
    body = f"def refusal(port) -> ToolError:\n    return make(port)\n\n{TOOL}    raise refusal(port)\n"
    assert "AppServer" not in fixed(
        project, {"server.py": server(body, "from mcp.server.fastmcp.exceptions import ToolError")}
    )


def test_an_error_that_a_function_picks_is_followed_past_a_wide_annotation(project, sdk_python):
    body = (
        "class Busy(Exception):\n    pass\n\ndef error_for(port) -> Exception:\n"
        "    return Busy('Try later') if port == 'x' else LookupError('Unknown port')\n\n"
    )
    fixed(project, {"server.py": server(body + TOOL + "    raise error_for(port)\n")})
    assert arrives(project, sdk_python, ("x", "Try later"), ("y", "Unknown port")) == [True, True]


def test_what_a_double_raises_is_no_message_of_the_server(project):
    body = "FEEDS = []\n\ndef read(feed):\n    return feed.fetch()\n\n" + TOOL + "    return read(FEEDS[0])\n"
    test = (
        "from server import read\n\nclass Down:\n    def fetch(self):\n        raise OSError('down')\n\nread(Down())\n"
    )
    assert "AppServer" not in fixed(project, {"server.py": server(body), "test_server.py": test})
    assert project.read("test_server.py") == test


@pytest.mark.parametrize("error", ["task.exception()", "task.error.with_traceback(None)", "NotImplementedError"])
def test_a_raise_without_words_of_its_own_is_left_alone(project, error):
    code = fixed(project, {"server.py": server(f"{TOOL}    raise {error}\n", "from jobs import task")})
    assert f"raise {error}" in code
    assert "ToolError" not in code


def test_an_error_of_unknown_class_is_named(project):
    project.write({"server.py": server(TOOL + "    raise problems.make(port)\n", "import problems")})
    assert [(each.rule, each.fix) for each in project.check() if "text" in each.rule] == [
        ("tool-exception-text", "none")
    ]


def test_code_that_a_tool_and_a_resource_share_raises_resource_error(project):
    resource = '@mcp.resource("tide://{port}")\nasync def sheet(port: str) -> str:\n    return check(port)\n'
    code = fixed(project, {"server.py": server(f"{CHECK}\n{TOOL}    return check(port)\n\n{resource}")})
    assert 'raise ResourceError("Unknown port")' in code


def test_the_boundary_goes_into_the_projects_own_subclass(project):
    code = server(TOOL + "    return check(port)\n", "from ports import check\n\nclass Tides(FastMCP):\n    zone = 0\n")
    code = fixed(project, {"ports.py": CHECK, "cli.py": CLI, "server.py": code.replace('FastMCP("', 'Tides("')})
    assert "AppServer" not in code
    assert "async def call_tool(" in code


@pytest.mark.parametrize("others", [{}, {"cli.py": CLI}], ids=["no boundary", "a narrower boundary"])
def test_all_text_can_be_kept_after_the_migration(project, sdk_python, others):
    body = TOOL + "    return str(1 / 0) if port == '0' else check(port)\n"
    fixed(project, {"ports.py": CHECK, "server.py": server(body, "from ports import check"), **others})
    code = fixed(project, {}, keep_error_text=ErrorText.ALL)
    assert code.count("async def call_tool") == 1
    assert arrives(project, sdk_python, ("x", "Unknown port"), ("0", "division by zero")) == [True, True]


EARLIER_BOUNDARY = """from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError

from support import pick


class Base(MCPServer):
    async def call_tool(self, name, arguments, context=None):
        try:
            return await super().call_tool(name, arguments, context)
        except UnexpectedToolError as error:
            if cause := pick(error):
                raise ToolError(f"{error}: {cause}") from cause
            raise


mcp = Base("tides")


@mcp.tool()
async def tide(port: str) -> str:
    raise ValueError("Unknown port")
"""


def test_a_boundary_that_picks_by_other_means_is_trusted(project):
    assert project.write({"server.py": EARLIER_BOUNDARY}).check() == []
    assert "if cause := error.__cause__:" in fixed(project, {}, keep_error_text=ErrorText.ALL)


def test_a_class_that_the_boundary_does_not_name_gets_a_warning(project):
    fixed(
        project,
        {
            "ports.py": CHECK,
            "cli.py": CLI,
            "server.py": server(TOOL + "    return check(port)\n", "from ports import check"),
        },
    )
    project.write({"ports.py": CHECK.replace("ValueError", "LookupError")})
    assert [(each.rule, each.severity) for each in project.check()] == [("tool-exception-text", "warning")]


def test_a_test_that_goes_past_the_boundary_goes_through_it(project):
    test = (
        "import pytest\nfrom server import mcp\n\nasync def test_unknown():\n"
        "    with pytest.raises(Exception, match='Unknown port'):\n        await mcp._tool_manager.call_tool('tide', {'port': 'x'})\n"
    )
    code = server(TOOL + "    return check(port)\n", "from ports import check")
    fixed(project, {"ports.py": CHECK, "cli.py": CLI, "server.py": code, "test_server.py": test})
    assert project.read("test_server.py") == test.replace("._tool_manager", "")


def test_a_test_of_an_accident_reads_the_cause(project):
    test = (
        "import pytest\nfrom server import mcp\n\nasync def test_down(feed):\n    feed.side_effect = OSError('feed is down')\n"
        "    with pytest.raises(Exception, match='feed is down'):\n        await mcp.call_tool('tide', {'port': '1'})\n"
    )
    fixed(project, {"server.py": server(f"{CHECK}\n{TOOL}    return check(port)\n"), "test_server.py": test})
    assert "feed is down' in str(failure.value.__cause__)" in project.read("test_server.py").replace('"', "'")


@pytest.mark.parametrize(
    ("setup", "use"),
    [
        ("class Sum(ast.NodeVisitor):\n    def visit_Call(self, node):\n        {}\n", "Sum().visit(ast.parse(port))"),
        ("class Key(httpx.Auth):\n    def auth_flow(self, request):\n        {}\n", "httpx.get(port, auth=Key())"),
        ("def check(reply):\n    {}\n\nweb = httpx.Client(event_hooks=dict(response=[check]))\n", "web.get(port)"),
    ],
)
def test_a_raise_in_what_a_library_calls_back_keeps_its_text(project, setup, use):
    body = setup.format('raise ValueError("Not allowed")') + f"\n{TOOL}    return {use}\n"
    assert 'raise ToolValueError("Not allowed")' in fixed(project, {"server.py": server(body, "import ast, httpx")})


@pytest.mark.parametrize(("cls", "expected"), [("ValueError", ["future-exception-text"]), ("ToolError", [])])
@pytest.mark.parametrize("key", ["port", "'last'"])
def test_an_error_that_a_job_keeps_for_a_tool_is_named(project, key, cls, expected):
    job = f"def work():\n    raise {cls}('Disk full')\n\ndef run(job):\n    try:\n        work()\n"
    job += "    except Exception as error:\n        job.failure = error\n\n"
    code = server(f"{job}{TOOL}    raise JOBS[{key}].failure\n", "from mcp.server.fastmcp.exceptions import ToolError")
    assert [found.rule for found in project.write({"server.py": code}).fix()] == expected
