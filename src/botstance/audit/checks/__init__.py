"""Checks of whether a site does what it means, beyond robots.txt."""

from botstance.findings.catalog import Catalog
from botstance.lint.rules import LINT_RULES

AUDIT_RULES = Catalog("audit", **LINT_RULES.packages, site=__name__)
