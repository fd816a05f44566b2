"""`apply --export` for a server denies what the guard denies."""

import itertools

import pytest
from agreement import BROWSERS, SAMPLES, Request, answer, differences
from export_cases import HEADERS, LISTED
from nginx import run_nginx
from rules_language import blocker
from web_servers import run_apache, run_caddy

import botstance
from botstance.errors import InputError
from botstance.guard.export import SERVERS
from botstance.guard.export.build import snippet
from botstance.policy.model import ALLOW, REFUSE, Policy, Wish
from botstance.registry import load_registry

REGISTRY = load_registry()
PATTERNS = ("/press/", "/*.pdf$", "/$", "/café", "/find?q=", "/a*b*c", "/x%2Ay", "*/feed$")
AWKWARD = ('/q";}', "/{$HOME}${PATH}%{X}", "/`'(+[", "/end\\", "/a b")
WISHES = {
    "ChatGPT-User": Wish("refuse", PATTERNS),
    "Perplexity-User": Wish("allow", ("/private/", "/a:b")),
    "ClosingBot": Wish("allow", PATTERNS),
    "AwkwardBot": Wish("refuse", AWKWARD),
    "StarryBot": Wish("allow", ("/" + "*a" * 12 + "*z$",)),
} | {f"Numbered{number}Bot": REFUSE for number in range(220)}
POLICY = Policy({"training": REFUSE}, tokens=WISHES, exempt=("/feeds/", "CCBot"))
TARGETS = (
    *("/", "/robots.txt", "/robots.txt?a", "/robots.txt.bak", "/press/a", "/a.pdf", "/a.pdf?x"),
    *("/caf%c3%a9", "/find?q=1", "/a/c/b/c", "/x*y", "/z/feed", "/private/", "/%70rivate/", "/a:b"),
    *("/press/../private/", "/press/%2e%2E/private/?a", "//private/", "/feeds/a", "/feeds/../a"),
    *("/q%22;%7D", "/%60'(+%5B", "/a%20b", "/" + "a" * 200 + "zy", "/" + "a" * 200 + "z"),
)
NAMES = ("GPTBot", "Bytespider", "CCBot", "Diffbot-User", "Numbered219Bot", *list(WISHES)[:5])
AGENTS = [form.format(name) for name in NAMES for form in HEADERS] + [*SAMPLES, *BROWSERS]
REQUESTS = [
    *(Request("/z", each, LISTED) for each in AGENTS),
    *(Request(*each, LISTED) for each in itertools.product(TARGETS, NAMES)),
]


def in_htaccess(rules, folder):
    (folder / "www").mkdir()
    (folder / "www" / ".htaccess").write_text(rules)
    site = f"DocumentRoot {folder}/www\n<Directory {folder}/www>\nAllowOverride AuthConfig\n"
    return run_apache(f"{site}</Directory>", folder)


@pytest.mark.parametrize(
    ("server", "runner"),
    [("nginx", run_nginx), ("apache", run_apache), ("apache", in_htaccess), ("caddy", run_caddy)],
)
def test_the_server_agrees_with_the_guard(server, runner, tmp_path):
    guard = botstance.Guard(policy=POLICY, offline=True)
    with runner(snippet(server, POLICY, REGISTRY), tmp_path) as site:
        assert differences(site, guard, REQUESTS) == []


@pytest.mark.parametrize(("server", "runner"), [("nginx", run_nginx), ("apache", run_apache)])
@pytest.mark.parametrize("exempt", ["127.0.0.0/30", "127.0.0.0/8", "127.0.0.2"])
def test_an_exempt_address_is_served(server, runner, exempt, tmp_path):
    rules = snippet(server, Policy({"training": REFUSE}, exempt=(exempt,)), REGISTRY)
    with runner(rules, tmp_path) as site:
        assert (answer(site, Request("/", "GPTBot")).status == 403) == (exempt == "127.0.0.2")


def test_each_of_cloudflares_sets_blocks_only_what_the_guard_denies():
    guard = botstance.Guard(policy=POLICY, offline=True)
    for rules in snippet("cloudflare", POLICY, REGISTRY).split("# SET")[1:]:
        blocked = list(filter(blocker("#" + rules), (x for x in REQUESTS if len(x.target) < 50)))
        assert Request("/", "GPTBot", LISTED) in blocked
        for target, agent, address in (x for x in blocked if ") AppEngine" not in x.agent):
            assert not guard.decide(address, target, {"User-Agent": agent}).allowed


@pytest.mark.parametrize("server", SERVERS)
def test_the_header_says_where_to_paste_and_what_cannot_be_stopped(server):
    header = snippet(server, Policy(tokens={"Bytespider": REFUSE}), REGISTRY).split("\n\n")[0]
    assert header.startswith("# Paste")
    assert "forged" in header


@pytest.mark.parametrize("name", ["Mozilla", "chrome", "Safari", "Firefox", "bot", "x", 'x") {'])
def test_a_word_that_innocent_clients_send_is_never_blocked(name):
    policy = Policy(tokens={name: REFUSE, "ChatGPT-User": ALLOW})
    assert snippet("nginx", policy, REGISTRY).startswith("# Nothing to deny")


def test_an_unknown_server_is_an_error():
    with pytest.raises(InputError, match="choose nginx"):
        snippet("iis", POLICY, REGISTRY)
