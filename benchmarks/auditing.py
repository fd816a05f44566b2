"""Whole `audit` processes, on one site and on a list of sites whose every answer takes 100 ms."""

import asyncio
import tempfile
import threading
from pathlib import Path

from aiohttp import web
from commands import BOTSTANCE, measure
from timing import Limit

# An audit reads so many where they all agree.
PAGES = 60
SITES = 40
LATENCY = 0.1
PARAGRAPH = '<p>The harbour ferry runs every hour, and <a href="/news/1">more often</a> in May.</p>'
TERMS = '<a href="/terms">Terms</a>'


async def serve(read, latency, listed):
    async def answer(request):
        await asyncio.sleep(latency)
        origin, path = request.url.origin(), request.path
        if path == "/robots.txt":
            rules = "User-agent: GPTBot\nDisallow: /\n\nUser-agent: *\nDisallow: /drafts/\n"
            return web.Response(text=f"{rules}Sitemap: {origin}/sitemap.xml\n")
        if path == "/sitemap.xml":
            urls = "".join(f"<url><loc>{origin}/news/{each}</loc></url>" for each in range(listed))
            return web.Response(text=f"<urlset>{urls}</urlset>", content_type="application/xml")
        if path in ("/", "/terms") or path.startswith("/news/"):
            read.add(path)
            own = f"<p>Crossing {path.rpartition('/')[2]} left on time.</p>" * 3
            html = f"<!doctype html><title>News</title>{own}{PARAGRAPH * 600}{TERMS}"
            return web.Response(text=html, content_type="text/html")
        return web.Response(status=404)

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return f"http://127.0.0.1:{runner.addresses[0][1]}"


def site(read, latency=LATENCY, listed=2_000):
    """The URL of a running site with that many pages listed. Those asked for join `read`."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return asyncio.run_coroutine_threadsafe(serve(read, latency, listed), loop).result()


def jobs():
    read = set()
    url = site(read)

    def audit():
        figures = measure(BOTSTANCE, "audit", url)
        if len(read - {"/terms"}) != PAGES:
            raise SystemExit(f"the audit read {sorted(read)}, not {PAGES} pages")
        return figures

    yield Limit(f"audit of {PAGES} pages of 50 KB at 100 ms", {"s": 5}, audit)

    seen = [set() for _ in range(SITES)]
    urls = [site(each) for each in seen]

    def audit_list():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "sites.txt").write_text("\n".join(urls))
            arguments = "audit", "sites.txt", "--out", "audits", "--allow-private"
            # The run is one process.
            together = measure(BOTSTANCE, *arguments, cwd=folder)
        if any(len(each - {"/terms"}) != PAGES for each in seen):
            raise SystemExit(f"the run did not read {PAGES} pages of each site")
        in_turn = sum(measure(BOTSTANCE, "audit", each)["s"] for each in urls)
        print(f"   {together['s']:.1f} s together, {in_turn:.1f} s one after another")
        return {"of the time in turn": together["s"] / in_turn, "MB": together["MB"]}

    limits = {"of the time in turn": 0.25, "MB": 500}
    yield Limit(f"audit of a list of {SITES} such sites", limits, audit_list)
