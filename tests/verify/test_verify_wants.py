"""Naming the setting that a server lacks."""

import pytest

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.verify.sides import group_at
from mcp_migrate.verify.wants import advice

SERVER = """
import os

from mcp.server.fastmcp import FastMCP
from pydantic_settings import SettingsConfigDict

CONFIG = SettingsConfigDict(env_prefix="dock_")
mcp = FastMCP("s", instructions=os.getenv("BERTH") or os.getenv("DOCK_MOTTO", ""))
"""


@pytest.fixture
def launch(project):
    group, found = group_at(project.write({"requirements.txt": "mcp\n", "server.py": SERVER}).root, "mcp")
    return knowledge().find_launch(knowledge().program(group), found)


@pytest.mark.parametrize(
    ("log", "said"),
    [
        (["KeyError: 'TOKEN'"], "It needs `TOKEN`."),
        (["ValueError: DOCK_URL, DOCK_USER and DOCK_KEY must be set"], "It needs `DOCK_URL` and `DOCK_KEY`."),
        (["BERTH is required"], "It needs `BERTH`."),
        (["api_key", "  Field required [type=missing, input_value={}, input_type=dict]"], "It needs `DOCK_API_KEY`."),
        (["error: the following arguments are required: --db"], "`mcp-migrate verify -- dock --db VALUE`"),
        (["Nowhere to moor."], "It may need `BERTH`, which its code reads."),
    ],
)
def test_the_setting_is_named(launch, log, said):
    assert said in advice(log, launch, {"DOCK_USER"}, "dock")


def test_a_missing_package_is_no_setting(launch):
    assert advice(["ModuleNotFoundError: No module named 'rope'"], launch, set(), "dock") == ""
