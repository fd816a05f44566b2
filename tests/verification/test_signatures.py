"""Signed requests, with keys that the user gives."""

import gzip
import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from signing import BROWSER, CHATGPT, GOOGLE, URL, Signer

from botstance import Guard, InputError, Verifier
from botstance.verification.signatures import proofs

AGENT = "Mozilla/5.0 (compatible; Google-Agent)"
INSIDE, OUTSIDE = "192.0.2.7", "198.51.100.7"
NOW = 1_800_000_000
SIGNER, OPENAI = Signer(), Signer(CHATGPT)


@pytest.fixture
def sources(write):
    def make(*signers):
        keys = {
            each.origin: write(each.directory, f"{place}.json")
            for place, each in enumerate(signers or (SIGNER, OPENAI))
        }
        ranges = dict.fromkeys(("Google-Agent", "GPTBot"), write("192.0.2.0/24\n", "ranges.txt"))
        os.utime(ranges["GPTBot"], (NOW, NOW))
        return {"keys": keys, "ranges": ranges, "offline": True}

    return make


@pytest.mark.parametrize(
    ("signer", "options"),
    [
        (SIGNER, {}),
        (SIGNER, {"member": None}),
        (SIGNER, {"member": "agent2", "label": "sig2"}),
        (SIGNER, {"covers": ["@target-uri"]}),
        (SIGNER, {"covers": ["@authority", "user-agent"]}),
        (SIGNER, {"url": "https://shop.test:8443/a|b?c[]=%2f"}),
        (SIGNER, {"more": ';alg="ed25519";nonce="n";region="eu"'}),
        (SIGNER, {"life": 10**9}),
        (Signer(kid="Ab3_x9", alg="EdDSA"), {"key_id": "Ab3_x9"}),
        (Signer(kid="Ab3_x9"), {}),
        (Signer(nbf=1_700_000_000_000, exp=4_000_000_000_000), {}),
        (Signer(is_rsa=True), {"more": ';alg="rsa-pss-sha512"'}),
        (Signer("https://AGENT.bot.goog:443/"), {}),
        (Signer(f"{GOOGLE}/.well-known/http-message-signatures-directory"), {}),
    ],
)
def test_a_valid_signature_verifies_from_any_address(signer, options, sources):
    headers = signer.headers(AGENT, **options)
    found = Verifier(**sources(signer)).verify_request(OUTSIDE, options.get("url", URL), headers)
    assert (found.token, found.verdict.status) == ("Google-Agent", "verified")
    assert found.signature.signer == GOOGLE


def signed(signer=SIGNER, **options):
    return signer.headers(AGENT, **{"created": NOW, **options})


def changed(name, old, new):
    headers = signed()
    return headers | {name: headers[name].replace(old, new)}


@pytest.mark.parametrize(
    ("headers", "proof"),
    [
        (signed(created=NOW - 91), proofs.EXPIRED),
        (signed(created=NOW + 31), proofs.EARLY),
        (signed(url="https://other.test/a?b=c"), proofs.MISMATCH),
        (signed(url="https://shop.test/a"), proofs.MISMATCH),
        (signed(url="http://shop.test/a?b=c"), proofs.MISMATCH),
        (signed(covers=["@method"]), proofs.NO_SITE),
        (signed(covers=["@authority", "accept"]), proofs.PART_UNSEEN),
        (signed(more=';alg="hmac-sha256"'), proofs.BAD_ALGORITHM),
        (signed(more=';alg="rsa-pss-sha512"'), proofs.MISMATCH),
        (signed(more=f';nonce="{"n" * 9000}"'), proofs.TOO_LARGE),
        (signed(Signer()), proofs.UNKNOWN_KEY),
        (signed(Signer(), key_id=SIGNER.thumbprint), proofs.MISMATCH),
        (signed(OPENAI), proofs.OTHER_SIGNER),
        (signed(Signer(f"{GOOGLE}.evil.test")), proofs.UNKNOWN_SIGNER),
        (signed(Signer(f"{GOOGLE}@evil.test")), proofs.UNKNOWN_SIGNER),
        (signed(Signer("http://agent.bot.goog")), proofs.NO_SIGNER),
        (changed("Signature-Agent", "g=", "h="), proofs.NO_SIGNER),
        (changed("Signature-Agent", 'goog"', 'goog";type=cimd'), proofs.NO_SIGNER),
        (changed("Signature-Input", ' "signature-agent";key="g"', ""), proofs.NO_SIGNER),
        (changed("Signature-Input", "expires", "ends"), proofs.INCOMPLETE),
        (changed("Signature-Input", ")", ""), proofs.MALFORMED),
        (changed("Signature-Input", "web-bot-auth", "payment"), None),
        ({"User-Agent": AGENT}, None),
    ],
)
def test_any_other_falls_back_on_the_address(headers, proof, sources):
    verifier = Verifier(**sources())
    for address, status in ((INSIDE, "verified"), (OUTSIDE, "forged")):
        found = verifier.verify_request(address, URL, headers, time=NOW)
        assert (found.signature, found.verdict.status) == (proof, status)


