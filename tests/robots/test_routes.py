"""The fast routes to a verdict agree with the full one, and no content upsets any of them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from robots import oracle
from sweeps import generated

from botstance.robots.paths import path_of
from botstance.robots.readings import GOOGLE_LINE_LIMIT, STANDARD
from botstance.stance.explain import explain
from botstance.stance.parsed import parse_file

AGENTS = ["GPTBot", "Applebot", "Applebot-Extended", "AI2Bot", "__usage_ai-training", "Other"]
TOKENS = ["*", "*", "*", "GPTBot", "gptbot/1.2", "GPT", "Googlebot", "Applebot", "AI2Bot", "* x"]
TOKENS += ["*bot", "", "__usage_ai-training", "GPTBot, Other", "é"]
AGENT_KEYS = ["User-agent"] * 4 + ["USER-AGENT", "useragent", "user agent", "User-agents"]
RULE_KEYS = ["Disallow"] * 5 + ["Allow"] * 3 + ["disalow", "Diasllow", "dissallow", "ALLOWED"]
OTHER_LINES = ["", "", " ", "\t", "# note", "Crawl-delay: 2", "Sitemap: /s", "d", "url", "\0", ":"]
PIECES = ["a", "a", "b", "/", "*", "*", "$", "?", "%", "%61", "%2a", "%24", "%c3%A9", "é", "\udce9"]
PIECES += [" ", "\t", "\0", "#", ":", "index.html"]

pick = st.sampled_from
texts = st.lists(pick(PIECES), max_size=3).map("".join)
paths = texts.map("/{}".format)


def records(keys, values):
    return st.builds(
        "{}{}{}{}{}".format,
        pick([""] * 8 + [" ", "\t", "\v", "\0", "\ufeff"]),
        pick(keys),
        pick([": "] * 8 + [":", " : ", ":\t", ":  ", " ", "\t", ":: "]),
        values,
        pick([""] * 6 + [" ", " # z", "#z", "\0z"]),
    )


agent_lines = records(AGENT_KEYS, pick(TOKENS))
rule_lines = records(RULE_KEYS, paths | texts)


@st.composite
def files(draw):
    lines = []
    for _ in range(draw(st.integers(1, 3))):
        lines += draw(st.lists(agent_lines | pick(OTHER_LINES), max_size=1))
        lines += [draw(agent_lines)]
        lines += draw(st.lists(st.one_of(rule_lines, rule_lines, pick(OTHER_LINES)), max_size=5))
    ends = pick(["\n", "\n", "\r\n", "\r"])
    bom = draw(pick(["", "", "\ufeff", "\udcef", "\udcef\udcbb"]))
    text = bom + "".join(line + draw(ends) for line in lines) + draw(rule_lines)
    return text.encode("utf-8", "surrogateescape")


def full_verdict(robots, url, agent):
    """Every rule of the binding groups, tried in turn."""
    path = path_of(url, robots.source.reading)
    matching = [rule for rule in robots.binding(agent).rules.rules() if rule.matches(path)]
    return not matching or max(matching, key=lambda rule: rule.rank).allow


@generated(files(), st.lists(paths, min_size=4, max_size=4), examples=200)
def test_every_route_gives_the_full_verdict(body, urls):
    for reading in oracle.READINGS:
        full, shared = parse_file(body, reading), parse_file(body, reading)
        for agent in AGENTS:
            for url in ["/", *urls]:
                verdict = full_verdict(full, url, agent)
                assert parse_file(body, reading).allowed(url, agent) == verdict
                assert shared.allowed(url, agent) == verdict
                assert explain(full, url, agent).allowed == verdict


@generated(files(), st.lists(paths, min_size=4, max_size=4), examples=100)
def test_the_text_for_editing_has_the_effect_of_the_bytes(body, urls):
    robots = parse_file(body)
    as_text = parse_file(robots.source.editable_text().encode())
    for agent in AGENTS:
        for url in ["/", *urls]:
            assert as_text.allowed(url, agent) == robots.allowed(url, agent)


@given(files(), oracle.readings)
def test_lines_hold_the_same_records_as_the_matcher_reads(body, reading):
    robots = parse_file(body, reading)
    lines = robots.lines()
    agents = [(line.number, line.group) for line in lines if line.key == "user-agent"]
    assert agents == [(line.line_number(), line.group) for line in robots.agent_lines()]
    offsets = {line.value_start for line in lines if line.is_rule() and line.group and line.value()}
    assert offsets == {rule.offset for group in robots.groups() for rule in group.rules()}
    assert robots.to_bytes() == body


@settings(max_examples=50)
@given(st.lists(oracle.rule_lists, min_size=1, max_size=3), st.integers(1, 4), oracle.readings)
def test_the_index_agrees_with_the_oracle(groups, copies, reading):
    groups = [groups[0] * copies, *groups[1:]]
    body = b"\n".join(oracle.robots_with([*group, (True, "")]).to_bytes() for group in groups)
    robots = parse_file(body, reading)
    rules = [rule for group in groups for rule in group]
    for path in oracle.SHORT_PATHS[:341:2]:
        explanation = explain(robots, "https://example.com" + path, "ExampleBot")
        matching = [p for _, p in rules if p and oracle.matches(p, path, reading)]
        assert oracle.allowed(robots, path) == oracle.allows(rules, path, reading)
        assert explanation.allowed == oracle.allows(rules, path, reading)
        assert len(explanation.beaten) + bool(explanation.rule) == len(matching)


@pytest.mark.parametrize("key", ["User-agent", "USERAGENT", "user agent", " \tuSer-Agent"])
@pytest.mark.parametrize("lead", range(8))
def test_an_agent_line_is_found_at_any_offset(key, lead):
    body = f"{'#' * lead}\n{key}: GPTBot\nDisallow: /\n#{'u' * lead}{key}: CCBot\nDisallow: /a"
    assert not parse_file(body).allowed("/", "GPTBot")
    assert [line.token() for line in parse_file(body).agent_lines()] == ["GPTBot"]


@pytest.mark.parametrize("stray", ["d", "dx", "dis", "a"])
@pytest.mark.parametrize("rule", ["allow: /a", "allow : /a", " allow: /a"])
def test_a_stray_line_hides_no_rule_after_it(stray, rule):
    assert parse_file(f"User-agent: *\nDisallow: /\n{stray}\n{rule}\n").allowed("/a", "GPTBot")


def test_google_line_cut_holds_on_every_route():
    body = "User-agent: *\nDisallow: /" + "*" * GOOGLE_LINE_LIMIT + "z"
    robots = parse_file(body, "google")
    assert [robots.allowed(f"/{number}", "GPTBot") for number in range(5)] == [False] * 5


any_text = st.text(st.characters() | st.characters(categories=["Cs"]) | pick("/%*$:\r\n"))


@given(st.binary() | st.builds(bytes.__add__, files(), st.binary()), oracle.readings)
def test_any_bytes_survive_a_round_trip(body, reading):
    assert parse_file(body, reading).to_bytes() == body


@given(files() | st.binary() | any_text, any_text, any_text | pick(AGENTS), oracle.readings)
def test_nothing_raises(body, url, agent, reading):
    robots = parse_file(body, reading)
    assert robots.allowed(url, agent) == explain(robots, url, agent).allowed
    assert (robots.crawl_delay(agent) or 0) >= 0
    assert all(robots.sitemaps)
    for line in robots.lines():
        assert line.start <= line.key_start <= line.key_end <= line.value_start
        assert line.value_start <= line.value_end <= line.end <= line.following
        assert "\n" not in line.value() + line.written_key() + line.comment() + repr(line)


@pytest.mark.parametrize("reading", oracle.READINGS)
def test_an_agent_may_hold_a_lone_surrogate(reading):
    assert explain(parse_file("User-agent: a\nDisallow: /", reading), "/", "\ud800").allowed


@given(st.lists(pick(["%", "%34", "%61", "%25", "4", "a", "%2f", "é", "*", " "])).map("".join))
def test_a_normalised_path_normalises_to_itself(text):
    path = path_of("/" + text, STANDARD)
    assert path_of(path, STANDARD) == path
