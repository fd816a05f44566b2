"""Where in the file each token's new rules go, and the comment above a group that is added."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from botstance._util.wording import listed
from botstance.edit.splice import (
    Edit,
    delete,
    insert_after,
    line_end_of,
    record_of,
    replace,
    spliced,
)
from botstance.policy.goals import rule_set_of
from botstance.registry import USAGE_TOKEN, USES, Registry, Use
from botstance.robots.compare import GENERIC_PATH
from botstance.robots.group import Group
from botstance.robots.lines import USER_AGENT_KEY, Line
from botstance.robots.readings import SIZE_LIMIT, STRICT
from botstance.stance.parsed import ParsedFile

BLOCK_ALL = b"Disallow: /"

# Records that speak to their group's crawlers, and so move with them.
_GROUP_KEYS = ("crawl-delay", "content-signal", "content-usage")
# Comments are left out of a larger file. The margin is for what later steps of an edit add.
_ROOM_FOR_CAPTIONS = SIZE_LIMIT - 1024

# The rule lines of a token's group after an edit.
Revision = tuple[bytes, ...]
BLOCKED: Revision = (BLOCK_ALL,)

_KINDS = dict(zip(USES, ("training", "search", "answer", "user-request"), strict=True))
_CAPTION = re.compile(rb"# [\w ,-]+: ((?:mostly )?(?:open|blocked)) \(added by botstance\)")


def caption(registry: Registry, names: Iterable[str], effect: str) -> bytes:
    """A line such as `# Training crawlers: blocked (added by botstance)`.

    It describes the group and never the policy, so it is true for as long as the group stays.
    """
    uses = {_main_use(registry, name) for name in names}
    kinds = [kind for use, kind in _KINDS.items() if use in uses] + ["other"] * (None in uses)
    return f"# {listed(kinds).capitalize()} crawlers: {effect} (added by botstance)".encode()


def _main_use(registry: Registry, name: str) -> Use | None:
    if name.lower() == USAGE_TOKEN:
        return "training"
    token = registry.token(name)
    return next(iter(registry.uses_of(token)), None) if token else None


def effect_of(records: Iterable[bytes]) -> str:
    """What a group with these rule lines does, in the words of `check`'s table."""
    rules = rule_set_of(records)
    is_open = rules.blocker(GENERIC_PATH) is None
    has_exceptions = any(rule.allow != is_open for rule in rules.rules())
    return "mostly " * has_exceptions + ("open" if is_open else "blocked")


def stated_effect(line: Line) -> str | None:
    """The effect that the line states, if it is a caption as it was written."""
    found = _CAPTION.fullmatch(line.raw().strip())
    return found[1].decode() if found else None


