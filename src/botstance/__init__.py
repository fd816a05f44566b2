"""What a site really says to AI crawlers.

>>> parse("User-agent: GPTBot\\nDisallow: /").allowed("/page", "GPTBot")
False
"""

from importlib import import_module
from typing import TYPE_CHECKING

from botstance.errors import InputError
from botstance.stance.binding import Robots, parse

__version__ = "0.1.0"

# Each of these loads on first use, so that a crawler which only parses pays for nothing else.
_NAMES_IN = {
    "_util.extras": "MissingExtraError",
    "ask.report_builder": "report_answers",
    "ask.records": "AskReport",
    "audit.changes.audit_diff": "AuditChanges",
    "audit.changes.job": "diff",
    "audit.many.job": "SiteAudit",
    "audit.many.standing": "Standing",
    "audit.many.index_rows": "AuditRun SiteSummary",
    "audit.report": "AuditReport run_audit",
    "census.collecting.archives.archive": "Archive",
    "census.collecting.job": "Collected collect collect_origins",
    "census.notebook": "Census",
    "census.rows": "Entry",
    "census.store": "Store",
    "census.writer": "Writer open_writer",
    "crawling": "AsyncRobotsClient Decision RobotsClient",
    "edit.apply": "Applied",
    "edit.frameworks.common": "Form",
    "edit.planner": "UnprovenError",
    "filtering.url_filter": "EvidencedVerdicts UrlFilter Verdicts",
    "findings.finding": "Finding",
    "funnel.join_to_audit": "run_funnel",
    "funnel.records": "Funnel",
    "funnel.site_log": "LogSettings",
    "guard.decision": "Admission",
    "guard.guard": "Guard",
    "jobs.apply": "apply load_policy",
    "jobs.check": "Report check",
    "jobs.confirm": "Confirmation confirm",
    "jobs.diff": "Difference",
    "jobs.lint": "fix run_lint",
    "lint.repairs": "Fixed",
    "lint.runner": "LintReport",
    "logs.job": "read_logs",
    "logs.report": "LogReport",
    "net.client": "Client",
    "net.origin": "Origin parse_origin",
    "net.settings": "FetchSettings",
    "net.targets": "capture_targets",
    "parallel.engines": "Engine",
    "policy.gate": "Compliance",
    "policy.model": "Policy",
    "registry": "Registry Token Vendor load_registry",
    "audit_folder": "audit_sites",
    "render.brand": "Brand load_brand",
    "stance.capture": "Capture Failure",
    "stance.changes": "Change",
    "stance.declared": "Preference",
    "stance.explain": "Explanation",
    "stance.judge": "AgentAccess",
    "stance.uses": "Stance",
    "verification": "Identity Proof Verdict Verifier hidden_bits",
}

if TYPE_CHECKING:
    from botstance._util.extras import MissingExtraError
    from botstance.ask.records import AskReport
    from botstance.ask.report_builder import report_answers
    from botstance.audit.changes.audit_diff import AuditChanges
    from botstance.audit.changes.job import diff
    from botstance.audit.many.index_rows import AuditRun, SiteSummary
    from botstance.audit.many.job import SiteAudit
    from botstance.audit.many.standing import Standing
    from botstance.audit.report import AuditReport, run_audit
    from botstance.audit_folder import audit_sites
    from botstance.census.collecting.archives.archive import Archive
    from botstance.census.collecting.job import Collected, collect, collect_origins
    from botstance.census.notebook import Census
    from botstance.census.rows import Entry
    from botstance.census.store import Store
    from botstance.census.writer import Writer, open_writer
    from botstance.crawling import AsyncRobotsClient, Decision, RobotsClient
    from botstance.edit.apply import Applied
    from botstance.edit.frameworks.common import Form
    from botstance.edit.planner import UnprovenError
    from botstance.filtering.url_filter import EvidencedVerdicts, UrlFilter, Verdicts
    from botstance.findings.finding import Finding
    from botstance.funnel.join_to_audit import run_funnel
    from botstance.funnel.records import Funnel
    from botstance.funnel.site_log import LogSettings
    from botstance.guard.decision import Admission
    from botstance.guard.guard import Guard
    from botstance.jobs.apply import apply, load_policy
    from botstance.jobs.check import Report, check
    from botstance.jobs.confirm import Confirmation, confirm
    from botstance.jobs.diff import Difference
    from botstance.jobs.lint import fix, run_lint
    from botstance.lint.repairs import Fixed
    from botstance.lint.runner import LintReport
    from botstance.logs.job import read_logs
    from botstance.logs.report import LogReport
    from botstance.net.client import Client
    from botstance.net.origin import Origin, parse_origin
    from botstance.net.settings import FetchSettings
    from botstance.net.targets import capture_targets
    from botstance.parallel.engines import Engine
    from botstance.policy.gate import Compliance
    from botstance.policy.model import Policy
    from botstance.registry import Registry, Token, Vendor, load_registry
    from botstance.render.brand import Brand, load_brand
    from botstance.stance.capture import Capture, Failure
    from botstance.stance.changes import Change
    from botstance.stance.declared import Preference
    from botstance.stance.explain import Explanation
    from botstance.stance.judge import AgentAccess
    from botstance.stance.uses import Stance
    from botstance.verification import Identity, Proof, Verdict, Verifier, hidden_bits

    __all__ = [
        "Admission", "AgentAccess", "Applied", "Archive", "AskReport", "AsyncRobotsClient",
        "AuditChanges", "AuditReport", "AuditRun", "Brand", "Capture", "Census", "Change", "Client",
        "Collected", "Compliance", "Confirmation",
        "Decision", "Difference", "Engine", "Entry", "EvidencedVerdicts",
        "Explanation", "Failure", "FetchSettings", "Finding", "Fixed", "Form", "Funnel", "Guard",
        "Identity", "InputError", "LintReport", "LogReport", "LogSettings", "MissingExtraError",
        "Origin", "Policy", "Preference", "Proof", "Registry", "Report", "Robots", "RobotsClient",
        "SiteAudit", "SiteSummary", "Stance", "Standing", "Store", "Token", "UnprovenError",
        "UrlFilter", "Vendor", "Verdict", "Verdicts", "Verifier", "Writer", "__version__", "apply",
        "audit_sites", "capture_targets", "check", "collect", "collect_origins", "confirm",
        "diff", "fix",
        "hidden_bits", "load_brand", "load_policy", "load_registry", "open_writer", "parse",
        "parse_origin", "read_logs", "report_answers", "run_audit", "run_funnel", "run_lint",
    ]  # fmt: skip
else:
    _MODULE_OF = {name: module for module, names in _NAMES_IN.items() for name in names.split()}

    def __dir__() -> list[str]:
        """The names that this install can load, since `help` and `import *` load them all."""
        from importlib.util import find_spec

        absent = () if find_spec("pyarrow") else ("census.", "filtering.")
        names = [name for name, module in _MODULE_OF.items() if not module.startswith(absent)]
        return sorted([*names, "InputError", "Robots", "__version__", "parse"])

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'botstance' has no attribute {name!r}")
        from botstance._util.extras import explaining_extras

        with explaining_extras():
            module = import_module(f"botstance.{_MODULE_OF[name]}")
        return globals().setdefault(name, getattr(module, name))
