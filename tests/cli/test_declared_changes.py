import pytest
from servers import Site, reply

import botstance

NO, YES = "Content-Signal: ai-train=no\n", "Content-Signal: ai-train=yes\n"


def file(everyone="", gptbot="", above=""):
    return f"{above}User-agent: *\n{everyone}Allow: /\n\nUser-agent: GPTBot\n{gptbot}Allow: /\n"


def turns(old, new):
    found = botstance.diff(old.encode(), new.encode())
    assert found.differs is bool(found.preferences)
    shown = [each for each in found.preferences if each.token in ("*", "GPTBot")]
    return [(each.token, each.witness, each.before, each.after) for each in shown]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (file(NO), file(YES), [("*", "/", False, True)]),
        (file(NO), file(gptbot=NO), [("*", "/", False, None), ("GPTBot", "/", None, False)]),
        (file(above=NO), file(NO), [("GPTBot", "/", False, None)]),
        (file(NO), file("Content-Signal: /a ai-train=no\n"), [("*", "/", False, None)]),
        (
            file("Content-Usage: train-ai=n\n"),
            file("Content-Usage: train-ai=n\nContent-Usage: /*.pdf$ train-ai=y\n"),
            [("*", "/x.pdf", False, True)],
        ),
        (NO, YES, [("*", "/", False, True), ("GPTBot", "/", False, True)]),
    ],
)
def test_another_value_scope_or_addressee_is_a_change(old, new, expected):
    assert turns(old, new) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            file("Content-Signal: search=yes, ai-train=no, use=full\n"),
            file("content-signal: USE=full,AI-Train = No\nContent-Signal: search=yes # ok\n"),
        ),
        (file(NO), file("Content-Signal: / ai-train=no\n")),
        (file("Content-Signal: /a ai-train=no\n"), file("Content-Signal: /%61* ai-train=no\n")),
        (file(NO), file(NO + "Content-Signal: /a ai-train=no\n")),
        (f"User-agent: a\nUser-agent: b\n{NO}", f"User-agent: B\n{NO}User-agent: a\n{NO}"),
        (file(above="License: https://a.test/l\n"), file(gptbot="license: https://a.test/l\n")),
    ],
)
def test_another_spelling_or_order_is_no_change(cli, write, old, new):
    result = cli("diff", write(old), "-", stdin=new)
    assert (result.status, result.out.count("\n")) == (0, 1)


def test_blocking_a_crawler_is_not_also_told_as_a_lost_signal():
    new = file(NO) + "User-agent: CCBot\nDisallow: /\n"
    assert botstance.diff(file(NO).encode(), new.encode()).preferences == []


def test_the_text_and_json_name_the_addressee(cli, write):
    old, new = write(file(gptbot=NO)), file(gptbot=YES)
    result = cli("diff", old, "-", stdin=new)
    assert result.status == 1
    assert "Content-Signal: Training no -> yes on / for GPTBot" in result.prose
    assert "No change" not in result.out
    (record,) = cli("diff", old, "-", "--format", "json", stdin=new).records
    assert record["added"] == ["Content-Signal: yes to training, addressed to GPTBot"]
    assert "no to training, addressed to GPTBot" in cli("check", old).prose
    assert "no to training, addressed to every crawler" in cli("check", "-", stdin=NO).prose


@pytest.mark.parametrize("line", ["License: https://a.test/l.xml", "Content-Signal: use=full"])
def test_a_term_that_comes_or_goes_is_a_change(cli, write, line):
    files = write(file(), "a.txt"), write(file(line + "\n"), "b.txt")
    for pair, label in ((files, "added"), (files[::-1], "removed")):
        result = cli("diff", *pair)
        assert (result.status, f"{label}: {line}" in result.out) == (1, True)


def test_too_many_lines_to_compare_are_unknown():
    above = "".join(f"Content-Signal: /{n} ai-train=no\n" for n in range(300))
    groups = "".join(f"User-agent: b{n}\n{YES}Allow: /\n" for n in range(300))
    body = (above + groups).encode()
    assert botstance.diff(body, body + b"Content-Signal: ai-train=yes\n").differs is None


@pytest.mark.parametrize("start", ["", "User-agent: *\nAllow: /\n"])
def test_a_file_that_is_cut_says_so_first(cli, write, start):
    path = write(start + f"# {'filler ' * 128}\n" * 600 + "User-agent: GPTBot\nDisallow: /\n")
    lines = cli("check", path).prose
    assert "Open." not in lines
    assert "Training" not in lines.partition("Cut short.")[0]
    assert "Cut short." in lines
    assert "its end was not compared" in cli("diff", path, "-", stdin=start).prose


def test_a_password_in_a_target_is_never_shown(cli):
    with Site({"/robots.txt": reply(status=503)}) as site:
        url = site.url.replace("//", "//me:s3cr3t@")
        for target in (url, url + "x", url.removeprefix("http://")):
            for command in (["check", target], ["diff", target, target]):
                for output in ("text", "json"):
                    result = cli(*command, "--format", output)
                    assert result.status in (2, 3)
                    assert "s3cr3t" not in result.out + result.err
