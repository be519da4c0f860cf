"""What the boundary imports, how it spells its classes, and which code it keeps free of the SDK."""

import pytest
from test_error_text import CHECK, CLI, TOOL, arrives, fixed, server

from mcp_migrate.workspace.settings import ErrorText

BUILTINS = ["KeyError", "TypeError", "RuntimeError", "LookupError", "OSError", "ValueError", "ImportError"]
RESOURCE = '\n@mcp.resource("tide://{port}")\nasync def sheet(port: str) -> str:\n    return check(port)\n'
PEP_621 = '[project]\nname = "tides"\nversion = "1"\ndependencies = ["mcp>=1.20", {}]\n'
POETRY = '[tool.poetry]\nname = "tides"\nversion = "1"\n\n[tool.poetry.dependencies]\nmcp = "^1.20"\n{}\n'


def raising(*classes, head=""):
    """A module whose `check` raises the class that its argument names."""
    branches = [f"    if port == {cls!r}:\n        raise {cls}('Refused on purpose')\n" for cls in classes]
    return f"{head}\ndef check(port):\n{''.join(branches)}    return str(1 / int(port))\n"


def with_boundary(project, ports, more="", **files):
    code = server(TOOL + "    return check(port)\n" + more, "from ports import check")
    return fixed(project, {"ports.py": ports, "cli.py": CLI, "server.py": code, **files})


def imports(code):
    return "\n".join(line for line in code.splitlines() if line.lstrip().startswith(("import ", "from ")))


def test_an_optional_librarys_error_arrives_without_being_imported(project, sdk_python):
    body = TOOL + "    import httpx2\n\n    if port == 'x':\n        raise httpx2.CookieConflict('No chart')\n"
    body += "    if port == 'y':\n        import charts\n\n        raise charts.ChartError('No paper')\n"
    body += "    return str(httpx2.URL('https://tides.test:' + port))\n"
    code = fixed(project, {"server.py": server(body)})
    assert code.count("import charts") == code.count("import httpx2") == 1
    assert arrives(project, sdk_python, ("x", "No chart"), ("z", "Invalid port")) == [True, False]


@pytest.mark.parametrize(
    ("manifest", "is_imported"),
    [
        (PEP_621.format('"charts"'), True),
        (PEP_621.format("\"charts; sys_platform == 'win32'\""), False),
        (PEP_621.format('"rich"'), False),
        (POETRY.format('charts = "^1"'), True),
        (POETRY.format('charts = {version = "^1", optional = true}'), False),
    ],
)
def test_a_library_that_only_a_tools_module_loads_is_imported_if_it_is_required(project, manifest, is_imported):
    tools = f"from charts import ChartError\nfrom server import mcp\n\n{TOOL}    raise ChartError('No chart')\n"
    code = fixed(project, {"pyproject.toml": manifest, "server.py": server(""), "tools.py": tools})
    assert ("charts" in imports(code)) == is_imported
    assert ('"ChartError"' in code) != is_imported


def test_a_required_library_that_is_loaded_late_stays_so(project):
    body = TOOL + "    from charts import ChartError\n\n    raise ChartError('No chart')\n"
    code = fixed(project, {"pyproject.toml": PEP_621.format('"charts"'), "server.py": server(body)})
    assert imports(code).count("charts") == 1


def test_a_class_whose_module_may_not_be_one_is_named(project):
    project.write({"server.py": server(TOOL + "    import charts\n\n    raise charts.Pen.DryError('No ink')\n")})
    assert [found.fix for found in project.check() if found.rule == "tool-exception-text"] == ["none"]


def test_a_module_of_the_project_that_is_loaded_late_stays_so(project, sdk_python):
    plots = "import httpx2\n\nclass NoInk(Exception):\n    pass\n\n" + raising("NoInk")
    body = TOOL + "    from ports import check\n\n    return check(port)\n"
    code = fixed(project, {"ports.py": plots, "cli.py": CLI, "server.py": server(body)})
    assert imports(code).count("ports") == 1
    assert arrives(project, sdk_python, ("NoInk", "on purpose"), ("0", "division")) == [True, False]


def test_a_module_that_only_defines_errors_is_imported(project):
    files = {
        "errors.py": "class NoInk(Exception):\n    pass\n",
        "ports.py": raising("NoInk", head="from errors import NoInk\n"),
        "cli.py": CLI,
        "server.py": server(TOOL + "    from ports import check\n\n    return check(port)\n"),
    }
    assert "if isinstance(cause, NoInk):" in fixed(project, files)