@pytest.mark.parametrize("created", [NOW - 90, NOW + 30])
def test_clocks_may_differ_by_half_a_minute(created, sources):
    proof = Verifier(**sources()).signature(None, URL, signed(created=created), time=NOW)
    assert proof.status == "verified"


@pytest.mark.parametrize("dates", [{"exp": NOW - 31}, {"nbf": NOW + 31}, {"exp": 0}])
def test_a_key_counts_only_between_its_dates(dates, sources):
    signer = Signer(**dates)
    proof = Verifier(**sources(signer)).signature(None, URL, signed(signer), time=NOW)
    assert proof == proofs.KEY_EXPIRED


def test_a_key_is_chosen_by_its_signer_and_its_name(sources):
    borrower = Signer(GOOGLE)
    borrower.key, borrower.thumbprint = OPENAI.key, OPENAI.thumbprint
    proof = Verifier(**sources()).signature(None, URL, borrower.headers())
    assert proof == proofs.UNKNOWN_KEY


def test_each_of_several_signatures_is_judged_alone(sources):
    ours, theirs = signed(), signed(Signer("https://proxy.test"), label="p", member="p")
    both = {name: f"{theirs[name]}, {ours[name]}" for name in ours if name != "User-Agent"}
    assert Verifier(**sources()).signature(None, URL, both, time=NOW).token == "Google-Agent"


def test_no_header_makes_the_check_fail(sources):
    verifier, headers = Verifier(**sources()), signed()
    pieces = st.sampled_from([*'"();=,: *%@?1é\n', ";key=1", ";alg=a", ";sf", "g=(", "g=1,", '%"'])

    @given(st.sampled_from(sorted(headers)), st.integers(0, 200), st.integers(0, 9), pieces)
    def check(name, start, length, piece):
        text = headers[name][:start] + piece + headers[name][start + length :]
        proof = verifier.signature(None, URL, headers | {name: text}, time=NOW)
        assert proof is None or proof.token in (None, "Google-Agent")

    check()


@pytest.mark.parametrize(
    ("headers", "path", "expected"),
    [
        (lambda url: SIGNER.headers(AGENT, url), "/a", (True, "Google-Agent", "verified")),
        (lambda url: SIGNER.headers(AGENT, url), "/shut", (False, "Google-Agent", "verified")),
        (lambda url: OPENAI.headers(BROWSER, url), "/a", (True, "ChatGPT-User", "verified")),
        (lambda url: OPENAI.headers(BROWSER, url), "/shut", (False, "ChatGPT-User", "verified")),
        (lambda url: OPENAI.headers("GPTBot/1.4", url), "/a", (False, "GPTBot", "forged")),
        (lambda url: OPENAI.headers("FooBot/1.0", url), "/a", (False, "FooBot", "unverified")),
        (lambda url: Signer(CHATGPT).headers(BROWSER, url), "/shut", (True, None, None)),
    ],
)
def test_the_guard_goes_by_the_signer(headers, path, expected, sources, write):
    robots = write("User-agent: *\nDisallow: /shut\n\nUser-agent: FooBot\nDisallow: /\n")
    guard, sent = Guard(robots, **sources()), headers(f"https://shop.test{path}")
    raw = {name.encode(): value.encode() for name, value in {**sent, "Host": "shop.test"}.items()}
    for url, each in (
        (f"https://shop.test{path}", sent),
        (f"http://shop.test{path}", sent),
        (path, raw),
    ):
        decision = guard.decide(OUTSIDE, url, each)
        assert (decision.allowed, decision.token, decision.identity) == expected


