"""Files as people save them get the same migration, and every other byte stays."""

import os
import stat
import subprocess
import sys

import pytest

V1 = """\
from mcp.server.fastmcp import FastMCP
from mcp.types import Tool

mcp = FastMCP(
    "café",  # naïve
    port=1,
)


def show(tool: Tool):
    return "é" + str(tool.inputSchema), f"é{tool.name} {{tool.inputSchema}} {tool.inputSchema!r:>{tool.outputSchema}}"


mcp.run("sse")
"""
V2 = """\
from mcp.server.mcpserver import MCPServer
from mcp.types import Tool

mcp = MCPServer(
    "café",  # naïve
)


def show(tool: Tool):
    return "é" + str(tool.input_schema), f"é{tool.name} {{tool.inputSchema}} {tool.input_schema!r:>{tool.output_schema}}"


mcp.run("sse", port=1)
"""
WIDE = {"pyproject.toml": '[project]\nname = "a"\ndependencies = ["mcp"]\n[tool.ruff]\nline-length = 200\n'}
WAYS = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed endings": lambda text: text.replace("Tool\n", "Tool\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "shift_jis": lambda text: f"# coding: shift_jis\n{text}".replace("é", "表").replace("ï", "能").encode("shift_jis"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form feeds": lambda text: text.replace("\n\ndef", "\n\f\ndef").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "line separator in a string": lambda text: text.replace('"é" +', '"\u2028\x85😀" +').encode(),
    "single quotes": lambda text: text.replace('"', "'").encode(),
}


@pytest.mark.parametrize("way", WAYS)
def test_same_result_however_it_was_saved(way, project):
    assert project.write({**WIDE, "app.py": WAYS[way](V1)}).fix() == []
    assert project.snapshot()["app.py"] == WAYS[way](V2)


@pytest.mark.parametrize(
    "code",
    [
        'print(f"{"a"} {tool.inputSchema["type"]}" "more" f\'{f"{tool.inputSchema}"}\')',
        'print(f"""\n  {tool.name}\n  {tool.inputSchema} {tool.inputSchema}\n""")',
        'print(f"{\n  tool.inputSchema  # why\n}")',
        'print(t"{tool.inputSchema!r:>10} and {tool.name}")',
        "type Schema[T] = dict[str, T]\n    def first[\n  T: int\n](items: list[T]) -> T: return tool.inputSchema",
        'def both[T: (int, "]")](x: T):  # type a = [\n        return f"{"é"}", """\nclass A[""", tool.inputSchema',
        "for type in[tool]: print(tool.inputSchema)\n    type B = int",
        "try: ...\n    except* ValueError: print(tool.inputSchema)",
        "try: ...\n    except ValueError, KeyError: print(tool.inputSchema)",
        "class Box[T = int]: schema = {}[*tool.inputSchema]",
    ],
)
def test_syntax_of_any_python(code, project):
    text = f"from mcp.types import Tool\n\n\ndef show(tool: Tool):\n    {code}\n"
    assert project.write({"app.py": text}).fix() == []
    assert project.read("app.py") == text.replace("inputSchema", "input_schema")


def test_new_code_follows_the_files_style(project):
    text = "from mcp.server import Server\r\n\r\ndef make():\r\n\ts = Server('a')\r\n\t@s.completion()\r\n\tasync def c(*a): ...\r\n"
    project.write({"app.py": text}).fix()
    new = project.read("app.py")
    assert "\ts.add_request_handler(" in new
    assert "'completion/complete'" in new
    assert '"' not in new
    assert "    " not in new
    assert "\n" not in new.replace("\r\n", "")


