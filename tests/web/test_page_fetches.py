"""What each page shows of a site that is found through dnsmasq and fetched over TLS."""

import re
import ssl
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest
import trustme
from browsing import watched_page
from form_steps import FOR_ENGINEERS
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser
from servers import Site, redirect, reply
from serving import started
from web_servers import free_port, program, running

SERVE = Path(__file__).with_name("serve_with_dns.py")
ROBOTS = b"User-agent: GPTBot\nDisallow: /\n# Served over TLS\n"
HTML = [("Content-Type", "text/html")]
ROUTES = {"/robots.txt": reply(ROBOTS), "/": reply(b"<html><title>Oak</title><p>Oak", 200, HTML)}
CHALLENGE = b"<!doctype html><html><head><title>Just a moment...</title></head></html>"
PAST = {
    "not_before": datetime(2020, 1, 1, tzinfo=UTC),
    "not_after": datetime(2021, 1, 1, tzinfo=UTC),
}

UNSEEN = {
    "expired": "certificate has expired",
    "misnamed": "certificate is not valid for 'misnamed.test'",
    "untrusted": "invalid TLS certificate",
    "missing": "DNS lookup failed",
    "challenge200": "a bot challenge",
    "challenge403": "a bot challenge",
    "challenge503": "a bot challenge",
}


class Challenging(Site):
    def __init__(self, status, **options):
        super().__init__(**options)
        self.status = status

    def answer(self, request):
        return reply(CHALLENGE, self.status, HTML)


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def sites(authority):
    """Each site by the first label of its name."""

    def tls(*names, issuer=authority, **dates):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        issuer.issue_cert(*names, **dates).configure_cert(context)
        return context

    with ExitStack() as stack:
        good = stack.enter_context(Site(ROUTES, tls=tls("good.test", "alias.test")))
        moved = {"/robots.txt": redirect(f"https://good.test:{good.port}/robots.txt")}
        others = {
            "moved": Site(moved, tls=tls("moved.test")),
            "expired": Site(ROUTES, tls=tls("expired.test", **PAST)),
            "misnamed": Site(ROUTES, tls=tls("another.test")),
            "untrusted": Site(ROUTES, tls=tls("untrusted.test", issuer=trustme.CA())),
            **{
                f"challenge{status}": Challenging(status, tls=tls(f"challenge{status}.test"))
                for status in (200, 403, 503)
            },
        }
        yield dict.fromkeys(("good", "alias", "missing"), good) | {
            name: stack.enter_context(site) for name, site in others.items()
        }


@pytest.fixture(scope="module")
def settings(tmp_path_factory, authority, sites):
    """The name server, which knows no other, and the certificates to trust."""
    folder, port = tmp_path_factory.mktemp("dns"), free_port()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    names = sites.keys() - {"alias", "missing"}
    command = [
        program("dnsmasq"),
        *("--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--address=/#/"),
        *("--bind-interfaces", "--listen-address=127.0.0.1", f"--port={port}"),
        *(f"--host-record={name}.test,127.0.0.1" for name in names),
        "--cname=alias.test,good.test",
    ]
    with running(command, port, folder):
        yield f"127.0.0.1:{port}", folder / "ca.pem"


@pytest.fixture(scope="module")
def server(settings):
    with started(SERVE, *settings, "--allow-private") as running_server:
        yield running_server


def submit(page, name, sites):
    """Types the site with no scheme, as a visitor does."""
    page.locator("#target").fill(f"{name}.test:{sites[name].port}")
    page.keyboard.press("Enter")


def test_the_tester_shows_the_file_and_the_address_that_served_it(page, sites):
    page.goto("/")
    for name, served_by in (("alias", "alias"), ("moved", "good")):
        submit(page, name, sites)
        expect(page.locator("#subject")).to_contain_text(f"https://{served_by}.test:")
        expect(page.locator("#robots")).to_have_value(ROBOTS.decode())
        expect(page.locator("#summary")).to_contain_text("ChatGPT may not train on it")


def test_the_tester_says_unknown_and_why(page, sites):
    page.goto("/")
    for name, reason in UNSEEN.items():
        submit(page, name, sites)
        summary = page.locator("#summary")
        expect(summary).to_contain_text(re.compile(f"Unknown: https://{name}.test.*{reason}"))
        assert not re.search("open to|blocked for|RFC", summary.inner_text())
        assert not re.search("Served over|Just a moment", page.locator("#robots").input_value())


def test_the_policy_page_starts_from_the_address_that_served_the_file(page, sites):
    page.goto("/policy")
    submit(page, "moved", sites)
    expect(page.locator("#start")).to_contain_text("https://good.test:")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download robots.txt").click()
    assert b"# Served over TLS" in download.value.path().read_bytes()


def test_the_policy_page_offers_no_edit_of_a_file_that_was_not_seen(page, sites):
    page.goto("/policy")
    for name in ("expired", "misnamed", "missing", "challenge200"):
        submit(page, name, sites)
        expect(page.get_by_role("alert")).to_contain_text(UNSEEN[name])
        assert "RFC" not in page.get_by_role("alert").inner_text()
        expect(page.locator("#save")).to_be_hidden()


@pytest.mark.parametrize("name", ["good", "expired", "misnamed", "missing", "challenge200"])
def test_an_audit_grades_only_a_site_that_it_saw(server, sites, name):
    key = server.post("/api/audits", target=f"{name}.test:{sites[name].port}").json["id"]
    server.finished_audit(key)
    report = LexborHTMLParser(server.get(f"/api/audits/{key}/report.html").body)
    grade = report.css_first(".whole").text()
    assert ("No grade" in grade and UNSEEN[name] in grade) if name in UNSEEN else "of 100" in grade


def test_the_audit_page_shows_a_report_with_no_grade(page, sites):
    page.goto("/audit")
    submit(page, "expired", sites)
    expect(page.locator(".whole")).to_contain_text("No grade")


@pytest.mark.parametrize("name", ["expired", "misnamed", "untrusted"])
def test_a_bad_certificate_is_not_followed_by_a_try_without_tls(server, sites, name):
    site = sites[name]
    before = site.connections
    assert server.post("/api/check", target=f"{name}.test:{site.port}").json["stances"]
    assert (site.connections - before, site.requests) == (1, [])


def test_by_default_a_name_that_leads_to_this_machine_is_not_fetched(browser, settings, sites):
    before = sites["good"].connections
    with started(SERVE, *settings) as guarded, watched_page(browser, guarded.url) as page:
        for path in ("/", "/policy", "/audit"):
            page.goto(path)
            submit(page, "alias", sites)
            refusal = re.compile(r"alias.test.*private.*which this server does not fetch\.")
            expect(page.get_by_role("alert")).to_contain_text(refusal)
            expect(page.locator("main")).not_to_contain_text(FOR_ENGINEERS)
    assert sites["good"].connections == before
