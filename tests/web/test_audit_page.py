"""The audit page as a publisher uses it, in Chromium."""

import re
import threading

import audit_sites
import pytest
from browsing import assert_accessible, watched_page
from form_steps import FOR_ENGINEERS, downloaded, give
from playwright.sync_api import expect
from servers import Site, reply
from tester_page import press

from botstance.audit.checks import AUDIT_RULES

HOSTILE = "<img/src=x/onerror=alert(1)>"
ROBOTS = f"User-agent: *\nDisallow: /cart\n{HOSTILE}\n\nUser-agent: GPTBott\nDisallow: /\n"
PATHS = ["/", "/shop/", "/shop/oak", "/about", "/terms"]
LOGO = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
DROPPED = "no longer has this audit"


@pytest.fixture
def page(page):
    page.goto("/audit")
    return page


@pytest.fixture
def site():
    with Site({"/robots.txt": reply(ROBOTS.encode())}) as running:
        links = "".join(f'<a href="{path}">Oak</a>' for path in PATHS)
        for path in PATHS:
            body = audit_sites.page(path, body=links).replace("{origin}", running.url)
            running.routes[path] = reply(body.encode(), headers=[("Content-Type", "text/html")])
        yield running


def audit(page, target):
    page.fill("#target", target)
    page.keyboard.press("Enter")
    expect_done(page)


def expect_done(page):
    expect(page.locator("#step")).to_contain_text("is done", timeout=90_000)


def test_it_shows_the_clients_report_in_plain_words(page, site):
    assert_accessible(page)
    page.fill("#pages", "3")
    audit(page, site.url)
    expect(page.locator("#step")).to_contain_text("It read 3 pages")
    expect(page.locator("#scope")).to_be_hidden()
    expect(page.locator("#grade")).to_be_in_viewport()
    page.reload()
    expect(page.locator("#pages")).to_have_value("3")
    expect(page.locator("#grade")).to_contain_text(re.compile(r"\d+ of 100"))
    expect(page.locator("#grade")).to_contain_text("ChatGPT search")
    expect(page.locator("#fixes")).to_contain_text(HOSTILE)
    assert page.locator("img").count() == 0
    text = " ".join(page.locator("#report section").all_text_contents())
    assert not FOR_ENGINEERS.search(text)
    assert not [name for name in AUDIT_RULES.rules if "-" in name and name in text]
    assert_accessible(page)
    page.get_by_role("link", name="What was checked").press("Enter")
    expect(page.locator("#checks")).to_be_focused()
    expect(page.locator("#checks h2")).to_be_in_viewport()
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_the_report_is_fit_to_send(page, site):
    expect(page.locator("#pages")).to_have_value("100")
    audit(page, site.url)
    expect(page.locator("#expiry")).to_contain_text("stops working at")
    page.fill("#agency", HOSTILE)
    logo = {"name": "logo.svg", "mimeType": "image/svg+xml", "buffer": b"<svg"}
    page.set_input_files("#logo", logo)
    expect(page.get_by_role("alert")).to_contain_text("not a whole PNG")
    page.set_input_files("#logo", logo | {"buffer": LOGO})
    expect(page.locator(".cover .logo")).to_be_visible()
    expect(page.locator(".cover")).to_contain_text(f"Prepared by {HOSTILE}")
    assert_accessible(page)
    with page.expect_download() as saving:
        press(page, "Download the report")
    saved = saving.value.path().read_text()
    assert "Prepared by &lt;img" in saved and 'src="data:image/svg+xml' in saved
    page.emulate_media(media="print")
    try:
        expect(page.locator("#grade")).to_be_visible()
        for hidden in ("#audit", "#agency", "#save", ".banner"):
            expect(page.locator(hidden)).to_be_hidden()
    finally:
        page.emulate_media(media="screen")


def test_it_takes_a_saved_policy(page, site):
    page.check("#with-policy")
    give(page, "Open a saved policy", "a.toml", 'training = "refuse"\nsearch = "allow"')
    expect(page.locator("#policy-fold > summary")).to_contain_text("refuse training, allow search")
    assert_accessible(page)
    audit(page, site.url)
    expect(page.locator("#grade")).to_contain_text("breaks your policy")
    assert not FOR_ENGINEERS.search(" ".join(page.locator("#report section").all_text_contents()))


def test_it_takes_the_policy_pages_answers_and_marks_a_wrong_one(page, site):
    page.goto("/policy")
    page.get_by_text("Except for some paths").first.click()
    page.locator("[data-use=training] textarea").fill("press")
    page.get_by_role("link", name="Audit", exact=True).click()
    expect(page.locator("#with-policy")).to_be_checked()
    page.fill("#target", site.url)
    press(page, "Start the audit")
    expect(page.locator("#audit + [role=alert]")).to_contain_text("did not start")
    expect(page.locator("[data-use=training] [role=alert]")).to_be_visible()
    assert site.requests == []


def test_too_many_pages_start_nothing(page, site):
    page.fill("#target", site.url)
    page.fill("#pages", "101")
    press(page, "Start the audit")
    expect(page.locator("#pages:invalid")).to_be_focused()
    assert site.requests == []


def test_one_page_does_not_pass_for_the_site(page, site):
    audit(page, f"{site.url}/shop/")
    expect(page.locator("#step")).to_contain_text("It read 1 page")
    expect(page.locator("#scope")).to_contain_text("You asked for one page, /shop/")
    press(page, "Audit the whole site")
    expect(page.locator("#step")).to_contain_text("It read 5 pages", timeout=90_000)
    expect(page.locator("#scope")).to_be_hidden()


def test_start_starts_one_audit_however_often_it_is_clicked(page, site):
    released, home, starts = threading.Event(), site.routes["/"], []
    site.routes["/"] = lambda request: released.wait(60) and home
    page.on("request", lambda each: each.method == "POST" and starts.append(each))
    page.fill("#target", site.url)
    with page.expect_request("**/api/audits/*"):
        page.get_by_role("button", name="Start the audit").click(click_count=3)
    page.reload()
    expect(page.get_by_role("progressbar")).to_be_visible()
    press(page, "Start the audit")
    assert_accessible(page)
    released.set()
    expect_done(page)
    assert len(starts) == 1
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_dropped_audit_can_still_be_saved_and_then_says_so(browser, server, public_server, site):
    with watched_page(browser, server.url) as first:
        first.clock.install()
        first.goto("/audit")
        audit(first, site.url)
        first.wait_for_url(re.compile("#s="))
        first.route("**/*", lambda route: route.abort())
        first.clock.fast_forward("16:00")
        expect(first.locator("#expiry")).to_contain_text("no longer works")
        expect(first.locator("#link")).to_be_hidden()
        assert "-ai-crawler-audit-" in downloaded(first, "Download the report")
        fragment = first.url.partition("#")[2]
    # This server never had it, as one that has dropped it.
    with watched_page(browser, public_server.url) as page:
        page.goto(f"/audit#{fragment}")
        expect(page.locator("#audit + [role=alert]")).to_contain_text(DROPPED)
        expect(page.locator("#target")).to_have_value(site.url)
        assert_accessible(page)
