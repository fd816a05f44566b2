"""Debian's copy of the Python manual behind nginx. It has no sitemap and no robots.txt.

Its canonical links are `file:` URLs, which no crawler can follow, so they lose no page.
"""

from contextlib import contextmanager

from nginx import run_nginx

from real_sites.programs import installed
from real_sites.truth import RealSite

RULES = {
    "as it comes": "",
    "library disallowed": r"""
        location = /robots.txt { return 200 "User-agent: *\nDisallow: /library/\n"; }
    """,
    "library noindex by header": "location /library/ { add_header X-Robots-Tag noindex; }",
}
SOUND = ("as it comes",)
BROKEN = ("library disallowed", "library noindex by header")


@contextmanager
def serve(folder, setup):
    root = installed("/usr/share/doc/python3.11/html", "python3.11-doc")
    library = len(list(root.glob("library/*.html")))
    files = f"root {root}; include /etc/nginx/mime.types;"
    with run_nginx(RULES[setup], folder, files) as site:
        yield RealSite(
            site.url,
            pages=len(list(root.rglob("*.html"))),
            closed=library if setup == "library disallowed" else 0,
            noindex=library if setup == "library noindex by header" else 0,
        )
