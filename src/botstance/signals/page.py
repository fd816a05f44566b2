"""Reads what a page says to crawlers. No content makes it raise."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urljoin

from msgspec.structs import replace
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode

from botstance._util.patterns import regex
from botstance.signals.page_facts import (
    Directive,
    PageContent,
    PageFacts,
    PageLink,
    Subject,
    in_header,
    in_meta,
)

_RSL = "application/rsl+xml"
_LONGEST_BASE = 2048
_LINK = regex(r'<([^<>]*+)>((?:[^<,"]|"[^"]*+")*+)')
_PARAMETER = regex(r';\s*+([\w-]++)\s*+=\s*+(?:"([^"]*+)"|([^\s;]*+))')

# Building a tree takes quadratic time on deep markup, so further tags are read without nesting.
MOST_NESTING_TAGS = 4000
MOST_FORMATTING_TAGS = 200
MOST_ATTRIBUTES = 256

_FORMATTING = "b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u"
_UNSHOWN = "iframe|noembed|noframes|script|style|template|textarea|title"
_is_formatting = regex(_FORMATTING).fullmatch
_is_unshown = regex(f"{_UNSHOWN}|head|svg").fullmatch
_is_inline = regex(f"{_FORMATTING}|a|abbr|cite|mark|q|span|sub|sup|time|wbr").fullmatch
_is_kept = regex(f"{_UNSHOWN}|a|base|link|meta").fullmatch

_TAG_START = regex(r"<(/?)([a-zA-Z][^\s/<>]*)")
_ATTRIBUTE = r"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
_TAG = regex(rf"<[a-zA-Z][^\s/>]*+(?:{_ATTRIBUTE}){{0,{MOST_ATTRIBUTES}}}+(?=[\s/]*+(.?))")
# A noncharacter, which no page has a use for.
_MARK = "\ufdd0"
_EDITS = regex(f"(?<=<)w?br {_MARK}|{_MARK}>")

# A tracking pixel, which would end the head for a parser that runs no scripts.
_PIXEL = regex(r"<noscript>\s*+<(?:img|iframe)\b[^<>]*+>(?:\s*+</iframe>)?\s*+</noscript>")
# Most links are such paths. Not to `urljoin` them saves a tenth to a quarter of a page's time.
_PLAIN_PATH = regex(r"/(?![/.])(?:[\w%=&,+~-]|[/?](?![/.])|\.(?=\w))*+(?<!\?)", re.ASCII)
# After a longer wait, the page was there to be read.
_REFRESH = regex(r"""[0-5](?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_IMAGE_FILE = regex(r"\.(?:avif|gif|jpe?g|png|webp)(?:\?|$)", re.IGNORECASE)
_MOST_LINES_OF_A_STUB = 80
_AROUND = "nav, aside, footer, [role=navigation], [role=complementary], [role=contentinfo]"
_MOUNTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #q-app, #react-root, #app-root, "
    "app-root, [ng-app], [ng-view], [ui-view], [aria-busy=true]"
)
# In characters: more than a word that asks for patience, and than a plea to turn scripts on.
_LONGEST_PLACEHOLDER = 100
_LONGEST_PLEA = 400
_MOST_TESTED = 200
_PIXEL_SIZES = {"0", "1", "2"}


class _Relation(NamedTuple):
    """A `<link>`, or an entry of a Link header."""

    url: str
    rel: list[str]
    type: str


def read_page(url: str, headers: Iterable[tuple[str, str]], body: bytes) -> PageFacts:
    pairs = [(name.lower(), value.strip()) for name, value in headers]
    facts = _read_headers(url, pairs)
    content_type = dict(pairs).get("content-type", "")
    if content_type and "html" not in content_type.lower():
        return facts
    if body[-5:].lower() == b"<meta":
        # The encoding detector panics on a page that is cut off just there.
        body += b" "
    try:
        html = html_to_unicode(content_type, body)[1]
    except (LookupError, UnicodeError):
        # The label names one of Python's codecs that is no character set, such as `hex`.
        html = body.decode(errors="replace")
    if not content_type and not html.lstrip().startswith("<"):
        return facts
    return _with_html(facts, _parse_html(_PIXEL.sub("", html)))


