"""The fix for HTTP settings: each is passed to `run()` and the app methods, if need be through a variable."""

from __future__ import annotations

import ast
from contextlib import suppress
from dataclasses import dataclass, field

from mcp_migrate.api import (
    AddItem,
    Edit,
    Program,
    Replace,
    assigned_value,
    function_of,
    is_load,
    is_plain,
    item_of,
    module_of,
    statement_of,
    trailing_comment,
)

from ..usage.early_releases import runs_before
from ..usage.evidence import Access
from ..usage.http_usage import HOST_CHECK_SINCE, SETTINGS, HttpUsage, Serving
from .http_calls import Keywords, passing
from .http_carrying import carried, is_pure
from .http_needs import Need, Place, merged
from .http_obstacles import check_reads, check_servings, takes_settings
from .http_security import LOOPBACK_ONLY, UNCHECKED, as_constructed, is_loopback, is_surely_set
from .http_sources import NotMovable, Source, Sources, default_of, narrowed, removals, sources_of
from .http_variables import initial_at, variable_for
from .http_writes import (
    Undecided,
    removing,
    server_of,
    stands_just_before,
    unused_aliases,
    unused_locals,
    value_in_force,
)

SECURITY = "transport_security"
Use = tuple[Place, str]
"""With the transport that it is for. That is empty for a read."""


@dataclass
class Plan:
    edits: list[Edit] = field(default_factory=list)
    obstacle: str = ""
    """Why there are no edits."""
    passed: dict[Serving, dict[str, Keywords]] = field(default_factory=dict)
    """What each call gets, by transport."""
    settled: set[ast.expr] = field(default_factory=set)
    """The accesses that the edits deal with. Those of tests may be left."""
    unserved: list[ast.expr] = field(default_factory=list)
    """The calls in tests that the settings cannot reach."""


def plan_for(program: Program, usage: HttpUsage) -> Plan:
    try:
        check_servings(program, usage)
        check_reads(program, usage)
        return _with_tests_if_possible(program, usage)
    except NotMovable as obstacle:
        return Plan(obstacle=str(obstacle))


def _with_tests_if_possible(program: Program, usage: HttpUsage) -> Plan:
    servings = [serving for serving in usage.servings if takes_settings(usage, serving)]
    with suppress(NotMovable):
        return _Move(program, usage, servings).plan()
    own = [serving for serving in servings if usage.is_test or not module_of(serving.access).is_test]
    plan = _Move(program, usage, own).plan()
    plan.unserved = [serving.access for serving in servings if serving not in own]
    return plan


