"""The formats for machines, and hostile text in all of them."""

import json
import os
import random
import re
from urllib.parse import unquote

import pytest
from samples import CAMEL, SERVER, V1, as_json, environment, git

from mcp_migrate.text.diff import hunks

ODD_NAME = "::error::[red]<b>a,b%0A|`\x1b[2J\n##[group]é.py"
ODD_CODE = CAMEL + "# mcp-migrate: todo[x] [bold]{0} [a](b) \x1b[2J\u202e 100% ##[error]\n"
needs_odd_names = pytest.mark.skipif(os.name == "nt", reason="no such file names")


def applied(text, edits):
    starts = [0, *(match.end() for match in re.finditer("\r\n|\r|\n", text))]
    for edit in reversed(edits):
        start, end = (starts[edit[side]["line"] - 1] + edit[side]["column"] - 1 for side in ("start", "end"))
        text = text[:start] + edit["content"] + text[end:]
    return text


def test_json_edits_applied_one_finding_at_a_time_give_what_fix_gives(project):
    files = V1 | {"server.py": SERVER.replace("tides", "marée").replace("\n", "\r\n")}
    project.write(files)
    while findings := as_json(project, "check", "--from", "v1")["findings"]:
        edits = findings[-1]["edits"]
        assert edits
        for path in {each["path"] for each in edits}:
            project.write({path: applied(project.read(path), [each for each in edits if each["path"] == path])})
    by_hand = project.snapshot()
    project.write(files).fix()
    assert by_hand == project.snapshot()


def test_hunks_rebuild_the_new_text():
    chance = random.Random(0)
    lines = ["a\n", "b\r\n", "\n", "ab\n", "x" * 700 + "\n", "c\r", "end"]
    for _ in range(500):
        old = chance.choices(lines, k=chance.randrange(30))
        new = "".join(
            each if chance.random() < 0.8 else "".join(chance.choices(lines, k=chance.randrange(3))) for each in old
        )
        text = "".join(old)
        for start, end, content in reversed(list(hunks(text, new))):
            text = text[:start] + content + text[end:]
        assert text == new


def test_json_after_fix_tells_what_changed_and_what_failed(project):
    document = as_json(project.write(V1 | {"bad.py": "import mcp ("}), "fix")
    assert document["changed_files"] == ["pyproject.toml", "server.py"]
    assert document["projects"] == [{"root": ".", "written_for": "v1", "target": "v2"}]
    assert [(each["kind"], each["path"], each["line"]) for each in document["problems"]] == [("unusable", "bad.py", 1)]
    assert document["summary"]["complete"] is False


def test_fingerprints_are_unique_and_survive_moved_lines(project):
    def fingerprints(code):
        done = project.write({"a.py": code}).run("check", "--output-format", "gitlab")
        return [each["fingerprint"] for each in json.loads(done.stdout) if each["check_name"] == "camel-attribute"]

    first = fingerprints(CAMEL * 2)
    assert len(set(first)) == 2
    assert fingerprints("import os\n\n" + CAMEL * 2) == first


def test_ci_formats_name_files_from_the_repository_root(project):
    project.write({"app/a.py": CAMEL})
    git(project.root, "init", check=True)
    project.root /= "app"
    done = project.run("check", "--output-format", "github", "--select", "camel-*")
    assert done.stdout.startswith("::error title=mcp-migrate (camel-attribute),file=app/a.py,line=5,endLine=5,col=")


def test_sarif_describes_its_rules_and_a_failed_run(project):
    done = project.write(V1 | {"bad.py": "import mcp ("}).run("check", "--output-format", "sarif")
    (run,) = json.loads(done.stdout)["runs"]
    described = run["tool"]["driver"]["rules"]
    assert run["results"]
    assert all(described[each["ruleIndex"]]["id"] == each["ruleId"] for each in run["results"])
    assert run["invocations"][0]["executionSuccessful"] is False


@pytest.fixture
def odd(project):
    return project.write({ODD_NAME: ODD_CODE})


def output(project, format):
    arguments = "check", "--output-format", format, "--select", "camel-*,todo"
    done = project.run(*arguments, env=environment(GITHUB_ACTIONS="true"))
    assert done.returncode == 1
    assert not re.search("[\x1b\u202e]", done.stdout + done.stderr)
    return done.stdout


@needs_odd_names
@pytest.mark.parametrize("format", ["full", "concise"])
def test_odd_text_stays_text_for_people(odd, format):
    text = output(odd, format)
    assert "[red]<b>a,b%0A|`\\x1b[2J\\n" in text
    assert "[bold]{0}" in text
    assert not re.search(r"(?m)^\s*::|##\[", text)


@needs_odd_names
def test_odd_text_stays_text_in_workflow_commands(odd):
    commands = [re.fullmatch(r"::error ([^:]*)::(.*)", line) for line in output(odd, "github").splitlines()]
    assert len(commands) == 2
    properties = dict(each.split("=", 1) for each in commands[1][1].split(","))
    assert unquote(properties["file"]) == ODD_NAME.replace("\x1b", "\\x1b")
    assert "100%25" in commands[1][2]


@needs_odd_names
def test_odd_text_comes_back_whole_from_json_formats(odd):
    assert json.loads(output(odd, "json"))["findings"][1]["source"] == ODD_CODE.split("\n")[-2]
    assert json.loads(output(odd, "gitlab"))[0]["location"]["path"] == ODD_NAME
    result = json.loads(output(odd, "sarif"))["runs"][0]["results"][1]
    assert unquote(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]) == ODD_NAME
    assert "{{0}} \\[a\\](b)" in result["message"]["text"]
