import gzip

import pytest

from botstance.stance.capture import Capture, Failure, Redirect
from botstance.stance.file_format import looks_like_html
from botstance.stance.outcome import classify

ROBOTS = b"User-agent: *\nDisallow: /\n"
PAGE = b"<!DOCTYPE html><html><head><title>Shop</title></head><body>Welcome</body></html>"

CHALLENGES = [
    ("Cloudflare", b"<html><script>window._cf_chl_opt = {cType: 'managed'}</script>"),
    ("AWS WAF", b"<html><script>window.awsWafCookieDomainList = []; window.gokuProps = {}"),
    ("Akamai", b"<HTML><HEAD><TITLE>Access Denied</TITLE></HEAD>Reference&#32;&#35;18"),
    ("Imperva", b"<html><iframe>Request unsuccessful. Incapsula incident ID: 1</iframe>"),
    ("Imperva", b'<html><script src="/_Incapsula_Resource?A=1">\r\n</script>\r\n<body>\r\n</body>'),
    ("DataDome", b"<html><script>var dd={'host':'geo.captcha-delivery.com'}</script>"),
    ("Sucuri", b"<html><script>var sucuri_cloudproxy_js='';</script>"),
    ("Vercel", b"<html><title>Vercel Security Checkpoint</title>"),
    ("Anubis", b'<!doctype html><script id="anubis_challenge" type="application/json">'),
    ("PerimeterX", b'<html><title>Access to this page has been denied</title><p id="px-captcha">'),
    ("Fastly", b'<html><link href="/_fs-ch-1/a.css"><title>Client Challenge</title>'),
    ("F5", b"<html><head><title>Request Rejected</title></head>Your support ID is: 1"),
]
EMBEDDED = [
    b'<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>',
    b'<script src="/_Incapsula_Resource?SWJIYLWA=1"></script>',
    b'<script src="https://1.token.awswaf.com/1/challenge.js"></script>',
    b'<script src="https://js.datadome.co/tags.js"></script>',
    b'<meta content="frame-src geo.captcha-delivery.com">',
    b"<script>window._pxAppId = 'PX1';</script>",
    b'<div class="g-recaptcha"></div>',
    b'<a href="/.within.website/">Protected by Anubis</a>',
]


@pytest.mark.parametrize(
    ("status", "outcome"),
    [(200, "parsed"), (203, "parsed"), (202, "unreachable"), (301, "unreachable"),
     (400, "absent"), (401, "refused"), (403, "refused"), (404, "absent"), (410, "absent"),
     (429, "unreachable"), (500, "unreachable"), (503, "unreachable"), (999, "unreachable")],
)  # fmt: skip
def test_status_decides_before_the_body(status, outcome):
    judgement = classify(Capture(body=ROBOTS, status=status), True)
    assert judgement.outcome == outcome
    assert judgement.reason.startswith(f"HTTP {status}")
    assert ("RFC 9309" in judgement.advice) is (outcome in ("refused", "unreachable"))


@pytest.mark.parametrize(
    ("status", "words"),
    [(403, "fetch anything"), (429, "Google"), (503, "everything is blocked")],
)
def test_advice_follows_the_rfc(status, words):
    assert words in classify(Capture(status=status), False).advice


@pytest.mark.parametrize(
    "failure", sorted(set(Failure) - {Failure.DISALLOWED, Failure.NOT_ARCHIVED})
)
def test_every_failure_is_unreachable(failure):
    judgement = classify(Capture(failure=failure, detail="particulars"), False)
    assert judgement.outcome == "unreachable"
    assert judgement.reason.endswith(": particulars")
    is_ours = Capture(failure=failure).is_our_failure
    assert ("on this side" if is_ours else "RFC 9309") in judgement.advice


@pytest.mark.parametrize("status", [None, 200])
@pytest.mark.parametrize(
    ("body", "has_groups", "outcome", "words"),
    [
        (b"", False, "empty", "no content"),
        (b"Sitemap: /map.xml", False, "empty", "no User-agent group"),
        (gzip.compress(ROBOTS, mtime=0), False, "empty", "gzip"),
        (PAGE, False, "html", "HTML"),
        (b"<pre>\n" + ROBOTS, True, "parsed", ""),
    ],
)
def test_bodies(status, body, has_groups, outcome, words):
    judgement = classify(Capture(body=body, status=status), has_groups)
    assert judgement.outcome == outcome
    assert words in judgement.reason


@pytest.mark.parametrize("status", [None, 200, 404, 503])
@pytest.mark.parametrize(("defence", "body"), CHALLENGES)
def test_a_challenge_page_is_refused_whatever_the_status(status, defence, body):
    judgement = classify(Capture(body=body, status=status), False)
    assert judgement.outcome == "refused"
    assert defence in judgement.reason


@pytest.mark.parametrize(
    ("header", "outcome"),
    [
        (("CF-Mitigated", "challenge"), "refused"),
        (("x-amzn-waf-action", "captcha"), "refused"),
        (("X-Vercel-Mitigated", "challenge"), "refused"),
        (("Server", "cloudflare"), "absent"),
        (("X-DataDome", "protected"), "absent"),
        (("X-Sucuri-ID", "1"), "absent"),
    ],
)
def test_only_a_header_that_says_a_defence_stepped_in_counts(header, outcome):
    assert classify(Capture(status=404, headers=(header,)), False).outcome == outcome


@pytest.mark.parametrize("script", EMBEDDED)
def test_a_page_that_embeds_a_defence_is_not_a_challenge(script):
    body = PAGE.replace(b"</head>", script + b"</head>")
    assert classify(Capture(body=body, status=200), False).outcome == "html"
    assert classify(Capture(body=body, status=404), False).outcome == "absent"


@pytest.mark.parametrize(("defence", "body"), CHALLENGES)
def test_a_file_that_mentions_a_defence_is_not_a_challenge(defence, body):
    assert classify(Capture(body=ROBOTS + b"# " + body), True).outcome == "parsed"


@pytest.mark.parametrize(
    ("path", "own_file"),
    [("/robots.txt", True), ("/robots.txt?a", False), ("/a/robots.txt", False), ("/", False)],
)
def test_a_redirected_file_is_its_new_hosts_own_only_at_robots_txt(path, own_file):
    hop = Redirect("https://a.test/robots.txt", 301)
    capture = Capture(ROBOTS, hop.url, f"https://b.test{path}", 200, redirects=(hop,))
    assert capture.ends_at_robots_txt is own_file
    assert ("redirected to" not in classify(capture, True).reason) is own_file


def test_truncation_is_reported():
    assert "truncated" in classify(Capture(body=ROBOTS, truncated=True), True).reason


@pytest.mark.parametrize(
    "body", [PAGE, b"\xef\xbb\xbf\r\n<HTML>", b"<!-- a -->", b"<?xml version='1.0'?>\n<html >"]
)
def test_html(body):
    assert looks_like_html(body)


@pytest.mark.parametrize("body", [b"", ROBOTS + PAGE, b"# <html>", b"<?xml?><Error>", b"<above>"])
def test_not_html(body):
    assert not looks_like_html(body)
