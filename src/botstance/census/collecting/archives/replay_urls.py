"""Imports a list of the URLs at which archives replay robots.txt files."""

from contextlib import suppress

from botstance._util.patterns import regex
from botstance._util.wording import counted, duration
from botstance.census.collecting.archives.archive import usual_rate
from botstance.census.collecting.archives.client import (
    ArchiveClient,
    ArchiveStoppedError,
    GapError,
    archive_client,
    stamp_of,
)
from botstance.census.collecting.archives.importer import Importer
from botstance.census.collecting.archives.table_columns import replay_in
from botstance.census.collecting.held_records import recorded_entry
from botstance.census.recorded_redirects import location_in
from botstance.errors import InputError
from botstance.inputs.datasets.readers import url_batches
from botstance.inputs.datasets.rows import as_text
from botstance.net.failures import FetchError, next_hop
from botstance.net.privacy import source_key
from botstance.net.settings import FetchSettings
from botstance.stance.capture import REDIRECT_STATUSES, Capture, Failure, Redirect

_STAMP = regex(r"/(\d{4,17})(?:[a-z]{2}_)?/")


async def import_replays(importer: Importer, path: str) -> list[str]:
    """Store each replay as its site's capture. Returns why any was not; those stay pending."""
    urls = _unread(importer, path)
    importer.pending = len(urls)
    errors: list[str] = []
    rate = min(map(usual_rate, urls), default=0)
    if not urls:
        return errors
    if seconds := len(urls) * 60 / rate:
        importer.say(
            f"Asking for {counted(len(urls), 'replay')}, which takes at least {duration(seconds)}."
        )
    async with archive_client(importer.settings, rate, rate) as client:
        with importer.progress("replay", len(urls)) as advance:
            for url, key in urls.items():
                advance(1)
                try:
                    captures = await _with_targets(client, url)
                except GapError as error:
                    errors.append(f"the archive did not give {url}: {error}")
                    continue
                except ArchiveStoppedError as error:
                    is_private = str(error) == Failure.PRIVATE_ADDRESS
                    hint = "; allow it with --allow-private" if is_private else ""
                    return [*errors, f"the archive was asked no more: {error}{hint}"]
                for capture in captures:
                    if capture.ends_at_robots_txt:
                        importer.add(recorded_entry(capture))
                    else:
                        importer.hold(capture)
                importer.note(key)
                importer.pending -= 1
                importer.end_row()
    return errors


async def _with_targets(client: ArchiveClient, url: str) -> list[Capture]:
    """The capture, and those nearest to it of the URLs to which it redirects."""
    captures = [first := await client.replay(url)]
    archive, hops = _STAMP.split(url, 1)[0], []
    with suppress(FetchError, GapError):
        while (last := captures[-1]).status in REDIRECT_STATUSES and first.fetched_at:
            hops.append(Redirect(last.url or "", last.status or 0))
            _, target = next_hop(hops, location_in(last.headers), FetchSettings().max_redirects)
            stamp = stamp_of(first.fetched_at)
            captures.append(await client.replay(f"{archive}/{stamp}id_/{target}"))
    return captures


def _unread(importer: Importer, path: str) -> dict[str, str]:
    """The URLs that give each body as it was captured, with the keys by which they are noted."""
    urls: dict[str, str] = {}
    batches = url_batches(path, importer.url_titles)
    cells = (x for batch in batches for x in as_text(batch[0]).to_pylist())
    for number, cell in enumerate(cells, 1):
        try:
            if not (url := replay_in(cell or "")):
                raise InputError(
                    "it is no replay of a robots.txt; list hosts in a file of their own"
                )
        except InputError as error:
            importer.counts.reject(f"row {number:,}: {error}")
            continue
        url = _STAMP.sub(r"/\1id_/", url, 1)
        importer.counts.duplicates += url in urls
        urls[url] = f"{importer.writer.snapshot} replay {source_key(url)}"
    return {url: key for url, key in urls.items() if key not in importer.notes}
