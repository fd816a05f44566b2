"""`audit HOST_LIST --out DIR`, on real servers."""

import csv
import json
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from datetime import timedelta

import pytest
from audit_sites import ROBOTS, files
from browsing import chromium
from servers import Site, closed_port, redirect, reply

import botstance
from botstance.audit.many import folder, job
from botstance.site.capture import save_capture

pytestmark = pytest.mark.usefixtures("few_probes")

FAULTS = '<meta name="robots" content="noindex"><script type="application/ld+json">{</script>'
TYPES = {"txt": "text/plain", "xml": "application/xml", "html": "text/html"}


def publish(site, **options):
    for name, text in files(**options).items():
        path = "/" + name.removesuffix(".html").removesuffix("index")
        headers = [("Content-Type", TYPES[name.rpartition(".")[2]])]
        site.routes[path] = reply(text.replace("{origin}", site.url).encode(), 200, headers)
    return site


def agents(site):
    return {request.headers["User-Agent"].partition("/")[0] for request in site.requests}


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda **options: publish(stack.enter_context(Site({})), **options)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "audits"


@pytest.fixture
def audit(cli, write, out):
    """Runs a list, and returns the exit status and the JSON lines."""

    def run(rows, *options):
        path = write("\n".join(rows), "sites.csv")
        done = cli("audit", path, "--out", out, "--allow-private", "--format", "json", *options)
        return done[0], [json.loads(line) for line in done.out.splitlines()]

    return run


def test_a_line_is_as_for_one_site(audit, serve, cli, out):
    site = serve()
    status, (line,) = audit([f"{site.host}:{site.port}"])
    alone = json.loads(cli("audit", site.url, "--format", "json").out)
    assert status == 0
    assert line.keys() - alone.keys() == {"site", "since", "standing"}
    for field in ("grade", "stances", "findings", "pages"):
        assert line[field] == alone[field]
    assert (out / line["site"]["report_file"]).is_file()
    assert f'href="{line["site"]["report_file"]}"' in (out / "index.html").read_text("utf-8")


def test_rivals_are_not_probed_and_clients_are_not_named(audit, serve, out):
    oak, ash, pine, elm, toy = serve(), serve(), serve(head=FAULTS), serve(), serve()
    status, lines = audit(
        [
            "site,name,sector,role",
            f"{oak.url},Oakco,Wood,client",
            f"{ash.url},Ashco,wood,client",
            f"{pine.url},Pineco,wood.,rival",
            f"{elm.url},Elmco,wood,cleint",
            f"{toy.url},Toyco,toys,rival",
        ],
        *("--refuse", "training"),
    )
    assert status == 1
    assert [each["policy"] is not None for each in lines] == [True, True, False, False, False]
    assert agents(pine) == agents(elm) == agents(toy) == {"botstance"} != agents(oak)
    standing = lines[0]["standing"]
    assert (standing["place"], standing["graded"]) == (1, 2)
    # The place goes by reach, whatever the client's policy costs its grade.
    assert (standing["own"]["reach"], standing["own"]["score"]) == (1, 50)
    assert lines[0]["grade"]["score"] == 50
    report = (out / lines[0]["site"]["report_file"]).read_text("utf-8")
    assert "Pineco" in report
    for other in ("Ashco", "Elmco", "Toyco", ash.url, elm.url):
        assert other not in report


def test_a_client_that_leads_to_a_rival_is_not_probed(audit, serve):
    moved, rival = serve(), serve()
    moved.routes["/"] = redirect(f"{rival.url}/")
    _, lines = audit(["site,rival", f"{moved.url},", f"{rival.url},x"])
    assert agents(rival) == {"botstance"}
    assert lines[0]["site"]["role"] == "unclear"
    assert len({each["site"]["report_file"] for each in lines}) == 2


def test_a_redirected_probe_reaches_a_rival_under_our_own_name(audit, serve):
    client, rival = serve(), serve()
    home = client.routes["/"]
    client.routes["/robots.txt"] = redirect(f"{rival.url}/robots.txt")
    client.routes["/"] = lambda request: (
        redirect(f"{rival.url}/") if "CCBot" in request.headers["User-Agent"] else home
    )
    _, lines = audit(["site,rival", f"{client.url},", f"{rival.url},x"])
    assert lines[0]["site"]["role"] == "client"
    assert "CCBot" in agents(client)
    assert agents(rival) == {"botstance"}


