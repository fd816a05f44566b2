"""The mark that a URL gets, and the code of each cause."""

from datetime import datetime
from enum import IntEnum
from functools import lru_cache
from typing import Final, NamedTuple

from botstance.inputs.datasets.dates import DATE_FAULTS

# Raised when the same input, store and options may give other rows, so that a manifest can say so.
RULES_VERSION: Final = 2


class Mark(NamedTuple):
    verdict: str
    reason: str
    # The reason without its particulars.
    cause: str
    # The side file that decided, if one did and evidence is wanted.
    captured_at: datetime | None = None
    digest: str | None = None


class Gap(IntEnum):
    """Why a URL has no response to be judged by."""

    NOT_STORED = 0
    NOT_CAPTURED_YET = 1
    UNDATED_CAPTURE = 2
    TOO_OLD = 3
    # With those below, the row itself is at fault, and no side file is asked about it.
    INVALID_URL = 4
    NO_URL = 5
    MALFORMED_ROW = 6
    NO_DATE = 7
    INVALID_DATE = 8
    AMBIGUOUS_DATE = 9


GAP_CAUSES: Final = {
    Gap.NOT_STORED: "host not in the store",
    Gap.NOT_CAPTURED_YET: "no capture by that date",
    Gap.UNDATED_CAPTURE: "the capture has no date",
    Gap.TOO_OLD: "the capture is too old",
    Gap.INVALID_URL: "invalid URL",
    Gap.NO_URL: "no URL",
    Gap.MALFORMED_ROW: "malformed row",
    **dict(zip(list(Gap)[Gap.NO_DATE :], DATE_FAULTS.values(), strict=True)),
}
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
    GAP_CAUSES[Gap.NOT_STORED]: "not-stored",
    GAP_CAUSES[Gap.NOT_CAPTURED_YET]: "not-captured-yet",
    GAP_CAUSES[Gap.UNDATED_CAPTURE]: "capture-undated",
    GAP_CAUSES[Gap.TOO_OLD]: "capture-too-old",
    GAP_CAUSES[Gap.INVALID_URL]: "invalid-url",
    GAP_CAUSES[Gap.NO_URL]: "no-url",
    GAP_CAUSES[Gap.MALFORMED_ROW]: "malformed-row",
    GAP_CAUSES[Gap.NO_DATE]: "no-date",
    GAP_CAUSES[Gap.INVALID_DATE]: "invalid-date",
    GAP_CAUSES[Gap.AMBIGUOUS_DATE]: "ambiguous-date",
}


@lru_cache(maxsize=4096)
def code_of(cause: str) -> str:
    return CODES[max(filter(cause.startswith, CODES), key=len)]


def mark_of(verdict: str, cause: str, detail: str = "") -> Mark:
    return Mark(verdict, f"{cause} ({detail})" if detail else cause, cause)
