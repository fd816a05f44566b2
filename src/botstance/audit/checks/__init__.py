"""The audit's checks beyond robots.txt, one to a module. Each docstring is its rule's page."""

from botstance.findings.catalog import Catalog
from botstance.lint.rules import LINT_RULES

AUDIT_RULES = Catalog("audit", **LINT_RULES.packages, site=__name__)
