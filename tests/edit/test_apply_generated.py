"""`apply` on generated files, checked from outside its own proof."""

import re
from datetime import date
from itertools import takewhile

from hypothesis import strategies as st
from sweeps import generated

from botstance.edit.apply import apply_policy
from botstance.edit.layout import caption, effect_of, stated_effect
from botstance.edit.splice import record_of
from botstance.policy.goals import goals_of
from botstance.policy.model import REFUSE, Policy, Wish
from botstance.registry import USES, load_registry
from botstance.stance.parsed import parse_file

TODAY = date(2027, 1, 1)
NO_TRAINING = Policy({"training": REFUSE})
TRAINERS = ["GPTBot", "ClaudeBot", "Google-Extended", "Applebot-Extended", "CCBot", "Bytespider"]
BYSTANDERS = ["Googlebot", "bingbot", "Applebot", "OAI-SearchBot", "SomeOtherBot"]

PATTERNS = ["/", "/*", "*", "/$", "/a", "/a/", "/a/b", "/*.b$", "/*a", "/b*/a", "/*/", "/é", ""]
PATHS = ["/", "/a", "/a/", "/a/b", "/a/x.b", "/x.b", "/b/a", "/xa", "/q/q", "/x", "/%C3%A9"]
TOKENS = [
    "*",
    "gptbot",
    "GPTBot/1.2",
    "ClaudeBot",
    "CCBot",
    "Googlebot",
    "Applebot",
    "bingbot",
    "msnbot",
    "Googlebot-News",
    "anthropic-ai",
    "other",
    "__usage_ai-training",
]
LINES = st.one_of(
    st.sampled_from(TOKENS).map("User-agent: {}".format),
    st.builds(
        "{}{}".format,
        st.sampled_from(["Disallow: ", "Allow: ", " disalow:", "Disallow "]),
        st.sampled_from(PATTERNS),
    ),
    st.sampled_from(["", "# note", "Crawl-delay: 1", "Sitemap: /s"]),
    st.sampled_from(["Content-Signal: search=no,ai-train=yes", "Content-Usage: /a/ train-ai=n"]),
)
FILES = st.builds(
    lambda lines, end, last: (
        end.join(line + comment for line, comment in lines) + end * last
    ).encode(),
    st.lists(st.tuples(LINES, st.sampled_from(["", "", "", " # kept"])), max_size=14),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
)
WISHES = st.builds(
    Wish, st.sampled_from(["allow", "refuse"]), st.sampled_from([(), (), ("/a/",), ("/*.b$", "/x")])
)
BY_USE = st.dictionaries(st.sampled_from(USES), WISHES)
POLICIES = st.builds(
    Policy,
    BY_USE,
    st.dictionaries(
        st.sampled_from(["Google", "Anthropic", "Microsoft", "Apple"]), BY_USE, max_size=1
    ),
    st.dictionaries(
        st.sampled_from(["other", "Googlebot", "ClaudeBot", "CCBot"]), WISHES, max_size=1
    ),
)


@generated(FILES, examples=300)
def test_training_is_refused_on_any_file(body):
    edited = apply_policy(parse_file(body), NO_TRAINING, TODAY).body
    assert apply_policy(parse_file(edited), NO_TRAINING, TODAY).body == edited
    old, new = parse_file(body, "google"), parse_file(edited, "google")
    for path in PATHS:
        assert not any(new.allowed(path, token) for token in TRAINERS), path
        assert all(old.allowed(path, x) == new.allowed(path, x) for x in BYSTANDERS), path
    assert edited.count(b"#") == body.count(b"#") + edited.count(b"(added by botstance)")
    assert parse_file(edited).sitemaps == parse_file(body).sitemaps


@generated(FILES, POLICIES, st.sampled_from([TODAY, date(2027, 6, 1)]), examples=300)
def test_any_policy_is_met_on_any_file(body, policy, as_of):
    applied = apply_policy(parse_file(body), policy, as_of, ["all"])
    old, new = parse_file(body), parse_file(applied.body)
    assert applied.breaches == []
    assert apply_policy(new, policy, as_of, ["all"]).body == applied.body
    goals = goals_of(policy, load_registry(), as_of)
    for token in ["GPTBot", "ClaudeBot", "Googlebot", "Applebot", "ImagesiftBot", "other", "*"]:
        wish = goals.get(token)
        for path in PATHS:
            now = new.allowed(path, token)
            if wish is None:
                assert now == old.allowed(path, token)
            elif is_listed(wish, path) != (wish.choice == "refuse"):
                assert not now
            elif path in ("/", "/q/q", *wish.paths):
                assert now


@generated(FILES, st.lists(POLICIES, min_size=2, max_size=3), examples=200)
def test_later_policies_leave_every_added_comment_true(body, policies):
    for policy in policies:
        body = apply_policy(parse_file(body), policy, TODAY, ["all"]).body
    robots = parse_file(body)
    for line in filter(stated_effect, robots.lines()):
        below = robots.lines()[line.number :]
        agents = list(takewhile(lambda each: each.key == "user-agent", below))
        effect = effect_of(record_of(robots, rule) for rule in agents[0].group.rules())
        assert line.raw().strip() == caption(load_registry(), [x.value() for x in agents], effect)


def is_listed(wish, path):
    listed = parse_file("User-agent: *\n" + "".join(f"Disallow: {each}\n" for each in wish.paths))
    return not listed.allowed(path, "x")


@generated(FILES, BY_USE, st.sampled_from([TODAY, date(2027, 6, 1)]), examples=300)
def test_no_block_by_name_is_lifted_unasked(body, uses, as_of):
    policy = Policy(uses, must_stay_open=("/a/b",))
    applied = apply_policy(parse_file(body), policy, as_of)
    old, new = parse_file(body), parse_file(applied.body)
    assert apply_policy(new, policy, as_of).body == applied.body
    excepted = Wish("refuse", tuple(path for each in uses.values() for path in each.paths))
    for token in ["GPTBot", "ClaudeBot", "Googlebot-News", "Applebot", "bingbot", "other"]:
        if old.binding(token).bound_by in ("own", "fallback"):
            for path in PATHS:
                if path != "/a/b" and not is_listed(excepted, path):
                    assert new.allowed(path, token) <= old.allowed(path, token)


@generated(FILES, POLICIES, examples=200)
def test_the_diff_holds_the_edit_and_nothing_else(body, policy):
    body = body.replace(b"\r\n", b"\n").replace(b"\r", b"\r\n")
    applied = apply_policy(parse_file(body), policy, TODAY)
    old, new, done = body.decode().splitlines(True), [], 0
    diff = applied.diff()
    for line, no_end in re.findall(r"(.*\n)(\\ No newline.*\n)?", diff)[2:]:
        mark, text = line[0], line[1:-1] if no_end else line[1:]
        if mark == "@":
            start = max(int(re.search(r"\d+", text)[0]) - 1, 0)
            new, done = new + old[done:start], start
        if mark in " -":
            assert old[done] == text
            done += 1
        if mark in " +":
            new.append(text)
    assert "".join(new + old[done:]).encode() == applied.body
