"""The 403 for a target at a private address. It is the HTTP client that refuses to dial one."""

import aiohttp

from botstance._util.wording import shortened
from botstance.net.addresses import PublicAddresses, is_public
from botstance.net.origin import Origin, parse_origin
from botstance.net.settings import FetchSettings
from botstance.stance.capture import Capture, Failure
from botstance.web.limits import RefusalError

_PRIVATE = "a private, loopback or link-local address"


def refuse_private(capture: Capture) -> None:
    """Raise 403 if the fetch stopped at a private address."""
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
    """Raise 403 before an audit starts, since its fetches come too late to set a status."""
    if settings.allow_private:
        return
    resolver = aiohttp.AsyncResolver(nameservers=settings.nameservers or None)
    try:
        if not any(await PublicAddresses(is_public, resolver).publicness(origin.host)):
            raise _private(origin)
    finally:
        await resolver.close()
