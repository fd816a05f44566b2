"""Which lines a platform wrote, and where the site's owner changes them."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from botstance.robots.file import WILDCARD
from botstance.robots.lines import USER_AGENT_KEY, Line
from botstance.stance.file_format import looks_like_html
from botstance.stance.parsed import ParsedFile

Template = dict[str, frozenset[tuple[str, str]]]

CLOUDFLARE = "Cloudflare"


def _disallowing(patterns: str, *others: tuple[str, str]) -> frozenset[tuple[str, str]]:
    return frozenset([*(("disallow", pattern) for pattern in patterns.split()), *others])


_DELAY = ("crawl-delay", "10")
_REMOTE_PRODUCTS = f"/products/*-{'[a-f0-9]' * 8}-remote"
# SHOP stands for the shop's number.
_SHOPIFY = _disallowing(
    f"""
    /a/downloads/-/* /admin /cart /carts /orders /checkout /checkouts/ /account
    /SHOP/checkouts /SHOP/orders /policies/ /*/policies/ /search /search/?* /*.atom
    /collections/*sort_by* /*/collections/*sort_by* */collections/*filter*&*filter*
    /collections/*+* /collections/*%2B* /collections/*%2b*
    /*/collections/*+* /*/collections/*%2B* /*/collections/*%2b*
    /blogs/*+* /blogs/*%2B* /blogs/*%2b* /*/blogs/*+* /*/blogs/*%2B* /*/blogs/*%2b*
    /*?*oseid=* /*design_theme_id* /*preview_theme_id* /*preview_script_id*
    /*/*?*ls=*&ls=* /*/*?*ls%3D*%3Fls%3D* /*/*?*ls%3d*%3fls%3d*
    /sf_private_access_tokens /apple-app-site-association /.well-known/shopify/monorail
    /cdn/wpm/*.js /recommendations/products /*/recommendations/products
    {_REMOTE_PRODUCTS} /*{_REMOTE_PRODUCTS}
    /collections/*{_REMOTE_PRODUCTS} /*/collections/*{_REMOTE_PRODUCTS}
    """,
    ("allow", "/search/"),
)
SHOPIFY: Template = {
    "*": _SHOPIFY,
    "adsbot-google": _SHOPIFY,
    "ahrefsbot": _SHOPIFY | {_DELAY},
    "ahrefssiteaudit": _SHOPIFY | {_DELAY},
    "nutch": _disallowing("/"),
    "mj12bot": frozenset([_DELAY]),
    "pinterest": frozenset([("crawl-delay", "1")]),
}

_WIX_ADS = _disallowing("/_api/* /_partials* /pro-gallery-webapp/v1/galleries/*")
WIX: Template = {
    "*": _disallowing("*?lightbox=", ("allow", "/")),
    "googlebot": _disallowing("*?lightbox="),
    "adsbot-google": _WIX_ADS,
    "adsbot-google-mobile": _WIX_ADS,
    "petalbot": _disallowing("/"),
    "dotbot": frozenset([_DELAY]),
    "ahrefsbot": frozenset([_DELAY]),
}

YOAST: Template = {
    "*": _disallowing("/wp-json/ /?rest_route= /?s= /page/*/?s= /search/", ("disallow", "")),
    "adsbot": _disallowing("/"),
}


class Authorship(Struct, frozen=True):
    platform: str
    lines: frozenset[int]
    where: str


class _Platform(Struct, frozen=True):
    name: str
    # Only a file that holds these bytes has its lines read.
    hint: bytes
    written: Callable[[list[Line]], Iterable[Line]]
    where: str


def authors(robots: ParsedFile) -> list[Authorship]:
    """The platforms that wrote some of the file. No line has two authors."""
    body = robots.source.body
    found: list[Authorship] = []
    # A page in the file's place is long, and often holds the platform's hint.
    if not robots.agent_lines() and looks_like_html(body):
        return found
    for platform in _PLATFORMS:
        if platform.hint in body:
            taken = {number for author in found for number in author.lines}
            lines = [line for line in robots.lines() if line.number not in taken]
            numbers = frozenset(line.number for line in platform.written(lines))
            if numbers:
                found.append(Authorship(platform.name, numbers, platform.where))
    return found


def framework_of(robots: ParsedFile) -> str | None:
    """The name that `apply --export` has for the platform that plainly wrote the file."""
    names = (author.platform for author in authors(robots))
    return next((name.lower() for name in names if name in ("WordPress", "Shopify")), None)


def has_only_a_switch(robots: ParsedFile) -> bool:
    """Whether the owner cannot edit the file, so that no block can be lifted alone."""
    return any(author.platform == "Squarespace" for author in authors(robots))


def _squarespace(lines: list[Line]) -> Iterator[Line]:
    """Squarespace's lines: all, to the end of its `*` group, since owners cannot edit them."""
    start = _marker(lines, "squarespace robots txt")
    if start is None:
        start = _marker(lines, "squarespace standard robot exclusion")
    if start is None:
        return
    wildcard: Line | None = None
    for line in lines[start:]:
        if wildcard is not None and line.group is not wildcard.group:
            return
        yield line
        if line.key == USER_AGENT_KEY and line.value() == WILDCARD:
            wildcard = line
        elif line.key == "sitemap" and wildcard is not None:
            return


