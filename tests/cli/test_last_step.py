"""The opt-out guide's commands: no way out of search, the platform's step, and the live check."""

import json
import shlex
from datetime import date

import pytest
from platform_files import CLOUDFLARE, SHOPIFY, SQUARESPACE, WORDPRESS
from real_data import robots_files
from servers import Site, reply
from sweeps import sampled

import botstance
from botstance.policy.consent import recorded
from botstance.registry import load_registry
from botstance.render.bots.advice import block_snippet, followers_of
from botstance.stance.capture import Capture
from botstance.stance.changes import changes
from botstance.stance.outcome import read_capture
from botstance.stance.parsed import parse_file

REGISTRY = load_registry()
WISHES = ("--refuse", "training", "--allow", "search")
PASTED = "User-agent: GPTBot\nUser-agent: bingbot\nUser-agent: Googlebot\nDisallow: /\n"
MINE = "User-agent: *\nDisallow: /cart\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words(result):
    return " ".join((result.out + result.err).split())


def command_after(text, lead):
    return shlex.split(text.partition(f"{lead}\n")[2].splitlines()[0])[1:]


@pytest.mark.parametrize("way", ["To let them in:", "To keep them out:"])
def test_a_pasted_block_of_search_breaks_the_gate_until_the_owner_decides(cli, write, way):
    write(PASTED, "robots.txt")
    advice = cli("init", "robots.txt", *WISHES).out
    gate = ("check", "robots.txt", "--policy", "botstance.toml")
    apply = ("apply", *gate[1:], "--write")
    cli(*apply)
    broken = cli(*gate)
    assert broken.status == 1
    assert "--unblock Googlebot,bingbot" in broken.out
    assert "--keep Googlebot,bingbot" in broken.out
    cli(*command_after(advice, way), *["--write"] * (way == "To let them in:"))
    cli(*apply)
    met = cli(*gate)
    assert met.status == 0
    assert ("it blocks Applebot, Googlebot and bingbot" in met.out) == ("keep" in way)


@sampled(12)
def test_no_real_file_ends_green_and_out_of_search_unasked(real_files_sample, part):
    wishes = botstance.load_policy(refuse="training", allow="search")
    crawlers = [
        control.token
        for vendor in REGISTRY.vendors
        if vendor.major and "search" in vendor.uses
        for control in vendor.uses["search"].controls
    ]
    broken = 0
    for body in [PASTED.encode(), *real_files_sample[part]]:
        policy = recorded(parse_file(body), wishes, date.today())
        applied = botstance.apply(body, policy)
        is_open = all(botstance.parse(applied.body).allowed("/x", each) for each in crawlers)
        assert is_open or applied.breaches
        broken += not is_open
    assert broken


@sampled(12)
def test_a_snippet_at_the_end_of_a_real_file_binds_its_crawler_alone(real_files_sample, part):
    safe = [each.token for each in REGISTRY.tokens if not followers_of(each, REGISTRY)]
    assert "Googlebot" not in safe
    for number, body in enumerate([b"User-agent: *\nCrawl-delay: 30", *real_files_sample[part]]):
        token = safe[number % len(safe)]
        before, after = parse_file(body), parse_file(body + block_snippet([token]).encode())
        assert {each.token for each in changes(before, after)} <= {token}
        assert token.lower() in before.names() or not after.allowed("/", token)


@pytest.fixture(scope="module")
def real_files_sample():
    """Every news site's file, and a share of the rest."""
    files = robots_files()
    news = (body for at, (name, body) in enumerate(files.items()) if "news" in name or not at % 40)
    some = (each for each in dict.fromkeys(news) if len(each) < 1e5)
    return [each for each in some if read_capture(Capture(each)).judgement.outcome == "parsed"]


@pytest.mark.parametrize(
    ("text", "platform", "kind"),
    [
        (MINE, "file", "file"),
        (WORDPRESS, "wordpress", "code"),
        (SHOPIFY, "shopify", "code"),
        (SQUARESPACE, "squarespace", "switch"),
        (CLOUDFLARE + WORDPRESS, "wordpress", "code"),
    ],
)
def test_the_edit_ends_in_the_platforms_step(cli, write, text, platform, kind):
    step = json.loads(cli("apply", write(text), *WISHES, "--format", "json").out)["step"]
    assert (step["platform"], step["kind"]) == (platform, kind)
    assert step["source"].startswith("https://")
    printed = words(cli("apply", write(text), *WISHES))
    assert all(each in printed for each in [*step["instructions"], "botstance confirm"])
    assert ("Proven" in printed) == (kind != "switch")


