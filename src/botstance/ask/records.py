"""The records of `ask`: an answer, in the same terms for every vendor, and the report.

Every count is of answers, and a failed request is none.
"""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from botstance.registry import Use
from botstance.stance.access import Level
from botstance.stance.outcome import Outcome

Cause = Literal[
    "key_rejected",
    "quota",
    "bad_request",
    "rate_limit",
    "server",
    "timeout",
    "connection",
    "search",
    "incomplete",
    "refused",
    "unreadable",
    "not_asked",
]


class AskedQuestion(Struct, frozen=True, omit_defaults=True):
    text: str
    topic: str | None = None


class Link(Struct, frozen=True):
    """A source as the vendor gave it: untrusted, and perhaps no web address."""

    url: str
    title: str = ""


class AnswerFailure(Struct, frozen=True):
    """Why there is no answer. `message` adds the details, mostly in the vendor's words."""

    cause: Cause
    message: str


class Usage(Struct, frozen=True):
    """What the vendor bills. A count is None where no reply gives it."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    search_calls: int | None = None

    def __add__(self, other: "Usage") -> "Usage":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Usage(*(more if own is None else own + (more or 0) for own, more in pairs))


class Answer(Struct, frozen=True, kw_only=True):
    """One asking of one question. With a `failure` it has no text and no sources.

    `retrieved` is every page that a search returned or the model opened, cited or not. `model`
    is the one that the reply names, and `time` is None for a question that was never sent.
    """

    question: str
    topic: str | None = None
    assistant: str
    repeat: int = 1
    model: str
    time: datetime | None = None
    text: str = ""
    cited: tuple[Link, ...] = ()
    retrieved: tuple[Link, ...] = ()
    searched: bool = False
    # It has sources, and does not say which of them it cites.
    is_unmarked: bool = False
    # Of all its replies, those that failed too.
    usage: Usage = Usage()
    failure: AnswerFailure | None = None


Role = Literal["site", "rival", "other"]
Barrier = Literal["robots", "server", "page"]
# `blocked`: something is in the way. `clear`: robots.txt was read, and nothing seen is.
Way = Literal["blocked", "clear", "unknown", "no-search"]


class Rate(Struct, frozen=True):
    """A share of answers. Its 95% interval counts a question once, however often it was asked."""

    count: int
    of: int
    questions: int
    share: float
    low: float
    high: float


class Obstacle(Struct, frozen=True, kw_only=True):
    """What closes a site or some pages to a vendor's search or answers."""

    kind: Barrier
    host: str
    token: str
    # For `robots`: the line, its rule ("Disallow: /") and the token of its group ("*").
    line: int | None = None
    rule: str | None = None
    group: str | None = None
    # The pages that it closes. Empty when it closes the site, but for any exceptions.
    urls: list[str] = []
    # Parsers disagree on whether it binds the crawler.
    contested: bool = False
    # All that in a clause: "line 157 (Disallow: /) blocks OAI-SearchBot".
    message: str


class SourceStance(Struct, frozen=True):
    """A vendor's access to a domain, with the rule that decides it, if one does."""

    vendor: str
    use: Use
    access: Level = "unknown"
    token: str | None = None
    line: int | None = None
    rule: str | None = None
    group: str | None = None
    contested: bool = False
    # What gives `access`. Only an audit shows the last two.
    decided_by: Barrier = "robots"


class Source(Struct, frozen=True, kw_only=True):
    """A domain and its subdomains. `retrieved` counts answers that found it and did not cite it."""

    domain: str
    role: Role
    # None if no answer marks its sources.
    cited: int | None
    retrieved: int
    cited_by: dict[str, int]
    # For the site and its rivals: the answers that name it, and that name it before the others.
    mentioned: int | None = None
    first: int | None = None
    names: list[str] = []
    # The host whose robots.txt speaks for it here. `outcome` is None if that was not read.
    host: str
    outcome: Outcome | None = None
    reason: str = ""
    fetched_at: datetime | None = None
    # For the site, its rivals and the most cited domains.
    stances: list[SourceStance] = []


class CitedPage(Struct, frozen=True, kw_only=True):
    """An http or https page, without tracking parameters. `title` is untrusted text."""

    url: str
    title: str
    domain: str
    role: Role
    cited: int
    # Whether its host's robots.txt opens it to the vendor. None if that was not read.
    allowed: bool | None


class ClosedPage(Struct, frozen=True, kw_only=True):
    """A page that an assistant cited although it is closed to that vendor."""

    assistant: str
    url: str
    title: str
    domain: str
    role: Role
    cited: int
    obstacle: Obstacle