def _read_headers(url: str, pairs: list[tuple[str, str]]) -> PageFacts:
    last = dict(pairs)
    relations = [
        each for name, value in pairs if name == "link" for each in _header_links(url, value)
    ]
    tags = (value for name, value in pairs if name == "x-robots-tag")
    return PageFacts(
        url=url,
        directives=list(dict.fromkeys(each for tag in tags for each in in_header(tag))),
        canonicals=_related(relations, "canonical"),
        licence_urls=_related(relations, "license", _RSL),
        tdm_reservation={"header": last["tdm-reservation"]} if "tdm-reservation" in last else {},
        preference_headers=[
            pair for pair in pairs if pair[0] in ("content-signal", "content-usage")
        ],
    )


def _header_links(url: str, value: str) -> Iterator[_Relation]:
    for target, rest in _LINK.findall(value):
        given = {key: quoted or bare for key, quoted, bare in _PARAMETER.findall(rest.lower())}
        yield _Relation(_absolute(url, target), given.get("rel", "").split(), given.get("type", ""))


def _with_html(facts: PageFacts, tree: LexborHTMLParser) -> PageFacts:
    base = facts.url
    if declared := tree.css_first("base[href]"):
        base = _absolute(base, _value(declared, "href"))[:_LONGEST_BASE] or base
    metas = [(_value(n, "name").lower(), _value(n, "content")) for n in tree.css("meta[name]")]
    meta = dict(reversed(metas))
    relations = _relations(base, tree.css("link[href]"))
    # Google ignores a canonical link outside the head.
    canonicals = _related(_relations(base, tree.css("head link[href]")), "canonical")
    scripts = [(_type(node), node) for node in tree.css("script")]
    code = [node for kind, node in scripts if kind in ("", "module") or kind.endswith("script")]
    sources = (_absolute(base, source) for node in code if (source := _value(node, "src")))
    blocks = [_decode_block(_source_of(n)) for kind, n in scripts if kind == "application/ld+json"]
    found = [each for name, content in metas for each in in_meta(name, content)]
    if tree.css_first("[data-nosnippet]"):
        found.append(Directive("data-nosnippet", None, "markup"))
    if _is_paywalled(blocks):
        found.append(Directive("isAccessibleForFree", None, "markup"))
    title = next((n for n in tree.css("title") if n.parent and n.parent.tag != "svg"), None)
    reservation = dict(facts.tdm_reservation)
    if "tdm-reservation" in meta:
        reservation["meta"] = meta["tdm-reservation"]
    return replace(
        facts,
        is_html=True,
        title=" ".join(_source_of(title).split()) if title else "",
        description=" ".join(meta.get("description", "").split()),
        language=_value(tree.root, "lang") if tree.root else "",
        text=_visible_text(tree.body),
        directives=list(dict.fromkeys(facts.directives + found)),
        canonicals=list(dict.fromkeys(facts.canonicals + canonicals)),
        refresh=_refresh(base, tree),
        json_ld=blocks,
        item_types=_item_types(tree),
        subject=_subject(tree),
        links=list(_links(base, tree)),
        scripts=list(dict.fromkeys(filter(None, sources))),
        styles=_related(relations, "stylesheet"),
        has_inline_script=any(not _value(node, "src") and node.text().strip() for node in code),
        tdm_reservation=reservation,
        licence_urls=facts.licence_urls + _related(relations, "license", _RSL),
        inline_licences=[_source_of(node) for kind, node in scripts if kind == _RSL],
        # Last, since it takes the tree apart.
        content=_content(tree),
    )


def _refresh(base: str, tree: LexborHTMLParser) -> str:
    for node in tree.css("head > meta[http-equiv]"):
        is_refresh = _value(node, "http-equiv").lower() == "refresh"
        if is_refresh and (found := _REFRESH.match(_value(node, "content"))):
            return _absolute(base, found[1])
    return ""