def test_a_switch_is_judged_by_the_file_that_it_gives(cli, write):
    result = cli("apply", write(SQUARESPACE), *WISHES, "--platform", "squarespace")
    assert result.status == 1
    assert "You allow search, but the site is closed to PerplexityBot" in words(result)
    search = botstance.load_policy(allow="search")
    on = botstance.apply(SQUARESPACE.encode(), botstance.load_policy(refuse="training")).step.served
    off = botstance.apply(on.encode(), search).step
    assert ("Turn off" in off.instructions[1], off.breaches) == (True, [])
    assert botstance.apply(SQUARESPACE.encode(), search).step.instructions == []


def test_a_switchs_cost_names_the_way_that_it_is_turned():
    policy = botstance.load_policy(allow="training")
    body = CLOUDFLARE.replace("# END", "User-agent: PerplexityBot\nAllow: /\n# END")
    body += "User-agent: PerplexityBot\nDisallow: /\n"
    step = botstance.apply(body.encode(), policy, platform="cloudflare").step
    assert "Turn off" in step.instructions[1]
    assert "Turn it off only if you accept that." in " ".join(step.effects)


def test_no_unblocking_is_offered_where_there_is_only_a_switch(cli, write):
    write(SQUARESPACE.replace("User-agent: AdsBot", "Disallow: /\nUser-agent: AdsBot"))
    for command in ("init", "check"):
        said = words(cli(command, "robots.txt", *WISHES))
        assert ("--unblock" in said, "switch" in said, "--keep" in said) == (False, True, True)


def test_followers_that_stay_blocked_are_named_with_a_way_in(write):
    body, search = PASTED.encode(), botstance.load_policy(allow="search")
    applied = botstance.apply(body, search, unblock="Googlebot")
    assert not botstance.parse(applied.body).allowed("/", "Google-InspectionTool")
    assert all(each in applied.caveats[-1] for each in ("Google-InspectionTool", "[tokens]"))
    policy = botstance.load_policy(write('[tokens]\nGoogle-InspectionTool = "allow"', "p.toml"))
    assert botstance.parse(botstance.apply(applied.body, policy).body).allowed(
        "/", "Google-InspectionTool"
    )


def test_a_plugin_says_that_it_takes_over_cloudflares_lines():
    policy = botstance.load_policy(allow="training")
    step = botstance.apply((CLOUDFLARE + WORDPRESS).encode(), policy, unblock="all").step
    assert step.notes[0].startswith("The edit takes over Cloudflare's lines, so the plugin")


def test_neither_gate_nor_lint_calls_a_withheld_file_missing(cli):
    with Site({"/robots.txt": reply(b"", 451)}) as site:
        assert "Policy broken: the site withholds its file" in cli("check", site.url, *WISHES).out
        assert "withheld its robots.txt (HTTP 451)" in cli("lint", site.url).prose


def test_cloudflares_allow_is_named_where_it_would_open_a_closed_site():
    refusal = botstance.load_policy(refuse="training")
    step = botstance.apply(b"User-agent: *\nDisallow: /\n", refusal, platform="cloudflare").step
    assert step.instructions == []


def test_an_edit_of_cloudflares_lines_starts_with_its_switch():
    policy = botstance.load_policy(allow="training")
    before = CLOUDFLARE.replace("# END", "\nUser-agent: AhrefsBot\nDisallow: /\n# END") + MINE
    applied = botstance.apply(before.encode(), policy, unblock="all")
    assert "Turn off" in applied.step.instructions[1]
    assert applied.body.decode() == applied.step.text == applied.step.served
    assert b"Cloudflare Managed" not in applied.body
    assert not botstance.parse(applied.body).allowed("/", "AhrefsBot")
    assert "-# BEGIN Cloudflare" in applied.diff()
    assert (
        "AhrefsBot"
        in botstance.apply(before.encode(), policy, unblock="all", platform="wordpress").step.text
    )


