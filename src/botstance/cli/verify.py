"""`botstance verify`."""

import re
from typing import TYPE_CHECKING

import click

from botstance._util.wording import shortened
from botstance.cli.bulk_options import verifier_options
from botstance.cli.options import complete_token, format_option
from botstance.cli.output import Status, show
from botstance.errors import InputError
from botstance.render.json_lines import json_line
from botstance.render.terminal import Tone, paragraph

if TYPE_CHECKING:
    from botstance.verification import Verifier

_OUTCOMES: dict[str, tuple[Status, Tone]] = {
    "verified": (Status.FINE, "strong"),
    "forged": (Status.NO, "error"),
    "unverified": (Status.UNKNOWN, "doubt"),
}


@click.command("verify")
@click.argument("address", metavar="IP")
@click.option(
    "--agent",
    metavar="TOKEN",
    default="",
    shell_complete=complete_token,
    help="The crawler's name, or the request's whole User-Agent.",
)
@click.option(
    "-H",
    "--header",
    "lines",
    metavar="'NAME: VALUE'",
    multiple=True,
    help="A header of the request, such as Signature. May be repeated.",
)
@click.option("--url", metavar="URL", default="", help="The URL of a signed request.")
@click.option("--method", metavar="METHOD", default="GET", help="Its method. Default: GET.")
@click.option(
    "--time",
    "when",
    metavar="TIME",
    help="When the request came, as 2027-01-01T12:00:00Z or seconds since 1970. Default: now.",
)
@format_option()
@verifier_options
def command(
    address: str,
    agent: str,
    lines: tuple[str, ...],
    url: str,
    method: str,
    when: str | None,
    output_format: str,
    verifier: "Verifier",
) -> Status:
    """Say whether a request came from the bot that it names.

    Exit status: 0 verified, 1 forged, 3 unverified.

    \b
    Example:
      botstance verify 66.249.66.1 --agent Googlebot
      botstance verify 192.0.2.7 --agent GPTBot --ranges GPTBot=gptbot.json
    """
    from botstance.verification.ranges import packed
    from botstance.verification.verdicts import SIGNED

    if not packed(address := address.strip()):
        raise InputError(f"{shortened(address)!r} is no IP address")
    headers = _headers(lines, agent)
    agent = headers.get("user-agent", "")
    if not agent and "signature-input" not in headers:
        raise click.UsageError("Missing option '--agent'.")
    if "signature-input" in headers and "://" not in url:
        raise click.UsageError("A signature is checked against the request's whole --url.")
    sender = verifier.verify_request(address, url, headers, method, _seconds(when))
    token, verdict, proof = sender.token, sender.verdict, sender.signature
    if token is None and proof is None:
        raise InputError(f"{shortened(agent)!r} names no known bot; `botstance bots` lists them")
    status, tone = _OUTCOMES[verdict.status]
    vendor = token and verifier.registry[token].vendor
    if output_format == "json":
        about = {"address": address, "token": token, "vendor": vendor, "signature": proof}
        show([json_line(verdict, **about, notes=verifier.notes)])
    else:
        name = f"{token} ({vendor})" if token else (proof and proof.signer) or "no known bot"
        claim = paragraph(f"{address} as {name}", f"{verdict.status}: ", tone)
        reasons = dict.fromkeys([verdict.reason, proof.reason] if proof else [verdict.reason])
        reasons.pop(SIGNED.reason, None)
        details = (*reasons, *verifier.notes)
        show([*claim, *(line for text in details for line in paragraph(text, "  "))])
    return status


def _headers(lines: tuple[str, ...], agent: str) -> dict[str, str]:
    headers: dict[str, str] = {}
    for line in lines:
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not colon or not re.fullmatch(r"[\w-]+", name := name.lower()):
            raise InputError(f"write the header {shortened(line)!r} as 'NAME: VALUE'")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers | {"user-agent": agent} if agent else headers


def _seconds(when: str | None) -> int | None:
    if when is None:
        return None
    from botstance.logs.formats.field_values import Clock

    if (seconds := Clock().seconds(when)) < 0:
        raise InputError(f"{shortened(when)!r} is no time; write it as 2027-01-01T12:00:00Z")
    return seconds