def _relations(base: str, nodes: list[LexborNode]) -> list[_Relation]:
    return [
        _Relation(
            _absolute(base, _value(node, "href")), _value(node, "rel").lower().split(), _type(node)
        )
        for node in nodes
    ]


def _content(tree: LexborHTMLParser) -> PageContent:
    if (body := tree.body) is None:
        return PageContent()
    body.strip_tags([*_UNSHOWN.split("|"), "svg"])
    mounts = body.css(_MOUNTS)[:_MOST_TESTED]
    has_mount = any(len(each.text(strip=True)) < _LONGEST_PLACEHOLDER for each in mounts)
    pleas = (x for x in body.css("noscript")[:_MOST_TESTED] if len(x.text()) < _LONGEST_PLEA)
    # An element that was never closed may hold the whole page.
    around = (x for x in body.css(_AROUND)[:_MOST_TESTED] if not x.css_first("h1, main"))
    for node in [*pleas, *around]:
        if node.tag != "body":
            node.decompose(recursive=False)
    lines = _runs(body)
    headings = tuple(run for node in body.css("h1")[:_MOST_TESTED] for run in sorted(_runs(node)))
    teasers = (x for x in body.css("a img") if not _IMAGE_FILE.search(_link_around(x)))
    images = _sources(body.css("img, video, audio, source")) - _sources(teasers)
    asks_password = body.css_first("input[type=password]") is not None
    cards = _cards(body) if len(lines) <= _MOST_LINES_OF_A_STUB else frozenset()
    body.strip_tags(["a"])
    return PageContent(lines, _runs(body), headings, images, has_mount, asks_password, cards)


def _cards(body: LexborNode) -> frozenset[str]:
    """The text of the blocks that each start with a link, side by side, as teasers do."""
    rows: dict[int, list[LexborNode]] = {}
    for link in body.css("a:first-child")[:_MOST_LINES_OF_A_STUB]:
        card = link.parent
        card = card.parent if card and card.tag in ("h2", "h3", "h4") else card
        if card and card.parent and card.tag in ("div", "li", "article"):
            rows.setdefault(card.parent.mem_id, []).append(card)
    return frozenset().union(*(_runs(x) for row in rows.values() if len(row) > 1 for x in row))


def _sources(nodes: Iterable[LexborNode]) -> frozenset[str]:
    sizable = (x for x in nodes if not {_value(x, "width"), _value(x, "height")} & _PIXEL_SIZES)
    return frozenset(_value(node, "data-src") or _value(node, "src") for node in sizable) - {""}


def _link_around(node: LexborNode) -> str:
    """Where a picture leads, if its link is near."""
    for _ in range(4):
        node = node.parent or node
        if node.tag == "a":
            return _value(node, "href")
    return ""


def _runs(node: LexborNode) -> frozenset[str]:
    runs = set(node.text(separator="\0").split("\0"))
    return frozenset(" ".join(run.split()) for run in runs) - {""}


def _item_types(tree: LexborHTMLParser) -> list[str]:
    named = (
        name
        for attribute in ("itemtype", "typeof")
        for node in tree.css(f"[{attribute}]")
        for name in _value(node, attribute).split()
    )
    return list(dict.fromkeys(named))


def _subject(tree: LexborHTMLParser) -> Subject | None:
    graph = {
        (_value(node, "property") or _value(node, "name")).lower(): _value(node, "content").lower()
        for node in tree.css("meta[content]")
    }
    kind = graph.get("og:type", "").removeprefix("og:")
    if kind in ("product", "product.item"):
        return Subject("Product", f"the og:type {kind}")
    if graph.get("product:price:amount") or graph.get("og:price:amount"):
        return Subject("Product", "a price in its meta tags")
    if kind == "article":
        return Subject("Article", "the og:type article")
    if graph.get("article:published_time"):
        return Subject("Article", "a publication date in its meta tags")
    # A list of teasers has several.
    articles = tree.css("article")
    if len(articles) == 1 and articles[0].css_first("h1, time"):
        return Subject("Article", "one <article> with a main heading or a date")
    return None