def test_an_export_names_what_it_leaves_to_cloudflare(cli, write):
    result = cli("apply", write(CLOUDFLARE + WORDPRESS), *WISHES, "--export", "wordpress")
    assert "Only Cloudflare's managed robots.txt blocks GPTBot" in words(result)


def test_an_edit_answers_only_for_its_own_costs(cli, write):
    write("User-agent: PerplexityBot\nUser-agent: Google-Extended\nDisallow: /\n", "robots.txt")
    cli("init", "robots.txt", *WISHES, "--keep", "all")
    assert "also ends" not in words(cli("apply", "robots.txt", "--policy", "botstance.toml"))


@pytest.mark.parametrize(
    ("status", "live", "exit_status", "said"),
    [
        (200, f"# a comment\n{MINE}", 0, "Done."),
        (200, CLOUDFLARE + MINE, 1, "Cloudflare wrote line 7"),
        (200, WORDPRESS, 1, "WordPress"),
        (200, "User-agent: *\nDisallow:\n", 1, "not published yet"),
        (404, "", 1, "serves no rules"),
        (503, "", 3, "not seen"),
        (451, "", 3, "not seen"),
        (400, "", 3, "not seen"),
    ],
)
def test_confirm_says_done_or_what_differs_and_who(cli, write, status, live, exit_status, said):
    with Site({"/robots.txt": reply(live.encode(), status)}) as site:
        result = cli("confirm", site.url, write(MINE))
    assert result.status == exit_status
    assert said in words(result)


def test_confirm_rejects_a_saved_challenge_as_the_published_file(cli, write):
    result = cli("confirm", write(MINE), write("<title>Just a moment...</title>", "saved.txt"))
    assert (result.status, result.err.count("\n")) == (2, 1)


def confirmed(cli, live, *arguments):
    with Site({"/robots.txt": reply(live.encode())}) as site:
        return words(cli("confirm", site.url, *arguments))


def test_confirm_tells_cloudflares_part_from_the_sites_own(cli, write):
    policy = write('[tokens]\nGPTBot = "refuse"\n', "policy.toml")
    assert confirmed(cli, CLOUDFLARE + MINE, write(MINE), "--policy", policy).startswith("Done")
    unpublished = confirmed(cli, CLOUDFLARE + MINE, *WISHES)
    assert "not published yet" in unpublished
    assert "Cloudflare" not in unpublished
    gone = confirmed(cli, MINE, write(CLOUDFLARE + MINE))
    assert "block is gone" in gone
    assert "not published yet" not in gone
    assert "Cloudflare" not in confirmed(
        cli, CLOUDFLARE + MINE + "Disallow: /a", write(CLOUDFLARE + MINE)
    )


def test_done_never_hides_that_search_is_blocked(cli, write):
    assert "out of Siri, Google Search and Bing" in confirmed(cli, PASTED, write(PASTED))
    closed = write("User-agent: *\nDisallow: /\n")
    assert "Google Search" in words(cli("apply", closed, *WISHES[:2], "--platform", "cloudflare"))


@pytest.mark.parametrize(("body", "status", "exit_status"), [(b"", 451, 3), (b'{"a":"b"}', 200, 2)])
def test_no_edit_starts_from_a_withheld_file_or_an_error(cli, body, status, exit_status):
    with Site({"/robots.txt": reply(body, status)}) as site:
        assert cli("apply", site.url, *WISHES).status == exit_status


@pytest.mark.parametrize(("text", "platform"), [(WORDPRESS, "wordpress"), (SHOPIFY, "shopify")])
def test_the_code_is_the_same_from_a_copy_that_was_edited_already(cli, write, text, platform):
    export = ("apply", write(text), *WISHES, "--platform", platform)
    first = cli(*export)
    cli(*export[:-2], "--write")
    again = cli(*export)
    assert "GPTBot" in first.out
    assert again.out.split() == first.out.split()
    assert "Publish it on" in again.err


def test_search_that_hangs_on_cloudflares_allow_is_named(cli, write):
    result = cli("apply", write(CLOUDFLARE + "User-agent: *\nDisallow: /\n"), *WISHES)
    assert "only the `Allow: /` of Cloudflare's" in words(result)
