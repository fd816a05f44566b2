import json
from base64 import b64encode

import pytest
from jsonschema import Draft202012Validator
from servers import ROBOTS, Site, closed_port, reply

from botstance.render.json_lines import json_bytes, json_line

TEXT = (
    "# café\nUser-agent: *\nDisalow: /drafts\n\nUser-agent: GPTBot\nDisallow: /\nAllow: /press/\n"
)
PAGE = reply(b"<title><script>x</script></title><p>Hello", headers=[("Content-Type", "text/html")])


@pytest.fixture(scope="module")
def described(server):
    """Checks an answer against the OpenAPI description, and returns its JSON."""
    document = server.get("/openapi.json").json

    def check(path, answer, status=200):
        assert answer.status == status, answer.body
        (operation,) = document["paths"][path].values()
        response = operation["responses"]["4XX" if status >= 400 else str(status)]
        schema = response["content"][answer.headers["Content-Type"]]["schema"]
        Draft202012Validator.check_schema(schema)
        Draft202012Validator(schema | {"components": document["components"]}).validate(answer.json)
        names = [shape["$ref"].rpartition("/")[2] for shape in schema.get("anyOf", [schema])]
        components = [document["components"]["schemas"][name] for name in names]
        assert any(set(answer.json) <= set(each["properties"]) for each in components)
        return answer.json

    return check


@pytest.mark.parametrize("text", [TEXT, "", "\ufeff" + TEXT.replace("\n", "\r\n"), "<html>\0"])
def test_check_answers_as_the_command(server, described, cli, text):
    answer = described("/api/check", server.post("/api/check", robots=text))
    assert [answer] == cli("check", "-", "--format", "json", stdin=text).records


def test_check_takes_the_commands_options(server, described, cli):
    fields = {"reading": "strict", "as_of": "2027-03-01", "policy": {"training": "refuse"}}
    answer = described("/api/check", server.post("/api/check", robots=TEXT, **fields))
    options = ["--reading", "strict", "--as-of", "2027-03-01", "--refuse", "training"]
    assert [answer] == cli("check", "-", "--format", "json", *options, stdin=TEXT).records
    assert answer["policy"]["status"] == "broken"


def test_a_target_is_fetched(server, described, cli):
    with Site() as site:
        answer = described("/api/check", server.post("/api/check", target=site.url, with_text=True))
        (expected,) = cli("check", site.url, "--format", "json").records
    assert answer.pop("text") == ROBOTS.decode()
    assert answer.pop("view")["syntax"] == [["user-agent", 12, None], ["disallow", 10, None]]
    assert answer.pop("summary")[0].startswith("Training: blocked for OpenAI; open to")
    assert answer | {"fetched_at": None} == expected | {"fetched_at": None}


def test_an_error_page_is_not_given_as_the_file(server):
    with Site({}) as site:
        answer = server.post("/api/check", target=site.url, with_text=True).json
    assert (answer["outcome"], answer["text"]) == ("absent", "")


def test_a_file_in_another_encoding_is_answered(server):
    with Site({"/robots.txt": reply(b"User-agent: *\nDisallow: /caf\xe9\n")}) as site:
        answer = server.post("/api/check", target=site.url, with_text=True).json
    assert answer["text"].endswith("/caf%E9\n")


def test_a_files_bytes_are_judged_as_the_command_judges_them(server, cli, write):
    body = b"User-agent: *\nDisallow: /caf\xe9\n"
    answer = server.post("/api/check", file=b64encode(body).decode(), with_text=True).json
    assert answer["text"].endswith("/caf%E9\n")
    assert answer["stances"] == cli("check", write(body), "--format", "json").records[0]["stances"]
    assert server.post("/api/check", file="", robots="").status == 422


def test_a_utf_16_file_that_would_end_search_says_so(server):
    text = "User-agent: bingbot\nDisallow: /\n"
    file = b64encode(text.encode("utf-16")).decode()
    answer = server.post("/api/check", file=file, with_text=True).json
    assert (answer["text"], answer["view"]["misread"]) == (text, "UTF-16")
    assert "takes the site out of Bing" in answer["view"]["about"]


@pytest.mark.parametrize("status", [400, 451])
def test_a_withheld_file_is_not_called_missing(server, status):
    with Site({"/robots.txt": reply(b"", status)}) as site:
        answer = server.post("/api/check", target=site.url, with_text=True).json
    assert f"withheld its file (HTTP {status})" in answer["view"]["about"]


def test_an_unreachable_site_is_unknown(server, described):
    answer = server.post("/api/check", target=f"127.0.0.1:{closed_port()}", with_text=True)
    assert described("/api/check", answer)["outcome"] == "unreachable"


def test_test_answers_as_the_command(server, described, cli):
    answer = server.post("/api/test", robots=TEXT, url="/press/a", agent="GPTBot")
    command = cli("test", "-", "/press/a", "--agent", "GPTBot", "--format", "json", stdin=TEXT)
    assert [described("/api/test", answer)] == command.records
    assert (answer.json["allowed"], answer.json["line"]) == (True, 7)


def test_a_url_is_unknown_under_a_challenge_page(server, described, cli):
    page = "<html><title>Just a moment...</title>"
    answer = described("/api/test", server.post("/api/test", robots=page, url="/a", agent="GPTBot"))
    command = cli("test", "-", "/a", "--agent", "GPTBot", "--format", "json", stdin=page)
    assert [answer] == command.records and answer["allowed"] is None


