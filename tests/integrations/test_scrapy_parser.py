import subprocess
import sys

import pytest
from scrapy.robotstxt import RobotParser
from servers import Site, reply

from botstance.integrations.scrapy import Parser

ROBOTS = (
    b"User-agent: *\nDisallow: /others\n\n"
    b"User-agent: Scrapy\nCrawl-delay: 0.5\nDisallow: /*.pdf$\nDisallow: /caf\xc3\xa9\n\n"
    b"User-agent: My\nDisallow: /\n\n"
    b"User-agent: MyBot\nDisallow: /mine\n\n"
    b"Sitemap: https://example.com/map.xml\n"
)
SCRAPY = "Scrapy/2.13 (+https://scrapy.org)"
CHROME = "Mozilla/5.0 (X11; Linux) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140 Safari/537.36"
PAGES = ["/others", "/a.pdf", "/caf%C3%A9", "/mine"]
SPIDER = """
import scrapy

class Links(scrapy.Spider):
    name = "links"

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield from response.follow_all(css="a", callback=lambda response: None)
"""


@pytest.mark.parametrize("spell", [str, str.encode])
def test_scrapys_interface_with_text_or_bytes(spell):
    parser = Parser.from_crawler(None, ROBOTS)
    assert isinstance(parser, RobotParser)
    assert not parser.allowed(spell("https://example.com/café"), spell(SCRAPY))
    assert parser.allowed(spell("https://example.com/others"), spell(SCRAPY))
    assert (parser.crawl_delay(spell(SCRAPY)), parser.crawl_delay(spell("MyBot"))) == (0.5, None)
    assert parser.sitemaps() == ["https://example.com/map.xml"]


def test_bytes_that_are_not_utf8():
    parser = Parser.from_crawler(None, b"User-agent: MyBot\nDisallow: /caf%E9\n")
    assert not parser.allowed(b"https://example.com/caf\xe9", b"MyBot (\xff)")


@pytest.mark.parametrize(
    ("header", "token"),
    [
        (SCRAPY, "Scrapy"),
        ("Mozilla/5.0 (compatible; MyBot/1.0)", "MyBot"),
        ("Mozilla/5.0 (X11; MyBot/1.0)", "MyBot"),
        ("Mozilla/5.0 (compatible; MSIE 9.0; Trident/5.0) Acme/1.0", "Acme"),
        (f"{CHROME} MyBot/1.0", "MyBot"),
        (f"{CHROME} MyBot/1.0 libfetch/2", "MyBot"),
        (f"{CHROME} Acme", "Acme"),
        (f"{CHROME}; Acme/1.0; +https://example.com/bot", "Acme"),
        (f"{CHROME} Acme/1.0 (+https://example.com/bot)", "Acme"),
        (f"{CHROME} Acme/1.0 contact bot@example.com", "Acme"),
        (f"{CHROME} Vivaldi/7.0 Acme/1.0", "Acme"),
        (f"{CHROME} (Acme/1.0)", "Acme"),
        (f"{CHROME} Edg/140.0", "Mozilla"),
        ("Mozilla/5.0 (Linux; Android 9; CUBOT X19 Build/P1) Chrome/99 Mobile Safari/5", "Mozilla"),
    ],
)
def test_the_token_of_a_whole_header(header, token):
    parser = Parser.from_crawler(None, f"User-agent: {token}\nDisallow: /".encode())
    assert not parser.allowed("https://example.com/", header)


def test_a_real_crawl(write):
    links = "".join(f'<a href="{page}">x</a>' for page in PAGES).encode()
    routes = dict.fromkeys(["/", *PAGES], reply(links, headers=[("Content-Type", "text/html")]))
    spider = write(SPIDER, "links.py")
    with Site(routes | {"/robots.txt": reply(ROBOTS)}) as site:
        command = [sys.executable, "-m", "scrapy", "runspider", spider, "-a", f"url={site.url}/"]
        command += ["-s", "ROBOTSTXT_OBEY=1", "-s", "TELNETCONSOLE_ENABLED=0"]
        command += ["-s", f"USER_AGENT={CHROME} MyBot/1.0"]
        command += ["-s", "ROBOTSTXT_PARSER=botstance.integrations.scrapy.Parser"]
        subprocess.run(command, check=True, cwd=spider.parent, timeout=120)
    assert {request.path for request in site.requests} == {"/robots.txt", "/", *PAGES} - {"/mine"}
