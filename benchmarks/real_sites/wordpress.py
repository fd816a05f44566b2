"""Debian's WordPress with its default theme, on a MariaDB that listens only on a socket."""

import getpass
import json
import shutil
import subprocess
import time
from contextlib import contextmanager

from web_servers import free_port, program

from real_sites.articles import articles
from real_sites.programs import installed, output_of, php, run_php, write_files
from real_sites.truth import RealSite

SOUND = ("fresh install", "150 posts", "plain permalinks")
BROKEN = ("search engines discouraged", "noindex on a category's posts", "posts with a password")

CONFIG = """
    <?php
    define('DB_NAME', 'wordpress');
    define('DB_USER', 'root');
    define('DB_PASSWORD', '');
    define('DB_HOST', 'localhost:' . dirname(__DIR__) . '/socket');
    define('WP_HOME', '{url}');
    define('WP_SITEURL', '{url}');
    define('WP_HTTP_BLOCK_EXTERNAL', true);
    define('DISABLE_WP_CRON', true);
    define('AUTOMATIC_UPDATER_DISABLED', true);
    $table_prefix = 'wp_';
    require_once ABSPATH . 'wp-settings.php';
"""
OFFLINE = """
    <?php
    add_filter('pre_http_request', fn() => new WP_Error('offline'));
    add_filter('pre_wp_mail', '__return_false');
    add_filter('pre_option_show_avatars', '__return_zero');
"""
NOINDEX = """
    <?php
    add_filter('wp_robots', fn($robots) =>
        is_single() && in_category('guides') ? ['noindex' => true] + $robots : $robots);
"""
# WordPress writes its rewrite rules only once permalinks are on. Until then robots.txt is a 404.
ROUTER = """
    <?php
    $path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
    if (file_exists($_SERVER['DOCUMENT_ROOT'] . $path)) return false;
    if (!{rewrites}) return http_response_code(404);
    $_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
    unset($_SERVER['PATH_INFO']);
    require $_SERVER['DOCUMENT_ROOT'] . '/index.php';
"""
INSTALL = """
    <?php
    $site = json_decode(file_get_contents('php://stdin'));
    define('WP_INSTALLING', true);
    $_SERVER['HTTP_HOST'] = '127.0.0.1';
    require __DIR__ . '/www/wp-load.php';
    require ABSPATH . 'wp-admin/includes/upgrade.php';
    wp_install('Notes on Python', 'editor', 'editor@blog.localhost', $site->public);
    update_option('permalink_structure', $site->permalinks);
    // The next request makes them, with every taxonomy's.
    delete_option('rewrite_rules');
    foreach ($site->posts as $number => $post) {
        wp_insert_post([
            'post_title' => $post->title,
            'post_content' => implode("\\n\\n", $post->paragraphs),
            'post_status' => 'publish',
            'post_author' => 1,
            'post_date' => date('Y-m-d', strtotime('2023-01-01') + $number * 3 * DAY_IN_SECONDS),
            'post_password' => $post->section === $site->locked ? 'members' : '',
            'post_category' => [wp_create_category($post->section)],
            'tags_input' => $post->tags,
        ]);
    }
"""
# What its sitemaps list: the home page, posts and pages, categories and tags in use, and authors.
COUNTS = """
    SELECT
        1 + COUNT(*) + COUNT(DISTINCT post_author) + (
            SELECT COUNT(*) FROM wp_term_taxonomy
            WHERE taxonomy IN ('category', 'post_tag') AND count > 0
        ),
        SUM(post_password != ''),
        (
            SELECT COALESCE(SUM(count), 0) FROM wp_term_taxonomy JOIN wp_terms USING (term_id)
            WHERE slug = 'guides'
        )
    FROM wp_posts WHERE post_status = 'publish' AND post_type IN ('post', 'page')
"""


@contextmanager
def database(folder):
    """A function that runs SQL in a new, empty database."""
    socket, log = folder / "socket", folder / "database.log"
    options = "--no-defaults", f"--datadir={folder}/database", f"--user={getpass.getuser()}"
    options += "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"
    output_of(program("mariadb-install-db"), *options, "--auth-root-authentication-method=normal")
    client = program("mariadb"), "--no-defaults", f"--socket={socket}", "-uroot", "-N"
    command = [program("mariadbd"), *options, "--skip-networking", f"--socket={socket}"]
    with log.open("wb") as output, subprocess.Popen(command, stderr=output) as server:
        try:
            deadline = time.monotonic() + 60
            while not socket.exists():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            output_of(*client, "-e", "CREATE DATABASE wordpress")
            yield lambda sql: output_of(*client, "wordpress", "-e", sql)
        finally:
            server.kill()


def install(folder, setup, url):
    source = installed("/usr/share/wordpress", "wordpress")
    installed(source / "wp-content/themes/twentytwentythree", "wordpress-theme-twentytwentythree")
    # A copy, since Debian's reads its settings from /etc.
    shutil.copytree(source, folder / "www", ignore=shutil.ignore_patterns("languages", ".htaccess"))
    is_plain = setup == "plain permalinks"
    files = {
        "www/wp-config.php": CONFIG.replace("{url}", url),
        "www/wp-content/mu-plugins/offline.php": OFFLINE,
        "router.php": ROUTER.replace("{rewrites}", json.dumps(not is_plain)),
        "install.php": INSTALL,
    }
    if setup == "noindex on a category's posts":
        files["www/wp-content/mu-plugins/noindex.php"] = NOINDEX
    write_files(folder, files)
    posts = [] if setup == "fresh install" else articles(news=80, guides=60, recipes=10)
    site = {
        "public": setup != "search engines discouraged",
        "permalinks": "" if is_plain else "/%year%/%monthnum%/%day%/%postname%/",
        "locked": "guides" if setup == "posts with a password" else None,
        "posts": [post._asdict() for post in posts],
    }
    output_of(*php(folder), folder / "install.php", input=json.dumps(site))


@contextmanager
def serve(folder, setup):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with database(folder) as query:
        install(folder, setup, url)
        pages, locked, guides = map(int, query(COUNTS).split())
        noindex = {"search engines discouraged": pages, "noindex on a category's posts": guides}
        with run_php(folder, folder / "www", port):
            yield RealSite(url, pages, closed=locked, noindex=noindex.get(setup, 0))
