"""A URL's mark, which is its verdict and reason, and the stable code of each reason."""

from datetime import datetime
from enum import IntEnum
from functools import lru_cache
from typing import Final, NamedTuple

from botstance.inputs.datasets.dates import DATE_FAULTS, DateFault

# Raised when the same input, store and options may give other rows, so that a manifest can say so.
RULES_VERSION: Final = 2
VERDICTS: Final = ("keep", "drop", "unknown")


class Mark(NamedTuple):
    verdict: str
    reason: str
    # The reason without its particulars.
    cause: str
    # The side file that decided, if one did and evidence is wanted.
    captured_at: datetime | None = None
    digest: str | None = None


class LookupGap(IntEnum):
    """Why the look-up of a row gave no capture to judge it by."""

    NOT_STORED = 0
    NOT_CAPTURED_YET = 1
    UNDATED_CAPTURE = 2
    TOO_OLD = 3
    INVALID_URL = 4
    NO_URL = 5
    MALFORMED_ROW = 6
    NO_DATE = 7
    INVALID_DATE = 8
    AMBIGUOUS_DATE = 9


# From this gap on, the row itself is at fault, and neither side files nor fetching can help.
FIRST_ROW_FAULT: Final = LookupGap.INVALID_URL
DATE_GAPS: Final = {
    DateFault.MISSING: LookupGap.NO_DATE,
    DateFault.INVALID: LookupGap.INVALID_DATE,
    DateFault.AMBIGUOUS: LookupGap.AMBIGUOUS_DATE,
}
_CAUSES_AND_CODES: Final = {
    LookupGap.NOT_STORED: ("host not in the store", "not-stored"),
    LookupGap.NOT_CAPTURED_YET: ("no capture by that date", "not-captured-yet"),
    LookupGap.UNDATED_CAPTURE: ("the capture has no date", "capture-undated"),
    LookupGap.TOO_OLD: ("the capture is too old", "capture-too-old"),
    LookupGap.INVALID_URL: ("invalid URL", "invalid-url"),
    LookupGap.NO_URL: ("no URL", "no-url"),
    LookupGap.MALFORMED_ROW: ("malformed row", "malformed-row"),
    LookupGap.NO_DATE: (DATE_FAULTS[DateFault.MISSING], "no-date"),
    LookupGap.INVALID_DATE: (DATE_FAULTS[DateFault.INVALID], "invalid-date"),
    LookupGap.AMBIGUOUS_DATE: (DATE_FAULTS[DateFault.AMBIGUOUS], "ambiguous-date"),
}
GAP_CAUSES: Final = {gap: cause for gap, (cause, _) in _CAUSES_AND_CODES.items()}
GARBLED: Final = "a broken encoding hides a refusal in robots.txt"
# The code of each cause, by how it starts. Users' programs depend on the codes, so none changes.
CODES: Final = {
    "allowed": "allowed",
    "robots.txt absent": "robots-absent",
    "robots.txt empty": "robots-empty",
    "robots.txt is an HTML page": "robots-html",
    "disallowed for ": "disallowed",
    "Content-Signal ": "content-signal",
    "Content-Usage ": "content-usage",
    "TDMRep reserved": "tdmrep",
    "X-Robots-Tag noai": "noai",
    "X-Robots-Tag noimageai": "noimageai",
    "noai": "noai",
    "noimageai": "noimageai",
    "the row's headers not read": "headers-unread",
    "disallowed by ai.txt": "ai-txt",
    "RSL licence refuses it": "rsl-refused",
    "RSL licence sets a condition": "rsl-condition",
    "robots.txt refused": "robots-refused",
    "robots.txt unreachable": "robots-unreachable",
    GARBLED: "robots-garbled",
    "tdmrep.json not read": "tdmrep-unread",
    "ai.txt not read": "ai-txt-unread",
    "RSL licence not read": "rsl-unread",
    "home page not read": "home-page-unread",
    "the side files are too old": "side-files-too-old",
    "the terms may reserve it": "terms",
    "only http is in the store": "http-only",
    **dict(_CAUSES_AND_CODES.values()),
}


@lru_cache(maxsize=4096)
def code_of(cause: str) -> str:
    return CODES[max(filter(cause.startswith, CODES), key=len)]


def mark_of(verdict: str, cause: str, detail: str = "") -> Mark:
    return Mark(verdict, f"{cause} ({detail})" if detail else cause, cause)
