"""Debian's DokuWiki, with its settings and data in a folder of their own."""

import os
import time
from contextlib import contextmanager

from web_servers import free_port

from real_sites.articles import articles
from real_sites.programs import installed, output_of, php, run_php, write_files
from real_sites.truth import RealSite

SOUND = ("as it comes", "with its sitemap")
BROKEN = ("namespace closed by ACL", "edits within indexdelay")

DATA_FOLDERS = "attic cache index locks log media media_attic media_meta meta pages tmp"
INDEX_DELAY = 5 * 24 * 3600  # DokuWiki's default: a page is noindex for so long after an edit
ROUTER = """
    <?php
    require __DIR__ . '/preload.php';
    $path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
    if ($path === '/') {
        // What index.php does under any server but PHP's own.
        header('Location: /doku.php?id=start');
    } elseif ($path === '/robots.txt' && is_file(__DIR__ . $path)) {
        header('Content-Type: text/plain');
        readfile(__DIR__ . $path);
    } elseif (is_file($_SERVER['DOCUMENT_ROOT'] . $path)) {
        return false;
    } else {
        http_response_code(404);
    }
"""


def pages():
    texts = {"start": "====== Notes on Python ======\n\nWhat we have learnt, page by page.\n\n"}
    for each in articles(guide=30, team=24, recipes=5):
        name = f"{each.section}:{each.slug}"
        texts[name] = "\n\n".join([f"====== {each.title} ======", *each.paragraphs])
        texts["start"] += f"  * [[{name}|{each.title}]]\n"
    return {f"data/pages/{name.replace(':', '/')}.txt": text for name, text in texts.items()}


def settings(folder, setup, url):
    files = {
        "router.php": ROUTER,
        "preload.php": "<?php if (!defined('DOKU_CONF')) define('DOKU_CONF', __DIR__ . '/conf/');",
        "conf/local.php": f"<?php $conf['savedir'] = '{folder}/data'; $conf['useacl'] = 1;",
        "conf/acl.auth.php": "* @ALL 1\n* @user 8\n",
        "conf/users.auth.php": "",
        "conf/plugins.php": "<?php $plugins['testing'] = 0;",
    }
    if setup == "with its sitemap":
        files["conf/local.php"] += "$conf['sitemap'] = 1;"
        files["robots.txt"] = f"User-agent: *\nDisallow:\n\nSitemap: {url}/doku.php?do=sitemap\n"
    if setup == "namespace closed by ACL":
        files["conf/acl.auth.php"] += "team:* @ALL 0\n"
    return files


@contextmanager
def serve(folder, setup):
    root, port = installed("/usr/share/dokuwiki", "dokuwiki"), free_port()
    url = f"http://127.0.0.1:{port}"
    for name in DATA_FOLDERS.split():
        (folder / "data" / name).mkdir(parents=True)
    write_files(folder, settings(folder, setup, url) | pages())
    files = list(folder.glob("data/pages/**/*.txt"))
    team = list(folder.glob("data/pages/team/*.txt"))
    just_edited = team if setup == "edits within indexdelay" else []
    for file in set(files) - set(just_edited):
        os.utime(file, (time.time() - 2 * INDEX_DELAY,) * 2)
    if setup == "with its sitemap":
        output_of(
            *php(folder), f"-dauto_prepend_file={folder}/preload.php", root / "bin/indexer.php"
        )
    closed = team if setup == "namespace closed by ACL" else []
    with run_php(folder, root, port):
        yield RealSite(url, len(files), closed=len(closed), noindex=len(just_edited))
