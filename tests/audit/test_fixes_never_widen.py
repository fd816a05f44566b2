from audit_sites import ROBOTS, files
from nginx import serve_folder


def fixes(cli, folder, robots, *policy):
    with serve_folder(folder, files(robots=robots)) as site:
        return cli("audit", site.url, *policy, "--format", "json").records[0]["fixes"]


def opened(found):
    return [change["token"] for fix in found for change in fix["changes"] if change["after"]]


def test_a_block_by_name_stays_and_is_pointed_out(cli, tmp_path):
    robots = ROBOTS + "\nUser-agent: OAI-SearchBot\nDisallow: /\n"
    found = fixes(cli, tmp_path, robots, "--allow", "search")
    assert opened(found) == []
    assert "name OAI-SearchBot stay" in found[0]["notes"][0]


def test_a_repair_that_opens_a_path_is_not_in_the_proposed_file(cli, tmp_path):
    robots = "User-agent: *\nDisallow: /\n\nUser-agent: Googlebot\nUser-agent: bingbot\n"
    robots += "User-agent: Applebot\nAllow: /\n\nUser-agent: GPTBo\nAllow: /\n"
    opening, *found = fixes(cli, tmp_path, robots)
    assert opened(found) == []
    # An allowlist gains the search crawlers by name, and no crawler for training.
    assert opening["clears"][0] == "search-blocked"
    assert {"OAI-SearchBot", "Claude-SearchBot", "PerplexityBot"} <= set(opened([opening]))
    assert {"*", "GPTBot", "Google-Extended", "Applebot-Extended"}.isdisjoint(opened([opening]))
    assert ["near-miss-token"] in [each["clears"] for each in found]
