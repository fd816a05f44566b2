"""Recognise a server's error page, or a bot challenge, that came in place of what was asked for."""

import re
from functools import lru_cache
from itertools import islice

from botstance._util.patterns import regex
from botstance.stance.capture import Capture, Headers
from botstance.stance.file_format import looks_like_html

_HEADING = regex(r"<(?:title|h1|h2)\b[^<>]*+>\s*+(?:<[^<>/]*+>\s*+){0,3}([^<]{1,200})")
_XML_ERROR = regex(r"<error\b[^<>]*+>\s*+<code>(\w++)")
_RECORD = regex(r"^\W*?(?:#|(?:sitemap|(?:dis)?allow|host|license|content-\w+)\s*:)", re.M)
# Without markup, only a short message is taken for one.
_LONGEST_MESSAGE = 1000
# A page's body has headings of its own.
_HEADINGS_READ = 3

_MISSING = regex(r"\b4(?:04|10)\b|not found|nosuchkey|nosuchbucket")
_CODE = r"(?<![\w.$-])(40[1378]|429|5[0-3][0-9])(?![\w-])"
_STATED = regex(
    rf"^\W*+{_CODE}\W*+$|\b(?:error|http|status|code)\W{{0,4}}{_CODE}|{_CODE}\W{{0,4}}error\b"
    rf"|(?:^|\| ){_CODE}:"
)
# A common word counts only where it is a whole clause.
_ALONE = r"(?:^|[^\w\s] ?|[0-9] )(?:{})(?= ?[^\w\s]|\s*+$|\n)"
_PHRASES = {
    401: _ALONE.format("unauthori[sz]ed") + r"|authori[sz]ation required|authentication required",
    403: _ALONE.format("forbidden|blocked")
    + r"|access ?(?:is )?(?:denied|forbidden|blocked)|permission denied|not authori[sz]ed"
    r"|request (?:blocked|rejected|forbidden)|(?:do not|don't) have permission|have been blocked"
    r"|missing authentication token|error(?: code)?:? 10[0-9][0-9]\b"
    # The codes of S3, Cloud Storage and Azure.
    r"|^(?:allaccessdisabled|auth\w+|publicaccessnotpermitted|missingkey|invalidaccesskeyid"
    r"|signaturedoesnotmatch|accountisdisabled)$",
    408: r"request time-?\s?out",
    429: r"too many requests|rate limit(?:ed| exceeded)|^slowdown$",
    500: r"internal ?(?:server )?error|^(?:server|runtime|application|database) error\b",
    502: r"bad gateway|upstream connect error|could not be (?:satisfied|retrieved)",
    503: r"service ?(?:is )?(?:temporarily )?unavailable|no healthy upstream|backend fetch failed"
    r"|(?:down for|under) maintenance|^serverbusy$",
    504: r"gateway time-?\s?out",
}
_PATTERNS = {status: regex(phrase) for status, phrase in _PHRASES.items()}

# Headers that a defence sends only when it stepped in. Those that it adds to every response
# (cf-ray, x-iinfo, x-sucuri-id, x-datadome) prove nothing. An empty prefix matches any value.
_HEADERS: dict[str, tuple[str, tuple[str, ...]]] = {
    "cf-mitigated": ("Cloudflare", ("challenge",)),
    "x-amzn-waf-action": ("AWS WAF", ("challenge", "captcha")),
    "x-vercel-mitigated": ("Vercel", ("challenge", "deny")),
    "x-vercel-challenge-token": ("Vercel", ("",)),
    "x-sucuri-block": ("Sucuri", ("",)),
    "x-dd-b": ("DataDome", ("",)),
    "sg-captcha": ("SiteGround", ("challenge",)),
}
CHALLENGE_HEADERS = tuple(_HEADERS)

