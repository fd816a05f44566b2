"""In these tests 127.0.0.2 and 127.0.0.3 count as public, and 127.0.0.1 as private."""

import asyncio

import pytest
from servers import ROBOTS, Site, redirect, reply

from botstance.net.addresses import is_public
from botstance.net.targets import capture_targets
from botstance.stance.capture import Failure

PUBLIC = "127.0.0.2"


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1",
     "192.0.0.8", "198.18.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1%1", "fc00::1",
     "fec0::1", "ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1", "::ffff:0:10.0.0.1", "64:ff9b::a00:1",
     "64:ff9b:1::1", "2002:a00:1::", "2001::1", "2001:db8::1"],
)  # fmt: skip
def test_private_addresses(address):
    assert not is_public(address)


@pytest.mark.parametrize(
    "address", ["8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"]
)
def test_public_addresses(address):
    assert is_public(address)


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "127.0.0.1.", "inside.test",
     "two.test", "localhost", "[::1]", "[::ffff:127.0.0.1]", "127.0.0.2@127.0.0.1"],
)  # fmt: skip
def test_a_public_host_cannot_redirect_to_a_private_one(serve, fetch, dns, host):
    dns.records |= {"inside.test": ["127.0.0.1"], "two.test": ["127.0.0.1", "127.0.0.9"]}
    inside = serve(reply())
    site = serve(redirect(f"http://{host}:{inside.port}/robots.txt"), host=PUBLIC)
    assert fetch(site.url).failure is Failure.PRIVATE_ADDRESS
    assert inside.connections == 0


@pytest.mark.parametrize(
    ("first", "second"), [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", PUBLIC), (PUBLIC, "127.0.0.3")]
)
def test_other_redirects_are_followed(serve, fetch, first, second):
    target = serve(reply(), host=second)
    assert fetch(serve(redirect(f"{target.url}/robots.txt"), host=first).url).body == ROBOTS


def test_a_private_start_does_not_excuse_a_later_public_host(serve, fetch):
    inside = serve(reply())
    outside = serve(redirect(f"{inside.url}/robots.txt"), host=PUBLIC)
    assert (
        fetch(serve(redirect(f"{outside.url}/robots.txt")).url).failure is Failure.PRIVATE_ADDRESS
    )


def test_a_name_that_turns_private_between_hops_is_refused(serve, fetch, dns):
    inside = serve(reply())

    def rebind(request):
        dns.records["site.test"] = ["127.0.0.1"]
        return redirect(f"http://site.test:{inside.port}/robots.txt")

    dns.records["site.test"] = [PUBLIC]
    site = serve(rebind, host=PUBLIC)
    assert fetch(f"http://site.test:{site.port}").failure is Failure.PRIVATE_ADDRESS
    assert inside.connections == 0


def test_a_name_with_both_kinds_of_address_is_reached_at_the_public_one(serve, fetch, dns):
    dns.records["site.test"] = ["127.0.0.1", PUBLIC]
    site = serve(reply(), host=PUBLIC)
    assert fetch(f"http://site.test:{site.port}", allow_private=False).body == ROBOTS


def test_pooled_connections_do_not_slip_past(start, make_client):
    inside = start(Site({"/": reply()}))
    outside = start(Site({"/": redirect(inside.url)}, host=PUBLIC))

    async def run():
        async with make_client(keep_alive=True) as client:
            urls = [inside.url, inside.url, outside.url, outside.url]
            captures = [await client.get(url) for url in urls]
            return [*captures, await client.get(inside.url, public_only=True)]

    failures = [capture.failure for capture in asyncio.run(run())]
    assert failures == [None, None, *[Failure.PRIVATE_ADDRESS] * 3]
    assert (inside.connections, len(inside.requests), outside.connections) == (1, 2, 1)


def test_private_addresses_can_be_refused_from_the_first_hop(serve, settings):
    site = serve(reply())
    [capture] = capture_targets([site.url], settings(allow_private=False))
    assert (capture.failure, site.connections) == (Failure.PRIVATE_ADDRESS, 0)
