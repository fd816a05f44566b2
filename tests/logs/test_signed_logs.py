"""Logs that hold the signature's headers."""

import json
import subprocess
import sys

import pytest
from signing import BROWSER, CHATGPT, GOOGLE, Signer

from botstance import Verifier, read_logs
from botstance.logs import reader

AGENT = "Mozilla/5.0 (compatible; Google-Agent)"
INSIDE, OUTSIDE = "192.0.2.7", "198.51.100.7"
THEN = 1_767_225_600
SIGNER, OPENAI = Signer(), Signer(CHATGPT)
NAMES = ("User-Agent", "Signature", "Signature-Input", "Signature-Agent")
NGINX = '$remote_addr $host $msec "$request" $status ' + " ".join(
    f'"$http_{name.lower().replace("-", "_")}"' for name in NAMES
)
APACHE = '%h %V %{sec}t "%r" %>s ' + " ".join(f'"%{{{name}}}i"' for name in NAMES)


def signed(signer, agent, path, created=THEN):
    return path, signer.headers(agent, f"https://shop.test{path}", created=created)


REQUESTS = [
    (OUTSIDE, *signed(SIGNER, AGENT, "/a?b=c")),
    (OUTSIDE, *signed(SIGNER, AGENT, "/a", THEN - 3600)),
    (INSIDE, *signed(SIGNER, AGENT, "/a", THEN - 3600)),
    (OUTSIDE, *signed(OPENAI, BROWSER, "/shut?utm_source=chatgpt.com")),
    (OUTSIDE, *signed(OPENAI, "python-requests/2.32", "/a")),
    (OUTSIDE, *signed(OPENAI, "GPTBot/1.4", "/a")),
    (OUTSIDE, *signed(Signer(CHATGPT), BROWSER, "/shut")),
    (OUTSIDE, "/shut", {"User-Agent": BROWSER}),
]


def quoted(escape):
    def line(address, path, headers):
        values = (headers.get(name, "-").replace('"', escape) for name in NAMES)
        fields = " ".join(f'"{each}"' for each in values)
        return f'{address} shop.test {THEN} "GET {path} HTTP/1.1" 200 {fields}'

    return line


def flat(address, path, headers):
    record = {"timestamp": THEN, "client_ip": address, "host": "shop.test", "url": path}
    record |= {"request_method": "GET", "response_status": 200}
    return json.dumps(
        record | {name.lower().replace("-", "_"): headers.get(name, "(null)") for name in NAMES}
    )


def caddy(address, path, headers):
    request = {"remote_ip": address, "method": "GET", "host": "shop.test", "uri": path}
    request["headers"] = {name: [value] for name, value in headers.items()}
    return json.dumps({"ts": THEN + 0.5, "request": request, "status": 200})


@pytest.fixture
def report(write):
    def read(lines, **options):
        keys = {
            GOOGLE: write(SIGNER.directory, "g.json"),
            CHATGPT: write(OPENAI.directory, "o.json"),
        }
        ranges = dict.fromkeys(("Google-Agent", "GPTBot"), write("192.0.2.0/24\n", "ranges.txt"))
        return read_logs(
            write("\n".join(lines) + "\n", "access.log"),
            robots=write("User-agent: *\nDisallow: /shut\n"),
            verifier=Verifier(keys=keys, ranges=ranges, offline=True),
            **options,
        )

    return read


@pytest.mark.parametrize(
    ("line", "log_format"),
    [
        (quoted("\\x22"), NGINX),
        (quoted('\\"'), NGINX),
        (quoted('\\"'), APACHE),
        (flat, None),
        (caddy, None),
    ],
)
def test_signatures_count_as_of_each_line(line, log_format, report):
    found = report([line(*each) for each in REQUESTS], log_format=log_format)
    assert {
        bot.token: (bot.hits, bot.verified, bot.forged, bot.violations) for bot in found.bots
    } == {
        "Google-Agent": (3, 2, 1, 0),
        "ChatGPT-User": (2, 2, 0, 1),
        "GPTBot": (1, 0, 1, 0),
    }
    assert (found.requests, found.other_bots) == (8, [])
    assert not any(each.visits for each in found.referrals)
    assert "The signature of 2 requests proved nothing. The signature had expired." in found.notes


def test_a_log_with_no_host_needs_one_given(report):
    lines = [quoted("\\x22")(*REQUESTS[0]).replace(" shop.test", "")]
    log_format = NGINX.replace(" $host", "")
    assert any("give --host" in note for note in report(lines, log_format=log_format).notes)
    assert report(lines, log_format=log_format, host="shop.test").bots[0].verified == 1


def test_workers_give_the_same_report(report, monkeypatch):
    lines = [caddy(*each) for each in REQUESTS] * 20
    whole = report(lines, workers=1)
    monkeypatch.setattr(reader, "SHARD_BYTES", 9_000)
    assert report(lines, workers=2) == whole
    assert sum(bot.verified for bot in whole.bots) == 80


def test_a_trial_of_the_guard_checks_signatures(cli, write):
    log = write("".join(caddy(*each) + "\n" for each in REQUESTS), "access.log")
    options = ["--robots", write("User-agent: *\nDisallow: /shut\n"), "--offline"]
    options += ["--ranges", f"Google-Agent={write(INSIDE, 'ranges.txt')}"]
    for place, signer in enumerate((SIGNER, OPENAI)):
        options += ["--keys", f"{signer.origin}={write(signer.directory, f'{place}.json')}"]
    (trial,) = cli("guard", "try", log, *options, "--format", "json").records
    assert [(each["token"], each["code"], each["hits"]) for each in trial["denials"]] == [
        ("ChatGPT-User", "disallowed", 1),
        ("Google-Agent", "forged", 1),
    ]


def test_a_log_with_no_signature_loads_no_cryptography(write):
    log = write(caddy(*REQUESTS[-1]), "access.log")
    program = (
        f"import sys, botstance as b; b.read_logs({str(log)!r}, verifier=b.Verifier(offline=True));"
        "print({'cryptography', 'http_message_signatures'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