def test_no_class_is_listed_twice_or_hides_a_builtin(project, sdk_python):
    ports = raising("asyncio.TimeoutError", "TimeoutError", "IOError", "OSError", head="import asyncio\n")
    code = with_boundary(project, ports)
    assert "type(cause) in (OSError, TimeoutError, asyncio.TimeoutError)" in code
    assert "TimeoutError" not in imports(code)
    assert arrives(project, sdk_python, ("asyncio.TimeoutError", "purpose"), ("IOError", "purpose")) == [True, True]


def test_an_own_class_with_a_builtins_name_is_not_imported(project, sdk_python):
    code = with_boundary(project, raising("TimeoutError", head="class TimeoutError(Exception):\n    pass\n"))
    assert "TimeoutError" not in code
    assert arrives(project, sdk_python, ("TimeoutError", "on purpose")) == [True]


def test_a_builtin_that_the_servers_module_hides_is_still_meant(project, sdk_python):
    with_boundary(project, raising("ConnectionError"), "\nclass ConnectionError(Exception):\n    pass\n")
    assert arrives(project, sdk_python, ("ConnectionError", "on purpose")) == [True]


def test_what_can_never_be_the_cause_is_not_listed(project):
    ports = "def pick(port):\n    return BaseException('Stop') if port else ValueError('No port')\n\n"
    assert "if type(cause) is ValueError:" in with_boundary(project, ports + "def check(port):\n    raise pick(port)\n")


def test_an_exit_status_is_no_message(project):
    assert "AppServer" not in fixed(project, {"server.py": server(TOOL + "    raise typer.Exit(1)\n", "import typer")})


def with_a_library(project, shown, library):
    """`depths` is only ever loaded with the SDK, so it could take an edit."""
    body = TOOL + "    return sound(port) if port == 'deep' else check(port)\n"
    code = server(body, "from depths import sound\nfrom ports import check")
    fixed(project, {"ports.py": raising(*shown), "depths.py": library, "cli.py": CLI, "server.py": code})


def test_an_own_class_stays_free_of_the_sdk_where_there_is_a_boundary(project, sdk_python):
    library = "class TooDeep(Exception):\n    pass\n\ndef sound(port):\n    raise TooDeep('No bottom')\n"
    with_a_library(project, ["KeyError"], library)
    assert project.read("depths.py") == library
    assert arrives(project, sdk_python, ("deep", "No bottom")) == [True]


@pytest.mark.parametrize(("shown", "is_untouched"), [(BUILTINS, True), (["KeyError"], False)])
def test_only_a_wide_boundary_takes_a_further_builtin(project, sdk_python, shown, is_untouched):
    library = "def sound(port):\n    raise IndexError('No bottom')\n"
    with_a_library(project, shown, library)
    assert (project.read("depths.py") == library) == is_untouched
    assert arrives(project, sdk_python, ("deep", "No bottom")) == [True]


def test_a_long_list_is_written_once(project, sdk_python):
    code = with_boundary(project, raising(*BUILTINS), RESOURCE)
    assert code.count("LookupError") == 1
    assert code.count("if self._is_shown(cause):") == 2
    assert arrives(project, sdk_python, ("LookupError", "on purpose"), ("0", "division")) == [True, False]


def test_a_resource_does_not_show_what_only_tools_raise(project):
    ports = raising(*BUILTINS) + "\ndef read(port):\n    raise KeyError('No sheet')\n"
    code = with_boundary(project, ports, RESOURCE.replace("check", "ports.read") + "\nimport ports\n")
    assert "if type(cause) is KeyError:" in code.partition("def read_resource")[2]


def many_own_classes(project):
    names = [f"Fault{number}" for number in range(6)]
    classes = "".join(f"class {name}(Exception):\n    pass\n\n" for name in names)
    files = {
        "harbour/__init__.py": "",
        "harbour/ports.py": raising(*names, head=classes),
        "cli.py": CLI.replace("ports", "harbour.ports"),
        "server.py": server(TOOL + "    return check(port)\n", "from harbour.ports import check"),
    }
    return fixed(project, files)


def test_many_own_classes_are_known_by_their_package(project, sdk_python):
    assert "Fault" not in many_own_classes(project)
    assert arrives(project, sdk_python, ("Fault4", "on purpose"), ("0", "division")) == [True, False]


def test_a_class_that_the_short_form_lacks_gets_a_warning(project):
    many_own_classes(project)
    project.write({"harbour/ports.py": project.read("harbour/ports.py").replace("raise Fault4", "raise KeyError")})
    assert [(found.rule, found.severity) for found in project.check()] == [("tool-exception-text", "warning")]


