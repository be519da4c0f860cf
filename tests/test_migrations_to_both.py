"""The fixtures under the target `both`: they do on each major what they did on v1, or a line is named."""

import os

import pytest
from test_migrations import NAMES, V1, V2, copy_of, observe

from mcp_migrate.workspace.settings import Major

OLDEST_V2 = ("mcp==2.3.0", "pytest", "httpx")
NEEDING_A_PERSON = {
    "client-in-memory": {"uri-value"},
    "client-values-everywhere": {"camel-attribute", "camel-string", "mcp-error-name", "uri-value"},
    "http-optional-import": {"compat-module"},
    "import-forms": {"fastmcp-class", "fastmcp-module", "named-in-pieces"},
    "messages-by-hand": {"request-meta", "root-model"},
    "tools-from-registry": {"compat-module"},
    "programs-in-strings": {"program-in-string"},
    "server-internals-called": {"fastmcp-class", "fastmcp-module", "named-in-pieces"},
    "server-subclass-calls": {"template-matching"},
}
WHOLE = [name for name in NAMES if name not in NEEDING_A_PERSON]
ON_EVERY_RUN = (
    "client-callbacks-and-errors",
    "client-under-mocks",
    "errors-plain",
    "http-from-arguments",
    "lowlevel-progress-and-errors",
    "tool-asks-its-client",
)
"""One of each subject. Five runs on real SDKs for every fixture take minutes; `ALL_FIXTURES=1` asks for them."""


def errors(diagnostics):
    return {each.rule for each in diagnostics if each.severity == "error"} - {"todo"}


@pytest.mark.parametrize("name", WHOLE)
def test_needs_nobody_and_leaves_nothing_behind(name, project):
    assert errors(copy_of(name, project).fix(target=Major.BOTH)) == set()
    fixed = project.snapshot()
    project.fix(target=Major.BOTH)
    assert project.snapshot() == fixed
    assert errors(project.fix(target=Major.V2)) == set()
    assert not [path for path, data in project.snapshot().items() if b"_mcp_compat" in path.encode() + data]


@pytest.mark.parametrize("name", WHOLE if os.environ.get("ALL_FIXTURES") else ON_EVERY_RUN)
def test_behaves_as_it_did_on_each_major_and_then_on_v2_alone(name, project, sdk_python):
    before = observe(sdk_python(*V1), copy_of(name, project))
    project.fix(target=Major.BOTH)
    for requirements in (V1, OLDEST_V2, V2):
        assert observe(sdk_python(*requirements), project) == before, requirements
    project.fix(target=Major.V2)
    assert observe(sdk_python(*V2), project) == before


@pytest.mark.parametrize("name", NEEDING_A_PERSON)
def test_names_what_no_spelling_serves(name, project):
    assert errors(copy_of(name, project).fix(target=Major.BOTH)) == NEEDING_A_PERSON[name]