# A page must hold every marker of a row, in lower case. A vendor's script alone is never enough,
# since protected sites load it on ordinary pages too.
_PAGES: tuple[tuple[str, tuple[bytes, ...]], ...] = (
    ("Cloudflare", (b"window._cf_chl_opt",)),
    ("Cloudflare", (b"<title>just a moment...",)),
    ("Cloudflare", (b"<title>attention required! | cloudflare",)),
    ("Cloudflare", (b"cf-browser-verification", b"challenge-form")),
    ("Cloudflare", (b"used cloudflare to restrict access</title>",)),
    ("AWS WAF", (b"window.gokuprops", b"awswaf")),
    ("Akamai", (b"<title>access denied</title>", b"reference&#32;&#35;")),
    ("Akamai", (b"<title>access denied</title>", b"reference #")),
    ("Akamai", (b"/_sec/verify?provider=interstitial",)),
    ("Akamai", (b'id="sec-if-cpt-container"',)),
    ("Imperva", (b"incapsula incident id",)),
    ("Imperva", (b"<title>pardon our interruption",)),
    ("DataDome", (b"captcha-delivery.com", b"var dd={")),
    ("DataDome", (b"captcha-delivery.com", b"please enable js and disable any ad blocker")),
    ("Sucuri", (b"sucuri_cloudproxy_js",)),
    ("Sucuri", (b"<title>sucuri website firewall - access denied",)),
    ("Vercel", (b"<title>vercel security checkpoint",)),
    ("Anubis", (b'id="anubis_challenge"',)),
    ("Anubis", (b"<title>making sure you", b"/.within.website/")),
    ("Anubis", (b"<title>oh noes!", b"/.within.website/")),
    ("PerimeterX", (b"<title>access to this page has been denied", b"px-captcha")),
    ("PerimeterX", (b"window._pxappid", b"window._pxuuid", b"/captcha.js")),
    ("Fastly", (b"<title>client challenge", b"/_fs-ch-")),
    ("F5", (b'window["bobcmn"]', b"your support id is")),
    ("F5", (b'window["bobcmn"]', b"please enable javascript to view the page content")),
    ("F5", (b"<title>request rejected</title>", b"your support id is")),
    ("Radware", (b"<title>shieldsquare captcha",)),
    ("Radware", (b"<title>radware bot manager captcha",)),
    ("DDoS-Guard", (b"<title>ddos-guard</title>",)),
    ("SiteGround", (b'http-equiv="refresh"', b"/.well-known/sgcaptcha/")),
    ("browser check", (b">checking your browser before accessing",)),
    ("CAPTCHA", (b"<title>captcha page</title>",)),
    ("CAPTCHA", (b"captcha</title>", b'class="g-recaptcha"')),
)

# Imperva's script is a challenge only when the page holds nothing else.
_IMPERVA_STUB = regex(
    rb'<script src="/_incapsula_resource\?[^">]{0,200}">\s*</script>\s*(?:</head>\s*)?'
    rb"<body>\s*</body>"
)

# What the titles of other defences' pages say.
_ASKS_FOR_A_HUMAN = regex(
    rb"<title[^<>]{0,200}>[^<]{0,60}?(?:are you (?:a )?(?:robot|human|bot)\b|not a (?:ro)?bot\b"
    rb"|verif(?:y|ying) (?:that )?you are (?:a )?human|(?:human|bot|browser) verification"
    rb"|checking your browser|one moment, please|ddos protection|waiting room page)"
)

# A challenge may be long with inlined scripts and images, but has few links. A page with many is a
# site's own, in which a late marker is only a quotation.
_MOST_LINKS = 20
_LINK = regex(rb"<a ")
_START_OF_A_PAGE = 64 * 1024


def status_in_page(body: bytes) -> int | None:
    """The status that an error page stands for, unless it only says that there is no such file."""
    statements = _statements(body)
    if any(_MISSING.search(each) for each in statements):
        return None
    for statement in statements:
        if stated := _STATED.search(statement):
            return int(stated[stated.lastindex or 0])
    for statement in statements:
        for status, pattern in _PATTERNS.items():
            if pattern.search(statement):
                return status
    return None


def _statements(body: bytes) -> list[str]:
    """Where a document says what it is: its first headings, or the whole of a short message."""
    # Only the statements have their other letters lowered, which is slow.
    text = body.lower().decode("utf-8", "replace")
    if coded := _XML_ERROR.search(text, 0, _LONGEST_MESSAGE):
        return [coded[1]]
    if looks_like_html(body) and (headings := [*islice(_HEADING.finditer(text), _HEADINGS_READ)]):
        import html

        return [html.unescape(each[1].lower()).strip() for each in headings]
    is_message = len(text) <= _LONGEST_MESSAGE and not _RECORD.search(text)
    return [text.lower().strip()] if is_message else []


def challenge_in_headers(headers: Headers) -> str | None:
    """The name of the defence that says it stepped in, if any."""
    for name, value in headers:
        sign = _HEADERS.get(name.lower())
        if sign is not None and value.lower().startswith(sign[1]):
            return sign[0]
    return None


# One page is often judged twice in a row, as served and as saved.
@lru_cache(maxsize=1)
def challenge_in_page(html: bytes) -> str | None:
    """The name of the defence whose challenge or block page this is, if any."""
    is_bare = next(islice(_LINK.finditer(html), _MOST_LINKS, None), None) is None
    page = (html if is_bare else html[:_START_OF_A_PAGE]).lower()
    for defence, markers in _PAGES:
        if all(each in page for each in markers):
            return defence
    if _IMPERVA_STUB.search(page):
        return "Imperva"
    return "browser check" if is_bare and _ASKS_FOR_A_HUMAN.search(page) else None


def challenge_in(capture: Capture) -> str | None:
    """The name of the defence that answered in the site's place, if one did."""
    defence = challenge_in_headers(capture.headers)
    if defence is None and looks_like_html(capture.body):
        return challenge_in_page(capture.body)
    return defence