def test_a_signer_outside_the_registry_verifies_itself_and_no_bot(sources, write):
    own = Signer("https://partner.test")
    guard = Guard(write("User-agent: *\nDisallow:\n"), **sources(own))
    decisions = [guard.decide(OUTSIDE, URL, own.headers(agent)) for agent in (BROWSER, AGENT)]
    assert [(each.token, each.identity) for each in decisions] == [
        (None, "verified"),
        ("Google-Agent", "forged"),
    ]


@pytest.mark.parametrize(
    "data",
    [
        SIGNER.directory.decode().encode("utf-16"),
        b"\xef\xbb\xbf" + SIGNER.directory,
        gzip.compress(SIGNER.directory),
        json.dumps(SIGNER.jwk).encode(),
        json.dumps({"keys": [None, {"kty": "EC"}, {"kty": "RSA", "n": 1}, SIGNER.jwk]}).encode(),
    ],
)
def test_keys_as_people_save_them(data, write):
    verifier = Verifier(keys={"agent.bot.goog": write(data, "keys.json")}, offline=True)
    assert verifier.signature(None, URL, SIGNER.headers()).status == "verified"


@pytest.mark.parametrize(
    "text", ["", "<html>", "[]", '{"keys": []}', '{"keys": [{"kty": "oct", "k": "c2VjcmV0"}]}']
)
def test_a_file_with_no_usable_key_is_refused(text, write):
    with pytest.raises(InputError, match=r"keys\.json"):
        Verifier(keys={GOOGLE: write(text, "keys.json")})


def arguments(headers):
    return [part for name, value in headers.items() for part in ("-H", f"{name}: {value}")]


def test_the_command_checks_a_signature_as_of_its_time(cli, write):
    keys = f"{CHATGPT}={write(OPENAI.directory, 'keys.json')}"
    command = ["verify", OUTSIDE, "--offline", "--keys", keys, "--url", URL]
    command += arguments(OPENAI.headers(created=NOW))
    done = cli(*command, "--time", "2027-01-15T08:00:10Z")
    assert done.status == 0
    assert f"as ChatGPT-User (OpenAI) The request is signed by {CHATGPT}." in done.prose
    late = cli(*command, "--time", NOW + 3600, "--format", "json")
    assert (late.status, late.records[0]["signature"]["status"]) == (3, "invalid")
    assert cli(*command, "--time", "soon").status == 2


def test_without_the_extra_a_signature_proves_nothing(write):
    def run(*more):
        hidden = "import sys; sys.modules.update(cryptography=None, http_message_signatures=None)"
        program = f"{hidden}; from botstance.cli import main; main()"
        command = ["verify", OUTSIDE, "--offline", "--url", URL, *arguments(SIGNER.headers(AGENT))]
        return subprocess.run(
            [sys.executable, "-c", program, *command, *more], capture_output=True, text=True
        )

    plain, keyed = run(), run("--keys", f"{GOOGLE}={write(SIGNER.directory, 'keys.json')}")
    assert (plain.returncode, plain.stdout.count('".[signatures]"')) == (3, 1)
    assert keyed.returncode == 2
    assert keyed.stderr.endswith('-m pip install ".[signatures]"\n')
