"""The policy page as a publisher uses it, in Chromium."""

import re

import pytest
from browsing import assert_accessible, watched_page
from form_steps import FOR_ENGINEERS, downloaded, give
from playwright.sync_api import expect
from servers import Site, reply
from tester_page import copied, press, start, write

import botstance
from botstance.policy.file import parse_policy
from botstance.registry import load_registry

MINE = "# mine\nUser-agent: *\nDisallow: /cart\n"
BLOCKS = f"{MINE}\nUser-agent: PerplexityBot\nDisallow: /\n"
LONG_LINE = f"Disallow: /{'a' * 1000}\n"
SAVED = """\
training = { choice = "refuse", except = ["/press/", "/*.pdf$"] }
search = "allow"
must_stay_open = ["/news/"]

[vendors."Common Crawl"]
training = { choice = "allow", except = ["/members/"] }

[vendors.DeepSeek]
training = "allow"

[tokens]
AhrefsBot = "refuse"
constructor = "refuse"
Timpibot = "ignore"
"""


@pytest.fixture
def page(page):
    page.goto("/policy")
    expect(page.locator("#waiting")).to_contain_text("open your file")
    return page


def open_file(page, text):
    give(page, "Open a file", "robots.txt", text)
    expect(page.locator("#start")).to_contain_text("Starting from robots.txt")


def edited(page):
    return downloaded(page, "Download robots.txt")


def except_paths(page, paths):
    training = page.locator("[data-use=training]")
    training.get_by_text("Except for some paths").click()
    training.get_by_role("textbox").fill(paths)
    return training


def test_the_example_is_never_offered_as_the_visitors_file(page):
    start(page)
    page.locator("#robots").click()
    page.get_by_role("link", name="Policy", exact=True).click()
    expect(page.locator("#waiting")).to_contain_text("open your file")
    expect(page.locator("#save")).to_be_hidden()
    assert_accessible(page)
    press(page, "start from an empty file")
    assert "/cart" not in edited(page)


def test_it_edits_the_file_typed_in_the_tester(page):
    start(page)
    write(page, MINE)
    page.get_by_role("link", name="Policy", exact=True).click()
    assert edited(page).startswith(MINE)


def test_the_preselected_answers_only_refuse_training(page):
    open_file(page, "User-agent: *\nDisallow: /*/\n")
    expect(page.locator("#outcome h3")).to_contain_text("Opens nothing")
    expect(page.locator("#opens")).to_be_hidden()
    assert not botstance.parse(edited(page)).allowed("/", "GPTBot")


@pytest.mark.parametrize(("status", "opening"), [(200, MINE), (404, "")])
def test_it_takes_a_site(page, status, opening):
    with Site({"/robots.txt": reply(MINE.encode(), status)}) as site:
        page.fill("#target", site.url)
        page.keyboard.press("Enter")
        expect(page.locator("#start")).to_contain_text(site.url)
    text = edited(page)
    assert text.startswith(opening) and ("/cart" in text) == bool(opening)


def test_a_site_that_shows_no_file_leaves_the_visitors_own(page):
    open_file(page, MINE)
    with Site({"/robots.txt": reply(b"No", 403)}) as site:
        page.fill("#target", site.url)
        press(page, "Fetch robots.txt")
        expect(page.locator("#fetch + [role=alert]")).to_contain_text("403")
    assert edited(page).startswith(MINE)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("User-agent: *\n{% if staging %}\nDisallow: /\n{% endif %}\n", "template"),
        ("<!doctype html><html><title>Home</title><p>Welcome</p></html>", "web page"),
        (MINE + LONG_LINE * 520, "500 KiB"),
    ],
    ids=["template", "page", "over the limit"],
)
def test_what_cannot_be_edited_is_not_offered(page, text, words):
    give(page, "Open a file", "robots.txt", text)
    expect(page.locator("#source + [role=alert], #fetch + [role=alert]")).to_contain_text(words)
    expect(page.locator("#save")).to_be_hidden()
    expect(page.locator("main")).not_to_contain_text(FOR_ENGINEERS)


