"""The text that Chromium shows. The browser has no network: the audit's fetcher answers for it."""

import asyncio
import os
import re
import shutil
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from botstance._util.extras import explaining_extras
from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.site.capture import MIB
from botstance.site.fetcher import Fetcher
from botstance.site.parsed_site import facts_of, was_served
from botstance.stance.capture import Capture

if TYPE_CHECKING:
    from playwright.async_api import Browser, Route

MOST_RENDERED_PAGES = 3
MOST_RENDER_REQUESTS = 100
RENDER_SECONDS = 15.0
# In characters. Scripts that add less than a sentence add nothing.
SLIGHT_TEXT = 40
_PART = "rendering"
_SETTING = "BOTSTANCE_CHROMIUM"
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# What routing cannot see (WebSockets, WebRTC, prefetching) finds no address to dial.
_NO_NETWORK = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
]
_NEEDED = frozenset({"document", "script", "stylesheet", "xhr", "fetch"})
# These describe the bytes on the wire, which the client has already decoded.
_WIRE_HEADERS = frozenset({"content-encoding", "content-length", "transfer-encoding"})
_SCRIPT_BYTES = 8 * MIB
_MOST_CHARACTERS = 1_000_000
_START_MILLISECONDS = 30_000
_SETTLE_MILLISECONDS = 5000


def find_chromium() -> str:
    """The program's path. Raises InputError if it or Playwright is missing."""
    with explaining_extras():
        import_module("playwright")
    chosen = os.environ.get(_SETTING)
    if found := next(filter(None, map(shutil.which, [chosen] if chosen else _PROGRAMS)), None):
        return found
    if chosen:
        raise InputError(f"{_SETTING} names {chosen!r}, which is not a program")
    raise InputError(f"rendering needs Chromium: put it on PATH, or its path in {_SETTING}")


async def render_pages(fetcher: Fetcher, pages: list[Capture], chromium: str) -> dict[str, str]:
    """The text by URL, for the first page and those that show the least without JavaScript."""
    from playwright.async_api import Error, async_playwright

    read = [(page, facts_of(page)) for page in pages if was_served(page)]
    read = [(page, facts) for page, facts in read if facts.is_html]
    chosen = read[:1] + sorted(read[1:], key=lambda each: len(each[1].text))
    texts: dict[str, str] = {}
    if not chosen:
        return texts
    async with async_playwright() as playwright:
        try:
            browser = await playwright.chromium.launch(
                executable_path=chromium,
                args=_NO_NETWORK,
                # Chromium will not start its sandbox as root.
                chromium_sandbox=os.name != "posix" or os.geteuid() != 0,
                timeout=_START_MILLISECONDS,
            )
        except Error as error:
            fetcher.note(_PART, f"Chromium did not start: {_first_line(error)}")
            return texts
        for page, facts in chosen[:MOST_RENDERED_PAGES]:
            if not fetcher.has_time(_PART):
                break
            url = shortened(facts.url, 200)
            try:
                async with asyncio.timeout(RENDER_SECONDS):
                    texts[facts.url] = await _render(browser, fetcher, facts.url, page)
            except TimeoutError:
                fetcher.note(_PART, f"{url}: not drawn in {RENDER_SECONDS:g} s")
            except Error as error:
                fetcher.note(_PART, f"{url}: {_first_line(error)}")
        await browser.close()
    return texts


async def _render(browser: "Browser", fetcher: Fetcher, url: str, page: Capture) -> str:
    from playwright.async_api import Error
    from playwright.async_api import TimeoutError as NeverIdleError

    requests = 0

    async def answer(route: "Route") -> None:
        nonlocal requests
        request = route.request
        capture = None
        if request.method == "GET" and request.resource_type in _NEEDED:
            requests += 1
            if requests == 1:
                capture = page
            elif requests > MOST_RENDER_REQUESTS:
                reason = f"{shortened(url, 200)}: more than {MOST_RENDER_REQUESTS} requests"
                fetcher.note(_PART, reason)
            else:
                capture = await fetcher.get(_PART, request.url, max_bytes=_SCRIPT_BYTES)
        # The page may be gone by now.
        with suppress(Error):
            if capture is None or capture.status is None:
                await route.abort()
            else:
                headers = {k: v for k, v in capture.headers if k.lower() not in _WIRE_HEADERS}
                await route.fulfill(status=capture.status, headers=headers, body=capture.body)

    context = await browser.new_context(service_workers="block", accept_downloads=False)
    try:
        await context.route("**/*", answer)
        tab = await context.new_page()
        await tab.goto(url)
        with suppress(NeverIdleError):
            await tab.wait_for_load_state("networkidle", timeout=_SETTLE_MILLISECONDS)
        return (await tab.inner_text("body"))[:_MOST_CHARACTERS]
    finally:
        await context.close()


def only_rendered(served: str, rendered: str) -> list[str]:
    """Lines mostly of new words. Styles change letter case and line breaks, so neither counts."""
    known = set(re.findall(r"\w+", served.casefold()))
    added = []
    for line in rendered.splitlines():
        words = re.findall(r"\w+", line.casefold())
        if 2 * sum(word not in known for word in words) > len(words):
            added.append(line.strip())
    return added


def _first_line(error: Exception) -> str:
    return shortened(str(error).partition("\n")[0], 200)
