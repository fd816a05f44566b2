"""What a body is: plain text, a page, an error page, or a file mistaken for a robots.txt."""

import os
import re
import zlib
from itertools import islice
from typing import Literal

from botstance._util.patterns import regex
from botstance.errors import InputError
from botstance.robots.file import RobotsFile
from botstance.stance.capture import Capture
from botstance.stance.parsed import parse_file

Format = Literal["text", "html", "UTF-16", "UTF-32", "gzip", "RTF", "binary"]

# An optional byte-order mark and XML declaration, then a comment, a doctype or a common tag.
_HTML_START = regex(
    rb"(?:\xef\xbb\xbf)?\s*+(?:<\?xml[^>]*+>\s*+)?"
    rb"<(?:!--|(?:!doctype\s++html|html|head|body|meta|title|link|script|noscript|style|iframe"
    rb"|frameset|div|span|center|table|form|font|pre|img|h[1-6]|br|hr|a|b|p)[\s/>])",
    re.IGNORECASE,
)
# A byte-order mark, or the zero bytes that go with two ASCII characters.
_STARTS: dict[Format, re.Pattern[bytes]] = {
    "UTF-32": regex(rb"\xff\xfe\0\0|\0\0\xfe\xff|(?:[\t-~]\0{3}){2}|(?:\0{3}[\t-~]){2}"),
    "UTF-16": regex(rb"\xff\xfe|\xfe\xff|(?:[\t-~]\0){2}|(?:\0[\t-~]){2}"),
    "gzip": regex(rb"\x1f\x8b"),
    "RTF": regex(rb"\{\\rtf"),
}
_SIGNATURES = {
    "an archive": rb"PK\x03\x04|PK\x05\x06|BZh[1-9]1AY|\xfd7zXZ\0|\(\xb5/\xfd|7z\xbc\xaf|Rar!\x1a"
    rb"|(?s:.{257})ustar[\0 ]",
    "a Parquet file": rb"PAR1",
    "a database": rb"SQLite format 3\0|(?s:.{8})DUCK|ARROW1",
    "an office document": rb"\xd0\xcf\x11\xe0|%PDF-",
    "an image": rb"\x89PNG|GIF8[79]a|\xff\xd8\xff",
}
_SIGNED = regex(b"|".join(b"(%s)" % each for each in _SIGNATURES.values()))
_CONTROLS = bytes([*range(9), *range(14, 32)])
_SAMPLE = 1024
_TAG = regex(rb"</?[A-Za-z]")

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

_RULE = r"(?:dis)?allow|noindex"
_ANY_KEY = rf"{_RULE}|user-agent|sitemap|crawl-delay|host|license|content-(?:signal|usage)"
_TEMPLATE_TAG = r"\{%|<%|<\?(?:php|=)"
# Each is tried at the start of a line that is no comment.
_TEMPLATE = regex(
    "|".join(
        [
            # Code where a key should stand, or a whole value.
            rf"[^#:\n]*?(?:{_TEMPLATE_TAG}|\{{\{{)",
            r"\{#|\$\{|</?#[a-z]|<!--#[a-z]|\{/?(?:if|foreach)\b|#(?:if|foreach)\(",
            r"@(?:\{|(?:if|else|unless|for|foreach|env|production|php|page|using|model)\b)",
            r"@(?:await|include|Html\.)|\[%",
            rf"(?:{_RULE}|user-agent|content-\w+)\s*+:\s*+(?:{_TEMPLATE_TAG}|\{{\{{|[$#]\{{\w)",
            rf"(?:{_RULE}|user-agent)\s*+:\s*+(?:\[%|(?-i:\$[A-Z_]{{3,}}|%[A-Z_]{{3,}}%)$)",
            # Sites do block stray placeholders, as in `/*{{url}}`, so in a pattern only a whole
            # statement counts. A placeholder in a Sitemap line changes no rule.
            r"[^#\n]*?(?:\{%-? [a-z]|<%[=-]? \S|<\?(?:php|=) |\{\{[-~ ]*+#?(?:if|else|end|range) )",
        ]
    ),
    re.IGNORECASE,
)
_SOURCE_CODE = regex(
    r"export (?:default|const|async|function)\b|module\.exports\b|import .*(?:from ['\"]|;$)"
    r"|from [\w.]+ import \w|(?:async )?(?:def|func|function) \w+ ?\(|(?:const|let|var) \w+ ?[=:]"
    r"|package [\w.]+;?$|using [\w.]+;|class \w+(?: [<:{]| extends|[:(])|#!/"
    r"|(?:echo|cat) .*(?:>|<<)|location\b.*robots\.txt.*\{"
    # A YAML block that holds the file, as in a ConfigMap or a Helm chart's values.
    r"|(?:- )?[\w.\"-]++: *+\|[+-]?$"
)
_IS_RECORD = regex(rf"(?:{_ANY_KEY})\s*+:", re.IGNORECASE)
_LONGEST_LINE = 1000