def test_a_rival_that_leads_to_a_client_is_in_no_standing(audit, serve):
    oak, ash, bought, pine = serve(), serve(), serve(), serve()
    bought.routes["/"] = redirect(f"{ash.url}/")
    rows = [f"{oak.url},", f"{ash.url},", f"{bought.url},x", f"{pine.url},x"]
    _, lines = audit(["site,rival", *rows])
    assert [each["origin"] for each in lines[0]["standing"]["rivals"]] == [pine.url]


def test_rows_that_lead_to_one_server_share_its_limit(audit, serve):
    home, doors, lock, counts = serve(), [serve() for _ in range(3)], threading.Lock(), [0]
    answer = home.answer

    def slowly(request):
        with lock:
            counts.append(counts[-1] + 1)
        time.sleep(0.02)
        with lock:
            counts.append(counts[-1] - 1)
        return answer(request)

    home.answer = slowly
    for door in doors:
        door.routes["/"] = redirect(f"{home.url}/")
    assert audit([door.url for door in doors])[0] == 0
    assert 1 < max(counts) <= 6


def test_bad_sites_and_rows_are_counted(audit, serve, out, monkeypatch):
    good, odd, judge = serve(), serve(), job.audit_report
    monkeypatch.setattr(
        job, "audit_report", lambda at, *rest: 1 / 0 if at.origin == odd.url else judge(at, *rest)
    )
    dead = f"127.0.0.1:{closed_port()}"
    status, lines = audit(["site,name", "no host,", f"{dead},", f"{odd.url},", f"{good.url},=1+1"])
    assert status == 2
    assert "line 2" in lines[0]["error"]
    assert lines[1]["grade"]["score"] is None
    assert "ZeroDivisionError" in lines[2]["error"]
    rows = list(csv.DictReader((out / "index.csv").read_text("utf-8-sig").splitlines()))
    assert [row["grade"] for row in rows] == ["unknown", "unknown", "unknown", "A"]
    assert rows[3]["name"] == "'=1+1"
    assert "2 rows of the list could not be used" in (out / "index.html").read_text("utf-8")
    assert audit([dead, good.url])[0] == 3


def test_private_addresses_need_the_flag(cli, serve, write, out):
    site = serve()
    done = cli("audit", write(site.url, "sites.txt"), "--out", out)
    assert done[0] == 3
    assert "--allow-private" in done.err
    assert botstance.audit_sites(write(site.url, "sites.txt"), out).sites[0].score is None
    assert site.connections == 0


def test_a_second_run_keeps_the_first_and_shows_the_change(audit, serve, out, cli, tmp_path):
    mended, spoilt = serve(head=FAULTS), serve()
    audit([mended.url, spoilt.url])
    first = {path: path.read_bytes() for path in (out / "runs").rglob("*") if path.is_file()}
    publish(mended)
    publish(spoilt, head=FAULTS)
    done = cli("audit", tmp_path / "sites.csv", "--out", out, "--allow-private")
    assert all(path.read_bytes() == data for path, data in first.items())
    (second,) = out.glob("runs/002-*")
    up, down = map(json.loads, (second / "audits.jsonl").read_text("utf-8").splitlines())
    rise, fall = up["site"]["movement"], down["site"]["movement"]
    assert rise["points"] == -fall["points"] > 0
    assert rise["fixed"] == fall["new"] > 0 == rise["new"]
    assert "fixed" in {each["state"] for each in up["since"]["problems"]}
    assert f"+{rise['points']}, {rise['fixed']} fixed" in done.out
    assert f">+{rise['points']}<" in (out / "index.html").read_text("utf-8")
    assert "The grade rose" in (out / up["site"]["report_file"]).read_text("utf-8")


def test_an_outage_fixes_nothing_and_loses_no_history(audit, serve):
    site = serve(head=FAULTS)
    audit([site.url])
    site.routes.update(dict.fromkeys(site.routes, reply(b"", 500)))
    during = audit([site.url])[1][0]["site"]["movement"]
    assert (during["points"], during["fixed"]) == (None, 0)
    publish(site)
    assert audit([site.url])[1][0]["site"]["movement"]["points"] > 0


