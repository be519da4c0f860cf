"""Small projects for the tests of the command line."""

import json
import os
import subprocess
import sys

PYPROJECT = '[project]\nname = "tides"\nversion = "1"\ndependencies = [\n    "mcp>=1.2",\n]\n'
V2_PYPROJECT = PYPROJECT.replace(">=1.2", ">=2.3,<3")
SERVER = """\
from mcp.server.fastmcp import FastMCP

mcp = FastMCP("tides", "Tide tables.", port=9000)
mcp.run("sse")
"""
V1 = {"pyproject.toml": PYPROJECT, "server.py": SERVER}
"""Every error in it is fixable."""
CAMEL = """\
from mcp.types import Tool


def schema(tool: Tool):
    return tool.inputSchema
"""
MANUAL = "from mcp.server.websocket import websocket_server\n"
"""An error that has no fix."""
HAND_PORTED = {
    "pyproject.toml": V2_PYPROJECT,
    "server.py": 'from mcp.server import MCPServer\n\nmcp = MCPServer("tides", "Tide tables.")\n',
}
"""Its only finding is a warning with an unsafe fix."""


def configured(text, pyproject=PYPROJECT):
    return f"{pyproject}\n[tool.mcp-migrate]\n{text}\n"


def rules(diagnostics):
    return sorted({each.rule for each in diagnostics})


def as_json(project, *arguments):
    return json.loads(project.run(*arguments, "--output-format", "json").stdout)


def environment(**variables):
    inherited = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "FORCE_COLOR", "GITHUB_ACTIONS")}
    return inherited | variables


def git(folder, *arguments, **options):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, text=True, **options)


def in_terminal(folder, *arguments, columns=80, **variables):
    """What a person at a terminal of that width is sent."""
    import pty

    ours, theirs = pty.openpty()
    env = environment(TERM="xterm-256color", COLUMNS=str(columns), **variables)
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        received = b""
        try:
            while chunk := os.read(ours, 65536):
                received += chunk
        except OSError:  # How Linux says that the other side has closed.
            pass
    os.close(ours)
    return received.decode().replace("\r\n", "\n")


def commit(folder):
    for command in ("init",), ("add", "-A"), ("commit", "-m", "v1"):
        git(folder, *command, check=True)