_CODE_ENDING = regex(
    r"\.(?:[cm]?[jt]sx?|astro|php|py|rb|go|java|cs|cshtml|aspx|jsp|e?ex"
    r"|liquid|erb|j2|jinja2?|njk|twig|hbs|ejs|mustache|tm?pl|ftl|vm)"
)
# Each is sought in a refused file's name, with its text on the lines below.
_FRAMEWORK_SIGNS = {
    "nextjs": r"\A(?:robots|route)\.[jt]sx?\n|MetadataRoute",
    "wordpress": r"['\"]robots_txt['\"]",
    "shopify": r"\Arobots\.txt\.liquid\n|robots\.default_groups",
}
_DATA_ENDING = regex(r"\.(?:jsonl?|ndjson|sarif|toml|ya?ml|[ct]sv|xml|log|md|conf|ini)")
SAVED_AUDIT = b"botstance audit capture"
_REPORT = "a report by botstance"
_REPORT_START = regex(
    rb"\A(?:# )?AI crawler audit of \S+\s+(?:Captured )?[0-9]"
    rb'|<meta name="generator" content="botstance">'
)
_WARC = regex(rb"WARC/[01]\.")
_DATA = {
    "JSON": regex(rb'\s*+(?:\[\s*+)?\{\s*+"'),
    "a policy or another TOML file": regex(
        rb"(?:\s*+#.*+)*+\s*+(?:\[\[?[\w.\" -]++\]\]?\s|(?i:(?!module|user|disallow|allow|sitemap))"
        rb"[\w.-]++ *+= *+[\"'\[{])"
    ),
    "a sitemap": regex(rb"\s*+(?:<[?!][^>]*+>\s*+)*+<(?:urlset|sitemapindex)\b"),
    "an access log": regex(rb".{7,200}\[[0-9]{2}/\w{3}/[0-9]{4}:[^\]]{8,20}\] \""),
}
_UNPACKED_SAMPLE = 4096


def looks_like_html(body: bytes) -> bool:
    """Whether the body opens as an HTML page. Content-Type is too often wrong to be asked."""
    return _HTML_START.match(body) is not None


def binary_kind(body: bytes) -> str | None:
    """What a body is by its signature, such as "an archive"."""
    signed = _SIGNED.match(body)
    return list(_SIGNATURES)[signed.lastindex - 1] if signed and signed.lastindex else None


def format_of(robots: RobotsFile) -> Format:
    return sniff(robots.source.body, bool(robots.agent_lines()))


