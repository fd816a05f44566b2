"""Parse lines that follow a template: the combined format, its relatives and users' own."""

from typing import Final

from mypy_extensions import i64

from botstance._util.patterns import regex
from botstance.logs.counts.referrers import is_tagged
from botstance.logs.counts.requests import RequestCounter
from botstance.logs.counts.user_agents import Sender
from botstance.logs.formats import field_names
from botstance.logs.formats.field_values import (
    NOT_A_NUMBER,
    Clock,
    number_in,
    request_in,
    unescaped,
    with_query,
)
from botstance.logs.formats.format_strings import Template, Variable
from botstance.logs.formats.parser import AGENT_NOT_LOGGED, PARSED, UNPARSED, LineParser
from botstance.logs.hit import NO_TIME, is_address, is_served, plain_address
from botstance.verification.ranges import packed, private_addresses

_SPACE: Final = 32
_COMMA: Final = 44
_SLASH: Final = 47
_BACKSLASH: Final = 92
# `//`, a host that is no script's name, and perhaps a port.
_AUTHORITY: Final = regex(
    r"//(?:(?:[\w-]+\.)+(?!php|aspx?\b|jsp|cgi|html?\b)[\w-]+|localhost|\[[\w:.]+\])(:\d+)?/"
)
# An unquoted list straight after the known fields, or any quoted field.
_EXTRA_FIELD: Final = regex(r'^ ((?:[^\s",]+, ?)*[^\s",=]+)(?= |$)|"([^"]*)"')
# A client's port is a chance one. These are ports that an upstream server listens on.
_SERVERS_PORT: Final = regex(r":(?:\d{1,3}|\d0[08]\d|\d443|8888)$")


class Field:
    """A variable of the template, and where it lies in the line last scanned.

    Fields are found in place, by character codes, so that a reader's line costs few strings.
    """

    def __init__(self, variable: Variable) -> None:
        self.name = variable.name
        self.after = variable.after
        self.after_size: i64 = len(variable.after)
        self.stop = variable.after[:1]
        self.stop_code: i64 = ord(self.stop) if self.stop else -1
        # Most fields are followed by three characters at most, which are then compared as numbers.
        self.second: i64 = ord(self.after[1]) if len(self.after) > 1 else -1
        self.third: i64 = ord(self.after[2]) if len(self.after) > 2 else -1
        self.is_quoted = self.stop == '"'
        self.ends_at_space = self.stop == " "
        self.spaces: i64 = variable.spaces if self.ends_at_space else 0
        role = field_names.role_of(variable.name)
        self.is_one_word = (
            role in (field_names.ADDRESS, field_names.HOST) or variable.name == "one_word"
        )
        # How far to look for the end before calling `find`, which costs as much as that.
        self.near: i64 = 0 if role == field_names.ADDRESS or not self.ends_at_space else 8
        self.start: i64 = 0
        self.end: i64 = 0

    def scan(self, line: str, start: i64, size: i64) -> bool:
        """Finds the field that starts at `start`, in a line that ends at `size`."""
        self.start = start
        if not self.after_size:
            self.end = size
            return True
        end, stop, near = start, self.stop_code, min(size, start + self.near)
        while end < near and i64(ord(line[end])) != stop:
            end += 1
        if end >= near:
            end = line.find(self.stop, end, size)
        # Nearly every field ends at its first stop.
        if end > start and not self.spaces:
            last: i64 = ord(line[end - 1])
            if last != _BACKSLASH and last != _COMMA and self._is_followed(line, end, size):
                self.end = end
                return True
        return self._scan_on(line, start, end, size)

    def _scan_on(self, line: str, start: i64, end: i64, size: i64) -> bool:
        spaces = self.spaces
        while end >= 0:
            if self.is_quoted and _is_escaped(line, start, end):
                pass
            elif spaces and ord(line[start]) != 45:
                spaces -= 1
            elif self.ends_at_space and end > start and ord(line[end - 1]) == _COMMA:
                # Lists such as X-Forwarded-For are often logged with no quotes.
                pass
            elif self._is_followed(line, end, size):
                self.end = end
                return True
            elif self.is_one_word and self.ends_at_space:
                return False
            elif self.is_quoted and line[end - 2 : end] == "] ":
                # Another line starts inside this one, whose address is not its visitor's.
                return False
            end = line.find(self.stop, end + 1, size)
        return False

    def _is_followed(self, line: str, end: i64, size: i64) -> bool:
        count = self.after_size
        if end + count > size:
            return False
        if count > 3:
            return line[end : end + count] == self.after
        if count > 1 and i64(ord(line[end + 1])) != self.second:
            return False
        return count < 3 or i64(ord(line[end + 2])) == self.third

    def holds_a_client(self, line: str) -> bool:
        """Whether a line's own start, `ADDRESS - USER`, lies inside this field."""
        return " - " in self.text(line)

    def text(self, line: str) -> str:
        return line[self.start : self.end] if self.end > self.start else ""


