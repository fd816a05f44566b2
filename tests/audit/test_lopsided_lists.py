"""A list of sites: ranks, movements and reasons all quote each site's own reach."""

import json
from contextlib import ExitStack

import pytest
from audit_sites import OPEN, LargeSite, is_from, numbered
from servers import reply

pytestmark = pytest.mark.usefixtures("few_probes")

POSTS = numbered("blog", 4)


def blocking(*tokens):
    return "".join(f"User-agent: {each}\n" for each in tokens) + f"Disallow: /\n\n{OPEN}"


ASSISTANTS = blocking("OAI-SearchBot", "Claude-SearchBot", "PerplexityBot")


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(LargeSite(POSTS, **options))


@pytest.fixture
def audit(cli, write, tmp_path):
    def run(clients, rivals=()):
        rows = [*(f"{x.url},{x.port}," for x in clients), *(f"{x.url},,x" for x in rivals)]
        path = write("\n".join(["site,name,rival", *rows]), "sites.csv")
        options = "--out", tmp_path / "out", "--allow-private", "--format", "json"
        return list(map(json.loads, cli("audit", path, *options).out.splitlines()))

    return run


def test_a_client_stands_among_its_rivals_by_its_own_reach(audit, serve):
    denying = serve(fault=lambda x: is_from(x, "Googlebot") and reply(b"Forbidden", 403))
    lines = audit([denying, serve(robots=ASSISTANTS)], [serve()])
    for line, vendor, letter in zip(lines, ("Google", "OpenAI"), "FA", strict=False):
        own, (rival,) = line["standing"]["own"], line["standing"]["rivals"]
        assert (own["letter"], own["score"]) == (letter, line["grade"]["score"])
        assert (own["search"][vendor], rival["search"][vendor]) == (0, 1)
        assert line["standing"]["place"] == 2


def test_a_client_with_a_known_fault_is_never_first(audit, serve):
    denying = serve(fault=lambda x: is_from(x, "OAI-SearchBot") and reply(b"Forbidden", 403))
    standing = audit([denying], [serve(robots=ASSISTANTS)])[0]["standing"]
    assert standing["own"]["reach"] > standing["rivals"][0]["reach"]
    assert standing["place"] is None


def test_a_meant_block_and_an_outage_lead_the_index(audit, serve, tmp_path):
    broken = serve(fault=lambda x: x.path == POSTS[0] and reply(b"Gone", 404))
    sites = _, closing, down = broken, serve(), serve()
    audit(sites)
    closing.robots = ASSISTANTS
    down.answer = lambda _: reply(b"", 503)
    same, closed, dark = (each["site"]["movement"] for each in audit(sites))
    assert (same["reach"], same["went_dark"], dark["went_dark"]) == ([], False, True)
    assert {(x["vendor"], x["before"], x["after"], x["meant"]) for x in closed["reach"]} == {
        (vendor, 1, 0, True) for vendor in ("OpenAI", "Anthropic", "Perplexity")
    }
    index = (tmp_path / "out/index.html").read_text("utf-8").partition("<tbody")[2]
    assert max(index.index(f">{x.port}<") for x in (closing, down)) < index.index(
        f">{broken.port}<"
    )


def test_the_index_gives_the_reports_own_reason_for_no_grade(audit, serve, tmp_path):
    denial = reply(b"Blocked", 403, [("CF-Ray", "1-LHR")])
    (line,) = audit([serve(fault=lambda x: is_from(x, "Googlebot") and denial)])
    why = line["site"]["why_no_grade"]
    assert (line["grade"]["score"], len(line["pages"])) == (None, 5)
    assert "Googlebot" in why and why in line["grade"]["why"]
    assert "Googlebot" in (tmp_path / "out/index.html").read_text("utf-8")
