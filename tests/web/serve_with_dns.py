"""The web tester, asking only the name server given, for which the command has no option."""

import sys
from contextlib import suppress

from botstance import FetchSettings, load_registry
from botstance.web.limits import ServerSettings
from botstance.web.server import serve

if __name__ == "__main__":
    nameserver, ca_file, *flags = sys.argv[1:]
    fetch = FetchSettings(
        nameservers=(nameserver,), ca_file=ca_file, allow_private="--allow-private" in flags
    )
    settings = ServerSettings(
        fetch=fetch, host="127.0.0.1", other_hosts=(), rate=2000, fetch_rate=600, work_seconds=60
    )
    with suppress(KeyboardInterrupt):
        serve(load_registry(), settings, 0, lambda url: print(url, flush=True))
