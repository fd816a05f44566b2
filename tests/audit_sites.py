"""A small sound site, and the pieces that make it faulty."""

from random import Random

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
