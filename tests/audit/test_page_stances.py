import pytest
from audit_captures import OPEN, meta, page, problems, served, site_of

from botstance.audit.page_signals import signal_rows, stances_with_pages
from botstance.jobs.check import report_on
from botstance.policy.model import ALLOW, REFUSE, Policy, Wish

NO_TRAINING = "User-agent: __usage_ai-training\nDisallow: /\n"
BREAKS = "page-signal-breaks-policy"


def shifts(site):
    before = report_on("site", site.robots_txt, site.judge.as_of, None).stances
    pairs = zip(before, stances_with_pages(site, before), strict=True)
    return {f"{new.vendor} {new.use}": new.access for old, new in pairs if old.access != new.access}


@pytest.mark.parametrize(
    ("head", "day", "closed"),
    [
        (meta("nosnippet"), "2027-01-01", ["Apple answers", "Google answers"]),
        (meta("nosnippet", "applebot"), "2027-01-01", ["Apple answers"]),
        (meta("max-snippet:0"), "2027-01-01", ["Google answers"]),
        (meta("max-snippet:50, noai, nocache, noarchive", "bingbot"), "2027-01-01", []),
        (meta("none", "googlebot"), "2027-01-01", ["Google search", "Google answers"]),
        (meta("noarchive", "bingbot"), "2027-03-01", ["Microsoft training", "Microsoft answers"]),
        (meta("noarchive"), "2027-03-02", ["Amazon training"]),
        (meta("ai-grounding:disallow", "Bingbot"), "2027-01-31", []),
        (meta("ai-grounding:disallow", "Bingbot"), "2027-02-01", ["Microsoft answers"]),
        (meta("ai-grounding:disallowextended", "Bingbot"), "2027-02-01", []),
    ],
)
def test_what_each_signal_closes(head, day, closed):
    assert shifts(site_of(page(head=head), day=day)) == dict.fromkeys(closed, "closed")


def test_a_signal_on_some_pages_is_an_exception():
    site = site_of(page(), page("/a", meta("nosnippet", "applebot")))
    assert shifts(site) == {"Apple answers": "open-except"}


def test_a_page_overrides_the_usage_token():
    allow = page(head=meta("ai-training:allow", "bingbot"))
    rest = {"robots": NO_TRAINING, "day": "2027-02-01"}
    assert shifts(site_of(allow, **rest)) == {"Microsoft training": "open"}
    assert shifts(site_of(allow, page("/a"), **rest)) == {"Microsoft training": "closed-except"}


def test_an_unseen_signal_changes_nothing():
    site = site_of(page("/a", meta("noindex")), robots="User-agent: *\nDisallow: /a\n")
    assert shifts(site) == {}
    assert [row.effect for row in signal_rows(site)] == ["unseen"]


def test_without_robots_txt_only_closing_every_page_settles_a_stance():
    tagged, down = page(head=meta("nosnippet", "applebot")), served("/robots.txt", status=503)
    assert shifts(site_of(tagged, robots=down)) == {"Apple answers": "closed"}
    assert shifts(site_of(tagged, page("/a"), robots=down)) == {}


def test_a_page_on_another_origin_does_not_speak_for_the_site():
    assert shifts(site_of(page("https://other.example/", meta("noindex")))) == {}


@pytest.mark.parametrize("day", ["2027-01-01", "2027-02-01", "2027-04-01"])
@pytest.mark.parametrize("training", [ALLOW, REFUSE])
def test_the_offered_tags_meet_the_policy(day, training):
    policy = Policy({"answers": REFUSE, "search": ALLOW, "training": training})
    rest = {"policy": policy, "day": day, "robots": OPEN}
    found = problems(BREAKS, site_of(page(), **rest))
    assert any(each.severity is None for each in found)
    head = "".join(each.snippets[0].text for each in found)
    lines = [line for each in found for line in each.snippets[1].text.splitlines()]
    for mended in (page(head=head), page(headers=[tuple(each.split(": ", 1)) for each in lines])):
        assert problems(BREAKS, site_of(mended, **rest)) == []
        assert shifts(site_of(mended, **rest))["Microsoft answers"] == "closed"


def test_a_signal_that_closes_an_allowed_use():
    pages = page(head=meta("nosnippet")), page("/a", meta("nosnippet"))
    (found,) = problems(BREAKS, site_of(*pages, policy=Policy({"answers": ALLOW})))
    assert (found.severity, len(found.urls)) == (None, 2)
    excepted = Policy({"answers": Wish("allow", ("/a",))})
    assert problems(BREAKS, site_of(page(), pages[1], policy=excepted)) == []
