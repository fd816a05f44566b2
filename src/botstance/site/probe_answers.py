"""Whether a probe was served, redirected, refused or challenged, given what a browser got."""

import re
from typing import Literal, NamedTuple

from botstance._util.wording import counted, shortened
from botstance.net.privacy import public_url
from botstance.site.parsed_site import facts_of, was_served
from botstance.stance.capture import Capture, Failure
from botstance.stance.error_pages import challenge_in
from botstance.stance.outcome import classify

Answer = Literal["served", "redirected", "refused", "challenged", "unknown"]
TURNED_AWAY: tuple[Answer, ...] = ("refused", "challenged")

# A server can choose these for one User-Agent. Any other failure may be the network's.
_DELIBERATE = (Failure.CONNECTION, Failure.REDIRECT_LOOP, Failure.TOO_MANY_REDIRECTS)
# A stub has at most so many characters of text, and the real page so many times as much.
_STUB = 200
_TIMES = 10
_SPEAKS = re.compile(rb"^(?:meta|link)\b[^>]*(?:bot|canonical)", re.IGNORECASE)


class ProbeReply(NamedTuple):
    answer: Answer
    # The evidence in plain words: "HTTP 403".
    detail: str
    # HTTP 402: the crawler gets in if it pays.
    charged: bool = False
    price: str | None = None
    # It got the page, with a noindex that a browser does not get.
    noindex: bool = False
    # The firewall that denied the probe, as it denies any impostor of a search engine.
    firewall: str | None = None


def answer_to(page: Capture, browser: Capture) -> ProbeReply:
    """The meaning of the page that a crawler got, given the one that a browser got."""
    answer = answer_of(page, was_served(page), was_served(browser))
    detail = detail_of(page)
    if answer == "refused" and page.status == 402:
        prices = (shortened(v.strip(), 40) for k, v in page.headers if k.lower() == "crawler-price")
        price = next(prices, None) or None
        terms = f"pay per crawl at {price}" if price else "payment required"
        return ProbeReply(answer, f"{detail}, {terms}", True, price)
    if answer == "served" and page.final_url != browser.final_url:
        return ProbeReply(
            "redirected", f"sent to {shortened(public_url(page.final_url or ''), 200)}"
        )
    if answer == "served" and _is_stub(page, browser):
        own = counted(_text_length(page), "character")
        return ProbeReply("refused", f"{detail} with {own} of text, not {_text_length(browser):,}")
    if answer == "unknown" and page is not browser and not was_served(browser):
        detail += "; a browser did not get the page either"
    return ProbeReply(answer, detail)


def answer_of(capture: Capture, got_it: bool, browser_got_it: bool) -> Answer:
    if got_it:
        return "served"
    if not browser_got_it or (capture.failure and capture.failure not in _DELIBERATE):
        return "unknown"
    return "challenged" if challenge_in(capture) else "refused"


def is_copy(page: Capture, other: Capture) -> bool:
    """Whether two answers have the same address, tags and text, as far as the first was kept.

    This is far quicker than to parse each crawler's copy.
    """
    if (page.status, page.final_url, _tags(page)) != (other.status, other.final_url, _tags(other)):
        return False
    body = other.body[: len(page.body)] if page.truncated else other.body
    return page.body == body or _gist(page.body) == _gist(body)


def _tags(page: Capture) -> set[tuple[str, str]]:
    headers = ((name.lower(), value) for name, value in page.headers)
    return {each for each in headers if each[0] == "x-robots-tag" or "canonical" in each[1]}


def _gist(body: bytes) -> set[bytes]:
    """The text and the tags that speak to crawlers, without scripts and their nonces."""
    return {
        chunk if _SPEAKS.search(chunk) else chunk.rpartition(b">")[2]
        for chunk in body.split(b"<")[:-1] or [body]
        if not chunk.startswith((b"script", b"style")) or b"isAccessibleForFree" in chunk
    }


def detail_of(capture: Capture) -> str:
    if capture.failure or challenge_in(capture):
        return classify(capture, False).reason
    return f"HTTP {capture.status}"


def _is_stub(page: Capture, browser: Capture) -> bool:
    """Whether a success holds next to none of the text that a browser was given."""
    # The sizes come first, so that an ordinary answer is never parsed.
    if page.truncated or 2 * len(page.body) > len(browser.body) or not was_served(browser):
        return False
    own = _text_length(page)
    return own <= _STUB and _text_length(browser) >= max(_STUB, _TIMES * own)


def _text_length(page: Capture) -> int:
    facts = facts_of(page)
    return len(facts.text if facts.is_html else page.body.strip())