class DelimitedParser(LineParser):
    def __init__(self, name: str, counter: RequestCounter, template: Template) -> None:
        super().__init__(name, counter)
        self._lead = template.lead
        self._fields = [Field(variable) for variable in template.variables]
        places = field_names.places_of([field.name for field in self._fields])
        # A role that the template lacks is a field that is always empty.
        absent = Field(Variable(""))
        by_role = [self._fields[place] if place >= 0 else absent for place in places]
        self._agent, self._address = by_role[field_names.AGENT], by_role[field_names.ADDRESS]
        self._forwarded, self._time = by_role[field_names.FORWARDED], by_role[field_names.TIME]
        self._host, self._request = by_role[field_names.HOST], by_role[field_names.REQUEST]
        self._method, self._target = by_role[field_names.METHOD], by_role[field_names.TARGET]
        self._query, self._status = by_role[field_names.QUERY], by_role[field_names.STATUS]
        self._size, self._referer = by_role[field_names.SIZE], by_role[field_names.REFERER]
        self._may_be_signed = places[field_names.SIGNATURE_INPUT] >= 0
        self._signing = {name: by_role[role] for role, name in field_names.SIGNING_HEADERS.items()}
        if not self._address.name:
            # The server logs the header in the peer's place, so its last hop is the nearest.
            self._address, self._forwarded = self._forwarded, self._address
        self.has_agent = bool(self._agent.name)
        self._may_start_with_peer = name == "vhost"
        self._is_jetty = self._fields[0].after == " -  "
        self._seeks_header = not self._forwarded.name
        self._has_port = self._address.name == "client"
        self._has_host_in_target = self._target.name == "request_url"
        # A line that was cut short and run into the next shows in these two.
        self._longest_time: i64 = 32 if self._time.name == "time_local" else 100
        users = [field for field in self._fields if field.name == "remote_user" and field.after]
        self._user = users[0] if users else absent
        self._has_prefix = self._fields[0].name in ("syslog", "container")
        self._has_spare_field = any(
            field not in by_role and field.name != "remote_user" for field in self._fields
        )
        # Where `utm_source` would be.
        self._tagged = self._query if self._query.name else self._target
        if self._request.name:
            self._tagged = self._request
        place = places[field_names.TIME]
        self._clock = Clock(template.variables[place].pattern if place >= 0 else "")

    def parse(self, line: str) -> i64:
        return self.parse_in(line, 0, len(line))

    def parse_in(self, text: str, start: i64, end: i64) -> i64:
        position: i64 = start + len(self._lead)
        if self._lead and text[start:position] != self._lead:
            return UNPARSED
        for field in self._fields:
            if not field.scan(text, position, end):
                return UNPARSED
            position = field.end + field.after_size
        status = number_in(text, self._status.start, self._status.end)
        size = number_in(text, self._size.start, self._size.end)
        if status == NOT_A_NUMBER or status > 999 or size == NOT_A_NUMBER:
            return UNPARSED
        if self._time.end - self._time.start > self._longest_time:
            return UNPARSED
        if self._user.end - self._user.start > 1 and self._user.holds_a_client(text):
            return UNPARSED
        # A client picks its user name, and could pass the start of its line off as a prefix.
        if self._has_prefix and self._fields[0].holds_a_client(text):
            return UNPARSED
        if not self.has_agent:
            return AGENT_NOT_LOGGED
        # Anything else straight after the last field is another line, run into a broken one.
        if position < end and ord(text[position]) > _SPACE and text[position] not in ",|;":
            return UNPARSED
        counter, agent = self.counter, self._agent.text(text)
        sender = counter.senders.known.get(agent)
        if sender is None:
            sender = counter.senders.of(unescaped(agent))
        referer = self._referer.text(text) if self._referer.end else None
        if self._may_be_signed:
            counter.sign({name: unescaped(each.text(text)) for name, each in self._signing.items()})
        tagged = sender.is_person and is_tagged(text, self._tagged.start, self._tagged.end)
        if counter.wants(sender, size, referer, tagged):
            self.may_be_marked = self._has_spare_field or position < end
            extra = text[position:end] if position < end else ""
            self._collect(text, extra, sender, status, size, referer)
        return PARSED

    def _collect(
        self, line: str, extra: str, sender: Sender, status: i64, size: i64, referer: str | None
    ) -> None:
        if self._request.end:
            method, target = request_in(line, self._request.start, self._request.end)
        else:
            method = self._method.text(line)
            target = with_query(self._target.text(line), self._query.text(line))
            if self._has_host_in_target and "://" not in target.partition("?")[0]:
                target = "http://" + target
        target = unescaped(target)
        if len(target) > 1 and ord(target[1]) == _SLASH:
            authority = _AUTHORITY.match(target)
            # Jetty logs the Host header so. Elsewhere it is a mistaken link, which is not served.
            if authority and (self._is_jetty or authority[1] or is_served(status)):
                target = "http:" + target
        peer = self._address.text(line)
        if self._has_port:
            peer = peer.rpartition(":")[0]
        forwarded = ""
        host = self._host.text(line)
        if self._forwarded.name:
            forwarded = self._forwarded.text(line).strip('"()')
        elif self._may_start_with_peer and is_address(host):
            peer, forwarded = peer_and_hops(host, peer, self.counter)
            host = ""
        if forwarded or not self._seeks_header:
            extra = ""
        elif extra and self.counter.follows_proxies:
            forwarded = forwarded_in(extra)
        time: i64 = NO_TIME
        if self._time.end:
            time = self._clock.seconds_in(line, self._time.start, self._time.end)
        client = self.counter.client(peer, forwarded, extra)
        self.counter.add(sender, client, time, host, method, target, status, size, referer)