def test_a_repair_is_of_one_finding(server, described):
    robots = "User-agent: CCBo\nDisallow: /\n\nUser-agent: GPTBo\nDisallow: /\n"
    findings = server.post("/api/check", robots=robots).json["findings"]
    (finding,) = (each for each in findings if each["fixable"] and each["lines"][0] == 4)
    fields = {"robots": robots, "rule": finding["rule"], "message": finding["message"]}
    answer = described("/api/repair", server.post("/api/repair", **fields, line=4))
    assert answer["text"] == robots.replace("GPTBo", "GPTBot")
    assert "+User-agent: GPTBot" in answer["diff"] and "GPTBot" in answer["caution"]
    assert server.post("/api/repair", **fields, line=1).status == 422


def test_apply_gives_a_file_that_meets_the_policy_it_gives(server, described, cli, write):
    policy = {"training": {"choice": "refuse", "except": ["/press/"]}}
    policy["tokens"] = {"AhrefsBot": "refuse"}
    answer = described("/api/apply", server.post("/api/apply", robots=TEXT, policy=policy))
    assert answer["changed"] and answer["changes"] and "+User-agent: AhrefsBot" in answer["diff"]
    saved = write(answer["policy_file"], "policy.toml")
    assert cli("check", write(answer["text"]), "--policy", saved).status == 0
    again = server.post("/api/apply", robots=answer["text"], policy=policy).json
    assert (again["changed"], again["text"]) == (False, answer["text"])


def test_an_unproven_edit_is_refused(server, described):
    robots = "User-agent: *\nDisallow: /a\n" + "# filler\n" * 60_000
    answer = server.post("/api/apply", robots=robots, policy={"training": "refuse"})
    assert "no edit could be proven" in described("/api/apply", answer, 422)["error"]


def test_an_unsafe_fix_must_be_asked_for(server, described):
    held = described("/api/fix", server.post("/api/fix", robots=TEXT, rule="misspelt-key"))
    assert (held["text"], held["held_back"][0]["rule"]) == (TEXT, "misspelt-key")
    made = server.post("/api/fix", robots=TEXT, rule="misspelt-key", unsafe=True).json
    assert (made["text"], made["applied"]) == (
        TEXT.replace("Disalow", "Disallow"),
        ["misspelt-key"],
    )


def test_bots_answer_as_the_command(server, described, cli):
    listed = described("/api/bots", server.get("/api/bots"))["bots"]
    records = cli("bots", "--format", "json").records
    assert [bot | {"schema_version": 1} for bot in listed] == records
    one = described("/api/bots/{token}", server.get("/api/bots/gptbot"))
    assert one["token"] == "GPTBot" and one in records
    assert "nobot" in described("/api/bots/{token}", server.get("/api/bots/nobot"), 404)["error"]


def test_an_audit_runs_to_a_report_and_a_page(server, described):
    with Site({"/robots.txt": reply(), "/": PAGE}) as site:
        started = server.post("/api/audits", target=site.url, policy={"training": "refuse"})
        key = described("/api/audits", started, 202)["id"]
        audit = described("/api/audits/{id}", server.finished_audit(key))
    assert (audit["state"], audit["error"]) == ("done", None)
    assert audit["done"] == audit["total"] > 3
    assert audit["report"]["policy"]["status"] == "broken"
    page = server.get(f"/api/audits/{key}/report.html")
    assert site.host.encode() in page.body and b"<script" not in page.body
    style_hash = page.body.decode().split("'sha256-")[1].split("'")[0]
    assert style_hash in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("check", b"", 400, "JSON"),
        ("check", b"User-agent: *", 400, "JSON"),
        ("check", b'{"robots": "\xff"}', 400, "UTF-8"),
        ("check", b'{"policy": {"a": ' + b"[" * 50_000, 400, "JSON"),
        ("check", b'{"policy": {"a": ' + b"[" * 400 + b"]" * 400 + b"}}", 422, "nested"),
        ("check", [], 422, "object"),
        ("check", {}, 422, "either"),
        ("check", {"robots": "", "target": "localhost"}, 422, "either"),
        ("check", {"robots": 1}, 422, "robots"),
        ("check", {"robot\n": ""}, 422, "unknown field"),
        ("check", {"robots": "", "reading": "x"}, 422, "reading"),
        ("check", {"robots": "", "as_of": "soon"}, 422, "as_of"),
        ("check", {"robots": "", "policy": {}}, 422, "no wish"),
        ("test", {"robots": "", "url": "a b", "agent": "*"}, 422, "no URL"),
        ("test", {"robots": "", "url": "/", "agent": " "}, 422, "empty"),
        ("apply", {"robots": "", "policy": {"trainig": "refuse"}}, 422, "training"),
        ("apply", {"robots": "", "policy": {"training": None}}, 422, "not a choice"),
        ("apply", {"robots": "", "policy": {"vendors": []}}, 422, "vendors"),
        ("apply", {"robots": "<html>", "policy": {"user": "allow"}}, 422, "cannot edit the text"),
        ("fix", {"robots": "", "rule": "nope"}, 422, "unknown rule"),
        ("audits", {"target": "localhost", "policy": {"x": "y"}}, 422, "unknown key"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_one_line(server, described, path, body, status, words):
    answer = server.request(
        "POST", f"/api/{path}", body if type(body) is bytes else json.dumps(body)
    )
    error = described(f"/api/{path}", answer, status)["error"]
    assert words in error and "\n" not in error


@pytest.mark.parametrize("path", ["/api/check", "/api/audits"])
def test_a_target_is_never_a_file(server, write, path):
    file = write(ROBOTS)
    for target in (str(file), file.as_uri(), "-", "robots.txt", "./pyproject.toml", ""):
        assert server.post(path, target=target).status == 422, target


@pytest.mark.parametrize("record", [{}, {"text": "é\x1b"}, {"text": "\udc80"}])
def test_both_encodings_give_one_object(record):
    assert json.loads(json_bytes(record, more=[1])) == json.loads(json_line(record, more=[1]))
