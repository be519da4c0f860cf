"""What a spent budget leaves out, and that the user is told."""

import pytest
from mcp_migrate.rules.knowledge import KNOWLEDGE
from model_samples import probed

from mcp_migrate.engine.comment_rules import with_comment_rules
from mcp_migrate.model.budget import Budget
from mcp_migrate.model.reach import reach
from mcp_migrate.model.values import Const

APP = "import mcp\nimport near\n\nprobe(near.first)\n"
NEAR = "import far\n\ndef first(item):\n    item.uri\n    far.second(item)\n"
FAR = "def second(item):\n    third(item.uri, item.mimeType)\n\ndef third(*parts): ...\n"


@pytest.fixture
def spent(monkeypatch):
    monkeypatch.setattr(Budget, "far_characters", 0)
    monkeypatch.setattr(Budget, "functions", 0)


def files_of(nodes):
    return sorted(node.owner.path.stem for node in nodes)


def test_a_program_within_the_budget_is_searched_whole():
    model, _ = probed(APP, near=NEAR, far=FAR)
    assert (files_of(model.attributes("uri")), model.cuts) == (["far", "near"], [])


def test_beyond_the_budget_far_modules_are_left_out_and_recorded(spent):
    model, _ = probed(APP, near=NEAR, far=FAR)
    assert files_of(model.attributes("uri")) == ["near"]
    assert [(cut.module.path.stem, cut.name) for cut in model.cuts] == [("far", "uri")]


def test_a_name_that_gives_the_library_away_is_always_searched_for(spent):
    model, _ = probed(APP, near=NEAR, far=FAR)
    assert (files_of(model.attributes("mimeType")), model.cuts) == (["far"], [])


def test_calls_are_not_followed_through_far_modules_beyond_the_budget(spent):
    model, node = probed(APP, near=NEAR, far=FAR)
    assert [function.name for function in reach(model, *model.functions(node))] == ["first", "second"]
    assert "second" in [cut.name for cut in model.cuts]


def test_a_search_that_was_cut_proves_nothing(spent):
    app = "import mcp, lib\nprobe(lib.serve('a'))"
    model, node = probed(app, lib="def serve(mode):\n    return mode", far="import lib\nlib.serve('b')")
    assert model.constants(node) is None


def test_a_chain_that_is_too_long_is_unknown_and_recorded():
    model, node = probed("probe(load()" + ".next" * Budget.depth + ")")
    assert (model.is_unknown(node), [cut.node for cut in model.cuts]) == (True, [node])


def test_a_value_is_followed_further_than_one_stack_reaches():
    steps = "".join(f"def step_{number}():\n    return step_{number + 1}()\n" for number in range(500))
    model, node = probed(f"{steps}def step_500():\n    return 'end'\nprobe(step_0())")
    assert (model.values(node), model.cuts) == ({Const("end")}, [])


def test_a_server_that_loads_modules_by_name_is_warned(spent, project):
    app = "from importlib import import_module\n\nfrom mcp.types import Resource\n\nimport_module('plugin')\n"
    project.write({"requirements.txt": "mcp>=2.3,<3\n", "app.py": app, "plugin.py": "def use(item):\n    item.root\n"})
    assert [(each.rule, each.path.name) for each in project.check()] == [("unfollowed-code", "plugin.py")]


def test_cuts_are_reported_after_every_search_and_before_unused_suppressions():
    rules = sorted(with_comment_rules(KNOWLEDGE).rules.values(), key=lambda rule: rule.turn)
    assert [rule.id for rule in rules[-2:]] == ["unfollowed-code", "unused-suppression"]


def test_origins_are_traced_only_for_a_value_that_may_be_of_the_kind():
    model, node = probed("def show(text: str):\n    probe(text)\n\nshow('a')")
    assert model.origins_of_kind(node, lambda value: True) == {Const("a")}
    assert model.origins_of_kind(node, lambda value: False) == model.values(node) != {Const("a")}


CYCLE = "def even(n):\n    return odd(n) if n else 1\n\ndef odd(n):\n    return even(n) if n else 2\n\nprobe(even(3))"


@pytest.mark.parametrize(("rework", "is_cut"), [(0, True), (Budget.rework, False)])
def test_a_cycle_that_is_not_worked_out_again_is_a_cut(rework, is_cut, monkeypatch):
    monkeypatch.setattr(Budget, "rework", rework)
    model, node = probed(CYCLE)
    model.values(node)
    assert bool(model.budget.cuts) == is_cut
