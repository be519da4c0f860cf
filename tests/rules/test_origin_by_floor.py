"""Code that imports nothing of one major alone is judged by the floor of its requirement."""

import pytest

CODE = "from mcp.types import Tool\n\n\ndef send(tool: Tool, post):\n    post(tool.model_dump())\n"


def manifest(requirement):
    return f'[project]\nname = "a"\nversion = "1"\ndependencies = ["{requirement}"]\n'


def test_a_floor_in_v1_shows_what_the_code_ran_on(project):
    assert not project.write({"pyproject.toml": manifest("mcp>=1.9"), "app.py": CODE}).fix()
    assert "tool.model_dump(by_alias=True)" in project.read("app.py")


@pytest.mark.parametrize(
    ("requirement", "reader"),
    [
        ("mcp", ""),
        ("mcp>=1.9", "def schema(sent):\n    return sent['input_schema']\n"),
        ("mcp>=1.9", "def failed(result):\n    return result.is_error\n"),
    ],
)
def test_no_floor_or_a_hint_of_a_port_leaves_the_dump_alone(project, requirement, reader):
    project.write({"pyproject.toml": manifest(requirement), "app.py": CODE, "reader.py": reader}).fix()
    assert project.read("app.py") == CODE
