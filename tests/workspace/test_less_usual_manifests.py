"""Less usual places that pin the SDK, and the commands that refresh their locks."""

import shlex
import subprocess

import pytest
from uv import find_uv_bin

V1 = "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a')\n"
PYPROJECT = '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.10"\ndependencies = ["mcp>=1.2,<2"]\n'
HOOK = "repos:\n  - repo: {}\n    hooks:\n      - id: {}\n        additional_dependencies:{}\n"
# A file with `@` for the requirement, and that as it is before and after.
EDITED = [
    ("Pipfile", '[web]\nmcp = "@"\n', "==1.6.0", ">=2.3,<3"),
    ("Pipfile", '[packages]\n"mcp[cli]" = "@"\n', "<2", ">=2.3,<3"),
    ("pixi.toml", '[feature.web.target.win-64.dependencies]\nmcp = "@"\n', "1.*", ">=2.3,<3"),
    (
        "pyproject.toml",
        '[tool.hatch.metadata.hooks.uv-dynamic-versioning]\ndependencies = ["core=={{ version }}", "@"]\n',
        "mcp<2",
        "mcp>=2.3,<3",
    ),
    (
        "pyproject.toml",
        '[tool.hatch.metadata.hooks.uv-dynamic-versioning.optional-dependencies]\nweb = ["@"]\n',
        "mcp<2",
        "mcp>=2.3,<3",
    ),
    ("pyproject.toml", '[tool.flit.metadata.requires-extra]\nweb = ["@"]\n', "mcp<2", "mcp>=2.3,<3"),
    (
        "pyproject.toml",
        '[tool.tox]\nlegacy_tox_ini = """\n  [testenv]\n  deps =\n    @\n  commands = pytest\n"""\n',
        "mcp<2",
        "mcp>=2.3,<3",
    ),
    ("setup.cfg", "[options]\ninstall_requires = @; rich\n", "mcp<2", "mcp>=2.3,<3"),
    ("setup.cfg", "[options]\ninstall_requires = @; python_version>'3.9'\n", "mcp<2", "mcp>=2.3,<3"),
    ("setup.py", "from setuptools import setup\n\nsetup(install_requires=[@])\n", "'mcp' '<2'", "'mcp>=2.3,<3'"),
    ("noxfile.py", "NEEDS = [@]\n\n\ndef tests(session):\n    session.install(*NEEDS)\n", '"mcp"', '"mcp>=2.3,<3"'),
    ("noxfile.py", 'def t(s):\n    s.run("uv", "pip", "install", "-e", ".", @)\n', '"mcp<2"', '"mcp>=2.3,<3"'),
    (".pre-commit-config.yaml", HOOK.format("local", "a", " [rich, @]"), "mcp==1.6.0", '"mcp>=2.3,<3"'),
    (".pre-commit-config.yaml", HOOK.format("x", "mypy", "\n          - @"), "mcp<2", "mcp>=2.3,<3"),
    ("environment.yml", "dependencies:\n  - @\n", "mcp[version='<2']", "mcp>=2.3,<3"),
    (
        "conda/meta.yaml",
        '{% set v = "1" %}\npackage:\n  version: {{ v }}\nrequirements:\n  run:\n    - @  # [unix]\n',
        "mcp 1.6.*",
        "mcp >=2.3,<3",
    ),
    ("ci.yml", "steps:\n  - run: >\n      pip install rich\n      @\n  - run: ls\n", "mcp==1.6.0", '"mcp>=2.3,<3"'),
    ("ci.yml", 'steps:\n  - run: "pip install @"\n', "mcp==1.6.0", "'mcp>=2.3,<3'"),
    ("compose.yaml", "services:\n  a:\n    command: [uv, run, --with, @, server.py]\n", "mcp", '"mcp>=2.3,<3"'),
    ("compose.yaml", "command:\n  - uv\n  - run\n  # The SDK.\n  - --with\n  - @\n  - a.py\n", "mcp", "mcp>=2.3,<3"),
    ("chart.yaml", "a: {{ if x }}: b: c\nrun: pip install @\n", "mcp==1.6.0", '"mcp>=2.3,<3"'),
    ("Dockerfile", "RUN mamba install -c forge -y @\n", "forge::mcp=1.6", '"forge::mcp>=2.3,<3"'),
    ("host/config.toml", 'args = ["run", "--with", "@", "server.py"]\n', "mcp<2", "mcp>=2.3,<3"),
    ("tool.py", '#!/usr/bin/env -S uv run --with @\nprint("pip install mcp<2")\n', "mcp==1.6.0", '"mcp>=2.3,<3"'),
]


