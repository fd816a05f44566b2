"""The log report as people read it: its tiles, and its page on a phone and on paper."""

import csv
import json

import pytest
from browsing import chromium

from botstance.render.cells import Verbatim
from botstance.render.document import Document, Items, Prose, Section, Table
from botstance.render.formats import render

REAL, FAKE = "192.0.2.4", "203.0.113.9"
ROBOTS = "User-agent: GPTBot\nDisallow: /private\n"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
A4_WITHIN_MARGINS = 680


def line(path="/", status=200, address=REAL, agent="GPTBot/1.4", referer="-"):
    request = f'"GET {path} HTTP/1.1" {status} 1234567 "{referer}" "{agent}"'
    return f"{address} - - [01/Dec/2026:09:00:00 +0000] {request}\n"


BUSY = (
    line("/private/" + "long" * 40)
    + line("/private", 403)
    + line(address=FAKE)
    + line(agent="AVeryLongNameThatNoColumnWasMadeToHoldBot/1.0")
    + line(agent=BROWSER, referer="https://chatgpt.com/")
)


@pytest.fixture
def report(cli, write):
    def run(log, output_format, checks=True):
        ranges = write('{"prefixes": [{"ipv4Prefix": "192.0.2.0/24"}]}', "ranges.json")
        given = ["--robots", write(ROBOTS), "--ranges", f"GPTBot={ranges}"] if checks else []
        options = ["--offline", "--format", output_format, *given]
        return cli("logs", write(log, "access.log"), *options).out

    return run


def tiles(text):
    return [row[4] for row in csv.reader(text.splitlines()) if row[1:4:2] == ["answers", "Answer"]]


def test_tiles_count_what_was_checked(report):
    assert tiles(report(BUSY, "csv")) == ["4", "1", "2", "1"]
    assert "1 served and 1 denied" in report(BUSY, "markdown")


def test_tiles_are_unknown_where_nothing_was_checked(report):
    log = json.dumps({"ua": "GPTBot/1.4", "path": "/", "remote_addr": FAKE})
    assert tiles(report(log, "csv", checks=False)) == ["1", *["unknown"] * 3]
    assert tiles(report("", "csv")) == ["unknown"] * 4


def test_a_zero_is_green_only_if_every_request_was_checked(report):
    green = '<div class="good"><dt>Forged'
    assert green in report(line(), "html")
    assert green not in report(line() + line(agent="ClaudeBot/1.0"), "html")


@pytest.mark.parametrize(("output_format", "code"), [("html", "<code>{}"), ("markdown", " `{}`")])
def test_backticks_mark_code_only_in_the_reports_own_prose(output_format, code):
    blocks = [
        Prose("Run `ours`."),
        Items([Verbatim("a `theirs`")]),
        Table("", "", ["Path"], [["a `theirs`"]]),
    ]
    text = "\n".join(render(Document("", "", [Section("", "", blocks)]), output_format))
    assert code.format("ours") in text
    assert code.format("theirs") not in text


def test_the_page_fits_a_phone_and_paper(report):
    overflowing = """() => [document.documentElement, ...document.querySelectorAll(
        '.scroll, .tiles > *, tbody tr > *')]
        .filter(each => each.scrollWidth > each.clientWidth + 1)
        .map(each => each.innerText)"""
    with chromium() as browser:
        page = browser.new_page()
        page.set_content(report(BUSY, "html"))
        for summary in page.locator("summary").all():
            summary.click()
        for media, width in (("screen", 360), ("screen", 840), ("print", A4_WITHIN_MARGINS)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(overflowing) == []
        colour = "each => getComputedStyle(each).color"
        assert page.locator(".tiles .alarm dt").inner_text() == "Forged"
        assert page.locator(".tiles .alarm .answer").evaluate(colour) == "rgb(192, 28, 40)"
