"""A Next.js site with the App Router, installed from npm, built, and served by `next start`."""

import json
import os
from contextlib import contextmanager

from web_servers import free_port, program, running

from real_sites.articles import articles
from real_sites.programs import output_of, write_files
from real_sites.truth import RealSite

SOUND = ("as it comes",)
BROKEN = ("docs rendered only in the browser", "docs noindex by metadata")

PACKAGES = {"next": "15.5.31", "react": "19.3.1", "react-dom": "19.3.1"}
# The second keeps a build from asking npm's registry about the lock file.
OFFLINE = {"NEXT_TELEMETRY_DISABLED": "1", "NEXT_IGNORE_INCORRECT_LOCKFILE": "1"}
APP = {
    "package.json": json.dumps({"private": True, "dependencies": PACKAGES}),
    "app/layout.js": """
        import Link from "next/link";
        import site from "./site.json";
        export const metadata = { metadataBase: new URL(site.url), title: "Notes on Python" };
        export default function Layout({ children }) {
          return <html lang="en"><body>
            <header><nav><Link href="/">Notes on Python</Link></nav></header>
            <main>{children}</main>
            <footer>Written by volunteers, and built with Next.js.</footer>
          </body></html>;
        }
    """,
    "app/page.js": """
        import Link from "next/link";
        import site from "./site.json";
        export default function Home() {
          return <><h1>What we have learnt, page by page</h1><ul>{site.articles.map((each) =>
            <li key={each.slug}>
              <Link href={`/${each.section}/${each.slug}`}>{each.title}</Link>
            </li>
          )}</ul></>;
        }
    """,
    "app/sitemap.js": """
        import site from "./site.json";
        const paths = ["/", ...site.articles.map((each) => `/${each.section}/${each.slug}`)];
        export default function sitemap() {
          return paths.map((path) => ({ url: site.url + path }));
        }
    """,
    "app/robots.js": """
        import site from "./site.json";
        export default function robots() {
          return { rules: { userAgent: "*", allow: "/" }, sitemap: `${site.url}/sitemap.xml` };
        }
    """,
    "app/article.js": """
        import site from "./site.json";
        export default function Article({ slug }) {
          const { title, paragraphs } = site.articles.find((each) => each.slug === slug);
          return <article>
            <h1>{title}</h1>{paragraphs.map((text) => <p key={text}>{text}</p>)}
          </article>;
        }
    """,
    "app/browser-article.js": """
        "use client";
        import dynamic from "next/dynamic";
        export default dynamic(() => import("./article"), {
          ssr: false, loading: () => <p>Loading...</p>,
        });
    """,
}
ROUTE = """
    import Article from "../../{component}";
    import site from "../../site.json";
    const articles = site.articles.filter((each) => each.section === "{section}");
    export const dynamicParams = false;
    export const generateStaticParams = () => articles.map(({ slug }) => ({ slug }));
    export async function generateMetadata({ params }) {
      const { slug } = await params;
      const { title } = articles.find((each) => each.slug === slug);
      return { title, alternates: { canonical: `/{section}/${slug}` } };
    }
    export default async function Page({ params }) {
      return <Article slug={(await params).slug} />;
    }
"""
NOINDEX = """
    export const metadata = { robots: { index: false } };
    export default function Layout({ children }) { return children; }
"""


def route(section, component):
    text = ROUTE.replace("{section}", section).replace("{component}", component)
    return {f"app/{section}/[slug]/page.js": text}


def sources(setup, url):
    site = {"url": url, "articles": [each._asdict() for each in articles(blog=75, docs=50)]}
    in_browser = setup == "docs rendered only in the browser"
    files = APP | {"app/site.json": json.dumps(site)} | route("blog", "article")
    files |= route("docs", "browser-article" if in_browser else "article")
    if setup == "docs noindex by metadata":
        files["app/docs/layout.js"] = NOINDEX
    return files


@contextmanager
def serve(folder, setup):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    write_files(folder, sources(setup, url))
    quietly = "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"
    output_of(program("npm"), "install", *quietly, cwd=folder)
    environment = [f"{name}={value}" for name, value in OFFLINE.items()]
    command = "env", *environment, program("node"), folder / "node_modules/next/dist/bin/next"
    output_of(*command, "build", folder, env=os.environ | {"XDG_CONFIG_HOME": str(folder)})
    built = folder / ".next/server/app"
    files = [*built.glob("blog/*.html"), *built.glob("docs/*.html")]
    pages = [file.read_text(encoding="utf-8") for file in files]
    with running([*command, "start", folder, "-H", "127.0.0.1", "-p", str(port)], port, folder):
        yield RealSite(
            url,
            pages=len(pages) + 1,
            noindex=sum('<meta name="robots" content="noindex"' in html for html in pages),
            scripted=sum("<article>" not in html for html in pages),
        )