class GroupLayout:
    """Collects the edits that give each token its revision and leave every other token alone."""

    def __init__(self, robots: ParsedFile, revisions: dict[str, Revision]) -> None:
        self._robots = robots
        self._revisions = revisions
        self._line_end = line_end_of(robots)
        self._lines: dict[Group | None, list[Line]] = {}
        for line in robots.lines():
            self._lines.setdefault(line.group, []).append(line)
        self._names: dict[Group, dict[str, None]] = {}
        for agent in robots.agent_lines():
            self._names.setdefault(agent.group, {})[agent.token().lower()] = None

    def edits(self) -> list[Edit]:
        edits = self._edits(captioned=True)
        fits = len(spliced(self._robots.source.body, edits)) <= _ROOM_FOR_CAPTIONS
        return edits if fits else self._edits(captioned=False)

    def _edits(self, captioned: bool) -> list[Edit]:
        classes: dict[tuple[Revision, tuple[Group, ...]], list[str]] = {}
        for token, revision in self._revisions.items():
            classes.setdefault((revision, self._own_groups(token)), []).append(token)
        edits: list[Edit] = []
        leaving: list[str] = []
        rewritten: dict[Group, Revision] = {}
        for (revision, groups), tokens in classes.items():
            names = {token.lower() for token in tokens}
            if groups and all(names.issuperset(self._names[group]) for group in groups):
                edits += self._rewrite(groups, revision)
                rewritten |= dict.fromkeys(groups, revision)
            else:
                leaving += tokens
        gone = {token.lower() for token in leaving}
        emptied = {group for group, names in self._names.items() if gone.issuperset(names)}
        edits += self._removals(leaving, emptied)
        edits += self._recaptioned(rewritten, gone, captioned)
        if leaving:
            edits += self._closing_last_group({*rewritten, *emptied})
            in_order = [each for each in self._revisions if each in leaving]
            edits.append(self._new_groups(in_order, edits, captioned))
        return edits

    def _own_groups(self, token: str) -> tuple[Group, ...]:
        lines = self._robots.names().get(token.lower(), [])
        return tuple(dict.fromkeys(line.group for line in lines))

    def _rewrite(self, groups: tuple[Group, ...], revision: Revision) -> Iterator[Edit]:
        """Keep the lines that stay, reuse those that go, and add the rest to the last group."""
        robots = self._robots
        wanted = set(revision)
        missing = dict.fromkeys(revision)
        staying: set[int] = set()
        for rule in (rule for group in groups for rule in group.rules()):
            record = record_of(robots, rule)
            if revision == BLOCKED and not rule.allow:
                record = BLOCK_ALL if rule.matches(GENERIC_PATH) else record
            elif record not in wanted:
                continue
            missing.pop(record, None)
            staying.add(robots.source.line_number(rule.offset))
        to_add = deque(missing)
        for group in groups:
            rule_lines = [line for line in self._lines[group] if line.is_rule()]
            # An empty rule does nothing, so it stays unless its place is of use.
            going = [
                line
                for line in rule_lines
                if line.number not in staying and (line.value() or to_add)
            ]
            # A group with no rule left would fuse with the next one.
            if len(going) == len(rule_lines) and not to_add:
                to_add.append(revision[0])
            for line in going:
                yield replace(line, to_add.popleft()) if to_add else delete(line)
        if to_add:
            yield insert_after(self._last_record(groups[-1]), to_add, self._line_end)

    def _last_record(self, group: Group) -> Line:
        keys = (USER_AGENT_KEY, "allow", "disallow", *_GROUP_KEYS)
        return next(line for line in reversed(self._lines[group]) if line.key in keys)

    def _removals(self, tokens: list[str], emptied: set[Group]) -> Iterator[Edit]:
        """Take tokens out of their groups. Rules left with no token would join the group above."""
        lines = self._robots.lines()
        for token in tokens:
            for agent in self._robots.names().get(token.lower(), []):
                yield delete(lines[agent.line_number() - 1])
        for group in emptied:
            for line in self._lines[group]:
                if line.is_rule() or line.key in _GROUP_KEYS:
                    yield delete(line)

    def _recaptioned(
        self, rewritten: dict[Group, Revision], gone: set[str], captioned: bool
    ) -> Iterator[Edit]:
        """Keep an earlier edit's comments true of the groups that this one changes."""
        for group, names in self._names.items():
            if group not in rewritten and gone.isdisjoint(names):
                continue
            staying = [name for name in names if name not in gone]
            first = self._lines[group][0].number
            above = self._robots.lines()[max(first - 2, 0) : first - 1]
            agents = [line.number for line in self._lines[group] if line.key == USER_AGENT_KEY]
            for line in (*above, *self._lines[group][: agents[-1] - first]):
                if not (effect := stated_effect(line)):
                    continue
                if not (staying and captioned):
                    yield Edit(line.start, line.following, b"")
                    continue
                effect = effect_of(rewritten[group]) if group in rewritten else effect
                text = caption(self._robots.fallbacks.registry, staying, effect)
                if text != line.raw().strip():
                    yield Edit(line.key_start, line.end, text)

    def _closing_last_group(self, handled: set[Group]) -> Iterator[Edit]:
        """A last group with no rule, for any parser, would take in the groups added after it."""
        groups = self._robots.groups()
        if groups and groups[-1] not in handled:
            last = groups[-1]
            if last.rules_start < 0 or any(
                each.rules_start < 0 for each in self._robots.reread(STRICT).groups()[-1:]
            ):
                yield insert_after(self._last_record(last), [b"Disallow:"], self._line_end)

    def _new_groups(self, tokens: list[str], edits: list[Edit], captioned: bool) -> Edit:
        bodies: dict[tuple[bytes, ...], list[str]] = {}
        for token in tokens:
            revision = self._revisions[token]
            carried = () if revision == BLOCKED else self._group_records(token)
            bodies.setdefault((*revision, *carried), []).append(token)
        line_end = self._line_end
        groups = []
        for records, names in bodies.items():
            lines = [*(b"User-agent: " + name.encode() for name in names), *records]
            if captioned:
                lines.insert(0, caption(self._robots.fallbacks.registry, names, effect_of(records)))
            groups.append(b"".join(line + line_end for line in lines))
        text = line_end.join(groups)
        body = self._robots.source.body
        above = spliced(body, edits)[self._robots.source.start :]
        return Edit(len(body), len(body), line_end * _line_ends_lacking(above, line_end) + text)

    def _group_records(self, token: str) -> tuple[bytes, ...]:
        body = self._robots.source.body
        groups = self._robots.binding(token).rules.groups
        lines = (line for group in groups for line in self._lines[group] if line.key in _GROUP_KEYS)
        return tuple(dict.fromkeys(body[line.key_start : line.value_end] for line in lines))


def _line_ends_lacking(text: bytes, line_end: bytes) -> int:
    """How many more it takes for the text to end in a blank line."""
    if not text or text.endswith(line_end * 2):
        return 0
    return 1 if text.endswith((b"\n", b"\r")) else 2
