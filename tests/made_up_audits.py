"""Saved audits of a made-up site. `python tests/made_up_audits.py` writes the examples."""

import subprocess
import sys
from datetime import datetime

import msgspec
from made_up_answers import DAY, EXAMPLES, NO_CHATGPT, OPEN, SITE
from servers import Site, reply

from botstance.site.capture import SiteCapture, load_capture, save_capture

ORIGIN = f"https://{SITE}"
TEXTS = {
    "/": "Recipes that we cook three times in an ordinary kitchen before we publish them.",
    "/about": "The Larder is a made-up site about plain cooking, with no advertising.",
    "/recipes/rye": "Feed the starter at night, and bake the rye loaf in a covered pot at noon.",
    "/recipes/soup": "Simmer the lentils with onion and cumin until they are soft.",
    "/equipment/pans": "One heavy pan of cast iron does the work of three thin ones.",
}
HTML = [("Content-Type", "text/html; charset=utf-8")]


def routes(origin, robots, recipe_head):
    urls = "".join(f"<url><loc>{origin}{path}</loc></url>" for path in TEXTS)
    files = {
        "/robots.txt": f"{robots}\nSitemap: {origin}/sitemap.xml\n",
        "/sitemap.xml": f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>',
    }
    served = {path: reply(text.encode()) for path, text in files.items()}
    for path in TEXTS:
        head = f'<title>The Larder</title><link rel="canonical" href="{origin}{path}">'
        head += recipe_head if path.startswith("/recipes/") else ""
        page = f'<!doctype html><html lang="en"><head>{head}</head>'
        page += f"<body><p>{TEXTS[path]}</p></body></html>"
        served[path] = reply(page.encode(), headers=HTML)
    return served


def moved(value, origin, day):
    """A capture's fields, as if the site had been at ORIGIN on that day."""
    match value:
        case dict():
            return {key: moved(each, origin, day) for key, each in value.items()}
        case list() | tuple():
            return [moved(each, origin, day) for each in value]
        case str():
            return value.replace(origin, ORIGIN)
        case bytes():
            return value.replace(origin.encode(), ORIGIN.encode())
        case datetime():
            return day
    return value


def write_audit(path, day, robots, recipe_head=""):
    with Site() as site:
        site.routes = routes(site.url, robots, recipe_head)
        command = [sys.executable, "-m", "botstance", "audit", site.url, "--save", path]
        subprocess.run(command, check=True)
    fields = msgspec.to_builtins(load_capture(path), builtin_types=(bytes, datetime))
    save_capture(msgspec.convert(moved(fields, site.url, day), SiteCapture), path)


if __name__ == "__main__":
    noindex = '<meta name="robots" content="noindex">'
    write_audit(EXAMPLES / "november.audit", DAY.replace(month=11), OPEN, noindex)
    write_audit(EXAMPLES / "december.audit", DAY, NO_CHATGPT)
