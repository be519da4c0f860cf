def ported(project, count, comment=""):
    tools = [f'@mcp.tool()\ndef tide_{n}() -> str:\n    raise ValueError("No port {n}")' for n in range(count)]
    tools[0] += comment
    head = 'from mcp.server.mcpserver import MCPServer\n\nmcp = MCPServer("tides", version="1")\n'
    return project.write({"server.py": "\n".join([head, *tools, ""])})


def test_many_equal_doubts_are_one_warning(project):
    (warning,) = ported(project, 6).check()
    assert (warning.rule, warning.line) == ("tool-exception-text", 7)
    assert "5 more" in warning.message


def test_a_few_are_each_shown(project):
    assert [warning.line for warning in ported(project, 2).check()] == [7, 10]


def test_ignoring_the_first_hides_no_other(project):
    (warning,) = ported(project, 6, "  # mcp-migrate: ignore[tool-exception-text]").check()
    assert warning.line == 10


def test_the_unsafe_fix_reaches_them_all(project):
    assert ported(project, 6).fix(unsafe_fixes=True) == []
    assert project.read("server.py").count("raise ToolError") == 6