def _is_escaped(line: str, start: i64, quote: i64) -> bool:
    index = quote
    while index > start and ord(line[index - 1]) == _BACKSLASH:
        index -= 1
    return (quote - index) & 1 == 1


def forwarded_in(extra: str) -> str:
    """X-Forwarded-For, among the fields that follow the combined format's own.

    It is the first that ends in a bare address, or else in one with a client's port.
    """
    with_port = ""
    for unquoted, quoted in _EXTRA_FIELD.findall(extra):
        hops: str = unquoted or quoted
        last = hops.rpartition(",")[2].strip()
        if is_address(last.strip("[]")):
            return hops
        if not with_port and is_address(plain_address(last)) and not _SERVERS_PORT.search(last):
            with_port = hops
    return with_port


def peer_and_hops(first: str, second: str, counter: RequestCounter) -> tuple[str, str]:
    """The peer and the header, from a line that starts with an address and one more column.

    Two addresses may also be a Host header and the peer. A client can write either header, so
    unless the first is a proxy or a private address, the peer is unknown.
    """
    hops = second.strip('"()')
    if "," in hops or hops != second or hops in ("-", "unknown"):
        return first, "" if hops == "-" else hops
    if not is_address(plain_address(hops)):
        return second, ""
    is_proxy = counter.trusts(first) or private_addresses().holds(packed(first))
    return (first if is_proxy else ""), hops