def _links(base: str, tree: LexborHTMLParser) -> Iterator[PageLink]:
    for node in tree.css("a[href]"):
        url = _absolute(base, _value(node, "href"))
        # Links can nest, inside a table or SVG. The innermost has the text.
        if url.startswith(("http://", "https://")):
            text = _visible_text(node, stop_at="a").replace("\n", " ")
            text = text or _value(node, "aria-label") or _value(node, "title")
            yield PageLink(url, text, "nofollow" in _value(node, "rel").lower())


def _related(relations: list[_Relation], rel: str, media_type: str | None = None) -> list[str]:
    matching = (each for each in relations if rel in each.rel and media_type in (None, each.type))
    return list(dict.fromkeys(each.url for each in matching if each.url))


def _value(node: LexborNode, attribute: str) -> str:
    return (node.attrs.get(attribute) or "").strip()


def _type(node: LexborNode) -> str:
    return _value(node, "type").lower().partition(";")[0].strip()


def _absolute(base: str, reference: str) -> str:
    """The absolute URL, or nothing for what is no URL."""
    try:
        if _PLAIN_PATH.fullmatch(reference):
            return _root_of(base) + reference
        return urljoin(base, reference.strip())
    except ValueError:
        return ""


@lru_cache(maxsize=16)
def _root_of(base: str) -> str:
    return urljoin(base, "/").removesuffix("/")


def _parse_html(html: str) -> LexborHTMLParser:
    html = _TAG.sub(lambda tag: tag[0] if tag[1] in ">" else f"{tag[0]}{_MARK}>", html)
    return LexborHTMLParser(_flattened(html), options=LexborDocumentOptions.WO_EVENTS)


def _source_of(node: LexborNode) -> str:
    """What a script or title holds, where text that looked like a tag was none."""
    return _EDITS.sub("", node.text())


def _visible_text(root: LexborNode | None, stop_at: str = "") -> str:
    """A block a line, leaving out inner elements with the tag `stop_at`."""
    texts: list[str] = []
    waiting: list[LexborNode | None] = [root]
    while waiting:
        node = waiting.pop()
        if node is None:
            texts.append("\0")
        elif node.is_text_node:
            texts.append(node.text_content or "")
        elif node.is_element_node and not _is_unshown(tag := node.tag or ""):
            if tag == stop_at and node is not root:
                continue
            children: list[LexborNode | None] = [*reversed([*node.iter(include_text=True)])]
            waiting += children if _is_inline(tag) else [None, *children, None]
    blocks = (" ".join(block.split()) for block in "".join(texts).split("\0"))
    return "\n".join(filter(None, blocks))


def _flattened(html: str) -> str:
    """The HTML with each tag past the limits turned into a break, which nests nothing."""
    nesting = formatting = 0

    def flatten(tag: re.Match[str]) -> str:
        nonlocal nesting, formatting
        name = tag[2].lower()
        if _is_kept(name):
            return tag[0]
        if _is_formatting(name):
            formatting += 1
            if formatting <= MOST_FORMATTING_TAGS:
                return tag[0]
        else:
            nesting += 1
            if nesting <= MOST_NESTING_TAGS:
                return tag[0]
        return f"<{'wbr' if _is_inline(name) else 'br'} {_MARK}{tag[1]}{tag[2]}"

    return _TAG_START.sub(flatten, html)


def _decode_block(text: str) -> object:
    """The block's value, or None if it is not JSON or is nested too deeply."""
    try:
        # Search engines forgive a line break inside a string.
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def top_nodes(blocks: Iterable[object]) -> Iterator[dict[str, object]]:
    """The things that blocks describe, through lists and `@graph`, but not their parts."""
    waiting = list(blocks)[::-1]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting.extend(reversed(node))
        elif isinstance(node, dict):
            yield node
            waiting.append(node.get("@graph"))


def _is_paywalled(blocks: Iterable[object]) -> bool:
    return any(_is_false(node.get("isAccessibleForFree")) for node in top_nodes(blocks))


def _is_false(value: object) -> bool:
    # schema.org also spells it as a URL.
    return value is False or (
        isinstance(value, str) and value.strip().lower().rpartition("/")[2] == "false"
    )
