"""One document in each format."""

import re
from base64 import b64encode
from datetime import date
from hashlib import sha256

import click
import pytest

from botstance.render import html
from botstance.render.cells import Figure, Hyperlink, Linked, Move, percent
from botstance.render.document import (
    Bar,
    BarChart,
    Document,
    Items,
    Prose,
    Section,
    Table,
    TrendChart,
)
from botstance.render.formats import csv_lines, render

NASTY = '"><img src=x>'
TABLE = Table("hits", "Hits", ["Bot", "Hits"], [["a|b", Figure(1200, 2400, "hits/a")], ["c", 3]])
DAYS = [date(2026, 1, 1), date(2026, 1, 2), date(2026, 1, 5)]


def lines(output_format, *blocks):
    document = Document("Title", "Sub", [Section("main", "Main", blocks)])
    return [click.unstyle(line) for line in render(document, output_format)]


def test_a_table_in_each_format():
    assert lines("text", TABLE)[-3:] == [
        "Bot           Hits",
        "a|b  1,200 (50.0%)",
        "c                3",
    ]
    assert lines("markdown", TABLE)[-3:] == [
        "| --- | --: |",
        r"| a\|b | 1,200 (50.0%) |",
        "| c | 3 |",
    ]
    assert lines("csv", TABLE)[1:] == [
        "main,hits,a|b,Hits,1200,2400,hits/a",
        "main,hits,c,Hits,3,,",
    ]


def test_a_page_is_inert_and_its_policy_admits_only_its_own_style():
    page = "\n".join(
        lines(
            "html",
            Prose(NASTY),
            Items([NASTY]),
            Table(NASTY, NASTY, [NASTY, NASTY], [[NASTY, Figure(1, 2, NASTY)]], NASTY),
            BarChart(NASTY, NASTY, [NASTY, "b"], [Bar(NASTY, [1, 0], 2), Bar("none", [0, 0], 0)]),
            TrendChart(NASTY, NASTY, DAYS, {NASTY: [0, 1, 2]}),
        )
    )
    assert not re.search(r"<img|<script|https?:|style=", page)
    style = re.search(r"<style>(.*)</style>", page, re.S)[1]
    digest = b64encode(sha256(style.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}'" in page


def test_a_trend_is_spaced_by_date_from_zero():
    plot = html.plot(TrendChart("", "", DAYS, {"hits": [0, 20, 37]}))
    assert [label for _, label in plot.ticks] == ["0", "10", "20", "30", "40"]
    assert plot.lines == {"hits": [(0, 100), (25, 50), (100, 7.5)]}


@pytest.mark.parametrize(
    ("count", "of", "text"),
    [
        (0, 0, "n/a"),
        (0, 9, "0.0%"),
        (1, 10**6, "<0.1%"),
        (99999, 10**5, ">99.9%"),
        (9, 9, "100.0%"),
    ],
)
def test_rounding_hides_nothing(count, of, text):
    assert percent(count, of) == text


def test_a_move_has_its_sign_and_aligns_as_a_number():
    moves = Table("moves", "", ["Change"], [[Move(3)], [Move(-98)], [Move(0)]])
    lines = render(Document("", "", [Section("", "", [moves])]), "text")
    assert list(map(click.unstyle, lines[-3:])) == ["    +3", "   -98", "     0"]


def test_no_cell_becomes_a_formula():
    row = ["=1", " +1", "-1", "@a", "\t=1", "a\r=1", -1]
    assert list(csv_lines([row])) == [r"'=1,' +1,'-1,'@a,\t=1,a\r=1,-1"]


def test_a_link_is_clickable_in_prose_and_in_a_cell():
    text = Linked("See ", Hyperlink("a_b", 'https://a.example/x y">(`?q=1&r=%20'), ".")
    blocks = Prose(text), Table("t", "", ["A", "B"], [["a", text]])
    target = "https://a.example/x%20y%22%3E%28%60?q=1&r=%20"
    assert "".join(lines("markdown", *blocks)).count(f"See [a\\_b](<{target}>).") == 2
    anchor = f'<a href="{target.replace("&", "&amp;")}" rel="noreferrer nofollow">a_b</a>'
    assert "".join(lines("html", *blocks)).count(anchor) == 2
    assert "".join(lines("text", *blocks)).count("See a_b.") == 2


@pytest.mark.parametrize(
    "url",
    [
        "javascript:alert(1)",
        " javascript://a.example/%0Aalert(1)",
        "data:text/html,x",
        "file:///etc/hosts",
        "//a.example/",
        "https:a.example",
        "https:///",
        "http\u017f://a.example/",
        "https://a.example@b.example/",
        "https://a.example\\.b.example/",
        "https://a.example/\n\x1b[2J",
        "https://a.example/\ud800",
    ],
    ids=ascii,
)
def test_only_a_plain_web_address_is_a_link(url):
    block = Prose(Linked(Hyperlink(NASTY, url)))
    page = "".join(lines("html", block))
    assert "<a " not in page and NASTY not in page
    assert "](" not in "".join(lines("markdown", block))
