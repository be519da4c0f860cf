"""The rules, held against the generated facts and the installed SDK."""

import ast
import importlib
import re

import pytest
from conftest import ROOT
from mcp_migrate.rules import sdk
from mcp_migrate.rules.sdk.destinations import BY_DEFINITION, destination

V1, V2 = sdk.facts("v1"), sdk.facts("v2")
NEWER = set((ROOT / "fixtures" / "newer-than-2.3.txt").read_text().split())


def public(*names):
    return not any(part.startswith("_") and part != "__init__" for name in names for part in name.split("."))


def on_every_v2(path):
    return sdk.exists(sdk.v2(), path) and path not in NEWER


def lines_with_errors(project, lines):
    project.write({"uses.py": "\n".join(lines) + "\n"})
    return {each.line for each in project.check() if each.severity == "error"}


def unreported(project, lines):
    reported = lines_with_errors(project, lines)
    return [line for number, line in enumerate(lines, 1) if number not in reported and "# context" not in line]


def test_every_missing_module_and_name_is_an_error(project):
    lines = [f"import {module}" for module in V1["modules"] if not on_every_v2(module)]
    names = ((module, name) for module in V1["modules"] for name in sdk.v1().exports(module) if public(name))
    lines += [
        f"from {module} import {name} as n{i}"
        for i, (module, name) in enumerate(names)
        if not on_every_v2(f"{module}.{name}")
    ]
    assert len(lines) > 900
    assert unreported(project, lines) == []


def test_no_name_that_v2_has_is_an_error(project):
    names = ((module, name) for module in V2["modules"] for name in sdk.v2().exports(module) if name != "annotations")
    assert (
        lines_with_errors(project, [f"from {module} import {name} as n{i}" for i, (module, name) in enumerate(names)])
        == set()
    )


def surviving_classes():
    for cls in V1["classes"]:
        module, _, name = cls.rpartition(".")
        if module in V1["modules"] and (sdk.v2().is_class(cls) or sdk.v2().alias(cls)):
            yield cls, f"from {module} import {name}  # context", name


def test_every_missing_attribute_is_an_error(project):
    lines = []
    for cls, statement, name in surviving_classes():
        members = {each for base in sdk.v1().lineage(cls) for each in V1["classes"].get(base, {}).get("members", ())}
        gone = sorted(
            each for each in members if public(each) and each != "__init__" and not sdk.v2().has_member(cls, each)
        )
        if gone and (sdk.v2().is_class(cls) or "mcp.types" in cls):
            lines += [f"def use_{len(lines)}():  # context", f"    {statement}", f"    def use(it: {name}):  # context"]
            lines += [f"        print(it.{each})  # {name}" for each in gone]
    assert len(lines) > 200
    assert "\n".join(unreported(project, lines)) == ""


def test_every_missing_parameter_is_an_error(project):
    lines = []
    for cls, statement, name in surviving_classes():
        for method in filter(public, V1["classes"][cls]["members"]):
            old, new = sdk.v1().signature(cls, method), sdk.v2().signature(cls, method)
            lost = (
                [each for each in old["parameters"] if each not in new["parameters"] and each[0] != "*"]
                if old and new
                else []
            )
            for each in lost:
                callee = name if method == "__init__" else f"it.{method}"
                lines += [
                    f"def use_{len(lines)}():  # context",
                    f"    {statement}",
                    f"    def use(it: {name}, value):  # context",
                ]
                lines.append(f"        {callee}({each}=value)")
    assert len(lines) > 100
    assert unreported(project, lines) == []


def written_names():
    """Every SDK name that a rule can write."""
    found = {to.path for to in BY_DEFINITION.values() if to.path}
    found |= {
        to.path
        for module in V1["modules"]
        for name in sdk.v1().exports(module)
        if (to := destination(f"{module}.{name}"))
    }
    templates = (ROOT / "rules" / "templates").glob("client_*.py")
    for path in (*(ROOT / "fixtures" / "migrations").glob("*/v2/**/*.py"), *templates):
        imports = (
            each for each in ast.walk(ast.parse(path.read_text())) if isinstance(each, ast.ImportFrom) and each.module
        )
        found |= {f"{each.module}.{alias.name}" for each in imports for alias in each.names if alias.name != "*"}
    for path in (ROOT / "rules").rglob("*.py"):
        if path.parent.name == "both":  # It writes v1's names on purpose.
            continue
        found |= {
            ".".join(each)
            for each in re.findall(r"""imported\(\s*["']([\w.]+)["'],\s*["'](\w+)["']""", path.read_text())
        }
    return sorted(each for each in found if each.startswith("mcp.") and not each.endswith(".annotations"))


def test_every_name_that_we_write_exists_on_every_v2():
    assert len(written_names()) > 100
    assert [each for each in written_names() if not on_every_v2(each) and public(each.rpartition(".")[2])] == []


@pytest.mark.parametrize(
    "module", sorted({each.rpartition(".")[0] for each in written_names()} - {"mcp.os.win32.utilities"})
)
def test_the_facts_match_the_installed_sdk(module):
    loaded = importlib.import_module(module)
    names = (
        each.rpartition(".")[2] for each in written_names() if each.rpartition(".")[0] == module and on_every_v2(each)
    )
    assert [name for name in names if not hasattr(loaded, name) and not sdk.v2().is_module(f"{module}.{name}")] == []
