"""The audit's reach against known truth. `python benchmarks/accuracy.py 17 40-59` picks seeds."""

import random
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from html import unescape
from multiprocessing import get_context

import corpus
from aiohttp import web
from generated_server import Theme, error, html, serve, sitemap
from generated_sites import Site
from timing import say

import botstance

SITES = 300
MOST_REQUESTS = 500
MOST_PAGES = 100
NEAR = 0.1
# Reports round their shares.
ROUNDING = 0.001
# Fewer pages than an audit reads, so that each is judged.
ARTICLES_A_SITE = 90
SHORT_SITES = 30
BODIES = 60
SLASHES = rb"(?:/|\\/|\\u002f){2,}"
HOST = re.compile(rb"""(?i)(?:https?:\s*|(?<=["'=(\s]))%b[^/\\\s"'<>&?#)]*""" % SLASHES)
REFERENCE = re.compile(rb"(?i)&#(?:x[0-9a-f]{1,4}|[0-9]{1,4});")


@dataclass
class Result:
    """One audit of a generated site. Each kind of miss is described, or else empty."""

    seed: int
    site: str
    far: str
    outside: str
    false_a: str
    false_alarm: str
    requests: int
    pages: int

    def __str__(self):
        misses = filter(None, (self.far, self.outside, self.false_a, self.false_alarm))
        return f"seed {self.seed}: {'; '.join(misses) or 'right'} | {self.site}"

    @property
    def missed(self):
        return bool(self.far or self.outside or self.false_a or self.false_alarm)


def audit(answer):
    """The report on a site, and the paths that were asked of it."""
    with serve(answer) as server:
        return botstance.run_audit(server.url), server.requests


def rows(report):
    return {(row.vendor, row.use): row for row in report.reach}


def letter(report):
    return report.grade.letter if report.grade else None


def judge(seed, most=20_000):
    site = Site(seed, most)
    report, requests = audit(Theme(site))
    found, truth, grade = rows(report), site.truth(), letter(report)
    far, outside = {}, {}
    for key, (true, _) in truth.items():
        row, name = found.get(key), f"{' '.join(key)} is {true:.1%}"
        if row is None or row.share is None:
            far[f"{name}, not unknown"] = 1
        elif (gap := abs(row.share - true)) > NEAR + ROUNDING:
            far[f"{name}, not {row.share:.1%}"] = gap
        if row is None:
            outside[f"{name}, and has no row"] = 1
        elif (gap := max(row.low - true, true - row.high)) > ROUNDING:
            outside[f"{name}, outside {row.low:.1%} to {row.high:.1%}"] = gap
    google = truth["Google", "search"].share
    least = min(each.wanted for each in truth.values() if each.wanted is not None)
    return Result(
        seed,
        str(site),
        worst(far),
        worst(outside),
        f"A with Google's search at {google:.0%}" if grade == "A" and google < 0.75 else "",
        f"{grade or 'no grade'} with {least:.1%} or more" if grade != "A" and least > 0.97 else "",
        len(requests),
        len(report.pages),
    )


def worst(misses):
    return f"{max(misses, key=misses.get)} ({len(misses)} rows)" if misses else ""


def on_loopback(body, origin):
    """A real page with each host that it names replaced by the test's own."""
    return HOST.sub(origin.encode(), REFERENCE.sub(spelled_out, body))


def spelled_out(reference):
    """Some pages hide their links from spammers in character references."""
    character = unescape(reference[0].decode()).encode()
    return character if re.fullmatch(rb"[\w:/.]", character) else reference[0]


def listed(pages, otherwise=None):
    """A site with these bodies by path, all in its sitemap, and perhaps one for any other path."""

    def answer(origin, path, _request):
        if path == "/robots.txt":
            return web.Response(text=f"User-agent: *\nDisallow:\n\nSitemap: {origin}/sitemap.xml\n")
        if path == "/sitemap.xml":
            return sitemap(origin + each for each in pages)
        if body := pages.get(path, otherwise):
            return web.Response(body=on_loopback(body, origin), content_type="text/html")
        if path == "/":
            return html("<title>Cuttings</title><p>Articles that we have kept over the years.</p>")
        return error(404)

    return answer


def readable(report):
    """The share that OpenAI's search can read. These sites allow and serve every page."""
    row = rows(report)["OpenAI", "search"]
    if row.share is None:
        return 0
    return 1 - sum(loss.share for loss in row.lost if loss.stage != "usable")


