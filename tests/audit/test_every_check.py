"""Each check on a site with its fault, served by a real nginx, and on the same site without it."""

from datetime import date

import pytest
from audit_sites import CLAUSE, REFUSE_BOT, ROBOTS, files, page
from nginx import publish, serve_folder
from servers import Dns

import botstance
from botstance.audit.checks import AUDIT_RULES
from botstance.policy.model import ALLOW, REFUSE, Policy

pytestmark = pytest.mark.usefixtures("few_probes")

JSON_LD = '<script type="application/ld+json">'
JSON_LD += '{"@context": "https://schema.org", "@type": "WebSite"}</script>'
TDMREP = "/.well-known/tdmrep.json"
RESERVED = {TDMREP: '[{"location": "/", "tdm-reservation": 1}]'}
SOUND = files(JSON_LD) | {"llms.txt": "# Oak\n"}
OTHER_RULES = 'return 200 "User-agent: *\\nDisallow: /\\n";'


def headed(tags):
    return {name: text for name, text in files(JSON_LD + tags).items() if name.endswith(".html")}


def ruled(rules):
    return {"robots.txt": f"{ROBOTS}\n{rules}\n"}


def fault(changed=(), config="", **uses):
    return dict(changed), config, Policy(uses) if uses else None


FAULTS = {
    "canonical-faulty": fault(headed('<link rel="canonical" href="{origin}/other">')),
    "canonical-missing": fault({"about.html": page("/about").replace("canonical", "author")}),
    "challenge-page": fault(
        config="location = / { if ($http_user_agent ~ GPTBot) "
        "{ add_header cf-mitigated challenge always; return 403; } }"
    ),
    "disallowed-bot-gets-in": fault(ruled("User-agent: GPTBot\nDisallow: /")),
    "empty-without-javascript": fault(
        {"about.html": '<!doctype html><div id="app"></div><script src="/app.js"></script>'}
    ),
    "host-breaks-policy": fault(
        config="if ($host = www.oak.test) { return 404; }", training=REFUSE
    ),
    "hosts-differ": fault(config=f"if ($host = www.oak.test) {{ {OTHER_RULES} }}"),
    "json-ld-invalid": fault(headed('<script type="application/ld+json">{"@type": </script>')),
    "json-ld-missing": fault(files()),
    "json-ld-unknown-type": fault(headed(JSON_LD.replace("WebSite", "NewsArtcle"))),
    "linked-pages-blocked": fault(
        {"index.html": page("/", body="".join(f'<a href="/cart/{n}">Buy</a>' for n in range(6)))}
    ),
    "llms-txt": fault({"llms.txt": "User-agent: *\nDisallow: /\n"}),
    "page-expired": fault(config='add_header X-Robots-Tag "unavailable_after: 2020-09-21";'),
    "page-noindex": fault(
        config="location = /about { add_header X-Robots-Tag none; try_files /about.html =404; }"
    ),
    "page-not-described": fault(
        {"about.html": page("/about", '<meta property="og:type" content="article">')}
    ),
    "page-redirected": fault(config="location = /about { return 301 /; }"),
    "page-signal-breaks-policy": fault(
        headed('<meta name="robots" content="nosnippet">'), answers=ALLOW
    ),
    "page-unreachable": fault(config="location = /about { return 500; }"),
    "page-without-own-text": fault({"about.html": "<!doctype html><title>Oak</title><body>"}),
    "reach-unknown": fault(
        config="add_header cf-ray 1 always; if ($http_user_agent ~ Googlebot) { return 403; }"
    ),
    "render-resource-blocked": fault(headed('<script src="/cart/app.js"></script>')),
    "reservation-breaks-policy": fault(RESERVED, training=ALLOW),
    "reservation-invalid": fault({TDMREP: '{"location": "/", "tdm-reservation": 1}'}),
    "reservation-missing": fault(training=REFUSE),
    "reservation-not-enforced": fault(RESERVED),
    "reservations-conflict": fault(RESERVED, 'add_header Content-Signal "ai-train=yes";'),
    "reserved-in-prose-only": fault(files(JSON_LD, terms=CLAUSE)),
    "robots-differs-by-agent": fault(
        config=f"location = /robots.txt {{ if ($http_user_agent ~ GPTBot) {{ {OTHER_RULES} }} }}"
    ),
    "robots-unreachable": fault(config="location = /robots.txt { return 503; }"),
    "search-blocked": fault(ruled("User-agent: bingbot\nDisallow: /")),
    "server-refuses-allowed-bot": fault(config=REFUSE_BOT),
    "signal-unseen": fault(
        headed('<meta name="applebot" content="nosnippet">')
        | ruled("User-agent: Applebot\nDisallow: /about")
    ),
    "signal-without-effect": fault(headed('<meta name="robots" content="nosnipet">')),
    "sitemap-broken": fault({"sitemap.xml": "<urlset><url>"}),
    "sitemap-lists-closed-urls": fault(ruled("User-agent: *\nDisallow: /about")),
    "sitemap-missing": fault({"robots.txt": "User-agent: *\nDisallow: /cart\n"}),
}


def rules_found(folder, changed, config, policy):
    with Dns() as dns, serve_folder(folder, (), config) as site:
        dns.records.update({"oak.test": ["127.0.0.1"], "www.oak.test": ["127.0.0.1"]})
        origin = site.url.replace("127.0.0.1", "oak.test")
        publish(folder, origin, SOUND | changed)
        settings = botstance.FetchSettings(nameservers=(dns.address,))
        report = botstance.run_audit(
            origin, policy=policy, as_of=date(2027, 1, 1), settings=settings
        )
    return {finding.rule for finding in report.findings}


def test_the_sound_site_has_no_finding(tmp_path):
    assert rules_found(tmp_path, *fault()) == set()


@pytest.mark.parametrize("name", [rule.name for rule in AUDIT_RULES.selection("site")])
def test_a_site_with_the_fault_gets_the_finding(tmp_path, name):
    assert name in rules_found(tmp_path, *FAULTS[name])


def test_every_rule_says_why_it_matters():
    assert [name for name, rule in AUDIT_RULES.rules.items() if not rule.why.endswith(".")] == []
