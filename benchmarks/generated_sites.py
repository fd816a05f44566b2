"""Seeded sites, lopsided and untidy, whose reach is known. It uses nothing of botstance."""

import random
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from generated_text import LANGUAGES, nouns

CRAWLERS = {
    "Amazon": "Amzn-SearchBot",
    "Anthropic": "Claude-SearchBot",
    "Apple": "Applebot",
    "DuckDuckGo": "DuckDuckBot",
    "Google": "Googlebot",
    "Meta": "meta-webindexer",
    "Microsoft": "bingbot",
    "Mistral": "MistralAI-Index",
    "OpenAI": "OAI-SearchBot",
    "Perplexity": "PerplexityBot",
}
ROWS = {(vendor, use): each for vendor, each in CRAWLERS.items() for use in ("search", "answers")}
ROWS["DuckDuckGo", "answers"] = "DuckAssistBot"
# These three render, and a site is always taken to want them.
CLASSIC = ("Applebot", "Googlebot", "bingbot")
AI_CRAWLERS = sorted(set(ROWS.values()) - {*CLASSIC, "DuckDuckBot"})
TRAINING = ("GPTBot", "ClaudeBot", "CCBot", "Google-Extended", "Applebot-Extended", "Bytespider")

# These replace the whole answer, so a page has one of them at most.
ANSWERS = ("404", "500", "403", "redirect home", "redirect to wall", "wall", "soft 404", "shell")
NOINDEX = ("noindex meta", "noindex header")
CANONICALS = ("canonical to staging", "canonical to translation")
FAULTS = (*ANSWERS, *NOINDEX, *CANONICALS, "nosnippet", "denial", "denial", "robots", "robots")
FOLDERS = "news blog products docs guides photos events recipes people reviews jobs help"


@dataclass(eq=False)
class Page:
    path: str
    kind: str  # article, product, photograph, contact, or list
    language: str
    links: list["Page"] = field(default_factory=list, repr=False)
    faults: set[str] = field(default_factory=set)
    denied: frozenset[str] = frozenset()


class Part(NamedTuple):
    name: str
    folder: str | None  # None where its pages lie at the root
    pages: list[Page]
    lists: list[Page]


class Truth(NamedTuple):
    share: float
    # Of the pages that the owner does not withhold on purpose. None if there are none.
    wanted: float | None


