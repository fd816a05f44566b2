"""Run the benchmarks: `python benchmarks [SUITE...]`. Exit status 1 means a missed target."""

import platform
import subprocess
import sys
from importlib import import_module

from commands import BOTSTANCE
from corpus import DATA

SUITES = (
    "engine",
    "commands",
    "linting",
    "collecting",
    "census",
    "census_scale",
    "filtering",
    "filtering_dated",
    "access_logs",
    "watching",
    "auditing",
    "clients",
    "accuracy",
    "real_software",
    "asking",
    "serving",
    "guarding",
    "adapters",
    "interfaces",
)

chosen = sys.argv[1:] or SUITES
if unknown := set(chosen) - set(SUITES):
    sys.exit(f"no suite {', '.join(unknown)}; choose from {', '.join(SUITES)}")
if not DATA.is_dir():
    sys.exit(f"no real data in {DATA}; set BOTSTANCE_DATA (see docs/benchmarks.md)")
version = subprocess.run([BOTSTANCE, "--version"], capture_output=True, text=True, check=True)
print(f"{version.stdout.strip()}, Python {platform.python_version()}, {platform.machine()}")
results = [job.run() for suite in chosen for job in import_module(suite).jobs()]
sys.exit(0 if all(results) else 1)
