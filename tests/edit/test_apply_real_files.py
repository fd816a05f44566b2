"""On real files, the opt-out refuses training, spares bystanders and lifts no block by name.

Protego and the `google` reading are the oracles, so that the edit's own proof is not the judge.
"""

import re
from datetime import date

import real_data
from protego import Protego
from sweeps import sampled

from botstance import InputError, UnprovenError, apply, load_policy
from botstance.robots.readings import SIZE_LIMIT
from botstance.stance.parsed import parse_file

TODAY = date(2027, 1, 1)
POLICY = load_policy(refuse="training", allow="search")
AGENT = re.compile(r"(?im)^[ \t]*user-agent[ \t]*:[ \t]*([\w-]+)[ \t]*(?:#.*)?\r?$")
DISALLOW = re.compile(r"(?im)^[ \t]*disallow[ \t]*:[ \t]*(/[^\s#]*)")
FOLLOWERS = {
    "googlebot": ["googlebot-news", "googlebot-image", "applebot"],
    "msnbot": ["bingbot"],
}
TRAINERS = ["GPTBot", "ClaudeBot", "Google-Extended", "Applebot-Extended", "CCBot", "Bytespider"]
SEARCHERS = ["Googlebot", "bingbot", "Applebot", "OAI-SearchBot"]
GENERIC = ["/", "/zq", "/zq/", "/zq/zq", "/zq/zq/zq"]


def lifted(before, after):
    """Each token and path that the old file closes by name, and the new one does not."""
    before, after = (each.decode("utf-8-sig", "replace") for each in (before, after))
    named, now_named = ({name.lower() for name in AGENT.findall(each)} for each in (before, after))
    if not named:
        return []
    old, new = Protego.parse(before), Protego.parse(after)
    patterns = list(dict.fromkeys(DISALLOW.findall(before)))
    paths = GENERIC + [
        each.replace("*", "zq").rstrip("$") for each in patterns[:: len(patterns) // 12 + 1]
    ]
    pairs = [(name, name) for name in named] + [
        (leader, follower)
        for leader in named & set(FOLLOWERS)
        for follower in FOLLOWERS[leader]
        if follower in now_named - named
    ]
    return [
        (token, path)
        for group, token in pairs
        for path in paths
        if not old.can_fetch(path, group) and new.can_fetch(path, token)
    ]


def test_the_oracle_sees_a_lifted_block():
    before = b"User-agent: PerplexityBot\nDisallow: /\n"
    after = apply(before, POLICY, unblock="all", as_of=TODAY).body
    assert ("perplexitybot", "/") in lifted(before, after)


def assert_only_training_is_closed(before, after):
    old, new = parse_file(before, "google"), parse_file(after, "google")
    patterns = [rule.pattern for rule in old.wildcard().rules.rules()[:2]]
    paths = [each.replace("*", "x").rstrip("$") for each in patterns if each[0] == "/"]
    # The policy may open the site to a search crawler that `*` shut out.
    in_search = [x for x in SEARCHERS if all(old.allowed(path, x) for path in GENERIC)]
    for path in ["/", "/a/b.html", *(each for each in paths if "robots" not in each)]:
        assert not any(new.allowed(path, token) for token in TRAINERS), path
        assert all(old.allowed(path, x) <= new.allowed(path, x) for x in SEARCHERS), path
        for token in ["SomeOtherBot", *in_search]:
            assert old.allowed(path, token) == new.allowed(path, token), (path, token)


def size_with_room_made(body):
    """The size that the edit would give: that of the head, which fits, plus the rest."""
    head = body[: body.rindex(b"\n", 0, SIZE_LIMIT - 4_000) + 1]
    return len(apply(head, POLICY, as_of=TODAY).body) + len(body) - len(head)


@sampled(80, shares=4)
def test_the_opt_out_on_every_real_file_that_fits(part):
    bodies, done = real_data.distinct_files()[part], 0
    for body in bodies:
        try:
            edited = apply(body, POLICY, as_of=TODAY).body
        except InputError:
            continue
        except UnprovenError as error:
            if "over 500 KiB" not in str(error):
                raise
            assert size_with_room_made(body) > SIZE_LIMIT
            continue
        assert_only_training_is_closed(body, edited)
        assert lifted(body, edited) == []
        assert apply(edited, POLICY, as_of=TODAY).body == edited
        done += 1
    assert done > 0.95 * len(bodies)
