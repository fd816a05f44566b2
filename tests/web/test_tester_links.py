"""The links that share what the tester shows, in Chromium."""

import base64
import random
import re
import zlib

import pytest
from browsing import watched_page
from playwright.sync_api import expect
from servers import Site
from tester_page import (
    BLOCKS_GPTBOT,
    MISSPELT,
    cell,
    copied,
    expect_text,
    fetch,
    link_to,
    open_file,
    press,
    start,
    write,
)


@pytest.fixture
def tester(page):
    return start(page)


@pytest.fixture
def other(browser, server):
    """The page of someone else."""
    with watched_page(browser, server.url) as page:
        yield page


def test_the_address_reproduces_the_file_the_site_the_cell_and_the_url(tester, other):
    with Site() as site:
        fetch(tester, site.url.replace("//", "//me:secret@"))
        expect_text(tester, BLOCKS_GPTBOT)
    write(tester, f"{BLOCKS_GPTBOT}# é")
    cell(tester).click()
    tester.fill("#url", "/a")
    link = copied(tester, "Copy link")
    assert link == tester.evaluate("location.href")
    start(other, link)
    expect_text(other, f"{BLOCKS_GPTBOT}# é")
    expect(other.get_by_label("Site")).to_have_value(site.url)
    expect(cell(other)).to_have_attribute("aria-pressed", "true")
    expect(other.locator("#trace h3")).to_have_text("Blocked: GPTBot at /a")
    assert b"secret" not in zlib.decompress(base64.urlsafe_b64decode(link.split("#s=")[1] + "=="))


def test_the_address_follows_typing(tester, other):
    write(tester, "# mine")
    tester.wait_for_url(re.compile("#s="))
    expect_text(start(other, tester.url), "# mine")


def test_links_set_ones_own_work_aside(tester):
    write(tester, "# mine")
    for text in ("# theirs", "# another's"):
        tester.goto(link_to({"draft": {"text": text, "origin": "a file"}}))
        expect_text(tester, text)
    for text in ("# theirs", "# mine"):
        press(tester, "Back to your own work")
        expect_text(tester, text)


def test_a_bad_link_gets_a_message_and_costs_no_text(tester):
    write(tester, "# mine")
    tester.goto(link_to({"draft": {"text": MISSPELT, "origin": "a"}})[:-9])
    expect(tester.locator("#shared")).to_contain_text("damaged or cut short")
    expect_text(tester, "# mine")
    rejection = "async (x) => (await import('/static/link.js')).unpacked(x).catch((e) => e.message)"
    for link, message in [
        ("/#s=%%", "damaged"),
        (link_to({"draft": {"text": 1}}), "damaged"),
        (link_to(None), "damaged"),
        (link_to(b" " * 2**23), "holds more than the page can open"),
    ]:
        assert message in tester.evaluate(rejection, link[1:])


def test_a_file_too_large_for_a_link_says_so_beside_the_button(tester):
    noise = base64.encodebytes(random.Random(0).randbytes(420_000)).decode()
    open_file(tester, BLOCKS_GPTBOT + noise.replace("\n", "\n#"))
    press(tester, "Copy link")
    expect(tester.locator(".bar + [role=alert]")).to_contain_text("too large for a link")
    assert "#" not in tester.url


def test_the_policy_pages_edit_is_undone_to_the_file_that_it_edited(tester):
    draft = {"text": "# after", "origin": "an edit", "before": "# before", "beforeOrigin": "a.txt"}
    tester.goto(link_to({"draft": draft}))
    expect_text(tester, "# after")
    press(tester, "Undo")
    expect_text(tester, "# before")
