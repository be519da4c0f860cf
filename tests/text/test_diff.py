"""Matching the lines of two texts."""

import random

import pytest

from mcp_migrate.text.diff import LineMatcher, line_map


def edited(seed):
    """Distinct lines among blank ones, and the same after scattered edits."""
    chance = random.Random(seed)
    old = [b"line %d" % number if chance.random() < 0.8 else b"" for number in range(chance.randrange(600))]
    new = list(old)
    for edit in range(chance.randrange(12)):
        start = chance.randrange(len(new) + 1)
        added = [b"new %d %d" % (edit, number) for number in range(chance.choice([0, 1, 1, 3, 150]))]
        new[start : start + chance.choice([0, 1, 1, 2])] = added
    return old, new


@pytest.mark.parametrize("seed", range(40))
def test_the_opcodes_turn_the_old_lines_into_the_new(seed):
    old, new = edited(seed)
    made = []
    for kind, start, end, new_start, new_end in LineMatcher(old, new).get_opcodes():
        made += old[start:end] if kind == "equal" else new[new_start:new_end]
    assert made == new


@pytest.mark.parametrize("seed", range(40))
def test_a_line_that_stays_is_mapped_to_itself(seed):
    old, new = edited(seed)
    found = line_map(old, new, len(old))
    kept = [index for index, line in enumerate(old) if line and line in new]
    assert [new[found[index]] for index in kept] == [old[index] for index in kept]


def test_a_line_that_was_replaced_is_mapped_to_what_took_its_place():
    assert line_map([b"a", b"b", b"c", b"d"], [b"new", b"a", b"B", b"d"], 4) == [1, 2, 2, 3]
