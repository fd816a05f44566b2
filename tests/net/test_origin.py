import pytest

from botstance.errors import InputError
from botstance.net.host_names import guess_origin
from botstance.net.origin import Origin, parse_origin


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        (" Example.COM.\n", Origin(None, "example.com")),
        ("HTTP://example.com:80/a?b#c", Origin("http", "example.com")),
        ("http://example.com:443", Origin("http", "example.com", 443)),
        ("https://me:secret@example.com:8443/", Origin("https", "example.com", 8443)),
        ("example.com:443", Origin("https", "example.com")),
        ("example.com/?to=http://other.test", Origin(None, "example.com")),
        ("BÜCHER.example", Origin(None, "xn--bcher-kva.example")),
        ("faß.de", Origin(None, "xn--fa-hia.de")),
        ("my_shop.example.com", Origin(None, "my_shop.example.com")),
        ("0:0::1", Origin(None, "::1")),
        ("[::1]:8080", Origin(None, "::1", 8080)),
        ("http://0x7f.1", Origin("http", "127.0.0.1")),
    ],
)
def test_origins_have_one_spelling(text, origin):
    assert parse_origin(text) == origin
    assert parse_origin(origin.url("/")).host == origin.host


@pytest.mark.parametrize(
    "text",
    ["", "https://", "http://[bad", "http://a b.test", "http://a..test", "http://999.1.1.1",
     "a.test:0", "a.test:65536", "a.test:x", "ftp://a.test", "file:///robots.txt",
     "mailto:a@b.test", "http://a.test\\@b.test", "http://\x1b[2J", "http://\udcff.test",
     "http://[fe80::1%25lo]", "http://a.test/\ud800", "a" * 64 + ".test"],
)  # fmt: skip
def test_malformed_origins_are_one_printable_line(text):
    with pytest.raises(InputError) as error:
        parse_origin(text)
    assert str(error.value).isprintable()


@pytest.mark.parametrize(
    "target",
    ["example.com", "EXAMPLE.com.", "example.com/robots.txt", "example.com/a/b?c", "onet.pl",
     "gov.uk", "bücher.de", "пример.рф", "192.0.2.1", "192.0.2.1:8080/robots.txt", "::1",
     "localhost", "localhost/robots.txt", "name:8080", "a.test", "a.localhost", "a.internal",
     "a.local", "a.example", "a.invalid", "docs.rs", "web.dev", "www.point.md", "abc.com.py",
     "point.md/robots.txt", "irobot.com", "universal-robots.com", "robots.example.com",
     "robotstxt.org", "www.robots.com", "[::1]:81"],
)  # fmt: skip
def test_these_are_hosts(target):
    assert guess_origin(target) == parse_origin(target)


@pytest.mark.parametrize(
    "target",
    ["robots.txt", "ROBOTS.TXT", "robot.tx", "robots", "public/robots.txt", "./x", "../a.com",
     "/a.com", "~/robots.txt", "example.com.txt", "robots.txt.new", "robots.txt.de", "robots.dev",
     "robots.local", "robots-old.dev", "shop_robots.prod", "notes.md", "setup.py", "robots.txt:12",
     "C:\\x\\robots.txt", "C:/x/robots.txt", "my file.com", "*.txt", "2024", "1.5", "", "test",
     ".local", "a@example.com"],
)  # fmt: skip
def test_these_are_missing_files(target):
    with pytest.raises(InputError, match="no such file"):
        guess_origin(target)


@pytest.mark.parametrize(
    ("target", "hinted"),
    [("notes.md", True), ("robots.dev", True), ("intranet", True), ("robots.txt", False),
     ("./x", False), ("public/robots.txt", False)],
)  # fmt: skip
def test_a_name_that_could_be_a_site_gets_a_hint(target, hinted):
    with pytest.raises(InputError) as error:
        guess_origin(target)
    assert (f"write https://{target}" in str(error.value)) is hinted


def test_a_missing_file_in_a_mirror_is_not_fetched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "example.com").mkdir()
    with pytest.raises(InputError, match="no such file"):
        guess_origin("example.com/robots.txt")
