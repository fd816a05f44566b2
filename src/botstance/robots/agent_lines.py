"""The User-agent lines of a file, and where their groups start and end."""

from mypy_extensions import i64, mypyc_attr

from botstance.robots.agent_prefilter import ANY_INITIAL, initials_of, names_another, skim
from botstance.robots.group import Group
from botstance.robots.octets import CASE_BIT, is_letter
from botstance.robots.source import AGENT, OTHER, SourceText, skip_spaces


@mypyc_attr(acyclic=True, free_list_len=1)
class AgentLine:
    """A User-agent line. Its token is `source.body[start:end]`."""

    def __init__(self, group: Group, start: i64, end: i64) -> None:
        self.group = group
        self.start = start
        self.end = end

    def token(self) -> str:
        return self.group.source.written(self.start, self.end)

    def names(self, name: str) -> bool:
        if self.end - self.start != len(name):
            return False
        return _is_name(self.group.source.body, self.start, self.end, name)

    def line_number(self) -> int:
        return self.group.source.line_number(self.start)


def find_agents(source: SourceText, wanted: tuple[str, ...] | None) -> list[AgentLine]:
    """The User-agent lines that name a wanted token, or all of them."""
    agent_lines: list[AgentLine] = []
    initials = initials_of(wanted)
    blank_ends_group = source.reading.rules_of_1994
    group: Group | None = None
    following = source.start
    while True:
        start = following
        # Outside a group, and once a group has a rule, only a User-agent line changes anything.
        if group is None:
            start = skim(source, start, initials)
        elif group.rules_start >= 0 and not blank_ends_group:
            start = skim(source, start, ANY_INITIAL)
        if start >= source.limit:
            return agent_lines
        end = source.line_end(start)
        following = source.next_line(end)
        awaits_rule = group is not None and group.rules_start < 0
        if awaits_rule and names_another(source.body, start, end, initials):
            continue
        readable = source.readable_end(start, end)
        kind, value = source.directive(start, readable)
        if group is not None and (
            (kind == AGENT and not awaits_rule)
            or (blank_ends_group and skip_spaces(source.body, start, end) == end)
        ):
            group.end = start
            group = None
        if kind == AGENT:
            token_end = source.token_end(value, readable)
            if wanted is None or _is_one_of(source.body, value, token_end, wanted):
                if group is None:
                    group = Group(source, start)
                agent_lines.append(AgentLine(group, value, token_end))
        elif kind != OTHER and group is not None and awaits_rule:
            group.rules_start = start


def _is_one_of(body: bytes, start: i64, end: i64, names: tuple[str, ...]) -> bool:
    for name in names:  # noqa: SIM110 (a loop compiles to C)
        if _is_name(body, start, end, name):
            return True
    return False


def _is_name(body: bytes, start: i64, end: i64, name: str) -> bool:
    if end - start != len(name):
        return False
    for index in range(end - start):
        octet: i64 = body[start + index]
        if (octet | CASE_BIT if is_letter(octet) else octet) != ord(name[index]):
            return False
    return True
