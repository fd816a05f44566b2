"""Keys fetched from a signer's directory, over TLS on loopback."""

import json
import ssl
import threading
import time

import pytest
import trustme
from servers import Site, redirect, reply
from signing import URL, Signer

from botstance import FetchSettings, Guard, Verifier, load_registry
from botstance.verification.signatures import keys, proofs
from botstance.verification.signatures.keys import KEY_DIRECTORY, read_keys

TYPE = ("Content-Type", f"{keys.MEDIA_TYPE}; charset=utf-8")
VENDOR = """name = "Acme"
[[tokens]]
token = "AcmeBot"
purpose = "agent"
verification.networks = ["192.0.2.0/24"]
verification.signature_agent = "{}"
"""


class World:
    def __init__(self, site, ca_file, write):
        self.site, self.now = site, int(time.time())
        self.signer = Signer(site.url)
        self.options = {
            "registry": load_registry(write(VENDOR.format(site.url), "acme.toml")),
            "settings": FetchSettings(ca_file=ca_file),
        }
        self.serve(reply(self.signer.directory, headers=[TYPE, ("Cache-Control", "no-store")]))
        self.verifier = Verifier(**self.options)

    def serve(self, response):
        self.site.routes[KEY_DIRECTORY] = response

    def proof(self, signer=None, at=None, verifier=None, **options):
        at = at or self.now
        headers = (signer or self.signer).headers(**{"created": at, **options})
        return (verifier or self.verifier).signature(None, URL, headers, time=at)


@pytest.fixture
def world(write, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Site({}, tls=context) as site:
        world = World(site, write(authority.cert_pem.bytes(), "ca.pem"), write)
        monkeypatch.setattr(keys, "clock", lambda: world.now)
        yield world


def test_one_fetch_serves_many_requests_and_later_runs(world):
    assert [world.proof().token for _ in range(3)] == ["AcmeBot"] * 3
    assert {world.proof(Signer(world.site.url)) for _ in range(3)} == {proofs.UNKNOWN_KEY}
    assert world.proof(verifier=Verifier(offline=True, **world.options)).token == "AcmeBot"
    assert len(world.site.requests) == 1


def test_nothing_is_fetched_offline_or_from_an_unlisted_origin(world):
    assert world.proof(verifier=Verifier(offline=True, **world.options)) == proofs.NO_KEYS_OFFLINE
    assert world.proof(verifier=Verifier()) == proofs.UNKNOWN_SIGNER
    assert world.verifier.signature("GPTBot", URL, world.signer.headers()) == proofs.OTHER_SIGNER
    assert world.site.connections == 0


def test_a_path_that_the_sender_chose_is_not_fetched(world):
    stranger = Signer(f"{world.site.url}/uploads/keys.json")
    world.site.routes["/uploads/keys.json"] = reply(stranger.directory, headers=[TYPE])
    assert world.proof(stranger) == proofs.UNKNOWN_KEY
    assert [each.path for each in world.site.requests] == [KEY_DIRECTORY]


def test_a_listed_url_is_fetched_as_written(world, write):
    signer = Signer(f"{world.site.url}/keys.json")
    world.site.routes["/keys.json"] = reply(signer.directory)
    registry = load_registry(write(VENDOR.format(signer.origin), "listed.toml"))
    verifier = Verifier(registry, settings=world.options["settings"])
    assert world.proof(signer, verifier=verifier).token == "AcmeBot"


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (redirect("/moved"), "it redirects"),
        (reply(b'{"keys": []}', 203, [TYPE]), "HTTP 203"),
        (reply(b'{"keys": []}', headers=[("Content-Type", "application/json")]), "its type"),
        (reply(b"<html>", headers=[TYPE]), "not JSON"),
        (reply(b" " * (2 << 20), headers=[TYPE]), "too large"),
        (reply(json.dumps({"keys": [{}] * 65}).encode(), headers=[TYPE]), "more than 64"),
    ],
)
def test_a_failed_fetch_keeps_the_old_keys(response, cause, world, tmp_path):
    world.proof()
    world.serve(response)
    world.now += 301
    assert world.proof().token == "AcmeBot"
    assert cause in world.verifier.notes[0]
    assert world.proof(verifier=Verifier(cache_dir=tmp_path, **world.options)) == proofs.NO_KEYS
    assert [each.path for each in world.site.requests] == [KEY_DIRECTORY] * 3


def test_a_withdrawn_key_still_verifies_earlier_requests(world):
    before, successor = world.now, Signer(world.site.url)
    world.proof()
    world.serve(reply(successor.directory, headers=[TYPE]))
    world.now += 301
    assert world.proof(successor).token == "AcmeBot"
    assert world.proof() == proofs.KEY_EXPIRED
    later_run = Verifier(offline=True, **world.options)
    assert world.proof(at=before, verifier=later_run).token == "AcmeBot"


def test_a_long_lived_signature_counts_for_a_day(world):
    assert world.proof(created=world.now - 86_400, life=10**9).token == "AcmeBot"
    assert world.proof(created=world.now - 90_000, life=10**9) == proofs.EXPIRED


def test_the_key_that_the_rfc_publishes_is_refused_unless_given(world, write):
    jwk = {"kty": "OKP", "crv": "Ed25519", "x": "JrQLj5P_89iXES9-vFgrIy29clF9CC_oPPsw3c5D0bs"}
    directory = json.dumps({"keys": [jwk]}).encode()
    world.serve(reply(directory, headers=[TYPE]))
    key_id = read_keys(directory)[0].thumbprint
    assert world.proof(key_id=key_id) == proofs.UNKNOWN_KEY
    trusting = Verifier(keys={world.site.url: write(directory, "keys.json")})
    assert world.proof(key_id=key_id, verifier=trusting) == proofs.MISMATCH


def test_the_guard_does_not_wait_for_keys(world, write):
    released, answer = threading.Event(), world.site.routes[KEY_DIRECTORY]
    world.serve(lambda request: released.wait(10) and answer)
    guard = Guard(write("User-agent: *\nDisallow: /shut\n"), **world.options)
    headers = world.signer.headers("AcmeBot/1.0")
    first = guard.decide("198.51.100.7", URL, headers)
    assert (first.allowed, first.identity) == (True, "unverified")
    released.set()
    deadline = time.monotonic() + 10
    while guard.decide("198.51.100.7", URL, headers).identity != "verified":
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert len(world.site.requests) == 1


@pytest.mark.parametrize("response", [reply(b"", 503), reply(b"<html>"), lambda _: None])
def test_the_guard_serves_while_the_key_host_is_down(response, world, write, caplog):
    world.serve(response)
    guard = Guard(write("User-agent: *\nDisallow: /private\n"), **world.options)

    def decided(url=URL):
        decision = guard.decide("203.0.113.9", url, world.signer.headers("AcmeBot/1", url))
        return decision.code, decision.identity

    deadline = time.monotonic() + 10
    while "could not be fetched" not in caplog.text:
        assert decided() == ("open", "unverified")
        assert time.monotonic() < deadline
        time.sleep(0.01)
    fetches = len(world.site.requests)
    assert {decided() for _ in range(20)} == {("open", "unverified")}
    assert decided("https://shop.test/private") == ("disallowed", "unverified")
    assert len(world.site.requests) == fetches
