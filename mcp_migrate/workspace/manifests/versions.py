"""Sets of releases, judged by what they admit and not by how they are spelt."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, Specifier
from packaging.version import InvalidVersion, Version

CLAUSE = r"([<>=!~^]*)\s*([^\s,<>=~^]+)"
Clauses = tuple[Specifier, ...]


class Versions(NamedTuple):
    alternatives: tuple[Clauses, ...] = ((),)
    """Poetry and conda can say "or"."""

    @classmethod
    def parse(cls, text: str) -> Versions | None:
        """PEP 440, or None."""
        try:
            return cls((tuple(Specifier(each) for each in text.split(",") if each.strip()),))
        except InvalidSpecifier:
            return None

    @classmethod
    def parse_dialect(cls, text: str) -> Versions | None:
        """With Poetry's `^` and `~`, conda's `=`, bare versions, `*` and `|`."""
        try:
            parts = (re.findall(CLAUSE, part) for part in re.split(r"\|+", text))
            return cls(tuple(tuple(Specifier(one) for each in part for one in _standard(*each)) for part in parts))
        except (InvalidSpecifier, InvalidVersion):
            return None

    def both(self, other: Versions) -> Versions:
        return Versions(tuple((*one, *two) for one in self.alternatives for two in other.alternatives))

    def contains(self, version: Version) -> bool:
        return any(all(each.contains(version, prereleases=True) for each in one) for one in self.alternatives)

    def admits(self, low: str, high: str | None = None) -> bool:
        """Whether it holds any release from `low` to just below `high`. A pre-release counts as its release."""
        return _admits(self, low, high or "9999")

    def admits_major(self, major: int) -> bool:
        return self.admits(str(major), str(major + 1))

    def floor_below(self, end: str) -> Version | None:
        """The oldest release that it names as a bound, if it admits that and no older one."""
        named = [near for one in self.alternatives for each in one for near in _near(each)]
        admitted = [near for near in named if self.contains(near) and not near.is_devrelease and near < Version(end)]
        return None if self.admits("0", "0.1") else min(admitted, default=None)

    def capped(self, major: int) -> str:
        """The same releases, less those from `major` on."""
        kept = (one for one in self.alternatives if Versions((one,)).admits("0", str(major)))
        return " || ".join(",".join(_below(one, major)) for one in kept) or f"<{major}"


@cache
def _admits(versions: Versions, low: str, high: str) -> bool:
    first, end = Version(low), Version(high)
    named = [near for clauses in versions.alternatives for clause in clauses for near in _near(clause)]
    within = [version for version in (*_neighbours(low), *named) if first <= Version(version.base_version) < end]
    return any(map(versions.contains, within))


def _below(clauses: Clauses, major: int) -> list[str]:
    if not Versions((clauses,)).admits(str(major)):
        return list(map(str, clauses))
    return [*(str(each) for each in clauses if not each.operator.startswith("<")), f"<{major}"]


def _near(clause: Specifier) -> Iterator[Version]:
    try:
        yield from _neighbours(clause.version.removesuffix(".*"))
    except InvalidVersion:  # `===` takes any text.
        return


@cache
def _neighbours(text: str) -> list[Version]:
    """The least release of any non-empty range is one of its ends, or follows one directly."""
    version = Version(text)
    major, minor, micro = version.major, version.minor, version.micro
    following = (f"{major}.{minor}.{micro + 1}", f"{major}.{minor + 1}", f"{major + 1}")
    return [version, *map(Version, (version.base_version, f"{version.base_version}.dev0", *following))]


def _standard(operator: str, version: str) -> list[str]:
    if version == "*":
        return []
    if operator in ("^", "~"):
        release = Version(version).release
        leading = next((index for index, part in enumerate(release) if part), len(release) - 1)
        index = leading if operator == "^" else min(1, len(release) - 1)
        return [f">={version}", "<" + ".".join(map(str, (*release[:index], release[index] + 1)))]
    if operator == "=":
        return [f"=={version.rstrip('.*')}.*"]
    return [f"{operator or '=='}{version}"]