def test_the_short_form_can_be_widened(project, sdk_python):
    many_own_classes(project)
    code = fixed(project, {}, keep_error_text=ErrorText.ALL)
    assert code.count("async def call_tool") == 1
    assert "_is_shown" not in code
    assert arrives(project, sdk_python, ("0", "division")) == [True]


def test_the_docstring_says_what_the_class_does_and_an_earlier_one_is_as_good(project):
    code = with_boundary(project, CHECK)
    said = "A server that sends clients this project's error messages."
    assert said in code
    earlier = code.replace(said, "The SDK's server, with the behaviour that this project relies on.")
    assert fixed(project, {"server.py": earlier}, unsafe_fixes=True) == earlier


@pytest.mark.parametrize(
    ("check", "stays"),
    [
        ("assert row is not None, 'row cannot be None here'", True),
        ("assert row is not None, 'No such port'", False),
        ("assert port is not None, 'port must not be None'", False),
    ],
)
def test_an_assert_that_only_narrows_a_local_stays(project, check, stays):
    code = fixed(project, {"server.py": server(f"{TOOL}    row = ROWS.get(port)\n    {check}\n", "ROWS = {}")})
    assert (check in code) == stays


@pytest.mark.parametrize(("user", "is_alone"), [("", True), ("import demo\n", False)])
def test_a_script_that_stands_alone_gets_no_boundary_for_others_tools(project, user, is_alone):
    plugin = "from mcp.server.fastmcp import FastMCP\nfrom ports import check\n\n"
    plugin += "def install(app: FastMCP):\n    app.add_tool(check)\n"
    files = {"ports.py": CHECK, "cli.py": CLI, "plugin.py": plugin, "run.py": user}
    files |= {"demo.py": server(TOOL + "    return port\n"), "server.py": server("", "import plugin")}
    fixed(project, files)
    assert "AppServer" in project.read("server.py")
    assert ("AppServer" not in project.read("demo.py")) == is_alone


@pytest.mark.parametrize(("loads", "is_reached"), [("import gauges", False), ("import gauges, buoys", True)])
def test_a_script_that_stands_alone_does_not_reach_a_method_elsewhere(project, loads, is_reached):
    buoys = "class Buoy:\n    def sound_depth(self):\n        raise KeyError('No bottom')\n\nBUOY = Buoy()\n"
    body = "GAUGES = []\n\n" + TOOL + "    return GAUGES[0].sound_depth()\n"
    project.write({"buoys.py": buoys, "server.py": server(body, loads)})
    assert ("tool-exception-text" in [found.rule for found in project.check()]) == is_reached


@pytest.mark.parametrize(
    "rewording",
    [
        "if text is None:\n                raise\n            raise ToolError(text)",
        "if text:\n                raise ToolError(text)\n            raise",
    ],
)
def test_an_override_that_rewords_some_errors_is_no_boundary_for_the_rest(project, sdk_python, rewording):
    head = (
        "from mcp.server.fastmcp.exceptions import ToolError\nfrom ports import check\n\n"
        "def reword(cause):\n    return 'Not zero' if isinstance(cause, ZeroDivisionError) else None\n\n"
        "class Tides(FastMCP):\n    async def call_tool(self, name, arguments):\n        try:\n"
        "            return await super().call_tool(name, arguments)\n        except ToolError as error:\n"
        f"            text = reword(error.__cause__)\n            {rewording}\n"
    )
    code = server(TOOL + "    return check(port)\n", head).replace('FastMCP("', 'Tides("')
    fixed(project, {"ports.py": raising("KeyError"), "cli.py": CLI, "server.py": code})
    assert arrives(project, sdk_python, ("KeyError", "on purpose"), ("0", "Not zero")) == [True, True]


@pytest.mark.parametrize(("installing", "brings_the_sdk"), [("", True), ("shutil.copy('plugin.py', HOST)\n", False)])
def test_a_plugin_that_is_also_installed_elsewhere_does_not_come_to_need_the_sdk(project, installing, brings_the_sdk):
    server = (
        "import importlib\nimport shutil\n\nfrom mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a')\n"
        f"plugin = importlib.import_module('plugin')\nmcp.add_tool(plugin.look)\n{installing}"
    )
    plugin = "def look(name: str):\n    raise ValueError(f'No {name}')\n"
    assert project.write({"server.py": server, "plugin.py": plugin}).fix() == []
    assert ("from mcp" in project.read("plugin.py")) == brings_the_sdk
    assert ("ValueError" in project.read("server.py")) != brings_the_sdk
