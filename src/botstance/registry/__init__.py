"""Vendors, their tokens and what each token governs, as data with sources."""

from botstance.registry.catalog import Registry, load_registry
from botstance.registry.model import (
    USAGE_TOKEN,
    USES,
    Control,
    Evidence,
    Kind,
    Obedience,
    PageSignal,
    Purpose,
    Status,
    Token,
    UsageTokenPolicy,
    Use,
    UsePolicy,
    Vendor,
    Verification,
)

__all__ = [
    "USAGE_TOKEN",
    "USES",
    "Control",
    "Evidence",
    "Kind",
    "Obedience",
    "PageSignal",
    "Purpose",
    "Registry",
    "Status",
    "Token",
    "UsageTokenPolicy",
    "Use",
    "UsePolicy",
    "Vendor",
    "Verification",
    "load_registry",
]
