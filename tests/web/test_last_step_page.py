"""From the edit to the live site on each platform, and the tester's first screen, in Chromium."""

import base64
import zlib

import form_steps
import pytest
from browsing import assert_accessible
from platform_files import CLOUDFLARE, SHOPIFY, SQUARESPACE, WORDPRESS
from playwright.sync_api import expect
from servers import Site, closed_port, reply
from tester_page import (
    BLOCKS_GPTBOT,
    cell,
    copied,
    downloaded,
    expect_text,
    fetch,
    open_file,
    press,
    start,
    write,
)

MINE = "User-agent: *\nDisallow: /cart\n"
HEADER = "Mozilla/5.0 (compatible; GPTBot/1.2; +https://openai.com/gptbot)"


def policy_page(page, text):
    page.goto("/policy")
    form_steps.give(page, "Open a file", "robots.txt", text)
    expect(page.locator("#result")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#publish")).to_be_visible()


def check_live(page, body, status=200):
    with Site({"/robots.txt": reply(body.encode(), status)}) as site:
        page.fill("#live", site.url)
        press(page, "Check the live site")
        expect(page.locator("#confirmed strong")).to_be_visible()
    return page.locator("#confirmed")


def held_by(link):
    return zlib.decompress(base64.urlsafe_b64decode(link.split("#s=")[1] + "==")).decode()


def test_a_file_is_uploaded_and_then_confirmed(page):
    policy_page(page, MINE)
    edited = form_steps.downloaded(page, "Download robots.txt")
    expect(check_live(page, MINE)).to_contain_text("still serves the old file")
    expect(check_live(page, CLOUDFLARE + edited)).to_contain_text("Cloudflare")
    expect(check_live(page, "", 503)).to_contain_text("Unknown")
    expect(check_live(page, edited)).to_contain_text("Done")
    assert_accessible(page)


@pytest.mark.parametrize(
    ("text", "platform", "name", "code"),
    [
        (WORDPRESS, None, "botstance-robots.php", "robots_txt"),
        (SHOPIFY, None, "robots.txt.liquid", "robots.default_groups"),
        (MINE, "Next.js", "robots.ts", "MetadataRoute"),
    ],
)
def test_a_framework_gets_its_code(page, text, platform, name, code):
    policy_page(page, text)
    if platform:
        page.get_by_label("Your site runs on").select_option(label=platform)
    assert code in form_steps.downloaded(page, f"Download {name}")
    expect(page.locator("#instructions")).to_contain_text(name)
    assert not form_steps.FOR_ENGINEERS.search(page.locator("#instructions ol").inner_text())
    # Every platform's step has the same markup.
    if platform:
        assert_accessible(page)


def test_squarespace_gets_its_switch_and_what_that_does(page):
    policy_page(page, SQUARESPACE)
    expect(page.locator("#instructions")).to_contain_text("Turn on")
    for words in ("policy is not met", "stays open to Applebot-Extended", "ends Perplexity search"):
        expect(page.locator("#outcome")).to_contain_text(words)
    expect(page.locator("#save")).to_be_hidden()
    expect(page.locator("#result")).not_to_contain_text("Proven")
    assert_accessible(page)
    turned = SQUARESPACE.replace("User-agent: AdsBot", "Disallow: /\nUser-agent: AdsBot")
    expect(check_live(page, turned)).to_contain_text("still falls short")


def test_cloudflares_lines_stay_out_of_the_download_and_its_switch_is_named(page):
    policy_page(page, CLOUDFLARE + MINE)
    assert form_steps.downloaded(page, "Download robots.txt").startswith(MINE)
    expect(page.locator("#instructions")).to_contain_text("managed robots.txt blocks GPTBot")
    page.get_by_label("Your site runs on").select_option("cloudflare")
    expect(page.locator("#instructions")).to_contain_text("Leave the switch as it is")


def test_a_blocked_search_engine_is_the_first_thing_said_and_mended(page):
    write(start(page), "User-agent: Googlebot\nUser-agent: bingbot\nDisallow: /\n")
    expect(page.locator("#headline")).to_contain_text("closed to Google Search, Siri and Bing")
    page.get_by_role("link", name="Policy", exact=True).click()
    expect(page.locator("#no-search")).to_contain_text("it blocks Applebot, Googlebot and bingbot")
    start(page).get_by_role("button", name="Get back into").click()
    expect(page.get_by_label("Let in Googlebot")).not_to_be_checked()


def test_work_outlives_its_tab_until_it_is_cleared(page):
    policy_page(page, MINE)
    page.get_by_role("button", name="Add a crawler exception").click()
    page.locator("[name=token]").fill("AhrefsBot")
    page.goto("/bots")
    later = page.context.new_page()
    later.goto("/policy")
    expect(later.locator("[name=token]")).to_have_value("AhrefsBot")
    expect(later.locator("#start")).to_contain_text("Starting from robots.txt")
    assert_accessible(later)
    press(later, "Clear it")
    expect(later.locator("#start")).to_contain_text("No file is chosen yet")
    last = page.context.new_page()
    last.goto("/policy")
    expect(last.locator("#start")).to_contain_text("No file is chosen yet")


def test_only_a_first_paste_replaces_the_text(page):
    start(page).context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("(text) => navigator.clipboard.writeText(text)", MINE)
    page.locator("#robots").click()
    for times in (1, 2):
        page.keyboard.press("Control+v")
        expect_text(page, MINE * times)


def test_a_link_holds_neither_an_earlier_draft_nor_a_password(page):
    write(start(page), "# an earlier client")
    gone = f"127.0.0.1:{closed_port()}"
    fetch(page, f"http://bob:pw@{gone}")
    expect(page.locator("#summary")).to_contain_text("Unknown")
    page.fill("#url", "http://bob:pw@host/a")
    held = held_by(copied(page, "Copy link"))
    assert "earlier client" not in held
    assert "pw@" not in held
    page.get_by_role("link", name="Policy", exact=True).click()
    expect(page.locator("#start")).to_contain_text(f"The file of http://{gone}")
    with Site() as site:
        page.get_by_label("Your site", exact=True).fill(site.url.replace("//", "//bob:pw@"))
        press(page, "Fetch robots.txt")
        expect(page.locator("#start")).to_contain_text("Starting from")
    assert "pw@" not in held_by(copied(page, "Copy link")) + page.evaluate(
        "JSON.stringify(localStorage)"
    )


def test_whatever_is_pasted_as_a_crawler_is_understood_or_questioned(page):
    write(start(page), BLOCKS_GPTBOT)
    line = f'192.0.2.1 - - [01/Jan/2027:10:00:00 +0000] "GET /ccbot HTTP/1.1" 200 1 "-" "{HEADER}"'
    for pasted in (line, HEADER.replace(" ", "%20")):
        page.fill("#agent", "NoSuchBot")
        expect(page.locator("#trace")).to_contain_text("No crawler that we know")
        page.fill("#agent", pasted)
        expect(page.locator("#trace h3")).to_contain_text("Blocked: GPTBot")
    page.fill("#agent", "ChatGPT")
    expect(page.locator("#trace")).to_contain_text("Did you mean")
    assert_accessible(page)
    press(page, "GPTBot")
    expect(page.locator("#trace h3")).to_contain_text("Blocked: GPTBot")
    page.goto("/bots")
    page.fill("#words", line)
    expect(page.locator("tbody th")).to_have_text(["GPTBot"])


@pytest.mark.parametrize("body", [b"<html><title>403 Forbidden</title></html>", b'{"a": "b"}'])
def test_an_error_served_with_200_has_one_answer(page, body):
    with Site({"/robots.txt": reply(body, 200)}) as site:
        fetch(start(page), site.url)
        expect(page.locator("#summary")).to_contain_text("no rules")
    page.fill("#url", "/a")
    for _ in range(2):
        expect(page.locator("#trace h3")).to_contain_text("Open")
        expect(cell(page)).to_have_text("open")
        page.reload()


def test_a_utf_16_file_is_saved_as_utf_8(page):
    open_file(start(page), BLOCKS_GPTBOT.encode("utf-16"))
    expect(page.locator("#summary")).to_contain_text("UTF-16")
    expect(cell(page)).to_have_text("open")
    assert downloaded(page) == downloaded(page, "Save it as UTF-8") == BLOCKS_GPTBOT.encode()
    expect(cell(page)).to_have_text("blocked")


def test_the_example_goes_along_to_the_policy_page_when_asked(page):
    start(page).get_by_role("link", name="Build a policy").click()
    expect(page.locator("#start")).to_contain_text("Starting from an example")


@pytest.mark.parametrize(
    ("address", "name"), [("/bots/GPTBot", "GPTBot"), ("/bots?q=Zx9Bot", "Zx9Bot")]
)
def test_a_snippet_can_be_copied_for_any_crawler(page, address, name):
    page.goto(address)
    assert copied(page, "Copy").endswith(f"User-agent: {name}\nDisallow: /\n")
    assert_accessible(page)
