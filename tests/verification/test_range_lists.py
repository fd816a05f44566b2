import json
from ipaddress import ip_address, ip_network

import pytest
import real_data
from hypothesis import given
from hypothesis import strategies as st

from botstance import InputError
from botstance.registry.toml_files import cdn_networks
from botstance.verification import proxy_predicate
from botstance.verification.list_formats import created, list_text, read_ranges
from botstance.verification.ranges import RangeSet, parse_ranges

WANTED = parse_ranges(["192.0.2.7", "2001:db8::/32"])
SERVICES = """
[[services]]
name = "claude-agent"
prefix_sets = ["browsers"]
[[services]]
name = "Tools"
prefix_sets = ["tools"]
[[prefix_sets]]
name = "browsers"
ipv4_prefixes = ["192.0.2.7/32"]
ipv6_prefixes = ["2001:db8::/32"]
[[prefix_sets]]
name = "tools"
ipv4_prefixes = ["203.0.113.0/24"]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        '{"n": "x", "prefixes": [{"ipv4Prefix": "192.0.2.7"}, {"ipv6Prefix": "2001:db8::/32"}]}',
        '{"addresses": ["192.0.2.7"], "ipv6_addresses": ["2001:db8::/32"]}',
        '["192.0.2.7/32", "2001:DB8::1/32"]',
        "<!doctype html><p>Try 203.0.113.9</p><code>{&quot;prefixes&quot;: [{<b>&quot;ipv4Prefix"
        '&quot;</b>: &quot;192.0.2.7&quot;}, {"ip_prefix":\n"2001:db8::/32"}]}</code>',
        SERVICES,
        "# 203.0.113.0/24\r\n192.0.2.7 # was 203.0.113.0/24\r\n\r\n 2001:db8::/32\xa0\r\n",
        'Bots on 01.02.2026\n\nName;Range\nA;"192.0.2.7"\n;\nB;2001:db8::/32;2026-02-01 10:00:00\n',
        "192.0.2.7 - 192.0.2.7, 2001:db8::/32",
        "allow 192.0.2.7/32;\nallow 2001:db8::/32;\ndeny all;",
        "allow 192.0.2.7;\nallow 2001:db8::/32;",
        "::ffff:192.0.2.7/128\r2001:db8::/32",
    ],
)
def test_shapes(text, encoding):
    assert read_ranges(list_text(text.encode(encoding)), "Claude-Agent") == WANTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("192.0.2.7\n192.0.2.300", "line 2: '192.0.2.300' is no address"),
        ("192.0.2.0/33", "is no address"),
        ("192.0.2.*", "is no address"),
        ('{"prefixes": [', "not valid JSON"),
        ("[[prefix_sets]]\nname = 3", "not a valid TOML"),
        (SERVICES, "none is named GPTBot"),
    ],
)
def test_a_doubtful_list_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_ranges(text, "GPTBot")


@pytest.mark.parametrize(
    "text",
    [
        *(f"192.0.2.16{each}192.0.2.31" for each in (",", "\t", " ", "\u2013", " \u2014 ", " to ")),
        *(f"192.0.2.16{each}192.0.2.31" for each in ("..", " .. ", " -> ", " bis ", '","', "~")),
        *(f"192.0.2.16{each}255.255.255.240" for each in ("/", " ", ",", " netmask ")),
        *(f"{each}192.0.2.16/28" for each in ("- ", "* ", "1. ", "ip4:", "#1,", "\u200b", "deny ")),
        "| Range | Bot |\n|---|---|\n| `192.0.2.16/28` | GPTBot |",
        "192.0.2.16 / 28 - GPTBot, Chrome/120.0.0.0",
        "192.0.2.21/28",
        "ip,prefix_length\n(text),(bits)\n192.0.2.16,28.0",
        '// Ours\n```json\n[{"ip": "192.0.2.16", "prefix_length": 28.0}]\n```',
        'Our list\nStart IP;Note;End IP\n192.0.2.16;"a;b";192.0.2.31\n',
        "ip,prefix_length,seen\n192.0.2.16,28,2026-01-01\n",
        '[{"start": "192.0.2.16", "end": "192.0.2.31", "id": 3}]',
        '{"ranges": [{"startAddress": "192.0.2.16", "endAddress": "192.0.2.31"}]}',
        '[{"ip": "192.0.2.16", "prefix_length": 28}]',
        '[{"network": "192.0.2.16", "netmask": "255.255.255.240"}]',
        '[{"prefix": "192.0.2.16", "cidr": "/28", "note": "not 203.0.113.9"}]',
        '[["192.0.2.16", "192.0.2.31"]]',
        '[{"range": ["192.0.2.16", "192.0.2.31"]}]',
        '["192.0.2.16 \\u2013 192.0.2.31"]',
        '{"192.0.2.16/28": "GPTBot"}',
        '{"ipv4": "192.0.2.16/28", "ipv6": [], "your_ip": "203.0.113.9"}',
        '{"GPTBot": ["192.0.2.16/28"], "ChatGPT-User": ["203.0.113.0/24"]}',
        '{"name": "GPTBot"}\n{"cidr": "192.0.2.16/28"}\n',
    ],
)
def test_ways_to_write_one_range(text):
    assert read_ranges(list_text(text.encode()), "GPTBot") == parse_ranges(["192.0.2.16/28"])


@pytest.mark.parametrize(
    "text",
    [
        "192.0.2.16, 203.0.113.9",
        "ip,hits\n192.0.2.16,28\n203.0.113.9,4",
        "Require ip 192.0.2.16 203.0.113.9",
        '[{"id": 28, "ip": "192.0.2.16"}, {"id": 29, "ip": "203.0.113.9"}]',
    ],
)
def test_lone_addresses_stay_lone(text):
    assert read_ranges(text, "GPTBot") == parse_ranges(["192.0.2.16", "203.0.113.9"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("192.0.2.16/28\n198.51.100.0/2", "line 2: .* too wide"),
        ('["0.0.0.0/0"]', "too wide"),
        ("2001:db8::1/12", "too wide"),
        ("192.0.2.16-203.0.113.9", "too wide"),
        ("192.0.2.16/18", "not the start"),
        ("192.0.2.31-192.0.2.16", "is no address"),
        ("192.0.2.16 - 31", "is no address"),
        ("192.0.2.16 0.0.0.15", "is no address"),
        ("192.0.2.10,192.0.2.20", "the ends of a range"),
        ("192.0.2.16,28", "Write it as 192.0.2.16/28"),
        ('[["192.0.2.16", 28]]', "Write it as 192.0.2.16/28"),
        ('[{"start": "192.0.2.16", "count": 16}]', "half a range"),
        ("start,end\n192.0.2.0,192.0.2.9\n192.0.2.16", "line 3: .* half a range"),
        ("- start: 192.0.2.16\n  end: 192.0.2.31", "on one line"),
        ("- ip: 192.0.2.16\n  prefix_length: 28", "on one line"),
        ('ranges = [{"ip": "192.0.2.16", "prefix_length": 28}]', "on one line"),
        ("ip,prefix_length\n192.0.2.16,n/a", "half a range"),
        ('[{"ip": "192.0.2.16", "prefix_length": null}]', "half a range"),
        ("allow 192.0.2.0/24;\ndeny 192.0.2.9;", "admits and excludes"),
        ("192.0.2.0/24\nIt was saved from 203.0.113.9\n", "in a sentence"),
        ('{"errors": [{"ip": "203.0.113.9"}]}', "error message"),
        ("<h1>403</h1><p>203.0.113.9</p>", "web page"),
        ('<code>[{"ipv4Prefix": "192.0.2.7"}, {"ipv4Prefix": "192.0.2.1', "cut short"),
        *((each, "no address range") for each in ("", "\n", "[]", '{"prefixes": []}', "# none")),
    ],
)
def test_a_list_is_never_half_read(text, message):
    with pytest.raises(InputError, match=message):
        read_ranges(list_text(text.encode()), "GPTBot")


@pytest.mark.parametrize("last", ["198.51.100.128/25", "2001:db8:12::/48"])
def test_a_list_cut_inside_its_last_line_is_refused(last):
    whole = "192.0.2.0/28\n192.0.2.32/28\n192.0.2.64/28\n"
    for length in range(1, len(last)):
        with pytest.raises(InputError, match="line 4"):
            read_ranges(list_text((whole + last[:length]).encode()), "GPTBot")
    assert len(read_ranges(list_text(f"{whole}203.0.113.9\n".encode()), "GPTBot")) == 4


def test_the_date_that_a_list_states():
    for text in (
        '{"creationTime": "2024-01-03T10:00:00.121331+00:00"}',
        '{"creationTime": 1704240000000, "n": 1}',
        "<code>&quot;creationTime&quot;: <b>&quot;2024-01-03&quot;</b></code>",
        "schema = 1\nmodified = 2024-01-03T10:00:00Z",
    ):
        assert created(text) == 1_704_240_000
    assert created('{"creationTime": "", "prefixes": []}') is None
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        created('{"creationTime": "03/01/2024"}')


def test_the_vendors_real_lists_are_read_whole():
    paths = list(real_data.path("ipranges").glob("*.json"))
    assert paths
    for path in paths:
        prefixes = json.loads(path.read_bytes())["prefixes"]
        networks = [ip_network(each.get("ipv4Prefix") or each["ipv6Prefix"]) for each in prefixes]
        expected = [(each[0].packed, each[-1].packed) for each in networks]
        assert read_ranges(list_text(path.read_bytes()), "GPTBot") == expected


@given(st.lists(st.tuples(st.integers(0, 255), st.integers(24, 32)), max_size=6))
def test_a_set_agrees_with_the_standard_library(blocks):
    texts = [f"255.255.255.{last}/{length}" for last, length in blocks]
    networks = [ip_network(text, strict=False) for text in texts]
    ranges = RangeSet(parse_ranges(texts))
    for address in ip_network("255.255.255.0/24"):
        assert ranges.holds(address.packed) == any(address in each for each in networks)
    assert not ranges.holds(ip_address("ffff:ff00::").packed)


def test_every_cdn_range_is_valid():
    for networks in cdn_networks().values():
        assert len(parse_ranges(networks)) == len([ip_network(each) for each in networks])


def test_trusted_proxies():
    trusted = proxy_predicate(["Cloudflare, private", "192.0.2.0/25", "2001:db8::1"])
    assert all(map(trusted, ["172.70.1.1", "::ffff:10.0.0.1", "192.0.2.9", "2001:db8::1"]))
    assert not any(map(trusted, ["151.101.1.1", "192.0.2.200", "proxy.example", ""]))
    with pytest.raises(InputError, match=r"cloudflare, fastly, cloudfront.* or private"):
        proxy_predicate(["nosuchcdn"])
