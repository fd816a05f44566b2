"""A small sound site, and the pieces that make it faulty."""

from random import Random
from urllib.parse import urljoin

from servers import Site, reply

WORDS = (
    "<p>Our workshop has made oak tables by hand for many years, and we ship them widely.</p>" * 8
)
CLAUSE = "<p>You may not use the content of this site to train artificial intelligence models.</p>"
ROBOTS = "User-agent: *\nDisallow: /cart\n\nSitemap: {origin}/sitemap.xml\n"
PATHS = ["/", "/about", "/terms"]
REFUSE_BOT = "if ($http_user_agent ~* OAI-SearchBot) { return 403; }"


def own_words(path):
    """A paragraph that no other page has."""
    chosen = Random(path).choices(WORDS[3:].split()[:15], k=30)
    return f"<p>{' '.join(chosen)}.</p>"


def page(path, head="", body=""):
    return (
        f'<!doctype html><html lang="en"><head><title>Oak {path}</title>'
        f'<link rel="canonical" href="{{origin}}{path}">{head}</head>'
        f'<body>{own_words(path)}{WORDS}{body}<a href="/terms">Terms of use</a></body></html>'
    )


def files(head="", robots=ROBOTS, terms=""):
    urls = "".join(f"<url><loc>{{origin}}{path}</loc></url>" for path in PATHS)
    return {
        "robots.txt": robots,
        "sitemap.xml": f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>',
        "index.html": page("/", head),
        "about.html": page("/about", head),
        "terms.html": page("/terms", head, terms),
    }


NOINDEX = '<meta name="robots" content="noindex">'
OPEN = "User-agent: *\nDisallow:\n"
_MENU = '<nav><a href="/">Home</a></nav>'
_FOOTER = "<footer><p>Oak and Sons have made tables in the valley since 1921.</p></footer>"


def numbered(folder, count):
    return [f"/{folder}/{number}" for number in range(count)]


def html(body, head="", status=200, headers=()):
    """A response in the site's template."""
    text = f"<!doctype html><html><head><title>Oak</title>{head}</head>"
    text += f"<body>{_MENU}<main>{body}</main>{_FOOTER}</body></html>"
    return reply(text.encode(), status, [("Content-Type", "text/html"), *headers])


def article(path, head="", body="", headers=()):
    words = "".join(own_words(f"{path}#{number}") for number in range(3))
    return html(f"<h1>{path}</h1>{words}{body}", head, headers=headers)


def is_from(request, *tokens):
    return any(token in request.headers["User-Agent"] for token in tokens)


class LargeSite(Site):
    """A site of any size, whose pages are made when they are asked for.

    `sitemaps` maps a name to the paths that it lists, and the home page links the paths `linked`.
    `fault` takes the request for a page, and returns a response, or None for a sound page.
    """

    def __init__(self, sitemaps, fault=lambda _: None, robots=OPEN, linked=()):
        super().__init__({})
        self.sitemaps = sitemaps if isinstance(sitemaps, dict) else {"pages": ["/", *sitemaps]}
        self.fault, self.robots, self.linked = fault, robots, linked
        self.paths = {"/", *linked}.union(*self.sitemaps.values())

    def answer(self, request):
        # A request to a proxy names the whole URL.
        origin = f"http://{request.headers['Host']}"
        path = request.path = request.path.removeprefix(origin)
        name = path[1:].removesuffix(".xml")
        if path in self.routes:
            return super().answer(request)
        if path == "/robots.txt":
            line = f"\nSitemap: {origin}/sitemap.xml\n" * ("Sitemap:" not in self.robots)
            return reply((self.robots + line).encode(), headers=[("Content-Type", "text/plain")])
        if path == "/sitemap.xml":
            return _xml("sitemapindex", "sitemap", (f"{origin}/{x}.xml" for x in self.sitemaps))
        if name in self.sitemaps:
            return _xml("urlset", "url", (urljoin(origin, each) for each in self.sitemaps[name]))
        if "." not in path.partition("?")[0] and (response := self.fault(request)):
            return response
        if path not in self.paths:
            return reply(b"Not found", 404)
        links = "".join(f'<a href="{each}">More</a>' for each in self.linked if path == "/")
        return article(path, body=links)


def under(folder, respond):
    """A fault on the pages of a folder. `respond` is a function of the path."""
    return lambda request: respond(request.path) if request.path.startswith(folder) else None


def unlisted(path):
    return article(path, NOINDEX)


def _xml(root, item, urls):
    items = "".join(f"<{item}><loc>{url}</loc></{item}>" for url in urls)
    text = f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{items}</{root}>'
    return reply(text.encode(), headers=[("Content-Type", "application/xml")])
