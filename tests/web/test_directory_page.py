"""The crawler directory, the error pages, and every page on a phone, in Chromium."""

import pytest
from browsing import assert_accessible, watched_page
from playwright.sync_api import expect
from tester_page import start

from botstance import load_registry

PHONE = {"width": 320, "height": 640}


@pytest.fixture
def unwatched(page, tab):
    """For pages that fail on purpose, which Chromium logs."""
    yield page
    tab[1].clear()


def tokens(page):
    return page.locator("tbody th")


def test_the_token_that_governs_what_is_typed_comes_first(page):
    page.goto("/bots")
    for query, token, sentence in [
        ("GPTBot/1.2", "GPTBot", "1 of"),
        ("siri", "Applebot", "Applebot governs Siri."),
        (load_registry()["ClaudeBot"].user_agent, "ClaudeBot", "1 of"),
        ("copilot", "bingbot", "bingbot governs Copilot's answers."),
        ("gemini", "Google-Extended", "Google-Extended governs Gemini training"),
    ]:
        page.get_by_role("searchbox").fill(query)
        expect(tokens(page).first).to_have_text(token)
        expect(page.get_by_role("status")).to_contain_text(sentence)


def test_by_keyboard_to_a_page_and_back_to_the_same_search(page):
    page.goto("/bots")
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("siri\n")
    expect(page).to_have_url("/bots?q=siri")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Applebot")
    for step in (page.go_back, page.reload):
        step()
        expect(page.get_by_role("searchbox")).to_have_value("siri")
        expect(tokens(page)).to_have_text(["Applebot"])


def test_the_form_needs_no_script(browser, server):
    with watched_page(browser, server.url, java_script_enabled=False) as page:
        page.goto("/bots")
        page.get_by_role("searchbox").fill("OPENAI")
        page.get_by_label("Purpose").select_option("training")
        page.get_by_role("button", name="Search").click()
        expect(tokens(page)).to_have_text(["GPTBot"])


def test_no_match_offers_a_way_on(page):
    page.goto("/bots?q=ClaudBot")
    page.get_by_role("link", name="ClaudeBot").click()
    page.get_by_label("Purpose").select_option("ads")
    page.get_by_role("link", name="Show every purpose").click()
    expect(tokens(page).first).to_have_text("ClaudeBot")


def test_what_is_typed_stays_text(page):
    page.goto("/bots?q=%22%3E%3Cimg%20src=x%3E")
    expect(page.get_by_role("status")).to_contain_text('"><img src=x>')
    assert page.locator("img").count() == 0


def test_an_address_with_a_version_or_a_product_is_a_search(page):
    for name, token in [("GPTBot/1.2", "GPTBot"), ("siri", "Applebot")]:
        page.goto(f"/bots/{name}")
        expect(tokens(page)).to_have_text([token])


def test_a_failed_search_leaves_no_stale_rows(unwatched):
    unwatched.goto("/bots?q=siri")
    unwatched.route("**/bots?*", lambda route: route.abort())
    unwatched.get_by_role("searchbox").fill("gemini")
    expect(unwatched.get_by_role("alert")).to_contain_text("Try again")
    expect(tokens(unwatched)).to_have_count(0)


@pytest.mark.parametrize(
    "path",
    [
        "/bots?q=gemini",
        "/bots?q=ClaudBot",
        "/bots/bingbot",
        "/bots/Claude-User",
        "/bots/ClaudBot",
        "/nowhere",
    ],
)
def test_a_page_is_accessible_on_a_laptop_and_a_phone(unwatched, path):
    unwatched.goto(path)
    assert_accessible(unwatched)
    unwatched.set_viewport_size(PHONE)
    assert_accessible(unwatched)
    assert unwatched.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.mark.parametrize("path", ["/", "/policy", "/audit", "/bots", "/bots/Googlebot"])
def test_a_phone_needs_no_sideways_scroll_and_every_field_has_a_label(page, path):
    page.set_viewport_size(PHONE)
    start(page) if path == "/" else page.goto(path)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    fields = page.locator("input:not([hidden]), select, textarea")
    assert all(fields.evaluate_all("fields => fields.map(field => field.labels.length)"))


@pytest.mark.parametrize("path", ["/nowhere", "/static/none.js", "/api/audits/gone/report.html"])
def test_a_visitor_gets_an_error_as_a_page(unwatched, server, path):
    assert unwatched.goto(path).status == 404
    expect(unwatched.locator("h1")).to_have_text("No such page")
    unwatched.get_by_role("link", name="Look up a crawler").click()
    expect(unwatched.locator("h1")).to_have_text("Crawler directory")
    assert server.get(path).json["error"]


def test_the_api_keeps_json_and_a_wrong_host_gets_no_flag(server):
    assert server.get("/api/bots/none", {"Accept": "text/html"}).json["error"]
    answer = server.get("/", {"Accept": "text/html", "Host": "other.test"})
    assert answer.status == 403
    assert b"Not served at this address" in answer.body and b"--allow-host" not in answer.body