def article_sites():
    articles = sorted(corpus.members(corpus.DATA / "pages.tar.xz").items())
    count = -(-len(articles) // ARTICLES_A_SITE)
    return [{f"/{name}": body for name, body in articles[at::count]} for at in range(count)]


def readable_articles(pages):
    """How many of a site's real articles count as readable."""
    return readable(audit(listed(pages))[0]) * len(pages)


def short_site(seed):
    return Site(seed, most=60, kinds=["product", "photograph"], faulty=False)


def short_miss(seed):
    site = short_site(seed)
    share = readable(audit(Theme(site))[0])
    return f"seed {seed}: {share:.0%} readable | {site}" if share < 1 - ROUNDING else ""


@cache
def real_bodies():
    """The shells, walls and error pages that real sites gave for robots.txt, shuffled, by name."""
    names = {
        body: name
        for name, body in sorted(corpus.robots_files().items())
        if b"<html" in body[:2_000].lower()
    }
    bodies = [(name, body) for body, name in names.items()]
    random.Random(0).shuffle(bodies)
    return bodies


def body_miss(named):
    name, body = named
    paths = ["/", *(f"/{folder}/item-{at}" for folder in ("news", "shop") for at in range(12))]
    report, _ = audit(listed(dict.fromkeys(paths, body), body))
    share, grade = rows(report)["OpenAI", "search"].share, letter(report)
    # A bot challenge may let the real crawlers by, so there the right answer is unknown.
    is_challenge = share is None and "bot challenge" in report.grade.why
    if is_challenge or (share is not None and share <= NEAR / 2 and grade != "A"):
        return ""
    return f"{name}: reach {'unknown' if share is None else f'{share:.0%}'}, grade {grade}"


def in_two_processes(action, cases):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        yield from pool.map(action, cases)


@dataclass
class Reach:
    seeds: list[int]

    def run(self):
        results = []
        for result in in_two_processes(judge, self.seeds):
            results.append(result)
            if result.missed:
                print(f"   {result}", flush=True)
        near = sum(not each.far for each in results) / len(results)
        bounded = sum(not each.outside for each in results) / len(results)
        false_as = sum(bool(each.false_a) for each in results)
        alarms = sum(bool(each.false_alarm) for each in results)
        requests = max(each.requests for each in results)
        pages = max(each.pages for each in results)
        figures = {
            f"reach within 10 points: {near:.1%} of {len(results)} sites, target 95%": near >= 0.95,
            f"truth within the bounds: {bounded:.1%}, target 90%": bounded >= 0.9,
            f"A where Google's search can use under 75%: {false_as}, target 0": not false_as,
            f"no A where all that is wanted is above 97%: {alarms}, target 0": not alarms,
            f"most requests: {requests} (limit {MOST_REQUESTS})": requests <= MOST_REQUESTS,
            f"most pages: {pages} (limit {MOST_PAGES})": pages <= MOST_PAGES,
        }
        for figure, met in figures.items():
            say(figure, met)
        return all(figures.values())


class Articles:
    def run(self):
        sites = article_sites()
        count = sum(map(len, sites))
        share = sum(in_two_processes(readable_articles, sites)) / count
        return say(f"readable: {share:.1%} of {count} real articles, target 95%", share >= 0.95)


@dataclass
class NoMiss:
    """`miss` describes what is wrong with a case, and must have nothing to say of any."""

    name: str
    miss: object
    cases: list

    def run(self):
        misses = list(filter(None, in_two_processes(self.miss, self.cases)))
        for each in misses:
            print(f"   {each}")
        return say(f"{self.name}: {len(misses)} of {len(self.cases)}, target 0", not misses)


def jobs():
    yield Reach(list(range(SITES)))
    yield Articles()
    yield NoMiss("sites with an unreadable short page", short_miss, list(range(SHORT_SITES)))
    yield NoMiss("real bodies that pass when at every URL", body_miss, real_bodies()[:BODIES])


def chosen_seeds(arguments):
    spans = [each.split("-") for each in arguments]
    return [seed for span in spans for seed in range(int(span[0]), int(span[-1]) + 1)]


if __name__ == "__main__":
    chosen = [Reach(chosen_seeds(sys.argv[1:]))] if sys.argv[1:] else jobs()
    met = [job.run() for job in chosen]
    sys.exit(0 if all(met) else 1)
