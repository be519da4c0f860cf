import pytest

BOTH = {"requirements.txt": "mcp>=1.19,<3\n"}
COMPAT = 'from importlib.metadata import version\n\nMAJOR = int(version("mcp").split(".")[0])\nON_V2 = MAJOR >= 2\n'
OLD = "from mcp.shared.exceptions import McpError"


@pytest.mark.parametrize(
    "code",
    [
        f"if not ON_V2:\n    {OLD}\n",
        f"def error():\n    if ON_V2:\n        return None\n    {OLD}\n    return McpError\n",
        f"@pytest.mark.skipif(ON_V2, reason='v1')\ndef test_error():\n    {OLD}\n",
        f"pytestmark = pytest.mark.skipif(ON_V2, reason='v1')\n\ndef test_error():\n    {OLD}\n",
    ],
)
def test_code_that_a_version_flag_keeps_from_v2_is_left_alone(project, code):
    project.write({**BOTH, "compat.py": COMPAT, "errors.py": f"import pytest\nfrom compat import ON_V2\n\n{code}"})
    assert project.check() == []


@pytest.mark.parametrize(
    "code",
    [
        f"if parts(version('mcp'))[:2] >= (1, 20):\n    {OLD}\nelse:\n    McpError = Exception\n",
        f"if ON_V2:\n    raise SystemExit('needs v1')\n{OLD}\n",
        f"if version('mcp') >= '1.20':\n    {OLD}\nelse:\n    McpError = Exception\n",
    ],
)
def test_a_version_test_that_leaves_v2_without_code_is_no_shim(project, code):
    project.write({**BOTH, "compat.py": COMPAT, "errors.py": f"from compat import ON_V2, version\n\n{code}"})
    assert "mcp-error-name" in {each.rule for each in project.check() if each.severity == "error"}


def test_an_example_for_v2_does_not_raise_the_floor_of_a_project_for_both(project):
    choice = (
        "from compat import ON_V2\n\ndef failed(result):\n    return result.is_error if ON_V2 else result.isError\n"
    )
    example = "from mcp.server import MCPServer\n"
    project.write({**BOTH, "compat.py": COMPAT, "results.py": choice, "examples/server.py": example})
    assert project.check() == []


def test_a_shim_that_the_requirement_has_outlived_softens_nothing(project):
    shim = f"try:\n    from mcp import MCPError\nexcept ImportError:\n    {OLD} as MCPError\n"
    use = "from mcp.types import Tool\n\ndef schema(tool: Tool):\n    return tool.inputSchema\n"
    project.write({"requirements.txt": "mcp>=2.3,<3\n", "compat.py": shim, "tools.py": use})
    assert [(each.rule, each.severity) for each in project.check()] == [("camel-attribute", "error")]
