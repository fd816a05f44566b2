"""The example sentences were written and labelled by a model."""

from pathlib import Path

import pytest

from botstance.signals.legal import MOST_CLAUSES, Clause, clauses, legal_links
from botstance.signals.page_facts import PageFacts, PageLink

BAN = "Using this site to train AI models is prohibited."


def examples(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines]


@pytest.mark.parametrize(("language", "label", "sentence"), examples("clause_examples.tsv"))
def test_a_sentence_among_others(language, label, sentence):
    found = clauses(f"Terms\nCopying is prohibited. {sentence} Thank you for reading.")
    assert found == ([Clause(sentence, language)] if label == "yes" else [])


def test_an_item_is_quoted_with_the_words_that_open_its_list():
    items = "\nResell the service.\nUse the content to train AI models."
    assert [each.quote for each in clauses("Hello. You agree not to:" + items)] == [
        "You agree not to: [...] Use the content to train AI models."
    ]
    assert clauses("You may:" + items) == []


def test_a_sentence_that_extends_a_ban():
    (found,) = clauses("Scraping is prohibited. This includes the training of AI systems.")
    assert found.quote.startswith("Scraping is prohibited.")


def test_a_long_sentence_keeps_its_ban_and_its_topic():
    (found,) = clauses("You may not " + "copy or sell the site, " * 60 + "or train AI on it.")
    assert found.quote.startswith("You may not copy")
    assert found.quote.endswith("or train AI on it.")
    assert len(found.quote) < 700


@pytest.mark.parametrize(
    "text", [BAN.upper(), BAN.replace(" to", "\r\nto"), BAN.replace(" ", "\xa0")]
)
def test_case_and_spacing_do_not_matter(text):
    assert [each.quote.lower() for each in clauses(text)] == [BAN.lower()]


def test_repeats_are_quoted_once_and_the_count_is_bounded():
    assert len(clauses(f"{BAN}\n" * 50)) == 1
    assert len(clauses("".join(f"{n}: {BAN}\n" for n in range(50)))) == MOST_CLAUSES


def links(*pairs):
    found = [PageLink(url if ":" in url else f"https://a.test{url}", text) for url, text in pairs]
    urls = legal_links(PageFacts(url="https://a.test/", links=found))
    return [url.removeprefix("https://a.test") for url in urls]


@pytest.mark.parametrize(
    "text",
    [
        "Terms",
        "Terms & Conditions",
        "Legal notice",
        "Copyright",
        "Impressum",
        "AGB",
        "Nutzungsbedingungen",
        "CGU",
        "Mentions légales",
        "Conditions d'utilisation",
        "Aviso legal",
        "Términos y condiciones",
    ],
)
def test_a_link_is_known_by_its_text(text):
    assert links(("/p/7", text)) == ["/p/7"]


def test_links_are_ranked_and_look_alikes_left_out():
    assert links(
        ("https://group.test/terms", "Terms"),
        ("/impressum.html", ""),
        ("/terms-of-use#top", "Read"),
        ("/terms-of-use", "Read"),
        ("/news/coming-to-terms-with-loss", "Coming to terms with loss"),
        ("https://policies.google.com/terms", "Terms of Service"),
        ("mailto:legal@a.test", "Legal"),
        ("/agb.pdf", "AGB"),
    ) == ["/terms-of-use", "/impressum.html", "https://group.test/terms"]


def test_precision_and_recall_on_sentences_that_the_wording_was_not_tuned_to():
    rows = examples("clause_examples_held_out.tsv")
    labels = [label for _, label, sentence in rows if clauses(sentence)]
    assert labels.count("yes") / len(labels) >= 0.8
    assert labels.count("yes") / [label for _, label, _ in rows].count("yes") >= 0.8
