"""Articles in real English, cut from the help that comes with Python."""

import re
from pydoc_data.topics import topics
from typing import NamedTuple

PARAGRAPHS_EACH = 3
TAGS = ("basics", "classes", "errors", "functions", "numbers", "strings", "syntax", "types")


class Article(NamedTuple):
    section: str
    slug: str
    title: str
    tags: list[str]
    paragraphs: list[str]


def paragraphs():
    """Each once, and free of whatever a markup language would read as its own."""
    blocks = (block for text in topics.values() for block in text.split("\n\n"))
    prose = (block for block in blocks if block.strip()[:1].isupper() and ">>>" not in block)
    plain = (" ".join(re.sub(r"[^A-Za-z0-9,.;\s]", "", block).split()) for block in prose)
    return list(dict.fromkeys(text for text in plain if len(text.split()) >= 20))


def articles(**sections):
    """As many articles in each section as it is given, no two with a paragraph in common."""
    unused = iter(paragraphs())
    names = [name for name, count in sections.items() for _ in range(count)]
    made = []
    for number, section in enumerate(names):
        body = [next(unused) for _ in range(PARAGRAPHS_EACH)]
        words = re.findall(r"\w+", body[-1])[-5:]
        slug = "-".join([*words, str(number)]).lower()
        tags = sorted({TAGS[number % len(TAGS)], TAGS[number % 3]})
        made.append(Article(section, slug, " ".join(words).capitalize(), tags, body))
    return made
