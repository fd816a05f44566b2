from datetime import date

import botstance
from botstance.render.check.summary import summary, use_summary

ONLY_GOOGLEBOT = b"User-agent: *\nDisallow: /\n\nUser-agent: Googlebot\nAllow: /\n"


def stances(body, vendors):
    report = botstance.check(body, as_of=date(2027, 3, 1))
    return [each for each in report.stances if each.vendor in vendors]


def test_a_vendor_blocked_in_part_is_not_counted_among_the_blocked():
    found = stances(ONLY_GOOGLEBOT, {"Apple", "Google", "OpenAI", "Anthropic"})
    assert use_summary(found, "answers") == (
        "blocked for Google (Gemini grounding only); open to Apple; blocked for the other 2."
    )


def test_a_single_vendor_is_named():
    found = stances(ONLY_GOOGLEBOT, {"Google", "OpenAI"})
    assert use_summary(found, "search") == "blocked for OpenAI; open to Google."


def test_the_usage_token_does_not_weaken_a_promise_to_obey():
    found = stances(ONLY_GOOGLEBOT, {"Anthropic", "Microsoft"})
    training = [(each.access, each.obeys) for each in found if each.use == "training"]
    assert training == [("closed", "yes")] * 2


def test_a_crawler_with_no_stance_is_named_while_it_is_open():
    def others(body):
        report = botstance.check(body)
        return dict(summary(report.stances, report.agents, botstance.load_registry())).get("Others")

    body = botstance.apply(b"", botstance.load_policy(refuse="training")).body
    assert others(body) is None
    body = body.replace(b"User-agent: Timpibot\n", b"")
    assert others(body) == "training is still open to Timpibot."


def test_the_table_has_words_and_fits_80_columns(cli):
    text = "User-agent: *\nDisallow: /\nAllow: /a\n\nUser-agent: Applebot\nDisallow: /\n"
    table = cli("check", "-", "--all", stdin=text).out.split("\n\n")[1]
    assert "on paper" in table and "mostly blocked" in table
    assert not set(table) & set("*!?")
    assert max(map(len, table.splitlines())) <= 80
