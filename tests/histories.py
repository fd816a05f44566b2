"""Random histories of one site, and a plain model of which file is in force."""

import csv
import io
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from collecting_helpers import record, warc
from servers import redirect, reply

START = datetime(2024, 1, 1, tzinfo=UTC)
CLOSE = timedelta(14)


class Answer(NamedTuple):
    """One response of `origin`/robots.txt. `said` is open, closed, a status, or an origin."""

    origin: str
    time: datetime
    said: str | int

    @property
    def url(self):
        return f"{self.origin}/robots.txt"

    @property
    def is_redirect(self):
        return "://" in str(self.said)

    @property
    def body(self):
        if self.said not in ("open", "closed"):
            return b""
        rule = "/" * (self.said == "closed")
        return f"# {self.origin} {self.time}\nUser-agent: GPTBot\nDisallow: {rule}\n".encode()

    @property
    def status(self):
        return 301 if self.is_redirect else self.said if isinstance(self.said, int) else 200


def origins_of(site):
    return [f"{scheme}://{www}{site}" for scheme in ("http", "https") for www in ("", "www.")]


def random_history(chance, site):
    """Answers at distinct times, many of them near the limit of 14 days from one another."""
    origins, time, answers = origins_of(site), START, []
    for _ in range(chance.randint(1, 9)):
        days = chance.choice([0, 0, 1, 6, 13, 14, 15, 40, 200])
        time += timedelta(days, seconds=chance.choice([0, 1, 3_600]) or not days)
        origin = chance.choice(origins)
        target = chance.choice([each for each in origins if each != origin])
        said = chance.choice(["open", "open", "closed", "closed", target, target, 404, 503, 403])
        answers.append(Answer(origin, time, said))
    return answers


def as_warc(answers):
    def response(each):
        return (
            redirect(f"{each.said}/robots.txt")
            if each.is_redirect
            else reply(each.body, each.status)
        )

    return warc(*(record(x.url, response(x), f"{x.time:%Y-%m-%dT%H:%M:%SZ}") for x in answers))


def as_table(answers):
    text = io.StringIO()
    rows = (
        [x.url, x.time, x.status, x.body.decode(), f"{x.said}/robots.txt" * x.is_redirect]
        for x in answers
    )
    csv.writer(text).writerows([["url", "time", "status", "body", "location"], *rows])
    return text.getvalue()


class Held(NamedTuple):
    """A capture: from when it counts, and the answer that it holds, or None if it has none."""

    since: datetime
    start: Answer
    end: Answer | None

    @property
    def verdict(self):
        said = self.end and self.end.said
        return {"open": "keep", 404: "keep", "closed": "drop"}.get(said, "unknown")


def held(start, answers):
    chain = [start]
    while chain[-1].is_redirect:
        targets = [each for each in answers if each.origin == chain[-1].said]
        target = min(targets, key=lambda x: (abs(x.time - start.time), x.time), default=None)
        is_loop = any(each.origin == chain[-1].said for each in chain)
        if target is None or abs(target.time - start.time) > CLOSE or is_loop:
            return Held(start.time, start, None)
        chain.append(target)
    return Held(max(each.time for each in chain), start, chain[-1])


def latest(captures, time):
    """Those that count from the latest moment. Two redirects may both wait for one target."""
    past = [each for each in captures if each.since <= time]
    return max(past, key=lambda each: (each.since, each.start.time), default=None)


def in_force(answers, origin, time):
    """The verdict on a page of the origin at a time, and the capture that gives it."""
    scheme, host = origin.split("://")
    other = f"{'http' if scheme == 'https' else 'https'}://{host}"
    own, twin = (
        latest([held(each, answers) for each in answers if each.origin == name], time)
        for name in (origin, other)
    )
    if own is None:
        is_http_only = twin and twin.verdict == "keep" and scheme == "https"
        return "unknown" if twin is None or is_http_only else twin.verdict, twin
    if twin and (own.verdict, twin.verdict) == ("keep", "drop") and twin.since - own.since > CLOSE:
        return "drop", twin
    return own.verdict, own
