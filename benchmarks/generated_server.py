"""Serves a generated site on loopback. A page is written when it is asked for."""

import asyncio
import gzip
import random
import re
import threading
from contextlib import contextmanager
from html import escape
from typing import NamedTuple
from urllib.parse import quote, unquote

from aiohttp import web
from generated_sites import Page
from generated_text import LANGUAGES, name, paragraph, sentence

XMLNS = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
APP = """fetch(location.pathname + "?fragment").then(reply => reply.text())
.then(html => { document.getElementById("root").innerHTML = html })"""
SLIPS = ("Host: www.localhost", "Disallow: /admin/", "Noindex: /tmp/", "Disallow: /*?s=")


class Served(NamedTuple):
    url: str
    requests: list[str]


@contextmanager
def serve(answer):
    """Runs a server whose responses are `answer(origin, path, request)`."""
    requests = []

    async def handle(request):
        path = unquote(request.rel_url.raw_path)
        requests.append(path)
        return answer(origin, path, request)

    async def start():
        runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    loop = asyncio.new_event_loop()
    runner = loop.run_until_complete(start())
    origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield Served(origin, requests)
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def html(text, status=200, headers=None):
    return web.Response(text=text, status=status, headers=headers, content_type="text/html")


def error(status):
    title = f"{status} {web.Response(status=status).reason}"
    return html(f"<html><title>{title}</title><h1>{title}</h1><hr>nginx</html>", status)


def sitemap(urls, root="urlset", item="url"):
    items = "".join(f"<{item}><loc>{escape(url)}</loc></{item}>\n" for url in urls)
    text = f'<?xml version="1.0" encoding="UTF-8"?>\n<{root} {XMLNS}>\n{items}</{root}>'
    return web.Response(body=text.encode(), content_type="application/xml")


def elsewhere(origin, label):
    """Another host's name for this same server, so that nothing else can be reached."""
    return origin.replace("127.0.0.1", f"{label}.localhost")


