"""The guide's systemd unit and Prometheus settings, checked by systemd's and Prometheus's tools."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from guard_fronts import FORGER, REAL, ask, guard_files, guard_service
from prometheus_client import CollectorRegistry
from serving import serving
from web_servers import program

import botstance

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = (DOCS / "guides/stop-those-who-do-not-obey.md").read_text("utf-8")
[UNIT] = re.findall(r"```ini\n(.*?)```", GUIDE, re.S)
CONFIG, RULES = re.findall(r"```yaml\n(.*?)```", GUIDE, re.S)
[JOB] = yaml.safe_load(CONFIG)["scrape_configs"]
[GROUP] = yaml.safe_load(RULES)["groups"]
COMMAND = shlex.split(re.search("ExecStart=(.*)", UNIT)[1])
LABELS = {"job": JOB["job_name"]}
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1)"


def check(name, *words, **options):
    done = subprocess.run([program(name), *words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_systemd_takes_the_unit(tmp_path):
    unit = tmp_path / "botstance-guard.service"
    # The program must exist.
    unit.write_text(UNIT.replace(COMMAND[0], sys.executable))
    # A setting that it does not know is only a warning.
    assert unit.name not in check("systemd-analyze", "verify", unit)


def test_the_units_command_starts_a_healthy_service(tmp_path):
    _, group, command, *options, _ = COMMAND
    robots = guard_files(tmp_path)[0]
    with serving(*options, robots, "--offline", command=f"{group} {command}") as server:
        assert server.get("/_guard/health")[::2] == (200, b"ok\n")


@pytest.fixture(scope="module")
def scrapes(tmp_path_factory):
    """A real service's metrics: after denials that are meant, and then after one of Googlebot."""
    folder = tmp_path_factory.mktemp("scrapes")
    (folder / "policy.toml").write_text('[tokens]\nGooglebot = "refuse"\n')
    options = "--policy", folder / "policy.toml", "--ranges", f"Googlebot={folder / 'ranges.txt'}"
    found = []
    with guard_service(folder, *options) as server:
        assert ask(server.port, "/private/", headers={"X-Real-IP": REAL}).status == 403
        for address in (FORGER, REAL):
            assert ask(server.port, "/", GOOGLEBOT, {"X-Real-IP": address}).status == 403
            found.append(ask(server.port, JOB["metrics_path"], "Prometheus/2.42.0").body.decode())
    return found


def test_prometheus_takes_the_settings_and_the_metrics(scrapes, write, tmp_path):
    write(RULES, "botstance-alerts.yml")
    write(CONFIG, "prometheus.yml")
    assert "3 rules" in check("promtool", "check", "rules", "botstance-alerts.yml", cwd=tmp_path)
    assert "3 rules" in check("promtool", "check", "config", "prometheus.yml", cwd=tmp_path)
    assert check("promtool", "check", "metrics", input=scrapes[-1]) == ""


def test_the_manual_lists_each_metric(scrapes):
    page = (DOCS / "reference/guard-monitoring.md").read_text("utf-8")
    listed = re.findall(r"^\| `(botstance_\w+)`", page, re.M)
    assert sorted(listed) == sorted(re.findall(r"^# TYPE (\w+)", scrapes[-1], re.M))


def series_in(scrape):
    lines = (line.rsplit(" ", 1) for line in scrape.splitlines() if not line.startswith("#"))
    return {name: int(float(value)) for name, value in lines} | {"up": 1}


def with_job(series):
    name, _, labels = series.partition("{")
    return f'{name}{{job="{JOB["job_name"]}",{labels or "}"}'


def test_each_alert_fires_for_its_own_cause_only(scrapes, write, tmp_path):
    well, denying = map(series_in, scrapes)
    [denied] = denying.keys() - well.keys()
    assert well["botstance_lapses"] == well["botstance_faults_total"] == 0
    googlebot = {"bot": "Googlebot", "identity": "verified", "code": "refused"}
    tests = []
    for before, after, firing, labels in [
        (well, well, None, {}),
        (denying, denying, None, {}),
        (well, {"up": 0}, "GuardNotProtecting", {}),
        (well, well | {"botstance_lapses": 1}, "GuardNotProtecting", {}),
        (well, denying, "GuardDeniesSearchCrawler", googlebot),
        (denying, denying | {denied: 2}, "GuardDeniesSearchCrawler", googlebot),
        (well, well | {"botstance_faults_total": 1}, "GuardFaults", {}),
    ]:
        # A scrape a minute: 70 minutes of one state, then 20 of the other.
        series = [
            {
                "series": with_job(name),
                "values": " ".join(
                    map(str, [before.get(name, "_")] * 70 + [after.get(name, "_")] * 20)
                ),
            }
            for name in before | after
        ]
        alerts = []
        for rule in GROUP["rules"]:
            summary = rule["annotations"]["summary"].replace("{{ $labels.bot }}", "Googlebot")
            alert = {"exp_labels": LABELS | labels, "exp_annotations": {"summary": summary}}
            expected = [alert] * (rule["alert"] == firing)
            alerts.append({"eval_time": "85m", "alertname": rule["alert"], "exp_alerts": expected})
        tests.append({"interval": "1m", "input_series": series, "alert_rule_test": alerts})
    write(RULES, "alerts.yml")
    write(yaml.safe_dump({"rule_files": ["alerts.yml"], "tests": tests}), "tests.yml")
    check("promtool", "test", "rules", "tests.yml", cwd=tmp_path)


def test_an_application_registers_the_collector(tmp_path):
    guard = botstance.Guard(guard_files(tmp_path)[0], offline=True)
    registry = CollectorRegistry(auto_describe=True)
    registry.register(guard.metrics())
    guard.decide("10.0.0.1", "/private/", {"User-Agent": "GPTBot"})
    labels = {"bot": "GPTBot", "identity": "unverified", "code": "disallowed"}
    assert registry.get_sample_value("botstance_decisions_total", labels) == 1
    assert guard.lapses() == []