def test_a_saved_policy_is_taken_whole_and_can_be_undone(page):
    give(page, "Open a saved policy", "botstance.toml", SAVED)
    expect(page.locator("#opened")).to_contain_text("botstance.toml")
    assert_accessible(page)
    page.reload()
    registry = load_registry()
    saved = downloaded(page, "Download the policy")
    assert parse_policy(saved, registry) == parse_policy(SAVED, registry)
    give(page, "Open a saved policy", "other.toml", 'user = "refuse"')
    expect(page.locator("#exceptions > *")).to_have_count(0)
    press(page, "Undo")
    assert downloaded(page, "Download the policy") == saved


def test_a_wrong_policy_file_changes_no_answer(page):
    page.check("[name=user][value=refuse]")
    problem = page.locator(".row:has(#open-policy) + [role=alert]")
    for number, text in enumerate([MINE, 'traning = "refuse"', '[tokens]\nGTPBot = "refuse"']):
        give(page, "Open a saved policy", f"{number}.toml", text)
        expect(problem).to_contain_text(f"{number}.toml was not opened")
        expect(problem).not_to_contain_text(FOR_ENGINEERS)
        expect(page.locator("[name=user][value=refuse]")).to_be_checked()


def test_everything_survives_reload_back_and_the_tester(page):
    open_file(page, BLOCKS)
    except_paths(page, "/press/\n")
    page.check("[name=search][value=allow]")
    press(page, "Add a vendor exception")
    page.select_option("[name=vendor]", "OpenAI")
    page.get_by_label("Let in PerplexityBot").check()
    text = edited(page)
    robots = botstance.parse(text)
    assert robots.allowed("/", "GPTBot") and robots.allowed("/", "PerplexityBot")
    assert robots.allowed("/press/a", "ClaudeBot") and not robots.allowed("/", "ClaudeBot")
    page.reload()
    assert edited(page) == text
    page.get_by_role("link", name="Crawlers").click()
    page.go_back()
    assert edited(page) == text
    press(page, "Open in the tester")
    expect(page.locator("#robots")).to_have_value(text)
    page.get_by_role("link", name="Policy", exact=True).click()
    assert edited(page) == text
    # The edit is still made from the original, so a tick can be taken back.
    page.get_by_label("Let in PerplexityBot").uncheck()
    assert edited(page).startswith(BLOCKS)


def test_the_tester_can_undo_the_edit_and_its_own_changes_are_kept(page):
    open_file(page, MINE)
    text = edited(page)
    press(page, "Open in the tester")
    expect(page.locator("#robots")).to_have_value(text)
    press(page, "Undo")
    expect(page.locator("#robots")).to_have_value(MINE)
    page.get_by_role("link", name="Policy", exact=True).click()
    press(page, "Open in the tester")
    write(page, f"{text}# later\n")
    page.get_by_role("link", name="Policy", exact=True).click()
    assert edited(page) == f"{text}# later\n"


def test_a_link_and_copy_give_the_same_edit(page, browser, server):
    open_file(page, MINE)
    except_paths(page, "/press/")
    text = edited(page)
    assert copied(page, "Copy") == text
    expect(page.locator("#copy")).to_have_text("Copy")
    with watched_page(browser, server.url) as other:
        other.goto(copied(page, "Copy link"))
        assert edited(other) == text


@pytest.mark.parametrize(
    "policy",
    ["text", [None], [{"use": 1}], [{"vendor": "<img>", "choice": "x"}, {"token": "__proto__"}]],
    ids=str,
)
def test_a_link_with_a_broken_policy_leaves_a_working_page(page, policy):
    state = {"policy": policy, "consent": 1, "draft": {"text": MINE, "origin": "a link"}}
    fragment = page.evaluate("async (x) => (await import('/static/link.js')).packed(x)", state)
    page.goto(f"/policy?from=link{fragment}")
    page.check("[name=user][value=refuse]")
    assert not botstance.parse(edited(page)).allowed("/", "ChatGPT-User")


