import pytest

from botstance.signals.rsl import NAMESPACE, read_rsl
from botstance.signals.tdmrep_and_ai_txt import read_ai_txt, read_tdmrep


@pytest.mark.parametrize(
    "body",
    [b"", b"<html>No tdmrep.json", b"Cannot GET /.well-known/tdmrep.json", b'{"no": "tdmrep"}'],
)
def test_an_error_page_is_no_tdmrep_file(body):
    assert read_tdmrep(body) is None


@pytest.mark.parametrize("body", [b'{"tdm-reservation": 1}', b"[1]", b"[{,]", b"[" * 100_000])
def test_a_broken_tdmrep_file_reserves_nothing(body):
    file = read_tdmrep(body)
    assert file.problems
    assert file.entries == []


def terms(*licences):
    inside = "".join(f"<license>{each}</license>" for each in licences)
    read = read_rsl(f'<rsl xmlns="{NAMESPACE}"><content url="/">{inside}</content></rsl>')
    return {term.use: term.condition or term.allowed for term in read.terms}


def test_rsl_prohibition_beats_permission():
    assert terms(
        '<permits type="usage">all</permits><prohibits type="usage">ai-train</prohibits>'
    ) == {"training": False, "search": True, "answers": True}


@pytest.mark.parametrize("word", ["ai-index", "other:archive", "ai-trian"])
def test_rsl_permits_only_what_it_lists(word):
    licence = f'<permits type="usage">{word}</permits><payment type="crawl"/>'
    assert terms(licence) == {"training": False, "search": False, "answers": False}


@pytest.mark.parametrize(
    ("inside", "training"),
    [
        ("", True),
        ("<standard>https://a.test/licence</standard>", "payment (see the licence)"),
        ("<custom>https://a.test/ask</custom>", "payment (see the licence)"),
        ('<amount currency="USD">1</amount>', "payment (see the licence)"),
    ],
)
def test_rsl_payment_without_a_type_is_free_only_if_empty(inside, training):
    licence = f'<permits type="usage">ai-all</permits><payment>{inside}</payment>'
    assert terms(licence)["training"] == training


def test_rsl_paid_licence_is_conditional():
    free = '<permits type="usage">search</permits><payment type="attribution"/>'
    paid = '<permits type="usage">ai-train</permits><payment type="crawl"/>'
    assert terms(free, paid) == {"training": "payment (crawl)", "search": True, "answers": False}


@pytest.mark.parametrize(
    ("document", "fault"),
    [
        (b'<!DOCTYPE r [<!ENTITY a "b">]><rsl>&a;</rsl>', "entities"),
        (b"<rsl", "well-formed"),
        (b'<?xml version="1.0" encoding="nope"?><rsl/>', "well-formed"),
        (b"<rsl/>", "root"),
    ],
)
def test_unreadable_rsl(document, fault):
    licence = read_rsl(document)
    assert licence.terms == []
    assert fault in licence.problems[0]


def test_ai_txt_gives_its_blanket_rule_and_the_exceptions():
    body = b"# Spawning AI\nUser-Agent: *\nDisallow: *.jpg\nAllow: *.html\nDisallow: *\n"
    assert [each[:2] for each in read_ai_txt(body)] == [("/", False), ("*.html", True)]
    assert read_ai_txt(b"<html>Not found</html>") == []
