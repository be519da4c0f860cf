"""What mypy would object to after a migration."""

CONTEXT = "from mcp.server.fastmcp import Context\n\nasync def tide(\n    {}  # type: ignore[type-arg]\n): ...\n"


def test_the_excuse_for_a_bare_context_goes(project):
    project.write({"app.py": CONTEXT.format("ctx: Context,")}).fix()
    assert "    ctx: Context,\n" in project.read("app.py")


def test_it_stays_where_it_also_covers_another_type(project):
    project.write({"app.py": CONTEXT.format("rows: list, ctx: Context,")}).fix()
    assert "# type: ignore[type-arg]" in project.read("app.py")


def test_the_value_of_an_enum_is_tested_as_a_variable(project):
    code = "from mcp.server.fastmcp import FastMCP\n\ndef serve(way):\n    FastMCP('a', port=1).run(way.value)\n"
    assert project.write({"app.py": code, "requirements.txt": "mcp<2\n"}).fix() == []
    assert "transport_name = way.value\n    if transport_name == 'stdio':" in project.read("app.py")