def _shopify(lines: list[Line]) -> Iterator[Line]:
    start = _marker(lines, "we use shopify")
    if start is not None:
        yield lines[start]
        yield from _matching(lines[start:], SHOPIFY, "/sitemap.xml")


def _wix(lines: list[Line]) -> Iterator[Line]:
    end = _marker(lines, "auto generated, go to seo tools")
    if end is not None:
        yield from _matching(lines[:end], WIX, "sitemap.xml")
        yield lines[end]


def _yoast(lines: list[Line]) -> Iterator[Line]:
    """Yoast's lines, without those that owners write between its markers."""
    block = _between(lines, "start", "yoast block")
    if block:
        yield from (block[0], block[-1])
        yield from _matching(block, YOAST, "/sitemap_index.xml")


def _wordpress(lines: list[Line]) -> Iterator[Line]:
    """WordPress's lines: two rules in a row, under its folder. It leaves no marker."""
    agent: Line | None = None
    recognised = False
    for index, line in enumerate(lines):
        if line.key == USER_AGENT_KEY:
            agent = line
        elif recognised:
            if line.key == "sitemap" and line.value().endswith("/wp-sitemap.xml"):
                yield line
        elif line.key == "allow" and agent is not None and agent.value() == WILDCARD:
            above = lines[index - 1]
            folder = above.value()
            paired = above.key == "disallow" and line.value() == f"{folder}admin-ajax.php"
            if paired and folder.endswith("/wp-admin/"):
                recognised = True
                yield from (agent, above, line)


def _marker(lines: list[Line], text: str) -> int | None:
    """The index of the first comment that starts with some lower-case text."""
    for index, line in enumerate(lines):
        if not line.key and not line.is_blank() and line.comment().lower().startswith(text):
            return index
    return None


def _between(lines: list[Line], opening: str, name: str) -> list[Line]:
    start = _marker(lines, f"{opening} {name}")
    length = None if start is None else _marker(lines[start:], f"end {name}")
    return [] if start is None or length is None else lines[start : start + length + 1]


def _matching(lines: list[Line], template: Template, sitemap: str) -> Iterator[Line]:
    """The template's records, with the User-agent lines that they stand under."""
    agents: list[Line] = []
    records: frozenset[tuple[str, str]] = frozenset()
    in_run = False
    for line in lines:
        if line.key == USER_AGENT_KEY:
            if not in_run:
                agents, records, in_run = [], frozenset(), True
            name = line.value().lower()
            if name in template:
                agents.append(line)
                records = template[name]
        elif line.key == "sitemap":
            if line.value().endswith(sitemap):
                yield line
        elif line.key:
            in_run = False
            if (line.key, _without_shop_number(line.value())) in records:
                yield from (*agents, line)
                agents = []


def _without_shop_number(value: str) -> str:
    number, slash, rest = value[1:].partition("/")
    return f"/SHOP/{rest}" if slash and number.isdigit() else value


_PLATFORMS = (
    _Platform(
        CLOUDFLARE,
        b"BEGIN Cloudflare Managed",
        lambda lines: _between(lines, "begin", "cloudflare managed"),
        "Cloudflare puts these lines before your own file; change them in the dashboard under "
        "Security Settings, Configure AI bot policies.",
    ),
    _Platform(
        CLOUDFLARE,
        b"BEGIN Cloudflare Bot Preference Sync",
        lambda lines: _between(lines, "begin", "cloudflare bot preference sync"),
        "Cloudflare's Bot Preference Sync puts these lines before your own file; change them in "
        "the dashboard under Security Settings, Configure AI bot policies.",
    ),
    _Platform(
        "Squarespace",
        b"# Squarespace ",
        _squarespace,
        "Squarespace's file cannot be edited; its switch is under Settings, Crawlers, "
        '"Block known artificial intelligence crawlers".',
    ),
    _Platform(
        "Shopify",
        b"we use Shopify",
        _shopify,
        "In the Shopify admin, go to Online Store, Themes, Edit code, and add or edit the "
        "template robots.txt.liquid.",
    ),
    _Platform(
        "Wix",
        b"Auto generated, go to SEO Tools",
        _wix,
        "In the Wix dashboard, go to SEO Tools, Robots.txt Editor.",
    ),
    _Platform(
        "WordPress",
        b"START YOAST BLOCK",
        _yoast,
        "The Yoast SEO plugin writes this block; in WordPress, go to Yoast SEO, Tools, "
        "File editor.",
    ),
    _Platform(
        "WordPress",
        b"/wp-admin/admin-ajax.php",
        _wordpress,
        "WordPress writes these lines while the site has no robots.txt of its own; put one in "
        "the site's root folder, or use the robots_txt filter.",
    ),
)


def cloudflare_lines(robots: ParsedFile) -> set[int]:
    return {n for each in authors(robots) if each.platform == CLOUDFLARE for n in each.lines}


def origin_start(robots: ParsedFile) -> int:
    """Where the site's own text starts: after a byte order mark, and what Cloudflare put first."""
    theirs = cloudflare_lines(robots)
    start = robots.source.start
    for line in robots.lines():
        if line.number in theirs:
            start = line.following
        elif line.key:
            break
    return start