class Theme:
    """A site's template and habits. Call it for the response to a request."""

    def __init__(self, site):
        self.site = site
        rng, code = random.Random(f"theme {site.seed}"), site.language
        self.words = LANGUAGES[code]
        self.brand = name(rng, code)
        self.semantic = rng.random() < 0.6
        self.analytics = rng.random() < 0.7
        self.sidebar = rng.random() < 0.35
        self.excerpts = rng.random() < 0.5
        self.echoes = rng.random() < 0.5
        self.bare_shell = rng.random() < 0.5
        self.titled_shell = rng.random() < 0.3
        self.bare_wall = rng.random() < 0.5
        self.canonical = rng.choice(["absolute", "absolute", "absolute", "relative", None])
        self.escapes = rng.choice(["upper", "upper", "lower", None])
        self.slips = rng.sample(SLIPS, rng.choice([0, 0, 1, 2]))
        self.declares_sitemap = rng.random() < 0.85
        self.soft = any("soft 404" in page.faults for page in site.pages)
        self.menu = self.links([site.home, *(part.lists[0] for part in site.parts), site.contact])
        self.footer = "".join(f"<p>{sentence(rng, code)}</p>" for _ in range(rng.randint(1, 8)))
        self.delivery = paragraph(rng, code)

    def __call__(self, origin, path, request):
        site = self.site
        if path == "/robots.txt":
            return web.Response(text=self.robots(origin))
        if path in site.sitemaps:
            response = sitemap(origin + self.href(page.path) for page in site.sitemaps[path])
            if path.endswith(".gz"):
                return web.Response(
                    body=gzip.compress(response.body), content_type="application/gzip"
                )
            return response
        if path == "/sitemap.xml" and site.sitemaps:
            return sitemap((origin + each for each in site.sitemaps), "sitemapindex", "sitemap")
        if path.startswith("/static/"):
            return web.Response(text=APP if "app" in path else "", content_type="text/javascript")
        if path == "/consent":
            return self.wall(origin, request.query.get("next", "/"))
        if page := site.by_path.get(path):
            return self.page(origin, page, request)
        if path.startswith("/intl/") and (page := site.by_path.get(path[len("/intl/xx") :])):
            return self.page(origin, Page(path, page.kind, path.split("/")[2]), request)
        return self.missing(origin, path, 200 if self.soft else 404)

    def href(self, path):
        if self.escapes == "lower":
            return re.sub("%..", lambda found: found[0].lower(), quote(path, "/*$"))
        return quote(path, "/*$") if self.escapes else path

    def robots(self, origin):
        rules, lines = self.site.rules, []
        for token, patterns in rules.items():
            closed = dict.fromkeys(["/admin/", *rules["*"], *patterns])
            lines += [f"User-agent: {token}", *(f"Disallow: {self.href(each)}" for each in closed)]
            lines += [*self.slips, ""]
        if self.site.sitemaps and self.declares_sitemap:
            lines.append(f"Sitemap: {origin}/sitemap.xml")
        return "\n".join(lines) + "\n"

    def page(self, origin, page, request):
        faults, agent = page.faults, request.headers.get("User-Agent", "").lower()
        if any(token.lower() in agent for token in page.denied) or "403" in faults:
            return error(403)
        if "500" in faults:
            return error(500)
        if faults & {"404", "soft 404"}:
            return self.missing(origin, page.path, 404 if "404" in faults else 200)
        if "redirect home" in faults:
            return html("", 301, {"Location": f"{origin}/"})
        if "redirect to wall" in faults:
            return html("", 302, {"Location": f"{origin}/consent?next={quote(page.path, '')}"})
        if "wall" in faults:
            return self.wall(origin, page.path)
        if "fragment" in request.query:
            return html(self.content(page))
        title, head = self.title(page), self.head(origin, page)
        if "shell" in faults:
            title = title if self.titled_shell else self.brand
            head += '<script type="module" src="/static/app.3f9c1b.js"></script>'
            body = f'<div id="root">{"" if self.bare_shell else self.words.loading}</div>'
            body = body if self.bare_shell else self.frame(body, page.path)
        else:
            body = self.frame(self.content(page), page.path)
        headers = {"X-Robots-Tag": "noindex"} if "noindex header" in faults else None
        return html(self.document(origin, title, body, head, page.language), headers=headers)

    def head(self, origin, page):
        tags = [each.split()[0] for each in ("noindex meta", "nosnippet") if each in page.faults]
        head = f'<meta name="robots" content="{", ".join(tags) or "max-image-preview:large"}">'
        path = self.href(page.path)
        if "canonical to staging" in page.faults:
            target = elsewhere(origin, "staging") + path
        elif "canonical to translation" in page.faults:
            target = f"{origin}/intl/{'de' if page.language == 'en' else 'en'}{path}"
        else:
            target = {"absolute": origin + path, "relative": path, None: None}[self.canonical]
        return head + (f'<link rel="canonical" href="{target}">' if target else "")

    def missing(self, origin, path, status):
        echo = f"<p><code>{escape(path)}</code></p>" if self.echoes else ""
        body = self.frame(f"<p>{self.words.missing}</p>{echo}", path)
        return html(self.document(origin, self.brand, body), status)

    def wall(self, origin, path):
        field = f'<input type="hidden" name="next" value="{escape(path)}">'
        body = f'<p>{self.words.consent}</p><form method="post">{field}<button>OK</button></form>'
        body = body if self.bare_wall else self.frame(body, path)
        return html(self.document(origin, self.brand, body))

    def document(self, origin, title, body, head="", language=None):
        if self.analytics:
            head += f'<script async src="{elsewhere(origin, "stats")}/static/tag.js"></script>'
            head += "<script>window.dataLayer = window.dataLayer || []</script>"
        return (
            f'<!doctype html>\n<html lang="{language or self.site.language}"><head>'
            f'<meta charset="utf-8"><title>{title}</title>{head}</head>\n<body>{body}</body></html>'
        )

    def frame(self, content, path):
        blocks = {"header": f"<p>{self.brand}</p>", "nav": self.menu, "main": content}
        if self.sidebar:
            # As a "most read" box does, it draws on a few pages.
            popular = self.site.parts[0].pages[:12]
            blocks["aside"] = self.links(
                self.seeded("aside", path).sample(popular, min(4, len(popular)))
            )
        blocks["footer"] = self.footer
        shape = "<{0}>{1}</{0}>" if self.semantic else '<div class="{0}">{1}</div>'
        return "\n".join(shape.format(*each) for each in blocks.items())

    def seeded(self, purpose, path):
        return random.Random(f"{purpose} {self.site.seed} {path}")

    def title(self, page):
        length = (1, 2) if page.kind in ("list", "contact") else (2, 7)
        return name(self.seeded("title", page.path), page.language, *length)

    def links(self, pages, excerpts=False):
        items = []
        for page in pages:
            item = f'<a href="{self.href(page.path)}">{self.title(page)}</a>'
            if excerpts and page.kind == "article":
                item += f"<p>{sentence(self.seeded('excerpt', page.path), page.language)}</p>"
            items.append(f"<li>{item}</li>")
        return f"<ul>{''.join(items)}</ul>"

    def content(self, page):
        rng, code = self.seeded("text", page.path), page.language
        if page.kind == "list":
            text = f"<p>{sentence(rng, code)}</p>{self.links(page.links, self.excerpts)}"
        elif page.kind == "product":
            text = (
                f"<p>€{rng.randint(3, 400)}.99</p><p>{sentence(rng, code, 8, 16)}</p>"
                f"<button>{LANGUAGES[code].buy}</button><p>{self.delivery}</p>"
            )
        elif page.kind == "photograph":
            text = (
                f'<figure><img src="/static/{rng.getrandbits(32):x}.jpg" alt="">'
                f"<figcaption>{sentence(rng, code, 5, 10)}</figcaption></figure>"
            )
        elif page.kind == "contact":
            text = (
                f"<p>{name(rng, code, 2, 3)} {rng.randint(1, 99)}<br>{name(rng, code)}</p>"
                f"<p>+44 20 7946 0{rng.randint(100, 999)}</p><p>{sentence(rng, code, 4, 8)}</p>"
            )
        else:
            text = "".join(f"<p>{paragraph(rng, code)}</p>" for _ in range(rng.randint(2, 12)))
        return f"<h1>{self.title(page)}</h1>{text}"
