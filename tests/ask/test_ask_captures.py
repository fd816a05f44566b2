"""The robots.txt files of a run are fetched with care, and kept for later reports."""

import pytest
from made_runs import chatgpt, write_run
from servers import Dns, Site, reply

from botstance import FetchSettings, InputError, report_answers
from botstance.ask.robots_files import keep_robots, open_robots

BLOCK = b"User-agent: OAI-SearchBot\nDisallow: /\n"


def test_fetched_files_are_kept_and_not_fetched_twice(tmp_path):
    with Site({"/robots.txt": reply(BLOCK)}) as own, Site({}) as rival:
        write_run(tmp_path, {"?": [chatgpt(f"{rival.url}/a")]}, site=own.url, rivals=[rival.url])
        keep_robots(tmp_path)
        keep_robots(tmp_path)
    assert len(own.requests) == len(rival.requests) == 1
    report = report_answers(tmp_path)
    assert [each.outcome for each in report.sites] == ["parsed", "absent"]
    assert report.questions[0].likely_cause.line == 2 and report.questions[0].instead[0].allowed


def test_a_file_that_failed_is_fetched_again(tmp_path):
    with Site({"/robots.txt": reply(b"", 500)}) as own:
        keep_robots(write_run(tmp_path, {"?": [chatgpt()]}, site=own.url))
        assert report_answers(tmp_path).assistants[0].way == "unknown"
        own.routes["/robots.txt"] = reply(BLOCK)
        keep_robots(tmp_path)
    assert report_answers(tmp_path).assistants[0].way == "blocked"


def test_a_reply_cannot_send_a_request_to_another_port(tmp_path):
    with Site() as own, Site() as private:
        keep_robots(write_run(tmp_path, {"?": [chatgpt(private.url)]}, site=own.url))
    assert private.connections == 0 and report_answers(tmp_path).unchecked_pages == 1


def test_hosts_from_replies_are_fetched_behind_the_guard(tmp_path, monkeypatch):
    from botstance.net import client

    fetch, allowed = client.fetch_robots, {}

    def noting(origins, settings):
        allowed.update({origin.host: settings.allow_private for origin in origins})
        return fetch(origins, settings)

    monkeypatch.setattr(client, "fetch_robots", noting)
    with Site() as own, Dns() as dns:
        write_run(tmp_path, {"?": [chatgpt("https://cited.example/")]}, site=own.url)
        keep_robots(tmp_path, settings=FetchSettings(nameservers=(dns.address,)))
    assert allowed == {own.host: True, "cited.example": False}
    assert report_answers(tmp_path).sources[0].outcome == "unreachable"


def test_a_supplied_file_is_kept_and_nothing_is_fetched(tmp_path, write):
    with Site() as own, Site() as rival:
        write_run(tmp_path, {"?": [chatgpt(rival.url)]}, site=own.url, rivals=[rival.url])
        keep_robots(tmp_path, open_robots(write(BLOCK)))
    assert own.connections == rival.connections == 0
    assert report_answers(tmp_path, robots=write("", "new.txt")).assistants[0].way == "clear"
    assert report_answers(tmp_path).assistants[0].way == "blocked"


def test_a_missing_file_is_never_taken_for_a_host(tmp_path):
    with Site() as server, pytest.raises(InputError, match="no such file or store"):
        open_robots(server.url)
    with pytest.raises(InputError, match="store"):
        open_robots(tmp_path)


@pytest.mark.parametrize(("kept", "message"), [("{", "damaged"), ('{"format":9}', "upgrade")])
def test_kept_files_that_cannot_be_read_are_named(tmp_path, kept, message):
    write_run(tmp_path, {"?": [chatgpt()]})
    (tmp_path / "robots-0001.json").write_text(kept)
    with pytest.raises(InputError, match=message):
        report_answers(tmp_path)