def test_mode_bits_odd_paths_and_a_c_locale(project):
    name = "build/my prójekt/run me.py"
    project.write({name: V1, "build/my prójekt/pyproject.toml": WIDE["pyproject.toml"]})
    (project.root / name).chmod(0o755)
    done = project.run(
        "fix", "build/my prójekt", env={**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    )
    assert done.returncode == 0, done.stderr
    assert project.read(name) == V2
    assert stat.S_IMODE((project.root / name).stat().st_mode) == 0o755


def test_ignored_files_and_environments_are_left_out(project):
    others = ["generated/a.py", "sub/skip_me.py", "any name/lib/a.py", "build/lib/a.py", "node_modules/a.py"]
    marks = {".gitignore": "generated/\nskip_*\n!skip_not.py\n", "any name/pyvenv.cfg": ""}
    project.write({**WIDE, **marks, **dict.fromkeys([*others, "sub/skip_not.py", "src/build/a.py"], V1)}).fix()
    assert {project.read(each) for each in others} == {V1}
    assert project.read("sub/skip_not.py") == project.read("src/build/a.py") == V2


def test_links_are_never_written_through(project, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "shared.py").write_text(V1)
    project.write({**WIDE, "app.py": V1})
    for name, target in {
        "shared.py": "../outside/shared.py",
        "folder": "../outside",
        "loop": ".",
        "self.py": "self.py",
        "twin.py": "app.py",
    }.items():
        (project.root / name).symlink_to(target)
    assert {(each.path.name, each.fix) for each in project.fix()} == {("shared.py", "withheld")}
    assert (tmp_path / "outside" / "shared.py").read_text() == V1
    assert project.read("twin.py") == V2
    assert (project.root / "twin.py").is_symlink()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"import mcp\ndef (:\n", "bad.py:2: invalid Python"),
        (b"import mcp\n\n\n'\xff'\n", "bad.py:4: not valid utf-8"),
        (b"import mcp\0", "invalid Python"),
    ],
)
def test_a_bad_file_is_named_and_the_others_are_handled(content, cause, project):
    done = project.write({**WIDE, "app.py": V1, "bad.py": content}).run("fix")
    assert (done.returncode, project.read("app.py"), project.snapshot()["bad.py"]) == (2, V2, content)
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_a_bad_file_without_the_sdk_does_not_fail_the_run(project):
    assert project.write({**WIDE, "app.py": V1, "old.py": "print 'tool.inputSchema'\n"}).run("fix").returncode == 0


@pytest.mark.parametrize(
    "body",
    [
        "return " + " + ".join(["tool.name"] * 2000) + " + tool.inputSchema",
        "return f'{\"a\"}', " + " + ".join(["tool.name"] * 500) + " + tool.inputSchema",
        "if not tool: pass\n" + "".join(f"    elif tool.name == '{n}': return tool.inputSchema\n" for n in range(400)),
        "again = show(tool)\n    tool = again or tool\n    return show(again) or tool.inputSchema",
    ],
    ids=["2000 terms", "500 terms with a new f-string", "400 arms", "recursion"],
)
def test_large_and_circular_code(body, project):
    text = f"from mcp.types import Tool\nfrom other import *\n\n\ndef show(tool: Tool):\n    {body}\n"
    assert project.write({"app.py": text, "other.py": "from app import *\nfrom app import loop\n"}).fix() == []
    assert "inputSchema" not in project.read("app.py")


@pytest.mark.skipif(sys.platform != "linux", reason="uses ulimit")
@pytest.mark.parametrize("start", ["", 'f"{"a"}" + '])
def test_code_beyond_the_limit_is_refused_not_crashed_on(start, project):
    project.write({"app.py": f"import mcp\nx = {start}" + " + ".join(["x"] * 20_000) + "\n"})
    command = f'ulimit -v 1000000 -t 30; exec "{sys.executable}" -m mcp_migrate check'
    done = subprocess.run(["bash", "-c", command], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 2
    assert "app.py: nested more than 3000 levels deep" in done.stderr


def test_a_word_that_only_contains_the_name_is_no_use_of_the_sdk(project):
    done = project.write({"a.py": "def memcpy(:\n"}).run("check")
    assert (done.returncode, done.stderr.splitlines()[0]) == (0, "Nothing here uses the MCP SDK.")


def test_a_common_name_is_followed_along_imports_only(project):
    reader = "def show(value):\n    return value.mimeType\n"
    user = "from mcp.types import Resource\nfrom pkg import m7\n\ndef main(item: Resource):\n    m7.show(item)\n"
    project.write({f"pkg/m{n}.py": reader for n in range(50)} | {"pkg/__init__.py": "", "main.py": user})
    assert {each.path.name for each in project.check() if each.rule == "camel-attribute"} == {"m7.py"}
