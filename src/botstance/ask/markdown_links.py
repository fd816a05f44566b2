"""The Markdown links in an answer."""

import re
from collections.abc import Callable

from botstance.ask.records import Link

CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_LINK = re.compile(
    r"(?P<image>!)?\[(?P<words>(?:[^\[\]]++|\[[^\[\]]*+\])*+)\]"
    r"""\(\s*+(?P<url><[^<>\n]++>|(?:[^\s()]++|\([^\s()]*+\))++)(?:\s++["'][^\n"]*?["'])?\s*+\)"""
    r"|<(?P<bare>https?://[^\s<>]++)>"
    r"|^ {0,3}\[[^\[\]\n]++\]: *+<?(?P<defined>https?://[^\s<>]++)>?.*+",
    re.MULTILINE,
)


def links_in(text: str) -> list[Link]:
    """The links that a reader can follow. An image is none, and nor is a link in code."""
    if not _may_link(text):
        return []
    found = (each for each in _LINK.finditer(CODE.sub("", text)) if not each["image"])
    links = (Link(_url(each), each["words"] or "") for each in found)
    return [each for each in links if each.url.lower().startswith(("http://", "https://"))]


def without_links(text: str, shown: Callable[[str, str], str]) -> str:
    """The text, with what `shown` makes of each link's words and address in the link's place."""
    if not _may_link(text):
        return text
    return _LINK.sub(lambda x: "" if x["image"] else shown(x["words"] or "", _url(x)), text)


def _may_link(text: str) -> bool:
    """A quick test before the pattern, which would add a quarter to a report's time."""
    return "](" in text or "]:" in text or "<http" in text


def _url(link: re.Match[str]) -> str:
    return (link["url"] or link["bare"] or link["defined"]).strip("<>").replace(" ", "%20")
