"""What a rule is, and what it declares about itself."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, IntEnum
from types import MappingProxyType, ModuleType
from typing import NamedTuple

from mcp_migrate.contract.findings import Finding, Severity
from mcp_migrate.workspace.program import Program

Check = Callable[[Program], Iterable[Finding]]
Covered = Mapping[str, Iterable[str]]
"""Names of members or parameters, by the canonical name of their class or function."""
NOTHING_COVERED: Covered = MappingProxyType({})


class History(Enum):
    """Whether code is wrong on v2 in itself, or only because it was written for v1."""

    ANY = "any"
    FROM_V1 = "from-v1"
    """Ordinary v2 in a project that is written for v2."""
    SUSPECT = "suspect"
    """In a project that is written for v2, a warning with an unsafe fix."""


class Turn(IntEnum):
    """When a rule runs. Those of one turn run in the order of their ids."""

    FIRST = 0
    AFTER_SEARCHES = 1
    """For a rule about the work that the others made the model do."""
    AFTER_FINDINGS = 2
    """For a rule about what all others found."""


class Rule(NamedTuple):
    id: str
    check: Check
    before: str
    after: str
    """What `fix` writes for `before`. If the rule has no fix, what a person would write."""
    severity: Severity = Severity.ERROR
    history: History = History.ANY
    guards_v1: bool = False
    """Whether it also runs for a project that stays on v1."""
    proves_v1: bool = False
    """Whether what it finds only ever worked on v1, though all its imports exist on both majors."""
    announced: bool = False
    """Whether `fix` prints this note unasked."""
    covers: Covered = NOTHING_COVERED
    """The removed members and parameters that it deals with, so that no general rule reports them again."""
    symptoms: Sequence[str] = ()
    """Regular expressions for the errors that unfixed code gives at run time."""
    on_both: str = ""
    """The way in which the target `both` settles its findings. Without one, they need a person."""
    turn: Turn = Turn.FIRST

    @property
    def explanation(self) -> str:
        return inspect.getdoc(self.check) or ""

    @property
    def summary(self) -> str:
        return self.explanation.partition("\n")[0]


def rule(
    id: str,
    *,
    before: str,
    after: str,
    severity: Severity = Severity.ERROR,
    history: History = History.ANY,
    guards_v1: bool = False,
    proves_v1: bool = False,
    announced: bool = False,
    covers: Covered = NOTHING_COVERED,
    symptoms: Sequence[str] = (),
    on_both: str = "",
    turn: Turn = Turn.FIRST,
) -> Callable[[Check], Rule]:
    """The function's docstring is the rule's documentation: a one-line summary, then the reason."""

    def declare(check: Check) -> Rule:
        return Rule(
            id=id,
            check=check,
            before=before,
            after=after,
            severity=severity,
            history=history,
            guards_v1=guards_v1,
            proves_v1=proves_v1,
            announced=announced,
            covers=covers,
            symptoms=symptoms,
            on_both=on_both,
            turn=turn,
        )

    return declare


def rules_in(*modules: ModuleType) -> list[Rule]:
    return [value for module in modules for value in vars(module).values() if isinstance(value, Rule)]
