"""What mypy would object to after a migration."""

import pytest

CONTEXT = "from mcp.server.fastmcp import Context\n\nasync def tide(\n    {}  # type: ignore[type-arg]\n): ...\n"


def test_the_excuse_for_a_bare_context_goes(project):
    project.write({"app.py": CONTEXT.format("ctx: Context,")}).fix()
    assert "    ctx: Context,\n" in project.read("app.py")


def test_it_stays_where_it_also_covers_another_type(project):
    project.write({"app.py": CONTEXT.format("rows: list, ctx: Context,")}).fix()
    assert "# type: ignore[type-arg]" in project.read("app.py")


SERVE = """import enum

from mcp.server.fastmcp import FastMCP

class Way({}):
    PIPE = 'stdio'
    WEB = 'streamable-http'

def serve(way: Way):
    FastMCP('a', port=1).run(way.value)
"""


@pytest.mark.parametrize(("base", "test"), [("enum.Enum", "way == Way.PIPE"), ("object", "way.value == 'stdio'")])
def test_the_member_of_an_enum_is_tested_so_that_its_value_is_narrowed(base, test, project):
    assert project.write({"app.py": SERVE.format(base), "requirements.txt": "mcp<2\n"}).fix() == []
    assert f"    if {test}:\n" in project.read("app.py")
