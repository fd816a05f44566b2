"""The tester page in Chromium: its answer, its editor and its history."""

import re

import pytest
from browsing import assert_accessible
from playwright.sync_api import expect
from servers import Site, closed_port, redirect, reply
from tester_page import (
    BLOCKS_GPTBOT,
    MISSPELT,
    cell,
    copied,
    downloaded,
    expect_text,
    fetch,
    link_to,
    open_file,
    press,
    settle,
    start,
    write,
)

import botstance
from botstance.lint.rules import LINT_RULES
from botstance.render.words import stance_label

HOSTILE = "<img/src=x/onerror=alert(1)>"
CHALLENGE = "<html><head><title>Just a moment...</title></head></html>"
FOR_PROGRAMMERS = re.compile(r" --[a-z]|`|RFC 9309|botstance [a-z]+ -|\$\.")
# Each cell's name, its words, and the line that it shows once it is chosen.
CLICK_EACH = """(cells) => cells.map((cell) => {
    cell.click();
    const texts = [cell, ...document.querySelectorAll("#why h3 .line")].map((x) => x.textContent);
    return [`${cell.dataset.vendor}:${cell.dataset.use}`, texts];
})"""


@pytest.fixture
def tester(page):
    return start(page)


def held_checks(page):
    """A function that gives the next request to check, which waits to be continued."""
    held = []
    page.route("**/api/check", lambda route: held.append(route))

    def next_request():
        while not held:
            page.wait_for_timeout(10)
        return held.pop()

    return next_request


def words_in_cells(page):
    return set(page.locator("#stances button").all_text_contents())


def show_fix(page, about):
    card = page.locator("article", has_text=about)
    card.get_by_role("button", name="Show the fix").click()
    expect(card.locator(".diff")).to_be_visible()
    return card


def test_the_first_screen_has_one_sentence_one_step_and_the_editor(tester):
    for width, height in [(1366, 768), (375, 667)]:
        tester.set_viewport_size({"width": width, "height": height})
        for part in ("#headline", "#summary .primary", "[for=robots]"):
            expect(tester.locator(part)).to_be_in_viewport(ratio=1)
        expect(tester.locator("#robots")).to_be_in_viewport(ratio=0.5)
        expect(tester.locator("#headline")).to_contain_text("open to Google Search, ChatGPT, Siri")
        expect(tester.locator("#sentences")).to_contain_text("Apple: in Siri, out of training")
        expect(cell(tester)).to_have_text("mostly blocked")
        expect(tester.locator("#legend")).to_contain_text("mostly except some paths")


def test_the_table_and_the_copy_follow_typing(tester):
    tester.fill("#robots", "User-agent: GPTBot\nDisallow: ")
    expect(cell(tester)).to_have_text("open")
    tester.keyboard.type("/")
    expect(cell(tester)).to_have_text("blocked")
    assert copied(tester, "Copy") == BLOCKS_GPTBOT.rstrip()


def test_a_stale_answer_is_never_shown(tester):
    next_request = held_checks(tester)
    tester.fill("#robots", "")
    stale = next_request()
    tester.fill("#robots", BLOCKS_GPTBOT)
    stale.continue_()
    fresh = next_request()
    assert cell(tester).inner_text() != "open"
    for part in (cell(tester), tester.locator("#summary"), tester.locator("#findings")):
        expect(part).to_have_css("opacity", "0")
    fresh.continue_()
    expect(cell(tester)).to_have_text("blocked")
    expect(cell(tester)).to_have_css("opacity", "1")


def test_no_answer_stands_while_a_site_hangs_and_typing_wins(tester):
    press(tester, "Test")
    expect(tester.locator("#trace h3")).to_be_visible()
    next_request = held_checks(tester)
    with Site() as site:
        fetch(tester, site.url)
        slow = next_request()
        expect(tester.locator("#summary")).to_have_text(f"Reading {site.url}…")
        assert words_in_cells(tester) == {"…"}
        assert tester.locator("article, #trace h3").count() == 0
        tester.fill("#robots", "# mine")
        next_request().continue_()
        expect(cell(tester)).to_have_text("open")
        with tester.expect_request_finished(lambda request: "target" in request.post_data):
            slow.continue_()
    expect(tester.locator("#origin")).to_have_text("your text")
    expect_text(tester, "# mine")