def sniff(body: bytes, has_groups: bool) -> Format:
    """The format of a body, given whether its parse found a User-agent group."""
    for name, pattern in _STARTS.items():
        if pattern.match(body):
            return name
    if binary_kind(body):
        return "binary"
    if looks_like_html(body):
        # Some servers put an HTML comment above an ordinary file.
        return "html" if not has_groups or _TAG.search(body) else "text"
    if has_groups:
        return "text"
    start = body[:_SAMPLE]
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) // 3, 3) and not min(even, odd):
        return "UTF-16"
    controls = len(start) - len(start.translate(None, _CONTROLS))
    return "binary" if controls > max(len(start) // 20, 3) else "text"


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


def given(body: bytes, name: str | None = None, truncated: bool = False) -> Capture:
    """The capture of a local file or of pasted text. `InputError` if it is something else."""
    subject = "the text" if name in (None, "-") else repr(name)
    ending = os.path.splitext(name or "")[1].lower()
    has_groups = bool(parse_file(body).agent_lines())
    if kind := _other_data(body, ending, has_groups):
        hint = "; judge it with `botstance audit`" if body.startswith(SAVED_AUDIT) else ""
        if kind == _REPORT:
            hint = "; to compare audits, keep each with `botstance audit --save FILE`"
        raise InputError(f"{subject} is {kind}, not a robots.txt file{hint}")
    if evidence := _code_in(body, ending, has_groups):
        raise InputError(
            f"{subject} is a template or source code ({evidence}), not the robots.txt that "
            "crawlers get; use the built file, or the site's address"
            + _export_hint(name or "", body)
        )
    return Capture(body, truncated=truncated)


def _export_hint(name: str, body: bytes) -> str:
    text = os.path.basename(name).lower() + "\n" + body.decode("latin-1")
    for framework, sign in _FRAMEWORK_SIGNS.items():
        if re.search(sign, text):
            return f". On that, `apply --export {framework}` prints the edit as code"
    return ""


def _other_data(body: bytes, ending: str, has_groups: bool) -> str | None:
    if body.startswith(SAVED_AUDIT):
        return "a saved audit"
    if _WARC.match(body):
        return "a web archive"
    if kind := binary_kind(body):
        return kind
    if sniff(body, has_groups) == "gzip":
        # Servers do send gzip data unannounced, and `lint` explains a file saved from one.
        is_archive = ending in (".gz", ".tgz") or _other_data(_unpacked(body), "", True)
        return "an archive" if is_archive else None
    is_ours = b'"schema_version"' in body
    if _REPORT_START.search(body, 0, _SAMPLE) or (
        is_ours and not has_groups and b'"grade"' in body
    ):
        return _REPORT
    if has_groups or not body.strip() or (status_in_page(body) and not is_ours):
        return None
    text = body.removeprefix(b"\xef\xbb\xbf")
    kind = next((kind for kind, start in _DATA.items() if start.match(text)), None)
    return kind or (f"a {ending} file with no rules" if _DATA_ENDING.fullmatch(ending) else None)


def _unpacked(body: bytes) -> bytes:
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, _UNPACKED_SAMPLE)
    except zlib.error:
        return b""


def _code_in(body: bytes, ending: str, has_groups: bool) -> str | None:
    """What shows that a file has yet to be run or rendered."""
    form = sniff(body, has_groups)
    by_name = _CODE_ENDING.fullmatch(ending)
    # A served page may hold scripts, and templates for them to fill.
    if not by_name and form not in ("text", "UTF-16", "UTF-32"):
        return None
    text = body.decode(form if form.startswith("UTF") else "utf-8-sig", "replace")
    # Binary junk spells anything sooner or later.
    for number, whole in enumerate(() if "\0" in text else text.splitlines(), 1):
        line = whole.strip()[:_LONGEST_LINE]
        if line.lower().startswith(("<html", "<!doctype", "<script")) and not by_name:
            break
        if _TEMPLATE.match(line) or _SOURCE_CODE.match(line):
            return f"see line {number}"
        if by_name and line[:1] not in ("", "#") and ("{" in line or not _IS_RECORD.match(line)):
            return f"see line {number}"
    return None
