import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "weather"
FIXTURES = ROOT / "fixtures" / "verify"


def copy(source, project):
    shutil.copytree(source, project.root, dirs_exist_ok=True)


def git(project, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", *identity, *arguments], cwd=project.root, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit(project, subject):
    git(project, "init", "--quiet")
    git(project, "add", "--all")
    git(project, "commit", "--quiet", "--allow-empty", "--message", subject)
    return git(project, "rev-parse", "--short", "HEAD")


def replace(project, name, old, new):
    assert old in project.read(name)
    project.write({name: project.read(name).replace(old, new)})


def verify(project, *arguments, **variables):
    return project.run("verify", *arguments, env={**os.environ, **variables})


def report_of(project, *arguments, **variables):
    done = verify(project, "--output-format", "json", *arguments, **variables)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [str(each.getsockname()[1]) for each in sockets]
    for each in sockets:
        each.close()
    return ports
