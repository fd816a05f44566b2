"""Debian's MediaWiki on SQLite. It has no sitemap, and its skin links many special pages."""

import sqlite3
from contextlib import closing, contextmanager

from web_servers import free_port

from real_sites.articles import articles
from real_sites.programs import installed, output_of, php, run_php, write_files
from real_sites.truth import RealSite

SETTINGS = {
    "as it comes": "",
    "noindex on a namespace": "$wgNamespaceRobotPolicies = [NS_HELP => 'noindex,follow'];",
    "namespace for members only": """
        $wgGroupPermissions['*']['read'] = false;
        $wgWhitelistReadRegexp = ['/^(?!Help:)/'];
    """,
}
SOUND = ("as it comes",)
BROKEN = ("noindex on a namespace", "namespace for members only")

HELP_NAMESPACE = 12
ROUTER = """
    <?php
    define('MW_CONFIG_FILE', __DIR__ . '/LocalSettings.php');
    $path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
    $file = preg_replace('~(?<=[.]php)/.*~', '', $path);
    if (file_exists($_SERVER['DOCUMENT_ROOT'] . $file)) return false;
    http_response_code(404);
"""


def pages():
    texts = {"Main Page": "What we have learnt, page by page.\n\n"}
    for number, each in enumerate(articles(main=35, help=24)):
        title = f"{'Help:' if each.section == 'help' else ''}{each.title} {number}"
        texts[title] = "\n\n".join(each.paragraphs)
        texts["Main Page"] += f"* [[{title}]]\n"
    return {f"pages/{title}.txt": text for title, text in texts.items()}


@contextmanager
def serve(folder, setup):
    root, port = installed("/usr/share/mediawiki", "mediawiki"), free_port()
    url, settings = f"http://127.0.0.1:{port}", folder / "LocalSettings.php"
    write_files(folder, pages() | {"router.php": ROUTER})

    def maintain(script, *arguments):
        output_of(*php(folder), root / "maintenance" / script, *arguments)

    database = "--dbtype=sqlite", f"--dbpath={folder}/data", "--dbname=wiki"
    place = f"--confpath={folder}", f"--server={url}", "--scriptpath="
    maintain("install.php", *database, *place, "--pass=made-up-for-a-test", "Notes", "Editor")
    cache = f"$wgCacheDirectory = '{folder}/cache';"
    settings.write_text(f"{settings.read_text()}\n{cache}\n{SETTINGS[setup]}")
    maintain("importTextFiles.php", f"--conf={settings}", "--overwrite", *folder.glob("pages/*"))
    with closing(sqlite3.connect(folder / "data/wiki.sqlite")) as connection:
        counts = "SELECT COUNT(*), SUM(page_namespace = ?) FROM page"
        total, in_help = connection.execute(counts, [HELP_NAMESPACE]).fetchone()
    with run_php(folder, root, port):
        yield RealSite(
            url,
            total,
            closed=in_help if setup == "namespace for members only" else 0,
            noindex=in_help if setup == "noindex on a namespace" else 0,
        )