@pytest.mark.parametrize(("name", "text", "before", "after"), EDITED)
def test_the_pin_is_raised(name, text, before, after, project):
    project.write({"server.py": V1, "requirements.txt": "mcp\n", name: text.replace("@", before)})
    assert project.fix() == []
    assert project.read(name) == text.replace("@", after)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ci.yml", "description: |\n  Run pip install mcp==1.6.0 first.\n"),
        ("ci.yml", "run: |\n  pip install rich\n  mcp dev server.py\n"),
        (".pre-commit-config.yaml", HOOK.format("x", "their-tool", " [mcp<2]")),
        ("noxfile.py", 'def t(s):\n    s.install(".", "mcp")\n    s.run("mcp", "dev")\n'),
        ("Pipfile", '[scripts]\nmcp = "python server.py"\n'),
    ],
)
def test_what_pins_nothing_for_this_code_stays(name, text, project):
    assert project.write({"server.py": V1, "requirements.txt": "mcp\n", name: text}).fix() == []
    assert project.read(name) == text


@pytest.mark.parametrize(
    ("name", "text", "rule"),
    [
        ("requirements.txt", "./wheels/mcp-1.6.0-py3-none-any.whl\n", "mcp-requirement"),
        ("requirements.txt", "git+https://example.com/modelcontextprotocol/python-sdk@v1.6.0\n", "mcp-requirement"),
        ("noxfile.py", 'def t(s, v):\n    s.install(f"mcp=={v}")\n', "mcp-source"),
    ],
)
def test_a_pin_that_cannot_be_edited_is_named(name, text, rule, project):
    left = project.write({"server.py": V1, name: text}).fix()
    assert [(each.rule, each.path.name) for each in left] == [(rule, name)]


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("pixi.lock", "packages:\n- conda: https://example.com/noarch/mcp-1.6.0-py_0.conda\n", "pixi update mcp"),
        ("pixi.lock", "packages:\n- pypi: x\n  name: mcp\n  version: 1.6.0\n", "pixi update mcp"),
        (
            "my tool.py.lock",
            '[[package]]\nname = "mcp"\nversion = "1.6.0"\n',
            "uv lock --script 'my tool.py' --upgrade-package mcp",
        ),
        (
            "locks/requirements.txt",
            "# autogenerated\n#    pip-compile --output-file=locks/requirements.txt pyproject.toml\nmcp==1.6.0\n",
            "pip-compile ../pyproject.toml -o requirements.txt --upgrade-package mcp",
        ),
    ],
)
def test_a_lock_gets_its_command(name, text, command, project):
    left = project.write({"server.py": V1, "pyproject.toml": PYPROJECT, name: text}).fix()
    assert [each.next_step for each in left] == [command]


@pytest.mark.parametrize(
    ("made_by", "name"),
    [
        ("pip compile pyproject.toml", "requirements/main.txt"),
        ("pip compile pyproject.toml -o requirements/main.txt", "requirements/main.txt"),
        ("export --frozen --no-hashes", "requirements.txt"),
    ],
)
def test_a_recorded_command_works_in_the_folder_of_its_file(made_by, name, project):
    def uv(command, folder):
        return subprocess.run([find_uv_bin(), *command], cwd=folder, check=True, capture_output=True).stdout

    project.write({"server.py": V1, "pyproject.toml": PYPROJECT, name: ""})
    if "export" in made_by:
        uv(["lock"], project.root)
    project.write({name: uv(made_by.split(), project.root)})
    (step,) = [each for each in project.fix() if each.path.suffix == ".txt"]
    for _ in range(2):  # The header that it leaves gives a working command too.
        uv(shlex.split(step.next_step)[1:], step.path.parent)
        assert project.check() == []
        project.write({name: project.read(name).replace("\nmcp==2", "\nmcp==1")})
        step = project.check()[0]
