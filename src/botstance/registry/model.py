"""What is known about vendors and their tokens. A vendor's TOML file decodes into `Vendor`."""

from datetime import date
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from botstance._util.patterns import regex
from botstance.errors import InputError

Use = Literal["training", "search", "answers", "user"]
USES: tuple[Use, ...] = get_args(Use)
USAGE_TOKEN = "__usage_ai-training"
# The search engines that a public site is taken to want, and whose impostors firewalls deny.
CLASSIC_SEARCH = ("Googlebot", "bingbot", "Applebot")

Purpose = Literal["training", "search", "user", "agent", "ads", "control", "other", "unknown"]
# An AI vendor's crawler or fetcher; another crawler; what works for people, such as a link
# preview; and a person's own app.
Kind = Literal["ai", "crawler", "service", "app"]
# An unacknowledged name circulates without its vendor's backing.
Status = Literal["current", "retired", "unacknowledged"]
Obedience = Literal["yes", "may-not", "no", "not-stated"]
Support = Literal["yes", "no", "not-stated"]
# The vendor's own page; a third party's report; no source, or a name that the vendor disowns.
Evidence = Literal["primary", "secondary", "unconfirmed"]

USE_NAMES: dict[Use, str] = {
    "training": "training",
    "search": "search",
    "answers": "AI answers",
    "user": "user fetches",
}

# Digits are outside RFC 9309, but real tokens such as AI2Bot have them.
TOKEN_PATTERN = regex(r"[A-Za-z0-9_-]+")


class VendorRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of a vendor's file, in which a misspelt key is an error."""


class Verification(VendorRecord, frozen=True, kw_only=True):
    """How to tell the real crawler from a forgery. All empty: the vendor offers no way."""

    # Where its address lists are published, and fixed ranges in CIDR notation.
    range_urls: tuple[str, ...] = ()
    networks: tuple[str, ...] = ()
    # The vendor keeps every address on the list, so it decides where DNS cannot be asked.
    complete_list: bool = False
    # Host name suffixes, each with a leading dot.
    reverse_dns: tuple[str, ...] = ()
    # How the host name starts, where the vendor's other services share the suffix.
    reverse_dns_start: str = ""
    # Domains whose names neither prove nor disprove the claim.
    doubtful_dns: tuple[str, ...] = ()
    # Whether its IPv6 addresses have such names too.
    reverse_dns_ipv6: bool = True
    # The https origin that signs its requests, or the URL of its keys.
    signature_agent: str | None = None
    # Genuine requests may come from any address.
    runs_on_user_machines: bool = False
    # Limits that to the requests whose User-Agent holds this text.
    user_machine_mark: str = ""


class Token(VendorRecord, frozen=True, kw_only=True):
    """One name that a User-agent line can hold."""

    token: str
    vendor: str
    purpose: Purpose
    kind: Kind = "ai"
    summary: str = ""
    status: Status = "current"
    # Little known, or not about AI: never offered as a correction, nor named in a short report.
    minor: bool = False
    # Its requests may add a suffix to the name, as DuckDuckBot-Https does.
    has_variants: bool = False
    # Uses that sites mean to refuse when they block this name, beyond what `purpose` says.
    listed_for: tuple[Use, ...] = ()
    # False for a token that only controls the use of what another one fetched.
    crawls: bool = True
    # The vendor's claim, not an observation.
    obeys: Obedience = "not-stated"
    # Groups tried in order when none names the token, before `*`.
    fallbacks: tuple[str, ...] = ()
    # Whether the `*` group is tried last.
    follows_wildcard: bool = True
    # Fallbacks that the vendor once stated and no longer confirms. They make a token contested.
    unconfirmed_fallbacks: tuple[str, ...] = ()
    # The vendor says that it follows other bots of this purpose, but not which.
    follows_peers: bool = False
    # Whether it honours Crawl-delay.
    crawl_delay: Support = "not-stated"
    # A Crawl-delay under `*` still applies when the token has its own group.
    inherits_crawl_delay: bool = False
    # The longest stated time between a change to robots.txt and the crawler acting on it.
    cache_hours: Annotated[float, Meta(ge=0)] | None = None
    # The vendor says that it takes a robots.txt that it cannot fetch for no file.
    outage_means_absent: bool = False
    # It runs a page's scripts and styles, so it needs to fetch them.
    renders: bool = False
    # The token that replaced a retired one.
    successor: str | None = None
    # "..." stands for a part that the source leaves out.
    user_agent: str | None = None
    verification: Verification = Verification()
    notes: tuple[str, ...] = ()
    # These three default to the vendor's.
    source: str
    evidence: Evidence
    checked: date


