"""The report's content, which the terminal and Markdown lay out each in their own way."""

from __future__ import annotations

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


def row(assessment: Assessment) -> tuple[str, ...]:
    breaks, _ = assessment.fresh_install
    automatic, manual = str(len(assessment.automatic)), str(len(assessment.manual))
    return assessment.name, assessment.origin.value, BREAKS[breaks], automatic, manual, assessment.advice.value


def facts(assessment: Assessment) -> list[tuple[str, str]]:
    inventory = assessment.inventory
    sdk = WRITTEN_FOR[assessment.origin]
    if assessment.has_compat:
        sdk += ", and runs on v2 through its compat module"
    if assessment.pinned:
        sdk += ", pinned to v1"
    breaks, why = assessment.fresh_install
    amounts = [_amount(number, key) for key, number in inventory.counts.items() if number]
    return [
        ("SDK", sdk),
        ("Fresh install", f"{BREAKS[breaks]}: {why}"),
        ("Uses", ", ".join(amounts) or "no server or client of its own"),
        *((_title(key), ", ".join(names)) for key, names in inventory.features.items() if names),
    ]


def sections(assessment: Assessment) -> list[Section]:
    root = assessment.root
    automatic = ", ".join(f"{code(rule)} ({count})" for rule, count in assessment.automatic_by_rule.items())
    fixed = "Fixed automatically, once unblocked" if assessment.blockers else "Fixed automatically"
    found = [
        ("Blockers", _steps(assessment.blockers, root)),
        (fixed, [automatic] if automatic else []),
        ("Left for a person", _steps(assessment.manual, root)),
        ("Warnings", _steps(assessment.warnings, root)),
        ("Notes", _steps(assessment.notes, root)),
        ("Check in deployment", [f"{_title(topic)}: {text}" for topic, text in assessment.inventory.checkpoints]),
    ]
    return [(title, items) for title, items in found if items]


def _steps(diagnostics: list[Diagnostic], root: Path) -> list[str]:
    """Those that say the same thing make one step."""
    alike: dict[tuple[str, str, str], list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        alike.setdefault((diagnostic.rule, diagnostic.message, diagnostic.advice), []).append(diagnostic)
    return [
        f"{_places(same, root)}: {message} {advice} ({code(rule)})" for (rule, message, advice), same in alike.items()
    ]


def _places(diagnostics: list[Diagnostic], root: Path) -> str:
    lines: dict[Path, list[str]] = {}
    for diagnostic in diagnostics[:PLACES_PER_STEP]:
        lines.setdefault(diagnostic.path, []).append(str(diagnostic.line))
    places = ", ".join(code(f"{relative(path, root)}:{','.join(numbers)}") for path, numbers in lines.items())
    more = len(diagnostics) - PLACES_PER_STEP
    return f"{places} and {more} more" if more > 0 else places


def _words(key: str) -> str:
    return " ".join(LABELS.get(word, word) for word in key.split("_"))


def _title(key: str) -> str:
    return _words(key)[0].upper() + _words(key)[1:]


def _amount(number: int, key: str) -> str:
    """`2 tools that elicit`, `1 tool that elicits`."""
    noun, that, deed = _words(key).partition(" that ")
    verb, space, rest = deed.partition(" ")
    if verb and number == 1:
        verb += "s"
    return f"{counted(number, noun[:-1])}{that}{verb}{space}{rest}"