class FailureCount(Struct, frozen=True):
    """The requests that failed for one cause, with the first one's message."""

    cause: Cause
    count: int
    message: str


class AnswerCounts(Struct, frozen=True, kw_only=True):
    """What some answers did with the site. `failed` is no part of `answers`."""

    assistant: str
    answers: int
    failed: int
    # None if every answer is `unmarked`.
    cited: int | None
    # Found by a search and not cited. Where `cited` is None, found.
    retrieved: int
    # Named in the text, cited or not. A citation's own link is no mention.
    mentioned: int
    # Answers for which the model made no search.
    unsearched: int
    # Answers that have sources and do not say which they cite. They are only in rates of naming.
    unmarked: int


class QuestionResult(AnswerCounts, frozen=True, kw_only=True):
    """One assistant's answers to one question."""

    question: str
    topic: str | None
    # The site's own pages that were cited.
    pages: list[CitedPage]
    # What the answers that did not cite the site cited, the most cited first.
    instead: list[CitedPage]
    # Set only if it searched, never cited the site, and this is in the way.
    likely_cause: Obstacle | None


class TopicResult(AnswerCounts, frozen=True, kw_only=True):
    """One assistant's answers to the questions of one topic."""

    topic: str


class RateChange(Struct, frozen=True):
    """A rate in two runs. `p_value` compares each question with itself, and is two-sided."""

    before: Rate
    after: Rate
    p_value: float
    within_chance: bool


class Voice(Struct, frozen=True):
    """A compared site's share of the answers. With no assistant or no topic, it is of them all."""

    domain: str
    assistant: str | None
    topic: str | None
    # None where no answer can tell.
    cited: Rate | None
    mentioned: Rate | None
    first: Rate | None
    # Of those three, since each assistant's last run.
    changes: dict[str, RateChange]


class Passage(Struct, frozen=True):
    """The sentences around a mention of a compared site."""

    domain: str
    text: str


class AnswerText(Struct, frozen=True, kw_only=True):
    """An answer as its reader saw it. All of it is untrusted text."""

    question: str
    assistant: str
    repeat: int
    text: str
    # In the order in which the sites are first named.
    passages: list[Passage]
    cited: list[Link]
    # What its searches found, where it does not mark what it cites.
    unmarked: list[Link]


class RunChange(Struct, frozen=True, kw_only=True):
    """The change since an earlier run, over the questions that were answered in both."""

    run: int
    started: datetime
    questions: int
    # None for an assistant that does not search, or does not mark its sources.
    cited: RateChange | None
    mentioned: RateChange
    models_before: list[str]
    model_changed: bool
    country_changed: bool
    # Questions that now have an answer that cites the site and had none, and the reverse.
    gained: list[str]
    lost: list[str]


class AssistantResult(AnswerCounts, frozen=True, kw_only=True):
    """One assistant's results. Rates are None with no answer, or for sources with no search."""

    title: str
    vendor: str
    searches: bool
    models: list[str]
    cited_rate: Rate | None
    retrieved_rate: Rate | None
    mentioned_rate: Rate | None
    failures: list[FailureCount]
    # What the run's replies say was used, those that failed too. None where none says.
    input_tokens: int | None
    output_tokens: int | None
    search_calls: int | None
    # Its key was rejected or its quota ran out.
    stopped: bool
    # The answers that cited each rival.
    rivals: dict[str, int]
    way: Way
    # What is in the site's way, even if it was cited.
    obstacle: Obstacle | None
    # The questions that have a likely cause.
    questions_blocked: int
    change: RunChange | None


class AskReport(Struct, frozen=True, kw_only=True):
    """Whether assistants cite a site in a folder's last run, who they cite instead, and why."""

    site: str
    rivals: list[str]
    names: list[str]
    run: int
    started: datetime
    repeats: int
    country: str | None
    made_up: bool
    registry_version: str
    # Whether an audit added the server's answers and page signals.
    audited: bool
    assistants: list[AssistantResult]
    # The site and then its rivals, cited or not.
    sites: list[Source]
    # Every cited domain, the most cited first.
    sources: list[Source]
    questions: list[QuestionResult]
    topics: list[TopicResult]
    voices: list[Voice]
    transcript: list[AnswerText]
    cited_though_closed: list[ClosedPage]
    # Cited pages whose robots.txt was not read, and which may be closed too.
    unchecked_pages: int
    # What limits the reading of this report, in sentences.
    notes: list[str]

    @property
    def is_conclusive(self) -> bool:
        """Whether every assistant gave some answer."""
        return all(each.answers for each in self.assistants)