class Control(VendorRecord, frozen=True, kw_only=True):
    """A token that governs a use, and the product that it governs."""

    token: str
    # It completes "blocked from ...". The token may be another vendor's.
    product: str


class PageSignal(VendorRecord, frozen=True, kw_only=True):
    """A meta tag, header or markup that governs a use, and the days on which it counts."""

    name: str
    since: date | None = None
    until: date | None = None
    # The signal narrows the use without ending it.
    partial: bool = False
    # The signal sets `__usage_ai-training` aside for the page.
    opens: bool = False
    # A signal that cancels this one on the same page.
    yields_to: str | None = None
    # The vendor documents it only under its crawler's name, not under `robots`.
    named_only: bool = False


class UsePolicy(VendorRecord, frozen=True, kw_only=True):
    """The controls of one use. A path is open for it when every control allows it."""

    controls: tuple[Control, ...]
    # The first that blocks the use is the one that an audit offers.
    page_signals: tuple[PageSignal, ...] = ()
    # The vendor does not say what the use's stance is when only this crawler is closed.
    unknown_if_closed: str | None = None
    note: str = ""


class UsageTokenPolicy(VendorRecord, frozen=True, kw_only=True):
    """What a vendor has said about `__usage_ai-training`."""

    # None: promised, with no date yet.
    since: date | None = None
    uses: tuple[Use, ...] = ("training",)
    # A group that names this token wins, either way.
    overridden_by: str | None = None
    note: str = ""
    source: str
    evidence: Evidence


class Assistant(VendorRecord, frozen=True, kw_only=True):
    """How a visit shows that the vendor's assistant sent it."""

    name: str
    # What people may still look it up by.
    former_name: str = ""
    # Referer hosts, in lower case. Each stands for itself and its `www.` form, not for subdomains.
    hosts: tuple[str, ...] = ()
    # Values of `utm_source`, in lower case. A host of `hosts` counts as one too.
    utm_sources: tuple[str, ...] = ()
    source: str = ""
    evidence: Evidence = "unconfirmed"


class SearchEngine(VendorRecord, frozen=True, kw_only=True):
    """How a visit shows that the vendor's search results sent it."""

    name: str
    # Referer hosts, in lower case and without `www.`. A last `.*` stands for each country's domain.
    hosts: tuple[str, ...] = ()
    source: str = ""
    evidence: Evidence = "unconfirmed"


class Vendor(VendorRecord, frozen=True, kw_only=True):
    """One operator of crawlers."""

    name: str
    # A use-wide `allow` speaks for the major vendors, and they fill the first screen of `check`.
    major: bool = False
    # The place among the major vendors, lowest first. Ties go by name.
    rank: int = 100
    tokens: tuple[Token, ...] = ()
    # A use that no documented token governs has no entry.
    uses: dict[Use, UsePolicy] = {}
    usage_token: UsageTokenPolicy | None = None
    assistant: Assistant | None = None
    search_engine: SearchEngine | None = None
    # Names in block lists that are not valid tokens, such as "ChatGPT Agent".
    other_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    source: str
    evidence: Evidence
    checked: date

    def controls(self, use: Use) -> list[str]:
        """The tokens that govern a use. Empty where robots.txt cannot govern it."""
        return [each.token for each in self.uses[use].controls] if use in self.uses else []


def require_token(name: str) -> None:
    if not TOKEN_PATTERN.fullmatch(name):
        raise InputError(f"{name!a} is not a token: use ASCII letters, digits, '-' and '_'")