class _Move:
    def __init__(self, program: Program, usage: HttpUsage, servings: list[Serving]) -> None:
        self.program, self.usage, self.result = program, usage, Plan()
        self.servings = servings
        self.codes: dict[str, dict[Use, str]] = {}
        self.removed: list[ast.stmt] = []
        self.moved: set[ast.expr] = set()
        self.checks_host = not runs_before(program, usage.servers[0].site, HOST_CHECK_SINCE)

    def plan(self) -> Plan:
        for name in SETTINGS:
            if name in self.usage.names or (name == SECURITY and self._is_host_changed()):
                self._move(name)
        commented: set[ast.expr] = set()
        for serving in self.servings:
            self._pass_to(serving, commented)
        accesses = [access for found in self.usage.accesses.values() for access in found]
        aliases = unused_aliases([access.receiver for access in accesses if access.node in self.result.settled])
        self.result.edits += removing(self.program, [*self.removed, *aliases])
        self.result.edits += removals(self.program, self.usage, commented)
        self.result.edits = merged(self.result.edits)
        return self.result

    def _pass_to(self, serving: Serving, commented: set[ast.expr]) -> None:
        place = Place(serving.access, serving.access.value)
        keywords: dict[str, Keywords] = {}
        for transport in serving.transports:
            found = {name: codes.get((place, transport), "") for name, codes in self.codes.items()}
            keywords[transport] = {name: code for name, code in found.items() if code}
        values = {name: given[0] for name, given in self.usage.given.items() if given[0] in self.moved}
        comments = {name: trailing_comment(item_of(value)) for name, value in values.items()}
        edits = passing(self.program, serving, keywords, comments)
        kept = [edit.comment for edit in edits if isinstance(edit, AddItem)]
        commented.update(value for name, value in values.items() if comments[name] in kept)
        self.result.edits += edits
        self.result.passed[serving] = keywords

    def _move(self, name: str) -> None:
        accesses = [access for access in self.usage.accesses.get(name, ()) if not self._is_from_test(access.node)]
        for access in accesses:
            if not isinstance(access.node, ast.Attribute) or not is_plain(access.receiver):
                raise NotMovable(f"`{name}` is reached by a string or through a call")
            self.result.settled.add(access.node)
        writes = [access.node for access in accesses if not is_load(access.node)]
        reads = [_place_of(access) for access in accesses if is_load(access.node)]
        uses = [*self._serving_uses(name), *((read, "") for read in reads)]
        sources = self._sources(name)
        tested = [_place_of(access) for access in self.usage.accesses.get(name, ()) if access not in accesses]
        try:
            codes = self._directly(name, sources, writes, uses, tested)
        except Undecided:
            codes = self._through_variable(name, sources, accesses, uses, tested)
        self.result.edits += [Replace(read.node, codes[read, ""]) for read in reads]
        if name == SECURITY and self._is_security_explicit():
            for use in self._serving_uses(name):
                codes[use] = self._security_for(use, codes[use], sources, writes)
        self.codes[name] = codes

    def _is_from_test(self, node: ast.AST) -> bool:
        return module_of(node).is_test and not self.usage.is_test

    def _serving_uses(self, name: str) -> list[Use]:
        uses = []
        for serving in self.servings:
            if name == "host" and not serving.listens and not self.usage.sets(name):
                continue  # The old default address is kept, but is no reason to turn Host checking off.
            place = Place(serving.access, serving.access.value)
            uses += [(place, transport) for transport in serving.transports if serving.accepts(name, transport)]
        return uses

    def _sources(self, name: str) -> Sources:
        sources = sources_of(self.program, self.usage, name)
        if name != SECURITY or not self.checks_host or not self._is_security_explicit():
            return sources
        hosts = sources_of(self.program, self.usage, "host")
        if hosts.keys() != sources.keys():
            raise NotMovable("a subclass and its callers share the decision on Host checking")
        return {call: as_constructed(self.program, sources[call], hosts[call]) for call in sources}

    def _is_security_explicit(self) -> bool:
        """Whether v2 could decide otherwise than v1 did."""
        accesses = [access for access in self.usage.accesses.get(SECURITY, ()) if not self._is_from_test(access.node)]
        return bool(accesses) or self._is_host_changed()

    def _is_host_changed(self) -> bool:
        """Whether an assignment can move the host onto loopback or off it, after v1 has decided on checking."""
        writes = [write for write in self.usage.writes("host") if not self._is_from_test(write)]
        if not writes or not self.checks_host:
            return False
        assigned = [Source("{}", assigned_value(write), is_local=not assigned_value(write)) for write in writes]
        hosts = [*sources_of(self.program, self.usage, "host").values(), *assigned]
        answers = {is_loopback(self.program, host) for host in hosts}
        return len(answers) > 1 or None in answers

    def _security_for(self, use: Use, code: str, sources: Sources, writes: list[ast.expr]) -> str:
        """To v1 None meant no checking. To v2 it means the default."""
        if not writes and not self.codes.get("host", {}).get(use) and code in ("", LOOPBACK_ONLY):
            return ""
        if code in ("", "None"):
            return UNCHECKED if self.checks_host or code else ""
        values = [assigned_value(write) for write in writes]
        is_always_set = all(value and is_surely_set(self.program, value) for value in values)
        for source in sources.values():
            is_given = source.node and is_surely_set(self.program, source.node)
            is_always_set = is_always_set and bool(is_given or source.code.endswith(LOOPBACK_ONLY))
        with suppress(Undecided):
            last = value_in_force(self.program, self.usage, writes, use[0].node, use[1])
            is_always_set = is_surely_set(self.program, last) if last else is_always_set
            code = f"({code})" if isinstance(last, ast.IfExp) else code
        return code if is_always_set or not self.checks_host else f"{code} or {UNCHECKED}"

    def _directly(
        self, name: str, sources: Sources, writes: list[ast.expr], uses: list[Use], tested: list[Place]
    ) -> dict[Use, str]:
        """Each value is written where it is needed. Raises Undecided, with nothing done, where one cannot be."""
        is_shared_object = name in (SECURITY, "event_store") and any(not transport for _, transport in uses)
        if is_shared_object or any(source.is_local for source in sources.values()):
            raise Undecided
        if tested and not writes and all(not function_of(call) for call in sources):
            raise Undecided  # A test reads what the constructor was given, so that needs a name.
        in_force = {use: value_in_force(self.program, self.usage, writes, use[0].node, use[1]) for use in uses}
        codes = {}
        for use, value in in_force.items():
            place, transport = use
            is_only_use = all(other[0] == place for other in uses if in_force[other] is value)
            code = self._code_at(place, value, sources, is_only_use)
            if not code:
                raise Undecided
            is_unset = not value and code == SETTINGS[name] and not any(source.node for source in sources.values())
            codes[use] = "" if is_unset and transport else code
        given = [source.node for source in sources.values() if source.node]
        passed = {*in_force.values(), *(given if None in in_force.values() else ())}
        for value in (*given, *map(assigned_value, writes)):
            if not value or (value not in passed and not is_pure(self.program, value)):
                raise Undecided
        self.moved.update(value for value in given if value in passed)
        self.removed += map(statement_of, writes)
        self.removed += unused_locals(self.program, [value for value in given if value not in passed])
        return codes

    def _code_at(self, place: Place, assigned: ast.expr | None, sources: Sources, is_only_use: bool) -> str | None:
        """What cannot be evaluated again can still move, to its only use straight after it."""
        sources = narrowed(self.program, sources, place.server)
        if assigned:
            code, candidates = carried(self.program, assigned, place.node, place.server), [Source("{}", assigned)]
        else:
            code, candidates = initial_at(self.program, sources, place), list(sources.values())
        if code or not is_only_use or len(candidates) != 1:
            return code
        source = candidates[0]
        return source.code if source.node and stands_just_before(self.usage, source.node, place.node) else None

    def _reaching(self, sources: Sources, places: list[Place]) -> Sources:
        """Without the other instances of a subclass, which have no use for the setting."""
        own = narrowed(self.program, sources, None)
        needed = {call for place in places for call in narrowed(self.program, own, place.server)} or own.keys()
        for call, source in sources.items():
            if call not in needed and (source.is_local or (source.node and not is_pure(self.program, source.node))):
                raise NotMovable("one of its instances computes a setting that it has no use for")
        return {call: source for call, source in sources.items() if call in needed}

    def _through_variable(
        self, name: str, sources: Sources, accesses: list[Access], uses: list[Use], tested: list[Place]
    ) -> dict[Use, str]:
        if not sources:
            raise NotMovable("the server is not built in this project")
        writes = [_place_of(access) for access in accesses if not is_load(access.node)]
        places = [*(place for place, _ in uses), *writes]
        nodes = [access.node for access in accesses if not is_load(access.node)]
        sources = self._reaching(sources, places)
        variable = variable_for(self.program, Need(name, default_of(self.usage, name), sources, places, nodes))
        self.result.edits += variable.edits
        for place in (*writes, *tested):
            code = variable.spelt_at(place)
            can_assign = is_load(place.node) or place in writes or "." in (code or "")
            if code and can_assign and isinstance(place.node, ast.Attribute):
                self.result.edits.append(Replace(place.node, code))
                self.result.settled.add(place.node)
        return {use: variable.spelt_at(use[0]) or "" for use in uses}


def _place_of(access: Access) -> Place:
    is_private = isinstance(access.node, ast.Attribute) and access.node.attr.startswith("_")
    return Place(access.node, access.receiver if is_private else server_of(access.receiver))