def test_a_killed_run_resumes_and_a_running_one_keeps_others_out(audit, serve, write, out, cli):
    quick, slow, release = serve(), serve(), threading.Event()
    home = slow.routes["/"]
    slow.routes["/"] = lambda _: release.wait(60) and home
    arguments = ["audit", write(f"{quick.url}\n{slow.url}", "a.txt"), "--out", out]
    # As in the core install.
    program = (
        "import sys; sys.modules.update(duckdb=None, pyarrow=None);"
        "from botstance.cli.app import main; main()"
    )
    options = "--allow-private", "--timeout", "60"
    with subprocess.Popen([sys.executable, "-c", program, *arguments, *options]) as running:
        try:
            while not list(out.glob("runs/*/captures/*.audit")):
                assert running.poll() is None
                time.sleep(0.02)
            assert "another run is writing" in cli(*arguments).err
        finally:
            running.kill()
    release.set()
    asked = len(quick.requests)
    status, lines = audit([quick.url, slow.url])
    assert (status, len(quick.requests)) == (0, asked)
    assert [each["site"]["resumed"] for each in lines] == [True, False]
    assert [each["since"] for each in lines] == [None, None]
    assert len(list(out.glob("runs/*"))) == 1


@pytest.mark.parametrize(("days", "mark"), [(0, ""), (3, "x")])
def test_an_old_capture_or_that_of_another_role_is_not_reused(
    audit, serve, write, out, monkeypatch, days, mark
):
    site, settings = serve(), botstance.FetchSettings()
    with pytest.raises(ZeroDivisionError):
        botstance.audit_sites(
            write(site.url, "a"), out, settings=settings, on_audit=lambda _: 1 / 0
        )
    monkeypatch.setattr(folder, "RESUMED_WITHIN", timedelta(days=days))
    assert not audit(["site,rival", f"{site.url},{mark}"])[1][0]["site"]["resumed"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("index.html", "mine", "has its own index.html"),
        ("audits.json", '{"format": 2}', "upgrade botstance"),
        ("audits.json", "[", "damaged"),
    ],
)
def test_anothers_folder_is_left_alone(cli, serve, write, out, name, text, said):
    out.mkdir()
    (out / name).write_text(text)
    done = cli("audit", write(serve().url, "sites.txt"), "--out", out)
    assert (done[0], (out / name).read_text("utf-8")) == (2, text)
    assert said in done.err


def test_a_list_needs_a_folder(cli, serve, write, out):
    path = write(serve().url, "sites.txt")
    assert "--out DIR" in cli("audit", path).err
    assert "--save is for one site" in cli("audit", path, "--out", out, "--save", "x").err
    assert "botstance check" in cli("audit", write(ROBOTS), "--out", out).err
    assert not out.exists()


def test_the_index_sorts_by_click_and_keyboard(audit, serve, out):
    rows = [f"{serve().url},<b>Good", f"{serve(head=FAULTS).url},Bad"]
    audit(["site,name", *rows, f"127.0.0.1:{closed_port()},Dead"], "--agency", "A & B")
    with chromium() as browser:
        page, faults = browser.new_page(), []
        page.on("console", lambda message: faults.append(message.text))
        page.goto((out / "index.html").as_uri())
        names = page.locator("tbody a").all_inner_texts
        assert names() == ["Dead", "Bad", "<b>Good"]
        page.get_by_role("button", name="Grade").click()
        assert names() == ["Bad", "<b>Good", "Dead"]
        page.keyboard.press("Enter")
        assert names() == ["<b>Good", "Bad", "Dead"]
        assert page.get_by_text("A & B").is_visible()
        assert faults == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_ends_the_run_with_a_message(cli, serve, write, out, monkeypatch):
    monkeypatch.setattr(job, "save_capture", lambda at, _: save_capture(at, "/dev/full"))
    path = write(f"{serve().url}\n{serve().url}", "sites.txt")
    done = cli("audit", path, "--out", out, "--allow-private")
    assert (done[0], done.err.count("\n")) == (2, 1)
    assert "No space left" in done.err
    assert not (out / "index.html").exists()
