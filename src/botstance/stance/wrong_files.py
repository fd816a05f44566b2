"""Reject a template, source code or other data that a user gave in place of a robots.txt."""

import os
import re

from botstance._util.patterns import regex
from botstance.errors import InputError
from botstance.stance.capture import Capture
from botstance.stance.error_pages import status_in_page
from botstance.stance.file_format import SAMPLE_BYTES, binary_kind, sniff, unpacked
from botstance.stance.parsed import parse_file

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


def local_capture(body: bytes, name: str | None = None, truncated: bool = False) -> Capture:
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
        is_archive = ending in (".gz", ".tgz") or _other_data(
            unpacked(body, _UNPACKED_SAMPLE), "", True
        )
        return "an archive" if is_archive else None
    is_ours = b'"schema_version"' in body
    if _REPORT_START.search(body, 0, SAMPLE_BYTES) or (
        is_ours and not has_groups and b'"grade"' in body
    ):
        return _REPORT
    if has_groups or not body.strip() or (status_in_page(body) and not is_ours):
        return None
    text = body.removeprefix(b"\xef\xbb\xbf")
    kind = next((kind for kind, start in _DATA.items() if start.match(text)), None)
    return kind or (f"a {ending} file with no rules" if _DATA_ENDING.fullmatch(ending) else None)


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
