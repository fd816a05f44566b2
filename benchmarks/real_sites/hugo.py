"""A Hugo site behind nginx. Hugo comes with no theme, so this one does what the usual ones do."""

import json
import re
from contextlib import contextmanager

from nginx import serve_folder
from web_servers import program

from real_sites.articles import articles
from real_sites.programs import output_of, write_files
from real_sites.truth import RealSite

SOUND = ("as it comes",)
BROKEN = ("staging baseURL", "noindex by cascade", "posts disallowed")

THEME = {
    "layouts/_default/baseof.html": """
        <!doctype html>
        <html lang="en">
        <head>
          <meta charset="utf-8">
          <title>{{ .Title }} | {{ site.Title }}</title>
          <link rel="canonical" href="{{ .Permalink }}">
          {{ if .Params.noindex }}<meta name="robots" content="noindex">{{ end }}
          {{ template "_internal/opengraph.html" . }}
        </head>
        <body>
          <header><nav>
            <a href="/">{{ site.Title }}</a>
            {{ range site.Sections }}<a href="{{ .RelPermalink }}">{{ .Title }}</a> {{ end }}
            <a href="/tags/">Tags</a>
          </nav></header>
          <main><h1>{{ .Title }}</h1>{{ block "main" . }}{{ end }}</main>
          <footer>Written by volunteers, and built with Hugo.</footer>
        </body>
        </html>
    """,
    "layouts/_default/single.html": """
        {{ define "main" }}
          <article>{{ .Content }}</article>
          {{ range .GetTerms "tags" }}<a href="{{ .RelPermalink }}">{{ .Title }}</a> {{ end }}
        {{ end }}
    """,
    "layouts/_default/list.html": """
        {{ define "main" }}
          {{ range (.Paginate (cond .IsHome site.RegularPages .Pages)).Pages }}
            <h2><a href="{{ .RelPermalink }}">{{ .Title }}</a></h2><p>{{ .Summary }}</p>
          {{ end }}
          {{ template "_internal/pagination.html" . }}
        {{ end }}
    """,
}


def page(front_matter, paragraphs=()):
    return "\n\n".join([json.dumps(front_matter), *paragraphs])


def sources(setup, base_url):
    config = {"baseURL": base_url, "title": "Notes on Python", "enableRobotsTXT": True}
    files = THEME | {"config.json": json.dumps(config)}
    for each in articles(posts=70, docs=40, recipes=6):
        front_matter = {"title": each.title, "tags": each.tags, "date": "2024-05-01"}
        files[f"content/{each.section}/{each.slug}.md"] = page(front_matter, each.paragraphs)
    if setup == "noindex by cascade":
        files["content/docs/_index.md"] = page({"title": "Docs", "cascade": {"noindex": True}})
    if setup == "posts disallowed":
        files["layouts/robots.txt"] = "User-agent: *\nDisallow: /posts/\n"
    return files


@contextmanager
def serve(folder, setup):
    hugo, source, built = program("hugo"), folder / "source", folder / "www"
    with serve_folder(folder) as site:
        is_staging = setup == "staging baseURL"
        base_url = f"http://staging.localhost:{site.port}" if is_staging else site.url
        write_files(source, sources(setup, base_url))
        output_of(hugo, "-s", source, "-d", built, "--cacheDir", folder / "cache")
        paths = re.findall(f"<loc>{base_url}/(.*?)</loc>", (built / "sitemap.xml").read_text())
        pages = [(built / path / "index.html").read_text(encoding="utf-8") for path in paths]
        closed = {
            "staging baseURL": len(paths),
            "posts disallowed": sum(path.startswith("posts/") for path in paths),
        }
        noindex = sum('content="noindex"' in html for html in pages)
        yield RealSite(site.url, len(paths), closed.get(setup, 0), noindex)
