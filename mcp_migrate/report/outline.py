"""The report's content, which the terminal and Markdown lay out each in their own way."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from mcp_migrate.contract.findings import Diagnostic
from mcp_migrate.output.places import relative
from mcp_migrate.output.stream import counted
from mcp_migrate.output.summary import WRITTEN_FOR
from mcp_migrate.report.assessment import Assessment, code

COLUMNS = ("Project", "SDK", "Install", "Auto", "Manual", "Recommendation")
BREAKS = {True: "breaks", False: "works", None: "unclear"}
PLACES_PER_STEP = 5
LABELS = {"lowlevel": "low-level", "oauth": "OAuth"}

Section = tuple[str, list[str]]


def row(each: Assessment) -> tuple[str, ...]:
    counts = map(str, map(len, (each.automatic, each.manual)))
    return each.name, each.origin.value, BREAKS[each.fresh_install[0]], *counts, each.advice.value


def facts(each: Assessment) -> list[tuple[str, str]]:
    breaks, why = each.fresh_install
    amounts = [_amount(number, key) for key, number in each.inventory.counts.items() if number]
    return [
        ("SDK", WRITTEN_FOR[each.origin] + ", pinned to v1" * each.pinned),
        ("Fresh install", f"{BREAKS[breaks]}: {why}"),
        ("Uses", ", ".join(amounts) or "no server or client of its own"),
        *((_title(key), ", ".join(names)) for key, names in each.inventory.features.items() if names),
    ]


def sections(each: Assessment) -> list[Section]:
    automatic = ", ".join(f"{code(rule)} ({count})" for rule, count in each.automatic_by_rule.items())
    found = [
        ("Blockers", list(_steps(each.blockers, each.root))),
        ("Fixed automatically" + ", once unblocked" * bool(each.blockers), [automatic] * bool(automatic)),
        ("Left for a person", list(_steps(each.manual, each.root))),
        ("Warnings", list(_steps(each.warnings, each.root))),
        ("Notes", list(_steps(each.notes, each.root))),
        ("Check in deployment", [f"{_title(topic)}: {text}" for topic, text in each.inventory.checkpoints]),
    ]
    return [(title, items) for title, items in found if items]


def _steps(diagnostics: list[Diagnostic], root: Path) -> Iterator[str]:
    """Those that say the same thing make one step."""
    alike: dict[tuple[str, str, str], list[Diagnostic]] = {}
    for each in diagnostics:
        alike.setdefault((each.rule, each.message, each.advice), []).append(each)
    for (rule, message, advice), same in alike.items():
        by_file = groupby(same[:PLACES_PER_STEP], key=lambda each: each.path)
        places = (
            code(f"{relative(path, root)}:{','.join(str(each.line) for each in group)}") for path, group in by_file
        )
        more = f" and {len(same) - PLACES_PER_STEP} more" * (len(same) > PLACES_PER_STEP)
        yield f"{', '.join(places)}{more}: {message} {advice} ({code(rule)})"


def _words(key: str) -> str:
    return " ".join(LABELS.get(word, word) for word in key.split("_"))


def _title(key: str) -> str:
    return _words(key)[0].upper() + _words(key)[1:]


def _amount(number: int, key: str) -> str:
    """`2 tools that elicit`, `1 tool that elicits`."""
    noun, that, deed = _words(key).partition(" that ")
    verb, space, rest = deed.partition(" ")
    return f"{counted(number, noun[:-1])}{that}{verb}{'s' * (number == 1 and bool(verb))}{space}{rest}"
