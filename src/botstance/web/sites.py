"""Targets on the web. Nothing here can open a file, whatever a client names."""

import aiohttp

from botstance._util.wording import shortened
from botstance.errors import InputError
from botstance.net.addresses import Guard, is_public
from botstance.net.origin import Origin, parse_origin
from botstance.net.settings import FetchSettings
from botstance.stance.capture import Capture, Failure
from botstance.web.limits import RefusalError

_PRIVATE = "a private, loopback or link-local address"


def origin_of(target: str) -> Origin:
    origin = parse_origin(target)
    if origin.host.endswith(".txt") or not origin.host.strip("-_"):
        raise InputError(f"{target!r}: not a valid host; send a file's text as `robots`")
    return origin


def refuse_private(capture: Capture) -> None:
    """Raise 403 if the client's guard stopped at a private address."""
    if capture.failure is not Failure.PRIVATE_ADDRESS:
        return
    if capture.redirects:
        where = shortened(capture.final_url or "", 200)
        raise RefusalError(403, f"the site redirects to {where}, which is at {_PRIVATE}")
    raise _private(parse_origin(capture.url or ""))


def _private(origin: Origin) -> RefusalError:
    reason = f"{origin.host} is at {_PRIVATE}, which this server does not fetch"
    return RefusalError(403, f"{reason}; start it with --allow-private")


async def refuse_early(origin: Origin, settings: FetchSettings) -> None:
    """Refuse a private site that is fetched later, when a status is too late. It is no guard."""
    if settings.allow_private:
        return
    resolver = aiohttp.AsyncResolver(nameservers=settings.nameservers or None)
    try:
        if not any(await Guard(is_public, resolver).publicness(origin.host)):
            raise _private(origin)
    finally:
        await resolver.close()