class Site:
    """`pages` are those that count: in the sitemaps or, with none, reached by links."""

    def __init__(self, seed, most=20_000, kinds=None, faulty=True):
        self.seed = seed
        rng = self.rng = random.Random(f"site {seed}")
        self.language = rng.choice(["en", "en", "en", *LANGUAGES])
        self.native_paths = rng.random() < 0.6
        self.ending = rng.choice(["", "/", "/", ".html"])
        self.layout = rng.choice(["flat", "folders", "folders", "nested", "nested"])
        self.listing = rng.choice(["one", "one", "numbered", "named", "named", "links"])
        self.notes = []
        self.rules = {"*": []}
        self._add_pages(round(10 * (most / 10) ** rng.random()), kinds)
        self._add_sitemaps()
        if faulty:
            self._add_faults()

    def __str__(self):
        facts = f"{len(self.pages):,} pages, {self.language}, {self.layout}, {self.listing}"
        return f"{facts}: {'; '.join(self.notes) or 'sound'}"

    def _add_pages(self, size, kinds):
        rng = self.rng
        self.home = Page("/", "list", self.language)
        self.contact = Page(f"/contact{self.ending}", "contact", self.language)
        count = rng.randint(1, min(10, size // 5))
        weights = [rng.lognormvariate(0, 2) for _ in range(count)]
        spare = size - 2 - 2 * count
        self.parts = []
        for name, weight in zip(rng.sample(FOLDERS.split(), count), weights, strict=True):
            kind = {"products": "product", "photos": "photograph"}.get(name, "article")
            pages = 1 + round(spare * weight / sum(weights))
            self.parts.append(self._part(name, rng.choice(kinds or [kind]), pages))
        self.home.links = [each for part in self.parts for each in part.pages[:3]]
        self.pages = [self.home, self.contact]
        for part in self.parts:
            self.pages += part.pages + part.lists[: None if self.listing == "links" else 1]
        later_lists = [each for part in self.parts for each in part.lists]
        self.by_path = {page.path: page for page in self.pages + later_lists}

    def _part(self, name, kind, size):
        rng = self.rng
        language = rng.choice(list(LANGUAGES)) if rng.random() < 0.15 else self.language
        spelling = language if self.native_paths else "en"
        label = name if spelling == "en" else f"{nouns(rng, spelling, 1)[0]}{len(self.parts)}x"
        folder = f"/{label}/" if language == self.language else f"/{language}/{label}/"
        hub = folder if self.layout != "flat" and rng.random() < 0.6 else f"/category{folder}"
        below = [""]
        if self.layout == "nested":
            years = [f"{2026 - each}/" for each in range(rng.randint(2, 8))]
            below = rng.choice([years, [f"{each}/" for each in nouns(rng, spelling, len(years))]])
        places = sorted(rng.choices(below, [rng.lognormvariate(0, 1) for _ in below], k=size))
        first = 100 + sum(len(part.pages) for part in self.parts)
        pages = []
        for number, place in enumerate(places, first):
            start = "/" if self.layout == "flat" else folder + place
            slug = "-".join(nouns(rng, spelling, 2))
            pages.append(Page(f"{start}{slug}-{number}{self.ending}", kind, language))
        step = rng.choice([10, 20, 50, 100])
        lists = [
            Page(f"{hub}page/{at // step + 1}/" if at else hub, "list", language, pages[at:][:step])
            for at in range(0, size, step)
        ]
        numbered = rng.random() < 0.6
        for at, each in enumerate(lists):
            later = lists[at + 1 : at + 3] + lists[-1:] if numbered else lists[at + 1 : at + 2]
            each.links += [other for other in dict.fromkeys(later) if other is not each]
        return Part(name, None if self.layout == "flat" else folder, pages, lists)

    def _add_sitemaps(self):
        rng = self.rng
        groups = {}
        if self.listing == "numbered":
            groups["sitemap-"] = self.pages
        elif self.listing == "named":
            hubs = [part.lists[0] for part in self.parts]
            groups["page-sitemap"] = [self.home, self.contact, *hubs]
            groups |= {f"{part.name}-sitemap": part.pages for part in self.parts}
        step = max(5, min(rng.choice([1_000, 2_000, 5_000]), len(self.pages) // rng.randint(2, 40)))
        packed = rng.choice([0, 0, 0.5, 1])
        self.sitemaps = {"/sitemap.xml": self.pages} if self.listing == "one" else {}
        for stem, pages in groups.items():
            for at in range(0, len(pages), step):
                ending = ".xml.gz" if rng.random() < packed else ".xml"
                self.sitemaps[f"/{stem}{at // step + 1}{ending}"] = pages[at : at + step]

    def _add_faults(self):
        rng = self.rng
        if rng.random() < 0.35:
            self._block(rng.sample(TRAINING, rng.randint(1, 6)), ["/"])
        if rng.random() < 0.25:
            tokens = rng.sample(AI_CRAWLERS, rng.randint(1, 4))
            self._block(tokens, ["/"] if rng.random() < 0.7 else self._patterns())
        if rng.random() < 1 / 3:
            if rng.random() < 0.25:
                self._spoil("nosnippet", *self._scope())
            tiny = [part for part in self.parts if len(part.pages) < 0.025 * len(self.pages)]
            if tiny and rng.random() < 0.8:
                self._spoil(rng.choice(ANSWERS + NOINDEX), "a tiny part", rng.choice(tiny).pages)
            return
        for fault in rng.choices(FAULTS, k=rng.choice([1, 1, 2, 2, 3, 4])):
            if fault == "robots":
                tokens = rng.choice([["*"], ["*"], rng.sample(CLASSIC, rng.randint(1, 2))])
                self._block(tokens, ["/"] if rng.random() < 0.08 else self._patterns())
            elif rng.random() < (0.5 if fault == "denial" else 0.08):
                self._spoil(fault, "the site", self.pages)
            else:
                self._spoil(fault, *self._scope())

    def _some_part(self):
        # Large parts are favoured, or most faults would be too small to matter.
        return self.rng.choices(self.parts, [len(part.pages) ** 0.5 for part in self.parts])[0]

    def _scope(self):
        rng, part = self.rng, self._some_part()
        scope = rng.choice(["part", "part", "subfolder", "sitemap", "scattered"])
        if scope == "subfolder" and self.layout == "nested":
            folder = self._subfolder(part)
            return "a subfolder", [page for page in part.pages if page.path.startswith(folder)]
        if scope == "sitemap" and len(self.sitemaps) > 1:
            return "a sitemap", rng.choice(list(self.sitemaps.values()))
        if scope == "scattered":
            pages, rate = rng.choice([part.pages, self.pages]), rng.uniform(0.03, 0.6)
            return "scattered pages", [page for page in pages if rng.random() < rate]
        return "a part", part.pages

    def _subfolder(self, part):
        below = self.rng.choice(part.pages).path.removeprefix(part.folder)
        return f"{part.folder}{below.split('/')[0]}/"

    def _patterns(self):
        rng, part = self.rng, self._some_part()
        if part.folder is None or rng.random() < 0.2:
            return [
                f"/*-*{last}{self.ending}$" for last in rng.sample(range(10), rng.randint(1, 5))
            ]
        nested = self.layout == "nested" and rng.random() < 0.4
        return [self._subfolder(part) if nested else part.folder]

    def _block(self, tokens, patterns):
        for token in tokens:
            self.rules.setdefault(token, []).extend(patterns)
        self.notes.append(f"robots.txt closes {' '.join(patterns)} to {','.join(tokens)}")

    def _spoil(self, fault, scope, pages):
        if fault in ANSWERS:
            # With no sitemap, a broken list would take its pages out of the site.
            spared = ("list",) if self.listing == "links" else ()
            pages = [page for page in pages if page.kind not in spared]
            pages = [page for page in pages if page.faults.isdisjoint(ANSWERS)]
            if fault == "redirect home":
                pages = [page for page in pages if page is not self.home]
            # Alone, a wall or a redirect shares nothing with another page.
            if len(pages) < 2 and not fault.isdigit():
                return
        if fault == "denial":
            tokens = self.rng.sample(sorted(set(ROWS.values())), self.rng.randint(1, 4))
            fault = f"denial of {','.join(tokens)}"
            for page in pages:
                page.denied |= set(tokens)
        else:
            for page in pages:
                page.faults.add(fault)
        self.notes.append(f"{fault} on {scope} ({len(pages) / len(self.pages):.0%})")

    def closed(self, token):
        """The patterns that name a token. Each group also repeats those of `*`."""
        if token == "Applebot" and token not in self.rules:
            token = "Googlebot"
        return self.rules.get(token, [])

    def truth(self):
        """The reach for each vendor and use."""
        tests = {token: matcher(self.closed(token)) for token in [*self.rules, "Applebot"]}
        alike = Counter(
            (
                frozenset(token for token, matches in tests.items() if matches(page.path)),
                frozenset(page.faults),
                page.denied,
            )
            for page in self.pages
        )
        table = {}
        for row in ROWS:
            reached = sum(count for facts, count in alike.items() if passes(*row, *facts))
            wanted = sum(count for facts, count in alike.items() if not meant(*row, *facts[:2]))
            table[row] = Truth(reached / len(self.pages), reached / wanted if wanted else None)
        return table


def matcher(patterns):
    globs = (re.escape(each).replace(r"\*", ".*").replace(r"\$", "$") for each in patterns)
    return re.compile("|".join(globs) or "(?!)").match


def meant(vendor, use, blocked, faults):
    """Whether the owner withholds a page on purpose."""
    token = ROWS[vendor, use]
    return (
        (token in blocked and token not in CLASSIC)
        or ((vendor, use) == ("Google", "answers") and "Google-Extended" in blocked)
        or (use == "answers" and vendor in ("Apple", "Google") and "nosnippet" in faults)
    )


def passes(vendor, use, blocked, faults, denied):
    token = ROWS[vendor, use]
    fatal = {*ANSWERS, *CANONICALS}
    if token in CLASSIC:
        fatal.remove("shell")
    if vendor in ("Amazon", "Apple", "Google", "Microsoft"):
        fatal.update(NOINDEX)
    lost = blocked & {"*", token} or token in denied or faults & fatal
    return not (lost or meant(vendor, use, blocked, faults))
