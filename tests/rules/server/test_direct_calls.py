"""Code that reads what `call_tool` returns."""

import pytest

SERVER = """from mcp.server.fastmcp import FastMCP

mcp = FastMCP("tides")


@mcp.tool()
async def plain():
    return "high"


@mcp.tool(name="typed")
async def height() -> int:
    return 3
"""


def rewritten(project, *lines, name="test_it.py"):
    body = "".join(f"    {line}\n" for line in lines)
    project.write({"server.py": SERVER, name: f"from server import mcp\n\n\nasync def test_it(name):\n{body}"})
    assert project.fix() == []
    lines = [line.strip() for line in project.read(name).partition("(name):\n")[2].splitlines()]
    return [line for line in lines if line != "assert isinstance(result, CallToolResult)"]


@pytest.mark.parametrize(
    ("tool", "use", "expected"),
    [
        ('"plain"', "assert result[0].text", "assert result.content[0].text"),
        ('"plain"', "assert len(result) == 1", "assert len(result.content) == 1"),
        ('"typed"', "assert result[0][0].text", "assert result.content[0].text"),
        ('"typed"', "assert result[1]", "assert result.structured_content"),
        ('"typed"', "blocks, _ = result", "blocks = result.content"),
        ("name", 'assert result[1]["result"]', 'assert result.structured_content["result"]'),
        ("name", "assert result[0].text", "assert result.content[0].text"),
        ("name", "print(result[0] if isinstance(result, tuple) else result)", "print(result.content)"),
    ],
)
def test_each_use_reads_a_field(project, tool, use, expected):
    call = f"result = await mcp.call_tool({tool}, {{}})"
    assert rewritten(project, call, use) == [call, expected]


def test_a_test_for_the_pair_becomes_one_for_structured_content(project):
    call = "result = await mcp.call_tool(name, {})"
    lines = [
        call,
        "if isinstance(result, tuple) and len(result) == 2:",
        "    return result[1]",
        "return result[0].text",
    ]
    assert rewritten(project, *lines)[1:] == [
        "if result.structured_content is not None:",
        "return result.structured_content",
        "return result.content[0].text",
    ]


def test_a_pair_that_is_unpacked_at_once_gets_a_name(project):
    assert rewritten(project, '_, data = await mcp.call_tool("typed", {})', "assert data") == [
        'result = await mcp.call_tool("typed", {})',
        "data = result.structured_content",
        "assert data",
    ]


def test_taking_the_content_out_of_a_pair_needs_no_test(project):
    call = "result = await mcp.call_tool(name, {})"
    lines = rewritten(project, call, "if isinstance(result, tuple):", "    result = result[0]", "print(result[0].text)")
    assert lines == [call, "result = result.content", "print(result[0].text)"]


@pytest.mark.parametrize("use", ["assert result", "assert result is not None", 'assert "high" in str(result)'])
def test_a_test_that_needs_no_change_gets_none(project, use):
    rewritten(project, 'result = await mcp.call_tool("plain", {})', use)
    assert "CallToolResult" not in project.read("test_it.py")
    assert use in project.read("test_it.py")


def test_a_function_that_gets_other_lists_too_is_left_alone(project):
    lines = ["def first(blocks):", "    return blocks[0]", "first([1])", 'first(await mcp.call_tool("plain", {}))']
    assert rewritten(project, *lines) == [
        *map(str.strip, lines[:3]),
        'first((await mcp.call_tool("plain", {})).content)',
    ]


def test_a_function_is_not_known_by_its_name(project):
    lines = ["def tool_output(blocks):", "    return blocks[0].text", 'tool_output(await mcp.call_tool("plain", {}))']
    assert "return blocks.content[0].text" in rewritten(project, *lines)


def test_a_shape_that_cannot_be_told_is_named(project):
    code = "from server import mcp\n\nasync def all_of(names):\n    return [await mcp.call_tool(name, {}) for name in names]\n"
    project.write({"server.py": SERVER, "batch.py": code})
    assert [each.fix for each in project.check() if each.rule == "direct-call-tool"] == ["none"]


def test_a_tool_subclass_hands_the_converted_result_back_as_it_is(project):
    run = "    async def run(self, arguments, context=None, convert_result=False):\n        return self.fn_metadata.convert_result(1)\n"
    project.write({"server.py": f"from mcp.server.fastmcp.tools.base import Tool\n\nclass Fixed(Tool):\n{run}"})
    assert project.fix() == []
    assert run in project.read("server.py")


def test_a_tool_that_takes_a_context_still_gets_none(project):
    tool = "from mcp.server.fastmcp import Context\n\n@mcp.tool()\nasync def who(ctx: Context = None): ...\n"
    calls = "async def run():\n    await mcp._tool_manager.call_tool('who', {})\n    await mcp._tool_manager.call_tool('plain', {})\n"
    project.write({"server.py": SERVER + tool + calls}).fix()
    assert "('who', {}, context=None)" in project.read("server.py")
    assert "('plain', {}, context=Context())" in project.read("server.py")
