"""The code that fixes add to projects. These modules are checked against v2, and read as text; nothing imports them."""

from functools import cache
from pathlib import Path

from mcp_migrate.api import Template


@cache
def template(module: str) -> Template:
    return Template(Path(__file__).with_name(f"{module}.py"))
