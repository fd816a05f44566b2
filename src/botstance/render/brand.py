"""The agency whose name and logo head a report."""

import re
from base64 import b64encode

from msgspec import Struct

from botstance.errors import InputError

LARGEST_LOGO = 2_000_000
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n.*IEND", re.S),
    "image/jpeg": re.compile(rb"\xff\xd8\xff.*\xff\xd9", re.S),
    # Without its namespace, a browser shows no SVG as an image.
    "image/svg+xml": re.compile(
        rb"(?:\xef\xbb\xbf)?\s*(?><\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^[>]*(?:\[.*?\]\s*)?>\s*)*"
        rb"<svg\s[^>]*http://www\.w3\.org/2000/svg",
        re.S,
    ),
}


class Brand(Struct, frozen=True):
    """`logo` is a data: URL. A page shows it through <img>, where an SVG runs no script."""

    agency: str = ""
    logo: str = ""


def prepared_by(brand: Brand | None) -> str:
    """The end of a subtitle."""
    return f". Prepared by {brand.agency}" if brand and brand.agency else ""


def load_brand(agency: str | None, logo: str | None) -> Brand | None:
    """The brand with this name and the image in this file, or None if neither is given."""
    name = " ".join((agency or "").split())
    return Brand(name, _data_url(logo) if logo else "") if name or logo else None


def _data_url(path: str) -> str:
    try:
        with open(path, "rb") as file:
            image = file.read(LARGEST_LOGO + 1)
    except OSError as error:
        raise InputError(f"cannot read the logo {path!r}: {error.strerror}") from error
    if len(image) > LARGEST_LOGO:
        limit = f"{LARGEST_LOGO // 1_000_000} MB"
        raise InputError(f"the logo {path!r} is over {limit}; save it about 600 pixels wide")
    for media_type, signature in _SIGNATURES.items():
        if signature.match(image):
            return f"data:{media_type};base64,{b64encode(image).decode()}"
    raise InputError(f"the logo {path!r} is not a whole PNG, JPEG or SVG image")
