"""Servers that misbehave, and what is left of them afterwards."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest
from verify_support import EXAMPLE, copy

from mcp_migrate.verify.endpoints import STREAMABLE, Endpoint
from mcp_migrate.verify.interview import Script
from mcp_migrate.verify.options import Options
from mcp_migrate.verify.records import Failure
from mcp_migrate.verify.server import Server

WATCHED = "from mcp_migrate.verify import witness; witness.watch()\n"
GREETS = """
import json, sys
request = json.loads(input())
result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "n", "version": "1"}}
print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}))
"""


def failure_of(code, folder, timeout=30, program="python"):
    """Runs the code as a server, with the Python of the tests in place of a side's own."""
    side = SimpleNamespace(
        home=folder, project=SimpleNamespace(root=folder), environment=sys.prefix, programs=Path(sys.executable).parent
    )

    async def hear():
        server = Server(
            side, [program, "-c", code], Options(folder, timeout=timeout), [Endpoint(STREAMABLE, "/mcp")], Script()
        )
        await server.hear()

    with pytest.raises(Failure) as caught:
        anyio.run(hear)
    return caught.value


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_a_server_that_crashes_gives_its_last_lines(tmp_path):
    failure = failure_of("import sys\nfor n in range(99): print(n, file=sys.stderr)\nsys.exit(3)", tmp_path)
    assert failure.cause == "exited with code 3 during its start"
    assert failure.log == [str(n) for n in range(79, 99)]


def test_a_server_that_hangs_and_ignores_signals_is_ended(tmp_path):
    code = "import os, signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(os.getpid()); time.sleep(600)"
    failure = failure_of(code, tmp_path, timeout=2)
    assert failure.cause == "did not answer within 2 s (--timeout); what it wrote to standard output is not MCP"
    assert not is_running(int(failure.log[0]))


def test_a_server_that_floods_its_output(tmp_path):
    failure = failure_of("import os\nwhile True: os.write(1, b'\\xff rubbish\\n' * 100)", tmp_path)
    assert failure.cause == "floods its standard output with text that is not MCP"
    assert "\ufffd rubbish" in failure.log


def test_a_server_that_dies_at_a_request(tmp_path):
    failure = failure_of(WATCHED + GREETS + "input(); input(); sys.exit(4)", tmp_path)
    assert failure.cause == "exited with code 4 during the request for its tools"


def test_a_server_from_another_environment_is_refused(tmp_path):
    failure = failure_of(GREETS + "sys.stdin.read()", tmp_path)
    assert failure.cause.startswith("did not run in the environment made for it")
    assert not failure.is_own_fault


def test_a_missing_program(tmp_path):
    assert "no program `no-such-server`" in failure_of("", tmp_path, program="no-such-server").cause


@pytest.mark.skipif(not hasattr(socket, "SO_REUSEPORT"), reason="needs ports that can be shared")
def test_a_port_that_another_program_holds_is_neither_shared_nor_contacted(tmp_path):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as holder:
        address = holder.getsockname()
        failure = failure_of(f"{WATCHED}import socket; socket.create_server({address}, reuse_port=True)", tmp_path)
        holder.setblocking(False)
        with pytest.raises(BlockingIOError):
            holder.accept()
    assert failure.cause.startswith(f"needs port {address[1]}, which another program holds")
    assert not failure.is_own_fault


LEAVES_A_DAEMON = """
import os, subprocess, sys, time
daemon = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
with open(sys.argv[1], "w") as pipe:
    print(os.getpid(), daemon.pid, os.getcwd(), file=pipe)
time.sleep(600)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands us the orphans of our children")
def test_ctrl_c_leaves_no_process_and_no_folder(project, tmp_path):
    copy(EXAMPLE, project)
    project.write({"daemon.py": LEAVES_A_DAEMON})
    os.mkfifo(pipe := tmp_path / "pids")
    command = [sys.executable, "-m", "mcp_migrate", "verify", "--", "python", "daemon.py", pipe]
    with subprocess.Popen(
        command,
        cwd=project.root,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        assert any(line.startswith("Starting the old server") for line in running.stderr)
        server, daemon, folder = pipe.read_text().split(maxsplit=2)
        running.send_signal(signal.SIGINT)
        assert (running.stderr.read(), running.wait()) == ("", 130)
    assert not is_running(int(server))
    assert not is_running(int(daemon))
    assert not Path(folder.strip()).exists()