def test_a_cell_lights_its_lines_by_keyboard(tester):
    tester.get_by_label("All vendors").focus()
    for key in ("Tab", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft", "Enter"):
        tester.keyboard.press(key)
    expect(cell(tester, "Apple, Search")).to_have_attribute("aria-pressed", "true")
    expect(tester.locator(".gutter .lit span")).to_have_text(["16", "17"])
    expect(tester.locator("#why")).to_contain_text("it follows Googlebot at line 16")
    cell(tester).click()
    expect(tester.locator(".gutter .lit span")).to_have_text(["12", "13", "14"])


def test_every_cell_has_the_terminals_words_and_the_reports_line(tester):
    for text in [
        "User-agent: Googlebot\nAllow: /\n\nUser-agent: Google-Extended\nDisallow: /x\n",
        "User-agent: *\nDisallow: /\nAllow: /a\n\nUser-agent: Google-Extended\nDisallow: /\n",
        "User-agent: Applebot\nUser-agent: anthropic-ai\nUser-agent: ChatGPT-User\nDisallow: /\n",
    ]:
        open_file(tester, text)
        shown = dict(tester.locator("#stances button").evaluate_all(CLICK_EACH))
        for stance in botstance.check(text.encode()).stances:
            lines = [f"line {line}" for line in stance.lines[:1]]
            assert shown[f"{stance.vendor}:{stance.use}"] == [stance_label(stance), *lines]


def test_a_url_is_traced_and_follows_the_file(tester):
    press(tester, "Test")
    expect(tester.locator("#trace h3")).to_have_text("Open: GPTBot at /press/kit.pdf")
    expect(tester.locator("#trace")).to_contain_text("line 13 Disallow: /")
    tester.fill("#robots", BLOCKS_GPTBOT)
    expect(tester.locator("#trace h3")).to_contain_text("Blocked")


def test_a_url_is_unknown_under_a_text_that_is_no_robots_txt(tester):
    for text, reason in [
        (CHALLENGE, "a bot challenge"),
        ("User-agent: *\n{% if a %}\nDisallow: /\n{% endif %}\n", "template"),
    ]:
        write(tester, text)
        press(tester, "Test")
        for part in ("#trace", "#summary"):
            expect(tester.locator(part)).to_contain_text(re.compile(f"^Unknown: .*{reason}"))
        assert words_in_cells(tester) == {"unknown"}
        assert not FOR_PROGRAMMERS.search(tester.inner_text("main"))


def test_a_finding_sits_by_its_line_under_a_title_in_words(tester):
    title = LINT_RULES.rules["named-group-drops-rules"].title
    expect(tester.locator(".backdrop > div").nth(15)).to_contain_text(title)
    tester.locator(".gutter > div").nth(15).click()
    expect(tester.locator("article:focus")).to_contain_text(title)
    shown = tester.inner_text("main")
    assert not FOR_PROGRAMMERS.search(shown)
    assert not [rule for rule in LINT_RULES.rules if "-" in rule and rule in shown]


def test_a_card_shows_the_diff_and_then_fixes_its_own_finding(tester):
    write(tester, MISSPELT)
    card = show_fix(tester, "line 4")
    expect(card.locator("ins")).to_have_text(["+User-agent: GPTBot"])
    expect(card).to_contain_text("Adds 1 line and removes 1 line. Check first")
    expect_text(tester, MISSPELT)
    for key in ("Tab", "Tab", "Enter"):
        tester.keyboard.press(key)
    expect_text(tester, MISSPELT.replace("GPTBo", "GPTBot"))
    expect(tester.locator("#robots")).to_be_focused()


def test_typing_withdraws_an_open_diff(tester):
    write(tester, MISSPELT)
    show_fix(tester, "line 4")
    write(tester, f"{MISSPELT}# more\n")
    expect(tester.get_by_role("button", name="Apply the fix")).to_have_count(0)


def test_one_history_holds_typing_fixes_fetches_and_files_through_a_reload(tester):
    fixed = MISSPELT.replace("GPTBo", "GPTBot")
    texts = [tester.input_value("#robots"), MISSPELT, fixed, f"{fixed}#ab", BLOCKS_GPTBOT, "# file"]
    write(tester, MISSPELT)
    show_fix(tester, "line 4")
    press(tester, "Apply the fix")
    tester.keyboard.press("Control+z")
    assert downloaded(tester) == MISSPELT.encode()
    press(tester, "Redo")
    tester.locator("#robots").press("Control+End")
    # Keystrokes are one step by their pace, which a busy machine must not set.
    tester.evaluate("performance.now = () => 0")
    tester.keyboard.type("#ab")
    with Site() as site:
        fetch(tester, site.url)
        expect_text(tester, BLOCKS_GPTBOT)
    open_file(tester, "# file")
    tester.reload()
    expect_text(tester, "# file")
    for text in reversed(texts[:-1]):
        tester.locator("#robots").press("Control+z")
        expect_text(tester, text)
    expect(tester.locator("#undo")).to_be_disabled()
    for text in texts[1:]:
        tester.keyboard.press("Control+Shift+z")
        expect_text(tester, text)


def test_edits_outlive_two_fetches(tester):
    write(tester, "# mine")
    with Site() as one, Site({}) as two:
        for site in (one, two):
            fetch(tester, site.url)
            expect(tester.locator("#origin")).to_have_text(f"{site.url}/robots.txt")
    press(tester, "Undo")
    press(tester, "Undo")
    expect_text(tester, "# mine")


def test_a_mistyped_address_is_an_error_beside_the_field_and_costs_no_text(tester):
    write(tester, BLOCKS_GPTBOT)
    for target in ("not a host", "robots.txt"):
        fetch(tester, target)
        expect(tester.locator("#fetch + [role=alert]")).to_contain_text(target)
        assert not FOR_PROGRAMMERS.search(tester.inner_text("main"))
    expect(tester.locator("#subject")).to_have_text("for your text")
    fetch(tester, f"127.0.0.1:{closed_port()}")
    expect(tester.locator("#summary")).to_contain_text("Check the address")
    tester.reload()
    expect_text(tester, BLOCKS_GPTBOT)
    press(tester, "Show the answer for that")
    expect(cell(tester)).to_have_text("blocked")


def test_a_missing_file_is_said_and_its_error_page_is_not_loaded(tester):
    with Site({"/robots.txt": reply(BLOCKS_GPTBOT.encode(), 404)}) as site:
        fetch(tester, site.url)
        expect(tester.locator("#summary")).to_contain_text("This site has no robots.txt")
    expect(cell(tester)).to_have_text("open")
    expect_text(tester, "")


def test_the_address_that_served_the_file_is_named(tester):
    with Site() as last, Site({"/robots.txt": redirect(f"{last.url}/robots.txt")}) as first:
        fetch(tester, first.url)
        expect(tester.locator("#subject")).to_have_text(f"for {last.url}/robots.txt")
        expect(tester.locator("#summary")).to_contain_text(f"{first.url}/robots.txt redirects to")
    expect(cell(tester)).to_have_text("blocked")


def test_an_unseen_file_is_unknown_everywhere_with_a_next_step(tester):
    for status in (503, 403):
        with Site({"/robots.txt": reply(b"no", status)}) as site:
            fetch(tester, site.url)
            words = re.compile(rf"HTTP {status}.*paste what you")
            expect(tester.locator("#summary")).to_contain_text(words)
    assert words_in_cells(tester) == {"unknown"}
    cell(tester).click()
    press(tester, "Test")
    expect(tester.locator("#trace")).to_contain_text("Unknown")
    assert not FOR_PROGRAMMERS.search(tester.inner_text("main"))
    tester.reload()
    expect(cell(tester)).to_have_text("unknown")


def test_the_colours_are_those_of_the_servers_parse(tester):
    open_file(tester, "\ufeffuseragent: a\r\nDisalow: /😀é # why\r\nAllow /a\r\nno rule at all\r\n")
    for kind, text in [
        ("user-agent", "\ufeffuseragent: "),
        ("disallow", "Disalow: "),
        ("allow", "Allow "),
        ("comment:not(:empty)", " # why"),
    ]:
        expect(tester.locator(f".backdrop .{kind}")).to_have_js_property("textContent", text)


def test_an_edit_keeps_the_files_line_ends(tester):
    open_file(tester, "User-agent: GPTBot\r\nDisallow: ")
    tester.locator("#robots").press("Control+End")
    tester.keyboard.type("/\n")
    assert downloaded(tester) == b"User-agent: GPTBot\r\nDisallow: /\r\n"


def test_bytes_that_are_not_utf_8_become_escapes(tester):
    for mark, kept in [("", ""), ("\ufeff", "\ufeff"), ("\udcef\udcbb", "")]:
        rules = "User-agent: *\nDisallow: /thé\nDisallow: /caf"
        open_file(tester, f"{mark}{rules}\udce9\n".encode("utf-8", "surrogateescape"))
        assert downloaded(tester) == f"{kept}{rules}%E9\n".encode()


def test_a_500_kib_file_draws_only_the_lines_in_view(tester):
    rules = "".join(f"Disallow: /section/{number:05}/\n" for number in range(19_000))
    open_file(tester, f"User-agent: *\n{rules}{BLOCKS_GPTBOT}")
    expect(cell(tester)).to_have_text("blocked")
    cell(tester).click()
    expect(tester.locator(".gutter .lit span")).to_have_text(["19002", "19003"])
    assert tester.locator(".gutter > div").count() < 30


def test_hostile_text_stays_text(tester):
    tester.fill("#robots", f"User-agent: *\nDisallow: /{HOSTILE}\n{HOSTILE}\n")
    cell(tester, "Google, Search").click()
    tester.fill("#url", f"/{HOSTILE}")
    tester.fill("#agent", "Googlebot")
    for part in ("#why", "#trace"):
        expect(tester.locator(part)).to_contain_text("/%3Cimg/src=x/onerror=alert(1)%3E")
    expect(tester.locator("#findings")).to_contain_text(HOSTILE)
    assert tester.locator("img").count() == 0


def test_every_state_is_accessible(tester):
    tester.goto(link_to({"draft": {"text": MISSPELT, "origin": "a"}, "cell": "OpenAI:training"}))
    expect_text(tester, MISSPELT)
    fetch(tester, "not a host")
    expect(tester.get_by_role("alert")).to_be_visible()
    settle(tester)
    press(tester, "Test")
    show_fix(tester, "line 4")
    assert_accessible(tester)
    press(tester, "Undo")
    settle(tester)
    tester.set_viewport_size({"width": 375, "height": 667})
    cell(tester, "Google, Search").click()
    assert_accessible(tester)
    with Site({"/robots.txt": reply(b"no", 403)}) as site:
        fetch(tester, site.url)
        expect(cell(tester)).to_have_text("unknown")
    assert_accessible(tester)
