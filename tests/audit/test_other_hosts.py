"""A subdomain's own robots.txt is edited, never replaced, and no edit opens anything."""

import pytest
from audit_captures import page, problems, served, site_of

import botstance
from botstance.audit.report import audit_report
from botstance.edit.apply import apply_policy
from botstance.policy.model import ALLOW, REFUSE, Policy, Wish
from botstance.registry import USES
from botstance.site.parsed_site import Site
from botstance.stance.changes import changes
from botstance.stance.parsed import parse_file

URL = "https://shop.site.example/robots.txt"
OWN = "User-agent: *\nDisallow: /basket\n"
NO_TRAINING = Policy({"training": REFUSE})


def beside(body, policy, status=200, url=URL):
    plain = site_of(robots="User-agent: *\nDisallow: /admin\n")
    main = apply_policy(plain.robots, policy or NO_TRAINING, plain.judge.as_of).body.decode()
    files = {"other-robots": [served(url, body, status)]}
    return site_of(page(), robots=main, policy=policy, files=files)


def status_of(site):
    return audit_report(site.capture, site.registry, site.judge.as_of, site.policy).policy.status


@pytest.mark.parametrize(
    "policy",
    [
        NO_TRAINING,
        Policy({"training": REFUSE, "search": ALLOW, "answers": ALLOW}),
        Policy({"training": Wish("refuse", ("/press/",))}),
        Policy({"training": REFUSE}, {"OpenAI": {"training": ALLOW}}),
    ],
)
@pytest.mark.parametrize(
    "body", [OWN, "", "User-agent: *\nDisallow: /\n\nUser-agent: CCBot\nAllow: /\n"]
)
def test_the_policy_is_applied_to_the_hosts_own_file(body, policy):
    site = beside(body, policy)
    (found,) = problems("host-breaks-policy", site)
    assert problems("hosts-differ", site) == []
    (snippet,) = found.snippets
    assert snippet.where == URL and "/admin" not in snippet.text
    changed = list(changes(parse_file(body), parse_file(snippet.text)))
    assert changed and all(each.after is False for each in changed)
    assert problems("host-breaks-policy", beside(snippet.text, policy)) == []


def test_the_policy_is_broken_until_the_host_is_mended():
    policy = Policy(tokens={"GPTBot": REFUSE})
    site = beside(OWN, policy)
    (found,) = problems("host-breaks-policy", site)
    assert (status_of(site), status_of(beside(found.snippets[0].text, policy))) == ("broken", "met")


def test_a_closed_or_unseen_host_breaks_no_policy():
    policy = Policy({"search": ALLOW}, tokens={"GPTBot": REFUSE})
    for site in (beside("User-agent: *\nDisallow: /\n", policy), beside("", policy, 503)):
        assert problems("host-breaks-policy", site) == []


@pytest.mark.parametrize("url", [URL, "https://www.site.example/robots.txt"])
def test_with_no_policy_the_host_gets_the_sites_refusals(url):
    (found,) = problems("hosts-differ", beside(OWN, None, url=url))
    mended = botstance.parse(found.snippets[0].text)
    assert not mended.allowed("/", "GPTBot") and not mended.allowed("/basket", "Googlebot")
    assert mended.allowed("/admin", "Googlebot")


def test_the_fix_leaves_a_subdomain_a_note():
    (found,) = problems("hosts-differ", beside(OWN, None))
    (left,) = problems("hosts-differ", beside(found.snippets[0].text, None))
    assert left.severity == "note"


@pytest.mark.parametrize("use", USES)
def test_a_host_that_leaves_any_use_open(use):
    site = beside(OWN, Policy({use: REFUSE}))
    assert status_of(site) == "broken" and problems("host-breaks-policy", site)
    assert problems("hosts-differ", Site(site.capture, site.registry, site.judge.as_of, None))