def test_a_block_by_name_is_lifted_only_while_its_box_is_ticked(page):
    open_file(page, BLOCKS)
    page.check("[name=search][value=allow]")
    box = page.get_by_label("Let in PerplexityBot")
    expect(page.locator("#proof")).to_contain_text("still break the policy")
    assert not botstance.parse(edited(page)).allowed("/", "PerplexityBot")
    box.press("Space")
    expect(page.locator("#proof")).to_contain_text("Proven")
    expect(box).to_be_focused()
    assert botstance.parse(edited(page)).allowed("/", "PerplexityBot")
    assert_accessible(page)
    expect(page.locator("main")).not_to_contain_text(FOR_ENGINEERS)
    start(page)
    write(page, f"# another site\n{BLOCKS}")
    page.get_by_role("link", name="Policy", exact=True).click()
    expect(box).not_to_be_checked()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("User-agent: *\nDisallow: /\n", "Googlebot"),
        ("User-agent: *\nContent-Signal: search=no\nAllow: /\n", "Content-Signal will say yes"),
    ],
)
def test_what_would_open_comes_before_anything_else(page, text, words):
    open_file(page, text)
    page.check("[name=search][value=allow]")
    expect(page.locator("#opens")).to_contain_text(words)
    assert page.locator("#result").inner_text().startswith("This edit opens")
    page.set_viewport_size({"width": 375, "height": 667})
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator("#gist")).to_be_in_viewport()
    expect(page.locator("#gist")).not_to_contain_text("Opens nothing")
    press(page, "See the edit")
    expect(page.locator("#opens h3")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert_accessible(page)


def test_an_error_stands_in_the_card_that_caused_it(page):
    def expect_problem(card, words):
        expect(card.get_by_role("alert")).to_contain_text(words)
        expect(page.get_by_role("alert")).to_have_count(1)
        expect(page.locator("main")).not_to_contain_text(FOR_ENGINEERS)
        expect(page.locator("#save")).to_be_hidden()

    open_file(page, MINE)
    training = except_paths(page, "press")
    expect_problem(training, re.compile("^The path 'press' must start with /"))
    assert_accessible(page)
    page.reload()
    training.get_by_role("textbox").fill("/press/")
    cards = page.locator("#exceptions > *")
    for token in ("GTPBot", "CCBot"):
        press(page, "Add a crawler exception")
        page.keyboard.type(token)
    expect_problem(cards.first, 'did you mean "GPTBot"')
    cards.first.get_by_role("button", name="Remove").press("Enter")
    expect(page.locator("#add-token")).to_be_focused()
    for _ in range(2):
        press(page, "Add a vendor exception")
        cards.last.get_by_label("Vendor").select_option("Apple")
    expect_problem(cards.last, "two such exceptions")
    cards.last.get_by_role("button", name="Remove").click()
    page.get_by_text("URLs that must stay open").click()
    page.fill("[name=urls]", "news")
    expect_problem(page.locator("#urls"), "'news' is no URL or path")


def test_adding_a_vendor_exception_opens_nothing_until_a_vendor_is_chosen(page):
    open_file(page, "User-agent: Applebot-Extended\nDisallow: /\n")
    text = edited(page)
    press(page, "Add a vendor exception")
    assert edited(page) == text
    page.select_option("[name=vendor]", "Apple")
    expect(page.locator("#opens")).to_contain_text("Applebot-Extended")


def test_a_sites_file_that_was_cut_short_is_not_offered(page):
    body = "User-agent: *\nDisallow: /\n" + LONG_LINE * 1300
    with Site({"/robots.txt": reply(body.encode())}) as site:
        page.fill("#target", site.url)
        press(page, "Fetch robots.txt")
        expect(page.get_by_role("alert")).to_contain_text("500 KiB")
    expect(page.locator("#save")).to_be_hidden()


def test_a_reservation_that_stays_is_named(page):
    open_file(page, "User-agent: Googlebot\nContent-Signal: search=no\nAllow: /\n")
    page.check("[name=search][value=allow]")
    expect(page.locator("#outcome")).to_contain_text("still says no to: Search")
    expect(page.get_by_label("Let in Googlebot")).not_to_be_checked()


def test_a_platforms_note_names_no_command(page):
    admin = "Disallow: /wp-admin/\nAllow: /wp-admin/admin-ajax.php\n"
    open_file(page, f"User-agent: *\n{admin}\nSitemap: https://example.com/wp-sitemap.xml\n")
    expect(page.locator("#publish-title")).to_contain_text("WordPress")
    expect(page.locator("main")).not_to_contain_text(FOR_ENGINEERS)
